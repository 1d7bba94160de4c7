"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Models = Annotated[
    list[str] | None,
    Option("--model", "-m", metavar="MODEL", help="A built-in model, a model.toml or its folder. May be repeated."),
]
RunOut = Annotated[
    Path | None,
    Option(metavar="DIR", help="The run's folder; what it already holds is reused.", show_default="reports/NAME"),
]
WorkerCount = Annotated[int | None, Option(metavar="N", help="Worker processes.", show_default="one for each core")]
AllowCode = Annotated[bool, Option("--allow-code", help="Let a TOML file name a world written in Python, and run it.")]
