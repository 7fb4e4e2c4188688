"""Draw graphs straight onto a figure, in inches.

An `Axes` for each of the 300 frames of HERA's data would cost ten times the fit. Here a frame is
only a map from values to inches, and all lines of one style are one artist.
"""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox, TransformedBbox

from pdfunc.arrays import Array
from pdfunc.report.charts import Area, Cells, Graph, Line, Note, Points
from pdfunc.report.scales import Scale
from pdfunc.report.style import FONT, GUIDE, Style, shortened
from pdfunc.report.typeset import Math

_BORDER: Style = {"color": "black", "linewidth": 0.7, "zorder": 5, "solid_capstyle": "projecting"}
_TICK_LENGTHS, _TICK_SPACES = (0.05, 0.025), (0.5, 0.3)
_LEVEL: Style = GUIDE | {"color": "0.35", "linewidth": 0.7, "zorder": 1.5}
_SMALL, _CLEAR, _NARROWEST_DECADE = 9.5, 0.055, 0.3
_OUTSIDE = 1e-6

Box = tuple[float, float, float, float]
"""Left, bottom, width and height."""


class Canvas:
    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(width, height))
        self._lines: dict[tuple[Any, ...], list[Array]] = defaultdict(list)
        self._areas: dict[tuple[Any, ...], list[Array]] = defaultdict(list)
        self._letters: list[Path] = []

    def text(
        self, x: float, y: float, label: str, size: float = 11, *, turned: bool = False
    ) -> None:
        """Centred on a point of its baseline. Mathematics is parsed once, and kept as outlines."""
        if isinstance(label, Math):
            self.outlines(x, y, label, 0.5, size, turned=turned)
        elif label:
            place: Style = {"ha": "center", "va": "baseline", "rotation_mode": "anchor"}
            place |= {"size": size, "rotation": 90 * turned, "parse_math": False}
            self.figure.text(x, y, label, transform=self.figure.dpi_scale_trans, **place)

    def outlines(
        self,
        x: float,
        y: float,
        label: str,
        align: float,
        size: float = _SMALL,
        *,
        turned: bool = False,
    ) -> None:
        """Ten times quicker than text. `align` is 0 to start at the point, and 1 to end there."""
        path, width = _outline(label, isinstance(label, Math))
        points = size * (path.vertices - np.array([align * width, 0]))
        points = points[:, ::-1] * [-1, 1] if turned else points
        self._letters.append(Path(points + np.array([x, y]), path.codes))

    def graph(self, box: Box, x: Scale, graph: Graph, *, left: bool, below: bool) -> float:
        """With numbers on the `left` or `below`. Returns the width of those on the left."""
        frame = _Frame(box, x, graph.scale)
        for level in graph.guides:
            if 0 < graph.scale.share(level) < 1:
                self._line(frame.inches([x.low, x.high], level), _LEVEL)
        notes = 0
        for mark in graph.marks:
            match mark:
                case Line():
                    points = frame.inches(mark.x, mark.y)
                    self._line(points, mark.style, frame.clip_for(points))
                case Area():
                    self._area(frame, mark)
                case Points():
                    self._points(frame, mark)
                case Cells():
                    self._cells(frame, mark)
                case Note():
                    notes += 1
                    text = shortened(mark.text, int(box[2] * 17))
                    self.outlines(box[0] + 0.08, box[1] + box[3] - 0.18 * notes, text, 0)
        return self._border(frame, left=left, below=below)

    def colour_bar(self, box: Box) -> None:
        """For `Cells`."""
        levels, across = np.linspace(-1, 1, 101), Scale(0, 1, has_ticks=False)
        graph = Graph("", Scale(-1, 1), [Cells(np.array([0.5]), levels, levels[:, None])])
        self.graph(box, across, graph, left=True, below=True)

    def finish(self) -> Figure:
        figure = self.figure
        inches = figure.dpi_scale_trans
        artists: list[tuple[Any, Box | None]] = [
            (PolyCollection(outlines, linewidths=0, **dict(style)), clip)
            for (clip, *style), outlines in self._areas.items()
        ]
        for (clip, *style), parts in self._lines.items():
            artists.append((Line2D(*np.vstack(parts).T, **dict(style)), clip))
        letters = Path.make_compound_path(*self._letters)
        artists.append((PathPatch(letters, color="black", lw=0, zorder=6, snap=False), None))
        for artist, clip in artists:
            artist.set_transform(inches)
            artist.set_clip_box(clip and TransformedBbox(Bbox.from_bounds(*clip), inches))
            figure.add_artist(artist)
        return figure

    def _line(self, points: Array, style: Style, clip: Box | None = None) -> None:
        """points[vertex, 2], or points[line, vertex, 2]."""
        points = np.array(points, ndmin=3)
        breaks = np.full((len(points), 1, 2), np.nan)
        self._lines[clip, *style.items()].append(np.hstack([points, breaks]).reshape(-1, 2))

    def _area(self, frame: "_Frame", area: Area) -> None:
        both = frame.inches(area.x, [area.low, area.high])
        known = np.flatnonzero(np.isfinite(both).all(axis=(0, 2)))
        for part in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
            if len(part):
                outline = np.vstack([both[0, part], both[1, part[::-1]]])
                self._areas[frame.clip_for(both), *area.style.items()].append(outline)

    def _cells(self, frame: "_Frame", cells: Cells) -> None:
        x, y = (
            np.r_[0, (shares[1:] + shares[:-1]) / 2, 1]
            for shares in (frame.x.share(cells.x), frame.y.share(cells.y))
        )
        corners = frame.box[:2] + frame.box[2:] * np.stack(np.meshgrid(x, y), axis=-1)
        colours = colormaps["RdBu_r"].with_extremes(bad="0.7")((cells.values.ravel() + 1) / 2)
        style: Style = {"facecolors": colours, "edgecolors": "face", "linewidths": 0.2}
        style["rasterized"] = True
        self.figure.add_artist(QuadMesh(corners, transform=self.figure.dpi_scale_trans, **style))

    def _points(self, frame: "_Frame", points: Points) -> None:
        style, share = points.style | {"linestyle": "none"}, frame.y.share(points.y)
        places = frame.inches(points.x, points.y, inside=True)
        is_beyond = (np.abs(share - 0.5) > 0.5 + _OUTSIDE) & (not points.is_warning)
        is_above, is_below = is_beyond & (share > 1), is_beyond & (share < 0)
        self._line(places[~is_beyond], style)
        for chosen, marker, step in ((is_above, "^", -0.03), (is_below, "v", 0.03)):
            if chosen.any():
                self._line(places[chosen] + (0, step), style | {"marker": marker, "markersize": 4})
        bar = {"color": style["color"], "linewidth": 0.6, "zorder": style.get("zorder", 2)}
        if points.low is not None:
            ends = frame.inches(points.x, [points.low, points.high], inside=True)
            self._line(ends.swapaxes(0, 1), bar)
        if points.bins is not None:
            self._line(frame.inches(points.bins, points.y[:, None], inside=True), bar)

    def _border(self, frame: "_Frame", *, left: bool, below: bool) -> float:
        start, size = np.array(frame.box[:2]), np.array(frame.box[2:])
        self._line(start + size * [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], _BORDER)
        widest = 0.0
        for axis, scale in enumerate((frame.x, frame.y)):
            values, ticks = _ticks(scale, size[axis], axis, size[1 - axis])
            self._line(start + ticks, _BORDER)
            for value, share in zip(values, scale.share(values), strict=True):
                at, label = start[axis] + size[axis] * share, scale.label(value)
                # A number at a frame's end could meet that of the next frame.
                is_clear = min(share, 1 - share) * size[axis] > _CLEAR
                if axis == 0 and below and (is_clear or left):
                    self.outlines(at, start[1] - 0.16, label, 0.5)
                elif (
                    axis == 1
                    and left
                    and (is_clear or (below and share < 0.5) or not frame.x.has_ticks)
                ):
                    self.outlines(start[0] - 0.04, at - 0.045, label, 1)
                    widest = max(widest, _SMALL * _outline(label, isinstance(label, Math))[1])
        return widest


class _Frame:
    def __init__(self, box: Box, x: Scale, y: Scale) -> None:
        self.box, self.x, self.y = box, x, y

    def inches(self, x: Any, y: Any, *, inside: bool = False) -> Array:
        """[..., 2]. With `inside`, what lies beyond the frame is moved to its edge."""
        shares = np.stack(np.broadcast_arrays(self.x.share(x), self.y.share(y)), axis=-1)
        return np.asarray(self.box[:2] + self.box[2:] * (shares.clip(0, 1) if inside else shares))

    def clip_for(self, points: Array) -> Box | None:
        """Only what leaves the frame needs an artist of its own."""
        shares = (points - self.box[:2]) / self.box[2:]
        return self.box if (np.abs(shares - 0.5) > 0.5 + _OUTSIDE).any() else None


@lru_cache(maxsize=256)
def _ticks(scale: Scale, length: float, axis: int, across: float) -> tuple[Array, Array]:
    """The values that get a number, and [tick, end, 2] from the frame's lower left corner."""
    fitting = max(3, round(length / _TICK_SPACES[axis]))
    for count in range(fitting, fitting + 4):  # until two numbers give the scale
        major = scale.major(count)
        if np.sum(np.abs(scale.share(major) - 0.5) < 0.5 - _CLEAR / length) > 1:
            break
    minor = scale.minor if len(scale.minor) / 8 < 1 + length / _NARROWEST_DECADE else major[:0]
    kept = [at[np.abs(scale.share(at) - 0.5) <= 0.5 + _OUTSIDE] for at in (major, minor)]
    ticks = [
        np.stack(np.broadcast_arrays(length * scale.share(at)[:, None], ends), axis=-1)
        for at, size in zip(kept, _TICK_LENGTHS, strict=True)
        for ends in (np.array([0, size]), np.array([across, across - size]))
    ]
    return kept[0], np.vstack(ticks)[..., :: -1 if axis else 1]


@lru_cache(maxsize=4096)
def _outline(label: str, is_math: bool) -> tuple[Path, float]:
    """With its width, in inches for a font of one point."""
    font = FontProperties(family=FONT, math_fontfamily="stix")
    vertices, codes = text_to_path.get_text_path(font, str(label), ismath=is_math)
    points = np.reshape(vertices, (-1, 2)) / 72 / text_to_path.FONT_SCALE
    return Path(points, codes), float(points[:, 0].max(initial=0))
