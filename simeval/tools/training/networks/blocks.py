"""These are convolutions with their normalisation, residual blocks, and DDRNet's pyramid pooling module."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_POOL_STRIDES = (2, 4, 8)


def conv_norm(
    in_channels: int, out_channels: int, kernel: int, stride: int = 1, groups: int = 1, bias: bool = False
) -> nn.Sequential:
    """Return a padded convolution followed by batch normalisation."""
    convolution = nn.Conv2d(in_channels, out_channels, kernel, stride, padding=kernel // 2, groups=groups, bias=bias)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels))


def conv_norm_relu(in_channels: int, out_channels: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    """Return a padded convolution followed by batch normalisation and a ReLU."""
    return conv_norm(in_channels, out_channels, kernel, stride, groups).append(nn.ReLU(inplace=True))


def norm_relu_conv(in_channels: int, out_channels: int, kernel: int) -> nn.Sequential:
    """Return a padded convolution with pre-activation: batch normalisation and a ReLU come first."""
    convolution = nn.Conv2d(in_channels, out_channels, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(nn.BatchNorm2d(in_channels), nn.ReLU(inplace=True), convolution)


def with_relus(first: nn.Module, *others: nn.Module) -> nn.Sequential:
    """Return the layers in sequence, with a ReLU between each two, and none after the last."""
    layers = [first]
    for layer in others:
        layers += [nn.ReLU(inplace=True), layer]
    return nn.Sequential(*layers)


def resized_like(features: Tensor, other: Tensor) -> Tensor:
    """Return the features, resized bilinearly to the height and width of `other`."""
    return functional.interpolate(features, other.shape[2:], mode="bilinear")


class ResidualBlock(nn.Module):
    """A residual block adds its input to its body's output, through a 1x1 convolution if their shapes differ."""

    def __init__(self, body: nn.Sequential, in_channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        self.body = body
        keeps_shape = in_channels == out_channels and stride == 1
        self.shortcut = nn.Identity() if keeps_shape else conv_norm(in_channels, out_channels, 1, stride)

    def forward(self, features: Tensor) -> Tensor:
        """Return the sum of the body and the shortcut, with no ReLU after it."""
        return self.body(features).add_(self.shortcut(features))


def basic_stage(in_channels: int, out_channels: int, stride: int = 1) -> nn.Sequential:
    """Return two of ResNet's basic blocks. Whatever reads the stage applies its last ReLU."""
    return with_relus(_basic_block(in_channels, out_channels, stride), _basic_block(out_channels, out_channels, 1))


def _basic_block(in_channels: int, out_channels: int, stride: int) -> ResidualBlock:
    body = with_relus(conv_norm(in_channels, out_channels, 3, stride), conv_norm(out_channels, out_channels, 3))
    return ResidualBlock(body, in_channels, out_channels, stride)


def bottleneck(channels: int, stride: int = 1) -> ResidualBlock:
    """Return a bottleneck block, which doubles the number of channels."""
    body = with_relus(
        conv_norm(channels, channels, 1), conv_norm(channels, channels, 3, stride), conv_norm(channels, 2 * channels, 1)
    )
    return ResidualBlock(body, channels, 2 * channels, stride)


class PyramidPooling(nn.Module):
    """This is DAPPM, the deep aggregation pyramid pooling module.

    Its pools leave the padding out of their means, so that they treat crops and whole frames alike.
    """

    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__()
        self.pools = nn.ModuleList(
            nn.AvgPool2d(2 * stride + 1, stride, padding=stride, count_include_pad=False) for stride in _POOL_STRIDES
        )
        self.pools.append(nn.AdaptiveAvgPool2d(1))
        self.first = norm_relu_conv(in_channels, channels, 1)
        self.shortcut = norm_relu_conv(in_channels, channels, 1)
        self.projections = nn.ModuleList(norm_relu_conv(in_channels, channels, 1) for _ in self.pools)
        self.blends = nn.ModuleList(norm_relu_conv(channels, channels, 3) for _ in self.pools)
        self.reduction = norm_relu_conv((len(self.pools) + 1) * channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        """Return the context of all scales, at the size of the features."""
        scales = [self.first(features)]
        for pool, project, blend in zip(self.pools, self.projections, self.blends, strict=True):
            scales.append(blend(scales[-1] + resized_like(project(pool(features)), features)))
        return self.reduction(torch.cat(scales, 1)) + self.shortcut(features)
