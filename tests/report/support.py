"""Reading a report's figures without drawing them."""

from pdfunc.report.style import Plot


def plots(items):
    return {item.name: item for item in items if isinstance(item, Plot)}


def marks(graph, kind, **style):
    return [m for m in graph.marks if isinstance(m, kind) and style.items() <= m.style.items()]
