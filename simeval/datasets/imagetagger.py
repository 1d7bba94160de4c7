"""Ball boxes from the Bit-Bots ImageTagger, in a text file beside the images. Each is filled with an ellipse."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simeval.datasets.dataset import IMAGE_SUFFIXES, Dataset, Sample, require_size
from simeval.errors import InputError
from simeval.seeding import digest
from simeval.settings import read_text

CLASSES = ("background", "ball")
LAYOUT = "an ImageTagger export (.txt) beside its images"
MAX_EXPORT_BYTES = 100_000_000

_CORNERS = ("x1", "y1", "x2", "y2")
_USUAL_FIELDS = "annotation_type|filename|img_width|img_height|x1|y1|x2|y2|center_x|center_y|width|height"
_FORMAT = re.compile(r'\[format: *"?(?:label::)?([^"\]]*)')
_MARKS = re.compile(rb'label::|\| *not[ _]in[ _]image|\|\{ *"x1"')
_CORNER = re.compile(r'"([xy][12])" *: *"?([^",}]*)')

Box = tuple[float, ...]


@dataclass(frozen=True)
class Annotation:
    """One line. `box` is x1, y1, x2, y2 in pixels, or None for "not in image"."""

    place: str
    kind: str
    file: str
    box: Box | None = None
    size: tuple[int, int] | None = None


@dataclass(frozen=True)
class BallBoxes:
    annotations: tuple[Annotation, ...]

    def draw(self, size: tuple[int, int]) -> np.ndarray:
        """A pixel is ball when its centre lies in a box's ellipse. A box outweighs a "not in image" of its frame."""
        labels = np.zeros(size[::-1], np.uint8)
        for annotation in self.annotations:
            require_size(annotation.place, annotation.size or size, size)
            if annotation.box:
                x1, y1, x2, y2 = annotation.box
                across = ((2 * np.arange(size[0]) + 1 - x1 - x2) / (x2 - x1)) ** 2
                down = ((2 * np.arange(size[1]) + 1 - y1 - y2) / (y2 - y1)) ** 2
                labels[down <= 1] |= down[down <= 1, np.newaxis] + across <= 1
        return labels

    def fingerprint(self) -> str:
        return digest([(annotation.box, annotation.size) for annotation in self.annotations])


def recognise(files: Sequence[Path]) -> bool:
    return any(map(_is_export, files))


def read(files: Sequence[Path]) -> Dataset:
    exports = list(filter(_is_export, files))
    balls, others = defaultdict(list), Counter[str]()
    for export in exports:
        for annotation in parse(export):
            if annotation.kind == "ball":
                balls[export.parent / annotation.file].append(annotation)
            else:
                others[annotation.kind] += 1
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    samples = tuple(Sample(image, BallBoxes(tuple(balls[image]))) for image in images if image in balls)
    if not samples:
        raise InputError(f"{exports[0]}: has no ball annotation for any image beside it; put it in its images' folder")
    left_out = {
        "annotated frames that are not on disk": len(balls) - len(samples),
        "images with no ball annotation": len(images) - len(samples),
        f"annotations of other types than ball, such as {next(iter(others), '')}": others.total(),
    }
    notes = tuple(f"Not scored: {what} ({count:,})." for what, count in left_out.items() if count)
    return Dataset("imagetagger", CLASSES, samples, notes=notes)


def parse(export: Path) -> Iterator[Annotation]:
    fields, in_header = _USUAL_FIELDS.split("|"), True
    for number, line in enumerate(map(str.strip, read_text(export, MAX_EXPORT_BYTES).splitlines()), start=1):
        if declared := _FORMAT.match(line):
            fields = [field.strip() for field in declared[1].split("|")]
        is_title = in_header and "|" not in line
        if is_title or not line or line.startswith(("[", "#", "Export of")):
            continue
        in_header = False
        try:
            yield _annotation(f"{export}, line {number}", line, fields)
        except (ValueError, KeyError):
            raise InputError(
                f"{export}, line {number}: cannot read {line!r:.100}; give label::{'|'.join(fields)} "
                "with x1, y1, x2 and y2 the corners of a box in pixels, or ball|FILE|not_in_image"
            ) from None


def _annotation(place: str, line: str, fields: Sequence[str]) -> Annotation:
    cells = [cell.strip() for cell in line.removeprefix("label::").split("|")]
    first, second, third, *_ = cells
    absent = third.replace(" ", "_") == "not_in_image"
    if absent or third.startswith("{"):
        # The export form starts with the type, and the upload form with the file.
        file, kind = (first, second) if first.lower().endswith(IMAGE_SUFFIXES) else (second, first)
        values = dict(_CORNER.findall(third))
    else:
        values = dict(zip(fields, cells, strict=False))
        file, kind = values["filename"], values["annotation_type"]
    if absent or kind.lower() != "ball":
        return Annotation(place, kind.lower(), file)
    x1, y1, x2, y2 = box = tuple(float(values[corner]) for corner in _CORNERS)
    if not np.isfinite(box).all() or x1 == x2 or y1 == y2 or (len(cells) != len(fields) and "filename" in values):
        raise ValueError(line)
    size = (int(values["img_width"]), int(values["img_height"])) if "img_width" in values else None
    return Annotation(place, "ball", file, box, size)


def _is_export(path: Path) -> bool:
    if path.suffix.lower() != ".txt":
        return False
    with path.open("rb") as file:
        return bool(_MARKS.search(file.read(4096)))
