"""An entry of `theory.fk_tables`: the files that predict a data set, and their factors."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from pdfunc.config.theory.table_files import Notes, table_name
from pdfunc.errors import InputError
from pdfunc.formats.data.nnpdf_theory import Recipe
from pdfunc.options import ONE_OR_MANY, InputPath, Options, Positive

_LINEAR = ("NULL", "ADD", "SMT")

Paths = Annotated[list[InputPath], Field(min_length=1), ONE_OR_MANY]


class FkConfig(Options):
    table: Paths
    """Several are joined, bin after bin."""
    divide_by: Paths | None = None
    factor: Positive | None = None
    """Multiplies the prediction, in place of the factors that an nnpdf-data set asks for."""
    grid_card: bool = True
    """False if the table has only its grid's theory card, and was evolved with other settings."""

    @property
    def operands(self) -> list[list[Path]]:
        return [self.table, *([self.divide_by] if self.divide_by else [])]

    def factors(self, recipe: Recipe | None, dataset: str, notes: Notes) -> list[list[float]]:
        """[operand][table]"""
        if self.factor is None:
            if recipe is None:
                raise InputError(
                    f"the stored copy of {dataset} does not say what its tables are multiplied "
                    'by; give a `factor`, or run `pip install ".[qcd]"` in a clone of pdfunc'
                )
            factors = self._published_factors(recipe, dataset)
            if (net := _net(factors)) != "1":
                notes.add(dataset, f"the tables are multiplied by {net}, as nnpdf-data asks.")
            return factors
        factors = [
            [1.0 if k else self.factor] * len(paths) for k, paths in enumerate(self.operands)
        ]
        try:
            asked = _net(self._published_factors(recipe or Recipe(), dataset))
        except InputError as error:
            notes.add(dataset, f"`factor` is taken as given, though {error}.")
            return factors
        if asked not in ("1", _net(factors)):
            notes.add(
                dataset,
                f"`factor: {self.factor:g}` is used in place of the {asked} that "
                "nnpdf-data asks for; remove `factor` to use that.",
            )
        return factors

    def _published_factors(self, recipe: Recipe, dataset: str) -> list[list[float]]:
        """Tables are known by their names. Under other names, they are known by their place."""
        given = tuple(tuple(map(table_name, paths)) for paths in self.operands)
        is_named = any(name in recipe.tables for operand in given for name in operand)
        is_whole = given == recipe.operands and recipe.operation in ("NULL", "RATIO")
        if (is_named and not is_whole) or (recipe.operation not in _LINEAR and not self.divide_by):
            operands = " and ".join(f"[{', '.join(operand)}]" for operand in recipe.operands)
            how = {"NULL": "`table`", "RATIO": "`table` and `divide_by`"}.get(recipe.operation)
            raise InputError(
                f"nnpdf-data predicts {dataset} from {operands}"
                + (
                    f"; give these as {how}"
                    if how
                    else f" by {recipe.operation}, which needs `theory.tables`"
                )
            )
        if not recipe.normalization:
            return [[recipe.conversion_factor] * len(operand) for operand in given]
        factors = []
        for k, operand in enumerate(given):
            names = recipe.operands[min(k, len(recipe.operands) - 1)]
            asked = [recipe.factor(name) for name in names]
            if len(asked) != len(operand) and len(set(asked)) > 1:
                raise InputError(
                    f"nnpdf-data multiplies each of the {len(names)} tables of {dataset} by its "
                    f"own factor; list them ({', '.join(names)}), or give one `factor` for all"
                )
            factors.append(asked if len(asked) == len(operand) else asked[:1] * len(operand))
        return factors


def _as_mapping(given: Any) -> Any:
    return {"table": given} if isinstance(given, str | Path | list) else given


AnyFk = Annotated[FkConfig, BeforeValidator(_as_mapping, json_schema_input_type=FkConfig | Paths)]


def _net(factors: list[list[float]]) -> str:
    """What the factors do to the prediction, table by table if they differ."""
    divisor = factors[1][0] if len(factors) > 1 else 1
    return ", ".join(dict.fromkeys(f"{factor / divisor:g}" for factor in factors[0]))
