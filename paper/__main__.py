"""Run the studies of configs/paper, then write their figures and numbers."""

import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click

import pdfunc
from paper import coverages, fractions, inflation, networks, parametric, talk
from pdfunc.config.examples import FOLDER
from pdfunc.report.overview import TextTable
from pdfunc.report.page import save_figure
from pdfunc.report.remarks import remarks
from pdfunc.report.style import Plot
from pdfunc.run.reader import RunReader


class Study(NamedTuple):
    results: Callable[..., Iterable[Plot | TextTable]]
    trials: int | None = None
    """None for a fit."""
    also: tuple[str, ...] = ()
    """Other studies whose runs `results` takes, after its own."""


STUDIES = {
    "figure2": Study(parametric.figures_1_and_2),
    "non_gaussian": Study(parametric.non_gaussian),
    "figure3": Study(networks.figure_3),
    "figure5": Study(networks.figures_4_and_5),
    "figure6": Study(fractions.figure_6),
    "figure7": Study(fractions.figure_7),
    "figure8": Study(networks.figure_8),
    "figure9": Study(coverages.figure_9, 200, ("figure9_replicas",)),
    "figure9_replicas": Study(coverages.by_method, 2000),
    "inflation": Study(inflation.factors, 100),
    "error_from_data": Study(coverages.errors_from_data, 500),
    "talk_methods": Study(talk.methods),
    "talk_fractions": Study(talk.fractions, 100),
    "forms": Study(talk.forms),
    "tiny_network": Study(talk.tiny_network),
}
"""By the name of their config."""


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(STUDIES)), metavar="[STUDY]...")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="runs/paper")
@click.option("--trials", type=click.IntRange(2), help="For every coverage study.")
@click.option("--workers", type=click.IntRange(1), help="By default, all cores.")
@click.option("--reuse", is_flag=True, help="Take a study's last finished run, if it has one.")
def main(
    names: tuple[str, ...], out: Path, trials: int | None, workers: int | None, reuse: bool
) -> None:
    """Write OUT/figures and OUT/numbers, for the studies named or for all of them."""

    @cache
    def run_of(name: str) -> RunReader:
        if reuse and (finished := _finished_runs(out, name)):
            return finished[-1]
        config = FOLDER / "paper" / f"{name}.yaml"
        if usual := STUDIES[name].trials:
            return pdfunc.coverage(config, trials or usual, out=out, workers=workers, progress=True)
        return pdfunc.fit(config, out=out, workers=workers, progress=True)

    chosen = names or tuple(STUDIES)
    for name in chosen:
        _write(name, [run_of(each) for each in (name, *STUDIES[name].also)], out)
    click.echo(out)
    sys.exit(0 if all(run_of(name).ok for name in chosen) else 3)


def _finished_runs(out: Path, name: str) -> list[RunReader]:
    runs = [RunReader(each.parent) for each in sorted(out.glob("*/manifest.json"))]
    return [r for r in runs if (r.manifest["name"], r.manifest["state"]) == (name, "finished")]


def _write(name: str, runs: list[RunReader], out: Path) -> None:
    blocks = [f"# {name}, from {runs[0].path.name}"]
    for item in STUDIES[name].results(*runs):
        if isinstance(item, Plot):
            blocks.append(f"figures/{save_figure(item, out / 'figures').name}: {item.caption}")
        else:
            blocks.append(_markdown(item))
    text = "\n\n".join([*blocks, *remarks(runs[0])]) + "\n"
    (out / "numbers").mkdir(exist_ok=True)
    (out / "numbers" / f"{name}.md").write_text(text, encoding="utf-8")
    click.echo(text)


def _markdown(table: TextTable) -> str:
    rows = [table.header, ["---"] * len(table.header), *table.rows]
    return "\n".join([table.title, "", *(f"| {' | '.join(row)} |" for row in rows)])


if __name__ == "__main__":
    main()
