"""Which records make up a run, and how to read them."""

from typing import Literal

from pydantic import Field

from simeval.devices.trace import Handling
from simeval.gates import Gate, Kind
from simeval.given import Given
from simeval.metrics.matching import Matching
from simeval.records.record import Failure
from simeval.stored import Stored

# The true mask with no latency and with the device's, and the model's with none.
CONTROLS = ("oracle_instant", "oracle_late", "model_instant")


class ScenarioEntry(Stored):
    """`about` says where its frames come from. `matchings` has the models that are scored on it."""

    name: str
    about: str
    classes: tuple[str, ...]
    domains: tuple[str, ...]
    matchings: dict[str, Matching]
    notes: tuple[str, ...] = ()
    is_world: bool = False
    is_footage: bool = False
    drivable: tuple[str, ...] = ()
    task: str | None = None
    seeds: tuple[int, ...] = ()

    @property
    def kind(self) -> Kind:
        return "task" if self.task else "world" if self.is_world else "footage" if self.is_footage else "photographs"


class ModelEntry(Stored):
    """`classes` names the indices of its masks, and is empty where those are the scenario's."""

    name: str
    description: str
    classes: tuple[str, ...]
    runtime: str
    fingerprint: str


class DeviceEntry(Stored):
    name: str
    description: str


class Cell(Stored):
    """One row of results: the key of its record for each episode, in order, and the key of its trace.

    Cells with the same `masks` differ only in time. `beside` holds traces on the same board under other software.
    A task's cell also has records of the same scenes in each of `CONTROLS`, and at each other speed.
    """

    scenario: str
    domain: str
    model: str
    device: str
    records: tuple[str, ...]
    trace: str | None
    deadline_ms: float | None
    seen: bool | None = None
    masks: str = ""
    views: str = ""  # a hash of its frames, or of its missions
    size: tuple[int, int] | None = None
    fps: float | None = None
    handling: Handling = Handling()
    beside: dict[str, str] = Field(default_factory=dict)
    controls: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    faster: tuple[tuple[str, ...], ...] = ()

    @property
    def keys(self) -> list[str]:
        """Of all its records."""
        return [key for keys in (self.records, *self.controls.values(), *self.faster) for key in keys]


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
    devices: tuple[DeviceEntry, ...] = ()
    gates: tuple[Gate, ...]
    cells: tuple[Cell, ...]
    host: dict[str, str]
    notes: tuple[str, ...] = ()
    given: Given | None = None
    started: str
    failures: dict[str, Failure] = Field(default_factory=dict)
