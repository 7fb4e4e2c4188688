"""Data, parameters, forms, theories and the likelihood that joins them."""
