"""No wrong band reads `ok`. The right values are from quadrature, closed forms or a dense scan."""

import numpy as np
import pytest

import pdfunc
from audit.scoring import score
from tests.support import CASES, parameters_of, write_table


@pytest.fixture
def case(tmp_path):
    return lambda name, **overrides: pdfunc.fit(
        CASES / f"{name}.yaml", overrides=overrides, out=tmp_path, workers=1
    )


def test_the_small_step_stays_in_a_curved_valley_and_the_full_one_is_flagged(case):
    run = case(
        "curved_valley", methods={"hessian": {}, "full": {"method": "hessian", "step": "full"}}
    )
    assert run.band("hessian", "q", [0.309]).std == pytest.approx(0.0043, abs=1e-4)
    assert run.band("full", "q", [0.309]).std > 0.02
    assert [each["status"] for each in run.summary["methods"].values()] == ["ok", "unreliable"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("second_minimum", "25%"), ("wide_minimum", "99%"), ("at_bound", "on a bound of a")],
)
def test_minima_are_weighed_by_their_mass_and_bounds_are_noticed(case, name, reason):
    run = case(name, methods=["hessian", "replicas"])
    assert reason in run.summary["methods"]["hessian"]["problems"][0]
    assert set(run.table("parameters")["status"]) == {"unreliable"} or name == "second_minimum"
    assert not run.ok


@pytest.mark.slow
def test_the_search_goes_on_until_the_fit_is_good(case):
    run = case("missed_minimum", **{"methods.nested.live_points": 100})
    assert run.ok
    assert run.summary["minima"][0] == pytest.approx(20.33, abs=0.01)
    for label in run.summary["methods"]:
        mean, std = parameters_of(run, label)
        assert (np.abs(mean - [1.094, 7.2998]) < 0.4 * std).all()


@pytest.mark.parametrize("study", ["fit", "coverage"])
def test_a_lower_minimum_that_one_method_finds_serves_all(tmp_path, study):
    overrides = {"search.starts": 1, "model.parameters.w.start": 3}
    config, options = CASES / "missed_minimum.yaml", {"out": tmp_path, "workers": 1}
    alone = pdfunc.fit(config, overrides=overrides | {"methods": ["hessian"]}, **options)
    assert alone.summary["minima"][0] > 200
    overrides["methods"] = {"hessian": {}, "replicas": {"replicas": 200, "restarts": 100}}
    if study == "coverage":
        overrides |= {"closure.truth.parameters": {"a": 1.1, "w": 7.3}}
        options["trials"] = 1
    run = getattr(pdfunc, study)(config, overrides=overrides, **options)
    assert run.table("parameters").query("parameter == 'w'")["mean"].to_numpy() == pytest.approx(
        7.3, abs=0.01
    )
    assert run.ok


def test_a_line_far_from_the_origin(case):
    run = case("offset_x")
    assert run.ok
    assert parameters_of(run, "hessian")[:, 1] == pytest.approx([0.51655, 0.01543], abs=1e-5)
    assert parameters_of(run, "replicas")[1, 1] == pytest.approx(0.01543, rel=3.5 / np.sqrt(1000))


def test_a_pdf_that_moves_along_a_flat_direction_is_flagged_where_it_moves(fit, tmp_path):
    table = write_table(tmp_path / "d.csv", observable="f", x=[0.2, 0.4, 0.6], value=1, error=0.1)
    parameters = {"a": {"range": [0, 2]}, "b": {"range": [0, 2]}}
    model = {"pdfs": {"f": "a + b", "g": "a - b*x"}, "parameters": parameters}
    run = fit({"model": model, "data": {"sets": [table]}, "methods": ["hessian", "replicas"]})
    status = run.table("bands").groupby(["quantity", "method"])["status"].agg(set)
    assert list(status["f"]) == [{"ok"}] * 2
    assert list(status["g"]) == [{"unreliable"}] * 2


def test_without_ranges_the_profile_judges_linear_propagation(fit, tmp_path):
    """At x = 1 the profile of exp(a x^4) reaches e^-3 and e^3, and the slope gives 1 ± 3."""
    table = write_table(tmp_path / "d.csv", x=0.3, value=1, error=3 * 0.3**4)
    model = {"pdfs": {"f": "exp(a*x^4)"}, "parameters": {"a": {"start": 0.1}}}
    config = {"model": model, "data": {"sets": [table]}, "bands": {"x": [0.1, 1]}}
    run = fit(config | {"methods": ["hessian"]})
    assert "the profile of chi2" in run.summary["methods"]["hessian"]["problems"][0]
    rows = run.table("bands").query("role == 'pdf'")
    assert set(rows.query("x < 0.6")["status"]) == {"ok"}
    assert rows["status"].iloc[-1] == "unreliable"


@pytest.mark.parametrize("number", range(0, 20, 4))
def test_generated_problems_have_no_wrong_interval_that_reads_ok(number):
    rows = score(3, number, ["hessian", "replicas"])
    assert rows["right"][rows["ok"]].all()
    assert rows["ok"].any() or not rows["right"].all()
