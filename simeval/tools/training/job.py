"""This module plans and checks a training job, without importing PyTorch."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import loky

from simeval.core.cache import cache_folder
from simeval.core.fingerprint import code_fingerprint
from simeval.core.frame_store import FrameStore, frame_store
from simeval.core.seeding import digest, file_digest
from simeval.errors import InputError, Origin
from simeval.models.card import TrainedOn
from simeval.tools.training.recipe import Recipe
from simeval.tools.training.recipe_file import LoadedRecipe
from simeval.tools.training.sources import SPLITS, TrainingSource, plan_sources
from simeval.tools.training.start import StoredWeights, find_resnet, find_start

_DISTILLATION_CODE = "simeval.tools.training.distillation"
# A few frames stand in for all of ImageNet, so they are varied widely.
_DISTILLATION_RECIPE = {
    "sampling": {"batch": 12, "crop": (160, 160)},
    "augment": {"zoom": (0.4, 1.5), "rotate_deg": 20, "recolour": 1, "shade": 0.3, "blur": 0.2, "noise": 0.1},
    "optimiser": {"kind": "muon", "rate": 0.005, "weight_decay": 0.05, "power": 1, "warm_up": 0.02},
}


class Distillation(NamedTuple):
    """A distillation is a training of its own, before the job's: its teacher, its recipe and its checkpoint."""

    teacher: StoredWeights
    recipe: Recipe
    checkpoint: Path


@dataclass(frozen=True)
class TrainingJob:
    """A training job is all that one training needs, checked, and small enough to pickle for a worker.

    `checkpoint` is named for all that affects the weights, and `key` is a hash of all that affects the model.
    `own_keys` are the recipe's keys that the user gave, and `takes_data_classes` says that the network's classes are
    not the recipe's but its data sets'.
    """

    name: str
    recipe: Recipe
    sources: list[TrainingSource]
    own_keys: frozenset[str]
    takes_data_classes: bool
    start: StoredWeights | None
    distillation: Distillation | None
    trained_on: tuple[TrainedOn, ...] | None
    device: str
    threads: int
    cache: FrameStore
    checkpoint: Path
    key: str

    @property
    def description(self) -> str:
        """Return the recipe's own description, or else one made from its network and its sources."""
        recipe = self.recipe
        how = f"fine-tuned from {recipe.start}" if recipe.start else "trained"
        if self.distillation:
            how = f"distilled from {recipe.distillation.teacher} and trained"
        sources = ", ".join(dict.fromkeys(source.name for source in self.sources))
        modules = f" ({', '.join(recipe.network.modules)})" if recipe.network.modules else ""
        return recipe.description or f"{recipe.network.name}{modules}, {how} on {sources}."

    @property
    def notes(self) -> list[str]:
        """Return what the user should know of how the sources are used."""
        notes = [note for source in self.sources for note in source.notes]
        if self.takes_data_classes:
            classes = ", ".join(self.recipe.network.classes)
            notes.append(f"The data lacks the recipe's classes, so the network takes the data's: {classes}.")
        if self.start and self.start.classes and self.start.modules != self.recipe.network.modules:
            theirs, ours = (", ".join(each.modules) or "none" for each in (self.start, self.recipe.network))
            notes.append(f"The start's optional modules ({theirs}) are not this network's ({ours}), so it must adapt.")
        return notes


def require_torch(work: str) -> None:
    """Refuse a kind of work unless PyTorch and safetensors are installed."""
    if not (find_spec("torch") and find_spec("safetensors")):
        raise InputError(f"{work} needs PyTorch and safetensors; in simeval's checkout, run: pip install '.[torch]'")


def plan_job(
    loaded: LoadedRecipe, device: str = "cpu", threads: int | None = None, allow_code: bool = False
) -> TrainingJob:
    """Check a recipe's sources and starting weights, and return its job. By default it has a thread for each core."""
    require_torch("training")
    if device not in ("cpu", "cuda"):
        raise Origin(key="--device").error(f"is {device!r}; give cpu or cuda")
    start = find_start(loaded.recipe.start, loaded.origins["start"]) if loaded.recipe.start else None
    is_fine_tuning = bool(start and start.classes and start.modules == loaded.recipe.network.modules)
    recipe, sources = plan_sources(loaded, allow_code, is_fine_tuning)
    distillation = _plan_distillation(loaded, sources, device)
    earlier = distillation.teacher if distillation else start
    trained_on = earlier.trained_on if earlier else ()
    if trained_on is not None:
        trained_on += tuple(source.trained_on for source in sources)
    weights_key = _weights_key(
        recipe,
        sources,
        device,
        (file_digest(start.path), start.classes) if start else None,
        distillation.checkpoint.name if distillation else None,
    )
    all_frames = [source.fingerprint(split) for source in sources for split in SPLITS]
    return TrainingJob(
        name=loaded.name,
        recipe=recipe,
        sources=sources,
        own_keys=loaded.own_keys,
        takes_data_classes=recipe.network.classes != loaded.recipe.network.classes,
        start=start,
        distillation=distillation,
        trained_on=trained_on,
        device=device,
        threads=threads or loky.cpu_count(),
        cache=frame_store(),
        checkpoint=_checkpoint(weights_key),
        key=digest(weights_key, recipe.network.input_size, all_frames),
    )


def _plan_distillation(loaded: LoadedRecipe, sources: list[TrainingSource], device: str) -> Distillation | None:
    settings = loaded.recipe.distillation
    if not settings.steps:
        return None
    teacher = find_resnet(settings.teacher, loaded.origins["distillation"].at("teacher"))
    recipe = Recipe.model_validate(
        {"steps": settings.steps, "precision": loaded.recipe.precision, "source": loaded.recipe.source}
        | _DISTILLATION_RECIPE
    )
    key = _weights_key(recipe, sources, device, file_digest(teacher.path), code_fingerprint(_DISTILLATION_CODE))
    return Distillation(teacher, recipe, _checkpoint(key))


def _weights_key(recipe: Recipe, sources: list[TrainingSource], device: str, *more: object) -> str:
    """Return a hash of all that affects the weights. `more` stands for those that the training begins with."""
    settings = recipe.model_dump(
        exclude={"description": True, "source": True, "start": True, "distillation": True, "network": {"input_size"}}
    )
    frames = [source.fingerprint("training") for source in sources]
    return digest(settings, frames, device, code_fingerprint("simeval.tools.training.loop"), *more)


def _checkpoint(key: str) -> Path:
    return cache_folder("checkpoints") / f"{key}.safetensors"
