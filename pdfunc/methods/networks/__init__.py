"""The parts of the `network` method."""
