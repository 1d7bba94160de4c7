"""A controller from a user's file, with its faults told apart from the simulator's."""

import math
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

from simeval import catalog
from simeval.errors import InputError, Origin
from simeval.navigation.controller import Briefing, Reading, Sight
from simeval.navigation.imports import own_sources
from simeval.physics.chassis import Command
from simeval.seeding import digest, file_digest


class ControllerError(InputError):
    """A user's controller failed."""


@dataclass(frozen=True)
class ControllerFile:
    """Held by its path, so that it reaches worker processes, and run anew each episode, so that no state is left."""

    path: Path
    name: str

    def __call__(self, briefing: Briefing) -> "_Guarded":
        kind = self.load()
        with self.blamed("as it was made"):
            return _Guarded(self, kind(briefing))

    def fingerprint(self) -> str:
        return digest(file_digest(*own_sources(self.path)), self.name)

    def load(self) -> Any:
        with self.blamed("as its file was run"):
            kind = runpy.run_path(str(self.path)).get(self.name)
        if not callable(getattr(kind, "act", None)):
            raise ControllerError(
                f"{self.path}: has no class {self.name!r} with an `act` method; "
                f"define {self.name}(briefing), whose act(reading) returns a Command"
            )
        return kind

    @contextmanager
    def blamed(self, when: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            lines = [
                step.lineno for step in traceback.extract_tb(error.__traceback__) if step.filename == str(self.path)
            ]
            where = f"{self.path}:{lines[-1]}" if lines else self.path
            raise ControllerError(
                f"{where}: the controller {self.name} failed {when} ({type(error).__name__}: {error}); fix it there"
            ) from error


class _Guarded:
    def __init__(self, file: ControllerFile, controller: Any) -> None:
        self._file, self._controller = file, controller
        if hasattr(controller, "see"):
            self.see = self._see

    def _see(self, sight: Sight) -> None:
        with self._file.blamed(f"at {sight.arrived_s:.2f} s"):
            self._controller.see(sight)

    def act(self, reading: Reading) -> Command:
        with self._file.blamed(f"at {reading.time_s:.2f} s"):
            command = self._controller.act(reading)
        if not (isinstance(command, Command) and all(isinstance(x, Real) and math.isfinite(x) for x in command)):
            raise ControllerError(
                f"{self._file.path}: the controller {self._file.name} returned {command!r:.200} at "
                f"{reading.time_s:.2f} s; return a simeval.navigation.Command of finite numbers"
            )
        return Command(*map(float, command))


def find_controller(text: str, origin: Origin, allow_code: bool) -> ControllerFile:
    """`text` is FILE.py:NAME."""
    file, _, name = text.rpartition(":")
    if not allow_code:
        raise origin.error(f"is {text!r}, which would run Python code; if you trust it, pass --allow-code")
    path = catalog.user_path(file, origin).absolute()
    if not path.is_file():
        raise origin.error(f"is {text!r}, but there is no file {path}; check the path")
    found = ControllerFile(path, name)
    found.load()
    return found
