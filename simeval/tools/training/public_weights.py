"""This module reads the public checkpoints of DDRNet23-slim and ResNet-18, whose layers have their authors' names."""

import re
from collections.abc import Mapping

import torch
from torch import Tensor

from simeval.models.tables import IMAGENET_MEAN, IMAGENET_STD
from simeval.tools.training.networks import MEAN, STD

_WRAPPERS = re.compile(r"^(module\.|model\.)+")  # DataParallel, and a module that holds the network and its loss

# A layer of a residual block, and its place in ours.
_BLOCK_LAYERS = {
    "conv1": "body.0.0",
    "bn1": "body.0.1",
    "conv2": "body.2.0",
    "bn2": "body.2.1",
    "conv3": "body.4.0",
    "bn3": "body.4.1",
    "downsample.0": "shortcut.0",
    "downsample.1": "shortcut.1",
}
_HEAD_LAYERS = {"bn1": "0.0", "conv1": "0.2", "bn2": "1.0", "conv2": "1.2"}


def with_own_names(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return a public checkpoint's tensors by our names, and for our input scaling. Others are returned as they are.

    ResNet-18's are named as BiSeNet's backbone. Layers that only classify ImageNet are left out.
    """
    unwrapped = {_WRAPPERS.sub("", name): tensor for name, tensor in tensors.items()}
    if {"conv1.0.weight", "layer3_.0.conv1.weight"} <= unwrapped.keys():
        layers, first_layer = _ddrnet_layers(), "stem.0"
    elif _is_resnet18(unwrapped):
        layers, first_layer = _resnet_layers(), "backbone.stem"
    else:
        return dict(tensors)
    renamed = {}
    for name, tensor in unwrapped.items():
        layer, _, key = name.rpartition(".")
        if layer in layers:
            renamed[f"{layers[layer]}.{key}"] = tensor
    _rescale_input(renamed, first_layer)
    return renamed


def _is_resnet18(tensors: Mapping[str, Tensor]) -> bool:
    """Say whether these are a ResNet's, with two blocks to a stage. ResNet-34 has all of their layers, and more."""
    is_resnet = {"conv1.weight", "bn1.running_mean", "layer4.1.conv2.weight"} <= tensors.keys()
    return is_resnet and "layer4.2.conv1.weight" not in tensors


def _resnet_layers() -> dict[str, str]:
    layers = {"conv1": "backbone.stem.0", "bn1": "backbone.stem.1"}
    for index in range(4):
        layers |= _stage_layers(f"layer{index + 1}", f"backbone.stages.{index}")
    return layers


def _ddrnet_layers() -> dict[str, str]:
    stages = {
        "layer1": "stage1",
        "layer2": "stage2",
        "layer3": "low3",
        "layer4": "low4",
        "layer3_": "high3",
        "layer4_": "high4",
    }
    layers = _two_convolutions("conv1", "stem") | _two_convolutions("down4", "down4") | _pyramid_layers()
    for theirs, ours in stages.items():
        layers |= _stage_layers(theirs, ours)
    for theirs, ours in {"layer5.0": "low5", "layer5_.0": "high5"}.items():
        layers |= _within(theirs, ours, _BLOCK_LAYERS)
    for theirs, ours in {"down3": "down3", "compression3": "up3", "compression4": "up4"}.items():
        layers |= _within(theirs, ours, {"0": "0", "1": "1"})
    for theirs, ours in {"final_layer": "head", "seghead_extra": "auxiliary"}.items():
        layers |= _within(theirs, ours, _HEAD_LAYERS)
    return layers


def _pyramid_layers() -> dict[str, str]:
    unpooled = {"scale0": "first", "compression": "reduction", "shortcut": "shortcut"}
    layers: dict[str, str] = {}
    for index in range(4):
        unpooled[f"process{index + 1}"] = f"blends.{index}"
        # Their sequence begins with its pooling layer.
        layers |= _within(f"spp.scale{index + 1}", f"pyramid.projections.{index}", {"1": "0", "3": "2"})
    for theirs, ours in unpooled.items():
        layers |= _within(f"spp.{theirs}", f"pyramid.{ours}", {"0": "0", "2": "2"})
    return layers


def _two_convolutions(theirs: str, ours: str) -> dict[str, str]:
    return _within(theirs, ours, {"0": "0.0", "1": "0.1", "3": "2.0", "4": "2.1"})


def _stage_layers(theirs: str, ours: str) -> dict[str, str]:
    return _within(f"{theirs}.0", f"{ours}.0", _BLOCK_LAYERS) | _within(f"{theirs}.1", f"{ours}.2", _BLOCK_LAYERS)


def _within(theirs: str, ours: str, layers: Mapping[str, str]) -> dict[str, str]:
    return {f"{theirs}.{their_layer}": f"{ours}.{our_layer}" for their_layer, our_layer in layers.items()}


def _rescale_input(tensors: dict[str, Tensor], layer: str) -> None:
    """Change the first convolution and its normalisation from ImageNet's input scaling to ours.

    The result is the same except at the image's border, where the padding now stands for another colour.
    """
    kernel = tensors[f"{layer}.0.weight"].float()
    their_std = torch.tensor(IMAGENET_STD)
    offset = (MEAN - torch.tensor(IMAGENET_MEAN)) / their_std
    tensors[f"{layer}.0.weight"] = kernel * (STD / their_std)[:, None, None]
    tensors[f"{layer}.1.running_mean"] = tensors[f"{layer}.1.running_mean"] - kernel.sum((2, 3)) @ offset
