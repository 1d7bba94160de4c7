"""The skeleton of a plant, grown a generation of limbs at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from simeval.core.geometry import Array, cross, unit

_GOLDEN_ANGLE = 2.4  # between one limb and the next around their parent
_MIN_RADIUS_M = 0.005


@dataclass(frozen=True)
class Limbs:
    """These limbs are one generation of a plant's branches, as polylines with a radius at each joint."""

    spines: Array  # (limbs, joints, 3)
    radii: Array  # (limbs, joints)

    def at(self, limb: Array, along: Array) -> tuple[Array, Array, Array]:
        """Return the point, heading and radius at the fraction `along` of each `limb`."""
        place = along * (self.spines.shape[1] - 1.0001)
        joint = place.astype(int)
        rest = place % 1
        start = self.spines[limb, joint]
        run = self.spines[limb, joint + 1] - self.spines[limb, joint]
        return start + rest[:, None] * run, unit(run), self.radii[limb, joint]


def grow(
    rng: np.random.Generator,
    feet: ArrayLike,
    headings: ArrayLike,
    lengths: ArrayLike,
    radii: ArrayLike,
    *,
    rise: float = 0.0,
    wander: float = 0.15,
    taper: float = 0.3,
    joints: int = 4,
) -> Limbs:
    """Return limbs that bend up by `rise` (or droop), wander, and thin to `taper` of their first radius."""
    start = np.reshape(headings, (-1, 1, 3))
    turns = rng.normal(0, wander, (len(start), joints - 1, 3)) + np.array([0, 0, rise / joints])
    steps = unit(start + turns.cumsum(1)) * np.reshape(lengths, (-1, 1, 1)) / (joints - 1)
    spines = np.reshape(feet, (-1, 1, 3)) + np.concatenate([np.zeros_like(steps[:, :1]), steps.cumsum(1)], 1)
    return Limbs(spines, np.broadcast_to(np.reshape(radii, (-1, 1)) * np.linspace(1, taper, joints), spines.shape[:2]))


def branch(
    rng: np.random.Generator,
    parents: Limbs,
    count: int,
    span: tuple[float, float],
    angle: float,
    lengths: tuple[float, float],
    *,
    rise: float = 0.0,
    wander: float = 0.2,
    thickness: float = 0.55,
    joints: int = 4,
) -> Limbs:
    """Return `count` limbs from each parent, spiralling over its `span`, with `lengths` from lowest to highest."""
    limb, order = np.divmod(np.arange(len(parents.spines) * count), count)
    fraction = (order + rng.random(len(limb))) / count
    feet, along, radii = parents.at(limb, span[0] + fraction * (span[1] - span[0]))
    first = unit(cross(along, (0.8, 0.6, 0.01)))
    turn = (_GOLDEN_ANGLE * order + 1.3 * limb + rng.normal(0, 0.35, len(limb)))[:, None]
    lean = angle * rng.uniform(0.75, 1.2, (len(limb), 1))
    headings = along * np.cos(lean) + (first * np.cos(turn) + cross(along, first) * np.sin(turn)) * np.sin(lean)
    length = (lengths[0] + fraction * (lengths[1] - lengths[0])) * rng.uniform(0.7, 1.2, len(limb))
    return grow(
        rng,
        feet,
        headings,
        length,
        np.maximum(radii * thickness, _MIN_RADIUS_M),
        rise=rise,
        wander=wander,
        joints=joints,
    )
