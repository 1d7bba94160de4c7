"""This module defines a run's manifest, which lists the run's records and says how to read them."""

from typing import Literal

from pydantic import Field

from simeval.core.label_set import lineage
from simeval.core.stored import Stored
from simeval.devices.trace import Scheduling
from simeval.evaluation.metrics.matching import Matching
from simeval.evaluation.metrics.metric import ScenarioKind
from simeval.evaluation.metrics.rules import ScoringRules
from simeval.evaluation.records.arguments import RunArguments
from simeval.evaluation.records.gates import Gate
from simeval.evaluation.records.record import Failure
from simeval.sim.domain import SweepPoint


class DropCheck(Stored):
    """A check says how well a domain's drops in one `world` agreed with those on photographs, over some `models`.

    `error` is the mean absolute difference between the two drops, and `bias` the mean of rendered minus real.
    """

    domain: str
    world: str
    indoor: bool
    models: int
    spearman: float | None
    error: float
    bias: float


class ScenarioEntry(Stored):
    """This entry is a scenario as a run stores it. `about` says in words where its frames come from.

    `matchings` holds the class matching of each model that is scored on it. `lines` holds, for each of those models,
    the lines of TOML that would leave out the classes that it lacks. `groups` holds the number of each episode's scene
    or recording, and `sweeps` the swept values by domain. A data set has the paths of each episode's images in
    `frame_names`, and the number of images that the scenario leaves out in `excluded`. `checks` holds the check of each
    domain whose drops have been compared with those on photographs.
    """

    name: str
    kind: ScenarioKind
    about: str
    rules: ScoringRules
    domains: tuple[str, ...]
    devices: tuple[str, ...]
    matchings: dict[str, Matching]
    lines: dict[str, list[str]]
    groups: tuple[int, ...]
    notes: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    sweeps: dict[str, SweepPoint] = Field(default_factory=dict)
    frame_names: tuple[tuple[str, ...], ...] = ()
    excluded: int = 0
    frames: int = 0  # those that were planned, under each domain
    checks: dict[str, DropCheck] = Field(default_factory=dict)

    @property
    def classes(self) -> tuple[str, ...]:
        """Return the class name of each id in the scenario's labels."""
        return self.rules.classes

    @property
    def shown_classes(self) -> tuple[str, ...]:
        """Return the class that pictures show each id as: the narrowest that any model is scored on."""
        if not self.rules.labels:
            return self.classes
        scored = {name for matching in self.matchings.values() for name in matching.classes}
        pairs = zip(self.rules.labels, self.classes, strict=True)
        return tuple(next((name for name in lineage(label) if name in scored), own) for label, own in pairs)


class ModelEntry(Stored):
    """This entry is a model as a run stores it.

    `classes` names the indices of its masks. It is empty for a model that predicts the scenario's own classes.
    `worlds` names those that it was trained in.
    """

    name: str
    description: str
    classes: tuple[str, ...]
    runtime: str
    fingerprint: str
    worlds: tuple[str, ...] = ()


class DeviceEntry(Stored):
    """This entry is a device as a run stores it."""

    name: str
    description: str


class Cell(Stored):
    """A cell is one row of results. It holds the key of each episode's record, in order, and the key of its trace.

    Cells with the same `masks` hash differ only in latency. `beside` holds the keys of traces on the same board under
    other software. `seen` says whether the model was trained on this data and domain, where that is known.

    A task's cell also has records of the same scenes: `controls` for each of `CONTROLS`, and `faster` for each other
    speed.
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
    views: str = ""  # a hash of its frames, or of its task configs, with the code that makes them
    setup: str = ""  # a hash of a task's settings, without that code
    still_hash: str = ""  # what `export --expect` checks for a picture
    clip_hash: str = ""  # and for a video, which depends on the latency too
    sizes: tuple[tuple[str, int], ...] = ()  # for images of several sizes: each size's trace key and image count
    size: tuple[int, int] | None = None
    fps: float | None = None
    scheduling: Scheduling = Field(Scheduling(), alias="handling")
    beside: dict[str, str] = Field(default_factory=dict)
    controls: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    faster: tuple[tuple[str, ...], ...] = ()

    @property
    def images_by_trace(self) -> tuple[tuple[str, int], ...]:
        """Return the key of each of the cell's traces, with the number of images that it is weighted by."""
        if self.sizes:
            return self.sizes
        return ((self.trace, 1),) if self.trace else ()

    @property
    def keys(self) -> list[str]:
        """Return the keys of all the cell's records, with those of the control runs and the other speeds."""
        return [key for keys in (self.records, *self.controls.values(), *self.faster) for key in keys]


class Manifest(Stored):
    """A manifest describes one run, and is stored as its `run.json`.

    `source` is the user's suite file or data folder, and is empty for a built-in suite. `host` describes the computer
    and its libraries. `failures` says, by key, why each missing record or trace is missing.
    """

    format: Literal[2] = 2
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
    given: RunArguments | None = None
    started: str
    failures: dict[str, Failure] = Field(default_factory=dict)
