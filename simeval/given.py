"""What the user typed to start a run."""

from simeval.stored import Stored


class Given(Stored):
    """How the suite was named, and each model and device that replaced its own, so that a report can give commands."""

    suite: str
    models: dict[str, str]
    devices: dict[str, str]
    allow_code: bool
