"""The files of a data set, and what their names say: image or mask, and of which split."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, get_args

from simeval.errors import InputError

MAX_FILES = 1_000_000
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff", ".ppm", ".pgm")
SPLITS = {
    "train": ("train", "training"),
    "valid": ("valid", "val", "validation"),
    "test": ("test", "testing"),
}
_LITTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "~$")

_IMAGE = "images?|imgs?|rgb|photos?|jpegimages|leftimg8bit|clipped"
_MASK = (
    "masks?|labels?|labelids|labeltrainids|gt|gtfine|groundtruth|seg|segs|segmentations?|segmentationclass"
    "|annotations?|ann|anns|annot|targets?"
)
_PREDICTION = "preds?|predictions?|predicted|outputs?|results?"
_FILLER = "dir|data|obj|set|ids?|colou?r|class|semantic|ground|yoeo|rugd|pylon|node|with"
_SPLIT = re.compile(f"({'|'.join(word for words in SPLITS.values() for word in words)})(?:20\\d\\d|annot)?")
_FOLDER_WORD = re.compile(
    f"(?P<image>{_IMAGE}|frames|camera)|(?P<mask>{_MASK}|truth|(?:train|val|test)annot)|(?P<depth>depths?)"
    f"|(?P<prediction>{_PREDICTION})|{_FILLER}"
)
_STEM_WORD = f"(?:{_IMAGE}|{_MASK}|{_PREDICTION}|colou?r|ids?|png|jpe?g)"
_AFFIXES = re.compile(f"^(?:{_STEM_WORD}(?:[ ._-]|$))+|(?:[ ._-]{_STEM_WORD})+$")
_MASK_STEM = re.compile(f"^(?:{_MASK})(?:[ ._-]|$)|[ ._-](?:{_MASK})$")

# Of several in one name, such as predicted_masks, the first counts.
Role = Literal["prediction", "depth", "mask", "image"]
Key = tuple[str, ...]


@dataclass(frozen=True)
class Files:
    """Files under `root`, in order."""

    root: Path
    paths: tuple[Path, ...]

    @cached_property
    def pictures(self) -> list[Path]:
        return self.ending(*IMAGE_SUFFIXES)

    @cached_property
    def images(self) -> list[Path]:
        """The pictures that are not in a folder of masks, depth or predictions."""
        return [path for path in self.pictures if self.role(path) in ("image", None)]

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.paths if path.name.lower().endswith(suffixes)]

    def folders(self, path: Path) -> Key:
        """The folders from the root down to a file, by their plain names."""
        return tuple(map(plain, path.parts[len(self.root.parts) : -1]))

    def role(self, path: Path) -> Role | None:
        """What the nearest folder whose name says so holds."""
        return next(filter(None, (read_folder(name)[0] for name in reversed(self.folders(path)))), None)

    def is_mask(self, path: Path) -> bool:
        role = self.role(path)
        by_name = _MASK_STEM.search(plain(path.stem)) and path.suffix.lower() not in (".jpg", ".jpeg")
        return role == "mask" or (role in ("image", None) and bool(by_name))

    def key(self, path: Path, loose: bool = False) -> Key:
        return key_of((*self.folders(path), plain(path.stem)), loose)


def plain(name: str) -> str:
    """One spelling for names that differ in case, or in how a system stores accents."""
    return unicodedata.normalize("NFC", name).casefold()


def key_of(parts: Key, loose: bool) -> Key:
    """What an image shares with its labels: `images/val/a` and `val_masks/a` are both ("valid", "a").

    With `loose`, words such as `_mask` are dropped from the stem too.
    """
    *folders, stem = parts
    kept = [name for name in (read_folder(each)[2] for each in folders) if name]
    stem = _AFFIXES.sub("", stem) if loose else stem
    return (*kept, stem) if stem else tuple(kept)


def key_of_text(text: str, loose: bool = False) -> Key:
    """The key of a path as an annotation or a list gives it, with or without its extension."""
    *folders, name = re.split(r"[/\\]+", plain(text.strip()))
    stem = name.rpartition(".")[0] if name.endswith(IMAGE_SUFFIXES) else name
    return key_of((*(each for each in folders if each.strip(".")), stem), loose)


@cache
def read_folder(name: str) -> tuple[Role | None, str | None, str]:
    """The role and the split that a folder's plain name tells, and what is left of it in a key."""
    roles, split = [], None
    for word in re.split(r"[\W_]+", name):
        is_split, known = _SPLIT.fullmatch(word), _FOLDER_WORD.fullmatch(word)
        if not (is_split or known):
            return None, None, name
        split = split_named(is_split[1]) if is_split else split
        roles += [known.lastgroup] if known and known.lastgroup else []
    role: Role | None = next((each for each in get_args(Role) if each in roles), None)
    if "with" in name.split("-"):  # RUGD_frames-with-annotations
        role = "image"
    return role, split, split or ("" if role else name)


def split_named(word: str) -> str | None:
    found = _SPLIT.fullmatch(word)
    return next((split for split, words in SPLITS.items() if found and found[1] in words), None)


def files_under(folder: Path) -> list[Path]:
    """Every file at any depth and behind links, in order, but for hidden files and the litter of archives."""
    found: list[Path] = []
    visited = set()
    for root, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        if (real := os.path.realpath(root)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = _but_litter(folders)
        found += map(Path(root).joinpath, _but_litter(names))
        if len(found) > MAX_FILES:
            raise InputError(f"{folder}: holds over the limit of {MAX_FILES:,} files; give a part of it")
    return found


def files_in(folder: Path) -> list[Path]:
    """The files of this one folder. One that cannot be listed has none."""
    return [folder / name for name in _but_litter(next(os.walk(folder), ("", [], []))[2])]


def _but_litter(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith(_LITTER))


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot be read ({error.strerror})")
