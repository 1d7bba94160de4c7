"""A private connection to PyBullet."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from types import BuiltinFunctionType
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from simeval.core.geometry import Array
from simeval.errors import InputError


@contextmanager
def _without_banner() -> Iterator[None]:
    """Silence the standard error stream, to which PyBullet prints its build time from C as it is imported."""
    sys.stderr.flush()
    saved = os.dup(2)
    devnull = os.open(os.devnull, os.O_WRONLY)
    os.dup2(devnull, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(devnull)


try:
    with _without_banner():
        import pybullet
except ImportError as error:
    raise InputError(
        "worlds need PyBullet; run `pip install pybullet` on Python 3.11, or `conda install -c conda-forge pybullet`"
    ) from error


class Client:
    """A client has PyBullet's functions and constants, bound to a physics server of its own.

    Each starts empty, since only rebuilding a world repeats exactly.
    """

    def __init__(self) -> None:
        self._id = pybullet.connect(pybullet.DIRECT)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(pybullet, name)
        if isinstance(attribute, BuiltinFunctionType):
            attribute = partial(attribute, physicsClientId=self._id)
        setattr(self, name, attribute)  # so that it is bound only once
        return attribute

    def add_body(self, mass_kg: float, shape: int, *where: Any, **options: Any) -> Any:
        """Add a rigid body that only collides, at a position and a quaternion, and return its id.

        With the option `batchPositions` it adds many, and returns their ids.
        """
        return self.createMultiBody(mass_kg, shape, self._unseen, *where, useMaximalCoordinates=True, **options)

    @cached_property
    def _unseen(self) -> int:
        """Return a visual shape for bodies that are never rendered.

        Without one, PyBullet makes a mesh of each collider for its camera, which is most of the cost of adding a body.
        """
        return self.createVisualShape(self.GEOM_BOX, halfExtents=(1, 1, 1))

    def close(self) -> None:
        """Disconnect, which frees the server's bodies."""
        pybullet.disconnect(self._id)


def split_poses(poses: Array) -> tuple[Array, Array, Array]:
    """Return the positions, quaternions in PyBullet's order (x, y, z, w), and scales of poses (..., 4, 4)."""
    scales = np.linalg.norm(poses[..., :3, :3], axis=-2)
    return poses[..., :3, 3], Rotation.from_matrix(poses[..., :3, :3] / scales[..., None, :]).as_quat(), scales
