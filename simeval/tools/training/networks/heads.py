"""This is what most of the networks share: a head over their features, and auxiliary heads for training."""

from abc import abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.losses import labels_at, pixel_loss
from simeval.tools.training.networks.blocks import conv_norm_relu
from simeval.tools.training.networks.trainable import Classifier, TrainableNetwork
from simeval.tools.training.recipe import LossSettings


class HeadedNetwork(TrainableNetwork):
    """This network's `head` turns its features into logits. Each of its `auxiliary` heads reads earlier features."""

    head: nn.Module
    auxiliary: nn.ModuleList

    @abstractmethod
    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the input of the head, and that of each auxiliary head."""

    def forward(self, images: Tensor) -> Tensor:
        """Return logits at a fraction of the image's size."""
        features, _ = self.features(images)
        return self.head(features)

    def loss(self, images: Tensor, labels: Tensor, settings: LossSettings) -> Tensor:
        """Return the loss on a batch: that of the head, plus the weighted losses of the auxiliary heads."""
        features, earlier = self.features(images)
        return self.heads_loss(features, earlier, labels, settings)

    def heads_loss(self, features: Tensor, earlier: list[Tensor], labels: Tensor, settings: LossSettings) -> Tensor:
        """Return the loss of all the heads, on what `features` returned."""
        auxiliary = (head(each) for head, each in zip(self.auxiliary, earlier, strict=True))
        return supervised_loss(self.head(features), auxiliary, labels, settings)


def convolutional_head(in_channels: int, channels: int, class_count: int) -> nn.Sequential:
    """Return a 3x3 convolution followed by a classifier."""
    return nn.Sequential(conv_norm_relu(in_channels, channels, 3), Classifier(channels, class_count))


def supervised_loss(
    scores: Tensor, auxiliary_scores: Iterable[Tensor], labels: Tensor, settings: LossSettings
) -> Tensor:
    """Return the loss of the scores at every `settings.stride`-th pixel, plus the weighted auxiliary losses."""
    with torch.autocast(scores.device.type, enabled=False):
        size = tuple(side // settings.stride for side in labels.shape[1:])
        scores = functional.interpolate(scores.float(), size, mode="bilinear")
    loss = pixel_loss(scores, labels_at(labels, size), settings)
    if settings.auxiliary:
        for each in auxiliary_scores:
            loss = loss + settings.auxiliary * pixel_loss(each, labels_at(labels, each.shape[2:]), settings)
    return loss
