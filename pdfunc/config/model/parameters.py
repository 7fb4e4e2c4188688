"""One entry of `model.parameters`."""

from typing import Self

import numpy as np
from pydantic import StrictBool, model_validator

from pdfunc.errors import InputError
from pdfunc.options import Bounds, Number, Options, Positive


class Prior(Options):
    normal: tuple[Number, Positive]
    """Mean and standard deviation."""


class ParameterConfig(Options):
    range: Bounds | None = None
    start: Number | None = None
    truth: Number | None = None
    fixed: StrictBool | Number = False
    """A value, or true to hold the parameter at `start`, or else at `truth`."""
    prior: Prior | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        low, high = self.range or (-np.inf, np.inf)
        for name in ("start", "truth"):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{value:g} is outside the range [{low:g}, {high:g}]", (name,))
        if self.fixed is True and self.fixed_value is None:
            raise InputError("give the value: fixed: 1.5", ("fixed",))
        can_begin = np.isfinite(high - low) or self.start is not None or self.prior
        if self.fixed is False and not can_begin:
            raise InputError("needs a finite `range`, a `start` or a `prior`")
        return self

    @property
    def fixed_value(self) -> float | None:
        if self.fixed is True:
            return self.truth if self.start is None else self.start
        return None if self.fixed is False else self.fixed
