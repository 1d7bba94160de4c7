"""A model that has been found and checked, and running it: here or on a board.

ONNX's own tools are slow to import, and are left until a graph must be read, which a worker seldom does.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from simeval import runtimes
from simeval.board.link import BoardError
from simeval.board.remote import RemoteModel
from simeval.errors import InputError, Origin
from simeval.models.card import ModelCard
from simeval.models.card_file import card_of, name_of, read_card, weights_of
from simeval.models.code import SNAPSHOT, code_digest, code_files, snapshot
from simeval.models.execution import RUNTIMES, Execution, check_execution
from simeval.models.opening import open_model, setup_of
from simeval.runtimes import loading
from simeval.runtimes.imaging import use_threads
from simeval.runtimes.machine import describe_machine
from simeval.runtimes.network import NetworkPipeline
from simeval.runtimes.pipeline import ModelError, Pipeline, segment
from simeval.runtimes.timing import time_stages
from simeval.runtimes.tracking import BallTracker
from simeval.seeding import digest, file_digest

__all__ = [
    "RUNTIMES",
    "BoardError",
    "Execution",
    "Model",
    "ModelEntry",
    "ModelError",
    "Seen",
    "Timings",
    "Watcher",
    "check_execution",
    "close_boards",
    "load_model",
    "model_of",
]

ModelEntry = str | Path | dict[str, Any]


@dataclass(frozen=True)
class Seen:
    """`effort` is the pixels that the frame took, as a share of its own. Only a board gives `stages_ms`."""

    mask: np.ndarray
    effort: float = 1.0
    stages_ms: dict[str, float] | None = None

    @property
    def work_ms(self) -> float | None:
        return sum(self.stages_ms.values()) if self.stages_ms else None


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
    companions: tuple[Path, ...] = ()  # the other files that it is known to read
    execution: Execution = field(default_factory=Execution)
    _plain: "Model | None" = field(default=None, repr=False)  # itself under the default execution, if it has another

    def classes(self, true_classes: tuple[str, ...]) -> tuple[str, ...]:
        """The name of each index in its masks, after `[maps]`. Reference models take the scenario's classes."""
        return self.card.mapped_classes or true_classes

    @property
    def is_onnx(self) -> bool:
        """Whether `weights` is an ONNX graph, and not a lookup table, a TensorRT engine or Python."""
        return self.weights is not None and setup_of(self.card, self.execution).kind == "onnx"

    @property
    def reads_unnamed_files(self) -> bool:
        """Whether it is a Python file that does not say what else it reads."""
        return bool(self.weights and self.weights.suffix.lower() == ".py" and self.card.depends_on is None)

    def on(self, execution: Execution) -> "Model":
        """The same model, run that way. Nothing is loaded and no connection is made."""
        plain, address = self._plain or self, execution.address
        is_table = self.card.kind == "lookup"
        if not self.weights or (not address and (is_table or replace(execution, python="", timeout_s=0) == _PLAIN)):
            return replace(plain, execution=replace(plain.execution, timeout_s=execution.timeout_s))
        from simeval.models import graphs

        check_execution(execution, Origin())
        is_code = self.card.kind == "python"
        if is_code and (address or execution.runtime != _PLAIN.runtime):
            raise InputError(
                f"{self.name} is Python, which runs only on this computer, by itself, and not on "
                f"{address or execution.runtime}; give the device host, or export the model as ONNX"
            )
        runtime = plain.runtime if is_table or is_code else f"{execution.runtime}, {execution.precision}"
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
        from simeval.models import graphs
        from simeval.models.precision import quantised, rounded_to_half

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
            _LOADED[self.fingerprint] = open_model(self.weights, self.card, self.execution)
        return _LOADED[self.fingerprint]

    def network(self, card: ModelCard | None = None) -> NetworkPipeline:
        """A network's pipeline under the default execution: its own, or one that feeds and reads it as `card` says."""
        own, setup = (self._plain or self).pipeline(), setup_of(card or self.card, _PLAIN)
        assert isinstance(own, NetworkPipeline)
        return NetworkPipeline(own.engine, setup.input, setup.output)

    def tracker(self) -> BallTracker | None:
        """A new one for each run of frames on this computer, if the model has a `[track]` table."""
        track = _track(self.card)
        step_px = setup_of(self.card, self.execution).crop_step_px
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


def load_model(entry: ModelEntry, origin: Origin, allow_code: bool = False) -> Model:
    """Find a model, and check its `model.toml` against its weights. Python in a file is run only with `allow_code`.

    A dict holds the keys of a `model.toml`, or in place of `file`, a function or a PyTorch module as `object`.
    """
    if isinstance(entry, str | Path):
        card, path = read_card(entry, origin)
        return model_of(card, name_of(card, path), Origin(path), allow_code)
    if not isinstance(entry, dict):
        raise origin.error(f'is {entry!r:.60}; give a name, a path, or {{"object": model, "classes": [...]}}')
    if "object" not in entry:
        card = card_of(entry, origin)
        return model_of(card, card.name or Path(card.file or card.kind).stem, origin, allow_code)
    if extra := sorted(entry.keys() & {"file", "kind", "depends_on"}):
        raise origin.error(f"has an object, so remove {' and '.join(extra)}")
    given, keys = entry["object"], {key: value for key, value in entry.items() if key != "object"}
    card = card_of(keys | {"kind": "python", "file": SNAPSHOT}, origin)
    name = card.name or getattr(given, "__name__", type(given).__name__).strip("<>")
    return _checked(name, card, snapshot(given, card, origin.at("object")), origin, "object")


def model_of(card: ModelCard, name: str, origin: Origin, allow_code: bool) -> Model:
    """`origin` is the card's."""
    if not card.file:
        return Model(name, card, None, "reference", digest(card.kind))
    if card.kind == "python" and not allow_code:
        raise origin.at("file").error(
            f"is {card.file!r}, and loading it would run Python code; if you trust it, pass --allow-code"
        )
    return _checked(name, card, weights_of(card, origin), origin, "file")


def close_boards() -> None:
    """Ends this process's agents, which frees their boards' memory. The next call on a model reconnects."""
    while _CONNECTED:
        _CONNECTED.popitem()[1].close()


def _checked(name: str, card: ModelCard, weights: Path, origin: Origin, key: str) -> Model:
    try:  # only the GPU that built an engine can check it
        opened = None if setup_of(card, _PLAIN).kind == "engine" else open_model(weights, card, _PLAIN)
    except ModelError as error:
        found = f"is {card.file!r}, but" if key == "file" else "cannot be used:"
        raise origin.at(key).error(f"{found} {error}") from None
    if card.kind == "python":
        contents = code_digest(files := code_files(weights, card, origin), card)
    else:
        contents = file_digest(*(files := _weight_files(weights)))
    runtime = opened.details["runtime"] if opened else "TensorRT engine"
    input_size = opened.input.size if isinstance(opened, NetworkPipeline) else card.input.size
    settings = card.model_dump(include={"kind", "input", "output", "track"})
    fingerprint = digest(contents, settings, card.classes, card.maps, runtime, _pipeline_code())
    return Model(name, card, weights, runtime, fingerprint, input_size, tuple(files[1:]))


def _weight_files(weights: Path) -> list[Path]:
    if weights.suffix.lower() != ".onnx":
        return [weights]
    from simeval.models import graphs

    return graphs.weight_files(weights)


def _track(card: ModelCard) -> dict[str, Any] | None:
    if not card.track:
        return None
    return {name: card.mapped_classes.index(name) for name in ("ball", "background")} | card.track.model_dump()


def _remote(model: Model) -> RemoteModel:
    """One a process and model."""
    key, execution = (model.fingerprint, model.execution), model.execution
    if key not in _CONNECTED:
        from simeval.models import graphs

        assert execution.address and model.weights
        setup, prepare = setup_of(model.card, execution), partial(graphs.prepare, model.weights)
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
    own = [Path(__file__).with_name(name) for name in ("opening.py", "code.py", "pytorch.py")]
    return digest(file_digest(*sorted(Path(runtimes.__file__).parent.glob("*.py")), *own), cv2.__version__)
