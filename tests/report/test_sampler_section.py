import numpy as np
import pytest

from pdfunc.report.page import save_figure
from pdfunc.report.samplers import sampler_section
from pdfunc.report.style import Plot
from tests.support import TOY10, write_table


@pytest.fixture
def constant(fit, tmp_path):
    """A fit of c to one measurement: Z is 1 / the width of the range."""

    def run(half_range, value=0.0):
        parameters = {"c": {"range": [-half_range, half_range]}}
        table = write_table(tmp_path / "d.csv", x=0.5, value=value, error=1)
        model = {"observables": {"y": "c"}, "parameters": parameters}
        methods = {"nested": {"live_points": 200}}
        return fit({"model": model, "data": {"sets": [table]}, "methods": methods})

    return run


def tables(*runs):
    return [item for item in sampler_section(runs) if not isinstance(item, Plot)]


def test_the_bayes_factor_of_two_priors_is_the_ratio_of_their_widths(constant):
    wide, narrow = constant(500), constant(10)
    (table,) = tables(wide, narrow)
    assert [row[0] for row in table.rows] == [narrow.path.name, wide.path.name]
    log_factor, error = map(float, table.rows[1][3].split(" ± "))
    assert log_factor == pytest.approx(np.log(50), abs=3.5 * error)
    assert table.rows[1][4] == "strong"


def test_runs_on_different_data_get_no_bayes_factor(constant):
    (table,) = tables(constant(10), constant(10, value=1.0))
    assert "ln B" not in table.header


def test_each_sampler_and_no_other_method_gets_a_trace(fit, tmp_path):
    methods = {"hessian": {}, "metropolis": {"draws": 100}, "nested": {"live_points": 30}}
    plots = list(sampler_section([fit(TOY10 | {"methods": methods})]))
    assert [plot.name for plot in plots] == ["trace-metropolis", "trace-nested"]
    assert all(save_figure(plot, tmp_path).stat().st_size > 10_000 for plot in plots)
