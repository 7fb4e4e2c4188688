"""Each method's intervals beside the exact posterior's, on generated problems."""
