"""This is the training loop."""

import time
from collections.abc import Iterator
from itertools import tee
from typing import NamedTuple

import cv2
import numpy as np
import torch
from filelock import FileLock
from rich.console import Console
from torch import Tensor
from torch.utils.data import DataLoader

from simeval.core.progress import progress_bar
from simeval.errors import InputError, Origin
from simeval.tools.training.batches import Batches
from simeval.tools.training.checkpoint import load_checkpoint, save_checkpoint
from simeval.tools.training.frame_cache import cached_frames
from simeval.tools.training.job import TrainingJob
from simeval.tools.training.networks import MEAN, STD, build_network
from simeval.tools.training.networks.trainable import TrainableNetwork
from simeval.tools.training.optimizer import RecipeOptimizer, learning_rate
from simeval.tools.training.schedule import Progress, scheduled_steps
from simeval.tools.training.weights import load_starting_weights, matching_rows

CHECKPOINT_EVERY_S = 30
_LOSS_REPORTS = 10  # in a whole training
_ALLOCATOR_WARM_UP_BYTES = 32_000_000


class TrainedNetwork(NamedTuple):
    """This is a network after its last step, with the updates and time that it took and the precision that it used."""

    network: TrainableNetwork
    progress: Progress
    precision: str


def initial_network(job: TrainingJob, console: Console) -> TrainableNetwork:
    """Return the network at step 0. It also checks the device, so that bad input is refused before any rendering."""
    if job.device == "cuda" and not torch.cuda.is_available():
        raise Origin(key="--device").error("is 'cuda', but PyTorch finds no GPU; install its CUDA build, or give cpu")
    torch.manual_seed(job.recipe.seed)
    network = build_network(job.recipe.network)
    if job.start:
        classes = job.recipe.network.classes
        rows = matching_rows(classes, job.start.classes) if job.start.classes else None
        new = load_starting_weights(network, job.start.path, Origin(key="start"), rows)
        if rows is not None:
            new += [f"the class {name}" for index, name in enumerate(classes) if index not in rows]
        if new:
            console.print(f"Not in {job.start.path.name}, so starting afresh: {', '.join(new)}.", soft_wrap=True)
    return network.to(job.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def optimise(job: TrainingJob, network: TrainableNetwork, console: Console) -> TrainedNetwork:
    """Train the network to the recipe's last step.

    It resumes from the job's checkpoint, which stays in the cache, so the same training is never done twice.
    """
    _prepare_process(job.threads)
    use_bf16 = _uses_bf16(job)
    optimizer = RecipeOptimizer(network, job.recipe.optimiser, use_bf16)
    job.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(job.checkpoint.with_suffix(".lock")):
        progress = load_checkpoint(job.checkpoint, network, optimizer, console)
        if progress.step:
            console.print(f"Resuming: {progress.step:,} of {job.recipe.steps:,} steps are already done.")
        if progress.step < job.recipe.steps:
            _run_steps(job, network, optimizer, progress, use_bf16, console)
    return TrainedNetwork(network.cpu().eval(), progress, "bf16" if use_bf16 else "fp32")


def _run_steps(
    job: TrainingJob,
    network: TrainableNetwork,
    optimizer: RecipeOptimizer,
    progress: Progress,
    use_bf16: bool,
    console: Console,
) -> None:
    """Train from `progress` to the end, and keep it and the checkpoint up to date."""
    steps = job.recipe.steps
    report_every = max(1, steps // _LOSS_REPORTS)
    losses = []
    saved_at = time.monotonic()
    started_at = saved_at - progress.seconds
    with progress_bar(console, "Training", steps - progress.step, "steps") as advance:
        for step, (images, labels) in _batches(job, progress):
            losses.append(_train_step(job, network, optimizer, step, images, labels, use_bf16))
            done = step + 1
            advance(done - progress.step)
            if done // report_every > progress.step // report_every:
                console.print(f"Step {done:,}: loss {np.mean(losses):.4f}")
                losses.clear()
            now = time.monotonic()
            progress.step = done
            progress.updates += 1
            progress.seconds = now - started_at
            if done < steps and now - saved_at >= CHECKPOINT_EVERY_S:
                saved_at = now
                save_checkpoint(job.checkpoint, network, optimizer.state_dict(), progress)
        if progress.step < steps:  # the time ran out
            advance(steps - progress.step)
            progress.step = steps
    save_checkpoint(job.checkpoint, network, {}, progress)


def _prepare_process(threads: int) -> None:
    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    # Once glibc has freed a block this large it reuses smaller ones, and a step no longer faults its pages in afresh.
    torch.empty(_ALLOCATOR_WARM_UP_BYTES, dtype=torch.uint8)


def _uses_bf16(job: TrainingJob) -> bool:
    if job.recipe.network.is_minimal:
        return False  # the minimal networks are bound by memory and overheads, not by arithmetic
    if job.recipe.precision != "auto":
        return job.recipe.precision == "bf16"
    if job.device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(supported for name, supported in torch.cpu.get_capabilities().items() if name.endswith("_bf16"))


def _batches(job: TrainingJob, start: Progress) -> Iterator[tuple[int, tuple[Tensor, Tensor]]]:
    """Return each step that is trained on, with its images and labels."""
    steps, sampler = tee(scheduled_steps(job.recipe, start))
    loader: DataLoader[tuple[np.ndarray, np.ndarray]] = DataLoader(
        Batches(cached_frames(job.sources, "training", job.cache), job.recipe),  # type: ignore[arg-type]
        batch_size=None,
        sampler=sampler,
        num_workers=job.threads - 1 if job.device == "cuda" else 0,
    )
    return zip(steps, loader, strict=True)


def _train_step(
    job: TrainingJob,
    network: TrainableNetwork,
    optimizer: RecipeOptimizer,
    step: int,
    images: Tensor,
    labels: Tensor,
    use_bf16: bool,
) -> float:
    """Update the weights from one batch, and return its loss."""
    recipe = job.recipe
    _freeze_early_stages(network, frozen=step < recipe.optimiser.freeze * recipe.steps)
    if recipe.optimiser.freeze_statistics:
        _freeze_statistics(network)
    network.zero_grad()
    with torch.autocast(job.device, torch.bfloat16, enabled=use_bf16):
        loss = network.loss(_normalise(images.to(job.device)), labels.to(job.device), recipe.loss)
    if not loss.isfinite():
        raise InputError(f"the loss is {loss.item()} at step {step:,}; give a lower optimiser.rate")
    loss.backward()
    optimizer.step(learning_rate(recipe.optimiser, step, recipe.steps))
    return loss.item()


def _freeze_early_stages(network: TrainableNetwork, frozen: bool) -> None:
    trainable = not frozen
    for stage in network.early_stages:
        if stage.training != trainable:
            stage.train(trainable)
            stage.requires_grad_(trainable)


def _freeze_statistics(network: TrainableNetwork) -> None:
    """Make each batch normalisation use the mean and variance that it has, and keep them."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
            module.eval()


def _normalise(images: Tensor) -> Tensor:
    """Return (N, H, W, 3) uint8 images as normalised (N, 3, H, W) float32, with channels last in memory."""
    return images.permute(0, 3, 1, 2).float().sub_(255 * MEAN).div_(255 * STD)
