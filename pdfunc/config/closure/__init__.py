"""The `closure` block."""
