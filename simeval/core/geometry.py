"""This module holds poses, vectors and image sizes.

The world has z up. A body has x forward, y left and z up; a camera has x right, y down and z forward. A pose is a
4x4 matrix named `a_from_b`, and may hold a scale. Angles are in radians.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Size = tuple[int, int]  # an image's width and height in pixels

_MIN_LENGTH = 1e-12  # keeps a zero vector from being divided by zero
_NEXT_AXES, _PREVIOUS_AXES = np.array([1, 2, 0]), np.array([2, 0, 1])
BODY_FROM_CAMERA = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def pose(
    position: ArrayLike = (0, 0, 0), yaw: ArrayLike = 0, pitch: ArrayLike = 0, roll: ArrayLike = 0, scale: ArrayLike = 1
) -> Array:
    """Return the pose that scales, rolls about x, pitches about y (nose down), yaws about z, and then translates.

    Arguments broadcast to poses (..., 4, 4). `scale` broadcasts against (..., 3).
    """
    position = np.asarray(position, float)
    cy, sy = np.cos(yaw), np.sin(yaw)
    cp, sp = np.cos(pitch), np.sin(pitch)
    cr, sr = np.cos(roll), np.sin(roll)
    rotation = [
        [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
        [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
        [-sp, cp * sr, cp * cr],
    ]
    matrix = np.zeros((*np.broadcast(position[..., 0], yaw, pitch, roll).shape, 4, 4))
    for row, entries in enumerate(rotation):
        for column, entry in enumerate(entries):
            matrix[..., row, column] = entry
    matrix[..., :3, :3] *= np.atleast_1d(scale)[..., None, :]
    matrix[..., :3, 3] = position
    matrix[..., 3, 3] = 1
    return matrix


def transform(a_from_b: Array, points: Array) -> Array:
    """Return the points (..., 3) of frame b in frame a."""
    return (points.reshape(-1, 3) @ a_from_b[:3, :3].T + a_from_b[:3, 3]).reshape(points.shape)


def unit(vectors: ArrayLike) -> Array:
    """Return vectors (..., n) scaled to length 1. A zero vector stays zero."""
    array = np.asarray(vectors)
    lengths = np.sqrt(np.einsum("...i,...i", array, array))
    return array / np.maximum(lengths[..., None], _MIN_LENGTH)


def cross(first: ArrayLike, second: ArrayLike) -> Array:
    """Return the cross products of vectors (..., 3). On small arrays NumPy's own takes several times as long."""
    a, b = np.asarray(first), np.asarray(second)
    products = a.take(_NEXT_AXES, -1) * b.take(_PREVIOUS_AXES, -1)
    products -= a.take(_PREVIOUS_AXES, -1) * b.take(_NEXT_AXES, -1)
    return products


def direction(azimuth: ArrayLike, elevation: ArrayLike) -> Array:
    """Return unit vectors (..., 3). The azimuth runs from x towards y, and the elevation up from the horizontal."""
    horizontal = np.cos(elevation)
    components = horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), np.sin(elevation)
    return np.stack(np.broadcast_arrays(*components), -1)


def smoothstep(low: float, high: float, values: ArrayLike) -> Array:
    """Return a curve of the values that is 0 at `low`, 1 at `high`, and flat at both."""
    fraction = np.clip((np.asarray(values) - low) / (high - low), 0, 1)
    return fraction * fraction * (3 - 2 * fraction)
