"""`run`, `score` and `report`."""

from pathlib import Path
from typing import Annotated, NoReturn

from typer import Argument, Exit, Option

import simeval
from simeval.cli.options import AllowCode, Devices, Models, RunOut, WorkerCount


def run(
    suite: Annotated[str, Argument(help="A built-in suite, or a TOML file.")],
    model: Models = None,
    device: Devices = None,
    seed: Annotated[int | None, Option(metavar="S", help="Chooses the scenes.", show_default="the suite's")] = None,
    workers: WorkerCount = None,
    out: RunOut = None,
    allow_code: AllowCode = False,
) -> None:
    """Run a suite, and write its report. --model, --device and --seed replace the suite's own."""
    _close(
        simeval.run(
            suite, model or (), devices=device or (), seed=seed, workers=workers, out=out, allow_code=allow_code
        )
    )


def score(
    data: Annotated[
        str, Argument(help="A folder of YCOR or RUGD data, of ImageTagger exports, or one that render wrote.")
    ],
    model: Models,
    device: Devices = None,
    format: Annotated[str | None, Option(metavar="NAME", help="ycor, rugd, imagetagger or rendered.")] = None,
    deadline_ms: Annotated[float | None, Option(metavar="MS", help="Count the runs that take longer.")] = None,
    workers: WorkerCount = None,
    out: RunOut = None,
) -> None:
    """Score models on labelled images, and write a report."""
    _close(
        simeval.score(
            data,
            model or (),
            devices=device or (),
            format=format,
            deadline_ms=deadline_ms,
            workers=workers,
            out=out,
        )
    )


def report(folder: Annotated[Path, Argument(metavar="RUN", help="A folder that run or score wrote.")]) -> None:
    """Draw a run's report again from its records."""
    _close(simeval.report(folder))


def _close(run: "simeval.Run") -> NoReturn:
    from simeval.progress import plain_console
    from simeval.reports.terminal import print_run

    print_run(run, plain_console())
    raise Exit(run.exit_code)
