"""This is table 4 of the off-road paper, which sets its network beside four other real-time ones."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from simeval.core.formatting import UNDEFINED, tenths
from simeval.core.labels import OFFROAD
from simeval.evaluation.report.plots import COLOURS, svg_of
from simeval.evaluation.results.result import Result
from simeval.tools.training.markdown import markdown_table
from simeval.tools.training.recipe import RIVALS
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.studies.ablation import FULL_NETWORK
from simeval.tools.training.studies.offroad import (
    OTHER_DOMAINS,
    RECIPE,
    SEEN,
    UNSEEN_DOMAINS,
    miou_points,
    rendered_scenarios,
)
from simeval.tools.training.studies.study import Study, TomlTable

_DEVICE = "jetson-xavier-nx"
_TASK = "pass-obstacles"
_DRIVES: TomlTable = {"name": _TASK, "world": "orchard", "task": _TASK, "camera": {"fps": 10}, "blame": False}
_VARIANTS: dict[str, TomlTable] = {
    **{name: {"network": {"name": name}} for name in RIVALS},
    "ddrnet": {},
    "ddrnet-dg": FULL_NETWORK,
}


class _PaperRow(NamedTuple):
    parameters_m: float
    miou: float
    fps: float


# The paper's speeds are not those of its Xavier NX, on which it timed only its own network.
_PAPER = {
    "fast-scnn": _PaperRow(1.45, 68.64, 90.17),
    "bisenet": _PaperRow(13.43, 72.17, 104.4),
    "lps-net": _PaperRow(3.75, 62.83, 92.84),
    "stdc": _PaperRow(8.57, 74.84, 93.19),
    "ddrnet-dg": _PaperRow(5.79, 77.75, 85.09),
}


class _Row(NamedTuple):
    """A row holds one network's figures. `mious` are in points, by scenario."""

    parameters_m: float
    mious: dict[str, float]
    fps: float | None
    streaming_miou: float | None
    successes: str


def run_rivals(study: Study, drives: int) -> int:
    """Train and score the six networks, drive each `drives` times, and write the page. Return the exit code."""
    scenarios = [*rendered_scenarios(study.scenes), *study.real_scenarios(OFFROAD)]
    names = [scenario["name"] for scenario in scenarios]
    if drives:
        scenarios.append(_DRIVES | {"scenes": drives})
    summaries = study.train(RECIPE, _VARIANTS)
    scored = study.score(list(_VARIANTS), [scenario | {"devices": [_DEVICE]} for scenario in scenarios])
    rows = {name: _row(scored.results, name, names, summaries[name].parameters) for name in _VARIANTS}
    paragraphs = [
        f"All trained on the clear trail, for {load_recipe(RECIPE, study.changes).recipe.steps:,} steps. mIoU is in "
        f"points. Other domains is the mean over the trail in {', '.join(UNSEEN_DOMAINS)}.",
        _accuracy_table(rows, names),
        f"On `{_DEVICE}` at 640x480, whose times are **estimates**. Frames a second are from image to mask. The "
        f"streaming mIoU is of the clear trail, and `{_TASK}` is driven in the clear orchard.",
        _speed_table(rows),
        "The paper trained on RUGD, and its frames a second are not the Xavier's.",
    ]
    return study.publish("The rival networks", scored, paragraphs, svg_of(partial(_plot, rows), (10, 3.8)))


def _row(results: Sequence[Result], model: str, scenarios: Sequence[str], parameters: int) -> _Row:
    by_scenario = {result.scenario: result for result in results if result.model == model}
    seen = by_scenario[SEEN]
    navigation = by_scenario[_TASK].navigation if _TASK in by_scenario else None
    successes = UNDEFINED
    if navigation:
        successes = f"{round(navigation.success_rate * navigation.episodes)} of {navigation.episodes}"
    return _Row(
        parameters_m=parameters / 1e6,
        mious={scenario: miou_points(results, scenario, model) for scenario in scenarios},
        fps=1000 / seen.latency.p50_ms if seen.latency else None,
        streaming_miou=None if seen.streaming_miou is None else 100 * seen.streaming_miou,
        successes=successes,
    )


def _accuracy_table(rows: Mapping[str, _Row], scenarios: Sequence[str]) -> str:
    cells = []
    for name, row in rows.items():
        paper = _PAPER.get(name)
        papers_parameters = f"{paper.parameters_m:.2f}" if paper else UNDEFINED
        mious = [*row.mious.values(), paper.miou if paper else None]
        cells.append([name, f"{row.parameters_m:.2f}", papers_parameters, *map(tenths, mious)])
    return markdown_table(["network", "parameters, M", "the paper's", *scenarios, "the paper's, on RUGD"], cells)


def _speed_table(rows: Mapping[str, _Row]) -> str:
    cells = []
    for name, row in rows.items():
        rates = row.fps, _PAPER[name].fps if name in _PAPER else None
        cells.append([name, *map(tenths, rates), tenths(row.streaming_miou), row.successes])
    return markdown_table(["network", "estimated frames a second", "the paper's", "streaming mIoU", _TASK], cells)


def _plot(rows: Mapping[str, _Row], figure: Figure) -> None:
    for axes, scenario in zip(figure.subplots(1, 2, sharex=True), (SEEN, OTHER_DOMAINS), strict=True):
        for name, row in rows.items():
            if row.fps:
                point = row.fps, row.mious[scenario]
                axes.plot(*point, "o", color=COLOURS[0 if name in RIVALS else 1])
                axes.annotate(name, point, xytext=(5, 3), textcoords="offset points")
        axes.set(title=scenario, xlabel=f"estimated frames a second on {_DEVICE}", ylabel="mIoU, points")
        axes.margins(0.2)
        axes.grid()
