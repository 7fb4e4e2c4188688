"""Data points and their covariance."""
