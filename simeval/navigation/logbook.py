"""Keeping the log of a drive, and summing it up as a journey."""

from collections import Counter

import numpy as np

from simeval.geometry import Array
from simeval.navigation.journey import Journey, Plan, Point
from simeval.navigation.paths import distances_m, evenly, lengths_m
from simeval.navigation.task import Course, Ruling, Truth

_MOST_POINTS = 100
_STRIDE = 5  # distance is summed over quarters of a second, so that trembling adds none


class Logbook:
    def __init__(self, course: Course, speed_mps: float, time_limit_s: float) -> None:
        self._course, self._speed_mps, self._time_limit_s = course, speed_mps, time_limit_s
        self.ruling, self._time_s = Ruling(0.0), 0.0
        self.collisions: Counter[str] = Counter()
        self._path: list[list[float]] = []
        self._ball_path: list[Point] = []

    def enter(self, truth: Truth) -> None:
        ruling = self._course.judge(truth)
        if not ruling.ending and truth.time_s >= self._time_limit_s:
            ruling = ruling._replace(ending="timeout", success=False)
        self.collisions.update(sorted(ruling.colliding - self.ruling.colliding))
        self.ruling, self._time_s = ruling, truth.time_s
        self._path.append(truth.world_from_robot[:2, 3].tolist())
        if ruling.ball:
            self._ball_path.append(ruling.ball)

    def journey(self, frames: int) -> Journey:
        course, path = self._course, np.array(self._path)
        progress = 1.0 if self.ruling.success else min(max(self.ruling.progress, 0.0), 1.0)
        distance_m = lengths_m(np.concatenate([path[::_STRIDE], path[-1:]]))[-1]
        errors_m, route = distances_m(course.route, path), rounded(evenly(course.route, 0.4))
        return Journey(
            success=self.ruling.success,
            ending=self.ruling.ending or "unfinished",
            collisions=dict(self.collisions),
            time_s=round(self._time_s, 3),
            time_limit_s=round(self._time_limit_s, 3),
            speed_mps=self._speed_mps,
            distance_m=round(distance_m, 3),
            progress=round(progress, 4),
            path_efficiency=round(min(progress * lengths_m(course.route)[-1] / max(distance_m, 1e-3), 1), 4),
            mean_cross_track_m=round(errors_m.mean(), 3),
            max_cross_track_m=round(errors_m.max(), 3),
            frames=frames,
            path=_thinned(path),
            ball_path=_thinned(np.array(self._ball_path)),
            plan=Plan(route=route, goal=route[-1], marks=course.marks),
        )


def rounded(points: Array) -> tuple[Point, ...]:
    """Points (N, 2), to the centimetre."""
    return tuple((x, y) for x, y in np.round(points.astype(float), 2).tolist())


def _thinned(path: Array) -> tuple[Point, ...]:
    return rounded(path[np.linspace(0, len(path) - 1, min(len(path), _MOST_POINTS)).round().astype(int)])
