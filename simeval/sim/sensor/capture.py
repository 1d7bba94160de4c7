"""From the luminance at the lens to the image that the model gets."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from simeval.core.geometry import Array
from simeval.core.seeding import random_stream
from simeval.sim.colour import LUMINANCE, black_body, tint_gains, unit_luminance
from simeval.sim.domain import Conditions
from simeval.sim.lens import Lens
from simeval.sim.sensor.flicker import flicker
from simeval.sim.sensor.glass import Glass
from simeval.sim.sensor.isp import IspSettings, meter, run_isp
from simeval.sim.sensor.jpeg import through_jpeg
from simeval.sim.sensor.motion import motion_blur
from simeval.sim.sensor.precipitation import draw_precipitation
from simeval.sim.sensor.shake import shake_px_s

# The fraction of a full well that 1 cd/m2 fills in a second, at f/2 and ISO 100.
_SENSITIVITY = 0.21
_MID_GREY = 0.19  # the fraction of full white that automatic exposure aims at
_METERING_WEIGHTS = (0.4, 1.6)  # of the image's top and bottom rows
_AUTO_WHITE_BALANCE_STRENGTH = 0.8  # below 1, so that some of the light's colour stays
_MIN_BLURRED_EXPOSURE_S = 0.001  # shorter exposures get no motion blur
_SHARPENING_SIGMA_PX = 1.6
_MAX_GLARE_SOURCE = 60  # times full white
_NEAR_GLARE_SIGMA = 0.012  # as a fraction of the image's width
_FAR_GLARE_RADIUS = 0.08  # likewise


class Exposure(NamedTuple):
    """An exposure holds the shutter time and the gain that one frame is taken with."""

    time_s: float
    gain: float  # of the amplifier, which raises noise too
    scale: float  # from luminance to the fraction of full white


def choose_exposure(metered: float, conditions: Conditions) -> Exposure:
    """Return the automatic exposure for a metered luminance.

    The shutter time grows first, then the gain rises, and past both limits the image goes dark. With a fixed
    `exposure_ms`, the iris closes as far as needed.
    """
    wanted = _MID_GREY * 2**conditions.exposure_bias_ev / max(metered, 1e-9)
    time_ms = conditions.exposure_ms or min(1e3 * wanted / _SENSITIVITY, conditions.max_exposure_ms)
    time_s = time_ms / 1e3
    gain = float(np.clip(wanted / (_SENSITIVITY * time_s), 1, 10 ** (conditions.max_gain_db / 20)))
    return Exposure(time_s, gain, min(wanted, _SENSITIVITY * time_s * gain))


class Sensor:
    """A sensor is one camera in one scene and domain. A frame depends on its time alone, never on earlier frames."""

    def __init__(self, lens: Lens, conditions: Conditions, seed: int, readout_s: float = 0.0) -> None:
        self._lens = lens
        self._conditions = conditions
        self._seed = seed
        self._glass = Glass(lens, conditions, random_stream(seed, "appearance", "glass"))
        self._row_times_s = np.linspace(-readout_s / 2, readout_s / 2, lens.size[1])

    def capture(
        self,
        luminance: Array,
        white: Array,
        depth_m: Array,
        flow: Callable[[], Array],
        time_s: float,
        lamplight: Array | None = None,
    ) -> Array:
        """Return the (H, W, 3) uint8 RGB image. `luminance` (3, H, W), padded to whole blocks, is overwritten.

        `white` is the colour of the scene's light. `flow` gives the optical flow, and is called only for motion blur.
        `lamplight` is the part of `luminance` that flickers, if any does.
        """
        conditions = self._conditions
        rng = random_stream(self._seed, "sensor", round(time_s * 1e6))
        noise_key = int(rng.integers(2**31))
        cells = meter(luminance)
        exposure = choose_exposure(_metered(cells), conditions)
        if lamplight is not None:  # after metering, which in a real camera averages over many frames
            flicker(luminance, lamplight, time_s + self._row_times_s, exposure.time_s, conditions, self._seed)
            cells = meter(luminance)
        if exposure.time_s > _MIN_BLURRED_EXPOSURE_S:
            shake = shake_px_s(self._lens, conditions, rng.spawn(1)[0])
            luminance = motion_blur(luminance, (flow() + shake) * np.float32(exposure.time_s))
        draw_precipitation(luminance, depth_m, cells, self._lens, conditions, exposure.time_s, rng)
        self._glass.apply(luminance, cells)
        image = run_isp(luminance, _isp_settings(conditions, exposure, white, cells, noise_key), self._lens.size)
        if conditions.sharpening:
            blurred = cv2.GaussianBlur(image, (5, 5), _SHARPENING_SIGMA_PX)
            image = cv2.addWeighted(image, 1 + conditions.sharpening, blurred, -conditions.sharpening, 0)
        return through_jpeg(image, round(conditions.jpeg_quality)) if conditions.jpeg_quality else image


def _isp_settings(
    conditions: Conditions, exposure: Exposure, white: Array, cells: Array, noise_key: int
) -> IspSettings:
    if conditions.white_balance_kelvin:
        balance = black_body(conditions.white_balance_kelvin)
    else:
        balance = unit_luminance(white**_AUTO_WHITE_BALANCE_STRENGTH)
    gains = (exposure.scale / balance * tint_gains(conditions.tint)).astype(np.float32)
    electron = exposure.gain / conditions.full_well_e  # as a fraction of full white
    return IspSettings(
        gains,
        _glare(cells * gains) * np.float32(conditions.glare),
        vignetting=float(conditions.vignetting),
        saturation=float(conditions.saturation),
        contrast=float(conditions.contrast),
        shot_noise_variance=electron,
        read_noise_variance=(conditions.read_noise_e * electron) ** 2,
        noise_key=noise_key,
    )


def _metered(cells: Array) -> float:
    """Return a mean luminance that favours the lower rows and discounts highlights, as a robot's camera does."""
    weights = np.linspace(*_METERING_WEIGHTS, len(cells))
    roots = np.sqrt(np.maximum(cells @ LUMINANCE, 0))
    return float((np.minimum(roots, 2 * roots.mean()).mean(1) * weights).mean() ** 2)


def _glare(cells: Array) -> Array:
    """Return the light that the lens scatters, near its source and across the image, as planes (3, rows, columns)."""
    bright = np.minimum(cells, _MAX_GLARE_SOURCE)
    near = cv2.GaussianBlur(bright, (0, 0), _NEAR_GLARE_SIGMA * cells.shape[1])
    width = 2 * round(_FAR_GLARE_RADIUS * cells.shape[1]) + 1
    far = cv2.blur(cv2.blur(bright, (width, width)), (width, width))
    return np.ascontiguousarray((0.5 * near + 0.5 * far).transpose(2, 0, 1))
