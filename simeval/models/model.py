"""A model that has been found and checked, and running it: here or on a board."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from simeval import catalog, runtimes
from simeval.board.link import BoardError
from simeval.board.remote import RemoteModel
from simeval.errors import Origin
from simeval.models import graphs
from simeval.models.card import ModelCard
from simeval.models.execution import RUNTIMES, Execution, check_execution
from simeval.models.precision import quantised, rounded_to_half
from simeval.runtimes import loading
from simeval.runtimes.engine import Weights
from simeval.runtimes.imaging import use_threads
from simeval.runtimes.loading import Setup, open_pipeline
from simeval.runtimes.machine import describe_machine
from simeval.runtimes.pipeline import ModelError, Pipeline, SizedPipeline, segment
from simeval.runtimes.postprocess import OutputFormat
from simeval.runtimes.preprocess import InputFormat
from simeval.runtimes.tensorrt_engine import tensorrt_major
from simeval.runtimes.timing import time_stages
from simeval.runtimes.tracking import BallTracker
from simeval.seeding import digest, file_digest
from simeval.settings import read_toml, validate

__all__ = [
    "RUNTIMES",
    "BoardError",
    "Execution",
    "Model",
    "ModelError",
    "Seen",
    "Timings",
    "Watcher",
    "check_execution",
    "close_boards",
    "load_model",
]

_ENGINE_SUFFIXES = (".engine", ".plan", ".trt")


@dataclass(frozen=True)
class Seen:
    """`effort` is the pixels that the frame took, as a share of its own. Only a board gives `stages_ms`."""

    mask: np.ndarray
    effort: float = 1.0
    stages_ms: dict[str, float] | None = None


@dataclass(frozen=True)
class Timings:
    """Each stage's time in each of many runs, and what they were taken on."""

    stages_ms: dict[str, list[float]]
    details: dict[str, str]


@dataclass(frozen=True)
class Model:
    """Small and picklable. `fingerprint` is a hash of all that affects its raw masks, which `[covers]` does not.

    `input_size` is the width and height that the card or the graph fixes, or None where it runs at the image's own.
    """

    name: str
    card: ModelCard
    weights: Path | None
    runtime: str
    fingerprint: str
    input_size: tuple[int, int] | None = None
    execution: Execution = field(default_factory=Execution)
    _plain: "Model | None" = field(default=None, repr=False)  # itself under the default execution, if it has another

    def classes(self, true_classes: tuple[str, ...]) -> tuple[str, ...]:
        """The name of each index in its masks, after `[maps]`. Reference models take the scenario's classes."""
        return self.card.mapped_classes or true_classes

    @property
    def is_onnx(self) -> bool:
        """Whether `weights` is an ONNX graph, and not a lookup table or a TensorRT engine."""
        return self.weights is not None and _setup(self.card, self.execution).kind == "onnx"

    def on(self, execution: Execution) -> "Model":
        """The same model, run that way. Nothing is loaded and no connection is made."""
        plain, address = self._plain or self, execution.address
        is_table = self.card.kind == "lookup"
        if not self.weights or (not address and (is_table or replace(execution, python="", timeout_s=0) == _PLAIN)):
            return plain
        check_execution(execution, Origin())
        runtime = plain.runtime if is_table else f"{execution.runtime}, {execution.precision}"
        where = (address, execution.python) if address else _installed_version(execution.runtime)
        fingerprint = digest(plain.fingerprint, runtime, execution.threads, where, graphs.tools_digest())
        runtime += f", on {address}" if address else ""
        return replace(plain, runtime=runtime, fingerprint=fingerprint, execution=execution, _plain=plain)

    def with_precision(
        self, precision: str, calibration: Callable[[], Iterable[np.ndarray]] = tuple, calibration_key: str = ""
    ) -> "Model":
        """The same network, computing as fp16 or int8 would. Models that are not ONNX graphs come back unchanged.

        For int8, `calibration` gives RGB uint8 images, and is called only if the cache has nothing under its key.
        """
        if precision not in ("fp32", "fp16", "int8"):
            raise Origin(key="precision").error(f"is {precision!r}; choose from fp32, fp16, int8")
        plain, source = self._plain or self, self.weights
        if precision == "fp32" or not (source and self.is_onnx):
            return self
        if precision == "fp16":
            weights = graphs.derived(source, precision, partial(rounded_to_half, source))
        else:
            recipe = precision, calibration_key, self.card.input.model_dump(), _pipeline_code()
            tensors = lambda: (plain.pipeline().preprocess(image) for image in calibration())  # noqa: E731
            weights = graphs.derived(source, recipe, lambda: quantised(source, tensors()))
        runtime = f"{plain.runtime}, computing as {precision}"
        fingerprint = digest(plain.fingerprint, file_digest(weights))
        return replace(plain, weights=weights, runtime=runtime, fingerprint=fingerprint).on(self.execution)

    def pipeline(self) -> Pipeline:
        """Loaded once a process. Reference models have none, nor has a model on a board."""
        assert self.weights and not self.execution.address
        if self.fingerprint not in _LOADED:
            _LOADED[self.fingerprint] = _open(self.weights, _setup(self.card, self.execution))
        return _LOADED[self.fingerprint]

    def tracker(self) -> BallTracker | None:
        """A new one for each run of frames on this computer, if the model has a `[track]` table."""
        track = _track(self.card)
        step_px = _setup(self.card, self.execution).crop_step_px
        return BallTracker(self.pipeline(), step_px=step_px, **track) if track else None

    def predict(self, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """An HxW uint8 mask from an HxWx3 RGB uint8 image. Only the oracle reads the true `labels`."""
        if self.card.kind == "oracle":
            return labels
        if self.card.kind == "constant":
            return np.zeros(image.shape[:2], np.uint8)
        return _remote(self).see(image, None, None)[0] if self.execution.address else segment(self.pipeline(), image)

    def watcher(self) -> "Watcher":
        """A new one for each run of frames."""
        return Watcher(self)

    def time(self, size: tuple[int, int]) -> Timings:
        """Warmed up, on whole images of `size` (width, height). Reference models take no time, and have no timings."""
        if self.execution.address:
            return Timings(*_remote(self).time(size))
        pipeline, threads = self.pipeline(), self.execution.threads
        before = use_threads(threads)
        try:
            stages_ms = time_stages(pipeline, size)
        finally:
            use_threads(before)
        return Timings(stages_ms, {**pipeline.details, "threads": str(threads), **describe_machine()})


class Watcher:
    """Sees one run of frames, in order: with the ball tracker if the model has one, and on its board if it has one."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._tracker: BallTracker | None = None
        self._ball_on_board: Any = None

    def __call__(self, image: np.ndarray, labels: np.ndarray) -> Seen:
        model = self._model
        if model.execution.address:
            mask, reply = _remote(model).see(image, _track(model.card), self._ball_on_board)
            self._ball_on_board = reply["ball"]
            return Seen(mask, reply["effort"], reply["stages_ms"])
        if model.card.track and (tracker := self._tracker or model.tracker()):
            self._tracker = tracker
            return Seen(tracker(image), tracker.effort)
        return Seen(model.predict(image, labels))


_PLAIN = Execution(python="", timeout_s=0)
_LOADED: dict[str, Pipeline] = {}
_CONNECTED: dict[tuple[str, Execution], RemoteModel] = {}


def load_model(name_or_path: str | Path, origin: Origin) -> Model:
    """Find a model, and check its `model.toml` against its weights."""
    if str(name_or_path).lower().endswith((".onnx", *_ENGINE_SUFFIXES)):
        kind = "ONNX file" if str(name_or_path).lower().endswith(".onnx") else "TensorRT engine"
        raise origin.error(
            f"is {str(name_or_path)!r}, a bare {kind}; give a model.toml beside it that holds "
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
    setup = _setup(card, Execution())
    try:  # only the GPU that built an engine can check it
        runtime = "TensorRT engine" if setup.kind == "engine" else _open(weights, setup).details["runtime"]
    except ModelError as error:
        raise where.error(f"is {card.file!r}, but {error}") from None
    is_graph = weights.suffix.lower() == ".onnx"
    files = graphs.weight_files(weights) if is_graph else [weights]
    input_size = graphs.input_format(weights, setup).size if is_graph else card.input.size
    settings = card.model_dump(include={"kind", "input", "output", "track"})
    fingerprint = digest(file_digest(*files), settings, card.classes, card.maps, runtime, _pipeline_code())
    return Model(name, card, weights, runtime, fingerprint, input_size)


def close_boards() -> None:
    """Ends this process's agents, which frees their boards' memory. The next call on a model reconnects."""
    while _CONNECTED:
        _CONNECTED.popitem()[1].close()


def _setup(card: ModelCard, execution: Execution) -> Setup:
    kind = "engine" if card.kind == "onnx" and card.file.lower().endswith(_ENGINE_SUFFIXES) else card.kind
    thresholds = tuple((card.classes.index(name), value) for name, value in card.output.thresholds.items())
    output = OutputFormat(len(card.classes), card.output.name, card.output.threshold, thresholds)
    form = InputFormat(**card.input.model_dump())
    return Setup(kind, form, output, execution.runtime, execution.precision, execution.threads)


def _track(card: ModelCard) -> dict[str, Any] | None:
    if not card.track:
        return None
    return {name: card.mapped_classes.index(name) for name in ("ball", "background")} | card.track.model_dump()


def _open(weights: Path, setup: Setup) -> Pipeline:
    if setup.kind != "onnx" or setup.runtime == "onnxruntime":
        return open_pipeline(setup, Weights(str(weights)))
    major = tensorrt_major() if setup.runtime == "tensorrt" else None
    if not setup.fixed_shapes or graphs.input_format(weights, setup).size:
        return open_pipeline(setup, graphs.prepare(weights, setup, None, major))
    return SizedPipeline(lambda size: open_pipeline(setup, graphs.prepare(weights, setup, size, major)))


def _remote(model: Model) -> RemoteModel:
    """One a process and model."""
    key, execution = (model.fingerprint, model.execution), model.execution
    if key not in _CONNECTED:
        assert execution.address and model.weights
        setup, prepare = _setup(model.card, execution), partial(graphs.prepare, model.weights)
        _CONNECTED[key] = RemoteModel(execution.address, execution.python, execution.timeout_s, setup, prepare)
    return _CONNECTED[key]


def _installed_version(runtime: str) -> str:
    """ONNX Runtime's and OpenCV's are in every fingerprint already."""
    try:
        return version(loading.RUNTIMES[runtime].module)
    except PackageNotFoundError:
        return ""


@cache
def _pipeline_code() -> str:
    return digest(file_digest(*sorted(Path(runtimes.__file__).parent.glob("*.py"))), cv2.__version__)
