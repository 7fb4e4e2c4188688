import numpy as np
import pytest

from pdfunc.numerics.decimals import read_rows


@pytest.mark.parametrize("style", ["%.7e", "%+.5E", "%.15g", "%.17g"])
def test_numbers_are_those_that_python_reads(style):
    generator = np.random.default_rng(1)
    table = generator.standard_normal((300, 4)) * 10.0 ** generator.integers(-200, 200, (300, 4))
    words = [[style % number for number in row] for row in table[np.abs(table).min(axis=1) > 1]]
    words += [["0", "-.5", "3.", "1e-200"], ["+7", "-2.5e-30", "1E+05", "0.000"]]
    text = "\r\n\n".join(" \t" + "  ".join(row) + " " for row in words).encode()
    expected = [[float(word) for word in row] for row in words]
    np.testing.assert_allclose(read_rows(text, len(words), 4), expected, rtol=5e-16)


@pytest.mark.parametrize(
    "text",
    ["1 2\n3", "1 2 3\n4", "1 2\n3 4\n5", "1 2\n3 nan", "1 2\n3 4e", "1 2\n3-4 5", "1 2\n3 ."],
)
def test_anything_else_is_left_to_numpy(text):
    assert read_rows(text.encode() + b"   ", 2, 2) is None
