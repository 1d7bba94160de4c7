import numpy as np
import pytest

from simeval.core import catalog
from simeval.errors import InputError
from simeval.evaluation.metrics.curves import curves_of
from simeval.evaluation.suites.source import FIRST_TRAINING_SEED
from simeval.tools.training.batches import Batches
from simeval.tools.training.frame_cache import cached_frames
from simeval.tools.training.rare_classes import RareClassSampler
from simeval.tools.training.recipe_file import load_recipe
from simeval.tools.training.sources import SPLITS, plan_sources


def planned(name, *changes):
    return plan_sources(load_recipe(name, *changes))


def test_rare_classes_are_sampled_by_equations_15_and_16():
    pixels = np.array([[9800, 200, 0, 0], [9590, 0, 400, 10], [9995, 5, 0, 0]])
    sampler = RareClassSampler(pixels, np.full(3, 10_000), temperature=0.01)
    odds = np.exp((1 - pixels.sum(axis=0) / 30_000) / 0.01) * [1, 1, 1, 0]  # no frame has enough of the last
    np.testing.assert_allclose(sampler.probabilities, odds / odds.sum())
    random = np.random.default_rng(0)
    sampled = [sampler.sample(random) for _ in range(2000)]
    assert set(sampled) == {(1, 0), (2, 1)}
    assert sampled.count((1, 0)) / 2000 == pytest.approx(odds[1] / odds.sum(), abs=0.03)


def test_crops_show_the_focused_class_and_their_labels_move_with_them(quick_recipe, fill_cache):
    store = fill_cache(planned(quick_recipe)[1])

    def batch(augment=(), **sampling):
        warps = {"rotate_deg": 30, "shift": 0.2, **dict(augment)}
        recipe, sources = planned(quick_recipe, {"sampling": {"batch": 64, **sampling}, "augment": warps})
        return Batches(cached_frames(sources, "training", store), recipe)[3]

    def fraction_with_ball(**sampling):
        return (batch(**sampling)[1] == 1).any(axis=(1, 2)).mean()

    images, labels = batch(focus={"ball": 1})
    assert np.mean(((images[..., 0] > 135) == labels)[labels != 255]) > 0.98
    assert fraction_with_ball(focus={"ball": 1}) == 1
    assert fraction_with_ball(focus={"ball": 0}) < 0.6
    assert fraction_with_ball(focus={"ball": 0}, rare_classes=True) > 0.9
    assert fraction_with_ball(focus={"ball": 0}, rare_classes=True, rare_share=3 / 80) < 0.6  # this is step 3 of 80
    for key in ("equalise", "recolour", "shade", "blur", "noise", "jpeg"):
        changed = batch({key: 1}, focus={"ball": 1})
        assert np.array_equal(changed[1][0], labels[0]) and not np.array_equal(changed[0][0], images[0])
        assert np.array_equal(changed[0], batch({key: 1}, focus={"ball": 1})[0])


ON_PHOTOGRAPHS = {"ddrnet-rugd", "ranking-study", "drops-study", "ball-study"}


@pytest.mark.parametrize("name", sorted(catalog.built_in("recipe").keys() - ON_PHOTOGRAPHS))
def test_built_in_recipes_keep_their_splits_apart_and_off_the_suites_seeds(name):
    sources = planned(name, {"source": {"scenes": 10}})[1]
    seeds = [episode.seed for source in sources for split in SPLITS for episode in source.splits[split]]
    assert len(set(seeds)) == len(seeds) and min(seeds) >= FIRST_TRAINING_SEED


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"optimiser": {"rat": 1}}, "optimiser.rat is not a known key; did you mean 'rate'"),
        ({"network": {"name": "L9"}}, "network.name is 'L9'; give"),
        ({"network": {"san": True}}, "remove san"),
        ({"source": {"1": {"weight": 2}}}, "source.1 is past the end"),
        ({"source": {"data": "nowhere"}}, r"source\[0\].data is 'nowhere'"),
        ({"source": {"split": [1, 0, 0]}}, "nothing to validate on"),
        ({"source": [{"world": "trail"}], "network": {"classes": ["a", "ball"]}}, "none of the network's classes"),
        ({"sampling": {"focus": {"bal": 0.1}}}, "names 'bal'"),
        ({"sampling": {"batch": 1000, "crop": [4000, 4000]}}, "at most"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_key_and_fix(quick_recipe, change, message):
    with pytest.raises(InputError, match=message):
        planned(quick_recipe, change)


def test_the_threshold_is_the_one_of_best_iou():
    random = np.random.default_rng(0)
    labels = random.choice(np.array([0, 1, 255], np.uint8), (80, 80), p=[0.85, 0.05, 0.1])
    ball = (random.beta(2, 30, labels.shape) + 0.1 * (labels != 0)).astype(np.float32)
    curve = curves_of([(np.stack([1 - ball, ball]), labels)], {"ball": 1})["ball"]

    def iou(threshold):
        found = (ball > threshold)[labels != 255]
        true = labels[labels != 255] == 1
        return (found & true).sum() / (found | true).sum()

    assert curve.iou[curve.best] == pytest.approx(iou(curve.threshold))
    assert iou(curve.threshold) > max(map(iou, np.linspace(0, 1, 500))) - 0.015 > iou(0.5)


def test_clutter_covers_only_the_background_and_changes_no_label(quick_recipe, fill_cache):
    store = fill_cache(planned(quick_recipe)[1])

    def first_crops(clutter):
        recipe, sources = planned(quick_recipe, {"augment": {"clutter": clutter}, "sampling": {"focus": {"ball": 1}}})
        batches = Batches(cached_frames(sources, "training", store), recipe)
        return [np.stack([batches[step][part][0] for step in range(20)]) for part in (0, 1)]

    (plain, labels), (cluttered, same_labels) = first_crops(0), first_crops(1)
    is_changed = (plain != cluttered).any(axis=3)
    assert np.array_equal(labels, same_labels)
    assert is_changed[labels == 0].mean() > 0.2 and not is_changed[labels == 1].any()


def test_clutter_needs_a_background_and_only_a_built_in_recipes_is_dropped(discs):
    own = {"source": [{"data": str(discs)}], "network": {"classes": ["field", "ball"]}}
    assert planned("minimal-ball", own).recipe.augment.clutter == 0
    with pytest.raises(InputError, match="clutter is painted over the background"):
        planned("minimal-ball", own, {"augment": {"clutter": 0.2}})


def test_a_network_with_a_background_learns_that_its_own_body_is_not_the_ball():
    [source] = planned("minimal-study", {"source": {"scenes": 1}}).sources
    assert source.class_ids[source.classes.index("own_body")] == 0
