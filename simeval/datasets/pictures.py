"""Decoding picture files, the way up that a viewer shows them."""

import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from simeval.datasets.faults import DataFault

MAX_PIXELS = 50_000_000
_DECODERS = ("PNG", "JPEG", "BMP", "WEBP", "TIFF", "PPM")
# By EXIF orientation: whether to mirror left and right, and then how many quarter turns anticlockwise.
_TURNS = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}

Size = tuple[int, int]


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """Pillow decodes on first use, so faults anywhere in the block are put down to the file."""
    too_large = f"is over the limit of {MAX_PIXELS:,} pixels"
    try:
        with Image.open(path, formats=_DECODERS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise DataFault("too large", path, too_large)
            yield picture
    except DataFault:
        raise
    except Image.DecompressionBombError:
        raise DataFault("too large", path, too_large) from None
    except Image.UnidentifiedImageError:
        raise DataFault("corrupt", path, "cannot be read as an image (it is in no known format)") from None
    except (OSError, SyntaxError, ValueError, struct.error) as error:
        raise DataFault("corrupt", path, f"cannot be read as an image ({error})") from None


def contents(path: Path, max_bytes: int = -1) -> str:
    """A hash of a file's start and length. A file that cannot be read has one too, and is told of on decoding."""
    try:
        with path.open("rb") as file:
            return f"{hashlib.sha256(file.read(max_bytes)).hexdigest()}-{file.seek(0, os.SEEK_END)}"
    except OSError as error:
        return str(error)


def orientation(picture: Image.Image) -> int:
    """The EXIF orientation in a file's header. Asking a PNG that has none would decode it; a TIFF turns itself."""
    found = picture.getexif().get(ExifTags.Base.Orientation) if "exif" in picture.info else None
    return found if found in _TURNS else 1


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation == 1:
        return pixels
    mirrored, quarters = _TURNS[orientation]
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, quarters))


def upright_size(picture: Image.Image) -> Size:
    return (picture.height, picture.width) if orientation(picture) > 4 else picture.size


def rgb(picture: Image.Image) -> np.ndarray:
    """A photograph of any mode as upright HxWx3 RGB uint8. 16 bits a channel are scaled from their whole range."""
    if picture.mode == "F":
        raise ValueError("it holds floating-point values, whose range is not known")
    if picture.mode.startswith("I"):
        pixels = np.repeat((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8)[..., np.newaxis], 3, axis=2)
    else:
        picture.info.pop("transparency", None)
        pixels = np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    return upright(pixels, orientation(picture))


def require_size(source: Path | str, found: Size, image_size: Size) -> None:
    if found != image_size:
        sizes = ["{}x{}".format(*size) for size in (found, image_size)]
        raise DataFault("size", source, f"labels an image of {sizes[0]}, but the image is {sizes[1]}")
