"""Fit parton distributions, and measure whether their error bands are right.

Equation numbers in this package are those of Hunt-Smith et al., arXiv:2206.10782.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pdfunc.errors import InputError, Stopped

if TYPE_CHECKING:
    from pdfunc.api import Run, coverage, export, fit, init, load, plot, pseudodata, resume

__all__ = [
    "InputError",
    "Run",
    "Stopped",
    "coverage",
    "export",
    "fit",
    "init",
    "load",
    "plot",
    "pseudodata",
    "resume",
]


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> Any:
    """Import the numerical libraries on first use, so that `pdfunc --help` is instant."""
    if name in __all__:
        return getattr(import_module("pdfunc.api"), name)
    raise AttributeError(f"module 'pdfunc' has no attribute '{name}'")
