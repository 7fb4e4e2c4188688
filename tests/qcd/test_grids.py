"""Evolved grids against pineappl's own convolution of the evolved PDFs."""

from functools import cache

import numpy as np
import pytest
from pineappl import boc, convolutions, grid, interpolation, pids

from pdfunc.errors import InputError
from pdfunc.formats.theory import grid_evolution
from pdfunc.model.qcd.flavours import GLUON, PARTONS
from tests.qcd.fk_support import hadronic_config
from tests.qcd.support import problem_of, true_form

pytestmark = pytest.mark.slow

FORM, KIND = boc.ScaleFuncForm, convolutions.ConvType(polarized=False, time_like=False)
CHANNELS = [
    [((2, -2), 1), ((4, -4), 0.5)],
    [((0, 1), 2), ((5, 21), 3)],
    [((22, 2), 1), ((6, 1), 1)],
]
ORDERS = [(1, 1, 0, 0, 0), (1, 2, 0, 0, 0), (2, 1, 0, 0, 0), (2, 1, 1, 0, 0)]
"""Leading, electroweak, next to leading, and a logarithm of the scale."""


def filled_grid(path, hadrons, scales=1, lowest=30.0):
    """As a generator fills one: interpolated, reweighted and not optimised."""
    count, generator = len(hadrons), np.random.default_rng(5)
    in_scale = {"reweight_meth": interpolation.ReweightingMethod.NoReweight}
    in_scale["map"] = interpolation.MappingMethod.ApplGridH0
    forms = [FORM.Scale(0)] * 2 if scales == 1 else [FORM.Scale(1), FORM.QuadraticSum(0, 1)]
    table = grid.Grid(
        pids.PidBasis.Pdg,
        [boc.Channel([(list(ids[:count]), factor) for ids, factor in own]) for own in CHANNELS],
        [boc.Order(*order) for order in ORDERS],
        boc.BinsWithFillLimits.from_fill_limits([0, 0.5, 2, 4.5]),
        [convolutions.Conv(KIND, pid) for pid in hadrons],
        [interpolation.Interp(lowest, 1e4, 3, 1, **in_scale)] * scales
        + [interpolation.Interp(1e-3, 1.0, 8, 3)] * count,
        [*map(boc.Kinematics.Scale, range(scales)), *map(boc.Kinematics.X, range(count))],
        boc.Scales(*forms, FORM.NoScale(0)),
    )
    for order, place, channel in np.ndindex(len(ORDERS), 3, len(CHANNELS)):
        point = [*lowest * generator.uniform(1, 100, scales), *generator.uniform(0.01, 0.4, count)]
        table.fill(order, 0.2 + 1.2 * place, channel, point, generator.uniform(1, 2))
    table.write_lz4(str(path))
    return str(path)


def directly(path, theory, orders):
    evolution, form, table = theory.evolves, true_form(), grid.Grid.read(path)

    @cache
    def xfx(pid, x, scale):
        if pid in (22, 6, -6):
            return 0.0
        name = PARTONS[GLUON + (0 if pid == 21 else pid)]
        return theory.pdf(form, name, np.array([min(x, 1)]), scale).payload[0]

    def coupling(scale):
        return evolution.alpha_s(scale, evolution.scheme.flavours_at(scale))

    proton = convolutions.Conv(KIND, 2212)
    mask = np.isin(range(len(ORDERS)), orders)
    return table.convolve(pdg_convs=[proton], xfxs=[xfx], alphas=coupling, order_mask=mask)


@pytest.mark.parametrize(
    ("hadrons", "scales", "order", "orders"),
    [((2212,), 2, "LO", [0]), ((2212, -2212), 1, "LO", [0]), ((2212, 2212), 1, "NLO", [0, 2])],
)
def test_a_grid_is_evolved_to_the_order_of_the_theory(tmp_path, hadrons, scales, order, orders):
    path = filled_grid(tmp_path / "z.pineappl.lz4", hadrons, scales)
    model = problem_of(hadronic_config(tmp_path, path, order=order)).model
    expected = directly(path, model.theory, orders)
    np.testing.assert_allclose(model.theory.predict(true_form()).payload, expected, rtol=3e-5)


def test_a_grid_is_evolved_once(tmp_path, monkeypatch):
    config = hadronic_config(tmp_path, filled_grid(tmp_path / "z.pineappl.lz4", (2212,)))
    first = problem_of(config).model.theory.predict(true_form()).payload
    monkeypatch.setattr(grid_evolution, "GridEvolver", None)
    np.testing.assert_array_equal(
        problem_of(config).model.theory.predict(true_form()).payload, first
    )


def test_a_scale_below_the_evolution_is_refused(tmp_path):
    path = filled_grid(tmp_path / "z.pineappl.lz4", (2212,), lowest=0.1)
    with pytest.raises(InputError, match=r"z: bin \d needs the PDFs at Q2 = 0.\d+,"):
        problem_of(hadronic_config(tmp_path, path))
