"""Data sets of the nnpdf-data package, parsed once and kept as arrays."""

import gc
import hashlib
import json
import re
from difflib import get_close_matches
from importlib import util
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import yaml

from pdfunc.arrays import Array
from pdfunc.errors import InputError, suggest
from pdfunc.files import atomic, cache_directory
from pdfunc.formats.data.nnpdf_theory import Recipe
from pdfunc.formats.data.reading import Reading, Sizes, as_shares, points

NAME = re.compile(r"[A-Z][\w.-]*_[A-Z0-9][A-Za-z0-9-]*")
_LAYOUT = 3
_UNCORRELATED = ("UNCORR", "THEORYUNCORR")
_WITHIN_THE_SET = ("CORR", "THEORYCORR")
_OBSERVABLES = {
    r"HERA_NC_\d+GEV_EP-SIGMARED": "sigma_nc_ep",
    r"HERA_NC_\d+GEV_EM-SIGMARED": "sigma_nc_em",
    r"HERA_CC_\d+GEV_EP-SIGMARED": "sigma_cc_ep",
    r"HERA_CC_\d+GEV_EM-SIGMARED": "sigma_cc_em",
    r"\w+_P_EM-F2(-HEPDATA)?": "F2p",
    r"\w+_D_EM-F2(-HEPDATA)?": "F2d",
    r"NMC_NC_NOTFIXED_P_EM-SIGMARED": "sigma_red_p",
    r"NMC_NC_NOTFIXED_EM-F2": "F2d_over_F2p",
}


def observable_of(name: str) -> str:
    return next((label for form, label in _OBSERVABLES.items() if re.fullmatch(form, name)), name)


def file_name(name: str, variant: str | None) -> str:
    return f"{name}.{variant or 'default'}.npz"


def cached_arrays(name: str, variant: str | None) -> Path:
    """The set as one file of arrays, parsed again only when the package's files change."""
    folder = _folder(name)
    stamps = [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in folder.iterdir()
    ]
    key = hashlib.sha256(repr((_LAYOUT, str(folder), sorted(stamps))).encode()).hexdigest()[:16]
    path = cache_directory() / "nnpdf" / key / file_name(name, variant)
    if not path.exists():
        arrays = _parse(folder, _description(folder, name, variant))
        with atomic(path) as partial:
            np.savez_compressed(partial, allow_pickle=False, **arrays)
    return path


def read_arrays(path: Path, name: str) -> Reading:
    try:
        with np.load(path, allow_pickle=False) as file:
            return _as_reading(dict(file), name)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}); remove it or its `stored` key") from None


def recipe(name: str, variant: str | None, stored: Path | None) -> Recipe | None:
    """None if neither the stored arrays, being of the first layout, nor the package can say."""
    if stored and stored.name == file_name(name, variant):
        with np.load(stored, allow_pickle=False) as file:
            if "theory" in file:
                return Recipe.of(json.loads(file["theory"].item()))
        if util.find_spec("nnpdf_data") is None:
            return None
    return recipe(name, variant, cached_arrays(name, variant))


def k_factor(name: str) -> Path | None:
    """One of the few files of K-factors that belong to the data, and so come with the package."""
    package = util.find_spec("nnpdf_data")
    paths = [Path(package.origin).parent / "cfactors" / name] if package and package.origin else []
    return next(filter(Path.is_file, paths), None)


def _as_reading(arrays: dict[str, Array], name: str) -> Reading:
    values = arrays["values"]
    uncorrelated: list[Sizes] = []
    correlated: dict[str, list[Sizes]] = {}
    keys, kinds = arrays["keys"].tolist(), arrays["types"].tolist()
    names, shared = _source_names(keys, kinds)
    definitions = names, kinds, arrays["is_multiplicative"]
    for column, source, kind, is_multiplicative in zip(
        arrays["sizes"].T, *definitions, strict=True
    ):
        # The package gives absolute sizes, for multiplicative errors too.
        sizes = as_shares(column, values) if is_multiplicative else (column, 0 * column)
        if kind in _UNCORRELATED:
            uncorrelated.append(sizes)
        elif kind != "SKIP":
            correlated[source] = [sizes]
    kinematics = {"x": np.full(len(values), np.nan)}
    kinematics |= zip(arrays["variables"].tolist(), arrays["kinematics"].T, strict=True)
    data = points(values, kinematics, name, observable_of(name), uncorrelated, correlated)
    return Reading(data, (name,), name, shared=shared)


def _source_names(keys: list[str], kinds: list[str]) -> tuple[list[str], frozenset[str]]:
    """A name for each correlated column, and those that other sets share.

    Every column is a source of its own, as in validphys, so a name that repeats gains a prime.
    The second column of a named type is thus one source with another set's second.
    """
    names = [""] * len(keys)
    local = [k for k, kind in enumerate(kinds) if kind in _WITHIN_THE_SET]
    unnamed = (*_UNCORRELATED, *_WITHIN_THE_SET, "SKIP")
    named = [k for k, kind in enumerate(kinds) if kind not in unnamed]
    for columns, labels in ((named, kinds), (local, keys)):
        for k in columns:
            name = labels[k].lower()
            while name in names:
                name += "'"
            names[k] = name
    return names, frozenset(names[k] for k in named)


def _folder(name: str) -> Path:
    # Found, not imported: importing the package is slow, and its loader needs validphys.
    package = util.find_spec("nnpdf_data")
    if package is None or package.origin is None:
        raise InputError(
            f"'{name}' is no file, and reading it as an nnpdf-data set needs that package; "
            'run `pip install ".[qcd]"` in a clone of pdfunc'
        )
    root = Path(package.origin).with_name("commondata")
    folders = {file.parent.name: file.parent for file in root.glob("*/metadata.yaml")}
    if (stem := name.rpartition("_")[0]) in folders:
        return folders[stem]
    near = get_close_matches(name.upper(), folders, n=4, cutoff=0.3)
    raise _unknown(name, [each for stem in near for each in _descriptions(folders[stem])])


def _unknown(name: str, known: list[str]) -> InputError:
    return InputError(f"no file or nnpdf-data set is named '{name}'; {suggest(name, known)}")


def _load(path: Path) -> Any:
    """Collecting garbage among a million new objects would take as long as parsing them."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    finally:
        if was_collecting:
            gc.enable()


def _descriptions(folder: Path) -> dict[str, dict[str, Any]]:
    observables = _load(folder / "metadata.yaml")["implemented_observables"]
    return {f"{folder.name}_{each['observable_name']}": each for each in observables}


def _description(folder: Path, name: str, variant: str | None) -> dict[str, Any]:
    """Which files make up the set. One with no errors of its own gets its `legacy` ones."""
    known = _descriptions(folder)
    if name not in known:
        raise _unknown(name, list(known))
    description, variants = known[name], known[name].get("variants") or {}
    if variant is None and not description.get("data_uncertainties") and "legacy" in variants:
        variant = "legacy"
    if variant is not None and variant not in variants:
        message = f"{name} has no variant '{variant}'; {suggest(variant, variants)}"
        raise InputError(message, ("variant",))
    description = description | variants.get(variant, {})
    if not description.get("data_uncertainties"):
        cure = f"give a `variant`: {', '.join(variants)}" if variants else "it is no measurement"
        raise InputError(f"{name} comes without errors; {cure}")
    return description


def _parse(folder: Path, description: dict[str, Any]) -> dict[str, Array]:
    values = np.array(_load(folder / description["data_central"])["data_central"], dtype=float)
    bins = _load(folder / description["kinematics"]["file"])["bins"]
    definitions: dict[str, Any] = {}
    sizes = []
    for number, file in enumerate(description["data_uncertainties"]):
        content = _load(folder / file)
        for key, definition in content["definitions"].items():
            definitions[f"{key}_{number + 1}" if key in definitions else key] = definition
        # By position, as the package reads them: some files spell a key in two ways.
        sizes.append(np.array([list(each.values()) for each in content["bins"]], dtype=float))
    kinematics = {name: np.array([_middle(each[name]) for each in bins]) for name in bins[0]}
    kinematics |= {key: edge for name in bins[0] for key, edge in _edges(bins, name).items()}
    return {
        "values": values,
        "plotting": np.array(json.dumps(_plotting(description))),
        "theory": np.array(json.dumps(description.get("theory") or {})),
        "variables": np.array(list(kinematics)),
        "kinematics": np.array(list(kinematics.values())).T,
        "sizes": np.hstack(sizes),
        "keys": np.array(list(definitions), dtype=str),
        "types": np.array([each["type"] for each in definitions.values()], dtype=str),
        "is_multiplicative": np.array([e["treatment"] == "MULT" for e in definitions.values()]),
    }


def _plotting(description: dict[str, Any]) -> dict[str, Any]:
    variables = description["kinematics"].get("variables") or {}
    shown = description.get("plotting") or {}
    return {key: shown.get(key) for key in ("plot_x", "y_label")} | {
        "units": {name: each.get("units") or "" for name, each in variables.items()}
    }


def _edges(bins: list[dict[str, Any]], name: str) -> dict[str, Array]:
    """None for a variable that is given at points."""
    low, high = (np.array([each[name].get(end) for each in bins], float) for end in ("min", "max"))
    return {f"{name}_low": low, f"{name}_high": high} if (low < high).any() else {}


def _middle(bin: dict[str, Any]) -> float:
    if bin.get("mid") is not None:
        return float(bin["mid"])
    return (float(bin["min"]) + float(bin["max"])) / 2
