"""`theory.tables`: tables, operations and K-factors that follow from a set's name."""

import shutil

import numpy as np
import pytest
import yaml

import pdfunc
from pdfunc.errors import InputError
from pdfunc.formats.data import nnpdf
from pdfunc.formats.data.nnpdf_theory import Recipe
from tests.qcd.fk_support import NNPDF_THEORY, WITH_CHARM, convolved, write_grid
from tests.qcd.support import problem_of, small_config, true_form

ASYMMETRY, LOW_MASS, LHCB = (
    "CMS_WPWM_7TEV_ELECTRON_ASY",
    "ATLAS_Z0_7TEV_LOMASS_M",
    "LHCB_Z0_7TEV_MUON_Y",
)


def write_factors(folder, kind, name, values):
    (folder / "cfactor").mkdir(exist_ok=True)
    lines = ["*****", "SetName: 1", "*****", *(f"{value} 0.01" for value in values), ""]
    (folder / "cfactor" / f"CF_{kind}_{name}.dat").write_text("\r\n".join(lines))


def write_tables(folder, names, bins):
    """Each table's own K-factors tell it from the others. Returns [table, bin], with them."""
    (folder / "fastkernel").mkdir(parents=True)
    paths = [folder / "fastkernel" / f"{name}.pineappl.lz4" for name in names]
    plain = convolved(write_grid(folder / "any.lz4", bins=bins), true_form())
    factors = np.random.default_rng(1).uniform(-1, 2, (len(names), bins))
    for name, path, own in zip(names, paths, factors, strict=True):
        shutil.copy(folder / "any.lz4", path)
        write_factors(folder, "QCD", name, own)
    return factors * plain


def config_of(folder, *sets, **theory):
    theory = {"order": "LO", "tables": str(folder / "theory")} | theory
    return small_config(folder, data={"sets": list(sets)}, theory=theory)


def predictions(config):
    return problem_of(config).model.program([[-0.1, 3, 0.2]])[0]


def tables_of(dataset):
    return [name for operand in nnpdf.recipe(dataset, None, None).operands for name in operand]


OPERATIONS = {
    "ADD": (2, lambda a, b: a + b),
    "ratio": (2, lambda a, b: a / b),
    "ASY": (2, lambda a, b: (a - b) / (a + b)),
    "SMN": (4, lambda a, b, c, d: (a + b) / (c + d)),
    "SMT": (10, lambda *terms: sum(terms)),
    "COM": (20, lambda *terms: sum(terms[:10]) / sum(terms[10:])),
    "SUBTRACT_ABS": (2, lambda a, b: a - abs(b)),
    "SUBTRACT_ABSPAIR": (4, lambda a, b, c, d: a + b - abs(c + d)),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_operations_act_on_tables_with_their_factors(tmp_path, monkeypatch, operation):
    count, formula = OPERATIONS[operation]
    names = [f"t{k}" for k in range(count)]
    block = {"FK_tables": [[name] for name in names], "operation": operation}
    block |= {"conversion_factor": "1e3", "normalization": {"t1": 0.5}}
    monkeypatch.setattr(nnpdf, "recipe", lambda *_: Recipe.of(block))
    values = 1000 * write_tables(tmp_path / "theory", names, 6)
    values[1] /= 2
    config = config_of(tmp_path, {"nnpdf": LOW_MASS, "factors": "QCD", "cuts": "row != 2"})
    np.testing.assert_allclose(predictions(config), np.delete(formula(*values), 2), rtol=1e-8)


def test_factors_come_from_the_folder_and_then_from_the_package(tmp_path):
    (name,) = tables_of(LHCB)
    (values,) = 1000 * write_tables(tmp_path / "theory", [name], 17)
    shipped = np.loadtxt(nnpdf.k_factor(f"CF_NRM_{name}.dat").read_text().splitlines()[-17:])[:, 0]
    entry = {"nnpdf": LHCB, "factors": ["QCD", "NRM"]}
    np.testing.assert_allclose(predictions(config_of(tmp_path, entry)), values * shipped, rtol=1e-9)
    write_factors(tmp_path / "theory", "NRM", name, [2] * 17)
    plain = 1000 * convolved(tmp_path / "theory" / "any.lz4", true_form())
    without = config_of(tmp_path, entry, without_factors="QCD")
    np.testing.assert_allclose(predictions(without), 2 * plain, rtol=1e-9)
    for wrong, message in (([2] * 16, "has 16 K-factors"), (["1,5"] * 17, ":4: .* '1,5' is no")):
        write_factors(tmp_path / "theory", "NRM", name, wrong)
        with pytest.raises(InputError, match=message):
            problem_of(without)


def test_a_real_folder_of_fk_tables(outside_files):
    folder = outside_files / "pineappl" / "fk"
    config = {
        "theory": NNPDF_THEORY | {"tables": folder},
        "model": WITH_CHARM,
        "data": {"sets": ["NMC_NC_NOTFIXED_EM-F2"], "cuts": "Q2 >= 3.5"},
        "methods": {"hessian": {}},
    }
    problem = problem_of(config)
    deuteron, proton = (
        convolved(folder / f"NMC_NC_EM_{target}_F2.pineappl.lz4", true_form(WITH_CHARM))
        for target in "DP"
    )
    expected = (deuteron / proton)[problem.data.kinematics["row"].astype(int)]
    np.testing.assert_allclose(problem.model.program([[-0.1, 3, 0.2]])[0], expected, rtol=1e-9)


def test_all_missing_files_are_listed_at_once(tmp_path, refusal):
    present, absent = tables_of(ASYMMETRY)
    write_tables(tmp_path / "theory", [present], 11)
    sets = {"nnpdf": ASYMMETRY, "factors": "QCD"}, LHCB
    message = refusal(config_of(tmp_path, *sets))
    for name in (f"{absent}.pineappl.lz4", f"CF_QCD_{absent}.dat", *tables_of(LHCB)):
        assert name in message
    assert present not in message
    assert "as theory.tables" in refusal(config_of(tmp_path, *sets, tables=None))


def test_a_run_keeps_what_it_read_and_repeats_without_the_folder(tmp_path, cli):
    a, b = write_tables(tmp_path / "theory", [*tables_of(ASYMMETRY), "unused"], 11)[:2]
    config = config_of(tmp_path, {"nnpdf": ASYMMETRY, "factors": "QCD"}, tables=None)
    config["data"]["sets"] += small_config(tmp_path)["data"]["sets"]
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs" / "c.yaml").write_text(yaml.safe_dump(config))
    result = cli("fit", "configs/c.yaml", "--set", "theory.tables=./theory/", "--workers", 1)
    run = pdfunc.load(tmp_path / result.stdout.splitlines()[-1])
    assert not list(run.path.rglob("*unused*"))
    shutil.rmtree(tmp_path / "theory")
    again = predictions(run.path / "config.yaml")
    np.testing.assert_allclose(again[:11], (a - b) / (a + b), rtol=1e-9)
