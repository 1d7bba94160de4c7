"""This module is the `train` command, with the options that the studies share with it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simeval.cli.assignments import nested_tables
from simeval.cli.options import AllowCode, command_line

StepsOption = Annotated[
    int | None, Option(metavar="N", min=1, help="The number of training steps.", show_default="the recipe's")
]
RecipeAssignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A key of the recipe, with a TOML value. May be repeated."),
]
TorchDevice = Annotated[str, Option(metavar="NAME", help="cpu, or cuda, which has not yet been run on a GPU.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite what another training left in the folder.")]


def train(
    recipe: Annotated[str, Argument(help="A built-in recipe, or a TOML file.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The model's folder.", show_default="nets/RECIPE")] = None,
    steps: StepsOption = None,
    minutes: Annotated[
        float | None, Option(metavar="N", help="Train for at most this long, skipping steps to keep to the schedule.")
    ] = None,
    start: Annotated[str | None, Option(metavar="MODEL", help="A model or a checkpoint to start from.")] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Train on this data set in place of the recipe's sources.")
    ] = None,
    assignments: RecipeAssignments = None,
    threads: Annotated[
        int | None,
        Option(metavar="N", min=1, max=512, help="The number of threads.", show_default="one for each core"),
    ] = None,
    device: TorchDevice = "cpu",
    ship: Annotated[bool, Option("--ship", help="Write only what inference needs, with no safetensors.")] = False,
    replace: Replace = False,
    allow_code: AllowCode = False,
) -> None:
    """Train a network from a recipe, and write it as a model. Running the same command again resumes it."""
    from simeval.core.formatting import thousandths
    from simeval.core.progress import plain_console
    from simeval.tools.training.job import plan_job
    from simeval.tools.training.recipe_file import load_recipe

    sources = {"source": [{"data": str(data)}]} if data else {}
    keys = {"steps": steps, "minutes": minutes, "start": start}
    loaded = load_recipe(recipe, sources, nested_tables(assignments or (), keys))
    job = plan_job(loaded, device, threads, allow_code)
    out = out or Path("nets", loaded.name)
    words = ["train", recipe]
    if ship:
        words.append("--ship")
    options = {f"--{key}": [value] for key, value in {"out": out, **keys, "data": data}.items()}
    command = command_line(words, {**options, "--set": assignments})

    from simeval.tools.training.train import train as run_training

    trained = run_training(job, out, command, plain_console(stderr=True), ship, replace)
    for held_out in trained.held_out:
        by_class = ", ".join(f"{name} {thousandths(iou)}" for name, iou in held_out.scores.iou.items())
        print(f"{held_out.source}, {held_out.split}: mIoU {thousandths(held_out.scores.miou)} ({by_class})")
    print(f"Wrote {out / 'model.toml'}")
