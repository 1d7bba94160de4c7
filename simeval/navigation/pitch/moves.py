"""A player's moves: where to look and how to walk. Places and directions are x + iy, in odometry's frame."""

import cmath
import math

from simeval.navigation.controller import Briefing, Reading, Sight
from simeval.physics.chassis import Command
from simeval.physics.walker import PAN_RAD

_TURN_GAIN, _STEP_GAIN = 3.0, 2.5
_ON_TARGET_RAD, _MASKS_A_LOOK, _LONGEST_LOOK_S = 0.08, 2, 0.6


def place_of(reading: Reading) -> complex:
    return complex(reading.x_m, reading.y_m)


def turn_to(direction: complex, reading: Reading) -> float:
    """The shorter turn to the left that would face the robot that way."""
    return math.remainder(cmath.phase(direction) - reading.yaw_rad, math.tau)


class Moves:
    def __init__(self, briefing: Briefing) -> None:
        self._robot, self._camera = briefing.robot, briefing.camera
        self._ball_m = briefing.instructions["ball_radius_m"]
        (width, height), (x_px, y_px) = briefing.camera.lens.size, briefing.camera.lens.focal_px
        self.half_view_rad = math.atan(width / 2 / x_px), math.atan(height / 2 / y_px)

    def walk(self, reading: Reading, step: complex, facing: complex, gain: float = _STEP_GAIN) -> Command:
        """Walk along `step`, slowing for its end, and turn to `facing` meanwhile."""
        velocity = gain * step / cmath.rect(1, reading.yaw_rad)
        return Command(velocity.real, _TURN_GAIN * turn_to(facing, reading), velocity.imag)

    def gaze(self, command: Command, reading: Reading, direction: complex, down_rad: float) -> Command:
        """The command, with the head held that way whatever the body does."""
        pan_rad = turn_to(direction, reading) - 0.025 * reading.turn_radps
        return command._replace(pan_rad=pan_rad, tilt_rad=down_rad - math.radians(self._camera.tilt_deg))

    def watch(self, command: Command, reading: Reading, ball: complex) -> Command:
        offset = ball - place_of(reading) - cmath.rect(self._robot.camera_ahead_m, reading.yaw_rad)
        return self.gaze(command, reading, offset, math.atan2(self._camera.height_m - self._ball_m, abs(offset)))


class Scan:
    """Looks along each of some bearings in turn, holding still until masks of it have come, as a moving head blurs."""

    def __init__(self, bearings_rad: list[float]) -> None:
        self._bearings_rad, self._masks, self._since_s = bearings_rad, 0, math.inf
        self.looks = 0

    @property
    def rounds(self) -> int:
        return self.looks // len(self._bearings_rad)

    @property
    def direction(self) -> complex:
        return cmath.rect(1, self._bearings_rad[self.looks % len(self._bearings_rad)])

    def see(self, sight: Sight) -> None:
        turn_rad = turn_to(self.direction, sight.reading)
        if abs(turn_rad - sight.reading.pan_rad) < _ON_TARGET_RAD or abs(sight.reading.pan_rad) >= PAN_RAD:
            self._masks, self._since_s = self._masks + 1, min(self._since_s, sight.captured_s)
            if self._masks >= _MASKS_A_LOOK or sight.arrived_s - self._since_s > _LONGEST_LOOK_S / 2:
                self.looks, self._masks, self._since_s = self.looks + 1, 0, math.inf
