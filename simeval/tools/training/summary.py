"""`training.json` holds what a training measured, and marks a folder as one that `train` wrote."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from simeval.core.folders import require_empty
from simeval.core.stored import Stored
from simeval.evaluation.metrics.balls import BallScores
from simeval.evaluation.metrics.scores import Scores

SUMMARY_FILE = "training.json"


class HeldOutScores(Stored):
    """These are the exported model's scores on the validation or test frames of one source."""

    source: str
    split: str
    frames: int
    scores: Scores
    ball: BallScores | None


class ExportAgreement(Stored):
    """This says how well the ONNX file's masks agree with PyTorch's, at one image size.

    `pixels` is the fraction of equal pixels, and `least_iou` the lowest IoU of a class that either of them predicts.
    """

    size: tuple[int, int]
    pixels: float
    least_iou: float


class TrainingSummary(Stored):
    """A summary is the content of `training.json`. `unlabelled` holds the classes that no training frame shows."""

    key: str
    parameters: int
    frames: int
    seconds: float
    computer: str
    thresholds: dict[str, float]
    held_out: list[HeldOutScores]
    agreement: list[ExportAgreement]
    unlabelled: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()  # the optional ones, by their keys in `[network]`
    steps: int | None = None  # those that were taken, which a time limit makes fewer than the recipe's


def unlabelled_warning(names: Sequence[str]) -> str:
    """Return the warning about classes without labels, for the console and the model's card."""
    return f"The training frames hold no label for {', '.join(names)}, so do not expect the model to predict any."


def read_summary(folder: Path) -> TrainingSummary | None:
    """Return the summary in a model's folder, or None if it has no valid one."""
    try:
        return TrainingSummary.model_validate_json((folder / SUMMARY_FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None


def require_writable(folder: Path, key: str, replace: bool) -> None:
    """Refuse a folder that holds other work. What another training wrote there is written over only with `replace`."""
    earlier = read_summary(folder)
    if not earlier:
        require_empty(folder)
    elif earlier.key != key and not replace:
        require_empty(folder, "it is of another recipe or other frames, so give another --out, or --replace")
