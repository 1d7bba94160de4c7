"""Trees and bushes: a skeleton of limbs, with sprigs of leaves on it, in levels of detail."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from simeval.core.geometry import Array, cross, direction, unit
from simeval.core.seeding import Rng
from simeval.worlds.meshes import Look, cards, ellipsoids, level, tubes
from simeval.worlds.parts.limbs import Limbs, branch, grow
from simeval.worlds.scene import Collider, Material, Mesh, Shape
from simeval.worlds.textures.foliage import leaves
from simeval.worlds.textures.objects import bark

_UP = (0, 0, 1)
_ROOT = (0, 0, -0.15)
_LEVELS = 4  # of detail
_CARD_GROWTH = 1.9  # from each level to the next, cards are this many times wider,
_CARD_THINNING = 3.7  # and this many times fewer
_MIN_CARDS = 8
_MIN_CARD_PX = 16  # a coarser level takes over where cards would be smaller
_LEVELS_WITH_FRUIT = 2
_SPRIGS_PER_FRUIT = 9
_SPRIG_RISE = 0.4  # how far the leaves reach above the highest twig, in sprigs
_MAX_EXTRA_SPRIGS = 3  # a stretched tree has at most this many times its form's sprigs


def _vase(rng: Rng) -> list[Limbs]:
    trunk = grow(rng, _ROOT, _UP, rng.uniform(0.8, 1.1), 0.1, wander=0.06, taper=0.8)
    scaffolds = branch(rng, trunk, 5, (0.75, 1), 0.9, (2.3, 2.5), rise=1.3, wander=0.12, joints=5)
    limbs = branch(rng, scaffolds, 7, (0.2, 1), 1.0, (1.1, 0.7), rise=0.1)
    return [trunk, scaffolds, limbs, branch(rng, limbs, 4, (0.2, 1), 0.8, (0.5, 0.4), joints=2)]


def _spindle(rng: Rng) -> list[Limbs]:
    trunk = grow(rng, _ROOT, _UP, rng.uniform(3, 3.5), 0.04, wander=0.02, joints=6)
    limbs = branch(rng, trunk, 28, (0.22, 1), 1.35, (0.8, 0.25), rise=-0.4, thickness=0.35)
    return [trunk, limbs, branch(rng, limbs, 3, (0.2, 1), 0.8, (0.25, 0.2), joints=2)]


def _vine(rng: Rng) -> list[Limbs]:
    trunk = grow(rng, _ROOT, _UP, 0.95, 0.035, wander=0.12, taper=0.8, joints=5)
    cordons = grow(rng, trunk.spines[0, -1], [(1, 0, 0), (-1, 0, 0)], 0.75, 0.022, wander=0.05, taper=0.6)
    feet = cordons.at(np.arange(20) % 2, rng.random(20))[0]
    headings = np.array(_UP) + rng.normal(0, 0.13, (20, 3))
    return [trunk, cordons, grow(rng, feet, headings, rng.uniform(0.6, 1.25, 20), 0.006, wander=0.1)]


def _olive(rng: Rng) -> list[Limbs]:
    trunk = grow(rng, _ROOT, _UP, rng.uniform(1, 1.4), 0.22, wander=0.18, taper=0.7, joints=5)
    scaffolds = branch(rng, trunk, 5, (0.7, 1), 0.85, (2.2, 2.6), rise=0.6, wander=0.22, joints=5)
    limbs = branch(rng, scaffolds, 8, (0.3, 1), 1.0, (1.3, 0.9), rise=-0.3)
    return [trunk, scaffolds, limbs, branch(rng, limbs, 4, (0.3, 1), 0.8, (0.6, 0.5), rise=-1, joints=2)]


def _broadleaf(rng: Rng) -> list[Limbs]:
    trunk = grow(rng, _ROOT, _UP, rng.uniform(9, 13), rng.uniform(0.16, 0.26), wander=0.04, taper=0.2, joints=7)
    limbs = branch(rng, trunk, 18, (rng.uniform(0.12, 0.3), 1), 1.15, (4.2, 1.9), rise=0.6, thickness=0.4)
    return [trunk, limbs, branch(rng, limbs, 6, (0.3, 1), 0.8, (1.6, 1.1), joints=3)]


def _slender(rng: Rng) -> list[Limbs]:
    trunk = grow(rng, _ROOT, _UP, rng.uniform(11, 16), rng.uniform(0.08, 0.16), wander=0.035, taper=0.2, joints=7)
    limbs = branch(rng, trunk, 14, (rng.uniform(0.3, 0.5), 1), 0.9, (2.8, 1.3), rise=0.6, thickness=0.35)
    return [trunk, limbs, branch(rng, limbs, 4, (0.3, 1), 0.8, (1.2, 0.8), joints=3)]


def _conifer(rng: Rng) -> list[Limbs]:
    trunk = grow(rng, _ROOT, _UP, rng.uniform(10, 14), 0.18, wander=0.01, taper=0.08, joints=6)
    return [trunk, branch(rng, trunk, 70, (0.12, 1), 1.55, (2.7, 0.2), rise=-0.2, wander=0.06, thickness=0.2, joints=3)]


def _bush(rng: Rng) -> list[Limbs]:
    headings = direction(rng.uniform(0, 7, 10), rng.uniform(0.25, 1.5, 10))
    stems = grow(rng, _ROOT, headings, rng.uniform(0.9, 1.8, 10), 0.016, rise=0.2)
    return [stems, branch(rng, stems, 5, (0.15, 1), 0.8, (0.6, 0.4), joints=2)]


@dataclass(frozen=True)
class Form:
    """A form is a kind of tree or bush.

    Its leaves are on `sprigs` cards, each `sprig_m` wide. A wide card holds a spray of several sprigs, whose width
    is a sprig's doubled `doublings` times.
    """

    skeleton: Callable[[Rng], list[Limbs]]
    leaf: str
    sprigs: int
    sprig_m: float
    crown_m: float  # radius
    doublings: int = 0
    evergreen: bool = False


FORMS = {
    "vase": Form(_vase, "broad", 1000, 0.42, 2.0),
    "spindle": Form(_spindle, "broad", 420, 0.36, 0.8),
    "vine": Form(_vine, "round", 190, 0.46, 0.7),
    "olive": Form(_olive, "narrow", 560, 0.7, 2.4, doublings=1, evergreen=True),
    "broadleaf": Form(_broadleaf, "broad", 800, 1.0, 4.2, doublings=1),
    "slender": Form(_slender, "broad", 330, 0.95, 2.6, doublings=1),
    "conifer": Form(_conifer, "needles", 520, 1.0, 2.6, doublings=1, evergreen=True),
    "bush": Form(_bush, "broad", 170, 0.62, 1.3, doublings=1),
}


@dataclass(frozen=True)
class Foliage:
    """Foliage says how a plant is dressed.

    `kind` replaces its form's leaves, and each sprig's colour lies between the two `colours`.
    """

    colours: tuple[Array, Array]
    kind: str | None = None
    fullness: float = 1.0
    fruit: Array | None = None


def tree(rng: Rng, name: str, foliage: Foliage, label: str = "tree", height_m: float | None = None) -> Shape:
    """Return a random tree or bush of the form `name`, with its levels of detail and a collider for its trunk.

    With `height_m`, its limbs are stretched or squashed to that height, and its leaves keep their size and density.
    """
    form = FORMS[name]
    wood_rng, leaf_rng = rng.spawn(2)
    skeleton = form.skeleton(wood_rng)
    stretch = 1.0
    if height_m:
        top_m = max(limbs.spines[..., 2].max() for limbs in skeleton)
        stretch = (height_m - _SPRIG_RISE * form.sprig_m) / top_m
        skeleton = [Limbs(limbs.spines * (1, 1, stretch), limbs.radii) for limbs in skeleton]
    wood = Look(label, np.array([0.115, 0.095, 0.075]) * wood_rng.uniform(0.6, 1.6), Material(bark()), 0.6)
    count = round(form.sprigs * foliage.fullness * min(stretch, _MAX_EXTRA_SPRIGS))
    bearing = skeleton[-1]
    feet, along, _ = bearing.at(leaf_rng.integers(len(bearing.spines), size=count), leaf_rng.uniform(0.1, 1, count))
    levels = []
    for step in range(_LEVELS):
        size_m = form.sprig_m * _CARD_GROWTH**step
        meshes = _wood(wood, skeleton, step, is_bare=foliage.kind == "bare")
        kept = max(round(count / _CARD_THINNING**step), _MIN_CARDS)
        meshes.append(_crown(leaf_rng, form, foliage, _part(label, "canopy"), (feet, along), kept, step, size_m))
        if foliage.fruit is not None and step < _LEVELS_WITH_FRUIT:
            fruit = Look(_part(label, "fruit"), foliage.fruit, Material(gloss=0.5))
            centres = feet[: count // _SPRIGS_PER_FRUIT] * (1.06, 1.06, 1) - (0, 0, 0.07)
            meshes.append(ellipsoids(fruit, centres, 0.04, 6 - 2 * step))
        pixel_m = size_m / _CARD_GROWTH / _MIN_CARD_PX if step else 0
        levels.append(level(meshes, pixel_m))
    radius = float(skeleton[0].radii.max()) if name != "bush" else 0.5
    return Shape(tuple(levels), (Collider("cylinder", (radius, radius, 0.6), (0, 0, 0.6)),))


def _wood(look: Look, skeleton: list[Limbs], step: int, is_bare: bool) -> list[Mesh]:
    """Return the limbs at one level of detail. Each level drops the finest generation, but a bare tree keeps two."""
    min_generations = 2 if is_bare and step < _LEVELS - 1 else 1
    generations = skeleton[: max(len(skeleton) - step, min_generations)]
    meshes = []
    for order, limbs in enumerate(generations):
        mesh = tubes(look, limbs.spines, limbs.radii, max(8 - 3 * order - 2 * step, 3), openness=0.65 - 0.1 * order)
        meshes.append(replace(mesh, label=_part(look.label, "canopy" if order else "trunk")))
    return meshes


def _part(label: str, part: str) -> str:
    """Return the fine label of a part of a tree. The parts of a bush have none."""
    return part if label == "tree" else label


def _crown(
    rng: Rng,
    form: Form,
    foliage: Foliage,
    label: str,
    shoots: tuple[Array, Array],
    count: int,
    step: int,
    size_m: float,
) -> Mesh:
    """Return the leaves at one level of detail, as cards on the first `count` of the shoots' points and headings."""
    centre, spread = shoots[0].mean(0), shoots[0].std(0) + 0.1
    feet, along = (values[:count] for values in shoots)
    offset = (feet - centre) / spread
    outward = unit(offset / spread)
    up = unit(along + 0.6 * outward + rng.normal(0, 0.55, (count, 3)) - (0, 0, 0.25))
    across = unit(cross(up, outward + rng.normal(0, 0.6, (count, 3)) + (0, 0, 0.3)))
    size = np.minimum(size_m, 3.6 * spread.prod() ** (1 / 3)) * rng.uniform(0.8, 1.2, (count, 1))
    if step:  # a large card stands for many sprigs around its place, which must not swell the crown
        feet = centre + (feet - centre) * np.maximum(1 - 0.1 * size / spread, 0.3) - up * size * 0.45
    mixture = np.clip(rng.normal(0.5, 0.25, (count, 1)) + 0.25 * np.sin(offset @ (1.5, 1.1, 1.9))[:, None], 0, 1)
    colours = foliage.colours[0] + mixture * (foliage.colours[1] - foliage.colours[0])
    openness = np.clip(
        0.42 + 0.13 * offset[:, 2:] + 0.3 * (np.linalg.norm(offset, axis=1, keepdims=True) - 1.4), 0.1, 1
    )
    kind = foliage.kind or form.leaf
    material = Material(leaves(kind, min(form.doublings + step, 3)), 0.22, 0.05 if kind == "bare" else 0.3)
    normals = unit(outward + rng.normal(0, 0.35, (count, 3)) + (0, 0, 0.55))
    return cards(Look(label, colours, material), feet, across * size, up * size, normals, openness)
