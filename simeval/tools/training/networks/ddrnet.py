"""This is DDRNet23-slim, with the off-road paper's additions and ours."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from simeval.tools.training.networks.attention import CBAM
from simeval.tools.training.networks.blocks import (
    PyramidPooling,
    basic_stage,
    bottleneck,
    conv_norm,
    norm_relu_conv,
    resized_like,
    with_relus,
)
from simeval.tools.training.networks.contrast import LocalContrastNorm
from simeval.tools.training.networks.heads import supervised_loss
from simeval.tools.training.networks.semantic import SanOutput, SemanticNorm
from simeval.tools.training.networks.trainable import Classifier, TrainableNetwork
from simeval.tools.training.recipe import LossSettings


class Features(NamedTuple):
    """These are what DDRNet's heads read, what its stages give at strides of 4, 8, 16 and 32, and SAN's outputs."""

    head_input: Tensor
    auxiliary_input: Tensor
    stages: list[Tensor]
    san_outputs: list[SanOutput]


class DDRNet(TrainableNetwork):
    """This network has a high- and a low-resolution branch, which are fused after stages 3 and 4.

    `san` adds SAN-SAW after stages 1 and 2, `cbam` adds CBAM to the low-resolution branch, and `local_contrast`
    normalises the input.
    """

    def __init__(self, class_count: int, san: bool = False, cbam: bool = False, local_contrast: bool = False) -> None:
        super().__init__()
        # The order of these lines decides the initial weights that a seed gives.
        self.stem = with_relus(conv_norm(3, 32, 3, stride=2, bias=True), conv_norm(32, 32, 3, stride=2, bias=True))
        self.stage1 = basic_stage(32, 32)
        self.stage2 = basic_stage(32, 64, stride=2)

        self.low3 = basic_stage(64, 128, stride=2)
        self.high3 = basic_stage(64, 64)
        self.down3 = conv_norm(64, 128, 3, stride=2)
        self.up3 = conv_norm(128, 64, 1)

        self.low4 = basic_stage(128, 256, stride=2)
        self.high4 = basic_stage(64, 64)
        self.down4 = with_relus(conv_norm(64, 128, 3, stride=2), conv_norm(128, 256, 3, stride=2))
        self.up4 = conv_norm(256, 64, 1)

        self.low5 = bottleneck(256, stride=2)
        self.high5 = bottleneck(64)
        self.pyramid = PyramidPooling(512, 128)
        self.head = _head(128, class_count)
        self.auxiliary = _head(64, class_count)

        # These are made last, so that a seed starts the rest alike with and without them.
        self.norms = [SemanticNorm(32, class_count), SemanticNorm(64, class_count)] if san else []
        self.semantic_norms = nn.ModuleList(self.norms)
        self.attention = CBAM(256) if cbam else nn.Identity()
        self.contrast = LocalContrastNorm() if local_contrast else nn.Identity()

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return [self.stem, self.stage1]

    @property
    def classifier_tensors(self) -> list[str]:
        """These are the names of the tensors that have a row for each class."""
        gates = [name for name, _ in self.named_parameters() if ".gates." in name]
        return [*super().classifier_tensors, *gates]

    def forward(self, images: Tensor) -> Tensor:
        """Return logits at an eighth of the image's size."""
        return self.head(self.features(images).head_input)

    def loss(self, images: Tensor, labels: Tensor, settings: LossSettings) -> Tensor:
        """Return the loss on a batch: that of the main head, plus the weighted auxiliary, SAN and SAW losses."""
        features = self.features(images)
        auxiliary_scores = [self.auxiliary(features.auxiliary_input)] if settings.auxiliary else []
        loss = supervised_loss(self.head(features.head_input), auxiliary_scores, labels, settings)
        with torch.autocast(images.device.type, enabled=False):
            for norm, output in zip(self.norms, features.san_outputs, strict=True):
                loss = loss + settings.san * norm.normalisation_loss(output, labels)
                if settings.saw:
                    loss = loss + settings.saw * norm.whitening_loss(output)
        return loss

    def features(self, images: Tensor) -> Features:
        """Run all of the network but its heads."""
        stem = self.stem(self.contrast(images)).relu_()
        stage1, san1 = self._activated(self.stage1(stem), 0)
        stage2, san2 = self._activated(self.stage2(stage1), 1)

        low3, high3 = _fuse(self.low3(stage2), self.high3(stage2), self.down3, self.up3)
        low4 = self.attention(self.low4(low3.relu_()))
        low4, high4 = _fuse(low4, self.high4(high3.relu()), self.down4, self.up4)

        context = self.pyramid(self.low5(low4.relu_()))
        head_input = self.high5(high4.relu_()) + resized_like(context, high4)
        return Features(head_input, high3, [stage1, stage2, low3, low4], [*san1, *san2])

    def _activated(self, features: Tensor, stage: int) -> tuple[Tensor, list[SanOutput]]:
        """Return a stage's features after its SAN, if it has one, and a ReLU; and that SAN's output."""
        if not self.norms:
            return features.relu_(), []
        output = self.norms[stage](features)
        return output.after.to(features.dtype), [output]


def _fuse(low: Tensor, high: Tensor, down: nn.Module, up: nn.Module) -> tuple[Tensor, Tensor]:
    """Return both branches after bilateral fusion, in which each is added to the other."""
    return low + down(high.relu()), high + resized_like(up(low.relu()), high)


def _head(in_channels: int, class_count: int) -> nn.Sequential:
    classifier = nn.Sequential(nn.BatchNorm2d(64), nn.ReLU(inplace=True), Classifier(64, class_count))
    return nn.Sequential(norm_relu_conv(in_channels, 64, 3), classifier)
