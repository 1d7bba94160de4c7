"""This module writes a run's notes: what a reader might take to be scored, or to be fairly scored, but is not."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from simeval.core.labels import BACKGROUND
from simeval.evaluation.records.manifest import Manifest, ScenarioEntry
from simeval.evaluation.results.result import Result


class Note(NamedTuple):
    """A note qualifies one part of one scenario's report: the frames, the scores, or the latency.

    `sentence` is as it reads there, and `text` as it reads in a list of a whole run's notes.
    """

    scenario: str
    part: Literal["frames", "scores", "latency"]
    sentence: str

    @property
    def text(self) -> str:
        """Return the sentence after its scenario's name. A note on latency names its model or device instead."""
        return self.sentence if self.part == "latency" else f"{self.scenario}: {self.sentence}"


def run_notes(manifest: Manifest, results: Sequence[Result]) -> list[Note]:
    """Return a run's notes, each once for each scenario that it applies to."""
    notes = [*_precision_notes(manifest), *_estimate_notes(results), *_training_data_notes(manifest)]
    for scenario in manifest.scenarios:
        on_frames = (*scenario.notes, *_damage_notes(scenario, results))
        notes += [Note(scenario.name, "frames", sentence) for sentence in on_frames]
        notes += [Note(scenario.name, "scores", sentence) for sentence in _class_notes(scenario)]
    return list(dict.fromkeys(notes))


def _precision_notes(manifest: Manifest) -> Iterator[Note]:
    """Yield the manifest's own notes. Each starts with a device's name, and goes where that device is used."""
    for sentence in manifest.notes:
        using = [each for each in manifest.scenarios if sentence.startswith(tuple(f"{name}:" for name in each.devices))]
        yield from (Note(scenario.name, "latency", sentence) for scenario in using or manifest.scenarios)


def _damage_notes(scenario: ScenarioEntry, results: Sequence[Result]) -> Iterator[str]:
    """Yield a count of the frames of footage whose damage showed only as they were decoded."""
    for result in results:
        is_whole = scenario.kind == "footage" and result.scenario == scenario.name and not result.missing_episodes
        if is_whole and (lost := scenario.frames - result.frames) > 0:
            yield f"Frames left out, since they could not be decoded: {lost:,} of {scenario.frames:,}."


def _estimate_notes(results: Sequence[Result]) -> Iterator[Note]:
    """Yield the reasons why estimated latencies are less certain than usual."""
    outside_range: dict[tuple[str, str], list[str]] = {}
    for result in results:
        for device, latency in {result.device: result.latency, **result.latency_beside}.items():
            if latency and latency.unknown_operators:
                unknown = ", ".join(latency.unknown_operators)
                sentence = f"{result.model}: The estimator does not know {unknown}, and counts only its memory traffic."
                yield Note(result.scenario, "latency", sentence)
            if latency and latency.outside_range:
                outside_range.setdefault((result.scenario, f"{result.model} on {device}"), latency.outside_range)
    for (scenario, subject), reasons in outside_range.items():
        why = "; ".join(dict.fromkeys(reasons))
        sentence = f"{subject}: The graph is outside the fitted range, so the estimate is less certain: {why}."
        yield Note(scenario, "latency", sentence)


def _training_data_notes(manifest: Manifest) -> Iterator[Note]:
    """Yield a note for each model that is scored on its own training data, or in a world after training in one."""
    worlds = {scenario.name for scenario in manifest.scenarios if scenario.seeds}
    trained_in = {model.name: ", ".join(model.worlds) for model in manifest.models if model.worlds}
    for cell in manifest.cells:
        if cell.model in trained_in and cell.scenario in worlds:
            sentence = (
                f"{cell.model} trained on simeval's own frames ({trained_in[cell.model]}), which flatter it: "
                "expect lower scores and other drops on photographs."
            )
            yield Note(cell.scenario, "scores", sentence)
        if cell.seen and cell.scenario not in worlds:
            yield Note(
                cell.scenario, "scores", f"{cell.model} trained on this data set, so its scores here are too high."
            )


def _class_notes(scenario: ScenarioEntry) -> Iterator[str]:
    """Yield a note for each model that lacks some of a scenario's classes, or one if no model has any."""
    rules = scenario.rules
    if not scenario.matchings:
        yield "Not run, because no model has any of its classes."
    for model, matching in scenario.matchings.items():
        # A model that is judged by one class, against its background, need not have the others.
        has_headline = rules.headline and rules.scored_as(rules.headline, matching)
        if matching.lacks and not (has_headline and BACKGROUND in matching.prediction_as):
            effect = "its mIoU counts those as 0" if rules.scored else "its mIoU is over fewer classes"
            yield (
                f"{model} has no class for {', '.join(matching.lacks)}, so {effect}, and no gate on that can hold. "
                f"To leave them out, give the scenario {' and '.join(scenario.lines[model])}."
            )
