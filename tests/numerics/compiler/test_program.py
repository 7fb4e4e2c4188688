import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.differentiate import jacobian

from pdfunc.numerics import graph
from pdfunc.numerics.compiler import machine_code, program
from pdfunc.numerics.compiler.program import Program

A, B, C = map(graph.parameter, range(3))
POINT = np.array([0.7, -0.4, 1.3])


def check(node, function):
    """Values against NumPy, and derivatives against SciPy's numerical ones."""
    result = Program(node, 3).with_derivatives(POINT[None])[0]
    np.testing.assert_allclose(result[0], function(POINT), rtol=1e-12, atol=1e-13)
    numerical = jacobian(lambda p: np.apply_along_axis(function, 0, p), POINT, initial_step=0.01)
    np.testing.assert_allclose(result[1:].T, numerical.df, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("size", [1, 7, 8, 21])
@pytest.mark.parametrize(
    "name", ["sqrt", "exp", "log", "log1p", "sin", "cos", "tan", "atan", "tanh", "abs"]
)
def test_each_function_at_any_length(name, size):
    x = np.linspace(0.1, 0.9, size)
    function = getattr(np, name)
    check(graph.apply(name, A * x + 0.2) / C - B, lambda p: function(p[0] * x + 0.2) / p[2] - p[1])


def test_exp_is_accurate_over_its_whole_range():
    x = np.r_[np.linspace(-708, 709, 20001), -800, 800, np.inf, -np.inf, np.nan]
    values = Program(graph.apply("exp", A * x), 3)(np.ones((1, 3)))[0]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(values, np.exp(x), rtol=1e-15)


def test_powers_of_zero_and_of_negative_numbers():
    x = np.array([0.0, 0.5, 2.0])
    check((x / C) ** (A + 1) + (B - x) ** -3, lambda p: (x / p[2]) ** (p[0] + 1) + (p[1] - x) ** -3)


def test_linear_maps_joined_and_divided():
    random = np.random.default_rng(1)
    x, dense = np.linspace(0.1, 0.9, 13), random.random((19, 13))
    thin = sparse.random_array((19, 13), density=0.3, rng=random, format="csr")
    order = random.permutation(20)

    def function(p):
        f, g = x ** p[0], p[1] * x
        norm = f.sum()
        return np.r_[(dense @ f + thin @ g) / (dense @ (f / norm + p[2])), norm][order]

    f, g = graph.constant(x) ** A, B * x
    norm = graph.linear([(np.ones((1, 13)), f)])
    ratio = graph.linear([(dense, f), (thin, g)]) / graph.linear([(dense, f / norm + C)])
    check(graph.take(graph.concatenate([ratio, norm]), order), function)


def test_a_long_sum_survives_pickling():
    node = sum((graph.apply("sin", A * k) for k in range(1, 1500)), B)
    assert pickle.loads(pickle.dumps(node)) == node


def test_other_data_and_a_new_process_compile_nothing(monkeypatch):
    Program(graph.constant(np.linspace(0.1, 0.5, 30)) ** A * B, 3).tape()
    # Clearing the real cache would free code that other tests still point to.
    monkeypatch.setattr(program, "load_module", cache(machine_code.load_module.__wrapped__))
    monkeypatch.setattr(machine_code, "_compile", lambda *_: pytest.fail("compiled again"))
    x = np.linspace(2, 3, 77)
    values = Program(graph.constant(x) ** A * B, 3)(POINT[None])[0]
    np.testing.assert_allclose(values, x**0.7 * -0.4)


def test_an_undefined_member_spoils_no_other_entry_and_no_later_member():
    summed = graph.linear([(np.ones((3, 2)), graph.apply("sqrt", A * np.ones(2)))])
    result = Program(graph.concatenate([summed, B]), 3).with_derivatives(np.array([-POINT, POINT]))
    np.testing.assert_array_equal(result[:, :, 3], [[0.4, 0, 1, 0], [-0.4, 0, 1, 0]])
    assert np.isfinite(result[1]).all()


def test_a_used_program_gives_the_same_in_copies_threads_and_after_a_value_that_is_not_finite():
    x = np.linspace(0.1, 1, 5)
    program = Program(graph.apply("sqrt", graph.parameter(0) * graph.constant(x)), 1)
    members = np.linspace(1, 9, 4000)[:, None]
    assert np.isnan(program.with_derivatives(-members)).all()
    with ThreadPoolExecutor(2) as pool:
        found = [*pool.map(program, [members, 4 * members] * 20)]
    np.testing.assert_allclose(found, [np.sqrt(members * x), 2 * np.sqrt(members * x)] * 20)
    assert program._tape.kept
    sent = pickle.loads(pickle.dumps(program))
    assert sent._tape.kept is None  # its addresses mean nothing in another process
    np.testing.assert_allclose(sent(members), found[0])
