"""This module is the `match` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simeval.cli.options import AllowCode, WorkerCount


def match(
    photographs: Annotated[Path, Argument(help="A folder of photographs of one site, a video or a ROS bag.")],
    world: Annotated[str, Option(metavar="NAME", help="The world to fit: a built-in, or a TOML file.")],
    out: Annotated[Path, Option(metavar="FILE", help="The world file to write. Its sheet is written beside it.")],
    topic: Annotated[str | None, Option(metavar="NAME", help="A bag's image topic, if it has several.")] = None,
    rounds: Annotated[int, Option(metavar="N", min=1, max=100, help="How many rounds of scenes to render.")] = 8,
    seed: Annotated[int, Option(metavar="S", min=0, max=1000, help="The seed that chooses those scenes.")] = 0,
    weights: Annotated[
        str, Option(metavar="NAME", help="A pretrained ResNet-18: on Hugging Face, or in a file.")
    ] = "timm/resnet18.a1_in1k",
    workers: WorkerCount = None,
    allow_code: AllowCode = False,
    replace: Annotated[bool, Option("--replace", help="Overwrite the world file and its sheet.")] = False,
) -> None:
    """Fit a world's settings, light and camera to unlabelled photographs of your site."""
    from simeval.core.progress import plain_console
    from simeval.tools.match.entry import MatchRequest, match_world

    request = MatchRequest(photographs, world, out, topic, rounds, seed, weights, workers, allow_code, replace)
    for sentence in match_world(request, plain_console(stderr=True)):
        print(sentence)
    print(f"Wrote {request.out} and {request.sheet}")
