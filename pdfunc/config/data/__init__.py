"""The `data` block."""
