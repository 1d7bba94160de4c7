"""This is ResNet-18 (He et al., 2016), without its classifier."""

from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.networks.blocks import basic_stage, conv_norm


class ResNet18(nn.Module):
    """This backbone has four stages, of 64, 128, 256 and 512 channels."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv_norm(3, 64, 7, stride=2)
        self.stages = nn.ModuleList(
            [basic_stage(64, 64), basic_stage(64, 128, 2), basic_stage(128, 256, 2), basic_stage(256, 512, 2)]
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return each stage's features, at strides of 4, 8, 16 and 32."""
        features = [functional.max_pool2d(self.stem(images).relu_(), 3, 2, padding=1)]
        for stage in self.stages:
            features.append(stage(features[-1]).relu_())
        return features[1:]
