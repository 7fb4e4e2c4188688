"""The look that all figures share."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN, TICKLEFT, TICKRIGHT, TICKUP
from matplotlib.ticker import Formatter, LogLocator, NullLocator

from pdfunc.report.typeset import Math, symbol, tick, write

Style = dict[str, Any]
Legend = list[tuple[str, Style]]

# Okabe and Ito's colours, which survive colour blindness, then Tol's.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933")
_DASHES = ("-", "--", "-.", ":")
_LONGEST_LABEL = 60
MOST_PANELS = 12
FONT = "STIXGeneral"

GUIDE: Style = {"color": "black", "linewidth": 0.8}
"""The truth, or what a right result would be."""
UNRELIABLE: Style = {"marker": "x", "markersize": 3.5, "markeredgewidth": 0.7, "linestyle": "none"}

RC: dict[str, Any] = {
    "font.family": FONT,
    "mathtext.fontset": "stix",
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.titley": 1.0,  # placing it by measurement is slow
    "text.parse_math": False,  # users' labels are text, even with a $ in them
    "axes.formatter.limits": (-4, 5),
    "axes.formatter.useoffset": False,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    """A figure that is not drawn yet."""

    name: str
    caption: str
    draw: Callable[[], Figure]


def line_style(index: int) -> Style:
    """For the method with this index. Methods that agree overlap, so dashes differ too."""
    turn, colour = divmod(index, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[(colour + turn) % len(_DASHES)]}


def styled(labels: Iterable[str]) -> Legend:
    return [(label, line_style(index)) for index, label in enumerate(labels)]


def shortened(label: str, most: int = _LONGEST_LABEL) -> str:
    if len(label) <= most or isinstance(label, Math):
        return label
    return f"{label[: most // 2]}…{label[1 - most // 2 :]}"


def panels(count: int, *, columns: int | None = None) -> tuple[Figure, list[Axes]]:
    """With margins that fit whatever is drawn. A `Sheet` is quicker, and has fixed ones."""
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(4.0 * columns, 5.2), 3.0 * rows + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend_rows(legend: Legend, width: float) -> int:
    """How many rows it needs in a figure so many inches wide."""
    longest = max((len(shortened(label)) for label, _ in legend), default=0)
    if sum(0.65 + 0.075 * len(label) for label, _ in legend) < width:
        return min(1, len(legend))
    return math.ceil(len(legend) / max(1, int(width / (0.65 + 0.09 * longest))))


def draw_legend(figure: Figure, legend: Legend, **place: Any) -> None:
    drawn = figure.legend(
        [Line2D([], [], **style) for _, style in legend],
        ["-"] * len(legend),
        ncols=math.ceil(len(legend) / legend_rows(legend, figure.get_figwidth())),
        columnspacing=1.2,
        handletextpad=0.5,
        **place,
    )
    for text, (label, _) in zip(drawn.get_texts(), legend, strict=True):
        write(text, shortened(label))  # set late: the legend would drop a label that starts with _


def add_legend(figure: Figure, labels: Iterable[str], **extra: Style) -> None:
    """One legend above the `panels`: the methods in their styles, then `extra` lines."""
    draw_legend(figure, [*styled(labels), *extra.items()], loc="outside upper center")


def name_axes(axes: Axes, x: str = "", y: str = "") -> None:
    write(axes.xaxis.label, symbol(x))
    write(axes.yaxis.label, symbol(y))


def is_logarithmic(values: Any, span: float = 50) -> bool:
    """Whether the values are positive and spread over more than a factor of `span`."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    return bool(len(values) and values.min() > 0 and values.max() > span * values.min())


def minor_ticks(low: float, high: float) -> Any:
    """2 to 9 times each power of ten, unless there are too many powers to see them."""
    powers = np.arange(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    return np.outer(10.0**powers, range(2, 10)).ravel() if len(powers) < 9 else np.empty(0)


class _Powers(Formatter):
    def __call__(self, value: float, pos: int | None = None) -> str:
        return tick(value)

    def format_ticks(self, values: list[float]) -> list[str]:
        # These labels are ours, and exist only once the axis asks for them.
        for each in self.axis.get_major_ticks(len(values)):  # type: ignore[union-attr]
            each.label1.set_parse_math(True)
        return [*map(self, values)]


def set_scale(axes: Axes, which: str, values: Any, span: float = 50) -> None:
    """Make the axis logarithmic if its values are."""
    if not is_logarithmic(values, span):
        return
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    axis.set(
        major_formatter=_Powers(), major_locator=LogLocator(numticks=7), minor_locator=NullLocator()
    )
    # Minor ticks of the axis itself would take longer to draw than all the rest of a panel.
    finite = np.asarray(values, dtype=float)[np.isfinite(values)]
    at = minor_ticks(finite.min() / 2, finite.max() * 2)
    transform = getattr(axes, f"get_{which}axis_transform")()
    for side, marker in enumerate((TICKUP, TICKDOWN) if which == "x" else (TICKRIGHT, TICKLEFT)):
        place = (at, 0 * at + side)[:: 1 if which == "x" else -1]
        marks: Style = {"marker": marker, "markersize": 2, "markeredgewidth": 0.6, "color": "black"}
        axes.add_artist(Line2D(*place, transform=transform, linestyle="none", **marks))
