"""RUGD (Wigness et al., 2019): frames, and masks of the same names in which each class has an RGB colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simeval.datasets.dataset import Dataset, Sample, open_picture, require_none, require_size
from simeval.errors import InputError
from simeval.labels import OFFROAD, VOID
from simeval.seeding import file_digest

LAYOUT = "RUGD_frames-with-annotations/ and RUGD_annotations/, or images/ and annotations/ with RUGD's colour map"
_COLOURS = {
    # dirt, sand, asphalt, gravel, mulch, concrete
    "road": (0x6C4014, 0xFFE5CC, 0x404040, 0xFF8000, 0x994C00, 0x65650B),
    "grass": (0x006600,),
    "tree": (0x00FF00,),
    "high_vegetation": (0xFF99CC,),
    # pole, vehicle, container, bicycle, person, fence, sign, bridge, picnic table
    "obstacle": (0x009999, 0xFFFF00, 0xFF007F, 0x00FF80, 0xCC99FF, 0x6600CC, 0x006666, 0x66FFFF, 0x72552F),
    "building": (0xFF0000,),
    "log": (0x660000,),
    "sky": (0x0000FF,),
    "rock": (0x666600, 0x99CCFF),
    "water": (0x0080FF,),
}
_KNOWN, _CLASS_IDS = np.transpose(
    sorted([(0, VOID), *((colour, OFFROAD.index(name)) for name, colours in _COLOURS.items() for colour in colours)])
)
_IMAGES, _MASKS = {"RUGD_frames-with-annotations", "images"}, {"RUGD_annotations", "annotations"}


@dataclass(frozen=True)
class ColourMask:
    path: Path

    def draw(self, size: tuple[int, int]) -> np.ndarray:
        with open_picture(self.path) as picture:
            require_size(self.path, picture.size, size)
            colours = np.asarray(picture.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1], np.int32)
        places = np.searchsorted(_KNOWN[:-1], colours)
        if (unknown := _KNOWN[places] != colours).any():
            raise InputError(
                f"{self.path}: has {unknown.sum():,} pixels in colours that are not RUGD's, such as "
                f"#{colours[unknown][0]:06x}; give the masks as they were published, not resized or compressed"
            )
        return _CLASS_IDS.astype(np.uint8)[places]

    def fingerprint(self) -> str:
        return file_digest(self.path)


def recognise(files: Sequence[Path]) -> bool:
    return any(path.name == "RUGD_annotation-colormap.txt" or "RUGD_annotations" in path.parts[-3:] for path in files)


def read(files: Sequence[Path]) -> Dataset:
    images, masks = (
        {path.name: path for path in files if path.suffix == ".png" and folders.intersection(path.parts[-3:-1])}
        for folders in (_IMAGES, _MASKS)
    )
    unpaired = [(images | masks)[name] for name in sorted(images.keys() ^ masks.keys())]
    require_none(unpaired, "lacks its frame or its mask", "give the folder that holds both of RUGD's folders")
    if not images:
        raise InputError(f"{files[0].parent}: holds no frames of RUGD; give a folder with {LAYOUT}")
    return Dataset("rugd", OFFROAD, tuple(Sample(image, ColourMask(masks[name])) for name, image in images.items()))
