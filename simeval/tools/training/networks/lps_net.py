"""This is LPS-Net-M (Zhang et al., 2023): two plain stacks of 3x3 convolutions, at two resolutions."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.networks.blocks import conv_norm_relu, resized_like
from simeval.tools.training.networks.heads import HeadedNetwork
from simeval.tools.training.networks.trainable import Classifier

_LOW_RESOLUTION = 0.25


class LPSNet(HeadedNetwork):
    """This network's paths have the same layers, and each is added to the other after stages 3 and 4."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.high = _path()
        self.low = _path()
        self.head = Classifier(2 * 96, class_count)
        self.auxiliary = nn.ModuleList()

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return [*self.high[:2], *self.low[:2]]

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the features of both paths side by side, at a stride of 16. There is no auxiliary head."""
        high = images
        low = functional.interpolate(images, scale_factor=_LOW_RESOLUTION, mode="bilinear")
        for stage, (high_stage, low_stage) in enumerate(zip(self.high, self.low, strict=True), 1):
            high, low = high_stage(high), low_stage(low)
            if stage in (3, 4):
                high, low = high + resized_like(low, high), low + resized_like(high, low)
        return torch.cat([high, resized_like(low, high)], 1), []


def _path() -> nn.ModuleList:
    return nn.ModuleList(
        [
            _stage(3, 8, depth=1, stride=2),
            _stage(8, 24, depth=3, stride=2),
            _stage(24, 48, depth=3, stride=2),
            _stage(48, 96, depth=10, stride=2),
            _stage(96, 96, depth=10, stride=1),
        ]
    )


def _stage(in_channels: int, channels: int, depth: int, stride: int) -> nn.Sequential:
    first = conv_norm_relu(in_channels, channels, 3, stride)
    return nn.Sequential(first, *(conv_norm_relu(channels, channels, 3) for _ in range(depth - 1)))
