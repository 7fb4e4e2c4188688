"""Least squares: whitening and the solver."""
