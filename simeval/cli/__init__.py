"""This is the `simeval` command. Each subcommand imports what it needs when it runs, so `--help` answers at once."""

import io
import sys
import traceback
from importlib.metadata import version
from typing import Annotated

import typer

from simeval.cli import (
    benchmarking,
    checking,
    evaluating,
    exporting,
    fitting,
    listing,
    matching,
    rendering,
    searching,
    studies,
    timing,
    training,
)
from simeval.cli.repeats import StrictGroup
from simeval.errors import InputError

app = typer.Typer(cls=StrictGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(evaluating.run)
app.command()(evaluating.score)
app.command()(evaluating.report)
app.command()(evaluating.compare)
app.command()(searching.search)
app.command()(checking.check)
app.command()(checking.init)
app.command()(timing.profile)
app.command()(timing.refit)
app.command()(matching.match)
app.command()(rendering.render)
app.command()(exporting.export)
app.command()(fitting.fit)
app.command()(training.train)
app.add_typer(studies.app, name="study", cls=StrictGroup)
app.command("list")(listing.list_built_ins)
app.command()(benchmarking.bench)
app.command()(rendering.gallery)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"simeval {version('simeval')}")
        raise typer.Exit


@app.callback()
def _simeval(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    """Evaluate robot segmentation models in simulated worlds and on photographs. Start with: simeval run demo

    Exit codes: 0 all gates hold, 1 a gate fails or is not shown, 2 bad input, 3 some work could not run,
    130 interrupted.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run the command, and exit with 2 for bad input or with 3 for any other error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not end a run
    try:
        app(arguments, prog_name="simeval")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(3)  # Python's own 1 would read as a failed gate
