"""`list`, `bench` and `gallery`."""

from pathlib import Path
from typing import Annotated, get_args

from typer import Option

from simeval import catalog


def list_built_ins() -> None:
    """List the built-in worlds, domains, models, suites, recipes and devices."""
    from rich.table import Table

    from simeval.progress import plain_console
    from simeval.settings import read_toml

    descriptions = {
        kind: {name: read_toml(path).get("description", "") for name, path in catalog.built_in(kind).items()}
        for kind in get_args(catalog.Kind)
    }
    descriptions["device"] = {"host": "This computer, on one thread.", **descriptions["device"]}
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    for kind, entries in descriptions.items():
        table.add_row(f"{kind}s", style="bold")
        for name, description in entries.items():
            table.add_row(f"  {name}", description)
    plain_console().print(table)


def bench(
    frames: Annotated[int, Option(metavar="N", min=1, help="Frames to time in each world.")] = 60,
    yardstick: Annotated[
        Path | None, Option(metavar="SCRIPT", exists=True, dir_okay=False, help="Run this script, and compare with it.")
    ] = None,
    all_domains: Annotated[bool, Option("--all-domains", help="Time every built-in domain too.")] = False,
    loop: Annotated[bool, Option("--loop", help="Time the closed loop instead.")] = False,
) -> None:
    """Time the renderer, beside PyBullet's camera on the same scenes."""
    from simeval.bench.frames import bench as measure
    from simeval.bench.loop import bench_loop
    from simeval.progress import plain_console, status

    with status(plain_console(stderr=True), "Timing"):
        table = bench_loop() if loop else measure(frames, yardstick, all_domains)
    plain_console().print(table)


def gallery(out: Annotated[Path, Option(metavar="DIR", help="The folder for the pictures.")]) -> None:
    """Draw every built-in world under its domains."""
    from simeval.gallery import draw_gallery
    from simeval.progress import plain_console, status

    with status(plain_console(stderr=True), "Drawing"):
        paths = draw_gallery(out)
    print(*paths, sep="\n")
