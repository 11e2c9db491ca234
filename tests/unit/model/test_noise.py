import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from parity.core.budgets import Noise
from parity.model.noise import Disturbance
from parity.model.norms import calibrating
from parity.model.torch_noise import Rounding
from tests.support.verdicts import normal


@given(st.floats(1e-5, 1e-2), st.integers(0, 99), st.floats(1e-6, 1e3))
def test_noise_has_its_level_at_any_scale_and_can_be_reversed(level, seed, scale):
    values = normal(4000).astype(np.float64) * scale
    there, back = (Disturbance(Noise(sign * level, seed))(values) / values - 1 for sign in (1, -1))
    assert there.std() == pytest.approx(level, rel=0.1)
    np.testing.assert_allclose(there, -back, atol=level / 100)


def test_what_every_format_holds_exactly_is_left_alone():
    exact = np.float32([0, 1, -7, 0.5, 255, np.inf, np.nan])
    np.testing.assert_array_equal(Disturbance(Noise(0.01, 0))(exact), exact)


def test_arithmetic_is_disturbed_and_selection_is_not():
    x, noise = torch.from_numpy(normal(100)), Disturbance(Noise(0.01, 0))
    with Rounding(noise, noise, integer=False):
        product, largest = x * 3, x.max()
    assert not torch.equal(product, x * 3)
    assert largest == x.max()


@pytest.mark.parametrize(("layer", "finer"), [(nn.Conv1d(8, 8, 3), 64), (nn.Linear(50, 8), 1)])
def test_a_convolution_that_is_not_quantised_rounds_as_floats_do(layer, finer):
    x, errors = torch.from_numpy(normal(1, 8, 50)), []
    for spared in (False, True):
        noise = Disturbance(Noise(2**-8, 0, integer=True, float_convolutions=spared))
        with torch.no_grad(), Rounding(noise, noise, integer=True):
            disturbed = layer(x)
        errors.append(float((disturbed - layer(x)).detach().std()))
    assert errors[0] / errors[1] == pytest.approx(finer, rel=0.05)


@pytest.mark.parametrize(
    ("scale", "trained", "calibrated"), [(1e-2, False, True), (1, False, False), (1e-2, True, False)]
)
def test_only_an_untrained_norm_that_sees_odd_sizes_is_calibrated(scale, trained, calibrated):
    model, warnings, x = nn.BatchNorm1d(4).eval(), [], torch.from_numpy(normal(50, 4)) * scale
    model.running_mean += 1e-9 * trained
    with calibrating(model, warnings):
        model(x)
    assert len(warnings) == calibrated
    assert float(model(x).detach().std()) == pytest.approx(1 if calibrated else scale, rel=0.2)
