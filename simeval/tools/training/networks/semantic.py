"""These are semantic-aware normalisation and whitening (SAN and SAW; Peng et al., 2022), as their code has them.

SAN gives each of C classes its own copy of the K feature maps. Each copy is the features times one number a pixel, so
its statistics, and the sum over the copies, are matrix products, and no copy is ever made.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.losses import labels_at, one_hot, pixel_loss
from simeval.tools.training.networks.trainable import Classifier
from simeval.tools.training.recipe import LossSettings

EPSILON = 1e-4
# Weights that add up to 1 would underflow in half precision, so the features take this much of the division.
_TOTAL_WEIGHT = 256


class SanOutput(NamedTuple):
    """This holds the (N, K, H, W) features before and after SAN, and the (N, C, H, W) scores of its masks."""

    before: Tensor
    after: Tensor
    scores: Tensor


class SemanticNorm(nn.Module):
    """SAN masks the features with each class that its own classifier predicts, and adds up their instance norms."""

    def __init__(self, channels: int, class_count: int) -> None:
        super().__init__()
        self.classifier = Classifier(channels, class_count)
        # The CFR block: each class has its own gate over its masked features' mean and maximum, and its mask.
        self.gates = nn.ModuleList(
            nn.Conv2d(class_count, class_count, 7, padding=3, groups=class_count, bias=False) for _ in range(3)
        )
        self.gamma = nn.Parameter(torch.full((channels,), class_count**-0.5))  # the sum then has a variance near 1
        self.beta = nn.Parameter(torch.zeros(channels))

    def forward(self, features: Tensor) -> SanOutput:
        """Normalise the features, in float32, and apply a ReLU."""
        with torch.autocast(features.device.type, enabled=False):  # a variance is a difference of near numbers
            features = features.float()
            scores = self.classifier(features.detach())
            masks = scores.softmax(1)
            masked_mean = masks * features.mean(1, keepdim=True)
            masked_max = masks * features.amax(1, keepdim=True)
            mean_gate, max_gate, mask_gate = self.gates
            from_mean = mean_gate(masked_mean)
            from_max = max_gate(masked_max)
            from_mask = mask_gate(masks)
            gains = masks * (from_mean + from_max + from_mask).sigmoid()
            return SanOutput(features, self._normalise(features, gains), scores)

    def _normalise(self, features: Tensor, gains: Tensor) -> Tensor:
        """Return ReLU(beta + gamma x the sum over classes of standardised(gain x features)), over the whole map."""
        pixels = _pixel_rows(features)
        gains = _pixel_rows(gains)
        weights = gains / (gains.shape[1] / _TOTAL_WEIGHT)
        shrunk = pixels / _TOTAL_WEIGHT
        mean = weights.transpose(1, 2) @ shrunk
        variance = (weights * gains).transpose(1, 2) @ (shrunk * pixels) - mean * mean
        # Old OpenCV can neither broadcast a vector over a matrix nor sum one, hence the copies and the ones.
        class_count = self.classifier.out_channels
        gamma, beta = (each.repeat(class_count, 1) for each in (self.gamma, self.beta / class_count))
        scale = gamma / (variance.relu() + EPSILON).sqrt()
        ones = 0 * gains + 1
        normalised = pixels * (gains @ scale) + ones @ (beta - mean * scale)
        batch_size, channels, rows, columns = features.shape
        return normalised.relu().reshape(batch_size, rows, columns, channels).permute(0, 3, 1, 2)

    def normalisation_loss(self, output: SanOutput, labels: Tensor) -> Tensor:
        """Return the masks' cross-entropy, plus the smooth L1 distance from what the true masks would give."""
        labels = labels_at(labels, output.scores.shape[2:])
        with torch.no_grad():
            target = self._normalise(output.before, one_hot(labels, output.scores.shape[1]))
        distance = functional.smooth_l1_loss(output.after, target)
        return pixel_loss(output.scores, labels, LossSettings(gamma=0)) + distance

    def whitening_loss(self, output: SanOutput) -> Tensor:
        """Return SAW's loss: the sum over groups of the mean off-diagonal product of a group's channels.

        Group m holds each class's channel of m-th greatest classifier weight, times the sigmoid of that weight's size.
        """
        weights = self.classifier.weight.detach().flatten(1).abs()
        class_count, channels = weights.shape
        greatest = weights.topk(max(1, channels // class_count))
        chosen = greatest.indices.T
        factors = greatest.values.T.sigmoid()
        pixels = _pixel_rows(output.after)
        products = pixels.transpose(1, 2) @ pixels / pixels.shape[1]
        groups = products[:, chosen[:, :, None], chosen[:, None, :]] * factors[:, :, None] * factors[:, None, :]
        pair_count = class_count * (class_count - 1) // 2
        return groups.triu(1).abs().sum() / (pair_count * len(groups))


def _pixel_rows(maps: Tensor) -> Tensor:
    """Return (N, K, H, W) as (N, H x W, K), which costs nothing when channels are last in memory."""
    return maps.permute(0, 2, 3, 1).flatten(1, 2)
