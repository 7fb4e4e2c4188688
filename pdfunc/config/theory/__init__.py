"""The `theory` block."""
