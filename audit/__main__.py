"""python -m audit: the table of docs/reliability.md."""

import sys
from functools import partial
from pathlib import Path

import click
import pandas as pd
from loky import get_reusable_executor

from audit.scoring import rates, score

METHODS = ("hessian", "replicas", "hmc", "emcee", "metropolis", "nested")


@click.command()
@click.option("--problems", default=300, show_default=True)
@click.option("--seed", default=2, show_default=True)
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=METHODS)
@click.option("--guided", is_flag=True, help="For emcee, metropolis and nested.")
@click.option("--workers", type=int, help="[default: all cores]")
@click.option("--to", type=Path, default="runs/audit.csv", show_default=True)
def main(
    problems: int, seed: int, methods: tuple[str], guided: bool, workers: int | None, to: Path
) -> None:
    """How often is an `ok` interval wrong, and how often is a right one flagged?"""
    pool = get_reusable_executor(workers, env={"OPENBLAS_NUM_THREADS": "1"})
    scores = pool.map(partial(score, seed, methods=list(methods), guided=guided), range(problems))
    with click.progressbar(scores, problems, file=sys.stderr) as bar:
        rows = pd.concat(bar, ignore_index=True)
    to.parent.mkdir(parents=True, exist_ok=True)
    rows.to_csv(to, index=False)
    table = {method: rates(rows[rows["method"] == method]) for method in methods}
    click.echo("| Method | " + " | ".join(table[methods[0]]) + " |\n" + "|---" * 5 + "|")
    for method, cells in table.items():
        click.echo(f"| `{method}` | " + " | ".join(cells.values()) + " |")
    click.echo(to)


if __name__ == "__main__":
    main()
