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
    with_ball = any(result.ball_iou is not None for result in results)
    table = Table(title=Text(scenario, "bold"), title_justify="left", box=box.SIMPLE_HEAD, padding=0, pad_edge=False)
    table.add_column("model and domain", overflow="fold")
    for name in ("frames", "ball IoU" if with_ball else "mAcc", "mIoU", "aAcc", "p50 ms", "late"):
        table.add_column(f" {name}", justify="right", no_wrap=True, min_width=7)
    for model in dict.fromkeys(result.model for result in results):
        table.add_row(Text(model, "bold"))
        for result in (each for each in results if each.model == model):
            scores = (result.ball_iou if with_ball else result.macc, result.miou, result.aacc)
            latency = result.latency
            times = (milliseconds(latency.p50_ms), percent(latency.miss_rate)) if latency else (UNDEFINED, UNDEFINED)
            cells = (f"  {result.domain}", f"{result.frames:,}", *map(figure, scores), *times)
            table.add_row(*map(Text, cells), style="yellow" if result.missing_episodes else None)
    return table
