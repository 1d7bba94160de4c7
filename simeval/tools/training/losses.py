"""These losses compare (N, C, H, W) scores with (N, H, W) uint8 labels, and ignore void pixels."""

import torch
from torch import Tensor
from torch.nn import functional

from simeval.core.labels import VOID
from simeval.tools.training.recipe import LossSettings

_MIN_FOCAL_BASE = 1e-6  # at 0, a power below 1 has an infinite gradient


def one_hot(labels: Tensor, class_count: int) -> Tensor:
    """Return the labels as (N, C, H, W) float32 one-hot maps, which are all zero where the label is void."""
    ids = torch.arange(class_count, dtype=labels.dtype, device=labels.device)
    return (labels[:, None] == ids[:, None, None]).float()


def labels_at(labels: Tensor, size: torch.Size | tuple[int, ...]) -> Tensor:
    """Return the label at the centre of each cell of a coarser grid of `size` (height, width)."""
    return functional.interpolate(labels[:, None], tuple(size), mode="nearest-exact")[:, 0]


def pixel_loss(scores: Tensor, labels: Tensor, settings: LossSettings) -> Tensor:
    """Return the focal loss, -alpha (1 - p)^gamma log p, plus the weighted soft Jaccard loss.

    At a gamma of 0, the focal loss is cross-entropy.
    """
    log_probabilities = scores.float().contiguous().log_softmax(1)
    truth = one_hot(labels, scores.shape[1])
    log_p = (log_probabilities * truth).sum(1)
    labelled = labels != VOID
    focal = log_p
    if settings.gamma:
        focal = log_p * (1 - log_p.exp()).clamp_min(_MIN_FOCAL_BASE) ** settings.gamma
    loss = -settings.alpha * focal.sum() / labelled.sum().clamp_min(1)
    if settings.jaccard:
        loss = loss + settings.jaccard * _jaccard_loss(log_probabilities.exp() * labelled[:, None], truth)
    return loss


def edge_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Return STDC's detail loss: binary cross-entropy plus Dice loss, of (N, 1, h, w) logits against class edges.

    A cell of the logits is an edge if the labels of its 3x3 neighbourhood differ. Cells beside void are left out.
    """
    cells = labels_at(labels, scores.shape[2:])[:, None].float()
    highest = functional.max_pool2d(cells, 3, 1, padding=1)
    lowest = -functional.max_pool2d(-cells, 3, 1, padding=1)
    labelled = highest != VOID
    edges = (highest != lowest)[labelled].float()
    logits = scores.float()[labelled]
    entropy = functional.binary_cross_entropy_with_logits(logits, edges, reduction="sum") / labelled.sum().clamp_min(1)
    found = logits.sigmoid()
    dice = (2 * (found * edges).sum() + 1) / (found.sum() + edges.sum() + 1)
    return entropy + 1 - dice


def _jaccard_loss(probabilities: Tensor, truth: Tensor) -> Tensor:
    """Return one minus the mean soft IoU of the classes in the batch, which is pooled as a data set is for mIoU."""
    pixel_axes = (0, 2, 3)
    intersection = (probabilities * truth).sum(pixel_axes)
    predicted = probabilities.sum(pixel_axes)
    true = truth.sum(pixel_axes)
    present = true > 0
    iou = intersection / (predicted + true - intersection + 1)
    return ((1 - iou) * present).sum() / present.sum().clamp_min(1)
