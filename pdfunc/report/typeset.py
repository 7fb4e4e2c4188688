"""Flavours, observables and variables as a paper sets them.

A label is either `Math`, made here from the names that pdfunc knows, or plain text. The two are
never joined, so a user's name cannot become markup.
"""

import math
import re
from collections.abc import Mapping

from matplotlib.text import Text

_GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|"
    "psi|omega|Gamma|Delta|Lambda|Sigma|Phi|Psi|Omega"
)
_NAMES = {
    "Q2": "Q^2",
    "chi2": r"\chi^2",
    "M2": "M^2",
    "W2": "W^2",
    "kT": "k_T",
    "pT": "p_T",
    "qT": "q_T",
    "bT": "b_T",
    "xF": "x_F",
    "sqrts": r"\sqrt{s}",
    "abs_eta": r"|\eta|",
    "abs_y": "|y|",
    "ymax": r"|y|_\mathrm{max}",
    "ystar": "y^*",
    "m_ll": r"m_{\ell\ell}",
    "m_ll2": r"m_{\ell\ell}^2",
    "m_Z2": r"m_{\ell\ell}^2",
    "m_W2": "m_W^2",
    "m_t2": "m_t^2",
    "m_jj": "m_{jj}",
    "m_ttBar": r"m_{t\bar{t}}",
    "y_ttBar": r"y_{t\bar{t}}",
    "y_t": "y_t",
    "pT_t": "p_T^t",
    "alpha_s": r"\alpha_s",
    "F2p": "F_2^p",
    "F2d": "F_2^d",
    "F2d_over_F2p": "F_2^d/F_2^p",
    "sigma_red_p": r"\sigma_r^p",
    "sigma_nc_ep": r"\sigma_{r,\mathrm{NC}}^{e^+p}",
    "sigma_nc_em": r"\sigma_{r,\mathrm{NC}}^{e^-p}",
    "sigma_cc_ep": r"\sigma_{r,\mathrm{CC}}^{e^+p}",
    "sigma_cc_em": r"\sigma_{r,\mathrm{CC}}^{e^-p}",
}
_PATTERNS = {
    r"(x?)([udscbUD])bar": r"\1\\bar{\2}",
    r"L([gqudscb][gq])": r"\\mathcal{L}_{\1}",
    r"L([qudscb])([qudscb])bar": r"\\mathcal{L}_{\1\\bar{\2}}",
    r"(x?)([udscb])v": r"\1\2_v",
    r"(x?)([udscb])plus": r"\1\2^+",
    r"(x[gudscbqfUDVT]|[A-Za-z])([0-9]{0,3})": r"\1_{\2}",
    rf"(x(?=Sigma)|)({_GREEK})([0-9]{{0,3}})": r"\1\\\2_{\3}",
}
_PLAIN = {"Q2": "Q²"}
UNITS = {"Q2": "GeV²"}
"""Of the variables whose unit pdfunc fixes."""


class Math(str):
    """A label with mathematics between dollar signs."""


def write(text: Text, label: str) -> None:
    text.set(text=str(label), parse_math=isinstance(label, Math))


def _tex(name: str) -> str | None:
    for pattern, template in _PATTERNS.items():
        if name not in _NAMES and (match := re.fullmatch(pattern, name)):
            return match.expand(template).removesuffix("_{}")
    return _NAMES.get(name)


def symbol(name: str, units: Mapping[str, str] = UNITS) -> str:
    """Such as x u_v for `xuv`, or Q² [GeV²] for `Q2`. Any other name stays as it is."""
    tex, unit = _tex(name), f" [{units[name]}]" if name in units else ""
    return Math(f"${tex}${unit}") if tex else name + unit


def of_quantity(variable: str, quantity: str) -> str:
    """Such as x of xg, where two axes have the same variable."""
    if not (_tex(variable) and _tex(quantity)):
        return f"{variable} of {quantity}"
    return Math(f"${_tex(variable)}$ of ${_tex(quantity)}$")


def amount(name: str, value: float, units: Mapping[str, str] = UNITS) -> str:
    number = format(value, ".6g" if abs(value) >= 1000 else ".4g").replace(
        "-", "\N{MINUS SIGN}", int(value < 0)
    )
    return f"{number} {units.get(name, '')}".rstrip()


def in_words(values: Mapping[str, float], units: Mapping[str, str] = UNITS) -> str:
    """Such as Q² = 10 GeV², for a caption."""
    return ", ".join(f"{_PLAIN.get(k, k)} = {amount(k, v, units)}" for k, v in values.items())


def between(name: str, low: float, high: float, units: Mapping[str, str] = UNITS) -> str:
    ends = amount(name, low, {}), amount(name, high, units)
    if _tex(name) and name not in _PLAIN:
        return Math(f"{ends[0]} < ${_tex(name)}$ < {ends[1]}")
    return f"{ends[0]} < {_PLAIN.get(name, name)} < {ends[1]}"


def settings(
    values: Mapping[str, float], units: Mapping[str, str] = UNITS, before: str | None = None
) -> str:
    """As `in_words`, for a figure, after any name that comes `before`."""
    names = [] if before is None else [before]
    if not all(map(_tex, [*names, *values])):
        return ", ".join([*names, in_words(values, units)])
    parts = [f"${_tex(k)}$ = {amount(k, v, units)}" for k, v in values.items()]
    return Math(", ".join([*(f"${_tex(name)}$" for name in names), *parts]))


def tick(value: float) -> str:
    """A number on an axis, with a power of ten if it is long."""
    if value == 0 or 0.01 <= abs(value) <= 1000:
        return f"{value:g}".replace("-", "\N{MINUS SIGN}")
    return power_of_ten(value)


def power_of_ten(value: float) -> str:
    exponent = math.floor(math.log10(abs(value)) + 1e-9)
    if exponent in (0, 1):
        return tick(value)
    factor = f"{value / 10**exponent:.9g}"
    return Math(
        f"$10^{{{exponent}}}$" if factor == "1" else rf"${factor}{{\cdot}}10^{{{exponent}}}$"
    )
