"""The running counts of one model's masks over one run of frames."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from simeval.episode.examples import small_image, small_mask
from simeval.episode.outcome import Outcome
from simeval.episode.scrutiny import Scrutiny
from simeval.episode.sources import Episode, LabelledFrame, Later
from simeval.episode.watchdog import watched
from simeval.metrics.balls import Sighting, sighting
from simeval.metrics.counts import confusion
from simeval.metrics.matching import Matching
from simeval.metrics.scores import BALL
from simeval.models.model import Model, Seen
from simeval.navigation.journey import Journey
from simeval.records.record import Example, Record

# The age of each frame's mask when it is scored again, or None where there is no clock.
AgesS = tuple[float, ...] | None


class Tally:
    """Devices that share the model's masks differ only in `ages_s`, which goes by the key of each one's record."""

    def __init__(
        self, model: Model, classes: tuple[str, ...], ages_s: dict[str, AgesS], matching: Matching | None = None
    ) -> None:
        """With a `matching`, each mask is also looked at closely."""
        self._scrutiny = Scrutiny(matching) if matching else None
        self._model, self._classes, self._own_classes, self.ages_s = model, classes, model.classes(classes), ages_s
        self._counts = np.zeros((len(classes), len(self._own_classes)), np.int64)
        self._streaming = {key: np.zeros_like(self._counts) for key, ages in ages_s.items() if ages}
        self._ageing: dict[tuple[int, float], np.ndarray] = {}
        self._sightings: list[Sighting] = []
        self._stages_ms: dict[str, list[float]] = defaultdict(list)
        self._frames = 0
        self._best: tuple[float, LabelledFrame, np.ndarray] | None = None

    @property
    def wanted_ages(self) -> Iterable[tuple[int, float]]:
        return (each for ages in self.ages_s.values() for each in enumerate(ages or ()))

    def add(self, frame: LabelledFrame, appeal: float = 0.0) -> Seen:
        """The frame of greatest `appeal` becomes the example."""
        if not self._frames:
            self._watcher = self._model.watcher()
        with watched(self._model, is_first=not self._frames):
            mask = (seen := self._watcher(frame.image, frame.labels)).mask
        self._counts += (counts := confusion(frame.labels, mask, *self._counts.shape))
        if self._scrutiny:
            self._scrutiny.add(frame, mask, counts)
        if BALL in self._classes and BALL in self._own_classes:
            found = sighting(frame.labels, self._classes, mask, self._own_classes, seen.effort)
            if ball := next((each for each in frame.things if each.shown), None):
                found = found._replace(distance_m=round(ball.distance_m, 2), shown=round(ball.shown or 0, 3))
            self._sightings.append(found)
        for stage, ms in (seen.stages_ms or {}).items():
            self._stages_ms[stage].append(ms)
        self._ageing.update(((self._frames, ages[self._frames]), mask) for ages in self.ages_s.values() if ages)
        self._frames += 1
        if self._best is None or appeal > self._best[0]:
            self._best = appeal, frame, mask
        return seen

    def add_later(self, later: Later) -> None:
        if (mask := self._ageing.pop((later.frame, later.age_s), None)) is not None:
            counts = confusion(later.labels, mask, *self._counts.shape)
            for key, ages in self.ages_s.items():
                if ages and ages[later.frame] == later.age_s:
                    self._streaming[key] += counts

    def finish(self, view: str, episode: Episode, outcome: Outcome) -> None:
        def keep(score: float, frame: LabelledFrame, mask: np.ndarray, suffix: str) -> Example | None:
            """Models that show the same frame share its image and truth."""
            name = f"{view}-{frame.number}"
            if f"{name}.jpg" not in outcome.pictures:
                if (image := episode.picture(frame)) is None:
                    return None
                outcome.pictures[f"{name}.jpg"] = small_image(image)
                outcome.pictures[f"{name}.png"] = small_mask(frame.labels, self._classes)
            picture = small_mask(mask, self._own_classes)
            outcome.pictures.update({f"{key}{suffix}.png": picture for key in self.ages_s})
            return Example(view=name, caption=frame.caption, interest=score, number=frame.number)

        example = keep(*self._best, "") if self._best and episode.has_example else None
        worst = keep(*self._scrutiny.worst, "-worst") if self._scrutiny and self._scrutiny.worst else None
        outcome.kept.update({key: self.record(key, example, worst) for key in self.ages_s})

    def record(
        self, key: str, example: Example | None = None, worst: Example | None = None, journey: Journey | None = None
    ) -> Record:
        return Record(
            frames=self._frames,
            counts=self._counts.tolist(),
            example=example,
            sightings=tuple(self._sightings),
            streaming_counts=self._streaming[key].tolist() if key in self._streaming else None,
            stages_ms=self._stages_ms,
            journey=journey,
            worst=worst,
            boundaries=self._scrutiny.boundaries.tolist() if self._scrutiny else None,
            finds=self._scrutiny.finds if self._scrutiny else {},
        )
