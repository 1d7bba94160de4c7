"""This module puts a robot and a ball on a pitch, clear of whoever stands on it. Positions are complex, x + iy."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from simeval.core.geometry import Array, pose, transform
from simeval.core.seeding import random_stream
from simeval.navigation.marks import rounded_points, solid_marks
from simeval.navigation.pitch.robot import WalkerSettings
from simeval.navigation.rollout_result import Mark
from simeval.sim.physics.chassis import DrivenScene, PhysicsHandle
from simeval.sim.physics.walker import Walker
from simeval.sim.render_config import RenderConfig
from simeval.worlds.meshes import moved
from simeval.worlds.pitch.rules import BORDER_M, League
from simeval.worlds.scene import Body, Level, Robot, Scene, Shape

BALL_DECAY_PER_S = 0.45  # on usual turf, a rolling ball's speed goes as exp(-decay * time)
_TURF_SIGMA = 0.1  # of the logarithm of that decay
_BALL_RESTITUTION = 0.7
_TOES_AHEAD = 0.265  # of the origin, in the shape that a robot sees of itself, whose camera is 1 m up

_INSIDE_LINES_M = 0.2
_SOLID_PAST_BORDER_M = 0.2
_MAX_OBSTACLE_RADIUS_M = 1.0  # this takes in people and robots, and leaves out walls and nets
_FIRST_TRIED = 100  # of the candidates; one of these is usually free, which spares measuring the rest
_PATROL_TIMES_S = range(0, 20, 2)

_CIRCLE_POINTS = 25
# Objects are marked if they are near the pitch's long axis, which is cut short so that the ends take in less.
_MARKED_AXIS_INSET_M = 2
_MARKED_PAST_LINES_M = 0.4


class Lane(NamedTuple):
    """A lane is a straight way that needs `room_m` on either side. It has a start and an end in each candidate."""

    starts: Array
    ends: Array
    room_m: float


@dataclass(frozen=True, eq=False)
class PitchLayout:
    """A pitch layout is one seed's pitch, before the robot and the ball are placed. The ball is its first body."""

    scene: Scene
    league: League
    robot: WalkerSettings
    camera_height_m: float
    seed: int

    @classmethod
    def sample(cls, render_config: RenderConfig, seed: int, robot: WalkerSettings) -> "PitchLayout":
        """Return the layout of this seed."""
        league = render_config.world.sample_settings(seed).dimensions()
        return cls(render_config.world.build(seed), league, robot, render_config.camera.height_m, seed)

    @property
    def contact_m(self) -> float:
        """Return the distance from the robot's centre to that of a ball at its toes."""
        return self.robot.length_m / 2 + self.league.ball_radius_m

    @property
    def decay_per_s(self) -> float:
        """Return the rate at which a rolling ball slows on this pitch's turf."""
        return BALL_DECAY_PER_S * math.exp(random_stream(self.seed, "turf").normal(0, _TURF_SIGMA))

    def sample_positions(self, rng: np.random.Generator, count: int) -> Array:
        """Return positions that are spread uniformly over the field."""
        points = rng.uniform(-1, 1, (count, 2)) * self.league.half_size
        return points[:, 0] + 1j * points[:, 1]

    def first_unobstructed(self, lanes: list[Lane], on_field: list[Array]) -> int:
        """Return the index of the first candidate with free lanes and with all of `on_field` inside the lines.

        If there is none, it is the index of the one that falls short by the least.
        """
        centres, radii_m = self._obstacle_discs()
        half_x, half_y = self.league.half_size
        inside_m = [np.minimum(half_x - abs(each.real), half_y - abs(each.imag)) for each in on_field]
        for tried in (slice(_FIRST_TRIED), slice(None)):
            spare_m = [each[tried] - _INSIDE_LINES_M for each in inside_m]
            for lane in lanes:
                segments = (lane.ends - lane.starts)[tried, None]
                offsets = centres - lane.starts[tried, None]
                apart_m = abs(offsets - np.clip((offsets / segments).real, 0, 1) * segments) - radii_m
                spare_m.append(apart_m.min(1, initial=np.inf) - lane.room_m)
            shortfalls_m = -np.min(spare_m, 0).clip(max=0)
            if shortfalls_m.min() == 0:
                break
        return int(shortfalls_m.argmin())

    def driven_scene(self, start: complex, yaw: float, ball: complex, ball_mps: complex = 0) -> DrivenScene:
        """Return the scene with the robot at `start`, and the ball at `ball` with this velocity."""
        bodies = (self._ball_at(ball), *self.scene.bodies[1:])
        scene = replace(self.scene, bodies=bodies, robot=self._robot_with_toes_at_front())
        half_size = self.league.half_size + BORDER_M + _SOLID_PAST_BORDER_M
        kick_off = partial(self._kick_off, (start.real, start.imag, yaw), ball_mps)
        return DrivenScene(scene, kick_off, bounds=np.array([-half_size, half_size]))

    def marks(self) -> tuple[Mark, ...]:
        """Return marks for the field's lines, the paths of the walking robots, and the small static objects."""
        circle = self.league.circle_m / 2 * np.exp(2j * np.pi * np.linspace(0, 1, _CIRCLE_POINTS))
        lines = [*self.league.lines(), as_points(circle)]
        marks = [Mark(label="line", kind="line", points=rounded_points(line)) for line in lines]
        for shape, poses in self._walking_robots():
            marks.append(Mark(label=self.scene.class_of(shape), kind="line", points=rounded_points(poses[:, :2, 3])))
        length_m, width_m = self.league.size
        long_axis = np.outer((-1, 1), (length_m / 2 - _MARKED_AXIS_INSET_M, 0))
        marks += filter(_is_small, solid_marks(self.scene, long_axis, width_m / 2 + _MARKED_PAST_LINES_M))
        return tuple(marks)

    def _ball_at(self, position: complex) -> Body:
        """Return the scene's ball at rest there, without the kicks that its script has."""
        ball = self.scene.bodies[0]
        world_from_ball = ball.script(0).copy()
        world_from_ball[:2, 3] = position.real, position.imag
        return replace(ball, script=lambda _: world_from_ball, kicks=np.empty((0, 2)))

    def _robot_with_toes_at_front(self) -> Robot:
        """Return the scene's robot, with the feet that it sees of itself moved to the front of its collision box."""
        shape = self.scene.robot.shape
        if shape is None:
            return self.scene.robot
        shift = pose((self.robot.length_m / 2 / self.camera_height_m - _TOES_AHEAD, 0, 0))
        level = Level(tuple(moved(shape.levels[0].meshes, shift)))
        return replace(self.scene.robot, shape=Shape((level,)))

    def _kick_off(self, start: tuple[float, float, float], ball_mps: complex, physics: PhysicsHandle) -> Walker:
        """Set the ball rolling, and add the robot to the physics."""
        ball = physics.ids[physics.scene.bodies[0]]
        damping = -math.expm1(-self.decay_per_s)
        physics.bullet.changeDynamics(
            ball, -1, linearDamping=damping, angularDamping=damping, restitution=_BALL_RESTITUTION
        )
        spin = 1j * ball_mps / self.league.ball_radius_m
        physics.bullet.resetBaseVelocity(ball, (ball_mps.real, ball_mps.imag, 0), (spin.real, spin.imag, 0))
        return Walker(physics, self.robot, start, random_stream(self.seed, "steps"))

    def _walking_robots(self) -> list[tuple[Shape, Array]]:
        """Return the shape of each robot that walks in a circle, and its poses around that."""
        walking = [body for body in self.scene.bodies[1:] if body.shape.colliders]
        return [(body.shape, np.array([body.script(time_s) for time_s in _PATROL_TIMES_S])) for body in walking]

    def _obstacle_discs(self) -> tuple[Array, Array]:
        """Return the centres and radii of discs about each solid no larger than a person, wherever it may walk."""
        static = [(placement.shape, placement.world_from_shape) for placement in self.scene.placements]
        centres = []
        radii_m = []
        for shape, poses in static + self._walking_robots():
            for collider in shape.colliders:
                for world_from_shape in poses:
                    scale = math.hypot(*world_from_shape[:3, 0])
                    radius_m = scale * math.hypot(*collider.half_size[:2])
                    if radius_m < _MAX_OBSTACLE_RADIUS_M:
                        x, y, _ = transform(world_from_shape, np.array(collider.centre))
                        centres.append(complex(x, y))
                        radii_m.append(radius_m)
        return np.array(centres), np.array(radii_m)


def as_points(positions: Array | list[complex]) -> Array:
    """Return complex positions as points (N, 2)."""
    return np.stack([np.real(positions), np.imag(positions)], -1)


def _is_small(mark: Mark) -> bool:
    return mark.kind == "discs" or np.ptp(mark.points, axis=0).max() < 2 * _MAX_OBSTACLE_RADIUS_M
