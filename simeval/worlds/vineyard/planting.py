"""Choosing how a vineyard's vines are trained and dressed, and standing them in their rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simeval.core.geometry import Array
from simeval.core.seeding import Rng
from simeval.worlds.meshes import sheared
from simeval.worlds.parts.vine_wood import Habit
from simeval.worlds.parts.vines import Dress, vine
from simeval.worlds.plantation import Streams, plant_places
from simeval.worlds.rows import Rows
from simeval.worlds.scene import Shape
from simeval.worlds.site import Site
from simeval.worlds.vineyard.settings import USUAL_SIZES, VineyardSettings

_VARIANTS = 6
_YOUNG_VINE = 0.6  # the size of a replacement
_MIN_PERGOLA_M = 2.2  # a lower roof would leave no way under it
_CLEAR_M = 0.6  # shoots are trimmed back to this far from the alley's middle
_SLOPE_STEP = 0.2  # vines are sheared to fit the ground's gradient, in steps of this much about its mean
_PRUNED_FROM = 0.4  # of the way through the winter
_RIPE_FROM = 0.55  # of the way through the summer
_BARKS = ((0.1, 0.078, 0.062), (0.19, 0.165, 0.15), (0.15, 0.1, 0.075), (0.055, 0.047, 0.043), (0.14, 0.125, 0.12))
# The colours of old leaves and of young ones.
_SPRING_LEAVES = ((0.13, 0.21, 0.035), (0.3, 0.36, 0.06))
_SUMMER_LEAVES = ((0.072, 0.12, 0.045), (0.19, 0.25, 0.07))
_AUTUMN_LEAVES = {"red": ((0.24, 0.045, 0.025), (0.34, 0.2, 0.04)), "white": ((0.4, 0.28, 0.04), (0.3, 0.3, 0.05))}
_RIPE_GRAPES = {"red": (0.04, 0.035, 0.07), "white": (0.3, 0.3, 0.08)}
_GREEN_GRAPES = (0.14, 0.22, 0.06)


def plant_spacing_m(settings: VineyardSettings) -> float:
    """Return the distance between the vines of a row, which is the usual one unless the settings give it."""
    return settings.plant_spacing_m or USUAL_SIZES[settings.training].plant_spacing_m


def sample_habit(rng: Rng, settings: VineyardSettings, rows: Rows) -> Habit:
    """Return how the vines are trained. Their trunks thicken and twist with age."""
    usual = USUAL_SIZES[settings.training]
    height, share, girth, crookedness = rng.uniform((0.87, -1, 0.75, 0.5), (1.13, 1, 1.25, 1.5))
    canopy_height_m = settings.canopy_height_m or height * usual.canopy_height_m
    is_roof = settings.training == "pergola"
    if is_roof:
        canopy_height_m = max(canopy_height_m, _MIN_PERGOLA_M)
    trunk_share = usual.trunk_share + 0.2 * share * min(usual.trunk_share, 1 - usual.trunk_share)
    maturity = 1 - np.exp(-settings.age_years / 22)
    return Habit(
        settings.training,
        trunk_height_m=trunk_share * canopy_height_m,
        canopy_height_m=canopy_height_m,
        span_m=plant_spacing_m(settings),
        reach_m=rows.spacing_m / 2 - (0 if is_roof else _CLEAR_M),
        trunk_radius_m=(0.008 + 0.028 * maturity) * girth * (1.5 if settings.training == "goblet" else 1),
        crookedness=crookedness * (0.6 + maturity),
        vigour=0.55 + 0.9 * settings.vigour,
    )


def _sample_dress(rng: Rng, settings: VineyardSettings) -> Dress:
    """Return how the vines look, `season_progress` of the way through their season."""
    progress = settings.season_progress
    shade = settings.leaf_tint * np.exp(rng.normal(0, 0.17) + rng.normal(0, (0.11, 0.03, 0.22)))

    def colours(start: ArrayLike, end: ArrayLike, fraction: float) -> tuple[Array, Array]:
        old, young = shade * (np.multiply(start, 1 - fraction) + np.multiply(end, fraction))
        return old, young

    summer = Dress(
        bark=rng.choice(_BARKS) * rng.uniform(0.8, 1.4),
        colours=colours(_SPRING_LEAVES, _SUMMER_LEAVES, min(0.65 + progress, 1)),
        leaf_m=rng.uniform(0.11, 0.17),
        sinus=rng.choice([0.0, 0.15, 0.4]),
        fruit=np.array(_RIPE_GRAPES[settings.grapes]),
    )
    if settings.season == "blossom":
        return replace(
            summer,
            colours=colours(_SPRING_LEAVES, _SUMMER_LEAVES, 0.65 * progress**2),
            leaf_m=summer.leaf_m * (0.45 + 0.5 * progress**0.7),
            grown=0.09 + 0.56 * progress**1.3,
            fruit=None,
        )
    if settings.season == "autumn":
        turned = colours(_SUMMER_LEAVES, _AUTUMN_LEAVES[settings.grapes], min(0.25 + 1.1 * progress, 1))
        fruit = summer.fruit if progress < 0.5 else None
        return replace(
            summer, colours=turned, fullness=1 - 0.75 * progress**2, scorched=0.2, is_woody=True, fruit=fruit
        )
    if settings.season == "winter":
        return replace(summer, fullness=0, is_woody=True, is_pruned=progress >= _PRUNED_FROM, fruit=None)
    is_ripe = progress >= _RIPE_FROM
    return replace(
        summer,
        grown=min(0.65 + progress, 1),
        scorched=0.06 * progress**2,
        is_woody=is_ripe,
        fruit=summer.fruit if is_ripe else np.array(_GREEN_GRAPES),
        bunch_m=min(0.08 + 0.15 * progress, 0.17),
    )


def plant_vines(site: Site, streams: Streams, settings: VineyardSettings, rows: Rows, habit: Habit) -> None:
    """Plant the vines, with gaps where some have died, and a few young replacements."""
    rng = streams("vines")
    dress = _sample_dress(streams("dress"), settings)
    points = plant_places(rows, habit.span_m)
    points += rng.normal(0, (0.05, 0.015), points.shape)
    fate = rng.random(len(points))  # the lowest are missing, and the highest replanted
    yaws = rows.heading(points[:, 0]) + np.pi * rng.integers(2, size=len(points))
    scales = np.where(fate > 1 - settings.gaps / 2, _YOUNG_VINE, 1) * rng.uniform(0.95, 1.05, len(points))
    tints = np.exp(rng.normal(0, 0.08, (len(points), 1)) + rng.normal(0, 0.035, (len(points), 3)))
    variants = rng.integers(_VARIANTS, size=len(points))
    shade_m = habit.reach_m if habit.training == "pergola" else 0.6
    shelter = (shade_m, 0.1 + 0.35 * dress.grown * dress.fullness)
    for index, stream in enumerate(rng.spawn(_VARIANTS)):
        own = np.flatnonzero((fate >= settings.gaps) & (variants == index))
        for shape, fitted in fit_to_slope(site, vine(stream, habit, dress), points[own], yaws[own]):
            chosen = own[fitted]
            site.place(shape, points[chosen], yaws[chosen], scales[chosen], tints[chosen], shelter=shelter, sheltered=0)


def fit_to_slope(site: Site, shape: Shape, points: Array, yaws: Array) -> list[tuple[Shape, Array]]:
    """Return copies of a shape that stand upright and spread parallel to the ground, each with a mask of its points."""
    if not len(points):
        return []
    gradients = site.gradients(points, yaws, reach_m=3.0)
    typical = np.sign(gradients) * np.abs(gradients).mean(0)
    typical[:, np.abs(typical[0]) < _SLOPE_STEP / 4] = 0
    rounded = typical + _SLOPE_STEP * np.round((gradients - typical) / _SLOPE_STEP)
    distinct, which = np.unique(rounded, axis=0, return_inverse=True)
    return [(sheared(shape, gradient), which.ravel() == index) for index, gradient in enumerate(distinct)]
