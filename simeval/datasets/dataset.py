"""What every format is read as, and the image files under it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from PIL import Image

from simeval.errors import InputError
from simeval.labels import VOID
from simeval.seeding import digest, file_digest

MAX_FILES = 1_000_000
MAX_PIXELS = 50_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
_LITTER = (".", "__MACOSX")
_UNKNOWN = 254


class Labels(Protocol):
    def draw(self, size: tuple[int, int]) -> np.ndarray:
        """HxW uint8 class ids for an image of `size` (width, height)."""

    def fingerprint(self) -> str: ...


@dataclass(frozen=True)
class Sample:
    image: Path
    labels: Labels

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """The HxWx3 RGB uint8 image and its HxW uint8 labels."""
        with open_picture(self.image) as picture:
            if picture.mode.startswith(("I", "F")):
                raise InputError(f"{self.image}: has more than 8 bits a channel; convert it to 8 bits")
            return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB")), self.labels.draw(
                picture.size
            )

    def fingerprint(self) -> str:
        return digest(file_digest(self.image), self.labels.fingerprint())


@dataclass(frozen=True)
class Dataset:
    """`domain` is what reports call its conditions, and `notes` say what was on disk but is not scored."""

    format: str
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    domain: str = "real"
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class MaskFile:
    """A palette or grey image of ids. `class_ids[n]` is the class that the file's id n stands for."""

    path: Path
    class_ids: tuple[int, ...]

    def draw(self, size: tuple[int, int]) -> np.ndarray:
        with open_picture(self.path) as picture:
            if picture.mode not in ("P", "L"):
                raise InputError(f"{self.path}: is a {picture.mode} image; give a palette or 8-bit grey image of ids")
            require_size(self.path, picture.size, size)
            ids = np.asarray(picture)
        table = np.full(256, _UNKNOWN, np.uint8)
        table[: len(self.class_ids)], table[VOID] = self.class_ids, VOID
        labels = cv2.LUT(ids, table)
        if (unknown := labels == _UNKNOWN).any():
            found = [f"{id} ({count:,} pixels)" for id, count in np.transpose(np.unique_counts(ids[unknown]))[:5]]
            raise InputError(
                f"{self.path}: holds unknown ids: {', '.join(found)}; use 0 to {len(self.class_ids) - 1}, or 255"
            )
        return labels

    def fingerprint(self) -> str:
        return digest(file_digest(self.path), self.class_ids)


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """Pillow decodes on first use, so faults anywhere in the block are put down to the file."""
    try:
        with Image.open(path) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise InputError(f"{path}: is over the limit of {MAX_PIXELS:,} pixels; scale it down")
            yield picture
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as an image ({error}); replace or remove it") from None


def require_size(source: Path | str, found: tuple[int, int], image_size: tuple[int, int]) -> None:
    if found != image_size:
        sizes = ["{}x{}".format(*size) for size in (found, image_size)]
        raise InputError(f"{source}: labels an image of {sizes[0]}, but the image is {sizes[1]}; give both at one size")


def require_none(faulty: Sequence[Path], fault: str, fix: str) -> None:
    """One error for all the files that have a fault, with their count and an example."""
    if faulty:
        raise InputError(f"{faulty[0]}: {fault} ({len(faulty):,} such in all); {fix}")


def files_under(folder: Path) -> list[Path]:
    """Every file at any depth and behind links, in order, but for hidden files and the litter of archives."""
    found: list[Path] = []
    visited = set()
    for root, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        if (real := os.path.realpath(root)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(_LITTER))
        found += [Path(root, name) for name in sorted(names) if not name.startswith(_LITTER)]
        if len(found) > MAX_FILES:
            raise InputError(f"{folder}: holds over the limit of {MAX_FILES:,} files; give a part of it")
    return found


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot be read ({error.strerror})")
