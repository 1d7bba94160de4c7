"""The scene's bodies in PyBullet, moved along their scripts or by contact."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from simeval.camera import Camera
from simeval.geometry import BODY_FROM_CAMERA, Array, pose, transform
from simeval.physics.client import Client, split_poses
from simeval.scene import ROLLING_DECAY_PER_S, Body, Collider, Moment, Scene, Waypoint

TICKS_PER_S = 120
_TICKS_PER_SCRIPT = 12  # scripted bodies are drawn at their exact pose, but meet rolling ones at the latest of these
_MANY, _SIZE_STEP = 20, 0.1
_QUARTER_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))  # Bullet splits a height field's cells along the other diagonal
_INTERVAL_S = 0.002
_GROUND_GROUP, _ROLLING_GROUP = 64, 1
_CAMERA_AHEAD = 0.1  # of the robot's centre, as a share of the camera's height


class Physics:
    """What a moment holds depends on its time alone, not on which earlier moments were asked for."""

    def __init__(self, scene: Scene, camera: Camera) -> None:
        self._scene, self._camera, self._tick = scene, camera, 0
        self.bullet = bullet = Client()
        bullet.setGravity(0, 0, -9.81)
        bullet.setPhysicsEngineParameter(fixedTimeStep=1 / TICKS_PER_S, deterministicOverlappingPairs=1)
        self._add_ground()
        for placement in scene.placements:
            poses = placement.world_from_shape
            for collider in placement.shape.colliders:
                self._add_fixed(collider, poses[scene.ground.holds(poses[:, :2, 3])])
        length, width = scene.robot.footprint_m
        self._hull = Collider("box", (length / 2, width / 2, camera.height_m / 2), (0, 0, camera.height_m / 2))
        self._robot = self._add(self._hull, np.eye(4))
        solid = [body for body in scene.bodies if body.shape.colliders]
        self._ids = {body: self._add(body.shape.colliders[0], body.script(0), body.mass_kg) for body in solid}
        self._rolling = [body for body in solid if body.mass_kg]
        self._follow_scripts(0)

    def close(self) -> None:
        self.bullet.close()

    def moment(self, time_s: float) -> Moment:
        """Run on to `time_s`, which is never before the time last asked for."""
        while self._rolling and self._tick < int(time_s * TICKS_PER_S + 1e-6):
            self.bullet.stepSimulation()
            self._tick += 1
            if self._tick % _TICKS_PER_SCRIPT == 0:
                self._follow_scripts(self._tick)
        cameras, bodies = [], []
        for time in (time_s, time_s - _INTERVAL_S):
            waypoint = self._scene.robot.route(time)
            world_from_robot = self._stand(waypoint)
            cameras.append(self._aim(world_from_robot, waypoint))
            poses = [self._rolled(body, time) if body.mass_kg else body.script(time) for body in self._scene.bodies]
            own = [world_from_robot @ pose(scale=self._camera.height_m)] if self._scene.robot.shape else []
            bodies.append(np.reshape(poses + own, (-1, 4, 4)))
        return Moment(time_s, _INTERVAL_S, np.array(cameras), np.array(bodies))

    def _add_ground(self) -> None:
        bullet, terrain = self.bullet, self._scene.ground.terrain
        if np.ptp(terrain.heights) == 0:
            shape, centre = bullet.createCollisionShape(bullet.GEOM_PLANE), [0, 0, terrain.heights.flat[0]]
        else:
            (low_x, low_y), (high_x, high_y) = self._scene.ground.bounds
            step = min(np.diff(terrain.x).min(), np.diff(terrain.y).min())
            x, y = np.arange(low_x, high_x, step), np.arange(low_y, high_y, step)
            heights = terrain.height(np.stack(np.meshgrid(x, y), -1))
            shape = bullet.createCollisionShape(
                bullet.GEOM_HEIGHTFIELD,
                meshScale=[step, step, 1],
                heightfieldData=heights.T[::-1].ravel().tolist(),
                numHeightfieldRows=len(y),
                numHeightfieldColumns=len(x),
            )
            centre = [x.mean(), y.mean(), (heights.min() + heights.max()) / 2]
        ground = bullet.createMultiBody(0, shape, -1, centre, _QUARTER_TURN, useMaximalCoordinates=True)
        bullet.changeDynamics(ground, -1, lateralFriction=1.0)
        bullet.setCollisionFilterGroupMask(ground, -1, _GROUND_GROUP, _ROLLING_GROUP)

    def _shape(self, collider: Collider, scales: Array) -> int:
        bullet, half = self.bullet, (scales * collider.half_size).tolist()
        kind = {"box": bullet.GEOM_BOX, "cylinder": bullet.GEOM_CYLINDER, "sphere": bullet.GEOM_SPHERE}[collider.kind]
        return bullet.createCollisionShape(kind, radius=half[0], halfExtents=half, height=2 * half[2])

    def _add(self, collider: Collider, world_from_shape: Array, mass_kg: float = 0) -> int:
        position, turn, scales = split_poses(world_from_shape @ pose(collider.centre))
        shape = self._shape(collider, scales)
        body = self.bullet.createMultiBody(mass_kg, shape, -1, position, turn, useMaximalCoordinates=True)
        if mass_kg:
            damping = 1 - math.exp(-ROLLING_DECAY_PER_S)
            self.bullet.changeDynamics(body, -1, linearDamping=damping, angularDamping=damping, lateralFriction=0.8)
        return body

    def _add_fixed(self, collider: Collider, poses: Array) -> None:
        if collider.kind == "box" or len(poses) < _MANY:
            for world_from_shape in poses:
                self._add(collider, world_from_shape)
            return
        # Each call slows with the bodies already there, so trunks of about one size are added together.
        positions, _, scales = split_poses(poses @ pose(collider.centre))
        steps = np.round(np.log(scales[:, 0]) / _SIZE_STEP)
        for step in np.unique(steps):
            shape = self._shape(collider, np.full(3, np.exp(step * _SIZE_STEP)))
            self.bullet.createMultiBody(
                0, shape, useMaximalCoordinates=True, batchPositions=positions[steps == step].tolist()
            )

    def _follow_scripts(self, tick: int) -> None:
        time_s = tick / TICKS_PER_S
        waypoint = self._scene.robot.route(time_s)
        self._put(self._robot, self._stand(waypoint) @ pose(self._hull.centre))
        for body, number in self._ids.items():
            if not body.mass_kg:
                self._put(number, body.script(time_s) @ pose(body.shape.colliders[0].centre))
            elif len(body.kicks):
                turn = math.floor(time_s / body.kick_every_s)
                if turn != math.floor((tick - _TICKS_PER_SCRIPT) / TICKS_PER_S / body.kick_every_s):
                    self._kick(body, body.kicks[turn % len(body.kicks)])

    def _put(self, number: int, world_from_body: Array) -> None:
        self.bullet.resetBasePositionAndOrientation(number, *split_poses(world_from_body)[:2])

    def _kick(self, body: Body, goal: Array) -> None:
        position, _ = self.bullet.getBasePositionAndOrientation(self._ids[body])
        x, y = (goal - position[:2]) * ROLLING_DECAY_PER_S / -math.expm1(-ROLLING_DECAY_PER_S * body.kick_every_s)
        radius = body.shape.colliders[0].half_size[0]
        self.bullet.resetBaseVelocity(self._ids[body], [x, y, 0], [-y / radius, x / radius, 0])

    def _rolled(self, body: Body, time_s: float) -> Array:
        """The body's pose, carried on from the last tick at its present speed."""
        position, turn = self.bullet.getBasePositionAndOrientation(self._ids[body])
        velocity, spin = np.multiply(self.bullet.getBaseVelocity(self._ids[body]), time_s - self._tick / TICKS_PER_S)
        world_from_body = pose(position + velocity)
        world_from_body[:3, :3] = (Rotation.from_rotvec(spin) * Rotation.from_quat(turn)).as_matrix()
        return world_from_body

    def _stand(self, waypoint: Waypoint) -> Array:
        """The robot's pose with the four corners of its footprint on the ground."""
        length, width = self._scene.robot.footprint_m
        corners = np.array([[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]) * (length / 2, width / 2, 0)
        corners = transform(pose((waypoint.x, waypoint.y, 0), waypoint.yaw), corners)
        corners[:, 2] = self._scene.ground.terrain.height(corners)
        hits = self.bullet.rayTestBatch(corners + (0, 0, 0.5), corners - (0, 0, 0.5), collisionFilterMask=_GROUND_GROUP)
        heights = [hit[3][2] if hit[0] >= 0 else corner[2] for hit, corner in zip(hits, corners, strict=True)]
        front_left, front_right, back_left, back_right = heights
        pitch = math.atan2(back_left + back_right - front_left - front_right, 2 * length)
        roll = math.atan2(front_left + back_left - front_right - back_right, 2 * width)
        return pose((waypoint.x, waypoint.y, sum(heights) / 4), waypoint.yaw, pitch, roll + waypoint.sway)

    def _aim(self, world_from_robot: Array, waypoint: Waypoint) -> Array:
        mount = np.array([_CAMERA_AHEAD, 0, 1]) * self._camera.height_m
        pan, tilt = waypoint.pan, waypoint.tilt + math.radians(self._camera.tilt_deg)
        if waypoint.look_at is not None:
            x, y, z = transform(np.linalg.inv(world_from_robot), np.array(waypoint.look_at)) - mount
            pan, tilt = pan + math.atan2(y, x), tilt + math.atan2(-z, math.hypot(x, y))
        return world_from_robot @ pose(mount, pan, tilt) @ BODY_FROM_CAMERA
