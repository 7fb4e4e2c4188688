import numpy as np
from scipy.optimize import lsq_linear

from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.fitting.least_squares import solve
from pdfunc.numerics.fitting.whitening import WhitenedTape, Whitener

UNBOUNDED = np.full(4, -np.inf), np.full(4, np.inf)


def linear_system(design, whitener):
    node = sum(graph.parameter(p) * column for p, column in enumerate(design.T))
    return WhitenedTape.of(Program(node, design.shape[1]), whitener)


def test_whitening_inverts_the_dense_covariance():
    random = np.random.default_rng(0)
    errors, shifts = random.uniform(0.5, 2, 12), random.normal(size=(12, 3))
    shifts = np.column_stack([shifts, shifts[:, 0], np.zeros(12)])
    covariance, whitener = np.diag(errors**2) + shifts @ shifts.T, Whitener.of(errors, shifts)
    matrix = whitener.whiten(np.eye(12)).T
    np.testing.assert_allclose(matrix @ covariance @ matrix.T, np.eye(12), atol=1e-12)
    np.testing.assert_allclose(whitener.colour(matrix.T), np.eye(12), atol=1e-12)
    assert np.isclose(whitener.log_normalisation, -np.linalg.slogdet(2 * np.pi * covariance)[1] / 2)


def test_bounded_fits_with_correlated_parameters_match_bvls():
    random = np.random.default_rng(1)
    design = np.vander(np.linspace(0, 1, 21), 4)
    whitener = Whitener.of(np.full(21, 0.5), random.normal(size=(21, 2)))
    targets, bounds = 3 * random.normal(size=(200, 21)), (np.full(4, -1.0), np.full(4, 2.0))
    found = solve(linear_system(design, whitener), targets, np.zeros((1, 4)), *bounds)
    whitened = whitener.whiten(design.T).T
    exact = np.array([lsq_linear(whitened, t, bounds, method="bvls").x for t in targets])
    assert found.converged.all()
    assert np.isin(exact, [-1, 2]).any(axis=1).mean() > 0.9
    np.testing.assert_allclose(found.parameters, exact, atol=1e-5)


def test_a_singular_or_undefined_fit_spoils_no_other():
    x = np.linspace(1, 2, 10)
    a, b, c, d = map(graph.parameter, range(4))
    program = Program(a * b * x + graph.apply("sqrt", c) + d * d * x**2, 4)
    system = WhitenedTape.of(program, Whitener.of(np.ones(10)))
    starts = np.array([[1, 1, -1, 1], [1, 1, 1, 0], [1, 1, 1, 1.0]])
    found = solve(system, (6 * x + 2)[None], starts, *UNBOUNDED)
    assert found.converged.tolist() == [False, True, True]
    np.testing.assert_allclose(found.parameters[1:, :2].prod(axis=1), 6, atol=1e-3)


def test_validation_keeps_the_best_iterate_and_fits_only_the_training_rows():
    system = linear_system(np.eye(4).repeat(2, axis=0), Whitener.of(np.ones(8)))
    training, start = np.tile([[1, 0]], (2, 4)), np.zeros((2, 4))
    agreeing, opposed = np.tile([5.0, 6.0], 4), np.tile([5.0, -6.0], 4)
    found = solve(system, np.array([agreeing, opposed]), start, *UNBOUNDED, training=training)
    np.testing.assert_allclose(found.parameters, [[5] * 4, [0] * 4], atol=1e-5)


def test_a_long_curved_valley_is_followed_in_few_steps():
    """Rosenbrock's valley, made narrow, five times over. Plain steps need over 800."""
    p = [*map(graph.parameter, range(10))]
    rows = [each for x, y in zip(p[::2], p[1::2], strict=True) for each in (1e3 * (y - x * x), x)]
    system = WhitenedTape.of(Program(graph.concatenate(rows), 10), Whitener.of(np.ones(10)))
    x = -np.linspace(0.8, 1.6, 5)
    start, target = np.c_[x, x**2].reshape(1, -1), np.tile([[0.0, 1.0]], 5)
    found = solve(system, target, start, np.full(10, -np.inf), np.full(10, np.inf))
    assert found.converged[0]
    assert found.evaluations[0] < 300
    np.testing.assert_allclose(found.parameters, 1, atol=1e-5)


def test_large_residuals_that_bend_do_not_stall_a_fit():
    """Brown and Dennis's function, whose minimum is 85822.2. Gauss-Newton crawls toward it."""
    t, (a, b, c, d) = np.arange(1, 21) / 5, map(graph.parameter, range(4))
    rows = (a + b * t - np.exp(t)) ** 2 + (c + d * np.sin(t) - np.cos(t)) ** 2
    system = WhitenedTape.of(Program(rows, 4), Whitener.of(np.ones(20)))
    found = solve(system, np.zeros((1, 20)), np.array([[25.0, 5, -5, -1]]), *UNBOUNDED)
    assert found.converged[0]
    assert found.evaluations[0] < 100
    np.testing.assert_allclose(found.chi2, 85822.2016, atol=1e-3)
