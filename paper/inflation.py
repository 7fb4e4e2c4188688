"""How much of a network's wide band is its freedom, the split of the data, and the stopping."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from paper.common import bootstrap, cells, curve
from pdfunc.arrays import Array
from pdfunc.report.overview import TextTable, with_error
from pdfunc.report.style import GUIDE, Plot, add_legend, line_style, panels, set_scale
from pdfunc.run.reader import RunReader

_FORMS = ("replicas", "network")
_STEPS = {"": "all data", "_split": "split", "_cv": "split and stopping"}
_EDGES = (0.1, 0.2, 0.5, 0.85, 0.9)


class _Squares:
    """Squared widths and actual errors of sigma1, as [trial, form, step, width or error, x]."""

    def __init__(self, run: RunReader) -> None:
        self.x = curve(run, "replicas", "sigma1", "coverage")["x"].to_numpy()
        found = [[run.arrays(f"trials/{form}{step}") for step in _STEPS] for form in _FORMS]
        self.values = np.square(
            [[self._of(trials) for trials in each] for each in found]
        ).transpose(3, 0, 1, 2, 4)

    def _of(self, trials: dict[str, Array]) -> list[Array]:
        count = len(self.x)
        return [trials["std"][:, :count], (trials["mean"] - trials["truth"])[:, :count]]

    def sizes(self, trials: Array, region: Array) -> Array:
        """[form, step, width or error]: root mean square over trials, geometric mean over x."""
        return np.exp(np.log(self.values[trials][..., region].mean(axis=0)).mean(axis=-1) / 2)


def factors(run: RunReader) -> Iterator[Plot | TextTable]:
    squares = _Squares(run)
    yield Plot("inflation", "What widens the band of sigma1.", partial(_draw, squares))
    yield _design(run, squares)
    yield _tolerances(run)
    place = np.digitize(squares.x, _EDGES[1:-1])
    regions = {"all x": place >= 0}
    regions |= {f"{a} to {b}": place == k for k, (a, b) in enumerate(pairwise(_EDGES))}
    columns = [
        cells(*bootstrap(partial(_effects, squares, region), len(squares.values)))
        for region in regions.values()
    ]
    names = [
        "the network, on all data",
        "then the split",
        "then the stopping",
        "together",
        "the split, for the true form",
        "then the stopping",
        "share of cross validation in ln(together), network first",
        "the same, cross validation first",
    ]
    rows = [list(row) for row in zip(names, *columns, strict=True)]
    yield TextTable("Factors in the width of sigma1", ["factor", *regions], rows)


def _tolerances(run: RunReader) -> TextTable:
    rows = []
    for label in ("network_cv", "dynamic", "data_fraction"):
        result = run.summary["methods"][label]
        width = with_error(result["width_ratio"], result["width_ratio_error"])
        rows.append([label, width, with_error(result["coverage"], result["coverage_error"], 100)])
    return TextTable("Both cross sections", ["method", "width", "coverage (%)"], rows)


def _effects(squares: _Squares, region: Array, trials: Array) -> list[float]:
    (plain, split, stopped), (free, free_split, both) = squares.sizes(trials, region)[:, :, 0]
    ratios = [free / plain, free_split / free, both / free_split, both / plain]
    shares = np.log([both / free, stopped / plain]) / np.log(both / plain)
    return [*ratios, split / plain, stopped / split, *shares]


def _design(run: RunReader, squares: _Squares) -> TextTable:
    def measures(trials: Array) -> Array:
        sizes = squares.sizes(trials, squares.x > 0).reshape(-1, 2)
        return np.column_stack([sizes / sizes[0], sizes[:, 0] / sizes[:, 1]])

    labels = [form + step for form in _FORMS for step in _STEPS]
    rows = []
    for label, values, errors in zip(
        labels, *bootstrap(measures, len(squares.values)), strict=True
    ):
        verdict = curve(run, label, "sigma1", "verdicts").iloc[0]
        coverage = with_error(verdict["coverage"], verdict["error"], 100)
        rows.append([label, *cells(values, errors), coverage])
    header = ["method", "width", "actual error", "width / actual error", "coverage (%)"]
    title = f"sigma1 in {len(squares.values)} trials; widths and errors over those of replicas"
    return TextTable(title, header, rows)


def _draw(squares: _Squares) -> Figure:
    figure, (widths, honesty) = panels(2)
    sizes = np.sqrt(squares.values.mean(axis=0))
    styles = {}
    for form, name in enumerate(("true form", "network")):
        for step, treatment in enumerate(_STEPS.values()):
            style = line_style(step) | {"color": line_style(form)["color"]}
            width, error = sizes[form, step]
            widths.plot(squares.x, width / sizes[0, 0, 0], **style)
            honesty.plot(squares.x, width / error, **style)
            styles[f"{name}, {treatment}"] = style
    widths.set(xlabel="x", ylabel="width over a plain fit's")
    set_scale(widths, "y", sizes[:, :, 0] / sizes[0, 0, 0], span=1)
    widths.set_yticks([tick for tick in (1, 2, 3, 5, 10, 20, 50) if tick < widths.get_ylim()[1]])
    honesty.set(xlabel="x", ylabel="width over actual error")
    honesty.axhline(1, **GUIDE)
    add_legend(figure, [], **styles)
    return figure
