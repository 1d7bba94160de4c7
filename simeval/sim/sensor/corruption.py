"""Image corruptions: a domain's camera faults, applied to a photograph."""

import math

import cv2
import numpy as np

from simeval.core.geometry import Array
from simeval.core.seeding import random_stream
from simeval.sim.colour import LUMINANCE, black_body, tint_gains
from simeval.sim.domain import Conditions, Domain
from simeval.sim.lens import Lens
from simeval.sim.sensor.glass import Glass
from simeval.sim.sensor.jpeg import through_jpeg
from simeval.sim.sensor.shake import shake_px_s

CAMERA_PARAMETERS = (
    "defocus_deg",
    "lens_dirt",
    "lens_drops",
    "exposure_ms",
    "shake_deg_s",
    "exposure_bias_ev",
    "white_balance_kelvin",
    "tint",
    "vignetting",
    "full_well_e",
    "read_noise_e",
    "saturation",
    "contrast",
    "jpeg_quality",
)
# A photograph does not say what camera took it, so these are assumed.
PHOTOGRAPH_FOV_DEG = 70
_LIGHT_KELVIN = 5500
_GAMMA = 2.2
_CELL_PX = 8  # the side of a cell of the small copy that drops and dirt take their light from


def check_for_photographs(domain: Domain) -> None:
    """Refuse a domain that changes anything that `corrupt` cannot apply to a photograph."""
    unsupported = [*sorted(domain.changed - set(CAMERA_PARAMETERS)), *domain.settings, *domain.camera]
    if domain.renderer:
        unsupported.append("renderer")
    if unsupported:
        raise domain.origin.error(
            f"is {domain.name!r}, whose {unsupported[0]} cannot be changed in a photograph; "
            f"give a domain that changes only {', '.join(CAMERA_PARAMETERS)}"
        )
    if "shake_deg_s" in domain.changed and "exposure_ms" not in domain.changed:
        raise domain.origin.error(f"is {domain.name!r}, whose shake_deg_s needs a shutter time; add exposure_ms")


def corrupt(image: Array, domain: Domain, seed: int) -> Array:
    """Return an (H, W, 3) uint8 RGB photograph with the domain's camera faults.

    Only what the domain changes from `clear` is applied, since the photograph has been through a camera already.
    """
    if not domain.changed:
        return image
    conditions = Conditions(**domain.conditions(seed).model_dump(include=set(domain.changed)))
    if domain.changed - {"jpeg_quality"}:
        height, width = image.shape[:2]
        lens = Lens.from_fov((width, height), PHOTOGRAPH_FOV_DEG)
        rng = random_stream(seed, "corruption")
        light = cv2.LUT(image, (np.arange(256, dtype=np.float32) / 255) ** _GAMMA)
        light = _shaken(light, lens, conditions, rng)
        light = _through_glass(light, lens, conditions, rng)
        light = _exposed(light, conditions)
        if domain.changed & {"full_well_e", "read_noise_e"}:
            variance = light / conditions.full_well_e + (conditions.read_noise_e / conditions.full_well_e) ** 2
            light += rng.standard_normal(light.shape, np.float32) * np.sqrt(variance)
        image = _tone_mapped(light, conditions)
    return through_jpeg(image, round(conditions.jpeg_quality)) if conditions.jpeg_quality else image


def _shaken(light: Array, lens: Lens, conditions: Conditions, rng: np.random.Generator) -> Array:
    if not conditions.exposure_ms:
        return light
    reach, rise = map(round, (shake_px_s(lens, conditions, rng) * conditions.exposure_ms / 1000 / 2).tolist())
    if not reach:
        return light
    side = 2 * reach + 1
    path = cv2.line(np.zeros((side, side), np.float32), (0, reach - rise), (2 * reach, reach + rise), (1,))
    return cv2.filter2D(light, -1, path / path.sum())


def _through_glass(light: Array, lens: Lens, conditions: Conditions, rng: np.random.Generator) -> Array:
    cells = cv2.resize(light, [math.ceil(side / _CELL_PX) for side in lens.size], interpolation=cv2.INTER_AREA)
    planes = np.ascontiguousarray(light.transpose(2, 0, 1))
    Glass(lens, conditions, rng).apply(planes, cells)
    return planes.transpose(1, 2, 0)


def _exposed(light: Array, conditions: Conditions) -> Array:
    balance = black_body(_LIGHT_KELVIN) / black_body(conditions.white_balance_kelvin or _LIGHT_KELVIN)
    gains = 2**conditions.exposure_bias_ev * balance * tint_gains(conditions.tint)
    height, width = light.shape[:2]
    down, across = np.ogrid[:height, :width]
    outward = 4 * ((across - width / 2) ** 2 + (down - height / 2) ** 2) / (width**2 + height**2)
    falloff = 1 - conditions.vignetting * outward * (0.4 + 0.6 * outward)
    return light * gains.astype(np.float32) * falloff.astype(np.float32)[..., None]


def _tone_mapped(light: Array, conditions: Conditions) -> Array:
    level = 0.5 + (light.clip(0, 1) ** (1 / _GAMMA) - 0.5) * conditions.contrast
    grey = (level @ LUMINANCE)[..., None]
    return (255 * (grey + (level - grey) * conditions.saturation)).round().clip(0, 255).astype(np.uint8)
