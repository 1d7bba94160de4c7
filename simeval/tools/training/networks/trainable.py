"""This is what the training loop needs of a network."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from simeval.tools.training.recipe import LossSettings


class TrainableNetwork(nn.Module, ABC):
    """A network maps (N, 3, H, W) images to scores, and has a loss of its own.

    The names of its modules and parameters are the keys of stored weights, so they must not change. Those that begin
    with `auxiliary` serve only in training.
    """

    @abstractmethod
    def loss(self, images: Tensor, labels: Tensor, settings: LossSettings) -> Tensor:
        """Return the loss on a batch, whose labels are (N, H, W) uint8."""

    @property
    @abstractmethod
    def early_stages(self) -> list[nn.Module]:
        """These are the stages that `optimiser.freeze` freezes."""

    @property
    def classifier_tensors(self) -> list[str]:
        """These are the names of the tensors that have a row for each class."""
        return [
            f"{name}.{tensor}"
            for name, module in self.named_modules()
            if isinstance(module, Classifier)
            for tensor, _ in module.named_parameters()
        ]


class Classifier(nn.Conv2d):
    """A classifier is a 1x1 convolution that gives a logit for each class."""

    def __init__(self, channels: int, class_count: int) -> None:
        super().__init__(channels, class_count, 1)
