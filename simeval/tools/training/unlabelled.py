"""This module finds the classes that a network cannot learn, because its training has no label for them."""

from collections.abc import Iterable

from simeval.core.labels import BACKGROUND, OFFROAD, VOID
from simeval.errors import Origin, suggest
from simeval.tools.training.frame_cache import CachedFrame, cached_frames
from simeval.tools.training.job import TrainingJob

_CLASSES = Origin(key="network.classes")


def require_known_classes(job: TrainingJob) -> None:
    """Refuse a class that no source could ever label. This needs no frames."""
    class_ids = {index for source in job.sources for index in source.class_ids}
    optional = _optional_classes(job)
    for index, name in enumerate(job.recipe.network.classes):
        if index not in class_ids and name not in optional:
            true_classes = {each for source in job.sources for each in source.classes}
            raise _CLASSES.error(
                f"names {name!r}, which no source labels; remove it, relate it to a true class with network.covers, "
                f"or correct it: {suggest(name, true_classes)}"
            )


def unlabelled_classes(job: TrainingJob) -> list[str]:
    """Return the classes that the cached training frames do not show, and refuse any that the recipe asks for."""
    shown = shown_classes(cached_frames(job.sources, "training", job.cache))
    absent = [name for index, name in enumerate(job.recipe.network.classes) if index not in shown]
    # With fewer than two classes there is nothing to tell apart.
    optional = _optional_classes(job) if len(shown) >= 2 else set()
    needed = [name for name in absent if name not in optional]
    if needed:
        raise _CLASSES.error(
            f"names {', '.join(needed)}, for which the training frames hold no label; "
            "give more scenes or images, or leave out what they do not show"
        )
    return absent


def shown_classes(frames: Iterable[CachedFrame]) -> set[int]:
    """Return the indices of the network's classes that any of these frames shows."""
    return {
        index
        for frame in frames
        for index, pixels in zip(frame.source.class_ids, frame.pixels, strict=True)
        if pixels and index != VOID
    }


def _optional_classes(job: TrainingJob) -> set[str]:
    """Return the classes that may lack labels.

    Few data sets have all the classes of a built-in recipe, or show all those of their own table, and a fine-tuned
    network may keep the classes that it had.
    """
    classes = job.recipe.network.classes
    has_only_data = all(source.trained_on.data for source in job.sources)
    if classes == OFFROAD or (has_only_data and "network.classes" not in job.own_keys):
        return set(classes)
    return {BACKGROUND, *(job.start.classes if job.start else ())}
