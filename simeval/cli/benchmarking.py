"""This module is the `bench` command."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_YARDSTICK_HELP = "A Python script that prints a time in milliseconds, to compare frame times with."


class BenchPart(StrEnum):
    """A bench part is one benchmark, which prints one table."""

    frames = "frames"
    domains = "domains"
    loop = "loop"
    environments = "environments"
    commands = "commands"
    run = "run"
    long = "long"
    formats = "formats"


def bench(
    parts: Annotated[
        list[BenchPart] | None,
        Argument(help="The benchmarks to run.", show_default="all, which take about 25 minutes"),
    ] = None,
    frames: Annotated[int, Option(metavar="N", min=1, help="The number of frames to time in each scene.")] = 60,
    yardstick: Annotated[
        Path | None, Option(metavar="SCRIPT", exists=True, dir_okay=False, help=_YARDSTICK_HELP)
    ] = None,
) -> None:
    """Time the renderer, the closed loop, every command, whole runs, and the readers of data sets."""
    from simeval.cli.bench import commands, formats, loop, runs
    from simeval.cli.bench.frames import bench_domains, bench_frames
    from simeval.core.progress import plain_console, status

    benchmarks: dict[BenchPart, Callable[[], object]] = {
        BenchPart.frames: lambda: bench_frames(frames, yardstick),
        BenchPart.domains: bench_domains,
        BenchPart.loop: loop.bench_loop,
        BenchPart.environments: loop.bench_environments,
        BenchPart.commands: commands.bench_commands,
        BenchPart.run: runs.bench_run,
        BenchPart.long: runs.bench_long,
        BenchPart.formats: formats.bench_formats,
    }
    for part in parts or BenchPart:
        with status(plain_console(stderr=True), f"Timing: {part}"):
            table = benchmarks[part]()
        plain_console().print(table, "")
