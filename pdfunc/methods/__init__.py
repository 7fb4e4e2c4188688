"""Methods by name. A new one is a file with a `Method` subclass, and a line here."""

from pkgutil import resolve_name

from pdfunc.methods.base import Method
from pdfunc.options import choose

METHODS = {
    "hessian": "pdfunc.methods.hessian:Hessian",
    "replicas": "pdfunc.methods.replicas:Replicas",
    "hmc": "pdfunc.methods.sampling.hmc:Hmc",
    "emcee": "pdfunc.methods.sampling.emcee:Emcee",
    "metropolis": "pdfunc.methods.sampling.metropolis:Metropolis",
    "nested": "pdfunc.methods.sampling.nested:Nested",
    "published": "pdfunc.methods.published:Published",
    "reweighting": "pdfunc.methods.reweighting:Reweighting",
    "network": "pdfunc.methods.networks.method:Network",
    "average": "pdfunc.methods.average:Average",
    "external": "pdfunc.methods.external.method:External",
}
"""A module is imported only when it is used: some bring in large libraries."""


def method_class(name: object) -> type[Method]:
    found: type[Method] = resolve_name(choose(METHODS, name, "method"))
    return found
