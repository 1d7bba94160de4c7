"""This module lays out captioned pictures in a grid."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from simeval.core.geometry import Array, Size

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.5
_CAPTION_HEIGHT_PX = 22
_CAPTION_MARGIN_PX = 6
_CAPTION_DIMMING = 4  # the image behind a caption is divided by this
_WHITE = (255, 255, 255)


class Tile(NamedTuple):
    """A tile is one RGB picture on a contact sheet, with its caption."""

    image: Array
    caption: str


def contact_sheet(tiles: Sequence[Tile], columns: int, size: Size) -> Array:
    """Return one RGB picture of the tiles, row by row, each at this size."""
    width, height = size
    rows = math.ceil(len(tiles) / columns)
    sheet = np.full((rows * height, columns * width, 3), _WHITE, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        sheet[row * height : (row + 1) * height, column * width : (column + 1) * width] = _draw_tile(tile, size)
    return sheet


def _draw_tile(tile: Tile, size: Size) -> Array:
    """Return a tile's picture at the tiles' size, with its caption at the bottom left."""
    picture: Array = cv2.resize(tile.image, size, interpolation=cv2.INTER_AREA)
    (text_width, _), _ = cv2.getTextSize(tile.caption, _FONT, _FONT_SCALE, thickness=1)
    picture[-_CAPTION_HEIGHT_PX:, : text_width + 2 * _CAPTION_MARGIN_PX] //= _CAPTION_DIMMING
    origin = (_CAPTION_MARGIN_PX, len(picture) - _CAPTION_MARGIN_PX)
    cv2.putText(picture, tile.caption, origin, _FONT, _FONT_SCALE, _WHITE, thickness=1, lineType=cv2.LINE_AA)
    return picture
