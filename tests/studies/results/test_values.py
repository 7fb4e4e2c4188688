"""Run.values: any quantity, for each member."""

import numpy as np
import pytest

from pdfunc.errors import InputError
from tests.support import write_table


def test_values_are_the_formula_at_each_member(fit, tmp_path):
    x, y = np.linspace(0.1, 0.9, 5), np.arange(5.0)
    table = write_table(tmp_path / "set.csv", x=x, y=y, value=x * (1 + y), error=0.1)
    model = {"pdfs": {"q": "a*x"}, "observables": {"F": "q * (1 + b*y)"}}
    model["parameters"] = {"a": {"start": 1}, "b": {"start": 1}}
    config = {"model": model, "data": {"sets": [table]}, "derived": {"m": {"integral": "q"}}}
    run = fit(config | {"methods": {"replicas": {"replicas": 20}}})
    a, b = run.ensemble("replicas").parameters.T[..., None]
    for quantity, place, expected in [
        ("q", [0.05, 2], a * [0.05, 2]),
        ("q", None, a * np.linspace(0.1, 0.9, 50)),
        ("F", {"x": 0.3, "y": [7, 8]}, 0.3 * a * (1 + b * [7, 8])),
        ("F", None, a * x * (1 + b * y)),
        ("set", None, a * x * (1 + b * y)),
        ("m", None, a / 2),
        ("b", None, b),
    ]:
        assert run.values("replicas", quantity, place) == pytest.approx(expected)
    for quantity, place, message in [
        ("F", 0.3, "also needs 'y'"),
        ("set", 0.31, "data's points only"),
        ("q", {"x": [1, 2], "y": [1, 2, 3]}, "one length"),
        ("q", "0,1", "finite numbers"),
        ("sett", None, "did you mean 'set'"),
    ]:
        with pytest.raises(InputError, match=message):
            run.values("replicas", quantity, place)


def test_a_band_from_elsewhere_is_known_at_its_rows_and_has_no_members(fit):
    def mine(request):
        return request["x"] ** 2, request["x"]

    run = fit({"methods": {"mine": {"method": "external", "python": mine}}})
    assert np.allclose(run.band("mine", "q1", [0.9, 0.1]), [[0.81, 0.01], [0.9, 0.1]])
    with pytest.raises(InputError, match="rows of bands"):
        run.band("mine", "q1", 0.123)
    with pytest.raises(InputError, match="no members"):
        run.values("mine", "q1", 0.1)
