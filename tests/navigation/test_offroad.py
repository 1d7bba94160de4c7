from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from simeval.errors import Origin
from simeval.geometry import BODY_FROM_CAMERA, pose
from simeval.labels import OFFROAD
from simeval.models.model import load_model
from simeval.navigation import Briefing, Command, Reading, Sight
from simeval.navigation.mission import plan_mission
from simeval.navigation.offroad.ground_map import GroundMap
from simeval.navigation.paths import evenly, pursue
from simeval.navigation.perception import perceive_with
from simeval.navigation.trip import Trip, drive
from simeval.shot import plan_shots

BLOCKED_BY_WATER = 8


def mission_of(task, settings=None, **table):
    world = "trail" if "trail" in task else "orchard"
    [shot] = plan_shots(world, "clear", settings=settings, camera={"size": (160, 120), "fps": 5})
    return plan_mission({"task": task} | table, shot)


@pytest.mark.parametrize(
    ("task", "seed", "ending"),
    [
        ("follow-row", 2, "arrived"),
        ("pass-obstacles", 2, "arrived"),
        ("pass-obstacles", BLOCKED_BY_WATER, "stopped"),
        ("turn-headland", 3, "arrived"),
        ("follow-trail", 5, "arrived"),
    ],
)
def test_the_true_mask_gets_the_robot_there_and_odometry_alone_does_not(task, seed, ending):
    oracle = perceive_with(load_model("oracle", Origin()), OFFROAD)
    journey = drive(mission_of(task), seed, oracle)
    assert (journey.success, journey.ending, journey.collisions) == (True, ending, {})
    assert journey.path_efficiency > 0.8 and journey.distance_m / journey.time_limit_s > 0.45
    assert drive(mission_of(task, controller="odometry"), seed, oracle).ending in ("collision", "off course")


def steered(mission, seed, speed_mps, until_s=np.inf):
    """The journey of a robot that knows where it truly is, and keeps to the route whatever is on it."""
    with closing(Trip(mission, seed)) as trip:
        route = evenly(trip.course.route, 0.1)
        while not trip.ruling.ending:
            (xx, _, _, x), (yx, _, _, y) = trip.poses[0][:2]
            curvature, _ = pursue(route, trip.reading._replace(x_m=x, y_m=y, yaw_rad=np.arctan2(yx, xx)), 1)
            trip.advance(Command(speed_mps, speed_mps * curvature) if trip.time_s < until_s else Command())
        return trip.journey()


@pytest.mark.parametrize(("seed", "label"), [(0, "log"), (2, "obstacle"), (3, "water")])
def test_what_is_in_the_row_is_hit_by_a_robot_that_keeps_to_the_middle(seed, label):
    journey = steered(mission_of("pass-obstacles"), seed, 1)
    assert (journey.success, journey.ending, journey.collisions) == (False, "collision", {label: 1})
    hit = np.concatenate([mark.points for mark in journey.plan.marks if mark.label == label])
    assert np.linalg.norm(hit - journey.path[-1], axis=1).min() < 1.1


def test_crawling_stopping_early_and_stalling_all_fail():
    assert steered(mission_of("follow-row"), 2, 0.65).ending == "timeout"
    early = steered(mission_of("pass-obstacles"), BLOCKED_BY_WATER, 1, until_s=3)
    assert (early.success, early.ending) == (False, "needless stop") and 0.15 < early.progress < 0.35
    weak = mission_of("follow-row", {"slope_deg": 0}, robot={"torque_nm": 0.01, "speed_mps": 0.5})
    assert steered(weak, 1, 1).ending == "stuck"


@pytest.mark.parametrize("camera", [{}, {"lens": "fisheye", "fov_deg": 180}, {"distortion": [-0.2, 0.05]}])
def test_the_map_puts_water_where_it_lies_through_any_lens(camera):
    [shot] = plan_shots("orchard", "clear", camera={"size": (320, 240)} | camera)
    robot_from_camera = pose((0.2, 0, 0.9), pitch=0.2) @ BODY_FROM_CAMERA
    sight = Sight(None, 9.0, Reading(0, -3, 1, 0.7, 0, 0, 0, 0, 0, 0), robot_from_camera)
    turn, eye = sight.odometry_from_camera[:3, :3], sight.odometry_from_camera[:3, 3]
    rays = shot.camera.lens.rays(np.dstack(np.meshgrid(np.arange(320), np.arange(240)))) @ turn.T
    ground = eye + rays * (eye[2] / np.maximum(-rays[..., 2:], 1e-6))
    is_wet = np.linalg.norm(ground - (-1, 3.5, 0), axis=-1) < 0.5
    classes, meanings = ("grass", "water"), (frozenset({"grass"}), frozenset({"water"}))
    mapped = GroundMap(Briefing("", {}, np.zeros((2, 2)), None, shot.camera, classes, meanings, ("grass",)))
    mapped.add(replace(sight, mask=is_wet.astype(np.uint8)))
    x, y = np.meshgrid(np.arange(-9, 9, 0.1), np.arange(-9, 9, 0.1))
    found = mapped.patch(x, y).solid > 0.3
    assert np.hypot(x[found].mean() + 1, y[found].mean() - 3.5) < 0.25
    assert found.sum() * 0.01 == pytest.approx(np.pi * 0.25, rel=0.3)
