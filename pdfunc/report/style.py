"""The look that all figures share."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

# Okabe and Ito's colours, which survive colour blindness, then Tol's.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933")
_DASHES = ("-", "--", "-.", ":")
MOST_PANELS = 12

RC: dict[str, Any] = {
    "font.family": "STIXGeneral",
    "font.size": 11,
    "axes.titlesize": 11,
    "text.parse_math": False,  # users' labels are text, even with a $ in them
    "axes.formatter.limits": (-4, 5),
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


def line_style(index: int) -> dict[str, Any]:
    """For the method with this index. Methods that agree overlap, so dashes differ too."""
    turn, colour = divmod(index, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[(colour + turn) % len(_DASHES)]}


def panels(count: int, *, columns: int | None = None) -> tuple[Figure, list[Axes]]:
    columns = columns or (2 if count == 4 else min(count, 3))
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(4.0 * columns, 5.2), 3.0 * rows + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def add_legend(figure: Figure, labels: Iterable[str], **extra: dict[str, Any]) -> None:
    """One legend above the panels: the methods in their styles, then `extra` lines."""
    styles = [(label, line_style(index)) for index, label in enumerate(labels)] + [*extra.items()]
    longest = max(len(label) for label, _ in styles)
    fitting = max(1, int(figure.get_figwidth() / (0.75 + 0.09 * longest)))
    legend = figure.legend(
        [Line2D([], [], **style) for _, style in styles],
        ["-"] * len(styles),
        loc="outside upper center",
        ncols=math.ceil(len(styles) / math.ceil(len(styles) / fitting)),
    )
    for text, (label, _) in zip(legend.get_texts(), styles, strict=True):
        text.set_text(label)  # set late: the legend would drop a label that starts with _


def set_scale(axes: Axes, which: str, values: Any, span: float = 50) -> None:
    """Logarithmic if the values are positive and spread over more than a factor of `span`."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    if len(values) and values.min() > 0 and values.max() > span * values.min():
        axes.set(**{f"{which}scale": "log"})
        axis = getattr(axes, f"{which}axis")
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
