"""A humanoid, simplified: an upright box driven by velocity, with a swaying gait, a pan-tilt head and a kick."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from simeval.core.geometry import Array, pose
from simeval.core.settings import Settings
from simeval.sim.physics.chassis import TICKS_PER_S, Command, PhysicsHandle, body_pose, clip_magnitude

PAN_RAD = 2.0  # the head's limit to either side
TILT_RAD = (-0.5, 1.45)  # its limits below the horizontal

KICK_S = 0.8  # a whole kick
KICK_REACH_M = 0.14  # beyond the front of the box
_STRIKE_S = 0.5  # from the start of a kick to the foot's swing
_KICK_SCATTER_RAD = 0.05  # the standard deviation of its direction
_FOOT_THICKNESS_M = 0.04
_FOOT_RESTITUTION = 0.7

_MASS_KG = 5.0
_BODY_RESTITUTION = 0.4
_LOCKED_INERTIA = (1e4, 1e4, 1e4)  # so large that no contact turns a box
_TURN_RADPS2 = 4.0
_STEPS_PER_S = 3.0
_SLIP_FRACTION = 0.08  # the standard deviation of a step's slip, along and across it
_NOD_FRACTION = 0.4  # the gait's pitch, as a fraction of its roll
_MIN_STEPPING_MPS = 0.01  # below both of these, the gait stops
_MIN_STEPPING_RADPS = 0.05
_TICK_S = 1 / TICKS_PER_S


class WalkerBody(Settings):
    """A walker's body holds its size and its limits.

    `sidestep_share` is a fraction of the forward speed, and holds for walking backward too.
    """

    speed_mps: float = Field(0.3, ge=0.05, le=2)
    sidestep_share: float = Field(0.5, ge=0.1, le=1)
    turn_radps: float = Field(1.2, ge=0.2, le=5)
    acceleration_mps2: float = Field(0.6, ge=0.1, le=10)
    length_m: float = Field(0.26, ge=0.1, le=0.6)
    width_m: float = Field(0.28, ge=0.1, le=0.6)
    camera_ahead_m: float = Field(0.02, ge=0, le=0.3)
    head_radps: float = Field(4.0, ge=0.5, le=20)
    sway_deg: float = Field(1.5, ge=0, le=10)
    kick_mps: float = Field(2.0, ge=0.5, le=5)

    def top_speed_mps(self, direction_rad: float) -> float:
        """Return how fast it can walk in a direction, measured to the left of the way that it faces."""
        ahead = math.cos(direction_rad)
        aside = math.sin(direction_rad)
        return self.speed_mps / math.hypot(min(ahead / self.sidestep_share, ahead), aside / self.sidestep_share)


class _Foot(NamedTuple):
    body: int
    swing_ends_s: float


class Walker:
    """A walker is a humanoid `Chassis` that cannot fall. Each step slips a little, which its odometry does not show.

    To kick it stands still for `KICK_S`, while a foot swings out of the front of the box and strikes what is there.
    """

    def __init__(
        self, physics: PhysicsHandle, settings: WalkerBody, start: tuple[float, float, float], rng: np.random.Generator
    ) -> None:
        self._bullet = physics.bullet
        self._camera = physics.camera
        self._settings = settings
        self._rng = rng
        self._half_height_m = physics.camera.height_m / 2
        x, y, yaw = start
        half_size = (settings.length_m / 2, settings.width_m / 2, self._half_height_m)
        self.body = self._add_box(half_size, (x, y), yaw, _BODY_RESTITUTION)

        self._command = Command()
        self._time_s = 0.0
        self._forward_mps = self._left_mps = self._turn_radps = 0.0
        self._forward_m = self._left_m = 0.0
        self._step = -1
        self._slip = complex(1)  # this step's true velocity over its commanded one
        self._gait_strength = 0.0  # from 0 when standing to 1 when walking
        self._head_rad = self._head_radps = (0.0, 0.0)
        self._kicked_s = -math.inf
        self._kick_mps = 0.0
        self._foot: _Foot | None = None

    def obey(self, command: Command) -> None:
        """Follow this command from now on."""
        self._command = command

    def tick(self, time_s: float) -> None:
        """Kick, walk and turn the head for the physics tick that starts at `time_s`."""
        self._time_s = time_s + _TICK_S
        (x, y, _), (_, _, sin_half, cos_half) = self._bullet.getBasePositionAndOrientation(self.body)
        yaw = 2 * math.atan2(sin_half, cos_half)
        self._kick(time_s, x, y, yaw)
        is_kicking = time_s < self._kicked_s + KICK_S
        self._accelerate(Command() if is_kicking else self._command)
        self._turn_head()
        step = int(time_s * _STEPS_PER_S)
        if step != self._step:
            self._step = step
            along, across = self._rng.normal(0, _SLIP_FRACTION, 2).tolist()
            self._slip = complex(1 + along, across)
        # Vectors on the ground are complex numbers, so a product rotates them.
        velocity = complex(self._forward_mps, self._left_mps) * self._slip * complex(math.cos(yaw), math.sin(yaw))
        self._bullet.resetBaseVelocity(self.body, (velocity.real, velocity.imag, 0), (0, 0, self._turn_radps))

    def poses(self, ahead_s: float) -> tuple[Array, Array]:
        """Return `world_from_robot`, with the gait's sway, and `robot_from_camera`, `ahead_s` after the last tick."""
        world_from_box = body_pose(self._bullet, self.body, ahead_s)
        phase = math.pi * _STEPS_PER_S * (self._time_s + ahead_s)
        sway = self._gait_strength * math.radians(self._settings.sway_deg)
        pitch = _NOD_FRACTION * sway * math.sin(2 * phase)
        roll = sway * math.sin(phase)
        world_from_robot = world_from_box @ pose((0, 0, -self._half_height_m), 0, pitch, roll)
        pan, tilt = (angle + speed * ahead_s for angle, speed in zip(self._head_rad, self._head_radps, strict=True))
        return world_from_robot, self._camera.robot_from_camera(self._settings.camera_ahead_m, pan, tilt)

    def odometry_m(self) -> tuple[float, float]:
        """Return the distance walked forward and to the left, without the slip."""
        return self._forward_m, self._left_m

    def head_rad(self) -> tuple[float, float]:
        """Return the head's pan and tilt."""
        return self._head_rad

    def _add_box(
        self, half_size: tuple[float, ...], position: tuple[float, ...], yaw: float, restitution: float
    ) -> int:
        """Add a box that slides on the ground without friction, and that no contact can turn."""
        bullet = self._bullet
        shape = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=half_size)
        quaternion = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        box = bullet.add_body(_MASS_KG, shape, (*position, half_size[2]), quaternion)
        bullet.changeDynamics(box, -1, lateralFriction=0, restitution=restitution, linearDamping=0, angularDamping=0)
        bullet.changeDynamics(box, -1, mass=_MASS_KG, localInertiaDiagonal=_LOCKED_INERTIA)
        return box

    def _accelerate(self, command: Command) -> None:
        """Come as near to the command as the limits on speed and acceleration allow."""
        limits = self._settings
        wanted = complex(command.forward_mps, command.left_mps)
        if wanted:
            wanted *= min(limits.top_speed_mps(math.atan2(wanted.imag, wanted.real)) / abs(wanted), 1)
        change = wanted - complex(self._forward_mps, self._left_mps)
        if change:
            change *= min(limits.acceleration_mps2 * _TICK_S / abs(change), 1)
        self._forward_mps += change.real
        self._left_mps += change.imag
        turn_radps = clip_magnitude(command.turn_radps, limits.turn_radps)
        self._turn_radps += clip_magnitude(turn_radps - self._turn_radps, _TURN_RADPS2 * _TICK_S)
        self._forward_m += self._forward_mps * _TICK_S
        self._left_m += self._left_mps * _TICK_S
        is_stepping = abs(wanted) > _MIN_STEPPING_MPS or abs(turn_radps) > _MIN_STEPPING_RADPS
        wanted_strength = 1.0 if is_stepping else 0.0
        self._gait_strength += clip_magnitude(wanted_strength - self._gait_strength, _STEPS_PER_S * _TICK_S)

    def _turn_head(self) -> None:
        low, high = (angle - math.radians(self._camera.tilt_deg) for angle in TILT_RAD)
        pan, tilt = self._head_rad
        top_radps = self._settings.head_radps
        wanted_pan = clip_magnitude(self._command.pan_rad, PAN_RAD)
        wanted_tilt = min(max(self._command.tilt_rad, low), high)
        pan_radps = clip_magnitude((wanted_pan - pan) * TICKS_PER_S, top_radps)
        tilt_radps = clip_magnitude((wanted_tilt - tilt) * TICKS_PER_S, top_radps)
        self._head_rad = pan + pan_radps * _TICK_S, tilt + tilt_radps * _TICK_S
        self._head_radps = pan_radps, tilt_radps

    def _kick(self, time_s: float, x: float, y: float, yaw: float) -> None:
        """End the foot's swing, start a commanded kick, or swing the foot, as each falls due."""
        if self._foot and time_s >= self._foot.swing_ends_s:
            self._bullet.removeBody(self._foot.body)
            self._foot = None
        if self._command.kick > 0 and time_s >= self._kicked_s + KICK_S:
            self._kicked_s = time_s
            self._kick_mps = min(self._command.kick, 1) * self._settings.kick_mps
        if self._kick_mps and time_s >= self._kicked_s + _STRIKE_S:
            self._foot = self._swing_foot(time_s, x, y, yaw)
            self._kick_mps = 0.0

    def _swing_foot(self, time_s: float, x: float, y: float, yaw: float) -> _Foot:
        out_m = self._settings.length_m / 2 - _FOOT_THICKNESS_M
        aim = yaw + self._rng.normal(0, _KICK_SCATTER_RAD)
        position = (x + out_m * math.cos(yaw), y + out_m * math.sin(yaw))
        half_size = (_FOOT_THICKNESS_M / 2, self._settings.width_m / 2, self._half_height_m)
        foot = self._add_box(half_size, position, aim, _FOOT_RESTITUTION)
        self._bullet.setCollisionFilterPair(foot, self.body, -1, -1, False)
        self._bullet.resetBaseVelocity(foot, (self._kick_mps * math.cos(aim), self._kick_mps * math.sin(aim), 0))
        swing_s = min((KICK_REACH_M + _FOOT_THICKNESS_M / 2) / self._kick_mps, KICK_S - _STRIKE_S)
        return _Foot(foot, time_s + swing_s)
