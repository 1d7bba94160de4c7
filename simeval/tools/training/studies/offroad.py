"""These are the scenarios that the off-road paper's two studies share."""

from collections.abc import Sequence

import numpy as np

from simeval.evaluation.results.result import Result
from simeval.tools.training.studies.study import TomlTable

RECIPE = "ddrnet"
SEEN = "seen: clear trail"
OTHER_DOMAINS = "unseen: other domains"
UNSEEN_DOMAINS = ["overcast", "low-sun", "dusk", "fog", "rain", "autumn"]
_FRAMES = {"frames": 4, "every_s": 8}


def rendered_scenarios(scenes: int) -> list[TomlTable]:
    """Return the scenarios for networks that have trained on the clear trail."""
    trail = {"world": "trail", "scenes": scenes, **_FRAMES}
    return [
        {"name": SEEN, **trail},
        {"name": OTHER_DOMAINS, **trail, "domains": UNSEEN_DOMAINS},
        orchard_scenario(scenes),
    ]


def orchard_scenario(scenes: int) -> TomlTable:
    """Return the scenario that stands for the paper's virtual orchard."""
    return {"name": "unseen: clear orchard", "world": "orchard", "scenes": scenes, **_FRAMES}


def miou_points(results: Sequence[Result], scenario: str, model: str) -> float:
    """Return a model's mIoU in points, averaged over a scenario's domains."""
    mious = [result.miou for result in results if result.scenario == scenario and result.model == model]
    return 100 * float(np.array(mious, float).mean())
