"""Methods by name. A new one is a file with a `Method` subclass, and a line here."""

from importlib import import_module

from pdfunc.methods.base import Method
from pdfunc.options import choose

METHODS = {
    "hessian": "Hessian",
    "replicas": "Replicas",
    "hmc": "Hmc",
    "emcee": "Emcee",
    "metropolis": "Metropolis",
    "nested": "Nested",
    "network": "Network",
}
"""Name, which is also the module's -> class. A module is imported only when it is used."""


def method_class(name: object) -> type[Method]:
    class_name = choose(METHODS, name, "method")
    found: type[Method] = getattr(import_module(f"{__name__}.{name}"), class_name)
    return found
