import numpy as np
import pytest

from simeval.tools.match.distribution import Distribution, Round
from simeval.tools.match.parameters import Choice, Number
from simeval.tools.match.world_file import fitted_tables

EXPOSURE = Number("conditions", "exposure_bias_ev", -3.0, 2.0)
DRYNESS = Number("settings", "dryness", 0.0, 1.0)
FIELD_OF_VIEW = Number("camera", "fov_deg", 40.0, 150.0)
INVISIBLE = Number("settings", "weeds", 0.0, 1.0)
SEASON = Choice("settings", "season", ("summer", "autumn", "winter"))


@pytest.mark.parametrize("seed", range(3))
def test_planted_values_and_ranges_are_found_and_what_cannot_be_seen_is_left_alone(seed):
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(6, 40))

    def features(draws):
        causes = [[each[EXPOSURE], each[DRYNESS], each[FIELD_OF_VIEW], *np.eye(3)[each[SEASON]] / 3] for each in draws]
        return np.tanh(causes @ mixing / 2) + rng.normal(0, 0.05, (len(draws), 40))

    site = [{EXPOSURE: 0.2, DRYNESS: rng.uniform(0.3, 0.9), FIELD_OF_VIEW: 0.7, SEASON: 2} for _ in range(60)]
    photographs = features(site)
    distribution = Distribution([EXPOSURE, DRYNESS, FIELD_OF_VIEW, INVISIBLE, SEASON])
    rounds = []
    for number in range(10):
        draws = [distribution.sample(rng) for _ in range(144)]
        rounds.append(Round(draws, 144 * number + np.arange(144), features(draws)))
        distribution.update(rounds[-3:], photographs)

    tables = fitted_tables(distribution)
    assert (
        -2.7
        < tables["conditions"]["exposure_bias_ev"]["min"]
        < -2
        < tables["conditions"]["exposure_bias_ev"]["max"]
        < -1.3
    )
    assert tables["camera"]["fov_deg"] == pytest.approx(117, abs=5)
    assert tables["settings"].keys() == {"dryness", "season"}
    assert tables["settings"]["season"] == "winter"
    assert tables["settings"]["dryness"] == pytest.approx({"min": 0.3, "max": 0.9}, abs=0.12)
