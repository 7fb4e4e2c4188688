"""A resumed run does not repeat the fits of its search."""

import pytest

import pdfunc
from pdfunc.inference import journal, minima
from pdfunc.inference.objective import Objective
from tests.support import CONFIGS


def test_an_interrupted_search_goes_on_where_it_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "_WORTH_KEEPING", 0)
    monkeypatch.setattr(journal, "_WORTH_SAVING", 0)
    minimise, counts, stop = Objective.minimise, [], [None]

    def counted(objective, starts, *given, **options):
        if options == minima._ROUGHLY:
            if len(counts) == stop[0]:
                raise KeyboardInterrupt
            counts.append(len(starts))
        return minimise(objective, starts, *given, **options)

    def fit(folder):
        overrides = {"methods": {"hessian": {}}}
        return pdfunc.fit(CONFIGS / "bcdms.yaml", out=folder, overrides=overrides, workers=1)

    monkeypatch.setattr(Objective, "minimise", counted)
    whole, expected = fit(tmp_path / "whole"), counts.copy()
    counts.clear()
    stop[0] = len(expected) - 1
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "cut")
    stop[0] = None
    (path,) = (tmp_path / "cut").glob("2*")
    resumed = pdfunc.resume(path, workers=1)
    assert counts == expected
    assert len(expected) > 2
    for name in ("minima", "bands"):
        assert resumed.table(name).equals(whole.table(name))
