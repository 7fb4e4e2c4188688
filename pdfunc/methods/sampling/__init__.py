"""The Bayesian methods."""
