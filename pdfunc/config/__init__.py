"""From YAML to validated options to a Problem."""
