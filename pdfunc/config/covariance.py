"""The `covariance` key, of one set or of all."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from pdfunc.arrays import Array
from pdfunc.errors import InputError, under
from pdfunc.formats.matrices import read_covariance
from pdfunc.model.covariance import correlation_of, lacks_uncorrelated, with_matrix
from pdfunc.model.data import Data
from pdfunc.options import InputPath, Options


class CovarianceConfig(Options):
    path: InputPath
    replaces_error: bool | None = None
    """Whether the matrix already holds the uncorrelated errors. Needed where it might."""

    def applied(self, data: Data, kept: Array, place: str) -> Data:
        """`kept` marks the points of `data` among the rows before cuts."""
        with under("covariance"):
            matrix = read_covariance(self.path)
            if len(matrix) == len(kept):
                matrix = matrix[np.ix_(kept, kept)]
            if len(matrix) != len(data):
                raise InputError(
                    f"{self.path}: has {len(matrix)} rows, but there are {len(kept)} points "
                    f"before the cuts and {len(data)} after them"
                )
            if self.replaces_error is None and _could_hold_errors(matrix, data):
                raise InputError(
                    f"{self.path} is large enough to hold the uncorrelated errors already, and "
                    f"they would count twice; write {{path: {self.path.name}, replaces_error: "
                    "true} if it does, and false if it is to be added to them"
                )
        if self.replaces_error:
            data = replace(data, errors=0 * data.errors, prediction_errors=0 * data.errors)
        return with_matrix(data, matrix, place)


def _could_hold_errors(matrix: Array, data: Data) -> bool:
    """Whether a covariance remains when the errors, less a tenth for rounding, are taken out."""
    widths, correlation = correlation_of(matrix)
    if lacks_uncorrelated(data).all() or not widths.any():
        return False
    covered = widths > 0  # a matrix over all sets may concern only some of them
    shares = 0.9 * data.uncorrelated_errors(data.values)[covered] / widths[covered]
    rest = correlation[np.ix_(covered, covered)] - np.diag(shares**2)
    return bool(shares.any() and np.linalg.eigvalsh(rest)[0] > 0)


def _as_mapping(given: Any) -> Any:
    return {"path": given} if isinstance(given, str | Path) else given


Covariance = Annotated[CovarianceConfig, BeforeValidator(_as_mapping)]
