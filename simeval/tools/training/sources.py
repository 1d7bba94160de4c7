"""This module plans the frames of a recipe: which scenes and images it trains, validates and tests on."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from simeval.core.geometry import Size
from simeval.core.label_set import OWN_BODY
from simeval.core.labels import BACKGROUND, VOID
from simeval.core.ranges import check_ranges, sample_ranges
from simeval.core.seeding import digest
from simeval.core.settings import validate
from simeval.errors import Origin
from simeval.evaluation.metrics.rules import ScoringRules
from simeval.evaluation.metrics.world_rules import world_rules
from simeval.evaluation.suites.loading import load_scenario
from simeval.evaluation.suites.photographs import Photographs
from simeval.evaluation.suites.scenario import Scenario
from simeval.evaluation.suites.scenes import SceneEpisode
from simeval.evaluation.suites.source import FIRST_TRAINING_SEED, Episode
from simeval.models.card import TrainedOn
from simeval.tools.training.adaptation import adapt_clutter, adapt_focus, adapt_to_data, taught_classes
from simeval.tools.training.data_split import DataSplit, split_by_recording
from simeval.tools.training.recipe import DataSourceSettings, NetworkSettings, Recipe, WorldSourceSettings
from simeval.tools.training.recipe_file import LoadedRecipe

if TYPE_CHECKING:
    from simeval.sim.render_config import RenderConfig

SPLITS = ("training", "validation", "test")
# Each source has a million seeds, and each split a fixed place among them: more scenes in one never move another.
_SEEDS_PER_SOURCE = 1_000_000
_SEED_OFFSETS = {"training": 0, "validation": 800_000, "test": 900_000}
_SCALE_TOLERANCE = 1.2


@dataclass(frozen=True)
class TrainingSource:
    """A training source is one world or data set of a recipe, with the episodes of each split.

    `class_ids` holds the network's class for each of the true `classes`, or void. With a `size`, its frames are
    resized to that before they are cropped. `notes` tell the user how a data set is used.
    """

    name: str
    classes: tuple[str, ...]
    class_ids: tuple[int, ...]
    weight: float
    splits: dict[str, list[Episode]]
    trained_on: TrainedOn
    size: Size | None = None
    notes: tuple[str, ...] = ()

    def fingerprint(self, split: str) -> str:
        """Return a hash of one split's frames, their mapping to the network's classes, their weight and size."""
        return digest([episode.views() for episode in self.splits[split]], self.class_ids, self.weight, self.size)


class TrainingPlan(NamedTuple):
    """A plan holds a recipe's sources, and the recipe as it was adapted to them."""

    recipe: Recipe
    sources: list[TrainingSource]


def plan_sources(loaded: LoadedRecipe, allow_code: bool = False, is_fine_tuning: bool = False) -> TrainingPlan:
    """Check a recipe's `[[source]]` tables, and return their sources with the recipe that suits them.

    `is_fine_tuning` says that the training starts from a whole model of the same network.
    """
    origin = loaded.origins["source"]
    settings = [_validate_source(table, origin.at(index)) for index, table in enumerate(loaded.recipe.source)]
    scenarios = {
        index: load_scenario(source.model_dump(exclude={"split", "weight"}), origin.at(index), training=True)
        for index, source in enumerate(settings)
        if isinstance(source, DataSourceSettings)
    }
    recipe = adapt_to_data(loaded, [scenario.rules for scenario in scenarios.values()], is_fine_tuning)
    sources = []
    for index, source in enumerate(settings):
        if isinstance(source, DataSourceSettings):
            sources.append(_plan_data(source, scenarios[index], recipe, origin.at(index)))
        else:
            first_seed = FIRST_TRAINING_SEED + index * _SEEDS_PER_SOURCE
            sources.append(_plan_world(source, first_seed, recipe, origin.at(index), allow_code))
    if not any(source.splits["validation"] for source in sources):
        raise origin.error("leaves nothing to validate on; give a source validation scenes, or a fraction of its split")
    true_classes = {name for source in sources for name in source.classes}
    recipe = adapt_focus(loaded._replace(recipe=recipe), true_classes)
    return TrainingPlan(adapt_clutter(loaded._replace(recipe=recipe)), sources)


def _validate_source(table: dict[str, Any], origin: Origin) -> WorldSourceSettings | DataSourceSettings:
    if ("world" in table) == ("data" in table):
        raise origin.error('needs either world = "NAME" or data = "FOLDER"; give one of the two')
    if "data" in table:
        return validate(DataSourceSettings, table, origin)
    return validate(WorldSourceSettings, table, origin)


def _plan_world(
    source: WorldSourceSettings, first_seed: int, recipe: Recipe, origin: Origin, allow_code: bool
) -> TrainingSource:
    from simeval.sim.render_config import plan_render_configs

    check_ranges(None, source.camera, origin.at("camera"))

    def render_configs(domains: Sequence[Any], seed: int) -> list["RenderConfig"]:
        camera = sample_ranges(source.camera, seed, "training camera")
        return plan_render_configs(
            source.world, domains, settings=source.settings, camera=camera, origin=origin, allow_code=allow_code
        )

    def scene(split: str, number: int) -> Episode:
        seed = first_seed + _SEED_OFFSETS[split] + number
        configs = [each.labelled(classes) for each in render_configs(_domains_of_scene(source, number), seed)]
        return SceneEpisode(tuple(configs), seed, source.frames, source.every_s)

    config = render_configs(source.domains, first_seed)[0]
    network = recipe.network
    named = [member for name in network.classes for member in network.covers.get(name, [name])]
    if BACKGROUND in network.classes:
        named.append(OWN_BODY)  # if it stayed void, the robot's own white body would be taken for the ball
    labelled = world_rules(config.classes, {}, [*named, *recipe.sampling.focus])
    classes = tuple(dict.fromkeys(labelled.classes))
    counts = {"training": source.scenes, "validation": source.validation_scenes, "test": source.test_scenes}
    splits = {split: [scene(split, number) for number in range(count)] for split, count in counts.items()}
    domains = tuple(dict.fromkeys(each.name for episode in splits["training"] for each in episode.render_configs))
    trained_on = TrainedOn(world=config.world_name, domains=domains, seeds=(first_seed, first_seed + source.scenes - 1))
    class_ids = _class_ids(ScoringRules(classes, labels=classes if labelled.labels else ()), network, origin)
    return TrainingSource(config.world_name, classes, class_ids, source.weight, splits, trained_on)


def _domains_of_scene(source: WorldSourceSettings, number: int) -> list[Any]:
    """Return the domains of a split's scene. Scenes take the source's domains in turn."""
    count = min(source.domains_per_scene, len(source.domains))
    return [source.domains[(number * count + offset) % len(source.domains)] for offset in range(count)]


def _plan_data(source: DataSourceSettings, scenario: Scenario, recipe: Recipe, origin: Origin) -> TrainingSource:
    photographs = scenario.source
    assert isinstance(photographs, Photographs)
    dataset = photographs.dataset
    split = split_by_recording(dataset, source.split, origin.at("data"))
    splits = {
        name: list(replace(photographs, dataset=replace(dataset, samples=tuple(samples))).episodes(0))
        for name, samples in zip(SPLITS, split.parts, strict=True)
    }
    class_ids = _class_ids(scenario.rules, recipe.network, origin)
    size = recipe.network.input_size if recipe.augment.resize else None
    notes = (
        *dataset.notes,
        _split_note(scenario.subject, split),
        *_void_note(scenario, class_ids, recipe.network),
        *_scale_note(scenario, recipe),
    )
    trained_on = TrainedOn(data=scenario.subject)
    return TrainingSource(scenario.subject, scenario.classes, class_ids, source.weight, splits, trained_on, size, notes)


def _split_note(name: str, split: DataSplit) -> str:
    counts = ", ".join(f"{len(samples):,} {part}" for part, samples in zip(SPLITS, split.parts, strict=True))
    if not split.shares_recording:
        return f"Images of {name}, split by recording: {counts}."
    return (
        f"Images of {name}: {counts}. It has too few recordings to hold out whole ones, so the held-out scores may be "
        "too high; if its names hide several, give source.group."
    )


def _void_note(scenario: Scenario, class_ids: Sequence[int], network: NetworkSettings) -> tuple[str, ...]:
    """Return a note on the data's classes that the network will not learn, if there are any."""
    background_id = network.classes.index(BACKGROUND) if BACKGROUND in network.classes else VOID
    lost = [
        f"{name} (left out)" if class_id == VOID else f"{name} (as background)"
        for name, class_id in zip(scenario.classes, class_ids, strict=True)
        if class_id == VOID or (class_id == background_id and name != BACKGROUND)
    ]
    if not lost:
        return ()
    return (
        f"Not learnt, since the network has no one class for them: {', '.join(lost)}. To learn the classes of "
        f"{scenario.subject}, give network.classes = {json.dumps(scenario.classes, ensure_ascii=False)}.",
    )


def _scale_note(scenario: Scenario, recipe: Recipe) -> tuple[str, ...]:
    """Return a warning if the network will see the images at a scale that no crop has."""
    input_size = recipe.network.input_size
    if recipe.augment.resize or not input_size:
        return ()
    scale = math.sqrt(math.prod(input_size) / math.prod(scenario.sizes[0]))
    if min(recipe.augment.zoom) / _SCALE_TOLERANCE <= scale <= max(recipe.augment.zoom) * _SCALE_TOLERANCE:
        return ()
    return (
        f"network.input_size scales the images of {scenario.subject} by {scale:.2f}, which is outside augment.zoom; "
        "give augment.resize = true to train at that scale.",
    )


def _class_ids(rules: ScoringRules, network: NetworkSettings, origin: Origin) -> tuple[int, ...]:
    if not rules.match(network.classes, network.covers).shares_foreground:
        raise origin.error(f"has none of the network's classes; give network.classes from {', '.join(rules.classes)}")
    return taught_classes(rules, network)
