"""This module makes a world a source of frames. Each episode is one scene, rendered under every domain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from simeval.core.frame_store import frame_store
from simeval.core.seeding import digest
from simeval.evaluation.suites.source import FIRST_TRAINING_SEED, Ages, Episode, FutureLabels, LabelledFrame, Source
from simeval.evaluation.suites.stored_scene import StoredScene
from simeval.sim.domain import Domain

if TYPE_CHECKING:
    from simeval.sim.render_config import RenderConfig

_SEED_STRIDE = 1_000_003
_TIME_DIGITS = 12  # times that differ only by rounding count as equal
_SEARCH_SCENE_BYTES = 250_000_000
_CALIBRATION_SCENES = 8
_CALIBRATION_FRAMES = 4
_CALIBRATION_EVERY_S = 4.0


@dataclass(frozen=True)
class SceneEpisode(Episode):
    """This episode is `frame_count` frames of one scene, `every_s` apart along the robot's route.

    With `stores_frames`, they are read from the frame store and added to it. `kept_scene_bytes` is the memory in which
    its worker may keep earlier scenes.
    """

    # `field()` keeps the base class's values from becoming defaults.
    render_configs: tuple["RenderConfig", ...] = field()
    seed: int = field()
    frame_count: int
    every_s: float = field()
    stores_frames: bool = False
    kept_scene_bytes: int = 0
    kind = "world"
    blame = "simulator"

    def views(self) -> list[str]:
        """Return, for each domain, a hash of all that affects its frames and labels."""
        return [digest(config.fingerprint, self.seed, self.frame_count, self.every_s) for config in self.render_configs]

    @property
    def kept_scene(self) -> str | None:
        """Return a key of its first scene, if a worker keeps that in memory for later episodes."""
        return digest(self.render_configs[0].scene_key, self.seed) if self.kept_scene_bytes else None

    def timeline(self, ages: Ages) -> Iterator[LabelledFrame | FutureLabels]:
        """Yield frames and later labels in order of time, so that no labels come before their frame."""
        from simeval.sim.render_config import raster_passes

        wanted = list(ages)
        for indices in raster_passes([self.render_configs[domain] for domain in wanted]):
            domains = [wanted[index] for index in indices]
            config = self.render_configs[domains[0]]
            # What a world in Python reads is known only when it runs.
            store = frame_store() if self.stores_frames and config.world.is_built_in else None
            with closing(StoredScene(config, self.seed, store, self.kept_scene_bytes)) as scene:
                yield from self._play(scene, {domain: ages[domain] for domain in domains})

    def _play(self, scene: StoredScene, ages: Ages) -> Iterator[LabelledFrame | FutureLabels]:
        """Step through the episode, for domains that share a raster pass."""
        times_s = [0.0]
        for _ in range(self.frame_count - 1):
            times_s.append(round(times_s[-1] + self.every_s, _TIME_DIGITS))
        numbers = {time_s: number for number, time_s in enumerate(times_s)}
        later = defaultdict(list)
        for domain, frame_ages in ages.items():
            for number, age_s in sorted(frame_ages):
                later[round(times_s[number] + age_s, _TIME_DIGITS)].append((domain, number, age_s))
        for time_s in sorted({*numbers, *later}):
            labels = scene.labels(time_s)
            if time_s in numbers:
                objects = scene.objects(time_s)
                caption = f"seed {self.seed}, frame {numbers[time_s]}"
                for domain in ages:
                    image = scene.image(self.render_configs[domain], time_s)
                    yield LabelledFrame(domain, caption, image, labels, numbers[time_s], objects)
            for domain, number, age_s in later.get(time_s, ()):
                yield FutureLabels(domain, number, age_s, labels)


@dataclass(frozen=True)
class Scenes(Source):
    """This source is `count` scenes of a world, each seen under every domain for `frames` frames."""

    render_configs: tuple["RenderConfig", ...] = field()
    count: int
    frames: int
    every_s: float
    is_searched: bool = False
    kind = "world"

    @property
    def domains(self) -> tuple[Domain, ...]:
        """Return the domain of each render config."""
        return tuple(config.domain for config in self.render_configs)

    @property
    def groups(self) -> tuple[int, ...]:
        """Return a number of its own for each scene."""
        return tuple(range(self.count))

    @property
    def frame_count(self) -> int:
        """Return the number of frames in all its scenes, under one domain."""
        return self.count * self.frames

    @property
    def holdout_name(self) -> str:
        """Return what a search's findings are confirmed on."""
        return "fresh scenes"

    def episodes(self, seed: int, training: bool = False) -> Sequence[Episode]:
        """Return an episode for each scene."""
        offset = FIRST_TRAINING_SEED if training else 0
        scene_seeds = [offset + scene_seed for scene_seed in self.seeds(seed)]
        kept_bytes = _SEARCH_SCENE_BYTES if self.is_searched else 0
        return [
            SceneEpisode(self.render_configs, scene_seed, self.frames, self.every_s, not training, kept_bytes)
            for scene_seed in scene_seeds
        ]

    def for_search(self, holdout: bool) -> Self:
        """Return the same scenes, which workers keep in memory, since a search comes back to them at each step."""
        return replace(self, is_searched=True)

    def pick(self, episodes: Sequence[Episode], scene: int) -> Episode:
        """Return the episode of any scene, by its seed."""
        return SceneEpisode(self.render_configs, scene, self.frames, self.every_s)

    def seeds(self, seed: int) -> list[int]:
        """Return the scenes that a run's seed stands for: 0, 1, 2... for seed 0, and far from those for any other."""
        return [(seed * _SEED_STRIDE + index) % FIRST_TRAINING_SEED for index in range(self.count)]

    def fps(self, domain: int) -> float:
        """Return the camera's rate under a domain."""
        return self.render_configs[domain].fps

    def calibration_episodes(self) -> Sequence[Episode]:
        """Return a few training scenes."""
        few = replace(self, count=_CALIBRATION_SCENES, frames=_CALIBRATION_FRAMES, every_s=_CALIBRATION_EVERY_S)
        return few.episodes(0, training=True)
