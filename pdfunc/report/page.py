"""Draw every figure of a run, and gather figures and tables in one self-contained page."""

import base64
import warnings
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np

from pdfunc.errors import InputError
from pdfunc.files import atomic
from pdfunc.report.answer import answers, caveats
from pdfunc.report.bands import band_section
from pdfunc.report.calibration import calibration_section
from pdfunc.report.corner import corner_section
from pdfunc.report.correlations import correlation_section
from pdfunc.report.coverage import coverage_section
from pdfunc.report.data import data_section
from pdfunc.report.forms import form_section
from pdfunc.report.networks import network_section
from pdfunc.report.overview import TextTable, overview
from pdfunc.report.remarks import remarks
from pdfunc.report.samplers import sampler_section
from pdfunc.report.scans import scan_section
from pdfunc.report.style import RC, Plot
from pdfunc.report.sweep import sweep_section
from pdfunc.report.tension import tension_section
from pdfunc.report.truths import truth_section
from pdfunc.run.encoding import file_name
from pdfunc.run.reader import RunReader

Section = Callable[[Sequence[RunReader]], Iterable[Plot | TextTable]]

SECTIONS: dict[str, Section] = {
    "Summary": lambda runs: (table for run in runs for table in overview(run)),
    "Sweep": sweep_section,
    "Coverage": coverage_section,
    "Truths": truth_section,
    "PDFs": band_section,
    "Calibration": calibration_section,
    "Forms": form_section,
    "Correlations": correlation_section,
    "Data": data_section,
    "Goodness of fit": tension_section,
    "Parameters": corner_section,
    "Samplers": sampler_section,
    "Networks": network_section,
    "Scans": scan_section,
}
"""Heading -> its content, given the run and any it is compared with. Empty ones are left out.
The first figure of all opens the page."""

_FORMATS: dict[str, Any] = {"pdf": {}, "png": {"pil_kwargs": {"compress_level": 3}}}


@np.errstate(all="ignore")  # a failed result is drawn as a gap
def write_report(runs: Sequence[RunReader], compared: Iterable[Plot | TextTable] = ()) -> Path:
    """For the first run. Its tables list the others too, and `compared` overlays them."""
    run = runs[0]
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")

    def saved(items: Iterable[Plot | TextTable]) -> list[Any]:
        return [_save(item, run.path) if isinstance(item, Plot) else item for item in items]

    try:
        sections = {heading: list(section(runs)) for heading, section in SECTIONS.items()}
        opening = _take_first_figure(sections)
        page = jinja2.Template(template, autoescape=True, trim_blocks=True).render(
            manifest=run.manifest,
            answers=answers(run),
            caveats=list(caveats(run)),
            opening=saved(opening),
            compared=saved(compared),
            remarks=list(remarks(run)),
            sections={heading: saved(items) for heading, items in sections.items() if items},
            config=(run.path / "config.yaml").read_text(encoding="utf-8"),
        )
        with atomic(run.path / "report.html") as partial:
            partial.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot plot {run.path}: {error}") from None
    return run.path / "report.html"


def _take_first_figure(sections: dict[str, list[Plot | TextTable]]) -> list[Plot | TextTable]:
    for items in sections.values():
        for index, item in enumerate(items):
            if isinstance(item, Plot):
                return [items.pop(index)]
    return []


def save_figure(plot: Plot, directory: Path) -> Path:
    """Write the figure as PDF and PNG, and return the path of the PNG."""
    with matplotlib.rc_context(RC), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a label in another script
        figure = plot.draw()
        for suffix, options in _FORMATS.items():
            path = directory / f"{file_name(plot.name)}.{suffix}"
            with atomic(path) as partial:
                figure.savefig(partial, **options)
            figure.set_layout_engine("none")  # laid out once, for both files
    return path


def _save(plot: Plot, run: Path) -> dict[str, Any]:
    path = save_figure(plot, run / "figures")
    image = base64.b64encode(path.read_bytes()).decode()
    return {"image": image, "caption": plot.caption, "file": f"figures/{path.stem}.pdf"}
