"""This is local contrast normalisation of a network's input.

Fog scales an object's contrast and adds a grey veil, by amounts that change with depth. An instance norm, which has one
mean and variance for the whole image, cannot undo that, but a local one can.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from simeval.tools.training.networks.blocks import resized_like

CELL_PX = 32
WINDOW_CELLS = 5
VARIANCE_FLOOR = 0.005  # the square of 4.5 grey levels, so that noise in a flat region is not made into texture


class LocalContrastNorm(nn.Module):
    """This module subtracts the local grey level, and divides by the local RMS of what is left, so hues are kept."""

    def forward(self, images: Tensor) -> Tensor:
        """Return the normalised (N, 3, H, W) images."""
        centred = images - resized_like(_local_mean(images), images)
        deviation = (_local_mean(centred * centred) + VARIANCE_FLOOR).sqrt()
        return centred / resized_like(deviation, images)


def _local_mean(images: Tensor) -> Tensor:
    """Return the mean over all channels and a window about each cell, in three copies, which old OpenCV needs."""
    grey = functional.avg_pool2d(images, CELL_PX).mean(1, keepdim=True)
    cells = torch.cat([grey, grey, grey], 1)
    return functional.avg_pool2d(cells, WINDOW_CELLS, 1, padding=WINDOW_CELLS // 2, count_include_pad=False)
