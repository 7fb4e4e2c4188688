"""The compiled log density, and diagnostics of samples."""
