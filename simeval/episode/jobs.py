"""What a worker does: score models on an episode, or time one. It writes nothing: the runner keeps the outcome."""

from dataclasses import dataclass, field, replace

import numpy as np

from simeval.devices.host import time_stages
from simeval.episode.examples import interest, small_image, small_mask
from simeval.episode.sources import Episode, LabelledFrame
from simeval.errors import InputError
from simeval.metrics.balls import Sighting, sighting
from simeval.metrics.counts import confusion
from simeval.metrics.scores import BALL
from simeval.models.model import Model
from simeval.records.record import Example, Failure, Record, Trace
from simeval.runtimes.pipeline import ModelError
from simeval.runtimes.tracking import BallTracker


@dataclass(frozen=True)
class Outcome:
    """Each key of a job ends up in `kept` or in `failures`. `pictures` goes by file name."""

    kept: dict[str, Record | Trace] = field(default_factory=dict)
    pictures: dict[str, bytes] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)


@dataclass(frozen=True)
class Timing:
    key: str
    model: Model
    size: tuple[int, int]

    @property
    def keys(self) -> list[str]:
        return [self.key]

    def split(self) -> list["Timing"]:
        return [self]

    def __call__(self) -> Outcome:
        try:
            return Outcome({self.key: Trace(stages_ms=time_stages(self.model.pipeline(), self.size))})
        except Exception as error:
            return Outcome(failures={self.key: Failure(blame="model", message=_explain(error))})


@dataclass(frozen=True)
class Wanted:
    """A record to compute: one model under one domain of the episode."""

    key: str
    domain: int
    model: Model


@dataclass(frozen=True)
class Scoring:
    """Each frame is made once, and shown to every model that wants it."""

    episode: Episode
    classes: tuple[str, ...]
    wanted: tuple[Wanted, ...]

    @property
    def keys(self) -> list[str]:
        return [each.key for each in self.wanted]

    def split(self) -> list["Scoring"]:
        """One job for each model, so that one that kills its process can be told from the rest."""
        names = dict.fromkeys(each.model.name for each in self.wanted)
        return [replace(self, wanted=tuple(each for each in self.wanted if each.model.name == name)) for name in names]

    def __call__(self) -> Outcome:
        tallies = {domain: _Tally(self, domain) for domain in sorted({each.domain for each in self.wanted})}
        try:
            for frame in self.episode.frames(list(tallies)):
                tallies[frame.domain].add(frame)
                if not any(tally.counts for tally in tallies.values()):
                    break
        except Exception as error:
            return Outcome(
                failures=dict.fromkeys(self.keys, Failure(blame=self.episode.blame, message=_explain(error)))
            )
        outcome, views = Outcome(), self.episode.views()
        for domain, tally in tallies.items():
            tally.finish(views[domain], outcome)
        return outcome


class _Tally:
    """The running counts of each model under one domain. A model that fails leaves `counts` for `failures`."""

    def __init__(self, job: Scoring, domain: int) -> None:
        self.classes = job.classes
        self.models = {each.key: each.model for each in job.wanted if each.domain == domain}
        self.counts = {
            key: np.zeros((len(job.classes), len(model.classes(job.classes))), np.int64)
            for key, model in self.models.items()
        }
        self.failures: dict[str, Failure] = {}
        self.trackers: dict[str, BallTracker | None] = {}
        self.sightings: dict[str, list[Sighting]] = {key: [] for key in self.models}
        self.frames = 0
        self.best: tuple[float, LabelledFrame, dict[str, np.ndarray]] | None = None

    def add(self, frame: LabelledFrame) -> None:
        masks = {}
        for key in list(self.counts):
            try:
                masks[key] = self._look(key, frame)
            except Exception as error:
                self.failures[key] = Failure(blame="model", message=_explain(error))
                del self.counts[key]
            else:
                self.counts[key] += confusion(frame.labels, masks[key], *self.counts[key].shape)
        self.frames += 1
        appeal = interest(frame.labels, self.classes)
        if self.best is None or appeal > self.best[0]:
            self.best = appeal, frame, masks

    def _look(self, key: str, frame: LabelledFrame) -> np.ndarray:
        model = self.models[key]
        if key not in self.trackers:
            self.trackers[key] = model.tracker()
        tracker, classes = self.trackers[key], model.classes(self.classes)
        mask = tracker(frame.image) if tracker else model.predict(frame.image, frame.labels)
        if BALL in self.classes and BALL in classes:
            effort = tracker.effort if tracker else 1.0
            self.sightings[key].append(sighting(frame.labels, self.classes, mask, classes, effort))
        return mask

    def finish(self, view: str, outcome: Outcome) -> None:
        outcome.failures.update(self.failures)
        if not (self.counts and self.best):
            return
        appeal, frame, masks = self.best
        example = Example(view=view, caption=frame.caption, interest=appeal)
        outcome.pictures[f"{view}.jpg"] = small_image(frame.image)
        outcome.pictures[f"{view}.png"] = small_mask(frame.labels, self.classes)
        for key, counts in self.counts.items():
            outcome.pictures[f"{key}.png"] = small_mask(masks[key], self.models[key].classes(self.classes))
            outcome.kept[key] = Record(
                frames=self.frames, counts=counts.tolist(), example=example, sightings=tuple(self.sightings[key])
            )


def _explain(error: Exception) -> str:
    """Our own errors are written to be read; any other needs its type."""
    return str(error) if isinstance(error, InputError | ModelError) else f"{type(error).__name__}: {error}".strip()
