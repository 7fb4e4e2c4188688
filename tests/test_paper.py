"""Each study of `make paper`, shrunk, through to its figures and numbers."""

import numpy as np
import pytest
from click.testing import CliRunner

from paper.__main__ import STUDIES, main
from paper.common import bootstrap
from pdfunc.report.style import Plot
from pdfunc.yaml_text import read_yaml
from tests.support import CONFIGS

pytestmark = pytest.mark.slow

SMALL = {"replicas": 16, "epochs": 50, "live_points": 40}
FEWER = {
    "data.toy.points": [20, 30],
    "methods.network.partition_fraction": [0.3, 0.5],
    "methods.replicas_cv.partition_fraction": [0.5],
}


def shrunk(name):
    config = read_yaml(CONFIGS / "paper" / f"{name}.yaml")[0]
    for label, options in config["methods"].items():
        if label == "hmc":  # its import alone takes longer than these tests
            options = config["methods"][label] = {"method": "replicas", "replicas": 16}
        if options.get("method", label) == "network":
            options["epochs"] = 0
        options |= {key: size for key, size in SMALL.items() if key in options}
    sweep = config.get("sweep", {})
    return config | {"sweep": {key: FEWER.get(key, values) for key, values in sweep.items()}}


def test_every_config_is_a_study():
    assert {path.stem for path in (CONFIGS / "paper").glob("*.yaml")} == STUDIES.keys()


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_gives_figures_and_finite_numbers(name, fit, coverage):
    runs = [
        coverage(shrunk(each), 3) if STUDIES[each].trials else fit(shrunk(each))
        for each in (name, *STUDIES[name].also)
    ]
    items = list(STUDIES[name].results(*runs))
    assert items
    for item in items:
        if isinstance(item, Plot):
            assert all(axes.has_data() for axes in item.draw().axes)
        else:
            assert {len(row) for row in item.rows} == {len(item.header)}
            assert not {"-", "nan"} & {cell for row in item.rows for cell in row}


def test_the_command_writes_figures_and_numbers_and_can_reuse_a_run(tmp_path):
    words = ["forms", "--out", str(tmp_path), "--workers", "1", "--reuse"]
    first, second = (CliRunner().invoke(main, words, catch_exceptions=False) for _ in range(2))
    assert first.exit_code == second.exit_code == 0
    assert len(list(tmp_path.glob("*-forms"))) == 1
    assert {path.name for path in tmp_path.glob("figures/*")} == {
        "talk-forms.pdf",
        "talk-forms.png",
    }
    text = (tmp_path / "numbers" / "forms.md").read_text(encoding="utf-8")
    # For a least-squares fit, the sum of (band / error)^2 is the number of parameters.
    sums = [float(line.split("|")[3]) for line in text.splitlines() if line.startswith("| `")]
    assert sums == pytest.approx([2, 3, 4, 4, 4], rel=0.05)


def test_the_bootstrap_gives_the_error_of_a_mean():
    values = np.random.default_rng(1).normal(5, 2, 400)
    mean, error = bootstrap(lambda rows: values[rows].mean(), len(values))
    assert mean == values.mean()
    assert error == pytest.approx(0.1, rel=0.15)
