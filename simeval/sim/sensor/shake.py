"""Camera shake: the quick turns of a camera on a moving robot, which blur photographs and rendered frames alike."""

import math

import numpy as np

from simeval.core.geometry import Array
from simeval.sim.domain import Conditions
from simeval.sim.lens import Lens

_FIXED_SHUTTER_SHAKE_DEG_S = 40
_MAX_SLOPE = 0.4  # of the blur's path, from the horizontal


def shake_px_s(lens: Lens, conditions: Conditions, rng: np.random.Generator) -> Array:
    """Return how fast shake moves the image across and down, in pixels a second, in one frame."""
    shake_deg_s = conditions.shake_deg_s
    if shake_deg_s is None:
        shake_deg_s = _FIXED_SHUTTER_SHAKE_DEG_S if conditions.exposure_ms else 0
    across = math.radians(shake_deg_s) * lens.focal_px[0]
    return np.array([across, across * rng.uniform(-_MAX_SLOPE, _MAX_SLOPE)], np.float32)
