from dataclasses import replace

import pytest

from simeval.devices.latency import latency_from
from simeval.devices.trace import Handling, Trace
from simeval.gates import Gate
from simeval.records.manifest import ScenarioEntry
from simeval.reports.results import Result
from simeval.reports.verdict import judge

SCENARIOS = [
    ScenarioEntry(name=name, about="", classes=classes, domains=(), matchings={})
    for name, classes in (("rows", ("road", "water", "log")), ("match", ("background", "ball")))
]
CLEAR = Result(
    "rows", "clear", "net", "host", 10, 1, 0, 0.7, 0.8, 0.9, None, {"road": 0.7, "water": None}, ["log"], None
)
FOG = replace(CLEAR, domain="fog visibility_m=30", miou=0.4)
LATENCY = latency_from(Trace(stages_ms={"infer": [10, 40]}), Handling(), None, 33)
MATCH = replace(CLEAR, scenario="match", iou={"ball": 0.6}, ball_iou=0.6, latency=LATENCY)


@pytest.mark.parametrize(
    ("gate", "holds", "checked"),
    [
        ({"metric": "miou", "at_least": 0.4}, True, 3),
        ({"metric": "miou", "at_least": 0.5}, False, 3),
        ({"metric": "miou", "at_least": 0.5, "domain": "clear"}, True, 2),
        ({"metric": "miou", "at_least": 0.5, "domain": "fog"}, False, 1),
        ({"metric": "ball_iou", "at_least": 0.5}, True, 1),
        ({"metric": "iou", "class": "road", "at_least": 0.5}, True, 2),
        ({"metric": "miss_rate", "at_most": 0.5, "scenario": "match"}, True, 1),
        ({"metric": "p99_ms", "at_most": 33, "scenario": "match"}, False, 1),
    ],
)
def test_a_gate_holds_only_if_every_result_that_it_selects_meets_it(gate, holds, checked):
    judged = judge(Gate(**gate), [CLEAR, FOG, MATCH], SCENARIOS)
    assert (judged.holds, judged.checked) == (holds, checked)


@pytest.mark.parametrize(
    ("gate", "result", "reason"),
    [
        ({"metric": "iou", "class": "water"}, CLEAR, "no figure"),
        ({"metric": "iou", "class": "log"}, CLEAR, "no figure"),
        ({"metric": "p50_ms"}, CLEAR, "no figure"),
        ({"metric": "miou"}, replace(CLEAR, missing_episodes=1), "missing episodes"),
        ({"metric": "miou", "scenario": "match"}, CLEAR, "applies to no result"),
    ],
)
def test_what_was_not_measured_never_passes(gate, result, reason):
    judged = judge(Gate(at_least=0, **gate), [result], SCENARIOS)
    assert not judged.holds
    assert reason in judged.detail
