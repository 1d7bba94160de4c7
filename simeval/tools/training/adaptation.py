"""This module adapts what a built-in recipe says to a user's sources. It never changes a key that the user gave."""

from collections.abc import Collection, Sequence

from simeval.core.labels import BACKGROUND, VOID
from simeval.core.spelling import respell
from simeval.errors import Origin, suggest
from simeval.evaluation.metrics.rules import ScoringRules
from simeval.tools.training.recipe import NetworkSettings, Recipe
from simeval.tools.training.recipe_file import LoadedRecipe

_FINE_TUNING_RATE_FACTOR = 0.05


def adapt_to_data(loaded: LoadedRecipe, data_rules: Sequence[ScoringRules], is_fine_tuning: bool) -> Recipe:
    """Return the recipe for the data sets among its sources, which have these rules.

    Their images are trained on at the network's input size. Where they are the only sources, and teach fewer than two
    of the network's classes, it takes theirs. Where it keeps its own, and starts from a whole model, it is fine-tuned
    gently.
    """
    recipe = loaded.recipe
    if not data_rules:
        return recipe
    states_scale = "augment.zoom" in loaded.own_keys or "resize" in recipe.augment.model_fields_set
    if recipe.network.input_size and not states_scale:
        recipe = recipe.model_copy(update={"augment": recipe.augment.model_copy(update={"resize": True})})

    states_classes = {"network.classes", "network.covers", "network.thresholds"} & loaded.own_keys
    if states_classes or len(data_rules) < len(recipe.source):
        return recipe
    taught = {class_id for rules in data_rules for class_id in taught_classes(rules, recipe.network)} - {VOID}
    classes = tuple(dict.fromkeys(name for rules in data_rules for name in rules.classes))
    if len(taught) >= 2 or len(classes) < 2:
        return _with_gentle_optimizer(recipe, loaded.own_keys) if is_fine_tuning else recipe
    network = recipe.network.model_copy(update={"classes": classes, "covers": {}, "thresholds": ()})
    return recipe.model_copy(update={"network": network})


def _with_gentle_optimizer(recipe: Recipe, own_keys: Collection[str]) -> Recipe:
    """Lower the rate and keep the start's batch statistics, or else a few images would overwrite all that it knows."""
    gentle = {"rate": recipe.optimiser.rate * _FINE_TUNING_RATE_FACTOR, "freeze_statistics": True}
    changes = {key: value for key, value in gentle.items() if f"optimiser.{key}" not in own_keys}
    return recipe.model_copy(update={"optimiser": recipe.optimiser.model_copy(update=changes)})


def adapt_focus(loaded: LoadedRecipe, true_classes: Collection[str]) -> Recipe:
    """Return the recipe without a focus on classes that no source has, and refuse one that the user gave."""
    sampling = loaded.recipe.sampling
    for name, fraction in sampling.focus.items():
        if fraction and name not in true_classes and f"sampling.focus.{name}" in loaded.own_keys:
            raise Origin(loaded.origins["source"].file, "sampling.focus").error(
                f"names {name!r}, which no source has; {suggest(name, true_classes)}"
            )
    focus = {name: fraction for name, fraction in sampling.focus.items() if name in true_classes}
    return loaded.recipe.model_copy(update={"sampling": sampling.model_copy(update={"focus": focus})})


def adapt_clutter(loaded: LoadedRecipe) -> Recipe:
    """Return the recipe without clutter if the network has no background, and refuse clutter that the user gave."""
    recipe = loaded.recipe
    if not recipe.augment.clutter or BACKGROUND in recipe.network.classes:
        return recipe
    if "augment.clutter" in loaded.own_keys:
        raise Origin(loaded.origins["augment"].file, "augment.clutter").error(
            "is painted over the background, which is not in network.classes; remove it"
        )
    return recipe.model_copy(update={"augment": recipe.augment.model_copy(update={"clutter": 0})})


def taught_classes(rules: ScoringRules, network: NetworkSettings) -> tuple[int, ...]:
    """Return the network's class for each true class, or void where it has none.

    Of several, such as `canopy` and `fruit` for a true `canopy`, the namesake is taught, and else none is.
    """
    matching = rules.match(network.classes, network.covers)
    # Classes that a data set does not label are all its background, which teaches none of them.
    taught = [
        None if scored_as == BACKGROUND and name != BACKGROUND else scored_as
        for name, scored_as in zip(network.classes, matching.prediction_as, strict=True)
    ]
    class_ids = []
    for name in matching.truth_as:
        candidates = [index for index, scored_as in enumerate(taught) if name and scored_as == name]
        if name and len(candidates) > 1:
            candidates = [index for index in candidates if respell(network.classes[index], [name]) == name]
        class_ids.append(candidates[0] if candidates else VOID)
    return tuple(class_ids)
