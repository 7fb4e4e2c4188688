"""What an FK table's metadata says of its evolution, and what is said to the user."""

import json

import pytest

from pdfunc.errors import InputError
from pdfunc.formats.theory.theory_cards import declared_theory
from tests.qcd.fk_support import CHANNELS, hadronic_config, write_grid
from tests.qcd.support import problem_of

CARD = {"PTO": 0, "alphas": 0.118, "Qref": 91.1876, "mc": 1.43, "mb": 4.5}
EKO_CARD = {
    "order": [2, 0],
    "couplings": {"alphas": 0.116, "ref": [91.2, 5]},
    "heavy": {"masses": [[1.51, None], [4.92, None]], "matching_ratios": [2.0, 1.0, 1.0]},
    "xif": 1.0,
}


def test_the_evolution_is_checked_and_not_the_grid(tmp_path):
    path = write_grid(tmp_path / "z.pineappl.lz4", theory=CARD, theory_card=CARD | {"alphas": 0.12})
    assert not problem_of(hadronic_config(tmp_path, path, alpha_s=0.12)).data.notes
    with pytest.raises(InputError, match=r"give `theory` alpha_s: 0.12$"):
        problem_of(hadronic_config(tmp_path, path))


def test_a_grids_card_alone_can_be_overruled(tmp_path):
    path = write_grid(tmp_path / "z.pineappl.lz4", theory=CARD | {"mc": 1.5})
    assert len(problem_of(hadronic_config(tmp_path, {"table": path, "grid_card": False})).data) == 3
    with pytest.raises(InputError, match=r"mc: 1.5.*`grid_card: false`"):
        problem_of(hadronic_config(tmp_path, path))


def test_ekos_card_comes_first():
    cards = {"theory": CARD, "theory_card": CARD | {"XIR": 2}, "eko_theory_card": EKO_CARD}
    declared = declared_theory({key: json.dumps(card) for key, card in cards.items()})
    expected = {"loops": 2, "alpha_s": 0.116, "alpha_s_Q2": 91.2**2, "mc": 1.51, "mb": 4.92}
    assert declared.settings == expected
    assert declared.departures == [
        "a scale variation, XIR = 2",
        "a charm threshold at 2 times the mass",
    ]
    with pytest.raises(InputError, match="cannot be read"):
        declared_theory({"theory": json.dumps(CARD), "theory_card": "{"})


def test_photons_and_scale_variations_are_named(tmp_path):
    options = {"channels": [*CHANNELS, (22, 2)], "theory_card": CARD | {"XIF": 2}}
    path = write_grid(tmp_path / "z.pineappl.lz4", **options)
    photon, variation = problem_of(hadronic_config(tmp_path, path)).data.notes
    assert "photon channels, which are left out" in photon
    assert "XIF = 2" in variation


def test_a_table_evolved_with_qed_is_refused(tmp_path):
    path = write_grid(tmp_path / "z.pineappl.lz4", theory_card=CARD | {"QED": 1})
    with pytest.raises(InputError, match="evolved with QED"):
        problem_of(hadronic_config(tmp_path, path))
