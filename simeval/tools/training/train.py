"""This module turns a planned job into a model's folder: it caches frames, trains, exports, scores and writes."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
import torch
from rich.console import Console

from simeval.core.folders import write_atomically
from simeval.core.progress import status
from simeval.devices.host import describe_host
from simeval.errors import Origin
from simeval.evaluation.runner.workers import Workers
from simeval.models.model import Model, load_model
from simeval.tools.training.assessment import export_agreement, score_held_out, threshold_curves
from simeval.tools.training.curve_plot import plot_curves
from simeval.tools.training.distillation import distil
from simeval.tools.training.export import export_onnx
from simeval.tools.training.frame_cache import CachedFrame, cached_frames, filled_cache
from simeval.tools.training.job import TrainingJob
from simeval.tools.training.loop import TrainedNetwork, initial_network, optimise
from simeval.tools.training.network_card import CURVES_FILE, network_card
from simeval.tools.training.networks import MEAN, STD, parameter_count
from simeval.tools.training.sources import SPLITS
from simeval.tools.training.start import SAFETENSORS_FILE
from simeval.tools.training.summary import SUMMARY_FILE, TrainingSummary, require_writable, unlabelled_warning
from simeval.tools.training.unlabelled import require_known_classes, shown_classes, unlabelled_classes
from simeval.tools.training.weights import load_resnet, safetensors_bytes

_ONNX_FILE = "model.onnx"
_CARD_FILE = "model.toml"


def train(
    job: TrainingJob, out: Path, command: str, console: Console, ship: bool = False, replace: bool = False
) -> TrainingSummary:
    """Train the job's network, write it to the folder `out` as a model, and return what was measured.

    With `ship`, the folder has no safetensors. `command` is shown in its README.
    """
    require_writable(out, job.key, replace)
    require_known_classes(job)
    for note in job.notes:
        console.print(note, soft_wrap=True)
    network = initial_network(job, console)
    teacher = None
    if job.distillation:
        teacher = load_resnet(job.distillation.teacher.path, Origin(key="distillation.teacher"))
    with Workers(job.threads) as workers, filled_cache(job.sources, job.cache, workers, console):
        workers.stop_idle()
        unlabelled = unlabelled_classes(job)
        if unlabelled:
            console.print(unlabelled_warning(unlabelled), markup=False, soft_wrap=True)
        if teacher:
            distil(job, teacher, network, console)
        trained = optimise(job, network, console)
        with status(console, "Exporting and scoring"), TemporaryDirectory() as scratch:
            summary, files = _export_and_score(job, trained, unlabelled, Path(scratch))
    files["README.md"] = network_card(out.absolute().name, job, summary, command).encode()
    if not ship:
        files[SAFETENSORS_FILE] = safetensors_bytes(network.state_dict())
    require_writable(out, job.key, replace)  # again, since a training is long
    _write_folder(out, job, summary, files)
    return summary


def _export_and_score(
    job: TrainingJob, trained: TrainedNetwork, unlabelled: list[str], scratch: Path
) -> tuple[TrainingSummary, dict[str, bytes]]:
    """Export the network, choose its thresholds and score it. Return the summary, and the files' content by name."""
    files = {_ONNX_FILE: export_onnx(trained.network)}
    write_atomically(scratch / _ONNX_FILE, files[_ONNX_FILE])

    def load_exported(thresholds: dict[str, float]) -> Model:
        write_atomically(scratch / _CARD_FILE, _model_toml(job, thresholds))
        return load_model(scratch, Origin())

    frames = {split: cached_frames(job.sources, split, job.cache) for split in SPLITS}
    curves = threshold_curves(load_exported({}), frames["validation"], _threshold_classes(job, frames["validation"]))
    if curves:
        files[CURVES_FILE] = plot_curves(curves)
    thresholds = {name: curve.threshold for name, curve in curves.items()}
    model = load_exported(thresholds)
    processor = torch.cuda.get_device_name() if job.device == "cuda" else describe_host()["processor"]
    summary = TrainingSummary(
        key=job.key,
        parameters=parameter_count(trained.network),
        frames=len(frames["training"]),
        seconds=round(trained.progress.seconds, 1),
        modules=job.recipe.network.modules,
        steps=trained.progress.updates,
        computer=f"{processor}; threads: {job.threads}; {trained.precision}; PyTorch {torch.__version__}",
        thresholds=thresholds,
        held_out=[
            score_held_out(model, list(source_frames), split)
            for split in ("validation", "test")
            for _, source_frames in groupby(frames[split], lambda frame: id(frame.source))
        ],
        agreement=export_agreement(model, trained.network, frames["validation"]),
        unlabelled=tuple(unlabelled),
    )
    return summary, files


def _threshold_classes(job: TrainingJob, validation: Sequence[CachedFrame]) -> Sequence[str]:
    """Return the classes to choose thresholds for. A built-in recipe's are left out where no frame shows them."""
    network = job.recipe.network
    if "network.thresholds" in job.own_keys:
        return network.thresholds
    shown = shown_classes(validation)
    return [name for name in network.thresholds if network.classes.index(name) in shown]


def _write_folder(out: Path, job: TrainingJob, summary: TrainingSummary, files: dict[str, bytes]) -> None:
    """Write the model's files. `model.toml` is removed first and written last, since it marks the folder as whole."""
    for stale in (_CARD_FILE, SAFETENSORS_FILE, CURVES_FILE):
        (out / stale).unlink(missing_ok=True)
    write_atomically(out / SUMMARY_FILE, summary.model_dump_json(indent=1) + "\n")
    for name, content in files.items():
        write_atomically(out / name, content)
    write_atomically(out / _CARD_FILE, _model_toml(job, summary.thresholds))


def _model_toml(job: TrainingJob, thresholds: dict[str, float]) -> str:
    network = job.recipe.network
    input_table: dict[str, Any] = {"mean": [MEAN] * 3, "std": [STD] * 3}
    if network.input_size:
        input_table["size"] = network.input_size
    keys = {
        "description": job.description,
        "file": _ONNX_FILE,
        "classes": network.classes,
        "covers": network.covers,
        "input": input_table,
        "output": {"thresholds": thresholds} if thresholds else None,
        "trained_on": [each.model_dump(exclude_defaults=True) for each in job.trained_on or ()],
    }
    return tomlkit.dumps({key: value for key, value in keys.items() if value})
