"""The closing table and verdict, for a terminal."""

from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simeval.reports.figures import UNDEFINED, figure, milliseconds, percent
from simeval.reports.results import Result
from simeval.reports.verdict import Run

_MOST_FAULTS = 10
_STYLES = {0: "bold green", 1: "bold red", 3: "bold yellow"}


def print_run(run: Run, console: Console) -> None:
    for scenario, results in groupby(run.results, lambda result: result.scenario):
        console.print(_table(scenario, list(results)))
    lines = [Text(note, "dim") for note in run.notes]
    for gate in run.gates:
        word = Text("holds", "green") if gate.holds else Text("FAILS", "bold red")
        lines.append(Text.assemble(word, f"  {gate.gate}: {gate.detail}"))
    lines += [Text(f"Could not run: {fault}", "yellow") for fault in run.faults[:_MOST_FAULTS]]
    if len(run.faults) > _MOST_FAULTS:
        lines.append(Text(f"The report lists {len(run.faults) - _MOST_FAULTS:,} more.", "yellow"))
    lines += [Text(run.verdict, _STYLES[run.exit_code]), Text(f"Report: {run.report}")]
    for line in lines:
        console.print(line, soft_wrap=True)


def _table(scenario: str, results: list[Result]) -> Table:
    driven, by_ball = any(each.navigation for each in results), any(each.ball_iou is not None for each in results)
    table = Table(title=Text(scenario, "bold"), title_justify="left", box=box.SIMPLE_HEAD, padding=0, pad_edge=False)
    table.add_column("model and domain", overflow="fold")
    first = ("episodes", "success", "crashes") if driven else ("frames", "ball IoU" if by_ball else "mIoU", "streaming")
    for name in (*first, "p50 ms", "deadline"):
        table.add_column(f" {name}", justify="right", no_wrap=True, min_width=7)
    for model, device in dict.fromkeys((each.model, each.device) for each in results):
        own = [each for each in results if (each.model, each.device) == (model, device)]
        sources = dict.fromkeys(each.latency.source for each in own if each.latency)
        table.add_row(Text.assemble((model, "bold"), f" on {device}" + f" ({', '.join(sources)})" * bool(sources)))
        for result in own:
            latency = result.latency
            times = (
                milliseconds(latency.p50_ms if latency else None),
                f" {(latency and latency.verdict) or UNDEFINED}",
            )
            cells = (f"  {result.domain}", *(_driving(result) if driven else _accuracy(result, by_ball)), *times)
            table.add_row(*map(Text, cells), style="yellow" if result.missing_episodes else None)
    return table


def _accuracy(result: Result, by_ball: bool) -> tuple[str, ...]:
    scores = (result.ball_iou, result.streaming_ball_iou) if by_ball else (result.miou, result.streaming_miou)
    return f"{result.frames:,}", *map(figure, scores)


def _driving(result: Result) -> tuple[str, ...]:
    rates = (result.navigation.success_rate, result.navigation.collision_rate) if result.navigation else (None, None)
    return f"{result.episodes:,}", *map(percent, rates)
