"""A figure of charts in rows and columns, laid out in inches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from pdfunc.report.canvas import Canvas
from pdfunc.report.charts import Chart
from pdfunc.report.style import Legend, draw_legend, legend_rows, shortened

_LEFT, _RIGHT, _BOTTOM, _LINE, _TITLE = 0.9, 0.2, 0.5, 0.24, 0.22
_BESIDE, _NARROWEST, _BAR = 0.85, 4.2, 0.8
_FEW_ZOOM = 1.3


@dataclass(frozen=True)
class Sheet:
    """Calling it draws it."""

    charts: Sequence[Chart | None]
    legend: Legend
    heading: str = ""
    heights: tuple[float, ...] = (1.9,)
    """Of each chart's graphs."""
    width: float = 2.7
    packed: int = 0
    """If given, so many charts stand in a row without gaps, and have numbers on the outside only.
    Each row must then share its vertical scales, and each column its horizontal one."""
    has_colour_bar: bool = False

    @property
    def columns(self) -> int:
        return self.packed or (2 if len(self.charts) == 4 else min(len(self.charts), 3))

    def __call__(self) -> Figure:
        columns, rows = self.columns, math.ceil(len(self.charts) / self.columns)
        title = _TITLE * any(chart and chart.title for chart in self.charts)
        beside, below = (0, 0) if self.packed else (_BESIDE, _BOTTOM + title + 0.08)
        zoom = _FEW_ZOOM if len(self.charts) < 3 and not self.packed and self.width < 3 else 1
        wide, tall = zoom * self.width, zoom * sum(self.heights)
        wide = wide if self.has_colour_bar else max(wide, _NARROWEST / columns)
        width = _LEFT + columns * (wide + beside) - beside + _RIGHT + _BAR * self.has_colour_bar
        top = _BOTTOM + rows * (tall + below) - below
        lines = legend_rows(self.legend, width) + bool(self.heading)
        height = top + title + _LINE * lines + 0.18
        canvas = Canvas(width, height)
        for index, chart in enumerate(self.charts):
            row, column = divmod(index, columns)
            if chart:
                corner = _LEFT + column * (wide + beside), top - row * (tall + below)
                self._draw(canvas, chart, index, corner, wide, zoom)
        canvas.text(width / 2, height - 0.22, shortened(self.heading, int(11 * width)), size=12.5)
        if self.has_colour_bar:
            canvas.colour_bar((width - _RIGHT - 0.15, top - tall, 0.15, tall))
        if self.legend:
            anchor = (0.5, 1 - (0.02 + _LINE * bool(self.heading)) / height)
            place = {"loc": "upper center", "bbox_to_anchor": anchor, "borderaxespad": 0}
            draw_legend(canvas.figure, self.legend, **place)
        return canvas.finish()

    def _draw(
        self,
        canvas: Canvas,
        chart: Chart,
        index: int,
        corner: tuple[float, float],
        wide: float,
        zoom: float,
    ) -> None:
        left, edge = corner
        is_first = not self.packed or index % self.columns == 0
        is_lowest = not self.packed or index + self.columns >= len(self.charts)
        canvas.text(left + wide / 2, edge + 0.07, shortened(chart.title, int(13 * wide)), size=10.5)
        labels, numbers = [], 0.0
        for graph, height in zip(
            chart.graphs, [zoom * each for each in self.heights], strict=False
        ):
            edge -= height
            below = is_lowest and graph is chart.graphs[-1]
            box = left, edge, wide, height
            numbers = max(
                numbers, canvas.graph(box, chart.scale, graph, left=is_first, below=below)
            )
            labels.append((edge + height / 2, shortened(graph.label, int(17 * height)), height))
        for middle, label, height in labels if is_first else ():
            size = 11 if len(label) < 11 * height or "$" in label else 9
            canvas.text(left - min(numbers, 0.55) - 0.15, middle, label, size, turned=True)
        if is_lowest:
            canvas.text(left + wide / 2, edge - 0.37, shortened(chart.label, int(15 * wide)))
