"""This is Fast-SCNN (Poudel et al., 2019), in mmsegmentation's form, which has the off-road paper's parameter count."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.networks.blocks import conv_norm, conv_norm_relu, resized_like
from simeval.tools.training.networks.heads import HeadedNetwork, convolutional_head
from simeval.tools.training.networks.trainable import Classifier

_EXPANSION = 6
_PYRAMID_BINS = (1, 2, 3, 6)
_PYRAMID_GRID = 24  # each of the bins divides it


class FastSCNN(HeadedNetwork):
    """This network shares a few separable layers between its detail and a MobileNetV2-like context branch."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.downsample = nn.Sequential(conv_norm_relu(3, 32, 3, 2), _separable(32, 48, 2), _separable(48, 64, 2))
        self.context = nn.Sequential(_group(64, 64, 2), _group(64, 96, 2), _group(96, 128, 1), PSPModule(128))
        self.context_fusion = nn.Sequential(conv_norm_relu(128, 128, 3, groups=128), conv_norm(128, 128, 1))
        self.detail_fusion = conv_norm(64, 128, 1)
        self.head = nn.Sequential(_separable(128, 128), _separable(128, 128), Classifier(128, class_count))
        self.auxiliary = nn.ModuleList(convolutional_head(channels, 32, class_count) for channels in (64, 128))

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return [self.downsample]

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the fused features, at a stride of 8, and those of the two branches."""
        detail = self.downsample(images)
        context = self.context(detail)
        fused = self.detail_fusion(detail) + self.context_fusion(resized_like(context, detail))
        return fused.relu_(), [detail, context]


class InvertedResidual(nn.Module):
    """This is MobileNetV2's block: a 1x1 expansion, a depthwise convolution, and a linear 1x1 projection."""

    def __init__(self, in_channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        hidden = _EXPANSION * in_channels
        self.body = nn.Sequential(
            conv_norm_relu(in_channels, hidden, 1),
            conv_norm_relu(hidden, hidden, 3, stride, groups=hidden),
            conv_norm(hidden, out_channels, 1),
        )
        self.keeps_shape = in_channels == out_channels and stride == 1

    def forward(self, features: Tensor) -> Tensor:
        """Return the block's output, with its input added if their shapes agree."""
        output = self.body(features)
        return output + features if self.keeps_shape else output


class PSPModule(nn.Module):
    """This is PSPNet's pyramid pooling module.

    ONNX has no adaptive pooling for images of any size, so the bins are taken from a fixed grid.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.projections = nn.ModuleList(
            conv_norm_relu(channels, channels // len(_PYRAMID_BINS), 1) for _ in _PYRAMID_BINS
        )
        self.reduction = conv_norm_relu(2 * channels, channels, 3)

    def forward(self, features: Tensor) -> Tensor:
        """Return the features, blended with their means over 1, 4, 9 and 36 bins."""
        grid = functional.interpolate(features, (_PYRAMID_GRID, _PYRAMID_GRID), mode="bilinear")
        scales = [
            resized_like(project(functional.avg_pool2d(grid, _PYRAMID_GRID // bins)), features)
            for bins, project in zip(_PYRAMID_BINS, self.projections, strict=True)
        ]
        return self.reduction(torch.cat([features, *scales], 1))


def _separable(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    depthwise = conv_norm(in_channels, in_channels, 3, stride, groups=in_channels)
    return nn.Sequential(depthwise, conv_norm_relu(in_channels, out_channels, 1))


def _group(in_channels: int, out_channels: int, stride: int) -> nn.Sequential:
    first = InvertedResidual(in_channels, out_channels, stride)
    return nn.Sequential(first, *(InvertedResidual(out_channels, out_channels, 1) for _ in range(2)))
