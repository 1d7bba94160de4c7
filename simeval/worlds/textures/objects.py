"""Textures of bark, stone, and what people make."""

from functools import cache
from typing import Literal

import cv2
import numpy as np

from simeval.core.geometry import Array, cross, smoothstep, unit
from simeval.core.seeding import random_stream
from simeval.worlds.noise import fractal_noise
from simeval.worlds.scene import Texture
from simeval.worlds.textures.canvas import slopes, texture

BallDesign = Literal[
    "classic", "patches", "swirls", "stars", "rings", "bands", "triangles", "panels", "streaks", "waves", "plain"
]
_SQUARE = (128, 128)


@cache
def mottled(strength: float, size: tuple[int, int] = (32, 32)) -> Texture:
    """Return a blotchy texture for stone, plaster or cloth; or for bark, with a `size` that is taller than wide."""
    rng = random_stream(0, "mottled", *size)
    field = fractal_noise(rng, _SQUARE, size, 5, 0.75)
    stains = fractal_noise(rng, _SQUARE, 40, 3)
    colour = np.exp(strength * (field[..., None] + stains[..., None] * np.array([0.4, 0.5, 0.25])))
    return texture(colour, 1.2 * strength * slopes(field))


def bark() -> Texture:
    """Return the texture of bark."""
    return mottled(0.4, (60, 12))


@cache
def boards(count: int, grain: float) -> Texture:
    """Return upright planks, panels or ribbed sheets, with dark joints."""
    rng = random_stream(0, "boards", count)
    place = np.arange(128) * count / 128
    tone = np.exp(grain * (rng.normal(0, 1, count)[place.astype(int)] + fractal_noise(rng, _SQUARE, (90, 6), 3)))
    return texture(tone * np.where(place % 1 < count / 100, 0.3, 1))


@cache
def chain_link(wire: float) -> Texture:
    """Return a cut-out of wire mesh, with 10 diamonds to a side. `wire` is a fraction of a diamond's width."""
    x, y = np.meshgrid(*[np.arange(128) * 10 / 128] * 2)
    off_wire = np.minimum((x + y) % 1, (x - y) % 1)
    return texture(np.ones(_SQUARE), solid=off_wire < wire)


def _word(rng: np.random.Generator) -> str:
    return "".join(rng.choice(list("AEIOURBCTNSLMK0268"), rng.integers(4, 7)))


def banner(rng: np.random.Generator, ground: Array, ink: Array) -> Texture:
    """Return four strips of made-up words and round logos."""
    mask = np.zeros((256, 256), np.uint8)
    for top in range(0, 256, 64):
        cv2.putText(mask, _word(rng), (62, top + 46), cv2.FONT_HERSHEY_DUPLEX, 1.3, [255], 3)
        cv2.circle(mask, (30, top + 32), int(rng.integers(12, 24)), [255], int(rng.choice([-1, 5])))
    shades = texture(ground + (ink - ground) * (np.arange(256)[None, :, None] / 255), normalise=False)
    return Texture(shades.texels[0].take(mask[::-1], 0))


_GOLDEN = (1 + 5**0.5) / 2
_ICOSAHEDRON = unit([np.roll([0, a, b * _GOLDEN], turn) for a in (-1, 1) for b in (-1, 1) for turn in range(3)])
_DODECAHEDRON = unit(
    [[a, b, c] for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)]
    + [np.roll([0, a * _GOLDEN, b / _GOLDEN], turn).tolist() for a in (-1, 1) for b in (-1, 1) for turn in range(3)]
)
_OCTAHEDRON = np.concatenate([np.eye(3), -np.eye(3)])


@cache
def _ball_surface() -> tuple[Array, Array, Array]:
    """Return each texel's point on the unit sphere, its panel among a ball's 32, and its darkening by the seams."""
    longitude, latitude = np.meshgrid((np.arange(256) + 0.5) * np.pi / 128, (np.arange(256) + 0.5) * np.pi / 256)
    points = np.stack(
        [np.sin(latitude) * np.cos(longitude), np.sin(latitude) * np.sin(longitude), np.cos(latitude)], -1
    )
    closeness = points @ np.concatenate([_ICOSAHEDRON * 0.98, _DODECAHEDRON]).T
    second, first = np.moveaxis(np.sort(closeness, -1)[..., -2:], -1, 0)
    return points, closeness.argmax(-1), 1 - 0.6 * smoothstep(0.012, 0.001, first - second)


def ball(rng: np.random.Generator, design: BallDesign, inks: Array) -> Texture:
    """Return a white ball printed in two `inks`, mapped by longitude and latitude."""
    points, panels, seams = _ball_surface()
    if design in ("classic", "panels", "plain"):
        marks = _inked_panels(rng, design, panels)
    elif design in ("streaks", "waves"):
        marks = _brush_strokes(rng, design, points)
    else:
        marks = _ink_fields(rng, design, points)
    scuffs = fractal_noise(rng, (256, 256), 40, 5, 0.8)
    grain = fractal_noise(rng, (256, 256), (14, 7), 2)
    colour = 1 - rng.uniform(0.1, 0.5) * smoothstep(0, 2.5, scuffs)[..., None] * (0.9, 0.85, 1.1)
    for mark, ink in zip(marks[::-1], inks[::-1], strict=True):
        colour += (ink * np.exp(0.7 * grain)[..., None] - colour) * smoothstep(-0.015, 0.015, mark)[..., None]
    logos = np.zeros((256, 256), np.uint8)
    for left in (10, 95, 180):
        cv2.putText(logos, _word(rng), (left, int(rng.integers(100, 170))), cv2.FONT_HERSHEY_DUPLEX, 0.4, [230], 1)
    return texture(colour * (seams * (1 - logos / 255))[..., None], normalise=False)


def _inked_panels(rng: np.random.Generator, design: str, panels: Array) -> tuple[Array, Array]:
    """Return two fields, above zero where each ink lies: on the pentagons, on random panels, or on two alone."""
    inks = np.zeros(32, int)  # 0 is none
    if design == "classic":
        inks[: len(_ICOSAHEDRON)] = 1
    else:
        count = 12 if design == "panels" else 2
        inks[rng.choice(32, count, replace=False)] = 1 + np.arange(count) % 2
    return np.where(inks[panels] == 1, 1.0, -1.0), np.where(inks[panels] == 2, 1.0, -1.0)


def _brush_strokes(rng: np.random.Generator, design: str, points: Array) -> tuple[Array, Array]:
    """Return two fields, above zero where each ink lies: in thin, broken streaks, or in broad waves."""
    frequency, width = (5.0, 0.22) if design == "streaks" else (2.2, 0.3)
    axes = unit(rng.normal(0, 1, (3, 3)))
    across, bend, along = np.moveaxis(points @ axes.T, -1, 0)
    phase = frequency * (across + 0.35 * np.sin(4 * bend))
    taper = width * (0.6 + np.sin(6 * along + 2 * phase))
    return taper - np.abs(np.sin(phase)), taper - np.abs(np.sin(phase + 0.55))


def _ink_fields(rng: np.random.Generator, design: str, points: Array) -> tuple[Array, Array]:
    """Return two fields, above zero where each ink lies. A motif repeats around the corners of a regular solid."""
    centres = {"stars": _ICOSAHEDRON, "triangles": _DODECAHEDRON[:8]}.get(design, _OCTAHEDRON)
    nearest = (points @ centres.T).argmax(-1)
    first = unit(cross(centres, (0.3, 0.5, 0.81)))
    x, y = (np.einsum("rci,rci->rc", points, axes[nearest]) for axes in (first, cross(centres, first)))
    radius = np.hypot(x, y)
    angle = np.arctan2(y, x)
    size = rng.uniform(0.9, 1.15)
    if design == "patches":
        blocks = np.sin(31 * x) * np.sin(29 * y)
        inside = np.minimum(0.52 * size - np.abs(x + 0.5 * y), 0.27 * size - np.abs(y))
        return np.where(blocks > 0.3, inside - 0.12, inside), inside
    if design == "bands":  # ribbons that loop around each panel, and narrow between them
        ribbon = np.abs(radius - 0.52 - 0.1 * np.cos(4 * angle)) - 0.1 * size * np.cos(2 * angle) ** 2
        return 0.015 - ribbon, 0.05 - ribbon
    outline = {
        "swirls": 0.36 + 0.2 * np.sin(3 * angle + 7 * radius),
        "stars": 0.17 + 0.22 * np.abs(angle * 5 / np.pi % 2 - 1),
        "rings": 0.5 + 0.04 * np.cos(3 * angle),
        "triangles": 0.27 / np.cos(angle % (2 * np.pi / 3) - np.pi / 3),
    }[design]
    inside = size * outline - radius
    trim = inside + 0.05
    if design == "rings":  # their middles stay white
        return np.minimum(inside, radius - 0.3), np.where(radius < 0.27, trim - 1, trim)
    return inside, trim
