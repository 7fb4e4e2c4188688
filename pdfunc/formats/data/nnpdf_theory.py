"""The `theory` block of an nnpdf-data set: how tables make its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from pdfunc.errors import InputError

Weights = tuple[int, ...]
_SUMS: dict[str, tuple[Weights, Weights, Weights]] = {
    "NULL": ((1,), (), ()),
    "ADD": ((1, 1), (), ()),
    "SMT": ((1,) * 10, (), ()),
    "RATIO": ((1, 0), (0, 1), ()),
    "ASY": ((1, -1), (1, 1), ()),
    "SMN": ((1, 1, 0, 0), (0, 0, 1, 1), ()),
    "COM": ((1,) * 10 + (0,) * 10, (0,) * 10 + (1,) * 10, ()),
    "SUBTRACT_ABS": ((1, 0), (), (0, 1)),
    "SUBTRACT_ABSPAIR": ((1, 1, 0, 0), (), (0, 0, 1, 1)),
}


def sums(operation: str, operands: int) -> tuple[Weights, Weights, Weights]:
    """Every operation is (a - |c|) / b. These are the weights of its operands in a, b and c."""
    if len(_SUMS.get(operation, [()])[0]) != operands:
        raise InputError(f"the operation {operation} on {operands} operands is not known")
    return _SUMS[operation]


@dataclass(frozen=True)
class Recipe:
    operands: tuple[tuple[str, ...], ...] = ()
    """The names of each operand's tables, whose bins are joined in order."""
    operation: str = "NULL"
    """What combines the operands: NULL for one alone, RATIO, ADD, ASY, ..."""
    conversion_factor: float = 1.0
    normalization: Mapping[str, float] = field(default_factory=dict)
    shifts: Mapping[str, int] = field(default_factory=dict)
    """Table -> the number of data rows before it that no table predicts."""

    @classmethod
    def of(cls, block: Mapping[str, Any]) -> Self:
        """YAML leaves 1e-3 as text, and turns an unquoted NULL into None."""
        return cls(
            tuple(tuple(operand) for operand in block.get("FK_tables", ())),
            (block.get("operation") or "NULL").upper(),
            float(block.get("conversion_factor", 1)),
            {name: float(value) for name, value in (block.get("normalization") or {}).items()},
            {name: int(value) for name, value in (block.get("shifts") or {}).items()},
        )

    @property
    def tables(self) -> set[str]:
        return {name for operand in self.operands for name in operand}

    def factor(self, table: str) -> float:
        """It multiplies the table before the operation, so a common one cancels in a ratio."""
        return self.conversion_factor * self.normalization.get(table, 1.0)
