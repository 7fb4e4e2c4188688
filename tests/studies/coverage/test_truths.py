"""A new truth in each trial, and the ranks of truths from the priors."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import pdfunc
from pdfunc.errors import InputError
from pdfunc.methods.sampling.hmc import Hmc
from pdfunc.model.parameters import Parameters
from pdfunc.studies.coverage.ranks import rank_histograms
from tests.support import CASES, CONFIGS, write_table

X = np.linspace(0.1, 0.9, 6)


@pytest.fixture
def line(tmp_path):
    table = write_table(tmp_path / "line.csv", x=X, value=1 + X, error=0.5, observable="q")
    parameters = {name: {"prior": {"normal": [1, 1]}, "truth": 1} for name in "ab"}
    return {
        "model": {"pdfs": {"q": "a + b*x"}, "parameters": parameters},
        "data": {"sets": [table]},
        "bands": {"points": 4},
        "search": {"starts": 1},
        "methods": {"hessian": {}},
    }


def cover(config, tmp_path, trials, **overrides):
    return pdfunc.coverage(config, trials=trials, out=tmp_path, workers=1, overrides=overrides)


def test_prior_draws_follow_cut_normals_and_ranges():
    nan, inf = np.nan, np.inf
    columns = [[0, 9, 2, -inf], [1, inf, 5, inf], [nan] * 4, [0, 0, nan, 3], [1, 1, nan, 2]]
    draws = Parameters(tuple("abcd"), *np.array(columns)).prior_draws(
        np.random.default_rng(0), 4000
    )
    laws = stats.truncnorm(0, 1), stats.truncnorm(9, inf), stats.uniform(2, 3), stats.norm(3, 2)
    for column, law in zip(draws.T, laws, strict=True):
        assert stats.kstest(column, law.cdf).pvalue > 0.002


def test_ranks_are_flat_for_the_exact_posterior_only(line, tmp_path):
    line["methods"] |= {
        "halved": {"method": "hessian", "tolerance": 0.6},
        "replicas": {"replicas": 20},
    }
    run = cover(line | {"closure": {"truths": "prior"}}, tmp_path, 150)
    ranks = {label: each["ranks"] for label, each in run.summary["methods"].items()}
    assert [each["verdict"] for each in ranks.values()] == ["flat", "not flat", "flat"]
    assert "too narrow" in ranks["halved"]["findings"][0]
    assert run.arrays("trials/hessian")["truth"][:, -2:].std(axis=0) == pytest.approx(1, abs=0.2)
    counts = run.table("ranks").query("method == 'replicas'").groupby("quantity")["count"]
    assert counts.get_group("chi2").sum() == counts.get_group("a").sum() == 150


def test_a_sampler_that_ignores_the_data_fails_on_chi2(line, tmp_path, monkeypatch):
    def from_the_prior(self, experiment, part):
        priors = experiment.problem.parameters
        draws = priors.prior_draws(experiment.streams.generator("broken"), 99)
        return replace(pdfunc.ensemble.Ensemble.of_samples(draws, priors.names), flags=("broken",))

    monkeypatch.setattr(Hmc, "run", from_the_prior)
    monkeypatch.setattr(Hmc, "merge", lambda self, experiment, parts: parts[0])
    run = cover(line | {"closure": {"truths": "prior"}, "methods": ["hmc"]}, tmp_path, 60)
    (finding,) = run.summary["methods"]["hmc"]["ranks"]["findings"][:1]
    assert "chi2" in finding
    assert set(run.table("ranks").query("role == 'parameter'")["verdict"]) == {"flat"}


def test_uniform_ranks_seldom_raise_an_alarm():
    generator = np.random.default_rng(1)
    labels = {"quantity": [*"qqqq", "a"], "role": [*["pdf"] * 4, "parameter"]}
    alarms = 0
    for _ in range(300):
        shared = generator.standard_normal((80, 1)) + generator.standard_normal((80, 6))
        _, summary = rank_histograms(stats.norm.cdf(shared / 2**0.5), labels, np.ones(5, bool))
        alarms += summary["verdict"] != "flat"
    assert alarms <= 8  # 3 are expected


def test_listed_truths_are_taken_in_turn_and_scored_apart(line, tmp_path):
    truths = [{"parameters": {"b": 1.5}, "name": "near"}, {"pdfs": {"q": "1 + 3*sin(9*x)"}}]
    run = cover(line | {"closure": {"truths": truths, "level": 0}}, tmp_path, 5)
    trials = run.arrays("trials/hessian")
    assert trials["truth_name"].tolist() == ["near", "truth"] * 2 + ["near"]
    np.testing.assert_allclose(trials["truth"][2:4, :6], [1 + 1.5 * X, 1 + 3 * np.sin(9 * X)])
    table = run.table("truths").set_index("name")
    assert table["trials"].tolist() == [3, 2]
    assert table["coverage"]["near"] == 1 > 0.5 > table["coverage"]["truth"]
    overall = run.summary["methods"]["hessian"]["coverage"]
    assert overall == pytest.approx(np.average(table["coverage"], weights=[3, 2]))


def test_a_set_gives_each_member_that_it_holds_and_the_run_keeps_them(tmp_path):
    pytest.importorskip("hoppet")
    folder = shutil.copytree(CASES / "lhapdf_indented" / "toy", tmp_path / "toy")
    lines = (folder / "toy_0000.dat").read_text().splitlines()
    width = max(len(each.split()) for each in lines[-3:])
    is_value = lambda each: len(each.split()) == width and "e" in each.lower()  # noqa: E731
    doubled = [
        " ".join(str(2 * float(v)) for v in each.split()) if is_value(each) else each
        for each in lines
    ]
    (folder / "toy_0002.dat").write_text("\n".join(doubled))
    closure = {"truths": [str(folder), str(folder / "toy_0002.dat")]}
    run = cover(CASES / "lhapdf_indented.yaml", tmp_path, 3, closure=closure)
    shutil.rmtree(folder)
    trials = pdfunc.resume(run.path, trials=5, workers=1).arrays(f"trials/{run.labels[0]}")
    assert trials["truth_name"][:2].tolist() == ["toy", "toy_0002"]
    np.testing.assert_allclose(trials["truth"][:, 0] / trials["truth"][0, 0], [1, 2, 2, 2, 1])


def test_the_errors_of_counts_follow_each_truth(tmp_path):
    config = pdfunc.fit(
        CONFIGS / "events.yaml",
        out=tmp_path,
        overrides={"closure.truths": "prior", "closure.level": 0, "methods": ["hessian"]},
        workers=1,
    )
    data = config.table("data")
    np.testing.assert_allclose(data["error"] ** 2, data["value"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"closure.truths": []}, "write `prior`, or a list"),
        ({"closure.truths": ["nowhere"]}, "nowhere"),
        ({"closure.truths": [{"parameters": {"c": 1}}]}, "not a parameter that the truth uses"),
        ({"closure": {"truths": "prior", "priors": "redrawn"}}, "already scatter"),
        ({"closure": {"truths": "prior", "truth": {"parameters": {"a": 2}}}}, "not both"),
        ({"closure.truths": "prior", "model.parameters.a": {"start": 1, "truth": 1}}, "until a"),
    ],
)
def test_refusals(line, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        cover(line, tmp_path, 2, **changes)
