"""Weights are stored as safetensors, or in the ONNX file of a model that `train` wrote.

Public checkpoints are pickles, of which only the tensors are read.
"""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import safetensors.torch
import torch
from torch import Tensor

from simeval.core.label_set import lineage, meanings
from simeval.core.spelling import respelled
from simeval.errors import Origin
from simeval.tools.training.export import HALF_SUFFIX
from simeval.tools.training.networks.resnet import ResNet18
from simeval.tools.training.networks.trainable import TrainableNetwork
from simeval.tools.training.public_weights import with_own_names
from simeval.tools.training.start import PICKLE_SUFFIXES


def safetensors_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    """Return the content of a safetensors file that holds these tensors."""
    return safetensors.torch.save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})


def load_starting_weights(
    network: TrainableNetwork, path: Path, origin: Origin, class_rows: Mapping[int, list[int]] | None = None
) -> list[str]:
    """Load each tensor whose name and shape fit, and return the names of the layers that are left as they were.

    The file's network may thus have other classes and optional modules, but must supply half of the parameters.
    `class_rows` gives the file's classes that each of the network's starts from, where the file's classes are known.
    """
    stored = read_weights(path, origin)
    state = network.state_dict()
    if class_rows is not None:
        for name in network.classifier_tensors:
            if name in stored and stored[name].shape[1:] == state[name].shape[1:]:
                stored[name] = _with_rows(state[name], stored[name], class_rows)
    fitting = {name: tensor for name, tensor in stored.items() if name in state and state[name].shape == tensor.shape}
    missing_sizes = {name: each.numel() for name, each in network.named_parameters() if name not in fitting}
    if sum(missing_sizes.values()) > sum(each.numel() for each in network.parameters()) / 2:
        raise origin.error(f"leads to {path}, the weights of another network; give a model of the same network.name")
    network.load_state_dict(fitting, strict=False)
    return list(dict.fromkeys(name.rpartition(".")[0] for name in missing_sizes))


def matching_rows(classes: Sequence[str], start_classes: Sequence[str]) -> dict[int, list[int]]:
    """Return, by index, the start's classes for each class that has any.

    These are its namesake, or else the narrowest class that holds it, or else the classes that it is made of.
    """
    rows = {}
    for index, name in enumerate(classes):
        holders = [each for each in respelled([name, *lineage(name)], start_classes) if each in start_classes]
        parts = [each for each in start_classes if name in lineage(each) or each in meanings(name)]
        if found := holders[:1] or parts:
            rows[index] = [start_classes.index(each) for each in found]
    return rows


def _with_rows(initial: Tensor, stored: Tensor, rows: Mapping[int, list[int]]) -> Tensor:
    """Return the initial tensor, with each of these rows set to the mean of its stored rows."""
    tensor = initial.clone()
    for row, stored_rows in rows.items():
        if max(stored_rows) < len(stored):
            tensor[row] = stored[stored_rows].float().mean(0)
    return tensor


def read_weights(path: Path, origin: Origin) -> dict[str, Tensor]:
    """Return the tensors in a file, by the names that they have in our networks."""
    try:
        return with_own_names(_read_tensors(path))
    except pickle.UnpicklingError:
        reason = "it is damaged, or holds more than tensors and so could run code"
    except Exception as error:  # the libraries' errors have no base class in common
        reason = str(error)
    raise origin.error(
        f"leads to {path}, which cannot be read ({reason}); give a model that train wrote, or a saved state_dict"
    )


def _read_tensors(path: Path) -> dict[str, Tensor]:
    suffix = path.suffix.lower()
    if suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    if suffix in PICKLE_SUFFIXES:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        tensors = checkpoint.get("state_dict", checkpoint)
        return {name: tensor for name, tensor in tensors.items() if isinstance(tensor, Tensor)}
    return {
        tensor.name.removesuffix(HALF_SUFFIX): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in onnx.load(path, format="protobuf").graph.initializer
    }


def load_resnet(path: Path, origin: Origin) -> ResNet18:
    """Return a pretrained ResNet-18, and refuse a file that holds any other network."""
    stored = read_weights(path, origin)
    network = ResNet18()
    shapes = {name: tensor.shape for name, tensor in network.state_dict(prefix="backbone.").items() if tensor.ndim}
    if any(name not in stored or stored[name].shape != shape for name, shape in shapes.items()):
        raise origin.error(f"leads to {path}, which is not a ResNet-18; give one with torchvision's layer names")
    network.load_state_dict({name.removeprefix("backbone."): stored[name] for name in shapes})
    return network.eval()
