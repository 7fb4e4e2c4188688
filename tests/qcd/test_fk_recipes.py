"""FK tables under the `theory` block of an nnpdf-data set."""

import numpy as np
import pytest

from pdfunc.errors import InputError
from pdfunc.formats.data import nnpdf
from tests.qcd.fk_support import convolved, write_grid
from tests.qcd.support import problem_of, small_config, true_form

LOW_MASS = "ATLAS_Z0_7TEV_LOMASS_M"
SINGLE_TOP = "ATLAS_SINGLETOP_7TEV_T-Y-NORM"


def with_tables(folder, dataset, tables, **entry):
    data = {"sets": [{"nnpdf": dataset} | entry]}
    theory = {"order": "LO", "fk_tables": {entry.get("name", dataset): tables}}
    return problem_of(small_config(folder, data=data, theory=theory))


def assert_predicts(problem, expected):
    np.testing.assert_allclose(problem.model.program([[-0.1, 3, 0.2]])[0], expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("given", "factor", "note"),
    [
        ({}, 1000, "multiplied by 1000"),
        ({"factor": 1000}, 1000, ""),
        ({"factor": 2}, 2, "in place of the 1000"),
    ],
)
def test_the_conversion_factor_is_applied_once(tmp_path, given, factor, note):
    path = write_grid(tmp_path / "z.pineappl.lz4", bins=6)
    problem = with_tables(tmp_path, LOW_MASS, {"table": path} | given, name="renamed")
    assert_predicts(problem, factor * convolved(path, true_form()))
    assert [note in each for each in problem.data.notes] == [True] * bool(note)


def test_the_normalization_reaches_only_the_tables_that_it_names(tmp_path):
    above, below = (
        [write_grid(tmp_path / f"{name}.pineappl.lz4", bins=1) for name in operand]
        for operand in nnpdf.recipe(SINGLE_TOP, None, None).operands
    )
    assert_predicts(
        with_tables(tmp_path, SINGLE_TOP, {"table": above, "divide_by": below}), [2] * 3
    )
    with pytest.raises(InputError, match="give these as `table` and `divide_by`"):
        with_tables(tmp_path, SINGLE_TOP, above)


def test_tables_are_joined_in_order_and_then_cut(tmp_path):
    paths = [write_grid(tmp_path / f"{n}.pineappl.lz4", bins=n) for n in (1, 3, 1, 1)]
    expected = np.concatenate([convolved(path, true_form()) for path in paths])
    assert_predicts(with_tables(tmp_path, LOW_MASS, paths, cuts="row > 1"), 1000 * expected[2:])


def test_shifts_skip_the_rows_that_no_table_predicts(tmp_path):
    dataset, variant, counts = "ATLAS_Z0J_8TEV_PT-M", "legacy_theory", (8, 8, 8, 10, 10)
    (names,) = nnpdf.recipe(dataset, variant, None).operands
    paths = [
        write_grid(tmp_path / f"{name}.pineappl.lz4", bins=count)
        for name, count in zip(names, counts, strict=True)
    ]
    expected = np.concatenate([convolved(path, true_form()) for path in paths])
    cuts = "(row < 24) + (34 <= row < 44) + (row >= 54) > 0"
    assert_predicts(with_tables(tmp_path, dataset, paths, variant=variant, cuts=cuts), expected)
    with pytest.raises(InputError, match="no table predicts row 24"):
        with_tables(tmp_path, dataset, paths, variant=variant)
