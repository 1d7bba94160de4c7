"""The folders that `simeval render` writes: `images/`, `labels/` and `classes.json`."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from simeval.datasets.dataset import IMAGE_SUFFIXES, Dataset, MaskFile, Sample, require_none
from simeval.errors import InputError, Origin
from simeval.folders import require_empty, write_atomically
from simeval.labels import palette
from simeval.names import ClassNames
from simeval.settings import Settings, read_text, validate

LAYOUT = "images/, labels/ and classes.json"


class _ClassesFile(Settings):
    classes: ClassNames


def recognise(files: Sequence[Path]) -> bool:
    return any(path.name == "classes.json" for path in files)


def read(files: Sequence[Path]) -> Dataset:
    """Several folders under one are pooled, if they have the same classes."""
    classes = {path.parent: _read_classes(path) for path in files if path.name == "classes.json"}
    first = next(iter(classes))
    others = [root for root in classes if classes[root] != classes[first]]
    require_none(others, f"has other classes than {first}", "score the folders one at a time")
    images, masks = (_by_stem(files, classes, folder) for folder in ("images", "labels"))
    unpaired = [(images | masks)[stem] for stem in sorted(images.keys() ^ masks.keys())]
    require_none(unpaired, "is in only one of images/ and labels/", "add its partner of the same name, or remove it")
    if not images:
        raise InputError(f"{first}: has no images in images/; render or copy some there")
    class_ids = tuple(range(len(classes[first])))
    samples = tuple(Sample(image, MaskFile(masks[stem], class_ids)) for stem, image in images.items())
    return Dataset("rendered", classes[first], samples, domain="recorded")


def write(
    folder: Path, frames: Iterable[tuple[np.ndarray, np.ndarray, Sequence[str]]], recipe: Mapping[str, Any]
) -> None:
    """Write (RGB image, labels, classes) frames. Only a folder that was made by the same `recipe` is written again."""
    marker, text = folder / "render.json", json.dumps(recipe, indent=2, default=str) + "\n"
    if not (marker.is_file() and read_text(marker) == text):
        require_empty(folder)
    classes: Sequence[str] = ()
    for index, (image, labels, classes) in enumerate(frames):
        if index == 0:
            write_atomically(marker, text)
        _, png = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
        write_atomically(folder / "images" / f"{index:06d}.png", png.tobytes())
        write_atomically(folder / "labels" / f"{index:06d}.png", palette_png(labels, classes))
    # Last, so that an interrupted folder is not taken for a whole data set.
    write_atomically(folder / "classes.json", json.dumps(list(classes)) + "\n")


def palette_png(labels: np.ndarray, classes: Sequence[str]) -> bytes:
    """A PNG whose indices are the HxW uint8 `labels`, and whose palette holds the classes' colours."""
    picture, file = Image.fromarray(labels), io.BytesIO()
    picture.putpalette([level for colour in palette(classes) for level in colour])
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _read_classes(path: Path) -> tuple[str, ...]:
    try:
        names = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f'{path}: is not valid JSON ({error}); give a list of names, as ["road", "grass"]') from None
    return validate(_ClassesFile, {"classes": names}, Origin(path)).classes


def _by_stem(files: Sequence[Path], roots: Mapping[Path, object], folder: str) -> dict[Path, Path]:
    found: dict[Path, Path] = {}
    for path in files:
        root = next(
            (parent.parent for parent in path.parents if parent.name == folder and parent.parent in roots), None
        )
        if root and path.suffix.lower() in IMAGE_SUFFIXES:
            stem = root / path.relative_to(root / folder).with_suffix("")
            if found.setdefault(stem, path) != path:
                raise InputError(f"{path}: has the same name as {found[stem].name}; remove one of them")
    return found
