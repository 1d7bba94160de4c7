"""The colours that a user may give the turf and the ball: a name, or an sRGB code such as "#4a6b1f"."""

import re
from collections.abc import Mapping

import numpy as np

from simeval.core.geometry import Array
from simeval.core.seeding import Rng
from simeval.worlds.scene import Colour

# Each name stands for a family of linear colours, of which a scene has one.
Palette = Mapping[str, tuple[Colour, ...]]

_TURFS: Palette = {
    "grass": ((0.04, 0.128, 0.018), (0.06, 0.136, 0.02), (0.048, 0.112, 0.032), (0.032, 0.12, 0.016)),
    "olive": ((0.068, 0.108, 0.02), (0.088, 0.12, 0.038), (0.052, 0.098, 0.011)),
    "dark": ((0.028, 0.074, 0.011), (0.024, 0.078, 0.022)),
    "emerald": ((0.024, 0.112, 0.032), (0.04, 0.12, 0.052)),
    "lime": ((0.085, 0.19, 0.016),),
}
TURF_COLOURS: Palette = {"any": tuple(colour for family in _TURFS.values() for colour in family), **_TURFS}
BALL_COLOURS: Palette = {
    "white": ((0.82, 0.82, 0.82),),
    "yellow": ((0.8, 0.68, 0.04),),
    "orange": ((0.85, 0.2, 0.02),),
}
_CODE = re.compile("#[0-9a-fA-F]{6}")


def check_colour(text: str, palette: Palette) -> str:
    """Return a colour's name or code, or refuse it with a `ValueError`."""
    if text not in palette and not _CODE.fullmatch(text):
        raise ValueError(f'give one of {", ".join(palette)}, or an sRGB code such as "#4a6b1f"')
    return text


def sample_colour(rng: Rng, text: str, palette: Palette, spread: float) -> Array:
    """Return a linear colour. A code is exact, and a name varies in brightness by about the fraction `spread`."""
    if text in palette:
        return rng.choice(palette[text]) * np.exp(rng.normal(0, spread) + rng.normal(0, spread / 3, 3))
    coded = np.array(list(bytes.fromhex(text[1:]))) / 255
    return np.where(coded < 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def colour_code(linear: Array) -> str:
    """Return the sRGB code that is nearest to a linear colour."""
    coded = np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return "#" + (255 * coded.clip(0, 1)).round().astype(np.uint8).tobytes().hex()
