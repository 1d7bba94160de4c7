"""Grapevines through the year: their wood dressed in leaves and grapes, in levels of detail."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simeval.core.geometry import Array, cross, unit
from simeval.core.seeding import Rng
from simeval.worlds.meshes import Look, cards, level, tubes
from simeval.worlds.parts.limbs import Limbs
from simeval.worlds.parts.vine_wood import Habit, VineWood, vine_wood
from simeval.worlds.scene import Collider, Material, Mesh, Shape
from simeval.worlds.textures import vine as textures
from simeval.worlds.textures.objects import mottled

_LEAVES_PER_SHOOT = 5  # however short it is,
_LEAVES_PER_M = 22  # and these more as it grows, with those of its side shoots
_BUNCHES_PER_SHOOT = 0.8
_SPUR, _CANE = 0.07, 0.8  # the fractions of a shoot that pruning leaves
_KEPT_CANES = 2
_GREEN_SHOOT, _RIPE_CANE = (0.16, 0.2, 0.05), (0.2, 0.115, 0.06)
_SCORCHED = np.array([0.36, 0.29, 0.1])
_MIN_COLLIDER_RADIUS_M = 0.04


class _Detail(NamedTuple):
    pixel_m: float  # from which it is used
    leaves_per_card: int
    card_width: float  # in leaves
    trunk_sides: int
    joint_step: int


_DETAILS = (_Detail(0, 1, 1, 7, 1), _Detail(0.012, 5, 2.2, 4, 2), _Detail(0.032, 22, 4.4, 3, 4))


@dataclass(frozen=True)
class Dress:
    """A dress says how the vines of one vineyard look at one time of the year.

    `grown` is the fraction of their full length that the shoots have reached, and `fullness` the fraction of the leaves
    that are on them. A leaf's colour lies between the two `colours`, nearer to the second at a shoot's tip.
    """

    bark: Array
    colours: tuple[Array, Array]
    leaf_m: float
    sinus: float  # how deeply the leaves are lobed
    grown: float = 1.0
    fullness: float = 1.0
    scorched: float = 0.0  # the fraction of leaves that have turned yellow or brown
    is_woody: bool = False
    is_pruned: bool = False
    fruit: Array | None = None
    bunch_m: float = 0.15


class _Leaves(NamedTuple):
    centres: Array
    normals: Array
    tips: Array  # the direction from stalk to tip
    sizes_m: Array
    colours: Array
    openness: Array


def vine(rng: Rng, habit: Habit, dress: Dress) -> Shape:
    """Return a random vine, with its levels of detail and a collider for its trunk. Its wood is the same all year."""
    wood_rng, leaf_rng, fruit_rng = rng.spawn(3)
    wood = vine_wood(wood_rng, habit)
    shoots = _cut_back(wood.shoots, _pruned(habit, wood.shoots) if dress.is_pruned else dress.grown)
    leaves = _leaves(leaf_rng, habit, dress, shoots)
    bunches = _bunches(fruit_rng, dress, shoots)
    levels = []
    for detail in _DETAILS:
        meshes = _old_wood(wood, dress, detail) + _shoots(shoots, dress, detail)
        if len(leaves.centres):
            meshes.append(_leaf_cards(leaves, dress, detail))
        if detail is not _DETAILS[-1]:
            meshes += bunches
        levels.append(level(meshes, detail.pixel_m))
    return Shape(tuple(levels), (_collider(wood.trunk),))


def _collider(trunk: Limbs) -> Collider:
    spine = trunk.spines[0]
    x, y, _ = spine.mean(0).tolist()
    radius_m = max(float(trunk.radii.max()), _MIN_COLLIDER_RADIUS_M)
    half_m = float(spine[-1, 2]) / 2
    return Collider("cylinder", (radius_m, radius_m, half_m), (x, y, half_m))


def _pruned(habit: Habit, shoots: Limbs) -> Array:
    """Return the fraction of each shoot that pruning leaves: a spur, or a long cane to be tied down in spring."""
    canes = _KEPT_CANES if habit.training in ("guyot", "pergola") else 0
    return np.where(np.arange(len(shoots.spines)) < canes, _CANE, _SPUR)


def _cut_back(shoots: Limbs, fraction: Array | float) -> Limbs:
    """Return the first `fraction` of each shoot."""
    count, joints = shoots.radii.shape
    along = np.outer(np.broadcast_to(fraction, count), np.linspace(0, 1, joints)).ravel()
    points, _, _ = shoots.at(np.arange(count).repeat(joints), along)
    return Limbs(points.reshape(count, joints, 3), shoots.radii)


def _coarse(look: Look, limbs: Limbs, joint_step: int, sides: int, thickening: float = 1.0) -> Mesh:
    joints = limbs.radii.shape[1]
    kept = np.unique(np.append(np.arange(0, joints, joint_step), joints - 1))
    return tubes(look, limbs.spines[:, kept], thickening * limbs.radii[:, kept], sides, openness=0.75)


def _old_wood(wood: VineWood, dress: Dress, detail: _Detail) -> list[Mesh]:
    stringy = Material(mottled(0.4, (36, 12)))
    return [
        _coarse(Look("trunk", dress.bark, stringy, 0.3), wood.trunk, detail.joint_step, detail.trunk_sides),
        _coarse(Look("canopy", dress.bark, stringy, 0.3), wood.arms, detail.joint_step, max(detail.trunk_sides - 2, 3)),
    ]


def _shoots(shoots: Limbs, dress: Dress, detail: _Detail) -> list[Mesh]:
    """Return the shoots. Far off, a few thick ones stand for all, and only where no leaves hide them."""
    step = detail.joint_step
    if step > 1 and dress.fullness > 0.5:
        return []
    look = Look("canopy", _RIPE_CANE if dress.is_woody else _GREEN_SHOOT)
    if dress.is_pruned:
        return [_coarse(look, shoots, 2 * step, 3, 1.4)]
    few = Limbs(shoots.spines[::step], shoots.radii[::step])
    return [_coarse(look, few, 2 if dress.fullness > 0.5 else step, 3, step**0.7)]


def _leaves(rng: Rng, habit: Habit, dress: Dress, shoots: Limbs) -> _Leaves:
    """Return leaves that turn their faces outward and up to the light, and hang their tips down."""
    lengths_m = np.linalg.norm(np.diff(shoots.spines, axis=1), axis=2).sum(1)
    per_shoot = (_LEAVES_PER_SHOOT + _LEAVES_PER_M * lengths_m * dress.grown**0.5) * dress.fullness
    shoot = rng.permutation(np.arange(len(lengths_m)).repeat(np.round(per_shoot).astype(int)))
    count = len(shoot)
    along = rng.random(count) ** 1.15
    nodes, _, _ = shoots.at(shoot, along)
    sizes_m = dress.leaf_m * (1 - 0.6 * along**3) * rng.uniform(0.7, 1.25, count)
    stalks = unit(rng.normal(size=(count, 3))) * sizes_m[:, None] * rng.uniform(0.4, 1.2, (count, 1))
    centres = nodes + stalks

    outward = _outward(habit, centres, stalks)
    normals = unit(outward + rng.normal(0, 0.6, (count, 3)) + (0, 0, 0.55))
    across = cross(rng.normal(0, 0.6, (count, 3)) - (0, 0, 1), normals)
    youth = np.clip(0.15 + 0.65 * along**2 + rng.normal(0, 0.2, count), 0, 1)[:, None]
    colours = dress.colours[0] + youth * (dress.colours[1] - dress.colours[0])
    is_scorched = rng.random(count) < dress.scorched * 3 * (1 - along) ** 2
    colours[is_scorched] = _SCORCHED * rng.uniform((0.7, 0.65, 0.7), 1.1, (is_scorched.sum(), 3))
    exposure = 0.3 + 0.35 * along + 2.5 * np.einsum("ni,ni->n", stalks, outward)
    openness = np.clip(1 - dress.grown * dress.fullness * (1 - exposure), 0.15, 1)
    tones = np.exp(rng.normal(0, 0.26, (count, 1)))
    return _Leaves(centres, normals, unit(cross(normals, across)), sizes_m, colours * tones, openness)


def _outward(habit: Habit, centres: Array, stalks: Array) -> Array:
    """Return the direction out of the canopy at each leaf."""
    if habit.training == "pergola":
        return np.broadcast_to((0, 0, 0.6), centres.shape)
    sideways = (1, 1, 0) if habit.training == "goblet" else (0, 1, 0)
    return unit((centres + stalks) * sideways)


def _leaf_cards(leaves: _Leaves, dress: Dress, detail: _Detail) -> Mesh:
    """Return a card for each leaf, or for each spray of leaves at a coarser level of detail."""
    count = math.ceil(len(leaves.centres) / detail.leaves_per_card)
    centres, normals, tips, sizes_m, colours, openness = (values[:count] for values in leaves)
    widths_m = detail.card_width * sizes_m[:, None]
    if detail.leaves_per_card == 1:
        cutout = textures.leaf(dress.sinus)
    else:  # a spray stands for the leaves around its place, which must not swell the canopy
        cutout = textures.spray(dress.sinus, detail.leaves_per_card, detail.card_width)
        middle, spread = leaves.centres.mean(0), leaves.centres.std(0) + 0.05
        centres = middle + (centres - middle) * np.maximum(1 - 0.08 * widths_m / spread, 0.3)
        colours = (colours + leaves.colours.mean(0)) / 2
    look = Look("canopy", colours, Material(cutout, 0.4, 0.4))
    across = cross(tips, normals) * widths_m
    return cards(look, centres - tips * widths_m / 2, across, tips * widths_m, normals, openness[:, None])


def _bunches(rng: Rng, dress: Dress, shoots: Limbs) -> list[Mesh]:
    """Return the bunches of grapes, which hang from near the shoots' feet."""
    if dress.fruit is None:
        return []
    count = round(_BUNCHES_PER_SHOOT * len(shoots.spines))
    nodes, _, _ = shoots.at(np.arange(count), rng.uniform(0.02, 0.16, count))
    lengths_m = dress.bunch_m * rng.uniform(0.7, 1.2, (count, 1))
    tops = nodes + rng.normal(0, 0.06, (count, 3)) * (1, 1, 0.3)
    spines = tops[:, None] - (lengths_m * [0, 0.14, 0.45, 0.85, 1])[..., None] * (0, 0, 1)
    look = Look("fruit", dress.fruit, Material(textures.berries(), 0.3), 0.12)
    return [tubes(look, spines, lengths_m * [0, 0.27, 0.26, 0.15, 0], 5, openness=0.6)]
