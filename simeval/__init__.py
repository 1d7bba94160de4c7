"""Simulation-in-the-loop evaluation of robot segmentation models."""

import importlib
from typing import TYPE_CHECKING, Any

import wrapt

from simeval.errors import InputError

if TYPE_CHECKING:
    from simeval.export.entry import export_episode
    from simeval.reports.comparison import compare
    from simeval.reports.results import Result
    from simeval.reports.verdict import Run
    from simeval.runner.entry import report, run, score
    from simeval.search.entry import find_limits
    from simeval.simulation import Frame, frames

__all__ = [
    "Frame",
    "InputError",
    "Result",
    "Run",
    "compare",
    "export_episode",
    "find_limits",
    "frames",
    "report",
    "run",
    "score",
]

# Imported on first use, so that `import simeval` and `simeval --help` load no engine and no model runtime.
_HOMES = {
    "Frame": "simulation",
    "frames": "simulation",
    "Result": "reports.results",
    "Run": "reports.verdict",
    "report": "runner.entry",
    "run": "runner.entry",
    "score": "runner.entry",
    "find_limits": "search.entry",
    "compare": "reports.comparison",
    "export_episode": "export.entry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simeval' has no attribute {name!r}")
    return getattr(importlib.import_module(f"simeval.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


@wrapt.when_imported("gymnasium")
def _register(gymnasium: Any) -> None:
    """Runs now if Gymnasium is loaded, and else once it is, so that the command line never waits for it."""
    for name in ("Orchard", "Pitch"):
        gymnasium.register(f"simeval/{name}-v0", f"simeval.envs:{name}Env")
