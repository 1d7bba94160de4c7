"""These are the usual channel orders and scalings of a network's input."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from simeval.models.card import ModelCard
from simeval.models.tables import IMAGENET_MEAN, IMAGENET_STD, Input
from simeval.runtimes.preprocess import InputFormat

# The commonest comes first. Means and deviations start with red.
_SCALINGS: dict[str, dict[str, Any]] = {
    "0..1": {"range": "0..1", "mean": (0.0,) * 3, "std": (1.0,) * 3},
    "0..255": {"range": "0..255", "mean": (0.0,) * 3, "std": (1.0,) * 3},
    "ImageNet": {"range": "0..1", "mean": IMAGENET_MEAN, "std": IMAGENET_STD},
    "-1..1": {"range": "0..1", "mean": (0.5,) * 3, "std": (0.5,) * 3},
    "-2..2": {"range": "0..1", "mean": (0.5,) * 3, "std": (0.25,) * 3},  # as `simeval train` has it
    "0..255 minus ImageNet's mean": {"range": "0..255", "mean": (123.68, 116.779, 103.939), "std": (1.0,) * 3},
}


def preprocessing_variants(card: ModelCard, input_format: InputFormat) -> dict[str, ModelCard]:
    """Return the card, and then each variant with other channels or scaling, by a name such as "bgr, 0..255"."""
    variants: dict[str, ModelCard] = {}
    for name, keys in _input_changes(card.input, input_format):
        variant = card.model_copy(update={"input": card.input.model_copy(update=keys)})
        if variant not in variants.values():
            variants[name] = variant
    return variants


def nearest_scaling(low: float, high: float, is_grey: bool) -> dict[str, Any]:
    """Return the keys of `[input]` for the usual scaling whose values run most nearly from `low` to `high`."""

    def mismatch(scaling: dict[str, Any]) -> float:
        white = 255 if scaling["range"] == "0..255" else 1
        ends = (np.array([[0], [white]]) - scaling["mean"]) / scaling["std"]
        return float(abs(ends.min() - low) + abs(ends.max() - high))

    return min((each for each in _SCALINGS.values() if not is_grey or len(set(each["mean"])) == 1), key=mismatch)


def _input_changes(own: Input, input_format: InputFormat) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield a name and the keys of `[input]` for each variant, with the file's own first. Some are repeats."""
    is_grey = input_format.channels == "grey"
    channel_orders = ["grey"] if is_grey else list(dict.fromkeys([own.channels, "rgb", "bgr"]))
    own_scaling = own.model_dump(include={"range", "mean", "std"})
    own_name = next((name for name, each in _SCALINGS.items() if _in_order(each, own.channels) == own_scaling), None)
    for channels in channel_orders:
        keys = {} if channels == "grey" else {"channels": channels}
        if input_format.dtype == "uint8":
            yield channels, keys
            continue
        if own_name:
            yield f"{channels}, {own_name}", keys | _in_order(_SCALINGS[own_name], channels)
        else:
            yield f"{channels}, your scaling", keys | own_scaling
        for name, scaling in _SCALINGS.items():
            has_one_mean = len(set(scaling["mean"])) == 1
            if channels != "grey" or has_one_mean:
                yield f"{channels}, {name}", keys | _in_order(scaling, channels)


def _in_order(scaling: dict[str, Any], channels: str) -> dict[str, Any]:
    """Return a scaling with its mean and std in this order of channels."""
    if channels != "bgr":
        return scaling
    return scaling | {"mean": scaling["mean"][::-1], "std": scaling["std"][::-1]}
