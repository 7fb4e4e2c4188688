"""A call to Python inside a compiled graph."""

import numpy as np
import pytest

from pdfunc.numerics import graph
from pdfunc.numerics.compiler import callbacks
from pdfunc.numerics.compiler.program import Program
from pdfunc.numerics.fitting.least_squares import solve
from pdfunc.numerics.fitting.whitening import WhitenedTape, Whitener
from pdfunc.numerics.graph.black_box import BlackBox

X = np.linspace(0.1, 0.9, 11)


class Sine(BlackBox):
    name, size, seconds, noise, follower = "sine", len(X), 0, 0, None

    def __call__(self, point):
        if point.max() > 10:
            raise OverflowError("too large")
        return np.sin(point)

    def along(self, point, directions, *, precise):
        return self(point), directions * np.cos(point)


def program_with(sine):
    a, b, c = map(graph.parameter, range(3))
    inner = sine(a * X + c * c)
    return Program(graph.concatenate([b * sine(inner * b), inner]), 3)


def test_values_and_derivatives_pass_through_calls():
    members = np.random.default_rng(0).normal(size=(4, 3))
    called = program_with(lambda node: graph.call(Sine(), node))
    compiled = program_with(lambda node: graph.apply("sin", node))
    np.testing.assert_allclose(called(members), compiled(members), atol=1e-14)
    np.testing.assert_allclose(
        called.with_derivatives(members), compiled.with_derivatives(members), atol=1e-14
    )


def test_an_exception_crosses_the_solver():
    program = Program(graph.call(Sine(), graph.parameter(0) * X), 1)
    system = WhitenedTape.of(program, Whitener.of(np.ones(len(X))))
    with pytest.raises(OverflowError, match="too large"):
        solve(system, X[None], np.array([[1.0], [50.0]]), np.array([-99.0]), np.array([99.0]))


def test_a_callback_goes_with_its_tape():
    program = Program(graph.call(Sine(), graph.parameter(0) * X), 1)
    key = id((tape := program.tape()).work)
    assert key in callbacks._BY_WORKSPACE
    del tape
    assert key not in callbacks._BY_WORKSPACE
