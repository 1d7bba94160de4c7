"""These are the LxFyMzSw encoder-decoders of van Dijk and Scheunemann (2018).

With as few as 3 channels, a CPU's vector units would stand mostly idle. So training swaps the batch and channel axes:
its features are (C, N, H, W) with the batch last in memory, and each vector holds one pixel of many crops.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.losses import pixel_loss
from simeval.tools.training.networks.trainable import TrainableNetwork
from simeval.tools.training.recipe import LossSettings, MinimalShape


class SeparableLevel(nn.Module):
    """A level is a separable convolution, with optional upsampling before it, and ReLU, pooling and norm after it."""

    def __init__(
        self, in_channels: int, out_channels: int, *, zoom: int = 1, stride: int = 1, relu: bool, pool: bool, norm: bool
    ) -> None:
        super().__init__()
        self.zoom = zoom
        self.stride = stride
        self.relu = relu
        self.pool = pool
        self.depthwise = nn.Conv2d(in_channels, in_channels, 3, stride, padding=1, groups=in_channels, bias=False)
        self.pointwise = nn.Conv2d(in_channels, out_channels, 1, bias=False)
        self.norm = nn.BatchNorm1d(out_channels) if norm else None

    def forward(self, features: Tensor) -> Tensor:
        """Apply the level to (N, C, H, W) features."""
        features = self.pointwise(self.depthwise(self._upsample(features)))
        if self.relu:
            features = features.relu()
        features = self._max_pool(features)
        norm = self.norm
        if norm is None:
            return features
        return functional.batch_norm(
            features, norm.running_mean, norm.running_var, norm.weight, norm.bias, norm.training
        )

    def forward_swapped(self, features: Tensor, output_stride: int = 1) -> Tensor:
        """Apply the level to (C, N, H, W) features, at only every `output_stride`-th row and column of its output."""
        batch_size = features.shape[1]
        stride = self.stride * output_stride
        planes = [
            functional.conv2d(
                self._upsample(plane), kernel.expand(batch_size, 1, 3, 3), stride=stride, padding=1, groups=batch_size
            )
            for plane, kernel in zip(features.split(1), self.depthwise.weight.split(1), strict=True)
        ]
        filtered = torch.cat([_batch_last(plane) for plane in planes])
        mixed = self.pointwise.weight.flatten(1) @ filtered.flatten(1)
        mixed = mixed.view(-1, *filtered.shape[1:])
        # ReLU and pooling commute, and there is a quarter as much after pooling.
        output = _batch_last(self._max_pool(_batch_second(mixed)))
        if self.relu:
            output = output.relu()
        if self.norm is not None:
            output = self.norm(output.flatten(1)[None]).view_as(output)
        return _batch_second(output)

    def _upsample(self, features: Tensor) -> Tensor:
        return functional.interpolate(features, scale_factor=self.zoom) if self.zoom > 1 else features

    def _max_pool(self, features: Tensor) -> Tensor:
        return functional.max_pool2d(features, 2, ceil_mode=True) if self.pool else features


class MinimalNet(TrainableNetwork):
    """A minimal network is an encoder and a decoder of separable convolutions, with no skip connections.

    Pools round up and the surplus is cut off, so it takes images of any size.
    """

    def __init__(self, shape: MinimalShape, class_count: int, decoder_relu: bool = False) -> None:
        super().__init__()
        filters = [round(shape.filters * shape.multiplier**level) for level in range(shape.layers)]
        last = shape.layers - 1
        self.stages: list[SeparableLevel] = []
        for level, (in_channels, out_channels) in enumerate(pairwise([3, *filters])):
            self.stages.append(
                SeparableLevel(in_channels, out_channels, stride=shape.stride, relu=True, pool=level < last, norm=True)
            )
        decoder_channels = [filters[-1], *reversed(filters[1:]), class_count]
        for level, (in_channels, out_channels) in enumerate(pairwise(decoder_channels)):
            zoom = shape.stride if level == 0 else 2 * shape.stride  # the deepest level has no pooling to undo
            is_hidden = level < last
            relu = decoder_relu and is_hidden
            self.stages.append(
                SeparableLevel(in_channels, out_channels, zoom=zoom, relu=relu, pool=False, norm=is_hidden)
            )
        self.levels = nn.Sequential(*self.stages)

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return [self.stages[0]]

    @property
    def classifier_tensors(self) -> list[str]:
        """These are the names of the tensors that have a row for each class."""
        return [f"levels.{len(self.stages) - 1}.pointwise.weight"]

    def forward(self, images: Tensor) -> Tensor:
        """Return class probabilities at the image's size."""
        return self.levels(images)[:, :, : images.shape[2], : images.shape[3]].softmax(1)

    def loss(self, images: Tensor, labels: Tensor, settings: LossSettings) -> Tensor:
        """Return the loss on a batch, which is computed with the batch and channel axes swapped."""
        with torch.autocast(images.device.type, enabled=False):
            features = _batch_second(images.permute(1, 2, 3, 0).contiguous())
            for level in self.stages[:-1]:
                features = level.forward_swapped(features)
            scores = _batch_last(self.stages[-1].forward_swapped(features, settings.stride))
            labels = labels[:, :: settings.stride, :: settings.stride].permute(1, 2, 0)
            scores = scores[:, : labels.shape[0], : labels.shape[1]]
            return pixel_loss(scores.flatten(2)[None], labels.flatten(1)[None], settings)


def _batch_last(features: Tensor) -> Tensor:
    """Return (C, N, H, W) as (C, H, W, N), which is its order in memory."""
    return features.permute(0, 2, 3, 1)


def _batch_second(features: Tensor) -> Tensor:
    """Return (C, H, W, N) as (C, N, H, W), which PyTorch's operators take for a channels-last batch."""
    return features.permute(0, 3, 1, 2)
