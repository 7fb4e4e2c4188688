"""Formulas or parameter values as the truth of a closure test."""

import numpy as np

from pdfunc.arrays import Array
from pdfunc.config.model.formulas import Formula
from pdfunc.config.problem import ProblemConfig
from pdfunc.errors import InputError, suggest
from pdfunc.model.expressions import Expression
from pdfunc.model.forms.base import Form
from pdfunc.model.problem import Problem
from pdfunc.options import Number, Options


class TrueFormConfig(Options):
    """PDFs that differ from the fitted ones. Those not listed keep the model's form."""

    pdfs: dict[str, Formula] = {}
    parameters: dict[str, Number] = {}
    """Further parameters, and values in place of the model's `truth`."""

    def form(self, config: ProblemConfig) -> Form:
        return config.model.true_form(self.pdfs, self.parameters)

    def true_parameters(self, config: ProblemConfig) -> Array:
        """NaN if the true law is not of the fitted form."""
        model = config.model
        if self.pdfs:
            return np.full(len(model.free_names), np.nan)
        own = {name: each.truth for name, each in model.parameters.items()}
        return np.array([(own | self.parameters).get(name) for name in model.free_names], float)

    def require_effect(self, config: ProblemConfig, problem: Problem) -> None:
        """A planted truth that the data never see would pass for a successful test."""
        signatures, given = (
            config.model.signatures(),
            [*config.model.parameter_names, *self.parameters],
        )
        formulas = (
            Expression.parse(text).resolved(given, signatures) for text in self.pdfs.values()
        )
        used = {name for each in formulas for name in each.names}
        known = {*config.model.parameters, *used}
        for name in self.parameters:
            if name not in known or name in config.model.solved_names:
                message = f"is not a parameter that the truth uses; {suggest(name, known - {name})}"
                raise InputError(message, ("parameters", name))
        if not self.pdfs:
            return
        bent = {
            name: f"({text}) * (1 + atan({signatures[name][0]})/7)"
            + (" + x * (1 - x)" if signatures[name] == ("x",) else "")
            for name, text in self.pdfs.items()
        }
        forms = self.form(config), self.model_copy(update={"pdfs": bent}).form(config)
        if np.array_equal(*(problem.model.predict(form).payload for form in forms)):
            raise InputError(
                f"reaches no data point: no measured observable uses {' or '.join(self.pdfs)}; "
                "write the observables in terms of the PDFs",
                ("pdfs",),
            )
