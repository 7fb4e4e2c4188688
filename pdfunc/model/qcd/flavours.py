"""Flavours: the names of x f(x) that a form may use, and the partons that they fix."""

from collections.abc import Collection
from functools import cache

import numpy as np

from pdfunc.arrays import Array
from pdfunc.errors import InputError
from pdfunc.model.forms.base import Form
from pdfunc.numerics.graph import Node
from pdfunc.numerics.graph.terms import merge_proportional, weighted_sum

PARTONS = ("xbbar", "xcbar", "xsbar", "xubar", "xdbar", "xg", "xd", "xu", "xs", "xc", "xb")
"""In the order of their PDG numbers, with the gluon as 0. Reversed, they are charge conjugated."""
GLUON = PARTONS.index("xg")


def _combinations() -> dict[str, Array]:
    """Partons, valence, sums, and the evolution basis, such as V8 = uv + dv - 2 sv."""
    named = dict(zip(PARTONS, np.eye(len(PARTONS)), strict=True))
    quarks = np.array([named[f"x{quark}"] for quark in "udscb"])
    plus, minus = quarks + quarks[:, ::-1], quarks - quarks[:, ::-1]
    for quark, total, valence in zip("udscb", plus, minus, strict=True):
        named |= {f"x{quark}v": valence, f"x{quark}plus": total}
    for letter, singlet, rows in (("T", "xSigma", plus), ("V", "xV", minus)):
        named[singlet] = rows.sum(axis=0)
        for n in range(2, 6):
            named[f"x{letter}{n * n - 1}"] = rows[: n - 1].sum(axis=0) - (n - 1) * rows[n - 1]
    return named


FLAVOURS = _combinations()
"""Name -> its weight for each parton."""
PROBED_FLAVOURS = np.array(
    [FLAVOURS[f"x{name}"] for name in ("g", "u", "d", "ubar", "dbar", "s", "sbar", "c", "uv", "dv")]
)
PROBED_SCALE = 1e4
PROBED_X = np.r_[np.geomspace(1e-5, 0.1, 17), np.linspace(0.15, 0.8, 14)]
"""With PROBED_FLAVOURS: where a set that is compressed or converted must keep its errors."""
_ZERO_UNLESS_FIXED = ("xcv", "xcplus", "xsv", "xsplus")


def flavour_names(names: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name in FLAVOURS)


@cache
def partons_from(names: tuple[str, ...]) -> Array:
    """[parton, name]: the partons at the starting scale, as sums of these flavours.

    There is no bottom. What else the flavours leave open is settled in this order:
    cbar = c, c = 0, sbar = s, s = 0.
    """
    rows = [FLAVOURS["xb"], FLAVOURS["xbbar"]]
    for name in (*names, *_ZERO_UNLESS_FIXED):
        if _is_independent(FLAVOURS[name], rows):
            rows.append(FLAVOURS[name])
        elif len(rows) < 2 + len(names):
            raise InputError(
                f"{name} is a flavour that the others already fix (there is no bottom at the "
                "starting scale); remove it, or rename it if other PDFs use it",
                (name,),
            )
    if missing := [name for name in PARTONS if _is_independent(FLAVOURS[name], rows)]:
        raise InputError(
            f"the flavours given ({', '.join(names) or 'none'}) do not fix {', '.join(missing)}; "
            "define x f(x) under names such as xg, xuv, xdv, xubar, xdbar and xs"
        )
    inverse = np.linalg.inv(rows)[:, 2 : 2 + len(names)]
    return np.where(np.abs(inverse) < 1e-12, 0.0, inverse)


def _is_independent(row: Array, rows: list[Array]) -> bool:
    return bool(np.linalg.matrix_rank([*rows, row]) > len(rows))


def combination(form: Form, weights: Array, x: Array) -> Node:
    """The sum of the form's partons with these weights. It has one entry if x does not enter."""
    names = flavour_names(form.names)
    shares = zip(names, weights @ partons_from(names), strict=True)
    return weighted_sum((share, form.at(name, x)) for name, share in shares if abs(share) > 1e-12)


def blocks(form: Form, weights: Array, x: Array) -> list[tuple[Array, Node]]:
    """weights[..., parton, x] as the fewest blocks[..., x], each with the PDF that it acts on."""
    names = flavour_names(form.names)
    rotated = np.einsum("...px,pn->n...x", weights, partons_from(names), order="C")
    pdfs = (form.at(name, x) for name in names)
    return _folded(merge_proportional(zip(rotated, pdfs, strict=True)))


def _folded(terms: list[tuple[Array, Node]]) -> list[tuple[Array, Node]]:
    """If the PDFs are all tables times the same few numbers, one block acts on those."""
    arguments = {node.arguments if node.operation == "linear" else () for _, node in terms}
    if len(arguments) != 1 or len(shared := arguments.pop()) != 1:
        return terms
    if shared[0].size >= sum(node.size for _, node in terms):
        return terms
    return [(np.asarray(sum(matrix @ node.payload[0] for matrix, node in terms)), shared[0])]
