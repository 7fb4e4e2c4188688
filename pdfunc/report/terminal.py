"""The summary that `fit` and `coverage` print."""

from rich import box
from rich.console import Console
from rich.table import Table

from pdfunc.errors import printable
from pdfunc.report.overview import overview
from pdfunc.report.remarks import remarks
from pdfunc.run.reader import RunReader


def print_summary(run: RunReader) -> None:
    # Wide enough that no number is ever cut short.
    console = Console(markup=False, emoji=False, highlight=False, width=10_000)
    for content in overview(run):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for column, heading in enumerate(content.header):
            table.add_column(printable(heading), justify="right" if column else "left")
        for row in content.rows:
            table.add_row(*map(printable, row))
        console.print(printable(content.title), style="bold")
        console.print(table)
        console.print(f"{printable(content.note)}\n" if content.note else "")
    for remark in remarks(run):
        console.print(printable(remark))
