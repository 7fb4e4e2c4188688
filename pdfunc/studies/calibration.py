"""Carry the factors that a coverage run measured over to a fit of the same setting."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from pdfunc.config.schema import Config
from pdfunc.errors import InputError, under
from pdfunc.methods.base import Method
from pdfunc.model.problem import Problem

_EFFORT = {"replicas", "draws", "live_points", "device"}  # these change only Monte Carlo noise


class _Entry(BaseModel):
    factor: float | None
    """None if the method was unreliable, or its bands empty."""
    options: dict[str, Any]


class _Calibration(BaseModel):
    setting: dict[str, str]
    methods: dict[str, _Entry]


def record(config: Config, problem: Problem, results: Mapping[str, Any]) -> dict[str, Any]:
    """The content of calibration.json, from the summary's `methods`."""
    methods = {}
    for label, result in results.items():
        factor = result["calibration"]["factor"]
        is_usable = result["status"] == "ok" and 0 < factor < np.inf
        methods[label] = _Entry(
            factor=factor if is_usable else None, options=_options(config.methods[label])
        )
    return _Calibration(setting=_setting(config, problem), methods=methods).model_dump()


def factors(config: Config, problem: Problem) -> dict[str, float]:
    """Label -> factor, for the methods that the config's `calibration` measured."""
    if config.calibration is None:
        return {}
    with under("calibration"):
        stored = _read(config.calibration)
        for part, digest in _setting(config, problem).items():
            if stored.setting.get(part) != digest:
                raise InputError(f"was measured for another {part}; run coverage on this config")
        found = {}
        for label, entry in stored.methods.items():
            if label not in config.methods:
                continue
            options = _options(config.methods[label])
            if changed := [
                key for key in options if entry.options.get(key, options[key]) != options[key]
            ]:
                raise InputError(
                    f"measured {label} with another {changed[0]}; run coverage on this config"
                )
            if entry.factor is None:
                raise InputError(f"has no factor for {label}, which was unreliable in that run")
            found[label] = entry.factor
        if not found:
            raise InputError(f"has factors only for the labels {', '.join(stored.methods)}")
    return found


def _read(path: Path) -> _Calibration:
    try:
        return _Calibration.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"{path} is not the calibration of a finished coverage run") from None


def _options(method: Method) -> dict[str, Any]:
    return method.model_dump(mode="json", exclude=_EFFORT)


def _setting(config: Config, problem: Problem) -> dict[str, str]:
    """What a factor depends on. Measured values, starts and the truth may differ."""
    model, data, parameters = problem.model, problem.data, problem.parameters
    probe = np.where(parameters.has_range, parameters.lower, 0) + 0.3
    return {
        "data layout": _digest(
            data.datasets.tolist(),
            data.observables.tolist(),
            *(data.kinematics[name] for name in ("x", "Q2") if name in data.kinematics),
            *(data.errors, data.prediction_errors, data.value_errors),
            *(data.additive, data.multiplicative, problem.scale_errors_by),
        ),
        "model": _digest(
            {name: "".join(text.split()) for name, text in config.model.pdfs.items()},
            {name: "".join(text.split()) for name, text in config.model.observables.items()},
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
