"""These tests check the pitch's courses and judges, the walker, and the built-in controllers' perception."""

import cmath
import math
from contextlib import closing
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from simeval.core.geometry import BODY_FROM_CAMERA, pose, transform
from simeval.core.labels import PITCH
from simeval.devices.clock import LatencyModel
from simeval.errors import Origin
from simeval.models.model import load_model
from simeval.navigation import Briefing, Command, Reading, Sight
from simeval.navigation.pitch.ball import BallFilter
from simeval.navigation.pitch.goal import GoalFinder
from simeval.navigation.pitch.layout import PitchLayout
from simeval.navigation.pitch.robot import WalkerSettings
from simeval.navigation.rollout import Rollout, drive
from simeval.navigation.task_config import plan_task_config
from simeval.sim.render_config import plan_render_configs

TASKS = ("reach-ball", "score-goal", "intercept-ball")
EMPTY = {"robots": 0, "referees": 0, "crowd": 0, "clutter": 0}
RULES = {"ball_radius_m": 0.07, "ball_decay_per_s": 0.45, "goal_width_m": 2.6, "goal_height_m": 1.2}


@cache
def render_config(size=(160, 128), empty=False):
    camera = {"size": size, "fps": 15, "fov_deg": 50}
    return plan_render_configs("pitch", "clear", camera=camera, settings=EMPTY if empty else {})[0]


def play(task, seed=0, model="oracle", work_ms=0, size=(160, 128), **table):
    config = plan_task_config({"task": task, **table}, render_config(size))
    predictor = load_model(model, Origin()).predictor(PITCH)
    return drive(config, seed, predictor, LatencyModel((work_ms,)))


def placed(start, yaw, ball):
    """Return a rollout of score-goal on an empty pitch, with the robot and the ball put here. It is to score at +x."""
    config = plan_task_config({"task": "score-goal"}, render_config(empty=True))
    courses = (config.task.stage(config.render_config, seed, config.robot) for seed in range(9))
    course = next(each for each in courses if each.route[0, 0] > 0)
    layout = PitchLayout.sample(config.render_config, 0, config.robot)
    course = replace(course, driven=layout.driven_scene(start, yaw, ball))
    task = replace(config.task, stage=lambda *_: course)
    return closing(Rollout(replace(config, task=task), 0))


@pytest.mark.parametrize("task", TASKS)
def test_only_a_robot_that_sees_succeeds(task):
    seeing = play(task)
    assert seeing.success and not seeing.collisions
    assert not play(task, model="blind", size=(16, 16)).success
    assert not any(play(task, controller=controller).success for controller in ("straight", "odometry"))


@pytest.mark.parametrize("settings", [{"league": "hsl-small"}, {"field_length_m": 6, "field_width_m": 4}])
def test_a_goal_is_scored_on_another_field_and_with_the_own_body_hidden(settings):
    camera = {"size": (160, 128), "fps": 15, "fov_deg": 50}
    [other] = plan_render_configs("pitch", "clear", camera=camera, settings={**EMPTY, **settings, "own_body": False})
    config = plan_task_config({"task": "score-goal"}, other)
    assert drive(config, 0, load_model("oracle", Origin()).predictor(PITCH), LatencyModel((0,))).ending == "scored"


def test_a_task_is_told_and_judged_by_the_dimensions_that_are_set():
    settings = {**EMPTY, "field_length_m": 7, "goal_width_m": 1.2, "ball_diameter_m": 0.1}
    config = plan_task_config({"task": "score-goal"}, plan_render_configs("pitch", "clear", settings=settings)[0])
    course = config.task.stage(config.render_config, 0, config.robot)
    assert (course.instructions["goal_width_m"], course.instructions["ball_radius_m"]) == (1.2, 0.05)
    layout = PitchLayout.sample(config.render_config, 0, config.robot)
    # This ball leaves 0.9 m from the middle: inside the league's goal, but wide of this one.
    course = replace(course, driven=layout.driven_scene(2.24 + 0.9j, 0, 2.5 + 0.9j))
    with closing(Rollout(replace(config, task=replace(config.task, stage=lambda *_: course)), 0)) as rollout:
        rollout.advance(Command(kick=1))
        while not rollout.status.ending:
            rollout.advance(Command())
        assert rollout.status.ending == "ball-out" and rollout.status.ball[0] == pytest.approx(3.55, abs=0.1)


def test_the_shipped_network_scores_with_late_masks_and_does_the_same_again():
    first, second = (play("score-goal", 1, "minimal-ball-goal", 400, (320, 256)) for _ in range(2))
    assert first.ending == "scored" and first == second


def test_a_mask_that_is_a_second_late_lets_the_ball_by():
    assert play("intercept-ball", work_ms=1000).ending == "missed"


def test_the_time_limit_is_too_short_for_a_crawl():
    limit_s = play("reach-ball", controller="straight").time_limit_s
    assert play("reach-ball", work_ms=200, robot={"speed_mps": 0.08}, time_limit_s=limit_s).ending == "timeout"


@pytest.mark.parametrize(
    ("ball", "yaw", "ending"),
    [(3 + 0.5j, 0, "scored"), (3 + 2j, 0, "ball-out"), (2j, math.pi / 2, "ball-out"), (-3, math.pi, "own-goal")],
)
def test_a_kicked_ball_is_judged_by_where_it_leaves(ball, yaw, ending):
    with placed(ball - cmath.rect(0.26, yaw), yaw, ball) as rollout:
        rollout.advance(Command(kick=1))
        while not rollout.status.ending:
            rollout.advance(Command())
        assert (rollout.status.ending, rollout.status.success) == (ending, ending == "scored")


def test_a_kick_misses_a_ball_that_is_out_of_reach():
    with placed(0, 0, 0.4) as rollout:
        for _ in range(30):
            rollout.advance(Command(kick=1))
        assert rollout.status.ball == pytest.approx((0.4, 0), abs=0.005)


def test_walking_into_a_post_is_a_collision_with_it():
    with placed(4 + 1.35j, 0, 0) as rollout:
        while not rollout.status.ending:
            rollout.advance(Command(0.3))
        assert (rollout.status.ending, rollout.result().collisions) == ("collision", {"goalpost": 1})


@pytest.mark.parametrize(("command", "top_mps"), [(Command(9), 0.3), (Command(-9), 0.15), (Command(left_mps=9), 0.15)])
def test_the_walker_keeps_to_its_limits(command, top_mps):
    with placed(0, 0, 2j) as rollout:
        for _ in range(60):
            rollout.advance(command._replace(pan_rad=9))
        walked_m = math.hypot(*rollout.result().path[-1])
        assert walked_m == pytest.approx(4 * top_mps - top_mps**2 / 2 / 0.6, rel=0.06)
        assert rollout.reading.pan_rad == pytest.approx(2)


def briefing(**instructions):
    meanings = tuple(frozenset([name]) for name in PITCH)
    return Briefing(
        "",
        RULES | instructions,
        np.zeros((2, 2)),
        WalkerSettings(),
        render_config((320, 256)).camera,
        PITCH,
        meanings,
        (),
    )


def sight(time_s, balls=(), rods=(), pan=0.0, tilt=0.3):
    """Return what a robot at the origin sees of balls, each a position and a radius, and of rods, each two ends."""
    lens = render_config((320, 256)).camera.lens
    mask = np.zeros((256, 320), np.uint8)
    mount = pose((0, 0, 0.7), pan, tilt) @ BODY_FROM_CAMERA
    for position, radius_m in balls:
        point = transform(np.linalg.inv(mount), np.array([position.real, position.imag, 0.07]))
        radius_px = round(lens.focal_px[0] * radius_m / point[2])
        cv2.circle(mask, lens.project(point).round().astype(int), radius_px, PITCH.index("ball"), -1)
    for ends in rods:
        points = transform(np.linalg.inv(mount), np.array(ends))
        if points[:, 2].min() > 0.5:
            cv2.line(mask, *lens.project(points).round().astype(int), PITCH.index("goalpost"), 8)
    reading = Reading(time_s, 0, 0, 0, 0, 0, 0, 0, pan_rad=pan, tilt_rad=tilt)
    return Sight(mask, time_s + 0.3, reading, mount)


@pytest.mark.parametrize("seed", range(5))
def test_a_rolling_ball_is_predicted_among_blobs_of_the_wrong_size(seed):
    rng = np.random.default_rng(seed)
    ball = BallFilter(briefing(), 1.5)
    velocity = complex(*rng.uniform((-0.9, -0.2), (-0.4, 0.2)))

    def truth(time_s):
        return 2.3 + velocity * (1 - math.exp(-0.45 * time_s)) / 0.45

    for time_s in np.arange(0, 1.2, 0.13):
        ball.see(sight(time_s, [(truth(time_s), 0.07), (1.2 + 0.35j, 0.03), (2.5 - 0.8j, 0.14)]))
    assert abs(ball.position(2.0) - truth(2.0)) < 0.08


def test_a_ball_that_is_gone_from_view_is_forgotten_only_by_looking_there():
    ball = BallFilter(briefing())
    ball.see(sight(0, [(1.5, 0.07)]))
    for pan, found in ((1.5, True), (0, False)):
        for step in range(5):
            ball.see(sight(3 - pan + step / 10, pan=pan))
        assert ball.found == found


@pytest.mark.parametrize("seed", range(5))
def test_the_goal_is_told_from_a_false_post_by_its_width_and_bar(seed):
    rng = np.random.default_rng(seed)
    aside_m = rng.uniform(-0.6, 0.6)
    side = rng.choice([-1, 1])
    finder = GoalFinder(briefing(goal_bearing_rad=0.7 * side, goal_bearing_error_rad=1.05))
    rods = [[(3, aside_m + y, 0.1), (3, aside_m + y, 0.5)] for y in (-1.35, 1.35)]
    rods += [[(3, aside_m, 1.25), (3, aside_m + 0.5, 1.25)], [(1, 3 * side, 0), (1, 3 * side, 0.8)]]
    for step, pan in enumerate(np.linspace(-1.4, 1.4, 9)):
        finder.see(sight(step / 3, rods=rods, pan=pan, tilt=0.05))
    aim = finder.aim(1 + 0j)
    assert aim.real > 0 and abs(2 * aim.imag / aim.real - aside_m) < 0.6
