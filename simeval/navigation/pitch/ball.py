"""This module tracks the ball in the odometry frame, from masks that arrive late and hold false positives."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from simeval.core.geometry import Array
from simeval.navigation.controller import Briefing, Sight
from simeval.navigation.pitch.ball_detection import Detection, detect_balls

_MAX_TRACKS = 8
_POSITION_NOISE_M2_S = 0.002
_VELOCITY_NOISE_FRACTION = 0.03  # of the ball's greatest speed, in a second
_GATE = 14.0  # the largest squared Mahalanobis distance at which a detection joins a track

_CONFIDENT_SCORE = 0.9
_GUESS_SCORE = 0.15
_MAX_SCORE = 4.0  # for detections with a confidence of 1
_MISS_PENALTY = 0.5
_BEST_TRACK_BONUS = 1.4  # a factor that keeps the choice from flickering between tracks
_IN_VIEW_FRACTION = 0.45  # of the image's size, to each side of its centre
_SURELY_SEEN_RADIUS_PX = 12


@dataclass(eq=False)
class _Track:
    """A track is a Kalman filter on x, y and their speeds. Detections raise its score, and misses lower it."""

    time_s: float
    state: Array
    covariance: Array
    score: float


class BallFilter:
    """A ball filter tracks everything that might be the ball, and believes the track with the best score.

    `speed_mps` is how fast the ball may roll.
    """

    def __init__(self, briefing: Briefing, speed_mps: float = 0.0) -> None:
        self._lens = briefing.camera.lens
        self._is_ball = briefing.table("ball").view(np.uint8)
        self._radius_m = briefing.instructions["ball_radius_m"]
        self._decay_per_s = briefing.instructions["ball_decay_per_s"]
        self._speed_mps = speed_mps
        velocity_noise = (_VELOCITY_NOISE_FRACTION * speed_mps) ** 2
        self._process_noise = np.diag([_POSITION_NOISE_M2_S, _POSITION_NOISE_M2_S, velocity_noise, velocity_noise])
        self._min_score = _CONFIDENT_SCORE
        self._tracks: list[_Track] = []
        self._best: _Track | None = None

    @property
    def found(self) -> bool:
        """Return whether any track scores well enough to be taken for the ball."""
        return self._best is not None

    @property
    def seen_s(self) -> float:
        """Return when the last frame that showed the ball was captured."""
        assert self._best
        return self._best.time_s

    def position(self, time_s: float | Array) -> Array:
        """Return where the ball will have rolled to by then, as x + iy."""
        assert self._best
        x, y, x_mps, y_mps = self._best.state
        return complex(x, y) + complex(x_mps, y_mps) * self._travel_per_speed_s(time_s - self._best.time_s)

    def forget(self) -> None:
        """Drop all tracks."""
        self._tracks = []
        self._best = None

    def allow_guess(self) -> None:
        """Accept the best track from now on, even if it looks little like a ball."""
        self._min_score = _GUESS_SCORE

    def see(self, sight: Sight) -> None:
        """Update the tracks from a mask, and choose the best."""
        time_s = sight.captured_s
        odometry_from_camera = sight.odometry_from_camera
        unmatched = list(self._tracks)
        is_ball = cv2.LUT(sight.mask, self._is_ball).view(bool)
        for detection in detect_balls(is_ball, self._lens, odometry_from_camera, self._radius_m):
            for track in unmatched:
                if self._try_update(track, time_s, detection):
                    unmatched.remove(track)
                    break
            else:
                self._tracks.append(self._new_track(time_s, detection))
        for track in unmatched:
            track.score -= _MISS_PENALTY * self._visibility(track, time_s, odometry_from_camera)

        alive = [track for track in self._tracks if track.score > 0]
        self._tracks = sorted(alive, key=self._ranking_score, reverse=True)[:_MAX_TRACKS]
        self._best = next((track for track in self._tracks if self._ranking_score(track) >= self._min_score), None)

    def _ranking_score(self, track: _Track) -> float:
        return track.score * _BEST_TRACK_BONUS if track is self._best else track.score

    def _new_track(self, time_s: float, detection: Detection) -> _Track:
        covariance = np.diag([0, 0, self._speed_mps**2, self._speed_mps**2])
        covariance[:2, :2] = detection.covariance
        return _Track(time_s, np.append(detection.position, (0, 0)), covariance, detection.confidence)

    def _try_update(self, track: _Track, time_s: float, detection: Detection) -> bool:
        """Update the track with the detection if that lies within its gate, and return whether it did."""
        elapsed_s = time_s - track.time_s
        transition = self._transition(elapsed_s)
        state = transition @ track.state
        covariance = transition @ track.covariance @ transition.T + self._process_noise * elapsed_s
        innovation = detection.position - state[:2]
        information = np.linalg.inv(covariance[:2, :2] + detection.covariance)
        if innovation @ information @ innovation > _GATE:
            return False
        gain = covariance[:, :2] @ information
        track.time_s = time_s
        track.state = state + gain @ innovation
        track.covariance = covariance - gain @ covariance[:2]
        # Poor detections cannot build up a high score, and they wear one down no faster than misses do.
        ceiling = max(_MAX_SCORE * detection.confidence, track.score - _MISS_PENALTY)
        track.score = min(track.score + detection.confidence, ceiling)
        return True

    def _travel_per_speed_s(self, time_s: float | Array) -> Array:
        """Return the distance that a slowing ball rolls in `time_s`, divided by its initial speed."""
        return -np.expm1(-self._decay_per_s * time_s) / self._decay_per_s

    def _transition(self, elapsed_s: float) -> Array:
        transition = np.eye(4)
        transition[0, 2] = transition[1, 3] = self._travel_per_speed_s(elapsed_s)
        transition[2, 2] = transition[3, 3] = math.exp(-self._decay_per_s * elapsed_s)
        return transition

    def _visibility(self, track: _Track, time_s: float, odometry_from_camera: Array) -> float:
        """Return how surely a ball on this track would be seen: 0 out of view, and less the smaller it would look."""
        position = self._transition(time_s - track.time_s)[:2] @ track.state
        point = (np.append(position, self._radius_m) - odometry_from_camera[:3, 3]) @ odometry_from_camera[:3, :3]
        if point[2] <= 0:
            return 0.0
        from_centre = np.abs(self._lens.project(point) / self._lens.size - 0.5)
        if not np.all(from_centre < _IN_VIEW_FRACTION):
            return 0.0
        radius_px = self._lens.focal_px[0] * self._radius_m / math.hypot(*point)
        return min(radius_px / _SURELY_SEEN_RADIUS_PX, 1) ** 2
