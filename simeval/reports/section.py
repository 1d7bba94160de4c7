"""One scenario's part of the report: its models side by side, on the classes that they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from simeval.metrics.latency import Latency
from simeval.metrics.matching import in_common
from simeval.metrics.scores import BALL, scores_from
from simeval.records.manifest import ScenarioEntry
from simeval.reports.figures import figure, milliseconds, percent
from simeval.reports.results import Result, Row


@dataclass(frozen=True)
class Section:
    """`headline` holds the figure called `metric` by model and domain, and `rows` goes the same way."""

    scenario: ScenarioEntry
    rows: dict[str, dict[str, Row]]
    metric: str
    common_classes: tuple[str, ...]
    headline: dict[str, dict[str, float | None]]

    @property
    def latencies(self) -> dict[str, Latency]:
        """By model, and also by domain where one changes the camera's size or rate."""
        found = {}
        for model, rows in self.rows.items():
            seen: list[Latency] = []
            for domain, row in rows.items():
                if (latency := row.result.latency) and latency not in seen:
                    found[f"{model}, {domain}" if seen else model] = latency
                    seen.append(latency)
        return found

    @property
    def results(self) -> list[Result]:
        return [row.result for rows in self.rows.values() for row in rows.values()]

    @property
    def telling_domains(self) -> list[str]:
        """The domains to show at first sight: the first, and the three in which the models do worst."""
        first, *others = self.scenario.domains
        return [first, *sorted(others, key=lambda domain: sum(own[domain] or 0 for own in self.headline.values()))[:3]]

    def finding(self, model: str) -> str:
        """A model's showing in a sentence, on its own classes: the first domain, the worst one, and the deadline."""
        results = {domain: row.result for domain, row in self.rows[model].items()}
        by_ball = any(BALL in result.iou for result in results.values())
        own = {domain: result.ball_iou if by_ball else result.miou for domain, result in results.items()}
        defined = {domain: value for domain, value in own.items() if value is not None}
        if not defined:
            return "No score."
        first, worst = next(iter(defined)), min(defined, key=defined.__getitem__)
        class_count = sum(iou is not None for iou in results[first].iou.values())
        text = f"{'Ball IoU' if by_ball else f'mIoU over {class_count} classes:'} {figure(defined[first])}"
        if len(own) > 1:
            text += f" in {first}, "
            text += "and no lower elsewhere" if worst == first else f"down to {figure(defined[worst])} in {worst}"
        if latency := self.latencies.get(model):
            text += f". Takes {milliseconds(latency.p50_ms)} ms on this computer"
            if latency.miss_rate is not None:
                deadline = f"the {milliseconds(latency.deadline_ms)} ms deadline"
                missed = f"missing {deadline} in {percent(latency.miss_rate)} of runs"
                text += f", {missed if latency.miss_rate else 'within ' + deadline}"
        return text + "."


def section_of(scenario: ScenarioEntry, rows: Sequence[Row]) -> Section:
    by_model: dict[str, dict[str, Row]] = {model: {} for model in scenario.matchings}
    for row in rows:
        if row.cell.scenario == scenario.name:
            by_model[row.cell.model][row.cell.domain] = row
    common = dict(zip(by_model, in_common(scenario.classes, list(scenario.matchings.values())), strict=True))
    classes = next(iter(common.values())).classes
    by_ball = BALL in classes

    def headline(row: Row) -> float | None:
        scores = scores_from(row.counts, common[row.cell.model])
        return scores.iou[BALL] if by_ball else scores.miou

    figures = {model: {domain: headline(row) for domain, row in own.items()} for model, own in by_model.items()}
    return Section(scenario, by_model, "ball IoU" if by_ball else "mIoU", classes, figures)
