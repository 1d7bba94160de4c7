"""This is STDC1-Seg (Fan et al., 2021): BiSeNet with another backbone, and a detail loss for its spatial path."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.losses import edge_loss
from simeval.tools.training.networks.bisenet import (
    CONTEXT_CHANNELS,
    FUSED_CHANNELS,
    ContextPath,
    FeatureFusion,
    context_heads,
)
from simeval.tools.training.networks.blocks import conv_norm, conv_norm_relu, with_relus
from simeval.tools.training.networks.heads import HeadedNetwork, convolutional_head
from simeval.tools.training.recipe import LossSettings

_ATTENTION_CHANNELS = FUSED_CHANNELS // 4


class STDC(HeadedNetwork):
    """This network takes its detail from the backbone's features at a stride of 8, which learn to show edges."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv_norm_relu(3, 32, 3, 2), conv_norm_relu(32, 64, 3, 2))
        self.stage8 = _stage(64, 256)
        self.stage16 = _stage(256, 512)
        self.stage32 = _stage(512, 1024)
        self.context = ContextPath(512, 1024)
        attention = with_relus(
            nn.Conv2d(FUSED_CHANNELS, _ATTENTION_CHANNELS, 1, bias=False),
            nn.Conv2d(_ATTENTION_CHANNELS, FUSED_CHANNELS, 1, bias=False),
        )
        self.fusion = FeatureFusion(256 + CONTEXT_CHANNELS, attention)
        self.head = convolutional_head(FUSED_CHANNELS, FUSED_CHANNELS, class_count)
        self.auxiliary = context_heads(class_count)
        self.auxiliary_edges = nn.Sequential(conv_norm_relu(256, 64, 3), nn.Conv2d(64, 1, 1))

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return [self.stem]

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the fused features, at a stride of 8; and the context at strides of 8 and 16, and the detail."""
        detail = self.stage8(self.stem(images))
        features16 = self.stage16(detail)
        context = self.context(detail, features16, self.stage32(features16))
        return self.fusion(detail, context[0]), [*context, detail]

    def loss(self, images: Tensor, labels: Tensor, settings: LossSettings) -> Tensor:
        """Return the loss of the heads, plus that of the edges, which is weighted as an auxiliary head's."""
        features, (*context, detail) = self.features(images)
        loss = self.heads_loss(features, context, labels, settings)
        if settings.auxiliary:
            loss = loss + settings.auxiliary * edge_loss(self.auxiliary_edges(detail), labels)
        return loss


class DenseConcatenation(nn.Module):
    """This is the STDC module: four layers, each narrower than the last, whose outputs are concatenated."""

    def __init__(self, in_channels: int, out_channels: int, stride: int) -> None:
        super().__init__()
        half, quarter, eighth = out_channels // 2, out_channels // 4, out_channels // 8
        self.first = conv_norm_relu(in_channels, half, 1)
        self.downsample = conv_norm(half, half, 3, stride, groups=half) if stride > 1 else None
        self.layers = nn.ModuleList(
            [conv_norm_relu(half, quarter, 3), conv_norm_relu(quarter, eighth, 3), conv_norm_relu(eighth, eighth, 3)]
        )

    def forward(self, features: Tensor) -> Tensor:
        """Return the outputs of all four layers, side by side."""
        features = self.first(features)
        outputs = [features]
        if self.downsample:
            outputs = [functional.avg_pool2d(features, 3, 2, padding=1)]
            features = self.downsample(features)
        for layer in self.layers:
            features = layer(features)
            outputs.append(features)
        return torch.cat(outputs, 1)


def _stage(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(
        DenseConcatenation(in_channels, out_channels, 2), DenseConcatenation(out_channels, out_channels, 1)
    )
