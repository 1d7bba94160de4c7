"""A closer look at each mask than its counts give: its edges, the objects in it, and whether it is the worst so far."""

import cv2
import numpy as np

from simeval.episode.sources import LabelledFrame
from simeval.labels import BACKGROUND, VOID
from simeval.metrics.boundaries import boundary_counts
from simeval.metrics.matching import Matching
from simeval.metrics.objects import LEAST_PIXELS, Finds, count_finds
from simeval.metrics.scores import BALL

_LEAST_CLASS_SHARE = 0.01  # a sliver of a class would make any frame the worst


class Scrutiny:
    """Edges lie between scored classes, so unlike counts these depend on how the classes are matched."""

    def __init__(self, matching: Matching) -> None:
        self._matching, classes = matching, matching.classes
        self._tables = np.full((2, 256), VOID, np.uint8)
        sides = (matching.truth_as, VOID), (matching.prediction_as, len(classes))
        for table, (names, otherwise) in zip(self._tables, sides, strict=True):
            table[: len(names)] = [classes.index(name) if name else otherwise for name in names]
        self._judged = np.zeros(256, bool)
        self._judged[: len(classes)] = [name != BACKGROUND for name in classes]
        self.boundaries = np.zeros((2, len(classes)), np.int64)
        self.finds: Finds = {}
        self.worst: tuple[float, LabelledFrame, np.ndarray] | None = None

    def add(self, frame: LabelledFrame, mask: np.ndarray, counts: np.ndarray) -> None:
        truth, prediction = cv2.LUT(frame.labels, self._tables[0]), cv2.LUT(mask, self._tables[1])
        self.boundaries += boundary_counts(truth, prediction, self.boundaries.shape[1])
        count_finds(frame.things, truth, prediction, self._judged, self.finds)
        if (score := self._score(counts)) is not None and (not self.worst or score < self.worst[0]):
            self.worst = score, frame, mask

    def _score(self, counts: np.ndarray) -> float | None:
        """The ball's IoU where there is one to find or one is claimed, or else the mIoU of the classes that matter."""
        merged, classes = self._matching.merge(counts), self._matching.classes
        right = merged.diagonal()
        union = merged.sum(axis=1) + merged[:, :-1].sum(axis=0) - right
        matters = union > _LEAST_CLASS_SHARE * merged.sum()
        if BALL in classes:
            matters = (union >= LEAST_PIXELS) & (np.array(classes) == BALL)
        return round(float(np.mean(right[matters] / union[matters])), 6) if matters.any() else None
