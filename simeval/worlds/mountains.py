"""The skyline: a ring of wooded hills or mountains, far beyond the terrain's own low hills."""

from dataclasses import replace

import numpy as np

from simeval.core.geometry import Array, cross, direction, smoothstep, unit
from simeval.core.seeding import Rng
from simeval.worlds.countryside import Palette
from simeval.worlds.meshes import Look, level, sheet
from simeval.worlds.noise import fractal_noise
from simeval.worlds.scene import Material, Mesh, Shape
from simeval.worlds.site import Site
from simeval.worlds.textures.objects import mottled

_SPOKES, _RINGS = 240, 12
_FOOT_M = 700  # from the site's middle
_RUN = 2.2  # the range is this many times as deep as it is high,
_MIN_DEPTH_M = 900  # and at least this deep
_TREE_LINE_M = 800
_ROCK = (0.2, 0.19, 0.18)
_TILE_M = 260


def raise_mountains(site: Site, rng: Rng, palette: Palette, height_m: float) -> None:
    """Ring the site with ridges whose highest peak is `height_m` above it. They are wooded up to the tree line.

    The woods are labelled `tree`, and neither `trunk` nor `canopy`.
    """
    if not height_m:
        return
    points = _ridges(rng, height_m)
    points[:, 0, 2] = site.terrain.heights.min() - site.terrain.heights.max()  # the foot is buried on every side
    normals = unit(cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
    woods = Look("tree", 0.55 * np.mean(palette.foliage(rng, "broadleaf").colours, 0), Material(mottled(0.3, (12, 12))))
    slopes = sheet(woods, points, normals, points[..., :2] / _TILE_M)
    is_bare = slopes.corners[..., 2].mean(1) > _TREE_LINE_M * rng.uniform(0.9, 1.1, len(slopes.corners))
    crags = replace(_faces(slopes, is_bare), label="rock", colours=np.broadcast_to(_ROCK, (is_bare.sum(), 3)))
    shape = Shape((level([_faces(slopes, ~is_bare), crags]),), shadow="none")
    site.place(shape, np.add(site.low, site.high) / 2, sheltered=0)


def _ridges(rng: Rng, height_m: float) -> Array:
    """Return a closed grid of points (spokes, rings, 3) that rises outward in crests, with valleys between massifs."""
    outward = np.linspace(0, 1, _RINGS)
    massifs = smoothstep(-1.5, 1.2, fractal_noise(rng, (_SPOKES, 2), (36, 2), 2)[:, :1])
    crests = 1 - 0.3 * np.abs(fractal_noise(rng, (_SPOKES, _RINGS), (22, 5), 4, 0.5))
    heights = (0.12 + massifs) * np.maximum(crests, 0.1) * outward**0.8
    radii_m = _FOOT_M + outward * max(_RUN * height_m, _MIN_DEPTH_M)
    points = direction(np.arange(_SPOKES)[:, None] * 2 * np.pi / _SPOKES, 0) * radii_m[:, None]
    points[..., 2] = heights * height_m / heights.max()
    return np.concatenate([points, points[:1]])


def _faces(mesh: Mesh, chosen: Array) -> Mesh:
    return replace(
        mesh,
        corners=mesh.corners[chosen],
        normals=mesh.normals[chosen],
        uv=mesh.uv[chosen],
        openness=mesh.openness[chosen],
        colours=mesh.colours[chosen],
    )
