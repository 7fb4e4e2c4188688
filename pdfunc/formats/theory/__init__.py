"""Theory inputs: PineAPPL, hoppet and LHAPDF."""
