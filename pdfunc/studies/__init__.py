"""Studies plan tasks and reduce their results to tables."""
