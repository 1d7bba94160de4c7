"""What lies and stands about outdoors: crates, ladders, posts, sheds, logs and rocks."""

import numpy as np

from simeval.core.geometry import cross, pose, unit
from simeval.core.seeding import Rng
from simeval.worlds.meshes import Look, boxes, ellipsoids, moved, rod, sheet, solid, sphere_grid, triangles, tubes
from simeval.worlds.noise import fractal_noise
from simeval.worlds.scene import Colour, Material, Shape
from simeval.worlds.textures.objects import bark, boards, mottled

PLASTICS = ((0.02, 0.08, 0.3), (0.02, 0.14, 0.05), (0.4, 0.03, 0.02), (0.5, 0.36, 0.03), (0.04, 0.04, 0.045))
_WALLS = ((0.2, 0.13, 0.08), (0.27, 0.05, 0.035), (0.55, 0.53, 0.48), (0.22, 0.24, 0.25), (0.08, 0.14, 0.1))


def timber(rng: Rng, label: str = "obstacle") -> Look:
    """Return the look of weathered wood, in a random shade."""
    return Look(label, np.array([0.3, 0.24, 0.17]) * rng.uniform(0.5, 1.2), Material(mottled(0.22, (90, 8))), 0.8)


def crate(rng: Rng) -> Shape:
    """Return a slatted bin of apples, or a stack of plastic crates of them."""
    return _crate(rng, rng.random() < 0.5, (0.4, 0.06, 0.02))


def grape_crates(rng: Rng) -> Shape:
    """Return a stack of plastic crates of grapes."""
    return _crate(rng, False, (0.03, 0.02, 0.05))


def _crate(rng: Rng, is_bin: bool, fruit: Colour) -> Shape:
    if is_bin:
        look = timber(rng, "crate")
        length, width, height = 1.1, 0.9, 0.7
    else:
        look = Look("crate", rng.choice(PLASTICS), Material(mottled(0.08), 0.4))
        length, width, height = 0.6, 0.4, 0.3 * rng.integers(1, 4)
    slats = np.arange(0.1, height, 0.15 if is_bin else 0.075)
    slat = 0.8 * (slats[1] - slats[0])
    corners = [(x * length / 2, y * width / 2, height / 2) for x in (-1, 1) for y in (-1, 1)]
    heap = rng.uniform(-0.42, 0.42, (40, 3)) * (length, width, 0.06) + (0, 0, height - 0.06)
    return solid(
        [
            boxes(look, [(0, y * width / 2, z) for y in (-1, 1) for z in slats], (length, 0.02, slat)),
            boxes(look, [(x * length / 2, 0, z) for x in (-1, 1) for z in slats], (0.02, width, slat)),
            boxes(look, corners, (0.06, 0.06, height)),
            boxes(
                Look("crate", (0.02, 0.015, 0.01)),
                (0, 0, height / 2 - 0.04),
                (length - 0.04, width - 0.04, height - 0.1),
            ),
            ellipsoids(Look("crate", fruit, Material(gloss=0.5)), heap, 0.045, 6),
        ],
        "crate",
    )


def ladder(rng: Rng) -> Shape:
    """Return a picker's tripod ladder."""
    look = Look("ladder", (0.5, 0.51, 0.53), Material(gloss=0.6))
    height = rng.uniform(2, 2.8)
    feet = np.array([(0.45, -0.35, 0), (0.45, 0.35, 0), (-0.6, 0, 0)])
    top = np.array([(0, -0.1, height), (0, 0.1, height), (0, 0, height)])
    steps = feet[:2, None] + np.linspace(0.12, 0.95, 8)[:, None] * (top - feet)[:2, None]
    return solid([rod(look, feet, top, 0.025, 4), rod(look, steps[0], steps[1], 0.022, 4)], "ladder")


def post(rng: Rng, height_m: float, radius_m: float = 0.045) -> Shape:
    """Return a wooden post."""
    return solid([rod(timber(rng, "post"), (0, 0, -0.2), (0, 0, height_m), radius_m, 6)], "post")


def shed(rng: Rng) -> Shape:
    """Return a shed of random size and colours, with a pitched roof, windows and doors."""
    length, width, height, rise = rng.uniform((4, 3, 2.3, 0.7), (9, 5.5, 3.6, 1.6))
    wall = Look("building", rng.choice(_WALLS), Material(boards(8, 0.12)), 1.6)
    roof = Look(
        "building",
        rng.choice([(0.2, 0.2, 0.21), (0.2, 0.07, 0.04), (0.05, 0.05, 0.055)]),
        Material(boards(16, 0.1), 0.3),
        2,
    )
    dark = Look("building", (0.02, 0.022, 0.025), Material(gloss=0.7))
    x, y = length / 2, width / 2
    gables = np.array(
        [
            [(-x, y, height), (-x, -y, height), (-x, 0, height + rise)],
            [(x, -y, height), (x, y, height), (x, 0, height + rise)],
        ]
    )
    meshes = [
        boxes(wall, (0, 0, height / 2 - 0.5), (length, width, height + 1)),
        triangles(wall, gables, uv=gables[..., 1:] / wall.tile_m),
        boxes(dark, [(-0.3 * length, 0, 1.6), (0.3 * length, 0, 1.6)], (0.8, width + 0.04, 0.7)),
        boxes(Look("building", np.multiply(wall.colour, 0.4), wall.material), (0, 0, 1), (length + 0.06, 1.5, 2.1)),
    ]
    slope = np.arctan2(rise, width / 2)
    span = np.hypot(rise, width / 2) + 0.35
    for side in (-1, 1):
        half = boxes(roof, (0, side * span / 2, 0), (length + 0.6, span, 0.06))
        meshes += moved([half], pose((0, 0, height + rise), roll=-side * slope))
    return solid(meshes, "shed")


def log(rng: Rng) -> Shape:
    """Return a log that lies along x, with sawn ends and the stubs of two branches."""
    length = rng.uniform(1.2, 3.2)
    radius = rng.uniform(0.1, 0.22)
    spine = np.linspace((-length / 2, 0, 0.8 * radius), (length / 2, 0, 0.8 * radius), 6) + rng.normal(0, 0.025, (6, 3))
    radii = radius * np.linspace(1.1, 0.85, 6)
    skin = Look("log", np.array([0.15, 0.115, 0.085]) * rng.uniform(0.6, 1.6), Material(bark()), 0.6)
    cut = Look("log", (0.38, 0.28, 0.17), Material(mottled(0.22)), 0.3)
    stubs = spine[[1, 3]]
    ends = [rod(cut, spine[end], spine[end] + (0.01, 0, 0), 0.97 * radii[end], 9) for end in (0, -1)]
    branches = rod(skin, stubs, stubs + rng.normal((0, 0, 0.3), 0.12, (2, 3)), 0.03, 5)
    return solid([tubes(skin, spine, radii, 9), branches, *ends], "log")


def rock(rng: Rng) -> Shape:
    """Return a boulder about a metre across: a sphere, chipped flat from many sides."""
    points, uv = sphere_grid(14)
    for facet, depth in zip(unit(rng.normal(size=(16, 3))), rng.uniform(0.55, 0.9, 16), strict=True):
        points = points - np.maximum(points @ facet - depth, 0)[..., None] * facet
    points = points * rng.uniform((0.5, 0.4, 0.3), (0.7, 0.6, 0.5))
    normals = unit(unit(cross(np.gradient(points, axis=0), np.gradient(points, axis=1))) + 0.3 * unit(points))
    colour = rng.uniform(0.16, 0.3) * np.array([1.05, 1, 0.92]) ** rng.uniform(0, 3)
    openness = np.clip(0.65 + 1.5 * points[..., 2] + 0.05 * fractal_noise(rng, points.shape[:2], 4, 1), 0.2, 1)
    look = Look("rock", colour, Material(mottled(0.3), 0.1))
    return solid([sheet(look, points + (0, 0, 0.12), normals, uv * (3, 2), openness)], "rock")
