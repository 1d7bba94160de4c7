"""The units of storage and of resuming. Each is kept under a hash of all that affects it."""

from typing import Literal

from pydantic import Field

from simeval.metrics.balls import Sighting
from simeval.metrics.objects import Finds
from simeval.navigation.journey import Journey
from simeval.stored import Stored

Blame = Literal["model", "device", "controller", "simulator", "data", "process"]


class Example(Stored):
    """The frame of an episode that is kept as pictures. `view` keys its image and truth, which models share.

    The `interest` of a model's worst frame is its score there.
    """

    view: str
    caption: str
    interest: float
    number: int = 0


class Steadiness(Stored):
    """Of unlabelled footage: pixels that could be followed, by class in one frame and the next, out of `pixels`.

    `overlays` names its pictures, by their time in the recording.
    """

    counts: list[list[int]]
    pixels: int
    overlays: dict[float, str]


class Record(Stored):
    """What one episode gave for one domain, model and device: pixels by true (rows) and predicted (columns) class.

    `streaming_counts` holds the same masks against the world as it is once they have aged. `stages_ms` holds a
    board's own times for these frames. A drive has a `journey`, and counts the frames that the model took on it.
    """

    format: Literal[1] = 1
    frames: int
    counts: list[list[int]]
    example: Example | None
    sightings: tuple[Sighting, ...] = ()  # one a frame, where both sides name the ball
    streaming_counts: list[list[int]] | None = None
    stages_ms: dict[str, list[float]] = Field(default_factory=dict)
    journey: Journey | None = None
    steadiness: Steadiness | None = None
    worst: Example | None = None
    boundaries: list[list[int]] | None = None  # each scored class's intersection, and its union
    finds: Finds = Field(default_factory=dict)


class Failure(Stored):
    """Why a record or a trace is missing. Failures are not kept as records, so the next run tries again."""

    blame: Blame
    message: str
