"""What the outdoor worlds share: the land, its colours through the year, its grass, and the horizon."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.ndimage import map_coordinates

from simeval.core.geometry import Array, direction, smoothstep
from simeval.core.labels import OFFROAD
from simeval.core.seeding import Rng
from simeval.core.settings import Settings
from simeval.worlds.generator import Description
from simeval.worlds.noise import fractal_noise
from simeval.worlds.parts.trees import FORMS, Foliage, tree
from simeval.worlds.parts.undergrowth import clump
from simeval.worlds.scene import Layer, Material, Shape, Terrain
from simeval.worlds.site import Site
from simeval.worlds.textures import ground

Season = Literal["blossom", "summer", "autumn", "winter"]
DESCRIPTION = Description(
    classes=OFFROAD,
    objects={
        "person": "obstacle",
        "crate": "obstacle",
        "ladder": "obstacle",
        "post": "obstacle",
        "tractor": "obstacle",
        "car": "obstacle",
        "barrel": "obstacle",
        "bucket": "obstacle",
        "cone": "obstacle",
        "bale": "obstacle",
        "sign": "obstacle",
        "barrier": "obstacle",
        "cabin": "obstacle",
        "log": "log",
        "rock": "rock",
        "shed": "building",
    },
)
_HORIZON_M = 900  # how far the terrain reaches beyond the mapped ground
_OPEN_LAND = 2.0  # without woods, trees grow only where their noise is this many deviations higher
_TALL_GRASS_M = 0.3
_SHORT_CLUMPS_PER_M2, _TALL_CLUMPS_PER_M2 = 4.0, 2.6
_WET_TINT = 0.55  # of the ground beside water
_SILT = np.array([2.7, 2.25, 1.45])  # the colour of the muddiest water, as a multiple of the soil's
# The size of each shape's hollows as a multiple of a pool's.
_HOLLOW_SIZES = {"pools": 1.0, "potholes": 0.35, "ruts": 1.6, "ditches": 2.0}
_CHANNEL_DEPTH_PER_M = 5  # how steeply ruts and ditches fall, in deviations of the hollows' noise
_DITCH_M = 0.35  # from the track's edge to a ditch's middle
_MIN_CLUMP_ROOM_M = 0.08  # from the grass's edge
_WARMEST = np.array([1.4, 1, 0.6])  # the RGB factors at a warmth of 1

_Brightness = Annotated[float, Field(ge=0.2, le=3)]
_Warmth = Annotated[float, Field(ge=-1, le=1)]


class Outdoors(Settings):
    """These are the settings that all outdoor worlds share."""

    season: Season = "summer"
    speed_mps: float = Field(1.0, ge=0, le=15)
    roughness_m: float = Field(0.015, ge=0, le=0.1)
    grass_height_m: float = Field(0.12, ge=0.03, le=0.6)
    dryness: float = Field(0.2, ge=0, le=1)
    puddles: float = Field(0.03, ge=0, le=0.4)
    puddle_shape: Literal["pools", "potholes", "ruts", "ditches"] = "pools"
    muddiness: float = Field(0, ge=0, le=1)
    obstacles_per_100m: float = Field(12, ge=0, le=100)
    soil_brightness: _Brightness = 1
    soil_warmth: _Warmth = 0
    grass_brightness: _Brightness = 1
    grass_warmth: _Warmth = 0
    leaf_brightness: _Brightness = 1
    leaf_warmth: _Warmth = 0

    @property
    def soil_tint(self) -> Array:
        """Return the RGB factors on the colour of bare ground."""
        return self.soil_brightness * _WARMEST**self.soil_warmth

    @property
    def grass_tint(self) -> Array:
        """Return the RGB factors on the season's colour of grass."""
        return self.grass_brightness * _WARMEST**self.grass_warmth

    @property
    def leaf_tint(self) -> Array:
        """Return the RGB factors on the season's colour of foliage."""
        return self.leaf_brightness * _WARMEST**self.leaf_warmth


_LEAVES = {
    "blossom": ((0.075, 0.135, 0.03), (0.14, 0.2, 0.045)),
    "summer": ((0.04, 0.068, 0.03), (0.09, 0.125, 0.048)),
    "autumn": ((0.11, 0.115, 0.03), (0.32, 0.15, 0.035)),
    "winter": ((0.085, 0.065, 0.05), (0.14, 0.11, 0.085)),
}
_EVERGREENS = {
    "olive": ((0.07, 0.095, 0.055), (0.15, 0.18, 0.115)),
    "conifer": ((0.022, 0.045, 0.024), (0.05, 0.08, 0.035)),
}
_SOILS = ((0.24, 0.19, 0.145), (0.27, 0.2, 0.165), (0.23, 0.215, 0.19), (0.3, 0.255, 0.19), (0.17, 0.135, 0.105))
_GRAVELS = ((0.25, 0.24, 0.23), (0.3, 0.275, 0.24), (0.19, 0.19, 0.195), (0.28, 0.235, 0.21))
_STRAW = (0.24, 0.205, 0.11)
_DRY_GRASS = {"blossom": _STRAW, "summer": _STRAW, "autumn": (0.2, 0.125, 0.085), "winter": (0.125, 0.095, 0.075)}
_EXTRA_DRYNESS = {"blossom": -0.05, "summer": 0, "autumn": 0.5, "winter": 0.65}
_FALLEN_LEAVES = {"blossom": 0, "summer": 0, "autumn": 1400, "winter": 500}


@dataclass(frozen=True)
class Palette:
    """A palette holds one scene's colours in its season, and makes its foliage and its layers of ground."""

    season: Season
    grass: Array
    soil: Array
    gravel: Array
    streaked: bool  # whether bare ground has streaks along the track
    grain_m: float  # how often its texture repeats
    muddiness: float
    leaf_tint: Array

    @classmethod
    def sample(cls, rng: Rng, settings: Outdoors) -> "Palette":
        """Return a random palette for the settings' season and dryness."""
        dryness = min(1, 0.6 * settings.dryness + _EXTRA_DRYNESS[settings.season])
        green = np.array([0.09, 0.135, 0.055]) * np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.07, 3))
        return cls(
            settings.season,
            grass=(green + dryness * (_DRY_GRASS[settings.season] - green)) * settings.grass_tint,
            soil=rng.choice(_SOILS) * rng.uniform(0.85, 1.15) * settings.soil_tint,
            gravel=rng.choice(_GRAVELS) * rng.uniform(0.85, 1.15) * settings.soil_tint,
            streaked=rng.random() < 0.55,
            grain_m=rng.uniform(1.6, 3),
            muddiness=settings.muddiness,
            leaf_tint=settings.leaf_tint,
        )

    def foliage(self, rng: Rng, form: str) -> Foliage:
        """Return the foliage that a form of tree has in this season, in a random shade."""
        shift = self.leaf_tint * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.05, 3))
        turning = rng.random()
        first, second = np.multiply(_EVERGREENS.get(form, _LEAVES[self.season]), shift)
        if FORMS[form].evergreen or self.season == "summer":
            return Foliage((first, second))
        if self.season == "autumn":
            return Foliage((first, second * (1, 0.55 + 0.9 * turning, 1)), fullness=0.7)
        return Foliage((first, second), "bare" if self.season == "winter" else None, 0.75)

    @property
    def fallen_leaves(self) -> int:
        """Return about how many fallen leaves lie on one tile of the ground's texture."""
        return _FALLEN_LEAVES[self.season]

    def meadow(self) -> Layer:
        """Return a layer of grass."""
        return Layer("grass", Material(ground.grass(self.fallen_leaves)), tuple(self.grass), 1.8)

    def bare(self, kind: str, label: str = "road") -> Layer:
        """Return a layer of bare ground, of one of the kinds that `ground.soil` paints."""
        colours = {"gravel": self.gravel, "asphalt": 0.6 * self.gravel**1.1, "earth": 0.75 * self.soil}
        texture = ground.soil(kind, self.fallen_leaves * (4 if kind == "earth" else 1), self.streaked)
        colour = tuple(colours.get(kind, self.soil))
        return Layer(label, Material(texture), colour, self.grain_m, along_track=True, fraying=110)

    def water(self) -> Layer:
        """Return a layer of standing water, which is dark when clear and takes the soil's colour when muddy."""
        colour = self.soil * (0.3 + self.muddiness * (_SILT - 0.3))
        ripples = ground.ripples(self.fallen_leaves // 3, 0.3 if self.muddiness < 0.4 else 0.08)
        return Layer("water", Material(ripples, gloss=1), tuple(colour), 1.5, fraying=20)


def shape_land(site: Site, rng: Rng, heights: Array, step_m: float, roughness_m: float) -> None:
    """Set the terrain from a map of heights, with bumps on it, and hills around it out to the horizon."""
    axes = []
    for low, high in zip(site.low, site.high, strict=True):
        core = np.arange(low, high, step_m)
        outer = np.geomspace(2, _HORIZON_M, 24)
        axes.append(np.concatenate([low - outer[::-1], core, core[-1] + outer]))
    x, y = np.meshgrid(*axes)
    near = map_coordinates(
        heights, [(y - site.low[1]) / site.texel_m, (x - site.low[0]) / site.texel_m], order=1, mode="nearest"
    )
    away = np.hypot(x - np.clip(x, site.low[0], site.high[0]), y - np.clip(y, site.low[1], site.high[1]))
    ridges = map_coordinates(fractal_noise(rng, (64, 64), 14, 3), [y / 30, x / 30], order=1, mode="grid-wrap")
    hills = rng.uniform(8, 35) * smoothstep(30, 500, away) * np.maximum(1 + 0.7 * ridges, 0)
    bumps = roughness_m * fractal_noise(rng, x.shape, 2.5 / step_m, 2, 0.7)
    site.terrain = Terrain(axes[0], axes[1], near + hills + bumps)


def puddle_map(
    site: Site, rng: Rng, settings: Outdoors, pool_m: tuple[float, float], track: Array, off_rut: Array
) -> Array:
    """Return a map of roughly how many metres each texel lies inside the puddles, which lie on the track.

    `track` is a map of metres inside the track, and `off_rut` one of metres from the nearest wheel's line. `pool_m`
    is a pool's size along y and along x.
    """
    size = _HOLLOW_SIZES[settings.puddle_shape]
    hollows = site.noise(rng, (size * pool_m[0], size * pool_m[1]), 2, 0.35)
    if settings.puddle_shape == "ruts":
        hollows = hollows - _CHANNEL_DEPTH_PER_M * off_rut
    elif settings.puddle_shape == "ditches":
        hollows = hollows - _CHANNEL_DEPTH_PER_M * np.abs(track - _DITCH_M)
    on_track = hollows[::3, ::3][track[::3, ::3] > 0]
    if not settings.puddles or not on_track.size:
        return np.full(site.shape, -99, np.float32)
    level = np.float32(np.quantile(on_track, 1 - settings.puddles))
    return np.minimum(0.5 * min(size, 1) * (hollows - level), track)


def wet_banks(site: Site, water: Array, width_m: float) -> None:
    """Darken the water, and the ground within `width_m` of it. `water` is a map of metres inside its edge."""
    site.tint(smoothstep(-width_m, 0, water), _WET_TINT)


def mottle_grass(site: Site, rng: Rng, grassy: Array) -> None:
    """Tint the ground with lush and dry patches, where the map `grassy` is 1."""
    site.tint(site.noise(rng, 7, 5, 0.7) * grassy, (1.15, 1.07, 1.08))
    site.tint(site.noise(rng, 1.2, 3, 0.8) * grassy, 1.07)


def scatter_grass(
    site: Site,
    rng: Rng,
    palette: Palette,
    room_m: Array,
    probability: ArrayLike,
    height_m: float,
    kinds: tuple[str, ...] = ("grass", "grass"),
    label: str = "grass",
) -> None:
    """Scatter clumps of grass or weeds, smaller where the map `room_m` says that the grass's edge is near."""
    per_m2 = _SHORT_CLUMPS_PER_M2 if height_m < _TALL_GRASS_M else _TALL_CLUMPS_PER_M2
    points = site.scatter(rng, per_m2, np.where(room_m > _MIN_CLUMP_ROOM_M, probability, 0))
    scale = np.clip(0.3 + 1.6 * site.read(room_m, points), 0, 1) * rng.uniform(0.75, 1.25, len(points))
    tints = 1.1 * palette.grass * site.tint_at(points) * np.exp(rng.normal(0, 0.08, (len(points), 1)))
    clumps = [clump(rng, kind, height_m, label) for kind in kinds]
    site.place_among(rng, clumps, points, scale, tints, sheltered=1, upright=False)


def make_plants(rng: Rng, palette: Palette, forms: tuple[str, ...], label: str = "tree") -> list[Shape]:
    """Return a tree or a bush of each form, in the palette's foliage."""
    return [
        tree(stream, form, palette.foliage(stream, form), label)
        for stream, form in zip(rng.spawn(len(forms)), forms, strict=True)
    ]


def place_plants(
    site: Site,
    rng: Rng,
    shapes: list[Shape],
    points: Array,
    scales: tuple[float, float],
    shelter: tuple[float, float] | None,
) -> None:
    """Place one of the plants at each point, at a random scale within `scales` and in a random tint."""
    tints = np.exp(rng.normal(0, 0.15, (len(points), 1)) + rng.normal(0, 0.05, (len(points), 3)))
    site.place_among(rng, shapes, points, rng.uniform(*scales, len(points)), tints, shelter=shelter, sheltered=0.3)


def plant_horizon(site: Site, rng: Rng, trees: list[Shape], woods: float = 1.0) -> None:
    """Plant tree lines and woods beyond the mapped ground, with wider gaps as `woods` falls from 1 to 0.

    Farther trees are larger, and each stands for several.
    """
    centre, half = np.add(site.high, site.low) / 2, np.subtract(site.high, site.low) / 2
    for beyond_m, count, size in ((8, 330, 0.75), (45, 380, 1.0), (130, 420, 1.5), (300, 480, 2.4)):
        around = rng.uniform(0, 2 * np.pi, count)
        gaps = fractal_noise(rng, (2, 360), (2, 40), 2)[0, np.degrees(around).astype(int)]
        heading = direction(around, 0)[:, :2]
        reach = 1 / np.abs(heading / half).max(1) + beyond_m * rng.uniform(0.6, 1.4, count)
        threshold = 0.2 if beyond_m < 50 else -0.6  # the near lines have more gaps
        points = (centre + heading * reach[:, None])[gaps > threshold + _OPEN_LAND * (1 - woods)]
        place_plants(site, rng, trees, points, (0.6 * size, 1.2 * size), None)
