"""This module reads the photographs of a site, from a folder, a video or a bag."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from simeval.core.geometry import Array, Size
from simeval.datasets.files import Files, files_under
from simeval.datasets.footage.footage import is_footage, open_footage
from simeval.datasets.pictures import format_size, open_picture, read_rgb, size_of, upright_size
from simeval.errors import InputError, Origin

MIN_PHOTOGRAPHS = 6
MAX_PHOTOGRAPHS = 96
_MAX_FITTED_PIXELS = 640 * 400  # larger photographs are shrunk, and frames are rendered at the same size
_MIN_SIDE = 64
_MAX_ASPECT = 4
_ASPECT_TOLERANCE = 0.02

ItemT = TypeVar("ItemT")


@dataclass(frozen=True)
class SitePhotographs:
    """These are RGB images of one size, shrunk from the camera's `full_size`. `notes` say what was left out."""

    images: list[Array]
    full_size: Size
    notes: list[str]

    @property
    def size(self) -> Size:
        """Return the size of the images."""
        return size_of(self.images[0])


def read_site(path: Path, topic: str | None) -> SitePhotographs:
    """Return up to `MAX_PHOTOGRAPHS` images, spread evenly over a folder or a recording."""
    if not path.exists():
        raise InputError(f"{path}: does not exist; give a folder of photographs, a video or a ROS bag")
    if is_footage(path):
        site = _from_footage(path, topic)
    elif topic is not None:
        raise Origin(key="--topic").error(f"is {topic!r}, but {path} is not a bag; remove it")
    elif path.is_dir():
        site = _from_folder(path)
    else:
        raise InputError(f"{path}: is not a folder of photographs, a video or a ROS bag; check the path")
    _require_enough(path, len(site.images))
    return site


def at_most(size: Size, pixels: int) -> Size:
    """Return a size, scaled down in proportion if it has more than this many pixels."""
    scale = min(1, math.sqrt(pixels / math.prod(size)))
    return round(size[0] * scale), round(size[1] * scale)


def _from_folder(folder: Path) -> SitePhotographs:
    files = Files(folder, tuple(files_under(folder)))
    paths = [path for path in files.images if not files.is_mask(path)]
    _require_enough(folder, len(paths))
    sizes = {}
    for path in _spread(paths):
        with open_picture(path) as picture:
            sizes[path] = upright_size(picture)
    [(full_size, _)] = Counter(sizes.values()).most_common(1)
    size = _fitted_size(folder, full_size)
    images = []
    for path, (width, height) in sizes.items():
        if math.isclose(width / height, full_size[0] / full_size[1], rel_tol=_ASPECT_TOLERANCE):
            with open_picture(path) as picture:
                images.append(cv2.resize(read_rgb(picture), size, interpolation=cv2.INTER_AREA))
    notes = [f"Photographs used: {len(images):,} of {len(paths):,}."]
    if others := len(sizes) - len(images):
        notes.append(f"Left out, since their proportions are not those of {format_size(full_size)}: {others:,}.")
    return SitePhotographs(images, full_size, notes)


def _from_footage(path: Path, topic: str | None) -> SitePhotographs:
    footage = open_footage(path, topic, None, Origin())
    size = _fitted_size(path, footage.size)
    frames = [(chunk, entry) for chunk in footage.chunks for entry in chunk.entries[chunk.overlap :]]

    def decoded() -> Iterator[Array]:
        for chunk, entry in _spread(frames):
            for frame in replace(chunk, entries=(entry,), overlap=0).frames():
                yield cv2.resize(frame.image, size, interpolation=cv2.INTER_AREA)

    images = list(decoded())
    return SitePhotographs(images, footage.size, [f"Frames used: {len(images):,} of {len(frames):,}.", *footage.notes])


def _spread(items: Sequence[ItemT]) -> list[ItemT]:
    indices = np.linspace(0, len(items) - 1, min(len(items), MAX_PHOTOGRAPHS)).round().astype(int)
    return [items[index] for index in indices]


def _fitted_size(path: Path, full_size: Size) -> Size:
    if min(full_size) < _MIN_SIDE or max(full_size) > _MAX_ASPECT * min(full_size):
        raise InputError(
            f"{path}: has images of {format_size(full_size)}; give some whose sides are {_MIN_SIDE} pixels or more, "
            f"and at most {_MAX_ASPECT} times each other"
        )
    return at_most(full_size, _MAX_FITTED_PIXELS)


def _require_enough(path: Path, count: int) -> None:
    if count < MIN_PHOTOGRAPHS:
        raise InputError(f"{path}: has {count} usable photographs; give {MIN_PHOTOGRAPHS} or more, from one camera")
