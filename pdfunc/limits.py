"""The largest inputs accepted. Each is far above real use; docs/config.md lists them."""

EXPRESSION_CHARACTERS = 10_000
PARAMETERS = 200
POINTS = 1_000_000
SWEEP_COMBINATIONS = 1_000
EVENTS = 10_000_000
