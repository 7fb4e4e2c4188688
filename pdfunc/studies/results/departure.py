"""Whether a published set, evolved by the theory, still is the set at the data's scales."""

from dataclasses import replace

import numpy as np

from pdfunc.config.schema import Config
from pdfunc.model.problem import Problem
from pdfunc.model.qcd.departure import departure

_NOTED, _FLAGGED = 0.1, 0.5  # in a point's total error
_FLAGGED_CHI2 = 4.0  # small shifts of many points can then move a band by twice its width


def with_departure(config: Config, problem: Problem) -> Problem:
    """With a note or a flag, if it matters. Pseudodata share the evolution, so it does not."""
    data = problem.data
    is_measured = ~data.is_planned & bool(data.planned or not config.closure.replaces_data)
    if problem.model.form.published is None or not is_measured.any():
        return problem
    centre = config.form(problem.parameters.first_guess().tolist())
    scales = data.kinematics.get("Q2", np.full(len(data), np.nan))
    predictions, shifts = departure(problem.model.theory, centre, scales)
    shifts = shifts * is_measured
    shares = np.abs(shifts) / problem.reported_data.total_errors(predictions)
    chi2 = np.square(data.covariance(predictions).whiten(shifts)).sum()
    finding = (
        f"evolution departs from the set's own grid, which moves predictions by up to "
        f"{shares.max():.2g} of their errors (in {data.datasets[shares.argmax()]}), and by "
        f"chi2 = {chi2:.3g} in all"
    )
    if not (shares.max() <= _FLAGGED and chi2 <= _FLAGGED_CHI2):
        flag = f"the {finding}; use the set's own settings and a theory.Q2_0 nearer the data"
        return replace(problem, flags=(*problem.flags, flag))
    notes = (f"The {finding}.",) * bool(shares.max() > _NOTED)
    return replace(problem, data=replace(data, notes=data.notes + notes))
