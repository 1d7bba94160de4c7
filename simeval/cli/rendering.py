"""`render`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import simeval
from simeval.cli.assignments import nested_tables
from simeval.cli.options import AllowCode, parse_size

_SET_HELP = "A world setting, camera.KEY or domain.KEY, with a TOML value. May be repeated."


def render(
    world: Annotated[str, Argument(help="A built-in world, or a TOML file.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    frames: Annotated[int, Option(metavar="N", min=1, max=1_000_000, help="How many frames.")] = 100,
    size: Annotated[str | None, Option(metavar="WxH", help="In pixels.", show_default="the camera's")] = None,
    seed: Annotated[int, Option(metavar="S", min=0, help="Chooses the scene.")] = 0,
    domain: Annotated[str, Option(metavar="NAME", help="A built-in domain, or a TOML file.")] = "clear",
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help=_SET_HELP)] = None,
    every: Annotated[
        float | None, Option(metavar="SECONDS", help="Between frames.", show_default="camera's rate")
    ] = None,
    renderer: Annotated[str, Option(metavar="NAME", help="fast or pybullet.")] = "fast",
    labels: Annotated[str, Option(metavar="NAME", help="filled (small gaps in crowns are tree) or exact.")] = "filled",
    allow_code: AllowCode = False,
) -> None:
    """Write one scene's frames and labels as a data set."""
    from simeval.datasets import rendered
    from simeval.progress import plain_console, progress_bar

    tables = parse_assignments(assignments or [])
    recipe: dict[str, Any] = {
        "world": world,
        "seed": seed,
        "count": frames,
        "size": parse_size(size) if size else None,
        "domain": {"base": domain, **tables["domain"]} if tables["domain"] else domain,
        "renderer": renderer,
        "every_s": every,
        "settings": tables["settings"],
        "camera": tables["camera"],
        "labels": labels,
    }
    stream = simeval.frames(**recipe, allow_code=allow_code)

    def counted() -> Iterator[Any]:
        with progress_bar(plain_console(stderr=True), "Rendering", frames, "frames") as advance:
            for frame in stream:
                yield frame.image, frame.labels, frame.classes
                advance(1)

    rendered.write(out, counted(), recipe)
    print(f"Wrote {frames:,} frame{'s' * (frames > 1)} to {out}")


def parse_assignments(assignments: list[str]) -> dict[str, dict[str, Any]]:
    """`KEY=VALUE` texts as the tables `settings`, `camera` and `domain`. Any other key is a setting."""
    tables = nested_tables(assignments)
    named: dict[str, dict[str, Any]] = {
        key: tables.pop(key) if isinstance(tables.get(key), dict) else {} for key in ("settings", "camera", "domain")
    }
    return named | {"settings": named["settings"] | tables}
