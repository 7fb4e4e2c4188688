"""Carry the factors that a coverage run measured over to a fit of the same setting."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from pdfunc.config.calibration import FactorsConfig
from pdfunc.config.schema import Config
from pdfunc.errors import InputError, under
from pdfunc.inference.experiment import Experiment
from pdfunc.inference.truth import Goodness, Truth
from pdfunc.methods.base import Method
from pdfunc.methods.calibrated import Factor
from pdfunc.model.problem import Problem
from pdfunc.options import choose
from pdfunc.seeds import Streams

_CURE = "run coverage on this config"
_LEAST_COVERAGE, _SIGNIFICANT = 0.6, 2.5  # of truths left out; and standard errors


class _Entry(BaseModel):
    factor: float | None
    """None if the method was unreliable, or its bands empty."""
    options: dict[str, Any]
    revision: int = 1
    along_x: FactorsConfig | None = None
    """Measured across truths. It stands in place of `factor`."""
    refusal: str = "was unreliable in that run"
    """Why there is no factor."""


class _Calibration(BaseModel):
    setting: dict[str, str]
    methods: dict[str, _Entry]
    misfit: str | None = None
    """How badly the form described the measured data, if that voids the factors."""
    planted_faults: bool | None = None
    """None in the files of version 0.1.0, whose factors may be mere noise."""


def record(
    config: Config, problem: Problem, truth: Truth, results: Mapping[str, Any]
) -> dict[str, Any]:
    """The content of calibration.json, from the summary's `methods`."""
    written = written_factors(config, problem)
    methods = {
        label: _entry(config.methods[label], result, label in written)
        for label, result in results.items()
    }
    return _Calibration(
        setting=_setting(config, problem),
        methods=methods,
        misfit=str(truth.goodness) if truth.is_doubtful else None,
        planted_faults=config.closure.plants_faults,
    ).model_dump()


def _entry(method: Method, result: Mapping[str, Any], was_calibrated: bool) -> _Entry:
    entry = _Entry(factor=None, options=method.rule(), revision=method.revision)
    factor, along_x = result["calibration"]["factor"], result["calibration"].get("along_x")
    if was_calibrated:
        entry.refusal = "was already calibrated in that run"
    elif result["status"] != "ok" or not 0 < factor < np.inf:
        pass
    elif along_x is None:
        entry.factor = factor
    elif along_x["left_out_coverage"] + _SIGNIFICANT * along_x["left_out_error"] < _LEAST_COVERAGE:
        entry.refusal = (
            f"covered truths that were left out in only {along_x['left_out_coverage']:.0%} of "
            "the trials, once calibrated; use a more flexible form"
        )
    else:
        entry.factor = 1.0
        if along_x["is_needed"]:
            entry.along_x = FactorsConfig(x=along_x["x"], pdfs=along_x["pdfs"])
    return entry


def written_factors(config: Config, problem: Problem) -> dict[str, Factor]:
    """Those in the config itself."""
    found: dict[str, Factor] = {}
    for label, given in config.calibration.items() if isinstance(config.calibration, dict) else ():
        found[label] = given if isinstance(given, float) else given.built()
        if isinstance(given, FactorsConfig):
            if not config.methods[label].gives_pdfs:
                message = "its PDFs are not known at every x; give one number"
                raise InputError(message, ("calibration", label))
            for name in given.pdfs:
                with under("calibration", label, "pdfs", name):
                    choose(dict.fromkeys(pdfs_along_x(problem)), name, "PDF with a band along x")
    return found


def pdfs_along_x(problem: Problem) -> list[str]:
    theory = problem.model.theory
    banded = theory.banded(problem.model.form, None)
    return [name for name in banded if theory.variables(name) == ("x",)]


def factors(config: Config, problem: Problem) -> dict[str, Factor]:
    """Label -> factor, for the methods that the config's `calibration` gives or measured."""
    if not isinstance(config.calibration, Path):
        return written_factors(config, problem)
    with under("calibration"):
        stored = _read(config.calibration)
        for part, digest in _setting(config, problem).items():
            if stored.setting.get(part) != digest:
                raise InputError(f"was measured for another {part}; {_CURE}")
        entries = {label: each for label, each in stored.methods.items() if label in config.methods}
        if not entries:
            raise InputError(f"has factors only for the labels {', '.join(stored.methods)}")
        for label, entry in entries.items():
            _require_same_method(label, entry, config.methods[label])
        if stored.planted_faults is None:
            raise InputError(f"is from a version that did not tell a factor from noise; {_CURE}")
        if misfit := stored.misfit or (not stored.planted_faults and _misfit(config, problem)):
            raise InputError(
                f"is refused: the form has {misfit} on the measured data, and a factor holds "
                "only if the form and the errors are right; mend those first"
            )
        found: dict[str, Factor] = {}
        for label, entry in entries.items():
            if entry.factor is None:
                raise InputError(f"has no factor for {label}, which {entry.refusal}")
            found[label] = entry.along_x.built() if entry.along_x else entry.factor
    return found


def _require_same_method(label: str, entry: _Entry, method: Method) -> None:
    options = method.rule()
    changed = [key for key in options if entry.options.get(key, options[key]) != options[key]]
    is_revised = entry.revision != method.revision or options.keys() - entry.options.keys()
    if is_revised and "method" not in changed:
        raise InputError(f"measured {label} by a rule that has since changed; {_CURE}")
    if changed:
        raise InputError(f"measured {label} with another {changed[0]}; {_CURE}")


def _misfit(config: Config, problem: Problem) -> str | None:
    """The data of this fit need not be those that the coverage run saw."""
    if config.data.simulation or config.closure.replaces_data:
        return None
    goodness = Goodness.of(Experiment.prepare(problem, Streams(config.seed)))
    return str(goodness) if goodness.is_gross else None


def _read(path: Path) -> _Calibration:
    try:
        return _Calibration.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"{path} is not the calibration of a finished coverage run") from None


def _setting(config: Config, problem: Problem) -> dict[str, str]:
    """What a factor depends on. Measured values, starts and the truth may differ."""
    model, data, parameters = problem.model, problem.data, problem.parameters
    probe = np.where(parameters.has_range, parameters.lower, 0) + 0.3
    formulas = config.model.observables.items()
    return {
        "data layout": _digest(
            data.datasets.tolist(),
            data.observables.tolist(),
            *(data.kinematics[name] for name in ("x", "Q2") if name in data.kinematics),
            *(data.errors, data.prediction_errors, data.value_errors),
            *(data.additive, data.multiplicative, problem.scale_errors_by),
        ),
        "model": _digest(
            *(each.identity() for each in (config.model, *config.forms.values())),
            {name: "".join(each.split()) for name, each in formulas if isinstance(each, str)},
            *(parameters.lower, parameters.upper, parameters.prior_std),
            model.program(probe[None]),  # stands for fixed parameters and for the theory
        ),
    }


def _digest(*parts: Any) -> str:
    """Numbers enter with four digits, so that another machine's rounding does not matter."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            mantissa, exponent = np.frexp(np.where(np.isfinite(part), part, 0) * np.pi)
            part = np.ldexp(mantissa.round(4), exponent).tobytes().hex()
        digest.update(json.dumps(part, sort_keys=True).encode())
    return digest.hexdigest()
