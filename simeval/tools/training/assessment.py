"""This module measures an exported model on held-out frames, with the code that `run` scores it with."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch

from simeval.core.labels import BALL, VOID
from simeval.errors import Origin
from simeval.evaluation.metrics.balls import ball_scores, sighting
from simeval.evaluation.metrics.counts import confusion
from simeval.evaluation.metrics.curves import Curve, curves_of
from simeval.evaluation.metrics.matching import Matching
from simeval.evaluation.metrics.scores import scores_from
from simeval.models.model import Model
from simeval.runtimes.pipeline import segment
from simeval.tools.training.frame_cache import CachedFrame
from simeval.tools.training.networks.trainable import TrainableNetwork
from simeval.tools.training.summary import ExportAgreement, HeldOutScores

_CHECKED_SIZES = ((640, 480), (320, 256), (1021, 543))
_CHECKED_FRAMES = 4


def threshold_curves(model: Model, frames: Sequence[CachedFrame], names: Sequence[str]) -> dict[str, Curve]:
    """Return the precision-recall curve of each named class on these frames, and refuse a class that none shows."""
    if not names:
        return {}
    pipeline = model.pipeline()
    class_ids = {name: model.card.classes.index(name) for name in names}

    def probabilities(frame: CachedFrame) -> tuple[np.ndarray, np.ndarray]:
        image, labels = frame.read_for_network()
        planes = pipeline.infer(pipeline.preprocess(image))[0]
        return np.stack([cv2.resize(plane, frame.size) for plane in planes]), labels

    curves = curves_of(map(probabilities, frames), class_ids)
    if absent := [name for name, curve in curves.items() if not curve.positives]:
        raise Origin(key="network.thresholds").error(
            f"names {absent[0]!r}, which no validation frame shows; give more validation scenes (the training is kept)"
        )
    return curves


def score_held_out(model: Model, frames: Sequence[CachedFrame], split: str) -> HeldOutScores:
    """Return the model's scores on frames of one source, over the classes that the source labels."""
    classes = model.card.classes
    source = frames[0].source
    counts = np.zeros((len(classes), len(classes)), np.int64)
    sightings = []
    for frame in frames:
        image, labels = frame.read_for_network()
        mask = segment(model.pipeline(), image)
        counts += confusion(labels, mask, *counts.shape)
        if BALL in classes:
            ball = classes.index(BALL)
            sightings.append(sighting(labels == ball, (mask == ball) & (labels != VOID)))
    scored_as = tuple(name if index in source.class_ids else None for index, name in enumerate(classes))
    scores = scores_from(counts, Matching(scored_as, scored_as))
    return HeldOutScores(
        source=source.name, split=split, frames=len(frames), scores=scores, ball=ball_scores(sightings)
    )


def export_agreement(model: Model, network: TrainableNetwork, frames: Sequence[CachedFrame]) -> list[ExportAgreement]:
    """Compare the exported file with the PyTorch network on a few of the frames, at several sizes.

    Both go through the model's own pre- and postprocessing.
    """
    pipeline = model.pipeline()
    classes = model.card.classes
    step = math.ceil(len(frames) / _CHECKED_FRAMES)
    agreements = []
    for size in _CHECKED_SIZES:
        counts = np.zeros((len(classes), len(classes)), np.int64)
        for frame in frames[::step]:
            image, _ = frame.read()
            tensor = pipeline.preprocess(cv2.resize(image, size))
            with torch.no_grad():
                torch_output = network(torch.from_numpy(tensor)).numpy()
            torch_mask = pipeline.postprocess(torch_output, size)
            onnx_mask = pipeline.postprocess(pipeline.infer(tensor), size)
            counts += confusion(torch_mask, onnx_mask, *counts.shape)
        scores = scores_from(counts, Matching(classes, classes))
        least_iou = min(iou for iou in scores.iou.values() if iou is not None)
        agreements.append(ExportAgreement(size=size, pixels=scores.aacc or 0, least_iou=least_iou))
    return agreements
