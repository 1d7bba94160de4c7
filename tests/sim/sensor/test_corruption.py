import numpy as np
import pytest

from simeval.errors import Origin
from simeval.sim.domain import load_domains
from simeval.sim.sensor.corruption import CAMERA_PARAMETERS, corrupt

PHOTO = np.random.default_rng(0).integers(40, 180, (60, 90, 3), dtype=np.uint8)
STRONG = dict(zip(CAMERA_PARAMETERS, (4, 0.3, 20, 150, 400, 1, 3000, 1, 0.9, 60, 400, 0.2, 2, 5), strict=True))


def under(seed=0, **parameters):
    return corrupt(PHOTO, load_domains(parameters, Origin())[0], seed)


@pytest.mark.parametrize("name", CAMERA_PARAMETERS)
def test_each_camera_parameter_changes_a_photograph_repeatably(name):
    others = {"exposure_ms": 15} if name == "shake_deg_s" else {}
    changed = under(**others, **{name: STRONG[name]})
    assert np.abs(changed.astype(int) - under(**others)).mean() > 0.5
    assert np.array_equal(changed, under(**others, **{name: STRONG[name]}))


def test_a_stop_doubles_the_light_and_changes_nothing_else():
    assert np.array_equal(under(), PHOTO)
    assert np.abs(under(exposure_bias_ev=1) - PHOTO * 2 ** (1 / 2.2)).max() <= 0.51
