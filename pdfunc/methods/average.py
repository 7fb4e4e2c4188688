"""Several forms, each fitted by one method, and averaged with their evidences as weights."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, model_validator

from pdfunc.arrays import Array, Table, stack_tables
from pdfunc.ensemble import Ensemble
from pdfunc.errors import InputError, under
from pdfunc.inference.evidence import laplace_log_evidence
from pdfunc.inference.experiment import Experiment
from pdfunc.methods import method_class
from pdfunc.methods.base import Method
from pdfunc.methods.method_run import apply_all
from pdfunc.model.data.points import Data
from pdfunc.model.forms.base import Form
from pdfunc.model.model import Model
from pdfunc.model.problem import Problem
from pdfunc.numerics.graph import Node
from pdfunc.options import ONE_OR_MANY, choose, short_for

_RELATIVE_ERRORS = ("prediction_errors", "value_errors", "multiplicative")
_MOST_MEMBERS = 4000  # of each form
_MATTERS = 1e-3  # the weight above which a form's problems are the average's


def _validate_method(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, dict):
        return given
    return method_class(given.get("method")).model_validate(given, context=info.context)


class Average(Method):
    using: Annotated[
        SerializeAsAny[Method], BeforeValidator(_validate_method), short_for("method")
    ] = Field("hessian", validate_default=True)
    forms: Annotated[list[str], ONE_OR_MANY, Field(min_length=1)] | None = None
    """By default `model` and all those under the config's `forms`."""

    fits_parameters: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _hand_on_the_likelihood(cls, given: Any) -> Any:
        """It is that of each form's fit. The average itself fits nothing."""
        if not isinstance(given, dict):
            return given
        given, using = dict(given), given.get("using", "hessian")
        using = {"method": using} if isinstance(using, str) else using
        if isinstance(using, dict):
            given["using"] = {"likelihood": given.pop("likelihood", {})} | using
        return given

    def _models(self, model: Model) -> dict[str, Model]:
        known = {"model": model, **model.alternatives}
        with under("forms"):
            return {name: choose(known, name, "form") for name in self.forms or known}

    def check(self, problem: Problem) -> None:
        models = self._models(problem.model)
        if self.forms is None and len(models) == 1:
            raise InputError("has nothing to average; list other models under the key `forms`")
        is_a_posterior = self.using.claim(replace(problem, noisy_replicas=True)) is not None
        if self.using.likelihood.splits_data or not (self.using.fits_parameters and is_a_posterior):
            raise InputError(
                "gives no evidence to weigh the forms by; use hessian, replicas or a sampler, "
                "and a likelihood of all the data",
                ("using",),
            )
        for name, model in models.items():
            try:
                _rows(problem, model)
            except InputError as error:
                raise InputError(f"the form {name} {error}") from None
            with under("using"):
                self.using.check(_with_model(problem, model))
            if len(models) > 1 and not (is_proper := model.parameters.is_proper).all():
                raise InputError(
                    f"the evidence of {name} needs a finite `range` or a `prior` for "
                    + model.parameters.named(~is_proper)
                )

    def rule(self) -> dict[str, Any]:
        return super().rule() | {"using": self.using.rule()}

    def seconds(self, problem: Problem) -> float:
        models = self._models(problem.model).values()
        return sum(self.using.seconds(_with_model(problem, each)) + 2e-3 for each in models)

    def parts(self, problem: Problem) -> int:
        return len(self._models(problem.model))

    def run(self, experiment: Experiment, part: int) -> Ensemble:
        """Evidences are comparable only under one covariance, so all forms share the model's t0."""
        problem, own = experiment.problem, experiment
        model = [*self._models(problem.model).values()][part]
        if model is not problem.model:
            data = _with_errors_fixed(problem.data, experiment.reference)
            own = Experiment.prepare(replace(_with_model(problem, model), data=data), own.streams)
        own, ((result, band, _),) = apply_all([self.using], own)
        log_evidence = result.summary.get("log_evidence")
        if log_evidence is None:
            (component,) = self.using.likelihood.components(own)
            log_evidence = laplace_log_evidence(component)
        summary = {
            "log_evidence": log_evidence,
            "log_evidence_error": result.summary.get("log_evidence_error"),
            "chi2": own.data_chi2(band.mean),
        }
        if len(result.parameters) > _MOST_MEMBERS:
            result = result.thinned(_MOST_MEMBERS)
        members = result.parameters[:, : len(model.parameters)]
        values = own.problem.model.evaluate(members)[:, _rows(problem, model)]
        return replace(result, parameters=members, values=values, summary=summary, arrays={})

    def merge(self, experiment: Experiment, parts: list[Ensemble]) -> Ensemble:
        names = list(self._models(experiment.problem.model))
        logs = np.array([part.summary["log_evidence"] for part in parts], float)
        has_result = np.array([len(part.parameters) > 1 for part in parts]) & np.isfinite(logs)
        if len(parts) > 1 and not has_result.all():
            flags = [f"{name} has no evidence" for name in np.array(names)[~has_result]]
            nothing = np.zeros((0, experiment.problem.model.evaluate.size))
            return Ensemble.of_samples(nothing[:, :0], (), values=nothing, flags=tuple(flags))
        weights = np.exp(logs - np.logaddexp.reduce(logs)) if len(parts) > 1 else np.ones(1)
        forms = {
            name: {"weight": weight, **part.summary, "status": "unreliable" if part.flags else "ok"}
            for name, weight, part in zip(names, weights, parts, strict=True)
        }
        return replace(
            _mixture(parts, weights),
            flags=tuple(
                f"{name}: {flag}"
                for name, weight, part in zip(names, weights, parts, strict=True)
                for flag in part.flags
                if weight > _MATTERS
            ),
            failed=sum(part.failed for part in parts),
            summary={"forms": forms, "likelihood": self.using.likelihood.kind},
            arrays={"form_weights": weights}
            | {f"form_{number}": part.parameters for number, part in enumerate(parts)},
            tables={
                "forms": stack_tables([{"name": name} | each for name, each in forms.items()]),
                "form_bands": _bands(experiment.problem, names, parts),
            },
        )

    def evaluate(self, ensemble: Ensemble, model: Model, build: Callable[[Form], Node]) -> Array:
        values = []
        for number, each in enumerate(self._models(model).values()):
            own = replace(ensemble, parameters=ensemble.arrays[f"form_{number}"], values=None)
            values.append(Method.evaluate(self, own, each, build))
        return _joined(ensemble.kind, values, ensemble.arrays["form_weights"])


def _with_model(problem: Problem, model: Model) -> Problem:
    return replace(problem, model=model, parameters=model.parameters)


def _with_errors_fixed(data: Data, reference: Array) -> Data:
    """Relative errors become absolute ones, at these predictions."""
    return replace(
        data,
        errors=data.uncorrelated_errors(reference),
        additive=data.shifts(reference),
        **{key: 0 * getattr(data, key) for key in _RELATIVE_ERRORS},
    )


def _rows(problem: Problem, other: Model) -> Array:
    """For each row of the problem's bands, that of another model's."""

    def keys(labels: Table) -> list[str]:
        return [*map(repr, zip(*(labels.get(name, ()) for name in wanted), strict=False))]

    wanted, points = problem.labels(), len(problem.data)
    places = {key: row for row, key in enumerate(keys(_with_model(problem, other).labels()))}
    rows = [*range(points), *map(places.get, keys(wanted)[points:])]
    if None in rows:
        name = wanted["quantity"][rows.index(None)]
        raise InputError(f"has no PDF {name} on the model's grid; each form needs all the model's")
    return np.array(rows)


def _mixture(parts: list[Ensemble], weights: Array) -> Ensemble:
    """Its variance is the weighted mean of the forms' variances, plus that of their centres."""
    values = _joined(parts[0].kind, [part.members for part in parts], weights)
    pairs = list(zip(weights, parts, strict=True))
    if parts[0].kind == "samples":
        shares = np.concatenate([weight * np.asarray(part.weights) for weight, part in pairs])
        return Ensemble.of_samples(values[:, :0], (), shares, values=values)
    scales = [np.sqrt(weight) * np.asarray(part.scale) for weight, part in pairs]
    scale = np.concatenate([*scales, np.sqrt(weights)])
    return Ensemble("eigenvectors", values[:, :0], (), scale=scale, values=values)


def _joined(kind: str, values: list[Array], weights: Array) -> Array:
    """All forms' members. Eigenvectors gain a pair for the offset of each form's centre."""
    if kind == "samples":
        return np.vstack(values)
    centre = weights @ [each[0] for each in values]
    offsets = [np.array([each[0], 2 * centre - each[0]]) for each in values]
    return np.vstack([centre, *(each[1:] for each in values), *offsets])


def _bands(problem: Problem, names: list[str], parts: list[Ensemble]) -> Table:
    """Each form's own, without the observables."""
    curves = slice(len(problem.data), None)
    labels = {key: column[curves] for key, column in problem.labels().items()}
    return stack_tables(
        [
            {"name": name} | labels | part.band(part.members[:, curves])._asdict()
            for name, part in zip(names, parts, strict=True)
        ]
    )
