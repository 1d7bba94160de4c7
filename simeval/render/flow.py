"""How fast the picture moves, from the real motion of the camera and of each body."""

import numpy as np

from simeval.geometry import Array
from simeval.kernels.jit import inlined, kernel
from simeval.kernels.lanes import LANES, bit_field, floats, greatest, lane, lowest_bit
from simeval.kernels.maths import greater, move, scale
from simeval.kernels.memory import load
from simeval.render.raster import Target
from simeval.render.stage import FACE_BITS, Stage
from simeval.render.view import View, block_rays, project
from simeval.scene import Moment


def optical_flow(stage: Stage, view: View, moment: Moment, draws: Array, target: Target) -> Array:
    """Pixels a second (rows, columns, 2), for the nearest point of each block."""
    now, earlier = (np.concatenate([np.eye(4)[None], poses]) for poses in moment.world_from_bodies)
    camera_now, camera_earlier = moment.world_from_camera
    earlier_from_now = np.linalg.inv(camera_earlier) @ earlier @ np.linalg.inv(now) @ camera_now
    flow = np.empty((view.rows, view.columns, 2), np.float32)
    _flow(view, earlier_from_now[:, :3].reshape(-1, 12).astype(np.float32), stage.fixed, draws, target, flow)
    return flow / np.float32(moment.interval_s)


@inlined
def _body(draws: Array, owner: int, fixed: int) -> int:
    """0 for the world, and from 1 for the bodies that move."""
    return max(draws[owner >> FACE_BITS].instance - fixed + 1, 0)


@kernel
def _flow(view: View, earlier_from_now: Array, fixed: int, draws: Array, target: Target, flow: Array) -> None:
    for row in range(view.rows):
        for column in range(view.columns):
            start = (row * view.columns + column) * LANES
            nearness = load(target.nearness, start)
            nearest = greatest(nearness)
            index = lowest_bit(bit_field(nearness == nearest))
            body = _body(draws, target.owner[start + index], fixed) if nearest > 0 else 0
            point = scale(block_rays(view, column, row), 1.0 / greater(floats(nearest), 1e-4))
            x, y, _ = project(view, point)
            earlier_x, earlier_y, _ = project(view, move(earlier_from_now[body], point))
            flow[row, column, 0], flow[row, column, 1] = lane(x - earlier_x, index), lane(y - earlier_y, index)
