"""This module finds the weights that a training starts from, or learns from, without importing PyTorch."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from simeval.core import catalog
from simeval.errors import InputError, Origin
from simeval.models.card import TrainedOn
from simeval.models.card_file import read_card
from simeval.models.model import load_model
from simeval.tools.training.recipe import DEFAULT_TEACHER
from simeval.tools.training.summary import read_summary

SAFETENSORS_FILE = "model.safetensors"
PICKLE_SUFFIXES = (".pth", ".pt")
_WEIGHTS_SUFFIXES = (".safetensors", *PICKLE_SUFFIXES)


class StoredWeights(NamedTuple):
    """These are weights in a file. `trained_on` is None where that is not known.

    `classes` and optional `modules` are known only where the file is part of a model.
    """

    path: Path
    trained_on: tuple[TrainedOn, ...] | None
    classes: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()


def find_start(given: str, origin: Origin) -> StoredWeights:
    """Return the weights that `start` names: those in a file, or those of a model that `train` wrote."""
    if given.lower().endswith(_WEIGHTS_SUFFIXES):
        return _described(_existing_file(given, origin), None)
    card, _ = read_card(given, origin)
    model = load_model(given, origin) if card.kind == "onnx" else None
    if not (model and model.weights):
        raise origin.error(f"is {given!r}, which is not a network; give a model that train wrote")
    full_precision = model.weights.with_name(SAFETENSORS_FILE)
    path = full_precision if full_precision.is_file() else model.weights
    return _described(path, model.card.trained_on)


def find_resnet(given: str, origin: Origin) -> StoredWeights:
    """Return the weights of a pretrained ResNet-18: those in a file, or a model's from Hugging Face."""
    if given.lower().endswith(_WEIGHTS_SUFFIXES):
        return StoredWeights(_existing_file(given, origin), None)
    if not find_spec("huggingface_hub"):
        raise InputError("a download needs huggingface_hub; in simeval's checkout, run: pip install '.[torch]'")
    from huggingface_hub import hf_hub_download

    try:
        path = Path(hf_hub_download(given, SAFETENSORS_FILE))
    except Exception as error:  # those of the hub, of its HTTP library and of the disk have no base class in common
        reason = str(error).strip().partition("\n")[0]
        raise origin.error(
            f"is {given!r}, which could not be downloaded from Hugging Face ({reason}); "
            "check the name, or give a file of ResNet-18's weights"
        ) from None
    return StoredWeights(path, (TrainedOn(data="imagenet-1k"),) if given == DEFAULT_TEACHER else None)


def _existing_file(given: str, origin: Origin) -> Path:
    path = catalog.user_path(given, origin)
    if not path.is_file():
        raise origin.error(f"is {given!r}, but there is no file {path}; check the path")
    return path.absolute()


def _described(path: Path, trained_on: tuple[TrainedOn, ...] | None) -> StoredWeights:
    """Return the weights in a file, with the classes and modules of the model that they belong to, if there is one."""
    card_path = path.with_name("model.toml")
    card = read_card(card_path, Origin(key="start"))[0] if card_path.is_file() else None
    if not card or path.name not in (SAFETENSORS_FILE, card.file):
        return StoredWeights(path, trained_on)
    summary = read_summary(path.parent)
    return StoredWeights(path, trained_on, card.classes, summary.modules if summary else ())
