"""Users' own Python functions. A config only names one; its code is always given apart."""
