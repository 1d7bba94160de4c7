"""Judging a run: its gates, what could not run, and the exit code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from simeval.devices.host import HOST
from simeval.gates import Gate
from simeval.records.manifest import Manifest, ScenarioEntry
from simeval.records.record import Failure
from simeval.reports.across import Agreement
from simeval.reports.figures import figure, milliseconds
from simeval.reports.results import Result, Row

_NOT_RUN = Failure(blame="process", message="the run stopped before its end; the same command resumes it")


@dataclass(frozen=True)
class GateResult:
    """`detail` names the result that came closest to the bound, or the one furthest past it."""

    gate: str
    holds: bool
    checked: int
    failed: int
    detail: str


@dataclass(frozen=True)
class Standing:
    """One result against one gate, which holds if `margin` is 0 or more. `found` is `value` in words."""

    margin: float
    value: float | None
    found: str


@dataclass(frozen=True)
class Fault:
    """One reason why a model's work in a scenario is missing. `episodes` counts each once a domain, and 0 is timing."""

    scenario: str
    model: str
    episodes: int
    blame: str
    message: str

    def __str__(self) -> str:
        what = f"{self.episodes:,} episode{'s' * (self.episodes > 1)}" if self.episodes else "timing"
        return f"{self.model} on {self.scenario}, {what} ({self.blame}): {self.message}"


@dataclass(frozen=True)
class Run:
    """A run that has been judged. `results` holds the rows of `results.json`, and `report` is the HTML file."""

    name: str
    folder: Path
    report: Path
    results: list[Result]
    gates: list[GateResult]
    faults: list[Fault]
    notes: list[str]
    findings: list[str] = field(default_factory=list)
    rank_agreement: list[Agreement] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        """0: all gates hold. 1: a gate failed. 3: some episodes could not run."""
        return 3 if self.faults else 0 if all(gate.holds for gate in self.gates) else 1

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def verdict(self) -> str:
        if self.faults:
            return "Incomplete: some episodes could not run"
        if not self.gates:
            return "Finished, with no gates to judge by"
        holding, count = sum(gate.holds for gate in self.gates), len(self.gates)
        if holding == count:
            return "Passed: " + {1: "the gate holds", 2: "both gates hold"}.get(count, f"all {count} gates hold")
        return "Failed: " + (f"{holding} of {count} gates hold" if count > 1 else "the gate does not hold")


def judge(gate: Gate, results: Sequence[Result], scenarios: Sequence[ScenarioEntry]) -> GateResult:
    """A missing episode, an undefined figure, and a gate that applies to nothing, are never a pass."""
    entries = {each.name: each for each in scenarios}
    chosen = [each for each in results if _concerns(gate, each, entries[each.scenario])]
    if not chosen:
        return GateResult(gate.title, False, 0, 0, "it applies to no result")

    def margin(result: Result) -> float:
        return standing(gate, result).margin

    worst, failed = min(chosen, key=margin), sum(margin(each) < 0 for each in chosen)
    where = worst.model if worst.device == HOST else f"{worst.model} ({worst.device})"
    detail = f"worst: {_found(gate, worst)} for {where} on {worst.scenario}, {worst.domain}"
    return GateResult(gate.title, not failed, len(chosen), failed, detail)


def standing(gate: Gate, result: Result) -> Standing:
    values = _possible(gate, result)
    margin = min(map(gate.margin, values)) if values and not result.missing_episodes else -float("inf")
    return Standing(margin, _value(gate, result), _found(gate, result))


def _concerns(gate: Gate, result: Result, scenario: ScenarioEntry) -> bool:
    """Scenarios that cannot have the figure are not a gate's business, but a model that lacks its class is."""
    if not (gate.selects(result.scenario, result.domain, result.model, result.device) and gate.suits(scenario.kind)):
        return False
    if gate.metric == "drop":
        return result.domain != scenario.domains[0]
    name = gate.hazard if gate.metric == "called_drivable" else gate.scored_class
    return not name or name in scenario.classes or name in result.iou


def _value(gate: Gate, result: Result) -> float | None:
    if gate.object:
        band = result.objects[gate.object].within(gate.within_m) if gate.object in result.objects else None
        return band.recall if band else None
    if gate.metric == "called_drivable":
        return result.called_drivable.get(gate.hazard)
    if gate.metric == "drop":
        return result.drop.value if result.drop else None
    if gate.class_name:
        return result.iou.get(gate.class_name)
    if gate.metric == "stability":
        return result.stability.miou if result.stability else None
    holder = getattr(result, gate.measure.part) if gate.measure.part else result
    return getattr(holder, gate.metric) if holder else None


def _possible(gate: Gate, result: Result) -> list[float]:
    """An estimate holds only if both ends of its band do. With an unknown operator it has no ends."""
    latency, value = result.latency, _value(gate, result)
    if value is None or not (gate.measure.part == "latency" and latency and latency.band):
        return [] if value is None else [value]
    return [] if latency.unknown_operators else latency.band[gate.metric]


def _found(gate: Gate, result: Result) -> str:
    value, spell = _value(gate, result), milliseconds if gate.measure.unit else figure
    if result.missing_episodes or value is None:
        scored = f" (objects scored: {', '.join(result.objects) or 'none'})" * bool(gate.object)
        return "missing episodes" if result.missing_episodes else f"no figure{scored}"
    if not (latency := result.latency) or not latency.estimated or gate.measure.part != "latency":
        on_estimate = latency and latency.estimated and (gate.measure.part or gate.metric.startswith("streaming"))
        return spell(value) + " at the estimated latency" * bool(on_estimate)
    if not (ends := _possible(gate, result)):
        return f"an estimate that does not know {', '.join(latency.unknown_operators)}"
    close = min(map(gate.margin, ends)) < 0 <= max(map(gate.margin, (*ends, value)))
    return f"an estimated {spell(value)} ({spell(ends[0])} to {spell(ends[1])}{', too close to call' * close})"


def find_faults(manifest: Manifest, rows: Sequence[Row]) -> list[Fault]:
    episodes: Counter[tuple[str, str, Failure]] = Counter()
    for row in rows:
        cell = row.cell
        for key in cell.keys:
            if key not in row.records:
                episodes[cell.scenario, cell.model, manifest.failures.get(key, _NOT_RUN)] += 1
        if cell.trace and not row.result.latency:
            episodes[cell.scenario, cell.model, manifest.failures.get(cell.trace, _NOT_RUN)] += 0
    return [Fault(scenario, model, count, why.blame, why.message) for (scenario, model, why), count in episodes.items()]
