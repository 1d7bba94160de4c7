"""This is BiSeNet (Yu et al., 2018) on ResNet-18, with the context path and the fusion that STDC shares."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.networks.blocks import conv_norm, conv_norm_relu
from simeval.tools.training.networks.heads import HeadedNetwork, convolutional_head
from simeval.tools.training.networks.resnet import ResNet18

CONTEXT_CHANNELS = 128
FUSED_CHANNELS = 256


class BiSeNet(HeadedNetwork):
    """This network fuses a shallow spatial path with a deep context path."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.spatial = nn.Sequential(
            conv_norm_relu(3, 64, 7, 2),
            conv_norm_relu(64, 64, 3, 2),
            conv_norm_relu(64, 64, 3, 2),
            conv_norm_relu(64, 128, 1),
        )
        self.backbone = ResNet18()
        self.context = ContextPath(256, 512)
        self.fusion = FeatureFusion(128 + CONTEXT_CHANNELS, conv_norm_relu(FUSED_CHANNELS, FUSED_CHANNELS, 1))
        self.head = convolutional_head(FUSED_CHANNELS, FUSED_CHANNELS, class_count)
        self.auxiliary = context_heads(class_count)

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return [self.backbone.stem, self.backbone.stages[0]]

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the fused features, at a stride of 8, and the context at strides of 8 and 16."""
        context = self.context(*self.backbone(images)[1:])
        return self.fusion(self.spatial(images), context[0]), context


class AttentionRefinement(nn.Module):
    """This module reduces a backbone's features to the context's channels, and weights those by their means."""

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.reduction = conv_norm_relu(in_channels, CONTEXT_CHANNELS, 3)
        self.attention = conv_norm(CONTEXT_CHANNELS, CONTEXT_CHANNELS, 1)

    def forward(self, features: Tensor) -> Tensor:
        """Return the refined features."""
        features = self.reduction(features)
        return features * self.attention(_global_mean(features)).sigmoid()


class ContextPath(nn.Module):
    """This path brings a backbone's last two stages, and the mean of the last, up to a stride of 8."""

    def __init__(self, channels16: int, channels32: int) -> None:
        super().__init__()
        self.mean_projection = conv_norm_relu(channels32, CONTEXT_CHANNELS, 1)
        self.refine32 = AttentionRefinement(channels32)
        self.refine16 = AttentionRefinement(channels16)
        self.smooth16 = conv_norm_relu(CONTEXT_CHANNELS, CONTEXT_CHANNELS, 3)
        self.smooth8 = conv_norm_relu(CONTEXT_CHANNELS, CONTEXT_CHANNELS, 3)

    def forward(self, features8: Tensor, features16: Tensor, features32: Tensor) -> list[Tensor]:
        """Return the context at strides of 8 and 16, from a backbone's features at strides of 8, 16 and 32."""
        context32 = self.refine32(features32) + self.mean_projection(_global_mean(features32))
        context16 = self.smooth16(functional.interpolate(context32, features16.shape[2:]))
        context8 = self.smooth8(functional.interpolate(self.refine16(features16) + context16, features8.shape[2:]))
        return [context8, context16]


class FeatureFusion(nn.Module):
    """This module blends detail with context. `attention` gives each channel's weight from the means of all."""

    def __init__(self, in_channels: int, attention: nn.Module) -> None:
        super().__init__()
        self.blend = conv_norm_relu(in_channels, FUSED_CHANNELS, 1)
        self.attention = attention

    def forward(self, detail: Tensor, context: Tensor) -> Tensor:
        """Return the blend, plus the blend weighted by channel."""
        features = self.blend(torch.cat([detail, context], 1))
        return features * (1 + self.attention(_global_mean(features)).sigmoid())


def context_heads(class_count: int) -> nn.ModuleList:
    """Return an auxiliary head for each output of the context path."""
    return nn.ModuleList(convolutional_head(CONTEXT_CHANNELS, 64, class_count) for _ in range(2))


def _global_mean(features: Tensor) -> Tensor:
    return functional.adaptive_avg_pool2d(features, 1)
