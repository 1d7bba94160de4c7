"""This module holds the `study` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Argument, Exit, Option, Typer

from simeval.cli.assignments import nested_tables
from simeval.cli.options import WorkerCount, command_line
from simeval.cli.training import RecipeAssignments, Replace, StepsOption, TorchDevice

if TYPE_CHECKING:
    from simeval.tools.training.studies.study import Study

StudyOut = Annotated[Path | None, Option(metavar="DIR", help="The study's folder.", show_default="reports/STUDY")]
RealData = Annotated[list[Path] | None, Option(metavar="DIR", help="Photographs to score on as well. May be repeated.")]
ScenesOption = Annotated[int, Option(metavar="N", min=1, max=1000, help="The number of test scenes in each world.")]

app = Typer(no_args_is_help=True, help="Train many networks, and compare them. Running a study again resumes it.")


@app.command()
def ablation(
    out: StudyOut = None,
    data: RealData = None,
    train: Annotated[
        Path | None,
        Option(metavar="DIR", help="Photographs to train on, with a val split.", show_default="the clear trail"),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, max=100, help="How many times to train each variant.")] = 2,
    scenes: ScenesOption = 24,
    steps: StepsOption = None,
    assignments: RecipeAssignments = None,
    workers: WorkerCount = None,
    device: TorchDevice = "cpu",
    replace: Replace = False,
) -> None:
    """Add SAN-SAW, CBAM, rare class sampling and local contrast to DDRNet in turn; score seen and unseen data."""
    from simeval.tools.training.studies.ablation import run_ablation

    own_options = {"--train": [train], "--seeds": [seeds]}
    study = _study("ablation", out, data, scenes, steps, assignments, workers, device, replace, own_options)
    _finish(study, run_ablation(study, seeds, train))


@app.command()
def rivals(
    out: StudyOut = None,
    data: RealData = None,
    scenes: ScenesOption = 24,
    drives: Annotated[int, Option(metavar="N", min=0, max=1000, help="How many times each drives the orchard.")] = 8,
    steps: StepsOption = None,
    assignments: RecipeAssignments = None,
    workers: WorkerCount = None,
    device: TorchDevice = "cpu",
    replace: Replace = False,
) -> None:
    """Compare DDRNet23-slim with Fast-SCNN, BiSeNet, LPS-Net and STDC: in accuracy, in speed, and driving a robot."""
    from simeval.tools.training.studies.rivals import run_rivals

    study = _study("rivals", out, data, scenes, steps, assignments, workers, device, replace, {"--drives": [drives]})
    _finish(study, run_rivals(study, drives))


@app.command()
def networks(
    out: StudyOut = None,
    data: RealData = None,
    network: Annotated[
        list[str] | None, Option(metavar="NAME", help="A network to train. May be repeated.", show_default="all 27")
    ] = None,
    with_goals: Annotated[int, Option(metavar="N", min=0, help="Train the best N with a goalpost class too.")] = 3,
    scenes: ScenesOption = 12,
    steps: StepsOption = None,
    assignments: RecipeAssignments = None,
    workers: WorkerCount = None,
    device: TorchDevice = "cpu",
    replace: Replace = False,
) -> None:
    """Compare the 27 minimal networks with the lookup table by IoU and time, with and without a goalpost class."""
    from simeval.tools.training.studies.networks import run_networks

    own_options = {"--network": network, "--with-goals": [with_goals]}
    study = _study("networks", out, data, scenes, steps, assignments, workers, device, replace, own_options)
    _finish(study, run_networks(study, network or (), with_goals))


@app.command()
def ranking(
    photographs: Annotated[Path, Argument(help="Labelled off-road photographs to train on.")],
    data: Annotated[list[Path], Option(metavar="DIR", help="Other photographs, to score on. May be repeated.")],
    out: StudyOut = None,
    scenes: ScenesOption = 24,
    steps: StepsOption = None,
    assignments: RecipeAssignments = None,
    workers: WorkerCount = None,
    device: TorchDevice = "cpu",
    replace: Replace = False,
) -> None:
    """Test whether the worlds rank 20 models, trained only on photographs, as other photographs do."""
    from simeval.tools.training.studies.ranking import run_ranking

    study = _study("ranking", out, data, scenes, steps, assignments, workers, device, replace, {}, str(photographs))
    _finish(study, run_ranking(study, photographs))


@app.command()
def drops(
    photographs: Annotated[Path, Argument(help="Labelled photographs to train on, taken in good conditions.")],
    data: Annotated[Path, Option(metavar="DIR", help="Other photographs in those conditions, to measure drops from.")],
    real: Annotated[
        list[str] | None,
        Option(metavar="DOMAIN=DIR", help="Photographs that were really taken in a domain. May be repeated."),
    ] = None,
    world: Annotated[
        str | None, Option(metavar="NAME", help="A world, or its file.", show_default="trail, or pitch for a ball")
    ] = None,
    pool: Annotated[
        Path | None, Option(metavar="DIR", help="Score the models of an earlier study's folder, and train none.")
    ] = None,
    out: StudyOut = None,
    scenes: ScenesOption = 24,
    steps: StepsOption = None,
    assignments: RecipeAssignments = None,
    workers: WorkerCount = None,
    device: TorchDevice = "cpu",
    replace: Replace = False,
) -> None:
    """Test whether models that trained on photographs lose as much in a world's domains as in real ones."""
    from simeval.tools.training.studies.drops import run_drops

    own_options = {"--real": real, "--world": [world], "--pool": [pool]}
    study = _study(
        "drops", out, [data], scenes, steps, assignments, workers, device, replace, own_options, str(photographs)
    )
    _finish(study, run_drops(study, photographs, real or (), world, pool))


def _study(
    name: str,
    out: Path | None,
    data: list[Path] | None,
    scenes: int,
    steps: int | None,
    assignments: list[str] | None,
    workers: int | None,
    device: str,
    replace: bool,
    own_options: dict[str, Any],
    *arguments: str,
) -> "Study":
    """Return the study. `own_options` and `arguments` are those of this one alone, for the command that it records."""
    from simeval.tools.training.studies.study import Study

    options = {"--data": data, **own_options, "--scenes": [scenes], "--steps": [steps], "--set": assignments}
    changes = nested_tables(assignments or (), {"steps": steps})
    command = command_line(["study", name, *arguments], options)
    return Study(name, out or Path("reports", name), command, changes, data or [], scenes, workers, device, replace)


def _finish(study: "Study", exit_code: int) -> NoReturn:
    print(f"Wrote {study.page}")
    raise Exit(exit_code)
