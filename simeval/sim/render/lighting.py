"""From a domain's conditions to the lights that shade a scene. Illuminance is in lux and luminance in cd/m2, as RGB."""

from functools import cache
from typing import NamedTuple

import numpy as np

from simeval.core.geometry import Array, direction
from simeval.core.seeding import random_stream
from simeval.sim.colour import LUMINANCE, black_body, unit_luminance
from simeval.sim.domain import Conditions
from simeval.worlds.noise import fractal_noise
from simeval.worlds.scene import Scene

_ZENITH_OPTICAL_DEPTH = np.array([0.09, 0.135, 0.23])
_BLINDS_TRANSMITTANCE = 0.03
_LAMP_KEY_FRACTION = 0.5  # of a hall's light, the part that throws a shadow
_LAMP_ELEVATIONS_RAD = (1.05, 1.4)
_INDOOR_SKYLIGHT = 0.02  # the fraction of the sky's light that clear windows would let in
_SUNLIT_FLOOR = 0.1  # the fraction of a hall's floor that the sun reaches
_INDOOR_ALBEDO = (0.24, 0.34, 0.18)  # of the ground, for the light that bounces off it
_OUTDOOR_ALBEDO = (0.13, 0.13, 0.07)
_HEADLAMP_KELVIN = 5500
_CONTRAST_LOST_AT_VISIBILITY = 0.05  # the meteorological optical range


class Lighting(NamedTuple):
    """The lighting holds a scene's lights, sky and weather under one domain, as the shading kernels read them.

    The key light throws shadows: it is the sun, or in a hall with its blinds down the lamps.
    """

    to_key: Array
    key: Array
    key_softness_m: float
    key_is_sun: bool
    overhead: Array  # ambient light from above
    bounce: Array  # and from below
    unevenness: float  # of the lamps' light across the floor
    headlamp: Array
    glow: Array  # the luminance of a material that glows fully
    to_sun: Array
    sun: Array
    zenith: Array
    horizon: Array
    cloud: Array
    cloud_level: float  # clouds lie where their noise is above this
    cloud_offset: tuple[float, float]
    clouds: Array
    haze: Array
    halvings_per_m: float  # of contrast, by the haze
    wetness: float
    snow_cover: float
    white: Array  # the colour of all light together, which automatic white balance aims at


@cache
def _cloud_noise() -> Array:
    """Return a map whose bytes are the billows, the billows a little nearer the light, and a thin veil."""
    rng = random_stream(0, "clouds")
    billows = fractal_noise(rng, (512, 512), 64, 7, 0.56)
    veil = fractal_noise(rng, (512, 512), (50, 130), 5)
    fields = np.stack([billows, np.roll(billows, (3, 2), (0, 1)), veil, veil], -1)
    texels = np.pad(np.clip(128 + 40 * fields, 0, 255).astype(np.uint8), ((0, 1), (0, 1), (0, 0)), "wrap")
    return texels.view(np.int32)[..., 0].copy()


def light_scene(scene: Scene, conditions: Conditions, seed: int) -> Lighting:
    """Return the lighting of a scene under these conditions. The sun's azimuth is from the robot's first heading."""
    rng = random_stream(seed, "appearance", "sky")
    to_lamps = direction(rng.uniform(0, 2 * np.pi), rng.uniform(*_LAMP_ELEVATIONS_RAD))
    elevation = np.radians(conditions.sun_elevation_deg)
    to_sun = direction(scene.robot.route(0).yaw + np.radians(conditions.sun_azimuth_deg), elevation)
    air_mass = 1 / (np.sin(elevation) + 0.04)
    sun_colour = unit_luminance(np.exp(-_ZENITH_OPTICAL_DEPTH * air_mass))
    overcast = conditions.cloud_cover**2

    lights = _illumination(scene.indoor, conditions, conditions.sun_lux * sun_colour, overcast, to_sun, to_lamps)
    sky = _sky(scene.indoor, conditions, sun_colour, overcast)
    haze = 0.4 * lights.on_ground / np.pi if scene.indoor else sky.haze
    albedo = np.array(_INDOOR_ALBEDO if scene.indoor else _OUTDOOR_ALBEDO) + 0.5 * conditions.snow_cover
    headlamp = conditions.headlamp_cd * black_body(_HEADLAMP_KELVIN)
    clearness = 0.5 - conditions.cloud_cover
    return Lighting(
        to_key=_float32(lights.to_key),
        key=_float32(lights.key),
        key_softness_m=0.012 + 0.08 * overcast if lights.key_is_sun else 0.03,
        key_is_sun=lights.key_is_sun,
        overhead=_float32(lights.overhead),
        bounce=_float32(lights.on_ground * albedo),
        unevenness=float(conditions.lamp_unevenness if scene.indoor else 0),
        headlamp=_float32(headlamp),
        glow=_float32(6 * conditions.lamp_lux * black_body(conditions.lamp_kelvin)),
        to_sun=_float32(to_sun),
        sun=_float32(sky.sun),
        zenith=_float32(sky.zenith),
        horizon=_float32(sky.horizon),
        cloud=_float32(sky.cloud),
        cloud_level=128 + 190 * clearness * (0.7 + 2.6 * clearness**2),
        cloud_offset=(rng.random(), rng.random()),
        clouds=_cloud_noise(),
        haze=_float32(haze),
        halvings_per_m=float(-np.log2(_CONTRAST_LOST_AT_VISIBILITY) / conditions.visibility_m),
        wetness=float(conditions.wetness),
        snow_cover=float(conditions.snow_cover),
        white=_float32(unit_luminance(lights.on_ground + headlamp / 100 + 1e-9 * LUMINANCE)),
    )


class _Illumination(NamedTuple):
    key_is_sun: bool
    to_key: Array
    key: Array
    overhead: Array
    on_ground: Array  # the mean illuminance of the ground


def _illumination(
    indoor: bool, conditions: Conditions, sun: Array, overcast: float, to_sun: Array, to_lamps: Array
) -> _Illumination:
    """Return the light that falls on surfaces: outdoors, in a hall that the sun shines into, or under lamps alone."""
    sky = conditions.sky_lux * black_body(9000 - 2200 * overcast)
    if not indoor:
        return _Illumination(True, to_sun, sun, sky, sky + sun * to_sun[2])
    lamps = conditions.lamp_lux * black_body(conditions.lamp_kelvin)
    if conditions.window_transmittance > 0:
        key = sun * conditions.window_transmittance
        overhead = lamps + _INDOOR_SKYLIGHT * conditions.window_transmittance * sky
        return _Illumination(True, to_sun, key, overhead, overhead + key * to_sun[2] * _SUNLIT_FLOOR)
    key = lamps * (_LAMP_KEY_FRACTION / to_lamps[2])
    overhead = lamps * (1 - _LAMP_KEY_FRACTION)
    return _Illumination(False, to_lamps, key, overhead, overhead + key * to_lamps[2])


class _Sky(NamedTuple):
    sun: Array
    zenith: Array
    horizon: Array
    cloud: Array
    haze: Array


def _sky(indoor: bool, conditions: Conditions, sun_colour: Array, overcast: float) -> _Sky:
    """Return the colours of the sky as the camera sees it, which indoors is through the windows or their blinds."""
    transmittance = max(conditions.window_transmittance, _BLINDS_TRANSMITTANCE) if indoor else 1
    sun = conditions.sun_lux * sun_colour
    luminance = transmittance * conditions.sky_lux / np.pi
    seen = luminance * conditions.sky_brightness
    horizon_colour = unit_luminance(np.array([0.86, 0.98, 1.16]) * sun_colour**0.35)
    haze_colour = unit_luminance(horizon_colour ** (1 - overcast) * np.array([1.3, 0.95, 0.55]) ** conditions.dust)
    return _Sky(
        sun=transmittance * sun,
        zenith=1.1 * seen * unit_luminance(np.array([0.42, 0.9, 1.75])),
        horizon=2.3 * seen * horizon_colour,
        cloud=seen * 1.15 * black_body(7200) + 0.17 * transmittance * sun,
        haze=haze_colour * (1.25 * luminance + 0.012 * conditions.sun_lux),
    )


def _float32(vector: Array) -> Array:
    return np.asarray(vector, np.float32)
