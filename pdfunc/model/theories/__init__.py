"""Theories: from PDFs to predictions."""
