"""Whole published sets: reading and bands against LHAPDF, and predictions against pineappl."""

import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from pineappl import convolutions, grid

from benchmarks.harness import Ratio, best_time
from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.formats.theory.lhapdf_members import COLUMNS
from pdfunc.formats.theory.published_sets import read_published

FILES = Path(os.environ.get("PDFUNC_OUTSIDE_FILES", Path(__file__).parents[2] / "shared" / "files"))
SETS = ("CJ15nlo_mod", "JAM25-PDF_proton_nlo")
FLAVOURS = {"xg": 21, "xd": 1, "xu": 2, "xs": 3, "xdbar": -1, "xubar": -2}
X, SCALE = np.geomspace(1e-4, 0.8, 50), 100.0
DATA, GRID, PEER_MEMBERS = "LHCB_Z0_8TEV_MUON_Y", "LHCB_DY_8TEV.pineappl.lz4", 10
FEMTOBARNS = 1000  # in the grid's unit
WITH_LHAPDF = f"""
import sys, time, lhapdf
lhapdf.setVerbosity(0)
start = time.perf_counter()
pdfs = lhapdf.getPDFSet(sys.argv[1])
members = pdfs.mkPDFs()
for flavour in {list(FLAVOURS.values())}:
    for x in {X.tolist()}:
        pdfs.uncertainty([member.xfxQ2(flavour, x, {SCALE}) for member in members])
print(time.perf_counter() - start)
"""


def bands(folder):
    """Touching the files makes pdfunc read them again. Neither side's imports are timed."""

    def ours():
        (folder / f"{folder.name}.info").touch()
        published = read_published(folder)
        return [published.bands(flavour, X, SCALE) for flavour in FLAVOURS]

    command = [os.environ["PDFUNC_LHAPDF_PYTHON"], "-c", WITH_LHAPDF, folder.name]
    environment = {"LHAPDF_DATA_PATH": str(folder.parent)}
    theirs = min(float(subprocess.check_output(command, env=environment)) for _ in range(3))
    return Ratio(f"{folder.name}: read, 300 bands", "LHAPDF", best_time(ours), theirs, 2)


def predictions(folder):
    """Both have read the set and the grid. pineappl looks PDFs up, which beats calling LHAPDF."""
    content = {"model": {"lhapdf": str(folder)}, "methods": ["published"]}
    content |= {"theory": {"tables": str(FILES / "nnpdf_theory")}, "data": {"sets": [DATA]}}
    config = Config.of(Source.of(content))
    theory, published = config.for_fit()[0].model.theory, config.model.published
    count, evolution = published.rule.members, theory.evolves

    def ours():
        form = type(config.model)(lhapdf=folder).form(None, config.scheme)
        return theory.predict_members(form.published.each, np.eye(count))

    table = grid.Grid.read(str(FILES / "nnpdf_theory" / "grids" / GRID))
    proton = convolutions.Conv(convolutions.ConvType(polarized=False, time_like=False), 2212)
    coupling = cache(lambda scale: evolution.alpha_s(scale, evolution.scheme.flavours_at(scale)))

    @cache
    def values(x, scale):
        found = published.pdfs.grid.at(np.array([x]), scale)[:PEER_MEMBERS, 0]
        by_flavour = dict(zip(COLUMNS, found.T.tolist(), strict=True))
        return by_flavour | {0: by_flavour[21]}

    def convolve(k):
        return table.convolve([proton], [lambda pid, x, scale: values(x, scale)[pid][k]], coupling)

    theirs = best_time(lambda: [*map(convolve, range(PEER_MEMBERS))]) * count / PEER_MEMBERS
    yield Ratio(
        f"{folder.name}: {count} members on a Z grid", "pineappl", best_time(ours), theirs, 10
    )
    apart = np.abs(ours()[1] / convolve(1) / FEMTOBARNS - 1).max()
    yield f"{folder.name}: its own grid and the evolution differ by up to {apart:.1%} there."


def measure():
    if not (FILES / "lhapdf").is_dir():
        yield f"Skipped: the sets and grids belong in {FILES}."
        return
    with tempfile.TemporaryDirectory() as scratch:
        for name in SETS:
            shutil.unpack_archive(FILES / "lhapdf" / f"{name}.tar.gz", scratch, filter="data")
            if Path(os.environ.get("PDFUNC_LHAPDF_PYTHON", "")).is_file():
                yield bands(Path(scratch, name))
            else:
                yield "LHAPDF is absent; `make validate` installs it."
            yield from predictions(Path(scratch, name))
