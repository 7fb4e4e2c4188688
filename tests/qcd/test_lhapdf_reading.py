"""Sets as their authors write them, read as LHAPDF reads them."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

from pdfunc.errors import InputError
from pdfunc.formats.theory.lhapdf import read_form
from pdfunc.formats.theory.lhapdf_members import COLUMNS
from pdfunc.formats.theory.lhapdf_sets import read_set
from tests.support import CASES, parameters_of

TOY = CASES / "lhapdf_one_subgrid" / "toy"
X = np.array([1e-9, 1e-4, 0.03, 0.5, 1.0])
SETS = {
    "CT14nnlo": [0],
    "NNPDF40_nnlo_as_01180": [0],
    "myMSTW2008nlo90cl": [0, 1],
    "CJ15nlo_mod.tar.gz": [0, 48],
    "JAM25-PDF_proton_nlo.tar.gz": [0, 1],
}


def probes(knots):
    """On and between the knots, closely near both ends, and beyond."""
    middles = knots[:-1] ** 0.37 * knots[1:] ** 0.63
    some = np.r_[0:4, 4 : len(middles) : 1 + len(middles) // 12, -3:0] % len(middles)
    return np.r_[knots[[0, 1, -2, -1]], middles[some], knots[0] * np.array([1e-3, 0.5, 0.999])]


def assert_as_lhapdf(lhapdf, folder, path, members):
    grid = read_set(path, members).grid
    x = probes(grid.subgrids[0].x).tolist()
    scales = np.concatenate([probes(each.energies**2) for each in grid.subgrids])
    scales = [*scales.tolist(), 1.01 * float(grid.scales[1]), 100 * float(grid.scales[1])]
    theirs = lhapdf(
        folder,
        f"[[[[m.xfxQ2(p, x, q2) for p in {COLUMNS}] for x in {x}] for m in members] "
        f"for q2 in {scales}]",
        members=f"[pdfs.mkPDF(k) for k in {members}]",
    )
    ours = [grid.at(np.array(x), scale) for scale in scales]
    np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-11)


def changed_toy(folder, member=lambda text: text, info=""):
    copy = Path(shutil.copytree(TOY, folder / "toy"))
    (copy / "toy_0000.dat").write_bytes(member((TOY / "toy_0000.dat").read_text()).encode())
    (copy / "toy.info").write_text((TOY / "toy.info").read_text() + info)
    return copy


def with_energies(energies):
    return lambda text: text.replace("1.3 1.5 1.8 2.3 3 4.5 6 10 30", energies)


@pytest.mark.outside
@pytest.mark.parametrize("name", SETS)
def test_real_sets_agree_with_lhapdf(outside_files, lhapdf, tmp_path, name):
    path = folder = outside_files / "lhapdf" / name
    if path.is_file():
        folder = tmp_path / name.removesuffix(".tar.gz")
        folder.mkdir()
        wanted = (".info", *(f"_{k:04d}.dat" for k in SETS[name]))
        with tarfile.open(path) as archive:
            for item in (item for item in archive if item.name.endswith(wanted)):
                (folder / Path(item.name).name).write_bytes(archive.extractfile(item).read())
    assert_as_lhapdf(lhapdf, folder, path, SETS[name])


@pytest.mark.outside
@pytest.mark.parametrize(
    ("energies", "info"),
    [
        ("1.3 1.5 1.5 2.3 3 4.5 4.5 10 30", ""),
        ("1.3 1.5 1.8 2.3 3 4.5 6 10 30", "ForcePositive: 2\n"),
        ("1.3 1.5 1.8 2.3 3 4.5 6 10 30", "Interpolator: log\nExtrapolator: nearest\n"),
        ("1.3 1.5 1.8 2.3 3 4.5 6 10 30", "Interpolator: linear\n"),
        ("1.3 1.5 1.8 2.3 3 4.5 6 10 30", "Interpolator: cubic\n"),
    ],
)
def test_options_and_repeated_knots_agree_with_lhapdf(lhapdf, tmp_path, energies, info):
    folder = changed_toy(tmp_path, with_energies(energies), info)
    assert_as_lhapdf(lhapdf, folder, folder, [0])


@pytest.mark.parametrize(
    ("name", "start"), [("CT14nnlo", 1.3), ("myMSTW2008nlo90cl", 1.4), (list(SETS)[-1], 1.28)]
)
def test_real_sets_start_at_their_charm_mass(outside_files, name, start):
    path = outside_files / "lhapdf" / name
    assert "xc" not in read_form(path, start**2, 3).names
    with pytest.raises(InputError, match="has heavy quarks"):
        read_form(path, 1.45**2, 3)


@pytest.mark.parametrize("case", ["lhapdf_indented", "lhapdf_one_subgrid"])
def test_the_truth_is_found_again(fit, case):
    run = fit(CASES / f"{case}.yaml")
    assert parameters_of(run, "hessian")[0][0] == pytest.approx(4, abs=2e-3)


def test_a_run_keeps_the_description(fit, tmp_path):
    folder = changed_toy(tmp_path, info="ForcePositive: 2\n")
    run = fit(CASES / "lhapdf_indented.yaml", overrides={"closure.truth.lhapdf": str(folder)})
    shutil.rmtree(folder)
    assert run.config.closure.truth.form(run.config).at("xg", X).payload[-1] == 1e-10


def test_a_trace_of_bottom_below_its_mass_is_left_out():
    assert read_set(TOY).grid.at(X, 4.0**2)[0, 1, 0] < -1e-3
    assert len(read_form(TOY, 4.0**2, 4).names) == 9
    with pytest.raises(InputError, match="has heavy quarks"):
        read_form(TOY, 4.6**2, 4)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", " \r\n\t"),
        lambda text: "\ufeff# by Jos\xe9\n" + text.replace("\n", "\n  # --- a comment\n"),
        lambda text: text.replace(" 5 21\n", " 5 0\n") + "\n\n",
    ],
)
def test_layout_changes_nothing(tmp_path, change):
    expected = read_set(TOY).grid.at(X, 30.0)
    np.testing.assert_array_equal(
        read_set(changed_toy(tmp_path, change)).grid.at(X, 30.0), expected
    )


def test_archive_and_renamed_folder_are_the_same_set(tmp_path):
    renamed = changed_toy(tmp_path).rename(tmp_path / "toy (1)")
    packed = Path(shutil.make_archive(tmp_path / "toy", "gztar", TOY.parent, "toy"))
    for path in (renamed, packed):
        np.testing.assert_array_equal(read_set(path).grid.at(X, 30), read_set(TOY).grid.at(X, 30))
    packed.write_bytes(packed.read_bytes()[:1000])
    with pytest.raises(InputError, match="not a whole archive"):
        read_set(packed)


@pytest.mark.parametrize(
    ("change", "info", "message"),
    [
        (lambda text: "\n".join(text.splitlines()[:-9]), "", "and the knots need"),
        (lambda text: text.replace("8.415133e-01", "nan", 1), "", "not finite"),
        (lambda text: text.replace("8.415133e-01", "8.4D-01", 1), "", "8.4D-01"),
        (with_energies("1.3 1.5 1.4 2.3 3 4.5 6 10 30"), "", "knots in Q"),
        (str, "NumMembers: 2\n", "has no toy_0001.dat"),
        (str, "Interpolator: quintic\n", "none of logcubic"),
        (str, "Extrapolator: error\n", "forbids extrapolation"),
        (str, "Authors: [\n", "not the description"),
    ],
)
def test_a_damaged_set_is_refused_with_the_cause(tmp_path, change, info, message):
    with pytest.raises(InputError, match=message):
        read_set(changed_toy(tmp_path, change, info)).grid.at(X, 30.0)
