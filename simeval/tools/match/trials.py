"""This module renders frames of a world under trial values of its parameters, in a worker, and describes them."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from simeval.core.geometry import Array, Size
from simeval.core.seeding import random_stream
from simeval.sim.render_config import plan_render_configs
from simeval.sim.simulation import Simulation
from simeval.tools.match.features import Features, image_features
from simeval.tools.match.world_file import Tables

_MAX_TIME_S = 12  # along the robot's route


class TrialFrame(NamedTuple):
    """A trial's frame has its features, and its image if that was asked for."""

    features: Features
    image: Array | None


@dataclass(frozen=True)
class SceneTrial:
    """This job builds one scene, and renders a frame of it for each of `views`, which all have the same settings."""

    world: str
    allow_code: bool
    seed: int
    views: tuple[Tables, ...]
    size: Size
    weights: Path
    keeps_images: bool = False

    def __call__(self) -> list[TrialFrame]:
        """Return the frame of each view, each from another place along the route."""
        times_s = random_stream(self.seed, "match", "times").uniform(0, _MAX_TIME_S, len(self.views))
        frames = []
        for number, (tables, time_s) in enumerate(zip(self.views, times_s.tolist(), strict=True)):
            camera = tables["camera"] | {"size": self.size}
            [config] = plan_render_configs(
                self.world, tables["conditions"], settings=tables["settings"], camera=camera, allow_code=self.allow_code
            )
            with closing(Simulation(config, self.seed)) as simulation:
                simulation.step(time_s)
                # Each view has a sun of its own, since scenes cost more than views do.
                [frame] = simulation.observe([config.domain.conditions(self.seed * len(self.views) + number)])
            image = frame.image
            frames.append(TrialFrame(image_features(image, self.weights), image if self.keeps_images else None))
        return frames
