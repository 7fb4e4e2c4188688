from dataclasses import replace

import numpy as np
import pytest

from pdfunc.config.schema import Config
from pdfunc.config.source import Source
from pdfunc.config.theory.qcd import PositivityConfig
from pdfunc.errors import InputError
from pdfunc.methods.method_run import MethodRun
from pdfunc.methods.networks.form import free_pdfs, leaves, network_form
from pdfunc.methods.networks.method import Network
from pdfunc.model.qcd.flavours import FLAVOURS, combination
from pdfunc.numerics import graph
from pdfunc.numerics.networks.fused_trainer import FusedTrainer
from pdfunc.numerics.networks.torch_trainer import TorchTrainer
from tests.support import CONFIGS, experiment_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hera():
    return experiment_of(CONFIGS / "hera.yaml")[1]


@pytest.fixture(scope="module")
def trained(hera):
    method = Network(method="network", replicas=16)
    return method, *MethodRun.of(method, hera).run()


@pytest.fixture(scope="module")
def ranges(trained):
    table, found = trained[1].tables["preprocessing"], {}
    columns = (table[key] for key in ("quantity", "exponent", "low", "high"))
    for name, exponent, *ends in zip(*columns, strict=True):
        found.setdefault(str(name), {})[str(exponent)] = ends
    return found


def gauss_legendre(edges, order):
    nodes, weights = np.polynomial.legendre.leggauss(order)
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + nodes), half * weights


def test_defaults_converge(hera, trained):
    _, ensemble, band = trained
    assert not ensemble.flags
    assert np.isfinite(band).all()
    assert hera.data_chi2(band.mean) < 1399 + 20  # as good as the parametric form


def test_sum_rules_hold_for_every_member(hera, trained):
    """By Gauss-Legendre in ln x, which is not the rule that normalised them."""
    method, ensemble, _ = trained
    edges = np.r_[-500, -200, -100, -60, np.linspace(-40, -1, 80), -np.geomspace(0.7, 1e-8, 40)]
    log_x, weights = (each.ravel() for each in gauss_legendre(edges, 12))
    x = np.exp(log_x)
    rules = [(FLAVOURS["xuv"], 0, 2), (FLAVOURS["xdv"], 0, 1)]
    for partons, power, total in [*rules, (FLAVOURS["xSigma"] + FLAVOURS["xg"], 1, 1)]:
        values = method.evaluate(
            ensemble, hera.problem.model, lambda form, p=partons: combination(form, p, x)
        )
        assert np.abs(values @ (weights * x**power) - total).max() < 1e-6


def test_the_kernel_follows_torch(hera, trained):
    table = trained[1].tables["preprocessing"]
    ranges = np.column_stack([table["low"], table["high"]])[-10:].reshape(5, 2, 2)
    training = Network(method="network", epochs=20).training(hera)
    job = training.job(ranges)
    batch = training.batch(job, ranges, range(4))
    # A flat output's bias has no gradient once it is normalised, and Adam would step on rounding.
    batch.weights[:] += 0.02 * np.random.default_rng(0).standard_normal(batch.weights.shape)
    fused, reference = FusedTrainer(job)(batch), TorchTrainer(job, "cpu")(batch)
    np.testing.assert_allclose(fused.losses, reference.losses, rtol=1e-3)


def test_positivity_lifts_the_gluon(hera, trained, ranges):
    rule, model = PositivityConfig().build(), hera.problem.model
    theory = replace(model.theory, positivity=rule)
    positive = replace(hera, problem=replace(hera.problem, model=replace(model, theory=theory)))
    method = Network(method="network", replicas=16, preprocessing=ranges)
    ensemble, _ = MethodRun.of(method, positive).run()
    free, held = (
        method.evaluate(each, model, lambda f: theory.pdf(f, "xg", rule.x, rule.scale))
        for each in (trained[1], ensemble)
    )
    assert not ensemble.flags
    assert free.min() < -30 * rule.tolerance
    assert held.min() > -5 * rule.tolerance


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"preprocessing": False}, "diverge"),
        ({"fit": "observables"}, "needs PDFs"),
        ({"activation": "relu"}, "kinks"),
    ],
)
def test_what_breaks_the_sum_rules_is_refused(hera, options, words):
    with pytest.raises(InputError, match=words):
        Network(method="network", **options).check(hera.problem)


def test_valence_must_be_integrable(hera, ranges):
    steep = {"alpha": [-0.2, 0.5], "beta": [3, 4]}
    Network(method="network", preprocessing=ranges | {"xg": steep}).check(hera.problem)
    with pytest.raises(InputError, match=r"alpha >= 0\.1"):
        Network(method="network", preprocessing=ranges | {"xdv": steep}).check(hera.problem)


def test_a_rule_that_sums_to_zero_leaves_its_pdf_free():
    changes = {
        "model.pdfs.xsv": "As * x * (1 - x)^5 - Bs * x^2 * (1 - x)^5",
        "model.parameters.As": {"range": [-1, 1]},
        "model.sum_rules.sv": "Bs",
    }
    config = Config.of(Source.of(CONFIGS / "hera.yaml").overridden(changes))
    model = config.for_fit()[0].model
    form = network_form(model, free_pdfs(model), ())
    nodes, weights = gauss_legendre(np.linspace(0, 1, 11), 12)
    x = nodes.ravel()
    node = form.at("xsv", x)
    shapes = {
        n: graph.constant(f.inputs[:, 0] ** 2 * (1 - f.inputs[:, 0]))
        for n, f in leaves(node).items()
    }
    values = graph.substitute(node, shapes).payload
    assert abs(weights.ravel() @ (values / x)) < 1e-9
    assert np.abs(values).max() > 0.05
