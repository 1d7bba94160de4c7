"""The units of storage and of resuming. Each is kept under a hash of all that affects it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from simeval.metrics.balls import Sighting


class Stored(BaseModel):
    """Something that is kept as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Example(Stored):
    """The frame of an episode that is kept as pictures. `view` keys its image and truth, which all models share."""

    view: str
    caption: str
    interest: float


class Record(Stored):
    """What one episode gave for one domain and model: pixels by true (rows) and predicted (columns) class."""

    format: Literal[1] = 1
    frames: int
    counts: list[list[int]]
    example: Example
    sightings: tuple[Sighting, ...] = ()  # one a frame, where both sides name the ball


class Trace(Stored):
    """The time of each stage in each run of one model, on one device and at one image size."""

    format: Literal[1] = 1
    source: Literal["measured"] = "measured"
    stages_ms: dict[str, list[float]]


class Failure(Stored):
    """Why a record or a trace is missing. Failures are not kept as records, so the next run tries again."""

    blame: Literal["model", "simulator", "data", "process"]
    message: str
