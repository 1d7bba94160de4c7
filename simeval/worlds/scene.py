"""The parts of a scene, which is one immutable sample of a world and knows no engine.

Lengths are in metres, and colours are linear RGB. Openness is the ambient occlusion factor: the fraction of the sky's
light that reaches a point.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simeval.core.geometry import Array
from simeval.core.label_set import LabelSet
from simeval.worlds.rows import Rows

Colour = tuple[float, float, float]
TEXEL_ONE = 128  # the value of a texel that leaves a colour as it is
COVER_THRESHOLD = 127.5  # a layer of ground shows where its cover channel is above this
MAX_GROUND_LAYERS = 5
ROLLING_DECAY_PER_S = 1.3  # a rolling body's speed goes as exp(-decay * time)


@dataclass(frozen=True, eq=False)
class Texture:
    """A texture is a repeating image, (S, S, 4) uint8, with S a power of two up to 512.

    RGB multiplies a colour by (value / 128) squared. Alpha is relief: above 128 the texel leans toward the light, and
    below it away. On cards, alpha 0 is a hole.
    """

    texels: Array


@dataclass(frozen=True)
class Material:
    """A material says how a surface takes light.

    `gloss`, `translucency` and `glow` run from 0 to 1. A gloss of 1 is a level mirror, as still water is.
    """

    texture: Texture | None = None
    gloss: float = 0.0
    translucency: float = 0.0
    glow: float = 0.0


@dataclass(frozen=True, eq=False)
class Mesh:
    """A mesh holds faces of one class and material.

    A face is a triangle, seen from the side that its normals point to unless `two_sided`. In a mesh of `cards` it is
    the parallelogram on its first corner's two edges, seen from both sides, with its texture's holes cut out.
    """

    corners: Array  # (F, 3, 3) float32
    normals: Array  # (F, 3, 3)
    uv: Array  # (F, 3, 2)
    openness: Array  # (F, 3), at each corner
    colours: Array  # (F, 3)
    label: str
    material: Material = Material()
    cards: bool = False
    two_sided: bool = False

    @property
    def triangles(self) -> int:
        """Return the number of triangles, with a card counted as two."""
        return len(self.corners) * (2 if self.cards else 1)


@dataclass(frozen=True, eq=False)
class Level:
    """A level of detail is rendered once a pixel covers `pixel_m` of the unscaled shape or more."""

    meshes: tuple[Mesh, ...]
    pixel_m: float = 0.0


@dataclass(frozen=True)
class Collider:
    """A collider is an upright solid in its shape's frame. A cylinder's or sphere's radius is `half_size[0]`."""

    kind: Literal["box", "cylinder", "sphere"]
    half_size: tuple[float, float, float]
    centre: tuple[float, float, float] = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Shape:
    """A shape is a 3D model: its levels from full detail down, and its colliders.

    A `shell` (walls, roof) keeps out the sun but not the lamps under it. A shape with a `kind`, such as "person", is
    an object that reports count as found or missed.
    """

    levels: tuple[Level, ...]
    colliders: tuple[Collider, ...] = ()
    shadow: Literal["cast", "none", "shell"] = "cast"
    kind: str | None = None

    @property
    def label(self) -> str:
        """Return the label of its first mesh, which stands for the whole."""
        return self.levels[0].meshes[0].label


@dataclass(frozen=True, eq=False)
class Placement:
    """A placement holds the fixed instances of one shape."""

    shape: Shape
    world_from_shape: Array  # (N, 4, 4)
    tints: Array  # (N, 3)
    openness: Array  # (N,)


@dataclass(frozen=True, eq=False)
class Body:
    """A body is a shape that moves.

    With no mass it follows `script`, which maps seconds to its pose. With one, physics moves it from `script(0)`.
    `kicks` holds points (K, 2) that a rolling body is sent toward in turn, one each `kick_every_s`.
    """

    shape: Shape
    script: Callable[[float], Array]
    mass_kg: float = 0.0
    kicks: Array = field(default_factory=lambda: np.empty((0, 2)))
    kick_every_s: float = 1.0
    is_part: bool = False  # of the body before it, as a leg is


@dataclass(frozen=True)
class Layer:
    """A layer is one kind of ground.

    Its texture repeats each `tile_m`, along the track if `along_track`, and else along x and y.
    `fraying` is how far its look, though never its label, strays over its edge, in units of its cover channel.
    A layer that `is_paint` only recolours the one beneath it.
    """

    label: str
    material: Material
    colour: Colour
    tile_m: float = 2.0
    along_track: bool = False
    fraying: float = 0.0
    is_paint: bool = False


@dataclass(frozen=True, eq=False)
class Terrain:
    """A terrain is a height field, (len(y), len(x)).

    Each cell is two triangles, split from its low corner to its high one.
    """

    x: Array
    y: Array
    heights: Array

    def height(self, points: ArrayLike) -> Array:
        """Return the surface's height under points (..., 2 or 3)."""
        array = np.asarray(points)
        column, across = _cell(self.x, array[..., 0])
        row, up = _cell(self.y, array[..., 1])
        low, high = self.heights[row, column], self.heights[row + 1, column + 1]
        side = np.where(across > up, self.heights[row, column + 1], self.heights[row + 1, column])
        return low + np.maximum(across, up) * (side - low) + np.minimum(across, up) * (high - side)


def _cell(axis: Array, values: Array) -> tuple[Array, Array]:
    """Return the cell of a grid's axis that each value lies in, and the fraction of the way across it."""
    place = np.interp(values, axis, np.arange(len(axis)))
    index = np.minimum(place.astype(int), len(axis) - 2)
    return index, place - index


@dataclass(frozen=True, eq=False)
class Ground:
    """The ground is terrain that is painted and labelled from two maps, whose texel (0, 0) lies at `origin`.

    `cover` (H, W, 4) uint8 has a channel for each layer but the first: the last layer whose channel is above 127.5,
    once interpolated, is the one seen. `tint` (H, W, 4) uint8 holds a colour, coded as a texture's, and openness.
    """

    terrain: Terrain
    meshes: tuple[Mesh, ...]  # the terrain in patches, with uv in metres along and across the track
    layers: tuple[Layer, ...]
    cover: Array
    tint: Array
    origin: tuple[float, float]
    texel_m: float

    @property
    def bounds(self) -> Array:
        """Return the low and high corners of the mapped ground, which is as far as a robot may go."""
        return np.add(self.origin, np.outer([0, self.texel_m], np.subtract(self.cover.shape[1::-1], 1)))

    def holds(self, points: Array) -> Array:
        """Return whether each of the points (..., 2) lies on the mapped ground."""
        return np.all((points >= self.bounds[0]) & (points <= self.bounds[1]), -1)


@dataclass(frozen=True)
class Waypoint:
    """A waypoint says where the robot is on the ground, and how its head is turned."""

    x: float
    y: float
    yaw: float
    look_at: tuple[float, float, float] | None = None  # without it, the head faces forward
    pan: float = 0.0  # to the left of that
    tilt: float = 0.0  # below that, as is the camera's own tilt
    sway: float = 0.0  # the body's roll


@dataclass(frozen=True, eq=False)
class Robot:
    """A robot carries the camera along `route`, which takes seconds and never ends.

    `shape` is what it sees of itself with a camera 1 m up, and is scaled to the camera's height.
    """

    route: Callable[[float], Waypoint]
    footprint_m: tuple[float, float] = (0.8, 0.6)
    shape: Shape | None = None


@dataclass(frozen=True, eq=False)
class Scene:
    """A scene holds the ground, the fixed instances, the moving bodies and the robot.

    Their labels are among `classes`, or are fine labels of those. A scene with `rows` has alleys.
    """

    classes: tuple[str, ...]
    sky_label: str
    ground: Ground
    placements: tuple[Placement, ...]
    robot: Robot
    bodies: tuple[Body, ...] = ()
    indoor: bool = False
    rows: Rows | None = None

    @cached_property
    def label_set(self) -> LabelSet:
        """Return its classes with their fine labels."""
        return LabelSet(self.classes)

    def class_of(self, shape: Shape) -> str:
        """Return the class that a collision with a shape counts as."""
        return self.label_set.coarse(shape.label) or shape.label

    def meshes(self) -> list[Mesh]:
        """Return the meshes of every shape, at every level of detail."""
        shapes = [placement.shape for placement in self.placements] + moving_shapes(self)
        return [mesh for shape in shapes for level in shape.levels for mesh in level.meshes]

    @cached_property
    def nbytes(self) -> int:
        """Return about how much memory its own arrays take. Textures are shared between scenes, and do not count."""
        parts = (self.ground, *self.ground.meshes, *self.placements, *set(self.meshes()))
        return sum(value.nbytes for part in parts for value in vars(part).values() if isinstance(value, np.ndarray))

    @property
    def triangles(self) -> int:
        """Return the number of triangles at full detail."""
        copies = [(placement.shape, len(placement.tints)) for placement in self.placements]
        copies += [(body.shape, 1) for body in self.bodies]
        objects = sum(count * mesh.triangles for shape, count in copies for mesh in shape.levels[0].meshes)
        return objects + sum(mesh.triangles for mesh in self.ground.meshes)


@dataclass(frozen=True, eq=False)
class WorldState:
    """A world state holds the poses of a scene's moving parts at one time, and `interval_s` earlier.

    The robot's own shape, if it has one, is the last body.
    """

    time_s: float
    interval_s: float
    world_from_camera: Array  # (2, 4, 4): now, and earlier
    world_from_bodies: Array  # (2, B, 4, 4)


def moving_shapes(scene: Scene) -> list[Shape]:
    """Return the shapes that a `WorldState` poses, in its order."""
    shapes = [body.shape for body in scene.bodies]
    if scene.robot.shape:
        shapes.append(scene.robot.shape)
    return shapes


class VisibleObject(NamedTuple):
    """A visible object is one object as a frame shows it.

    `pixels` index the flattened labels. A ball also has `shown`, the fraction of it that is in view, and
    `ground_error_m`, which says how far from it a robot would place a ball whose centre it saw at a pixel (x, y).
    """

    kind: str
    pixels: Array
    distance_m: float
    shown: float | None = None
    ground_error_m: Callable[[float, float], float] | None = None
