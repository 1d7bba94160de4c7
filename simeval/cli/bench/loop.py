"""This benchmark measures how fast the closed loop runs on one core, and where its time goes."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rich.table import Table

from simeval.cli.bench.frames import one_thread
from simeval.cli.bench.tables import new_table
from simeval.core.geometry import Array
from simeval.errors import Origin
from simeval.models.model import Model, load_model
from simeval.navigation.rollout import Rollout
from simeval.navigation.task_config import TaskConfig, plan_task_config
from simeval.navigation.tasks import TASKS
from simeval.sim.render_config import plan_render_configs
from simeval.sim.warm_up import warm_up

_SEEDS = range(9000, 9002)
_PITCH_FOV_DEG = 50
_ENVIRONMENTS = ("simeval/Orchard-v0", "simeval/Pitch-v0")
_RESETS = 8
_STEPS_PER_RESET = 30


class _Case(NamedTuple):
    task: str
    model: str
    size: tuple[int, int]
    fps: int


_CASES = (
    _Case("reach-ball", "minimal-ball", (320, 256), 15),
    _Case("intercept-ball", "minimal-ball", (320, 256), 15),
    _Case("score-goal", "minimal-ball-goal", (640, 480), 15),
    _Case("pass-obstacles", "ddrnet-field", (640, 480), 10),
    _Case("pass-obstacles", "oracle", (640, 480), 10),
)


class _Stopwatch:
    """A stopwatch adds up the processor's time in seconds for each named part of the work."""

    def __init__(self) -> None:
        self.spent_s: dict[str, float] = defaultdict(float)

    def call(self, part: str, function: Callable[..., Any], *arguments: Any) -> Any:
        start = time.process_time()
        result = function(*arguments)
        self.spent_s[part] += time.process_time() - start
        return result


def bench_loop() -> Table:
    """Return a table of each case's speed against real time, and of the fraction of its time that each part takes."""
    metrics = ["times real time", "model", "rendering", "all else"]
    table = new_table("Rollouts on one core, with every frame taken", ["task", "model", "camera"], metrics)
    with one_thread():
        warm_up()
        for case in _CASES:
            spent_s, simulated_s = _time_case(case)
            model = spent_s["model"] / spent_s["all"]
            rendering = spent_s["rendering"] / spent_s["all"]
            percentages = [f"{fraction:.0%}" for fraction in (model, rendering, 1 - model - rendering)]
            camera = f"{case.size[0]}x{case.size[1]} at {case.fps}"
            table.add_row(case.task, case.model, camera, f"{simulated_s / spent_s['all']:.1f}", *percentages)
    table.caption = "All else is building the scene, physics, the controller and bookkeeping."
    return table


def bench_environments() -> Table:
    """Return a table of the time that each Gymnasium environment takes for a step, and for a reset."""
    import gymnasium

    table = new_table("Environments at their defaults, on one core", ["id"], ["step ms", "reset ms", "reset ÷ step"])
    with one_thread():
        warm_up()
        for name in _ENVIRONMENTS:
            stopwatch = _Stopwatch()
            with closing(gymnasium.make(name)) as environment:
                environment.reset(seed=_SEEDS.start - 1)  # the first makes the textures
                stand = np.zeros_like(environment.action_space.sample())
                for seed in range(_SEEDS.start, _SEEDS.start + _RESETS):
                    stopwatch.call("reset", partial(environment.reset, seed=seed))
                    for _ in range(_STEPS_PER_RESET):
                        stopwatch.call("step", environment.step, stand)
            reset_ms = 1e3 * stopwatch.spent_s["reset"] / _RESETS
            step_ms = 1e3 * stopwatch.spent_s["step"] / (_RESETS * _STEPS_PER_RESET)
            table.add_row(name, f"{step_ms:.1f}", f"{reset_ms:.0f}", f"{reset_ms / step_ms:.0f}")
    return table


def _time_case(case: _Case) -> tuple[dict[str, float], float]:
    """Return the processor's seconds for each part, and the seconds that were simulated."""
    world = TASKS[case.task].generator
    camera = {"size": case.size, "fps": case.fps}
    if world == "pitch":
        camera["fov_deg"] = _PITCH_FOV_DEG
    [render_config] = plan_render_configs(world, "clear", camera=camera)
    config = plan_task_config({"task": case.task}, render_config)
    model = load_model(case.model, Origin())
    if model.weights:
        model.pipeline()  # loads the network before the timing starts
    stopwatch = _Stopwatch()
    simulated_s = sum(stopwatch.call("all", _drive, config, seed, model, stopwatch) for seed in _SEEDS)
    return stopwatch.spent_s, simulated_s


def _drive(config: TaskConfig, seed: int, model: Model, stopwatch: _Stopwatch) -> float:
    """Run one rollout with its model and its rendering timed, and return the seconds that were simulated."""

    class TimedRollout(Rollout):
        def labels(self) -> Array:
            return stopwatch.call("rendering", super().labels)

        def image(self) -> Array:
            return stopwatch.call("rendering", super().image)

    predictor = model.predictor(config.render_config.classes)
    timed_predictor = replace(predictor, predict=partial(stopwatch.call, "model", predictor.predict))
    with closing(TimedRollout(config, seed, timed_predictor, piloted=True)) as rollout:
        while not rollout.status.ending:
            rollout.advance()
        return rollout.result().time_s
