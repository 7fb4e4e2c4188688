"""How often each band holds the truth: trials, estimators, verdicts and calibration."""
