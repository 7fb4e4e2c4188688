"""Where the data lie in x and Q2."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import pandas as pd

from pdfunc.report.charts import Chart, Graph, Points, heights
from pdfunc.report.scales import Scale
from pdfunc.report.sheet import Sheet
from pdfunc.report.style import Plot, line_style
from pdfunc.report.typeset import symbol

_MOST_NAMED = 24
_MARKERS = "os^vD"
_MASSES = {"M2": 1, "m_Z2": 1, "m_W2": 1, "m_ll2": 1, "m_t2": 1, "m_ll": 2, "m_jj": 2, "m_ttBar": 2}
"""nnpdf-data's names, and the power that makes each a squared mass."""
_RAPIDITIES = ("y", "abs_y", "eta", "abs_eta", "y_ttBar", "ymax")


def reach_plots(data: pd.DataFrame) -> Iterator[Plot]:
    plain, hadronic = data[["dataset", "x", "Q2"]].dropna(), _at_leading_order(data)
    known = pd.concat([plain, hadronic])
    if min(known["x"].nunique(), known["Q2"].nunique()) < 2:
        return
    caption = "The reach of the data in x and Q², after cuts."
    if len(hadronic):
        caption += " A point of mass M and rapidity y stands at x = M exp(±y) / √s and Q² = M²."
    if missing := len(data) - known.index.nunique():
        caption += f" {missing} points have no such place."
    names = known["dataset"]
    if names.nunique() > _MOST_NAMED:  # sets are named after their experiment first
        names = names.str.split("_").str[0]
        names = names.where(names.isin(names.value_counts().index[: _MOST_NAMED - 1]), "others")
    marks, legend = [], []
    groups = zip(known.groupby(names, sort=False), cycle(_MARKERS))
    for index, ((name, rows), marker) in enumerate(groups):
        style = line_style(index) | {"linestyle": "none", "marker": marker, "markersize": 3.5}
        style |= {"markerfacecolor": "none", "markeredgewidth": 0.7}
        marks.append(Points(rows["x"].to_numpy(), rows["Q2"].to_numpy(), style))
        legend.append((str(name), style))
    graph = Graph(symbol("Q2"), Scale.around(heights(marks), 20), marks)
    chart = Chart("", symbol("x"), Scale.around(np.asarray(known["x"]), 20), [graph])
    yield Plot("reach", caption, Sheet([chart], legend, heights=(4.2,), width=7))


def _at_leading_order(data: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each hadronic point, one for each parton."""
    data = data[data["x"].isna()].reindex(columns=["dataset", "sqrts", *_MASSES, *_RAPIDITIES])
    scale = (data[list(_MASSES)] ** pd.Series(_MASSES)).max(axis=1)
    rapidity = data[list(_RAPIDITIES)].abs().max(axis=1).fillna(0)
    central = np.sqrt(scale) / data["sqrts"]
    sides = [
        data[["dataset"]].assign(x=(central * np.exp(sign * rapidity)).clip(upper=1), Q2=scale)
        for sign in (-1, 1)
    ]
    return pd.concat(sides).dropna()
