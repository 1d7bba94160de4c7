"""This module keeps a training's frames in the frame store, so that trainings share them and render nothing twice.

Each view, which is one episode under one domain, is a group in the store, keyed by all that affects its frames.
"""

import shutil
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from rich.console import Console

from simeval.core.fingerprint import code_fingerprint
from simeval.core.frame_store import CHECKSUM_BYTES, FrameStore
from simeval.core.labels import VOID
from simeval.core.progress import progress_bar
from simeval.core.seeding import digest
from simeval.errors import InputError
from simeval.evaluation.runner.execute import prepare_renderer
from simeval.evaluation.runner.workers import Workers
from simeval.evaluation.suites.source import Episode
from simeval.tools.training.sources import TrainingSource

_INDEX = "index"
_BYTES_PER_PIXEL = 4  # a label, and three channels


@dataclass(frozen=True, eq=False)
class CachedFrame:
    """A cached frame is one image and its labels, in a raw file.

    `pixels` counts each true class, and `class_lut` is a lookup table from true classes to the network's.
    """

    path: Path
    size: tuple[int, int]
    source: TrainingSource
    pixels: np.ndarray
    class_lut: np.ndarray

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the HxWx3 RGB image and its HxW true labels, memory-mapped so that a crop reads only its own rows."""
        width, height = self.size
        content = np.asarray(np.memmap(self.path, np.uint8, "r"))
        labels = content[: width * height].reshape(height, width)
        image = content[width * height : -CHECKSUM_BYTES].reshape(height, width, 3)
        return image, labels

    def read_for_network(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the image, and its labels in the network's classes."""
        image, labels = self.read()
        return image, cv2.LUT(labels, self.class_lut)


@contextmanager
def filled_cache(
    sources: Sequence[TrainingSource], store: FrameStore, workers: Workers, console: Console
) -> Iterator[None]:
    """Render or decode each episode of the sources that the store lacks, and keep all of them within the block."""
    episodes = {tuple(each.views()): each for source in sources for split in source.splits.values() for each in split}
    with store.pinned(_group(view) for views in episodes for view in views):
        missing = [each for views, each in episodes.items() if not all(_is_whole(store, view) for view in views)]
        if missing:
            _require_disk_space(missing, store.folder)
            prepare_renderer(missing, workers, console)
            with progress_bar(console, "Caching frames", len(missing), "episodes") as advance:
                for _, future in workers.run(deque(partial(_store, episode, store) for episode in missing)):
                    future.result()
                    advance(1)
        yield


def cached_frames(sources: Sequence[TrainingSource], split: str, store: FrameStore) -> list[CachedFrame]:
    """Return the frames of one split, source by source, within the block of `filled_cache`."""
    frames = []
    for source in sources:
        class_lut = np.full(256, VOID, np.uint8)
        class_lut[: len(source.class_ids)] = source.class_ids
        for group in [_group(view) for episode in source.splits[split] for view in episode.views()]:
            for number, row in enumerate(_read_index(store, group)):
                size = int(row[0]), int(row[1])
                pixels = row[2 : 2 + len(source.classes)]
                frames.append(CachedFrame(store.path((group, str(number))), size, source, pixels, class_lut))
    return frames


def _require_disk_space(episodes: Sequence[Episode], root: Path) -> None:
    needed = sum(
        _BYTES_PER_PIXEL * config.size[0] * config.size[1] * episode.frame_count
        for episode in episodes
        for config in episode.render_configs
    )
    free = shutil.disk_usage(root).free
    if needed > free:
        raise InputError(
            f"{root}: has {free / 1e9:.1f} GB free, and the frames need {needed / 1e9:.1f} GB; "
            "give fewer scenes, empty it, or set SIMEVAL_CACHE to a folder on another disk"
        )


def _group(view: str) -> str:
    """Return a view's group. A data set's view is a hash of its files, so the code that decodes them is added."""
    return digest(view, code_fingerprint("simeval.datasets", "simeval.sim.sensor"))


def _read_index(store: FrameStore, group: str) -> np.ndarray:
    """Return a row for each frame: its width, its height, and its number of pixels of each class. It may have none."""
    return np.frombuffer(store.read((group, _INDEX)) or b"", np.int32).reshape(-1, 2 + 256)


def _is_whole(store: FrameStore, view: str) -> bool:
    """Return whether the store has all of a view's frames, undamaged."""
    group = _group(view)
    count = len(_read_index(store, group))
    return count > 0 and all(store.read((group, str(number))) for number in range(count))


def _store(episode: Episode, store: FrameStore) -> None:
    """Write an episode's frames, and then each view's index."""
    groups = [_group(view) for view in episode.views()]
    indexes: list[list[np.ndarray]] = [[] for _ in groups]
    for frame in episode.frames(range(len(groups))):
        index = indexes[frame.domain]
        store.write((groups[frame.domain], str(len(index))), frame.labels.tobytes() + frame.image.tobytes())
        height, width = frame.labels.shape
        index.append(np.concatenate([(width, height), np.bincount(frame.labels.ravel(), minlength=256)]))
    for group, index in zip(groups, indexes, strict=True):
        store.write((group, _INDEX), np.array(index, np.int32).tobytes())
