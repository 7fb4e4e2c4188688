"""New data for the sets of the `own_sets` fixture."""

import numpy as np

from tests.support import write_table

X, SCALE = np.array([2e-3, 0.01, 0.05, 0.3, 0.45]), np.array([8.0, 30.0, 30.0, 100.0, 300.0])
VALUES = np.array([0.637, 0.615, 0.507, 0.260, 0.125])
ERRORS, SHIFTS = 0.015 * VALUES, 0.01 * VALUES
COVARIANCE = np.diag(ERRORS**2) + np.outer(SHIFTS, SHIFTS)


def set_config(folder, path, methods, **changes):
    columns = {"x": X, "Q2": SCALE, "value": VALUES, "error": ERRORS, "add_norm": SHIFTS}
    table = write_table(folder / "new.csv", observable="F2p", dataset=list("aaabb"), **columns)
    return {
        "model": {"lhapdf": str(path)},
        "data": {"sets": [table]},
        "bands": {"points": 5, "Q2": [100]},
        "methods": methods,
    } | changes


def rows(run, label, query="role == 'observable'"):
    return run.table("bands").query(f"method == '{label}' and {query}")
