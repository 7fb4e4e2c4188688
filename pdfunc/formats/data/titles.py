"""Column titles as they are typeset: `$Q^2$ [GeV$^2$]` and `Q**2 (GEV**2)` both spell Q2."""

import re

_UNITS = re.compile(r" ?\[([^\]]*)\]| ?\((\(?[a-z]?eV(?![a-z]).*)\)$", re.IGNORECASE)


def is_spelling_of(name: str, title: str) -> bool:
    """Equal but for the title's units, case and typesetting."""
    return _bare(_UNITS.sub("", title)) == _bare(name)


def units_of(title: str) -> str:
    return _bare("".join(map("".join, _UNITS.findall(title))))


def _bare(text: str) -> str:
    return re.sub(r"\\(mathrm|text|rm)|[\s$*^{}\\]", "", text).replace("²", "2").lower()
