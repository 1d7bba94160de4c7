"""This is a U-Net of the minimal networks' separable convolutions, which never works at the image's full size."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.networks.blocks import conv_norm_relu, resized_like
from simeval.tools.training.networks.heads import HeadedNetwork
from simeval.tools.training.networks.trainable import Classifier


class MinimalUNet(HeadedNetwork):
    """This network has `widths` channels at strides of 2, 4, 8 and so on, and then one more level as wide as the last.

    Its stem is a full convolution. Each level of its decoder adds the encoder's features of the same size.
    """

    def __init__(self, widths: Sequence[int], class_count: int) -> None:
        super().__init__()
        first, last = widths[0], widths[-1]
        self.stem = conv_norm_relu(3, first, 3, stride=2)
        self.encoder = nn.ModuleList(_separable(*channels) for channels in pairwise([*widths, last]))
        self.middle = _separable(last, last)
        self.decoder = nn.ModuleList(_separable(*channels) for channels in pairwise(reversed(widths)))
        self.head = nn.Sequential(_depthwise(first), Classifier(first, class_count))
        self.auxiliary = nn.ModuleList()

    @property
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""
        return [self.stem]

    def forward(self, images: Tensor) -> Tensor:
        """Return class probabilities at half the image's size."""
        return super().forward(images).softmax(1)

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the decoder's features, at a stride of 2. There is no auxiliary head."""
        features = self.stem(images)
        skips = []
        for level in self.encoder:
            skips.append(features)
            features = level(functional.max_pool2d(features, 2, ceil_mode=True))
        features = features + self.middle(features)
        for level in self.decoder:
            features = level(_joined(features, skips.pop()))
        return _joined(features, skips.pop()), []


def _joined(features: Tensor, skip: Tensor) -> Tensor:
    return resized_like(features, skip) + skip


def _depthwise(channels: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)


def _separable(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(_depthwise(in_channels), conv_norm_relu(in_channels, out_channels, 1))
