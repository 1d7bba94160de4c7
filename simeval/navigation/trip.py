"""The closed loop on the virtual clock: capture, mask, command, physics. Nothing here waits."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from simeval.clock import Clock, Pace
from simeval.errors import Origin
from simeval.geometry import Array
from simeval.navigation.controller import Briefing, Sight
from simeval.navigation.journey import Journey
from simeval.navigation.logbook import Logbook
from simeval.navigation.mission import Mission
from simeval.navigation.odometry import Odometer
from simeval.navigation.perception import Perception
from simeval.navigation.task import Ruling, Truth
from simeval.physics.chassis import Command
from simeval.seeding import random_stream
from simeval.simulation import Simulation

CONTROL_PERIOD_S = 0.05
_SLACK_S, _AT_ONCE = 1e-7, Pace()


class Taken(NamedTuple):
    """A frame that the model took. `image()` shades it, and works only until the callback returns."""

    captured_s: float
    arrived_s: float
    image: Callable[[], Array]
    labels: Array
    mask: Array


class Trip:
    """One episode, run a camera period at a time.

    It is steered by the mission's controller if `piloted`, and else by the commands given to `advance`. With no
    `perception`, or a controller that cannot see, nothing is drawn unless `image` or `labels` is called.
    `poses` holds the true `world_from_robot` and `robot_from_camera`.
    """

    def __init__(
        self,
        mission: Mission,
        seed: int,
        perception: Perception | None = None,
        pace: Pace = _AT_ONCE,
        on_frame: Callable[[Taken], None] | None = None,
        piloted: bool = False,
    ) -> None:
        shot, robot = mission.shot, mission.robot
        if perception:
            mission.check(perception, Origin(key="the model"))
        self.course = course = mission.task.stage(shot, seed, robot)
        classes, meanings = (perception.classes, perception.meanings) if perception else ((), ())
        told = (course.instructions, course.nominal_route.copy(), robot, shot.camera)
        self.briefing = Briefing(mission.task.name, *told, classes, meanings, mission.drivable)
        self._controller = mission.controller(self.briefing) if piloted else None
        self._see = getattr(self._controller, "see", None)
        self._perception, self._on_frame = perception if self._see or not piloted else None, on_frame
        self._fps, self._conditions = shot.fps, shot.domain.conditions(seed)
        self._clock = Clock(pace, shot.fps, int(random_stream(seed, "pace").integers(len(pace.work_ms))))
        self._odometer = Odometer(robot.odometry, random_stream(seed, "odometry"))
        self.logbook = Logbook(course, robot.speed_mps, mission.time_limit_s or course.time_limit_s)
        self.sight: Sight | None = None  # the newest to have arrived
        self._coming: deque[Sight] = deque()
        self._command, self._periods, self._controls, self._frames = Command(), 0, 0, 0
        self._image: Array | None = None
        self._simulation = Simulation(shot, seed, course.driven)
        try:
            self._attend()
        except BaseException:
            self.close()
            raise

    @property
    def time_s(self) -> float:
        return self._simulation.time_s

    @property
    def ruling(self) -> Ruling:
        """The judge's latest. The trip is over once it has an `ending`."""
        return self.logbook.ruling

    def advance(self, command: Command | None = None) -> None:
        """Run on to the camera's next tick, or to the trip's end."""
        self._command, self._periods = command or self._command, self._periods + 1
        until_s = self._periods / self._fps
        while not self.ruling.ending and self.time_s < until_s - _SLACK_S:
            arrival_s = self._coming[0].arrived_s if self._coming else math.inf
            self._simulation.step(
                min(until_s, arrival_s, self._controls * CONTROL_PERIOD_S) - self.time_s, self._command
            )
            self._image = None
            self._attend()

    def labels(self) -> Array:
        return self._simulation.labels()

    def image(self) -> Array:
        """What the camera sees now."""
        if self._image is None:
            self._image = next(self._simulation.observe([self._conditions])).image
        return self._image

    def journey(self) -> Journey:
        return self.logbook.journey(self._frames)

    def close(self) -> None:
        self._simulation.close()

    def _attend(self) -> None:
        """Do all that is due now."""
        physics, due_s = self._simulation.physics, self.time_s + _SLACK_S
        assert physics.chassis
        world_from_robot, robot_from_camera = self.poses = physics.chassis.poses(physics.ahead_s(self.time_s))
        senses = (world_from_robot, physics.chassis.counted_m(), physics.chassis.head_rad())
        self.reading = self._odometer.read(self.time_s, *senses)
        acts = self._controls * CONTROL_PERIOD_S <= due_s
        if acts:
            self._controls += 1
            self.logbook.enter(Truth(self.time_s, world_from_robot, physics.touched(), physics))
        if self._perception and self._clock.captured_s <= due_s:
            self._take(self._perception, robot_from_camera)
        while self._coming and self._coming[0].arrived_s <= due_s:
            self.sight, acts = self._coming.popleft(), True
            if self._see:
                self._see(self.sight)
        if acts and self._controller:
            self._command = self._controller.act(self.reading)

    def _take(self, perception: Perception, robot_from_camera: Array) -> None:
        labels = self.labels()
        mask, work_ms = perception.segment(self.image() if perception.needs_image else None, labels)
        arrived_s = self._clock.take(work_ms).arrived_s
        self._coming.append(Sight(mask, arrived_s, self.reading, robot_from_camera.copy()))
        self._frames += 1
        if self._on_frame:
            self._on_frame(Taken(self.time_s, arrived_s, self.image, labels, mask))


def drive(
    mission: Mission,
    seed: int,
    perception: Perception,
    pace: Pace = _AT_ONCE,
    on_frame: Callable[[Taken], None] | None = None,
) -> Journey:
    """One episode with the mission's controller. It repeats exactly from its seed."""
    with closing(Trip(mission, seed, perception, pace, on_frame, piloted=True)) as trip:
        while not trip.ruling.ending:
            trip.advance()
        return trip.journey()
