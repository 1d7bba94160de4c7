"""A model that has been found and checked, and running it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from simeval import catalog, runtimes
from simeval.errors import Origin
from simeval.models.card import ModelCard
from simeval.runtimes.lookup import LookupPipeline
from simeval.runtimes.onnx_cpu import OnnxPipeline
from simeval.runtimes.pipeline import ModelError, Pipeline, segment
from simeval.runtimes.postprocess import OutputFormat
from simeval.runtimes.preprocess import InputFormat
from simeval.runtimes.tracking import BallTracker
from simeval.seeding import digest, file_digest
from simeval.settings import read_toml, validate


@dataclass(frozen=True)
class Model:
    """Small and picklable. `fingerprint` is a hash of all that affects its raw masks, which `[covers]` does not."""

    name: str
    card: ModelCard
    weights: Path | None
    runtime: str
    fingerprint: str

    def classes(self, true_classes: tuple[str, ...]) -> tuple[str, ...]:
        """The name of each index in its masks, after `[maps]`. Reference models take the scenario's classes."""
        return self.card.mapped_classes or true_classes

    def pipeline(self) -> Pipeline:
        """Loaded once a process. Reference models have none."""
        if self.fingerprint not in _LOADED:
            assert self.weights
            _LOADED[self.fingerprint] = _open(self.card, self.weights)
        return _LOADED[self.fingerprint]

    def tracker(self) -> BallTracker | None:
        """A new one for each run of frames, if the model has a `[track]` table."""
        if not self.card.track:
            return None
        ball, background = map(self.card.mapped_classes.index, ("ball", "background"))
        return BallTracker(self.pipeline(), ball, background, **self.card.track.model_dump())

    def predict(self, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """An HxW uint8 mask from an HxWx3 RGB uint8 image. Only the oracle reads the true `labels`."""
        if self.card.kind == "oracle":
            return labels
        if self.card.kind == "constant":
            return np.zeros(image.shape[:2], np.uint8)
        return segment(self.pipeline(), image)


_LOADED: dict[str, Pipeline] = {}


def load_model(name_or_path: str | Path, origin: Origin) -> Model:
    """Find a model, and check its `model.toml` against its weights."""
    if str(name_or_path).lower().endswith(".onnx"):
        raise origin.error(
            f"is {str(name_or_path)!r}, a bare ONNX file; give a model.toml beside it that holds "
            f'file = "{Path(name_or_path).name}", classes = [...] and an [input] table (size, channels, mean, std)'
        )
    path = catalog.locate("model", name_or_path, origin)
    card = validate(ModelCard, read_toml(path), Origin(path))
    name = card.name or (path.absolute().parent.name if path.stem == "model" else path.stem)
    if not card.file:
        return Model(name, card, None, "reference", digest(card.kind))

    where = Origin(path, "file")
    weights = catalog.user_path(card.file, where).absolute()
    if not weights.is_file():
        raise where.error(f"is {card.file!r}, but there is no file {weights}; check the path")
    try:
        runtime = _open(card, weights).runtime
    except ModelError as error:
        raise where.error(f"is {card.file!r}, but {error}") from None
    files = [weights, *_external_weights(weights)]
    settings = card.model_dump(include={"kind", "input", "output", "track"})
    fingerprint = digest(file_digest(*files), settings, card.classes, card.maps, runtime, _pipeline_code())
    return Model(name, card, weights, runtime, fingerprint)


def _open(card: ModelCard, weights: Path) -> Pipeline:
    if card.kind == "lookup":
        return LookupPipeline(str(weights), len(card.classes))
    thresholds = tuple((card.classes.index(name), value) for name, value in card.output.thresholds.items())
    output = OutputFormat(len(card.classes), card.output.name, card.output.threshold, thresholds)
    return OnnxPipeline(str(weights), InputFormat(**card.input.model_dump()), output)


def _external_weights(path: Path) -> list[Path]:
    """An ONNX export may keep its weights in other files, such as model.onnx.data."""
    if path.suffix.lower() != ".onnx":
        return []
    import onnx

    tensors = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
    places = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    return [path.parent / place for place in sorted(places)]


@cache
def _pipeline_code() -> str:
    return digest(file_digest(*sorted(Path(runtimes.__file__).parent.glob("*.py"))), cv2.__version__)
