"""These are the networks of both papers, and those that the off-road paper compares its own with."""

from collections.abc import Callable

from simeval.tools.training.networks.bisenet import BiSeNet
from simeval.tools.training.networks.ddrnet import DDRNet
from simeval.tools.training.networks.fast_scnn import FastSCNN
from simeval.tools.training.networks.lps_net import LPSNet
from simeval.tools.training.networks.minimal import MinimalNet
from simeval.tools.training.networks.minimal_unet import MinimalUNet
from simeval.tools.training.networks.stdc import STDC
from simeval.tools.training.networks.trainable import TrainableNetwork
from simeval.tools.training.recipe import DDRNET, MinimalShape, NetworkSettings

# Every channel of the input is scaled to 0..1, and then normalised by these.
MEAN = 0.5
STD = 0.25
_RIVALS: dict[str, Callable[[int], TrainableNetwork]] = {
    "fast-scnn": FastSCNN,
    "bisenet": BiSeNet,
    "lps-net": LPSNet,
    "stdc": STDC,
}


def build_network(settings: NetworkSettings) -> TrainableNetwork:
    """Return the network that a recipe names, with random weights from PyTorch's global generator."""
    class_count = len(settings.classes)
    if settings.name == DDRNET:
        return DDRNet(class_count, settings.san, settings.cbam, settings.local_contrast)
    if settings.unet_widths:
        return MinimalUNet(settings.unet_widths, class_count)
    if settings.name in _RIVALS:
        return _RIVALS[settings.name](class_count)
    return MinimalNet(MinimalShape.named(settings.name), class_count, settings.decoder_relu)


def parameter_count(network: TrainableNetwork) -> int:
    """Return the number of parameters that inference uses, which leaves out the auxiliary heads."""
    return sum(each.numel() for name, each in network.named_parameters() if not name.startswith("auxiliary"))
