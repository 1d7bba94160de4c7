import numpy as np
import pytest
from scipy import ndimage

from simeval.metrics.boundaries import boundary_counts
from simeval.metrics.hazards import DRIVABLE, called_drivable
from simeval.metrics.matching import match_classes
from simeval.metrics.objects import Thing, count_finds, recalls_from


@pytest.mark.parametrize("seed", range(5))
def test_boundary_counts_match_a_distance_transform(seed):
    rng = np.random.default_rng(seed)
    truth, prediction = (np.kron(rng.integers(0, 3, (6, 8)), np.ones((15, 15))).astype(np.uint8) for _ in range(2))
    prediction = np.where(rng.random((6, 8)).repeat(15, 0).repeat(15, 1) < 0.7, np.roll(truth, 2, 1), prediction)
    for index, (both, union) in enumerate(boundary_counts(truth, prediction, 3).T):
        ours, theirs = (
            (each == index) & (ndimage.distance_transform_cdt(each == index, "chessboard") <= 3)
            for each in (truth, prediction)
        )
        assert (both, union) == ((ours & theirs).sum(), (ours | theirs).sum())


def test_a_thing_is_found_by_half_its_pixels_and_counted_in_its_band():
    truth, prediction, finds = np.ones((4, 40), np.uint8), np.zeros((4, 40), np.uint8), {}
    prediction[0, :20] = prediction[1, :19] = prediction[2:] = 1
    things = [Thing("person", np.arange(40 * row, 40 * row + 40), metres) for row, metres in enumerate((4, 5, 80))]
    count_finds([*things, Thing("person", np.arange(120, 139), 1)], truth, prediction, np.array([False, True]), finds)
    recall = recalls_from([finds, finds])["person"]
    assert [(each.up_to, each.count, each.recall) for each in recall.by_distance] == [(5, 4, 0.5), (None, 2, 1)]
    assert (recall.within(10).recall, recall.within(2)) == (0.5, None)


def test_a_hazard_that_a_model_cannot_name_still_counts_when_it_is_called_drivable():
    true, predicted = ("road", "sky", "obstacle"), ("sky", "road")
    counts = np.array([[0, 9], [9, 0], [1, 3]])
    assert called_drivable(counts, true, match_classes(true, predicted), DRIVABLE) == {"obstacle": 0.75}
