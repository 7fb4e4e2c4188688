"""The tables that a fit writes."""
