"""This module samples the batch of each step.

A batch depends on the seed and the step alone, so a resumed training repeats exactly.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from simeval.core.geometry import Size
from simeval.core.labels import BACKGROUND, VOID
from simeval.core.seeding import random_stream
from simeval.tools.training.augment import augment, log_uniform
from simeval.tools.training.clutter import add_clutter
from simeval.tools.training.frame_cache import CachedFrame
from simeval.tools.training.rare_classes import MAX_CROP_ATTEMPTS, MIN_CLASS_FRACTION, RareClassSampler
from simeval.tools.training.recipe import Recipe

_MAX_TARGET_OFFSET = 0.35  # of a focused pixel from the crop's centre, as a fraction of the crop's side
_SEARCH_ROW_STEP = 4  # a pixel of a class is looked for in every fourth row, which is quicker


class Batches:
    """This map-style data set gives the batch of crops for each step.

    A crop is placed over a class in `focus`; or else by rare class sampling, if that is on, or anywhere.
    """

    def __init__(self, frames: Sequence[CachedFrame], recipe: Recipe) -> None:
        self._frames = frames
        self._recipe = recipe
        self._classes = list(dict.fromkeys(name for frame in frames for name in frame.source.classes))
        pixels = _labelled_pixels(frames, self._classes)
        weights = np.array([frame.source.weight for frame in frames])
        self._cumulative_weights = weights.cumsum()

        self._rare_classes = None
        if recipe.sampling.rare_classes:
            areas = np.prod([frame.size for frame in frames], axis=1)
            self._rare_classes = RareClassSampler(pixels, areas, recipe.sampling.temperature)

        # For each class in `focus` that some frame shows: the cumulative weights of the frames.
        self._focus_weights: dict[str, np.ndarray] = {}
        for name, fraction in recipe.sampling.focus.items():
            if not fraction:
                continue
            counts = pixels[:, self._classes.index(name)]
            if counts.any():
                # The root favours frames with much of the class, without forgetting those in which it is far away.
                self._focus_weights[name] = (weights * np.sqrt(counts)).cumsum()
        self._cumulative_focus = np.cumsum([recipe.sampling.focus[name] for name in self._focus_weights])

    def __getitem__(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Return NxHxWx3 RGB images, and NxHxW labels in the network's classes, both uint8."""
        sampling = self._recipe.sampling
        is_last_phase = step >= self._recipe.steps * (1 - sampling.last_share)
        count = sampling.last_batch if is_last_phase else sampling.batch
        size = sampling.last_crop if is_last_phase else sampling.crop
        random = random_stream(self._recipe.seed, "batch", step)
        rare_classes = self._rare_classes if step < self._recipe.steps * sampling.rare_share else None
        crops = [self._crop(size, rare_classes, random) for _ in range(count)]
        return np.stack([image for image, _ in crops]), np.stack([labels for _, labels in crops])

    def _crop(
        self, size: Size, rare_classes: RareClassSampler | None, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return one augmented crop, and its labels in the network's classes."""
        focus = int(np.searchsorted(self._cumulative_focus, random.random()))
        if focus < len(self._focus_weights):
            name = list(self._focus_weights)[focus]
            frame = self._frames[_weighted_index(self._focus_weights[name], random)]
            image, labels = frame.read()
            target = _random_pixel(labels, frame.source.classes.index(name), random)
            warp = self._random_warp(frame, size, random, target)
        elif rare_classes:
            class_index, frame_index = rare_classes.sample(random)
            frame = self._frames[frame_index]
            image, labels = frame.read()
            class_id = frame.source.classes.index(self._classes[class_index])
            warp = self._warp_showing_class(frame, labels, class_id, size, random)
        else:
            frame = self._frames[_weighted_index(self._cumulative_weights, random)]
            image, labels = frame.read()
            warp = self._random_warp(frame, size, random)
        crop = cv2.warpAffine(image, warp, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        crop_labels = cv2.LUT(_warp_labels(labels, warp, size), frame.class_lut)
        settings = self._recipe.augment
        if settings.clutter and random.random() < settings.clutter:
            crop = add_clutter(crop, crop_labels, self._recipe.network.classes.index(BACKGROUND), random)
        return augment(crop, settings, random), crop_labels

    def _warp_showing_class(
        self, frame: CachedFrame, labels: np.ndarray, class_id: int, size: Size, random: np.random.Generator
    ) -> np.ndarray:
        """Return a random warp whose crop keeps enough of a class, or else the last one that was tried."""
        for _ in range(MAX_CROP_ATTEMPTS):
            warp = self._random_warp(frame, size, random)
            area_scale = abs(np.linalg.det(warp[:, :2]))
            kept_pixels = np.count_nonzero(_warp_labels(labels, warp, size) == class_id) * area_scale
            if kept_pixels >= MIN_CLASS_FRACTION * labels.size / 2:
                break
        return warp

    def _random_warp(
        self, frame: CachedFrame, size: Size, random: np.random.Generator, target: np.ndarray | None = None
    ) -> np.ndarray:
        """Return a 2x3 map from the crop's pixels to the frame's. The crop holds `target` (x, y), if one is given."""
        settings = self._recipe.augment
        zoom = log_uniform(sorted(settings.zoom), random)
        scale = zoom * np.divide(frame.source.size or frame.size, frame.size)  # along x and along y
        span = np.divide(size, scale)
        middle = np.subtract(frame.size, 1) / 2
        reach = np.abs(frame.size - span) / 2 + settings.shift * span
        if target is None:
            centre = middle + reach * random.uniform(-1, 1, 2)
        else:
            offset = span * random.uniform(-_MAX_TARGET_OFFSET, _MAX_TARGET_OFFSET, 2)
            centre = np.clip(target + offset, middle - reach, middle + reach)
        angle = np.radians(settings.rotate_deg) * random.uniform(-1, 1)
        mirror = -1 if settings.flip and random.random() < 0.5 else 1
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = rotation * (mirror, 1) / scale[:, np.newaxis]
        translation = (centre - linear @ np.subtract(size, 1) / 2).round()
        return np.column_stack([linear, translation])


def _labelled_pixels(frames: Sequence[CachedFrame], classes: list[str]) -> np.ndarray:
    """Return the frames x classes pixel counts, with 0 for a true class that is void to the network."""
    pixels = np.zeros((len(frames), len(classes)), np.int64)
    for row, frame in zip(pixels, frames, strict=True):
        columns = [classes.index(name) for name in frame.source.classes]
        row[columns] = np.where(np.equal(frame.source.class_ids, VOID), 0, frame.pixels)
    return pixels


def _weighted_index(cumulative_weights: np.ndarray, random: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative_weights, random.random() * cumulative_weights[-1], side="right"))


def _random_pixel(labels: np.ndarray, class_id: int, random: np.random.Generator) -> np.ndarray | None:
    """Return a random pixel (x, y) of the class, or None if it falls between the rows that are searched."""
    first_row = random.integers(_SEARCH_ROW_STEP)
    found = np.flatnonzero(labels[first_row::_SEARCH_ROW_STEP] == class_id)
    if not len(found):
        return None
    row, column = divmod(found[random.integers(len(found))], labels.shape[1])
    return np.array([column, first_row + _SEARCH_ROW_STEP * row])


def _warp_labels(labels: np.ndarray, warp: np.ndarray, size: Size) -> np.ndarray:
    return cv2.warpAffine(labels, warp, size, flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, borderValue=(VOID,))
