"""The command line. It imports nothing heavy until a command runs."""

import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

import pdfunc
from pdfunc.errors import InputError, Stopped, printable
from pdfunc.run.signals import interruptible

if TYPE_CHECKING:
    from pdfunc.api import Run

STOPPED, BAD_INPUT, UNRELIABLE, INTERRUPTED = 1, 2, 3, 130
Command = Callable[..., Any]
_PATH = click.Path(path_type=Path)


class _Group(click.Group):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """As a program of its own, it can skip work that only slows its start and its end."""
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
            sys.stdout.reconfigure(errors="replace")
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        return super().__call__(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interruptible():
                return super().invoke(ctx)
        except InputError as error:
            _fail(f"error: {error}", error, BAD_INPUT)
        except KeyboardInterrupt as error:
            _fail("Interrupted.", error, INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly
        except (Stopped, OSError) as error:
            _fail(f"stopped: {error}", error, STOPPED)


def _fail(message: str, error: BaseException, status: int) -> NoReturn:
    for line in (message, *getattr(error, "__notes__", ())):
        click.echo(printable(line), err=True)
    raise SystemExit(status)


_code_option = click.option(
    "--code", type=_PATH, metavar="FILE.py", help="Run this file for the functions in the config."
)
_workers_option = click.option(
    "--workers", type=click.IntRange(min=1), help="Processes to use.  [default: all cores]"
)
_trials_option = click.option(
    "--trials", type=click.IntRange(min=1), default=500, show_default=True
)


def _compute_options(command: Command) -> Command:
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster.")
    return _workers_option(scheduler(_code_option(command)))


def _parse_overrides(context: click.Context, _option: Any, given: tuple[str, ...]) -> Any:
    if context.resilient_parsing:  # the shell is completing a word
        return {}
    from pdfunc.config.source import parse_assignments

    return parse_assignments(given)


_set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_overrides,
    help="Change a config key, such as data.toy.points=50. Repeatable.",
)


def _study_options(command: Command) -> Command:
    out = click.option(
        "--out", type=_PATH, default="runs", show_default=True, help="Where to put the run."
    )
    return out(_set_option(_compute_options(command)))


def _conclude(run: "Run") -> NoReturn:
    from pdfunc.report.terminal import print_summary

    print_summary(run)
    click.echo(run.path)
    raise SystemExit(0 if run.ok else UNRELIABLE)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pdfunc")
def main() -> None:
    """Fit parton distributions, and measure whether their error bands are right."""


@main.command()
@click.argument("config", type=_PATH)
@_study_options
def fit(config: Path, **options: Any) -> None:
    """Run every method in CONFIG on one data set."""
    _conclude(pdfunc.fit(config, progress=True, **options))


@main.command()
@click.argument("config", type=_PATH, required=False)
@_trials_option
@_study_options
def coverage(config: Path | None, trials: int, **options: Any) -> None:
    """Measure how often each band holds the truth.

    With no CONFIG, this is Fig. 9 of arXiv:2206.10782.
    """
    _conclude(pdfunc.coverage(config, trials, progress=True, **options))


@main.command()
@click.argument("config", type=_PATH)
@_trials_option
@click.option("--to", required=True, type=_PATH, metavar="DIR", help="Nothing is overwritten.")
@_set_option
@_workers_option
@_code_option
def pseudodata(config: Path, trials: int, to: Path, **options: Any) -> None:
    """Write the trials of `coverage` for another program to fit."""
    click.echo(pdfunc.pseudodata(config, trials, to, progress=True, **options))


@main.command()
@click.argument("run", type=_PATH)
@click.option("--trials", type=click.IntRange(min=1), help="Extend a coverage run to this many.")
@click.option("--mended", is_flag=True, help="The code has changed, but finished results hold.")
@_compute_options
def resume(run: Path, trials: int | None, **options: Any) -> None:
    """Finish an interrupted run."""
    _conclude(pdfunc.resume(run, trials, progress=True, **options))


@main.command()
@click.argument("runs", type=_PATH, nargs=-1, required=True, metavar="RUN [RUN|SET ...]")
def plot(runs: tuple[Path, ...]) -> None:
    """Write figures and report.html into each RUN.

    The other runs, and any published LHAPDF SET, are laid over its PDFs.
    """
    from pdfunc.api import pages

    click.echo("\n".join(map(str, pages(*runs))))


def _labels(context: click.Context, _parameter: Any, begun: str) -> list[str]:
    from pdfunc.run.reader import RunReader

    # While an option awaits its value, click has not yet assigned the argument.
    run = context.params.get("run") or next(iter(context.args), "")
    try:
        return [label for label in RunReader.open(run).labels if label.startswith(begun)]
    except InputError:
        return []


_CONVERTED = (
    "With {members} members, the PDFs' widths are kept to {width:.2%}, their correlations to "
    "{correlation:.4f} and their means to {mean:.4f} of a width."
)


@main.command()
@click.argument("run", type=_PATH)
@click.option("--method", required=True, metavar="LABEL", shell_complete=_labels)
@click.option("--format", required=True, type=click.Choice(["lhapdf", "arviz", "getdist", "csv"]))
@click.option("--to", required=True, type=_PATH, help="Nothing there is overwritten.")
@click.option("--as", "kind", type=click.Choice(["hessian", "replicas"]), help="Convert the set.")
@click.option("--members", type=int, metavar="N", help="Of the set, besides the central one.")
def export(
    run: Path, method: str, format: str, to: Path, kind: str | None, members: int | None
) -> None:
    """Write one method's result for another tool."""
    written = pdfunc.export(run, method, format, to, kind=kind, members=members)
    stored = pdfunc.load(run)
    if (report := written / "conversion.json").is_file():
        click.echo(_CONVERTED.format_map(json.loads(report.read_bytes())), err=True)
    if stored.kind == "coverage":
        click.echo("This is the result for the first pseudo-experiment.", err=True)
    for problem in stored.summary["methods"][method]["problems"]:
        click.echo(printable(f"{method} is unreliable: {problem}."), err=True)
    names = stored.summary["methods"][method].get("unreliable_parameters")
    if names and format != "lhapdf":
        from pdfunc.report.remarks import unreliable_errors

        click.echo(printable(f"{method}: {unreliable_errors(names)}"), err=True)
    click.echo(written)


def _example_names(_context: click.Context, _parameter: Any, begun: str) -> list[str]:
    from pdfunc.config.examples import examples

    return [name for name in examples() if name.startswith(begun)]


@main.command()
@click.argument("example", required=False, shell_complete=_example_names)
def init(example: str | None) -> None:
    """List the examples, or write one here with its data."""
    from pdfunc.config import examples

    if example is None:
        listing = click.HelpFormatter()
        listing.write_dl([(name, each.description) for name, each in examples.examples().items()])
        click.echo(listing.getvalue(), nl=False)
        click.echo("Write one here with: pdfunc init EXAMPLE", err=True)
    else:
        config, *data = examples.example(example).write(Path())
        click.echo("\n".join(map(str, [*data, config])))


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that makes Tab complete pdfunc's words.

    In bash or zsh: eval "$(pdfunc completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(main, {}, "pdfunc", "_PDFUNC_COMPLETE", f"{shell}_source")


@main.command()
def schema() -> None:
    """Print a JSON Schema of the config, for editors."""
    from pdfunc.config.json_schema import config_schema

    click.echo(json.dumps(config_schema(), indent=2))
