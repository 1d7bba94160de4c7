"""This module compiles the kernels before they are needed, or loads them from the cache."""

from contextlib import suppress

import numpy as np

from simeval.sim.kernels.cache import compiled_mark
from simeval.sim.kernels.memory import SIDE
from simeval.sim.render.lighting import light_scene
from simeval.sim.render.shading import shade
from simeval.sim.render.shadows import NO_SHADOWS
from simeval.sim.render.surface import Surfaces
from simeval.sim.render.view import view_of
from simeval.sim.render_config import plan_render_configs
from simeval.sim.sensor.capture import Sensor
from simeval.sim.simulation import frames

_SIZE = (32, 32)
_DOMAIN = {"rain_mm_h": 1, "exposure_ms": 5}
_SETTINGS = {"rows": 4}


def warm_up() -> None:
    """Compile all the kernels, in the order in which a frame needs them."""
    next(frames("orchard", count=1, size=_SIZE, domain=_DOMAIN, settings=_SETTINGS, classes=["alley"]))
    with suppress(OSError):  # Numba does without a cache that it cannot write
        compiled_mark().touch()


def warm_up_later_kernels() -> None:
    """Compile only the kernels that shade and capture, so that a `warm_up` in another process finds them ready."""
    [config] = plan_render_configs("orchard", _DOMAIN, settings=_SETTINGS, camera={"size": _SIZE})
    lens = config.camera.lens
    conditions = config.domain.conditions(0)
    lights = light_scene(config.world.build(0), conditions, 0)
    sky = np.zeros(_SIZE, np.float32)
    surfaces = Surfaces(*np.zeros((3, sky.size), np.int32))
    luminance = np.zeros((3, *_SIZE), np.float32)
    shade(view_of(lens), np.eye(4), sky.ravel(), surfaces, lights, NO_SHADOWS, np.zeros(0, np.float32), luminance)
    still = np.zeros((*np.floor_divide(_SIZE, SIDE), 2), np.float32)
    Sensor(lens, conditions, 0).capture(luminance, lights.white, sky + np.inf, lambda: still, 0.0)
