"""Flavours and their evolution."""
