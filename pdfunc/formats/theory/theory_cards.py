"""What the theory cards in an FK table's metadata say of the evolution that made it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from pdfunc.errors import InputError

GRID_CARD = "theory"
"""The grid brings this one along, and it may be another theory's. pineko writes the other two."""
_EVOLUTION_CARDS = ("eko_theory_card", "theory_card")
_ERRORS = (LookupError, ValueError, TypeError, AttributeError, yaml.YAMLError)


@dataclass(frozen=True)
class Declared:
    card: str
    """The key in the metadata that gave the settings, or '' if none did."""
    settings: dict[str, float]
    """Those that `theory` must share."""
    has_qed: bool
    departures: list[str]
    """What the table holds, and the evolution here cannot repeat."""


def declared_theory(metadata: Mapping[str, str]) -> Declared:
    """eko's own card comes first, then the one that pineko ran with, then the grid's."""
    keys = [key for key in _EVOLUTION_CARDS if key in metadata]
    cards = {key: card for key in keys or [GRID_CARD] if (card := _card(metadata.get(key, "")))}
    if keys and not cards:
        raise InputError(f"the table's `{keys[0]}` cannot be read, so its evolution is unknown")
    if not cards:
        return Declared("", {}, False, [])
    source, card = next(iter(cards.items()))
    # eko is told of no variation of the renormalisation scale, nor of every other.
    varied = {
        name: each[name] for each in cards.values() for name in ("XIR", "XIF") if each[name] != 1
    }
    departures = [f"a scale variation, {name} = {value:g}" for name, value in varied.items()]
    departures += [
        f"a {quark} threshold at {ratio:g} times the mass"
        for quark, ratio in zip(("charm", "bottom"), card["thresholds"], strict=True)
        if 0 < ratio < math.inf and ratio != 1  # 0 and infinity fix the flavours of a FONLL part
    ]
    if card["masses"].upper() != "POLE":
        departures.append(f"{card['masses'].upper()} quark masses")
    settings = {name: card[name] for name in ("loops", "alpha_s", "alpha_s_Q2", "mc", "mb")}
    return Declared(source, settings, card["QED"] > 0, departures)


def _card(text: str) -> dict[str, Any] | None:
    for load in (json.loads, yaml.safe_load):  # the second for a Python literal
        try:
            card = load(text)
            return _from_eko(card) if "couplings" in card else _from_nnpdf(card)
        except _ERRORS:
            continue
    return None


def _from_nnpdf(card: dict[str, Any]) -> dict[str, Any]:
    order = card.get("PTOEKO")
    return {
        "loops": int(card["PTO"] if order is None else order) + 1,
        "alpha_s": float(card["alphas"]),
        "alpha_s_Q2": float(card["Qref"]) ** 2,
        "mc": float(card["mc"]),
        "mb": float(card["mb"]),
        "QED": int(card.get("QED", 0)),
        "XIR": float(card.get("XIR", 1)),
        "XIF": float(card.get("XIF", 1)),
        "thresholds": [float(card.get(name, 1)) for name in ("kcThr", "kbThr")],
        "masses": str(card.get("HQ", "POLE")),
    }


def _from_eko(card: dict[str, Any]) -> dict[str, Any]:
    """eko 0.13 and later. From 0.15, `ref` holds the coupling's scale and its flavours."""
    couplings, heavy = card["couplings"], card["heavy"]
    scale = couplings["ref"][0] if "ref" in couplings else couplings["scale"]
    return {
        "loops": int(card["order"][0]),
        "alpha_s": float(couplings["alphas"]),
        "alpha_s_Q2": float(scale) ** 2,
        "mc": float(heavy["masses"][0][0]),
        "mb": float(heavy["masses"][1][0]),
        "QED": int(card["order"][1]),
        "XIR": 1.0,
        "XIF": float(card.get("xif", 1)),
        "thresholds": [float(ratio) for ratio in heavy.get("matching_ratios", (1, 1))[:2]],
        "masses": str(heavy.get("masses_scheme", "POLE")),
    }
