"""Errors that users are meant to read, and where in their files they arose."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says what, where, and what to do."""


@dataclass(frozen=True)
class Origin:
    """The file and key that a value came from. Values from the command line or from Python have no file."""

    file: Path | None = None
    key: str = ""

    @property
    def folder(self) -> Path:
        """What relative paths in the value are relative to."""
        return self.file.parent if self.file else Path()

    def at(self, *steps: str | int) -> "Origin":
        key = self.key + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
        return Origin(self.file, key.removeprefix("."))

    def say(self, predicate: str) -> str:
        """A sentence about this key: `say("is 0; give ...")` is `suite.toml: camera.fps is 0; give ...`."""
        return (f"{self.file}: " if self.file else "") + f"{self.key} {predicate}".lstrip()

    def error(self, predicate: str) -> InputError:
        return InputError(self.say(predicate))


def suggest(name: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: its nearest match, or else all the choices."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
