"""Random formulas, against NumPy's values and finite differences."""

from contextlib import suppress

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pdfunc.errors import InputError
from pdfunc.model.expressions import Expression
from pdfunc.numerics import graph
from pdfunc.numerics.compiler.program import Program

X = np.array([-1.7, -0.3, 0.05, 0.4, 0.9, 2.5])
POINT = np.array([0.7, -1.3])
FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "tan", "atan", "tanh", "abs")
NUMPY = {name: getattr(np, name) for name in FUNCTIONS} | {"pi": np.pi}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

leaves = st.sampled_from(["x", "a", "b", "x", "a", "b", "pi", "2", "3", "0.5", "1.", "1.5e-1"])
operators = st.sampled_from(["+", " - ", "*", " / ", "**", "^"])
formulas = st.recursive(
    leaves,
    # Operands are not always bracketed, so that precedence is tested too.
    lambda inner: st.one_of(
        st.builds("{}{}{}".format, inner, operators, inner),
        st.builds("({}){}({})".format, inner, operators, inner),
        st.builds("-{}".format, inner),
        st.builds("{}({})".format, st.sampled_from(FUNCTIONS), inner),
    ),
    max_leaves=8,
)


def with_numpy(text, point, x=X):
    """Python's own reading of the formula; NaN wherever a step on the way is not finite."""
    values = []
    for each in x:
        names = NUMPY | {"x": each, "a": point[0], "b": point[1]}
        try:
            with np.errstate(all="raise"):
                value = eval(text.replace("^", "**"), {"__builtins__": {}}, names)
            values.append(np.nan if np.iscomplexobj(value) else float(value))
        except ArithmeticError:
            values.append(np.nan)
    return np.array(values)


def compiled(text):
    names = {"x": X, "a": graph.parameter(0), "b": graph.parameter(1)}
    node = Expression.parse(text).evaluate(names.__getitem__) + graph.constant(np.zeros(len(X)))
    return Program(graph.concatenate([node, graph.parameter(0)]), 2)


@seeded
@given(formulas)
def test_values_and_derivatives_match_numpy(text):
    assume("a" in Expression.parse(text).names)
    expected = with_numpy(text, POINT)
    found = compiled(text).with_derivatives(POINT[None])[0, :, : len(X)]
    # Where the last digits of x decide the value, no two programs agree.
    is_tame = np.isclose(with_numpy(text, POINT * (1 + 1e-13), X * (1 + 1e-13)), expected, 1e-9)
    is_tame &= np.abs(expected) < 1e6
    np.testing.assert_allclose(found[0][is_tame], expected[is_tame], rtol=1e-8, atol=1e-10)
    for slope, step in zip(found[1:], 1e-6 * np.eye(2), strict=True):
        above, below = (with_numpy(text, POINT + sign * step) for sign in (1, -1))
        is_smooth = is_tame & np.isclose(above - expected, expected - below, 1e-3, 1e-12)
        is_smooth &= np.isfinite(slope) | (above != below)  # sqrt(a - a) has no slope to compare
        difference = (above - below)[is_smooth] / 2e-6
        np.testing.assert_allclose(slope[is_smooth], difference, rtol=1e-4, atol=1e-3)


@settings(seeded, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"xa1.e+-*/^(),[]<=_'\\\n ", "exp", "beta", "lambda", "if", "or"])
    ).map("".join)
    | st.text(),
    st.booleans(),
)
def test_any_text_is_a_formula_or_an_input_error(text, condition):
    with suppress(InputError):
        node = Expression.parse(text, condition=condition).evaluate(lambda name: X)
        assert node.size in (1, len(X))
