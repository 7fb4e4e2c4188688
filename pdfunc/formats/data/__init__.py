"""Measured data: tables, HEPData and nnpdf-data."""
