"""The `model` block."""
