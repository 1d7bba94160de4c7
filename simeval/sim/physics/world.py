"""The scene's bodies in PyBullet, moved along their scripts or by contact."""

import math

import numpy as np

from simeval.core.geometry import Array, pose
from simeval.sim.camera import Camera
from simeval.sim.physics.chassis import TICKS_PER_S, Chassis, DrivenScene, body_pose
from simeval.sim.physics.client import Client, split_poses
from simeval.sim.physics.scripted import GROUND_GROUP, aim, stand
from simeval.worlds.scene import ROLLING_DECAY_PER_S, Body, Collider, Scene, Waypoint, WorldState

# Scripted bodies are rendered at their exact pose, but their colliders are moved only this often.
_TICKS_PER_SCRIPT = 12
_MIN_BATCHED_COPIES = 20
_SIZE_STEP = 0.1  # batched colliders are rounded to steps of this much in the logarithm of their scale
_QUARTER_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))  # Bullet splits a height field's cells along the other diagonal
_INTERVAL_S = 0.002  # between a world state's two sets of poses, which give the motion blur
_ROLLING_GROUP, _FIXED_GROUP = 1, 2  # collision filter groups
_TOUCH_M = 0.002  # a contact point counts as a touch below this distance
_GROUND_FRICTION = 1.0
_ROLLING_BODY_FRICTION = 0.8


class Physics:
    """The physics holds a scene's bodies in PyBullet, and gives the world state at any time.

    A world state depends on its time and the commands before it, not on which other states were asked for.
    `ids` has the PyBullet id of each of the scene's solid bodies. The robot is `chassis`, if the scene is `driven`.
    """

    def __init__(self, scene: Scene, camera: Camera, driven: DrivenScene | None = None) -> None:
        self.scene = scene
        self.camera = camera
        self.bullet = Client()
        # Nothing is rendered here, and PyBullet would load a URDF's meshes for its camera.
        self.bullet.configureDebugVisualizer(self.bullet.COV_ENABLE_TINY_RENDERER, 0)
        self.bullet.setGravity(0, 0, -9.81)
        self.bullet.setPhysicsEngineParameter(fixedTimeStep=1 / TICKS_PER_S, deterministicOverlappingPairs=1)
        self._tick = 0
        self._labels: dict[int, str] = {}  # by PyBullet id
        self._touched: set[str] = set()

        low, high = driven.bounds if driven else scene.ground.bounds
        self._add_ground(low, high)
        if driven or any(body.mass_kg for body in scene.bodies):  # a scripted robot meets only the ground
            self._add_placements(low, high)
        if not driven:
            length, width = scene.robot.footprint_m
            self._hull = Collider("box", (length / 2, width / 2, camera.height_m / 2), (0, 0, camera.height_m / 2))
            self._robot = self._add(self._hull, np.eye(4))
        solid = [body for body in scene.bodies if body.shape.colliders]
        self.ids = {body: self._add(body.shape.colliders[0], body.script(0), body.mass_kg) for body in solid}
        self._labels |= {body_id: scene.class_of(body.shape) for body, body_id in self.ids.items()}
        self._rolling = [body for body in solid if body.mass_kg]
        self.chassis: Chassis | None = None
        if driven:
            self._skip_fixed_contacts()
            self.chassis = driven.chassis(self)
        self._follow_scripts(0)

    def close(self) -> None:
        """Disconnect from PyBullet."""
        self.bullet.close()

    def run_to(self, time_s: float) -> None:
        """Run the ticks up to `time_s`, which is never before the time last asked for."""
        if not (self.chassis or self._rolling):
            return
        while self._tick < int(time_s * TICKS_PER_S + 1e-6):
            if self.chassis:
                self.chassis.tick(self._tick / TICKS_PER_S)
            self.bullet.stepSimulation()
            self._tick += 1
            if self.chassis:
                self._record_touches(self.chassis)
            if self._tick % _TICKS_PER_SCRIPT == 0:
                self._follow_scripts(self._tick)

    def touched(self) -> frozenset[str]:
        """Return the classes of all that the chassis has touched since the last call, except the ground."""
        touched = frozenset(self._touched)
        self._touched = set()
        return touched

    def ahead_s(self, time_s: float) -> float:
        """Return how long `time_s` is after the last tick."""
        return time_s - self._tick / TICKS_PER_S

    def stand(self, waypoint: Waypoint) -> Array:
        """Return the pose of a robot that is set down at the waypoint."""
        return stand(self.bullet, self.scene, waypoint)

    def world_state(self, time_s: float) -> WorldState:
        """Run to `time_s`, and return the poses of the camera and of each moving body."""
        self.run_to(time_s)
        return self.extrapolated_state(time_s)

    def extrapolated_state(self, time_s: float) -> WorldState:
        """Return the world state at a time near the last tick, without running to it.

        What follows a script is where it will be. What physics moves keeps its present velocity.
        """
        cameras, bodies = [], []
        for time in (time_s, time_s - _INTERVAL_S):
            world_from_robot, world_from_camera = self.robot_poses(time)
            cameras.append(world_from_camera)
            poses = [self._body_pose(body, time) for body in self.scene.bodies]
            if self.scene.robot.shape:
                poses.append(world_from_robot @ pose(scale=self.camera.height_m))
            bodies.append(np.reshape(poses, (-1, 4, 4)))
        return WorldState(time_s, _INTERVAL_S, np.array(cameras), np.array(bodies))

    def clearance_m(self, reach_m: float) -> float:
        """Return the distance from the chassis to the nearest solid thing but a ball, or `reach_m` if that is less."""
        assert self.chassis
        body = self.chassis.body
        low, high = self.bullet.getAABB(body)
        nearby = self.bullet.getOverlappingObjects(np.subtract(low, reach_m), np.add(high, reach_m)) or ()
        solid = {other for other, _ in nearby if other in self._labels} - {self.ids[each] for each in self._rolling}
        distances_m = [point[8] for other in solid for point in self.bullet.getClosestPoints(body, other, reach_m)]
        return max(min([reach_m, *distances_m]), 0.0)

    def _record_touches(self, chassis: Chassis) -> None:
        for contact in self.bullet.getContactPoints(chassis.body):
            other_id, distance_m = contact[2], contact[8]
            if other_id in self._labels and distance_m < _TOUCH_M:
                self._touched.add(self._labels[other_id])

    def robot_poses(self, time_s: float) -> tuple[Array, Array]:
        """Return `world_from_robot` and `world_from_camera`, at a time near the last tick."""
        if self.chassis:
            world_from_robot, robot_from_camera = self.chassis.poses(self.ahead_s(time_s))
            return world_from_robot, world_from_robot @ robot_from_camera
        waypoint = self.scene.robot.route(time_s)
        world_from_robot = self.stand(waypoint)
        return world_from_robot, aim(self.camera, world_from_robot, waypoint)

    def _add_ground(self, low: Array, high: Array) -> None:
        bullet = self.bullet
        heights = self.scene.ground.terrain.heights
        if np.ptp(heights) == 0:
            shape = bullet.createCollisionShape(bullet.GEOM_PLANE)
            centre = [0, 0, heights.flat[0]]
        else:
            shape, centre = self._height_field(low, high)
        ground = bullet.add_body(0, shape, centre, _QUARTER_TURN)
        bullet.changeDynamics(ground, -1, lateralFriction=_GROUND_FRICTION)
        bullet.setCollisionFilterGroupMask(ground, -1, GROUND_GROUP, _ROLLING_GROUP)

    def _height_field(self, low: Array, high: Array) -> tuple[int, list[float]]:
        """Return a collision shape for the terrain between two corners, and the position of its centre."""
        terrain = self.scene.ground.terrain
        (low_x, low_y), (high_x, high_y) = self.scene.ground.bounds
        step = min(np.diff(terrain.x).min(), np.diff(terrain.y).min())
        x, y = np.arange(low_x, high_x, step), np.arange(low_y, high_y, step)
        x, y = x[(x >= low[0]) & (x <= high[0])], y[(y >= low[1]) & (y <= high[1])]
        heights = terrain.height(np.stack(np.meshgrid(x, y), -1))
        shape = self.bullet.createCollisionShape(
            self.bullet.GEOM_HEIGHTFIELD,
            meshScale=[step, step, 1],
            heightfieldData=heights.T[::-1].ravel().tolist(),
            numHeightfieldRows=len(y),
            numHeightfieldColumns=len(x),
        )
        return shape, [x.mean(), y.mean(), (heights.min() + heights.max()) / 2]

    def _add_placements(self, low: Array, high: Array) -> None:
        """Add the colliders of the fixed instances that stand between two corners."""
        for placement in self.scene.placements:
            positions = placement.world_from_shape[:, :2, 3]
            poses = placement.world_from_shape[np.all((positions >= low) & (positions <= high), 1)]
            if not len(poses):
                continue
            for collider in placement.shape.colliders:
                self._labels |= dict.fromkeys(self._add_fixed(collider, poses), self.scene.class_of(placement.shape))

    def _skip_fixed_contacts(self) -> None:
        """Keep Bullet from finding contacts between massless bodies and the ground: nearly all of a tick's work."""
        for body_id in self._labels.keys() - {self.ids[body] for body in self._rolling}:
            self.bullet.setCollisionFilterGroupMask(body_id, -1, _FIXED_GROUP, _ROLLING_GROUP)

    def _collision_shape(self, collider: Collider, scales: Array) -> int:
        bullet = self.bullet
        half = (scales * collider.half_size).tolist()
        kind = {"box": bullet.GEOM_BOX, "cylinder": bullet.GEOM_CYLINDER, "sphere": bullet.GEOM_SPHERE}[collider.kind]
        return bullet.createCollisionShape(kind, radius=half[0], halfExtents=half, height=2 * half[2])

    def _add(self, collider: Collider, world_from_shape: Array, mass_kg: float = 0) -> int:
        return self._add_at(collider, *split_poses(world_from_shape @ pose(collider.centre)), mass_kg)

    def _add_at(self, collider: Collider, position: Array, quaternion: Array, scales: Array, mass_kg: float) -> int:
        shape = self._collision_shape(collider, scales)
        body = self.bullet.add_body(mass_kg, shape, position, quaternion)
        if mass_kg:
            damping = 1 - math.exp(-ROLLING_DECAY_PER_S)
            self.bullet.changeDynamics(
                body, -1, linearDamping=damping, angularDamping=damping, lateralFriction=_ROLLING_BODY_FRICTION
            )
        return body

    def _add_fixed(self, collider: Collider, poses: Array) -> list[int]:
        positions, quaternions, scales = split_poses(poses @ pose(collider.centre))
        if collider.kind == "box" or len(poses) < _MIN_BATCHED_COPIES:
            return [self._add_at(collider, *each, 0) for each in zip(positions, quaternions, scales, strict=True)]
        # Each call slows with the bodies already there, so trunks of about one size are added together.
        steps = np.round(np.log(scales[:, 0]) / _SIZE_STEP)
        body_ids: list[int] = []
        for step in np.unique(steps):
            shape = self._collision_shape(collider, np.full(3, np.exp(step * _SIZE_STEP)))
            batch = positions[steps == step].tolist()
            added = self.bullet.add_body(0, shape, batchPositions=batch)
            body_ids += np.ravel(added).tolist()
        return body_ids

    def _follow_scripts(self, tick: int) -> None:
        time_s = tick / TICKS_PER_S
        if not self.chassis:
            world_from_robot = self.stand(self.scene.robot.route(time_s))
            self._set_pose(self._robot, world_from_robot @ pose(self._hull.centre))
        for body, body_id in self.ids.items():
            if not body.mass_kg:
                self._set_pose(body_id, body.script(time_s) @ pose(body.shape.colliders[0].centre))
            elif len(body.kicks):
                kick = math.floor(time_s / body.kick_every_s)
                previous_kick = math.floor((tick - _TICKS_PER_SCRIPT) / TICKS_PER_S / body.kick_every_s)
                if kick != previous_kick:
                    self._kick(body, body.kicks[kick % len(body.kicks)])

    def _set_pose(self, body_id: int, world_from_body: Array) -> None:
        position, quaternion, _ = split_poses(world_from_body)
        self.bullet.resetBasePositionAndOrientation(body_id, position, quaternion)

    def _kick(self, body: Body, goal: Array) -> None:
        """Set a body rolling so that it reaches `goal` as its next kick falls due."""
        position, _ = self.bullet.getBasePositionAndOrientation(self.ids[body])
        x, y = (goal - position[:2]) * ROLLING_DECAY_PER_S / -math.expm1(-ROLLING_DECAY_PER_S * body.kick_every_s)
        radius = body.shape.colliders[0].half_size[0]
        self.bullet.resetBaseVelocity(self.ids[body], [x, y, 0], [-y / radius, x / radius, 0])

    def _body_pose(self, body: Body, time_s: float) -> Array:
        if body.mass_kg:
            return body_pose(self.bullet, self.ids[body], self.ahead_s(time_s))
        return body.script(time_s)
