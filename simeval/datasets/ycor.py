"""The Yamaha-CMU Off-Road data set: a folder for each image, holding `rgb.jpg` and `labels.png`."""

from collections.abc import Sequence
from pathlib import Path

from simeval.datasets.dataset import Dataset, MaskFile, Sample, require_none
from simeval.labels import OFFROAD, VOID

# By YCOR's id: unlabelled, smooth trail, traversable grass, rough trail, puddle, obstacle, non-traversable low
# vegetation, high vegetation (which there means trees), sky.
_OUR_CLASS = (None, "road", "grass", "road", "water", "obstacle", "high_vegetation", "tree", "sky")
CLASSES = tuple(name for name in OFFROAD if name in _OUR_CLASS)
_CLASS_IDS = tuple(CLASSES.index(name) if name else VOID for name in _OUR_CLASS)
LAYOUT = "folders that each hold rgb.jpg and labels.png"


def recognise(files: Sequence[Path]) -> bool:
    return any(path.name.lower() == "rgb.jpg" for path in files)


def read(files: Sequence[Path]) -> Dataset:
    images, masks = ({path.parent: path for path in files if path.name.lower() == n} for n in ("rgb.jpg", "labels.png"))
    require_none(sorted(images.keys() ^ masks.keys()), "lacks rgb.jpg or labels.png", "add it, or remove the folder")
    samples = tuple(Sample(image, MaskFile(masks[folder], _CLASS_IDS)) for folder, image in images.items())
    splits = sorted({folder.parent.name for folder in images})
    notes = [f"The splits {', '.join(splits)} are pooled; give one split's folder to score it alone."] * (
        len(splits) > 1
    )
    return Dataset("ycor", CLASSES, samples, notes=tuple(notes))
