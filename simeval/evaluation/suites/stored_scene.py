"""This module gives a scene's frames from the frame store, and builds and renders only what that lacks."""

import pickle
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from simeval.core.frame_store import FrameStore, Key
from simeval.core.seeding import digest
from simeval.worlds.scene import VisibleObject

if TYPE_CHECKING:
    from simeval.sim.render_config import RenderConfig
    from simeval.sim.simulation import Simulation


class StoredScene:
    """A stored scene is one seed under render configs that share a raster pass, of which `config` is any.

    Its times must be asked for in order. With no `store`, everything is rendered. `kept_scene_bytes` is the memory
    in which the process may keep other scenes for later.
    """

    def __init__(self, config: "RenderConfig", seed: int, store: FrameStore | None, kept_scene_bytes: int) -> None:
        self._config = config
        self._seed = seed
        self._store = store
        self._kept_scene_bytes = kept_scene_bytes
        self._simulation: Simulation | None = None
        self._conditions = cache(lambda config: config.domain.conditions(seed))

    def labels(self, time_s: float) -> np.ndarray:
        """Return the labels at a time."""
        key = self._key(self._config.geometry_fingerprint, "labels", time_s)
        return self._picture(key, (), lambda: self._at(time_s).labels())

    def objects(self, time_s: float) -> list[VisibleObject]:
        """Return the objects in view at a time."""
        key = self._key(self._config.geometry_fingerprint, "objects", time_s)
        if self._store and (content := self._store.read(key)):
            return pickle.loads(content)
        objects = self._at(time_s).objects()
        if self._store:
            self._store.offer(key, pickle.dumps(objects))
        return objects

    def image(self, config: "RenderConfig", time_s: float) -> np.ndarray:
        """Return the image under one of the configs at a time."""

        def render() -> np.ndarray:
            return next(self._at(time_s).observe([self._conditions(config)])).image

        return self._picture(self._key(config.fingerprint, "image", time_s), (3,), render)

    def close(self) -> None:
        """End the simulation, if one was needed."""
        if self._simulation:
            self._simulation.close()

    def _key(self, fingerprint: str, kind: str, time_s: float) -> Key:
        return digest(fingerprint, self._seed, time_s), kind

    def _picture(self, key: Key, channels: tuple[int, ...], render: Callable[[], np.ndarray]) -> np.ndarray:
        width, height = self._config.size
        if self._store and (content := self._store.read(key)):
            return np.frombuffer(content, np.uint8).reshape(height, width, *channels)
        picture = render()
        if self._store:
            self._store.offer(key, picture.tobytes())
        return picture

    def _at(self, time_s: float) -> "Simulation":
        if not self._simulation:
            from simeval.sim.recent_scenes import scene_of
            from simeval.sim.simulation import Simulation  # the engines load only in processes that render

            scene = scene_of(self._config, self._seed, self._kept_scene_bytes)
            self._simulation = Simulation(self._config, self._seed, scene=scene)
        if time_s > self._simulation.time_s:
            self._simulation.step(time_s - self._simulation.time_s)
        return self._simulation
