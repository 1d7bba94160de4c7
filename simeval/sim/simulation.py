"""The simulation: a scene stepped in PyBullet, and seen through a renderer and a sensor."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2

from simeval.core.geometry import Array
from simeval.core.labels import BACKGROUND, VOID
from simeval.errors import InputError
from simeval.sim.domain import Conditions, DomainSpec
from simeval.sim.physics.chassis import Command, DrivenScene
from simeval.sim.physics.world import Physics
from simeval.sim.recent_scenes import scene_of
from simeval.sim.render.alley import AlleyLabeller
from simeval.sim.render.bullet import BulletRenderer
from simeval.sim.render.crowns import fill_crowns
from simeval.sim.render.fast import FastRenderer
from simeval.sim.render.rolling_shutter import RollingShutterRenderer
from simeval.sim.render_config import RenderConfig, plan_render_configs, raster_passes
from simeval.worlds.scene import Scene, VisibleObject, WorldState

MAX_EVERY_S = 600


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame is one camera image, with its ground-truth labels, depth and pose."""

    image: Array  # (H, W, 3) uint8, RGB
    labels: Array  # (H, W) uint8: an index into `classes`, or 255 outside the image circle and on the robot itself
    depth_m: Array  # (H, W) float32: along the optical axis, or for a fisheye along the ray; infinite in the sky
    classes: tuple[str, ...]
    index: int
    time_s: float
    world_from_camera: Array  # (4, 4); the camera has x right, y down and z forward


class Renderer(Protocol):
    """A renderer gives a world state's labels and depth, and then its image under any conditions."""

    def render(self, world_state: WorldState) -> tuple[Array, Array]:
        """Return the exact labels and the depth."""

    def image(self, conditions: Conditions) -> Array:
        """Return the image of the world state that was rendered last."""

    def close(self) -> None:
        """Free what the renderer holds."""


class _Annotations(NamedTuple):
    """The parts of a frame that are the same under all conditions."""

    labels: Array
    depth_m: Array
    world_from_camera: Array
    fine_labels: Array


class Simulation:
    """A simulation steps one scene, which can be observed under any conditions. Its robot is scripted, or `driven`."""

    def __init__(
        self, render_config: RenderConfig, seed: int, driven: DrivenScene | None = None, scene: Scene | None = None
    ) -> None:
        """Start at time zero. Pass `scene` if the seed's scene has been built already."""
        if driven:
            scene = driven.scene
        self.scene = scene or scene_of(render_config, seed)
        self.time_s = 0.0
        self.physics = Physics(self.scene, render_config.camera, driven)
        self._config = render_config
        self._seed = seed
        self._class_ids = _class_ids(self.scene, render_config, seed)
        self._index = 0
        self._renderer: Renderer | None = None
        self._annotations: _Annotations | None = None

    def labels(self) -> Array:
        """Return the current labels, without shading an image."""
        return self._render().labels

    def depth_m(self) -> Array:
        """Return the current depth, without shading an image."""
        return self._render().depth_m

    def objects(self) -> list[VisibleObject]:
        """Return the objects in view. With PyBullet's camera, which does not tell them apart, there are none."""
        fine_labels = self._render().fine_labels
        if not isinstance(self._renderer, FastRenderer):
            return []
        return [each for each in self._renderer.objects(fine_labels) if self._has_class(each)]

    def observe(self, domains: Sequence[Conditions]) -> Iterator[Frame]:
        """Yield the current frame under each of `domains`.

        The frames share their labels and depth. Take them all before stepping.
        """
        labels, depth_m, world_from_camera, _ = self._render()
        assert self._renderer
        for conditions in domains:
            image = self._renderer.image(conditions)
            yield Frame(image, labels, depth_m, self._config.classes, self._index, self.time_s, world_from_camera)

    def step(self, duration_s: float, command: Command | None = None) -> None:
        """Advance by `duration_s`. A driven robot obeys `command`, or else the last; the rest follows its script."""
        if command and self.physics.chassis:
            self.physics.chassis.obey(command)
        self._index += 1
        self._annotations = None
        self.time_s = round(self.time_s + duration_s, 12)
        self.physics.run_to(self.time_s)

    def close(self) -> None:
        """Disconnect from PyBullet, and free the renderer."""
        self.physics.close()
        if self._renderer:
            self._renderer.close()

    def _render(self) -> _Annotations:
        if not self._renderer:
            self._renderer = self._new_renderer()
        if self._annotations is None:
            world_state = self.physics.world_state(self.time_s)
            labels, depth_m = self._renderer.render(world_state)
            world_from_camera = world_state.world_from_camera[0]
            if self._config.labels == "filled":
                labels = fill_crowns(labels, depth_m, self.scene.label_set)
            if self._alley:
                world_from_robot, _ = self.physics.robot_poses(self.time_s)
                self._alley.label(labels, depth_m, self._cameras(world_from_camera), world_from_robot[:2, 3])
            selected = cv2.LUT(labels, self._class_ids)
            self._annotations = _Annotations(selected, depth_m, world_from_camera, labels)
        return self._annotations

    def _new_renderer(self) -> Renderer:
        camera = self._config.camera
        if camera.readout_ms:
            return RollingShutterRenderer(self.scene, camera, self._seed, self.physics.extrapolated_state)
        renderer_class = FastRenderer if self._config.renderer == "fast" else BulletRenderer
        return renderer_class(self.scene, camera.lens, self._seed)

    def _cameras(self, world_from_camera: Array) -> list[tuple[slice, Array]]:
        """Return each band of the last frame's rows, with the camera's pose as it was read."""
        if isinstance(self._renderer, RollingShutterRenderer):
            return self._renderer.cameras()
        return [(slice(None), world_from_camera)]

    @cached_property
    def _alley(self) -> AlleyLabeller | None:
        """Return the labeller of the alley, unless the scene has none or its classes would not show it."""
        if not self.scene.rows:
            return None
        labeller = AlleyLabeller(self.scene.rows, self.scene.label_set, self._config.camera.lens)
        return labeller if labeller.changes(self._class_ids) else None

    def _has_class(self, found: VisibleObject) -> bool:
        """Return whether an object is more than background, as people on a pitch are only where they are named."""
        label = self._render().labels.take(found.pixels[0])
        return label != VOID and self._config.classes[label] != BACKGROUND


def _class_ids(scene: Scene, render_config: RenderConfig, seed: int) -> Array:
    """Return the lookup table from a scene's fine labels to the config's classes."""
    if unknown := [name for name in scene.classes if name not in render_config.description.classes]:
        raise InputError(
            f"the world {render_config.world_name!r} has the class {unknown[0]!r} in scene {seed}, but not in scene 0; "
            "give every scene the same classes"
        )
    return scene.label_set.select(render_config.classes).table


def stream(
    render_configs: Sequence[RenderConfig], seed: int, count: int, every_s: float | None = None
) -> Iterator[tuple[int, Frame]]:
    """Yield `count` frames of one scene under each config, each with its config's index.

    `every_s` is by default the camera's period.
    """
    return ((index, frame) for index, frame, _ in stream_with_simulation(render_configs, seed, count, every_s))


def stream_with_simulation(
    render_configs: Sequence[RenderConfig], seed: int, count: int, every_s: float | None
) -> Iterator[tuple[int, Frame, Simulation]]:
    """Yield what `stream` does, and the simulation, which stays at a frame's time until the next is taken."""
    for indices in raster_passes(render_configs):
        config = render_configs[indices[0]]
        domains = [render_configs[index].domain.conditions(seed) for index in indices]
        with closing(Simulation(config, seed)) as simulation:
            for _ in range(count):
                for index, frame in zip(indices, simulation.observe(domains), strict=True):
                    yield index, frame, simulation
                simulation.step(every_s or 1 / config.fps)


def frames(
    world: str | Path | Callable[..., Scene],
    seed: int = 0,
    count: int = 100,
    size: tuple[int, int] | None = None,
    domain: DomainSpec = "clear",
    renderer: str = "fast",
    *,
    every_s: float | None = None,
    settings: Mapping[str, Any] | None = None,
    camera: Mapping[str, Any] | None = None,
    labels: str = "filled",
    classes: Sequence[str] | None = None,
    allow_code: bool = False,
) -> Iterator[Frame]:
    """Yield labelled frames along the route through one scene of `world`, `every_s` apart or at the camera's rate.

    `size` is width and height, by default 640x480. `settings` and `camera` change the world's own. With `labels`
    "filled", small gaps in a crown count as its tree; with "exact" a pixel has the class that its ray meets.
    `classes` names any mix of fine and coarse classes to label with; all else is then `background`.
    """
    for name, value in (("seed", seed), ("count", count)):
        if not hasattr(value, "__index__") or value < 0:
            raise InputError(f"{name} is {value!r}; give a whole number, 0 or more")
    if every_s is not None and not (math.isfinite(every_s) and 0 < every_s <= MAX_EVERY_S):
        raise InputError(f"every_s is {every_s!r}; give a time above 0, up to {MAX_EVERY_S}")
    if size is not None:
        camera = {**(camera or {}), "size": size}
    configs = plan_render_configs(
        world,
        domain,
        settings=settings,
        camera=camera,
        renderer=renderer,
        labels=labels,
        classes=classes,
        allow_code=allow_code,
    )
    if len(configs) > 1:
        raise InputError(f"domain is a sweep of {len(configs)}; give one value in place of each list")
    return (frame for _, frame in stream(configs, seed, count, every_s))
