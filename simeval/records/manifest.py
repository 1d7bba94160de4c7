"""Which records make up a run, and how to read them."""

from typing import Literal

from pydantic import Field

from simeval.gates import Gate
from simeval.metrics.matching import Matching
from simeval.records.record import Failure, Stored


class ScenarioEntry(Stored):
    """`about` says where its frames come from. `matchings` has the models that are scored on it."""

    name: str
    about: str
    classes: tuple[str, ...]
    domains: tuple[str, ...]
    matchings: dict[str, Matching]
    notes: tuple[str, ...] = ()
    is_world: bool = False


class ModelEntry(Stored):
    """`classes` names the indices of its masks, and is empty where those are the scenario's."""

    name: str
    description: str
    classes: tuple[str, ...]
    runtime: str
    fingerprint: str


class Cell(Stored):
    """One row of results: the key of its record for each episode, in order, and the key of its trace."""

    scenario: str
    domain: str
    model: str
    device: str
    records: tuple[str, ...]
    trace: str | None
    deadline_ms: float | None
    seen: bool | None = None


class Manifest(Stored):
    """`source` is the user's suite file or data folder, and is empty for a built-in suite.

    `failures` goes by the key of the missing record or trace. `host` describes the computer and its libraries.
    """

    format: Literal[1] = 1
    name: str
    source: str
    description: str
    seed: int | None
    scenarios: tuple[ScenarioEntry, ...]
    models: tuple[ModelEntry, ...]
    gates: tuple[Gate, ...]
    cells: tuple[Cell, ...]
    host: dict[str, str]
    started: str
    failures: dict[str, Failure] = Field(default_factory=dict)
