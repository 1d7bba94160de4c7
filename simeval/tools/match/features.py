"""This module describes an image by a vector, so that similar sites have similar vectors.

A pretrained network's features tell what is where. They are nearly blind to exposure and colour, which small
segmentation networks are not, so plain statistics of colour and contrast stand beside them.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from simeval.core.geometry import Array
from simeval.datasets.pictures import size_of
from simeval.errors import Origin
from simeval.tools.match.site_photographs import at_most
from simeval.tools.training.networks import MEAN, STD
from simeval.tools.training.networks.resnet import ResNet18
from simeval.tools.training.weights import load_resnet

_NETWORK_PIXELS = 256 * 160
_NETWORK_BANDS = 3  # features are averaged over this many bands of rows, so that the horizon's place counts
_COLOUR_BANDS = 5
_COLOUR_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_GRID = (5, 6)
_CONTRAST_OCTAVES = 4

# An image's features: one vector for each kind. Each kind weighs the same in a distance.
Features = list[Array]


def image_features(image: Array, weights: Path) -> Features:
    """Return the features of an RGB image. `weights` is a file of ResNet-18's."""
    small = cv2.resize(image, at_most(size_of(image), _NETWORK_PIXELS), interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2LAB)
    return [_colours(lab), _layout(lab), _contrasts(image), *_network_features(small, weights)]


def _colours(lab: Array) -> Array:
    bands = np.array_split(lab[::2, ::2], _COLOUR_BANDS)
    return np.ravel([np.quantile(band.reshape(-1, 3), _COLOUR_QUANTILES, axis=0) for band in bands])


def _layout(lab: Array) -> Array:
    """Return the mean colour of each cell of a grid, whose left and right halves are folded together."""
    cells = cv2.resize(lab, _GRID, interpolation=cv2.INTER_AREA)
    return (cells + cells[:, ::-1])[:, : (_GRID[0] + 1) // 2].ravel()


def _contrasts(image: Array) -> Array:
    """Return the strength of the detail in each band of rows, at each scale from a pixel up."""
    level: Array = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    strengths = []
    for _ in range(_CONTRAST_OCTAVES):
        smaller = cv2.pyrDown(level)
        detail = np.abs(level - cv2.pyrUp(smaller, dstsize=size_of(level)))
        strengths += [band.mean() for band in np.array_split(detail, _COLOUR_BANDS)]
        level = smaller
    return np.log1p(strengths)


def _network_features(image: Array, weights: Path) -> Features:
    tensor = (torch.from_numpy(image).permute(2, 0, 1)[None] / 255 - MEAN) / STD
    with torch.inference_mode():
        stages = _network(weights)(tensor)
        return [functional.adaptive_avg_pool2d(each, (_NETWORK_BANDS, 1)).sqrt().ravel().numpy() for each in stages]


@cache
def _network(weights: Path) -> ResNet18:
    network = load_resnet(weights, Origin(key="--weights"))
    del network.stages[-1]  # it tells ImageNet's objects apart, and says no more about a site than the others do
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
