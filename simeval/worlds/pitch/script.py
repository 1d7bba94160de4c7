"""The script on the pitch: the robot's tour, where the ball rolls, and where the head looks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from simeval.core.geometry import Array, direction, unit
from simeval.core.seeding import Rng
from simeval.worlds.pitch.players import STEPS_PER_S, Player
from simeval.worlds.pitch.rules import League
from simeval.worlds.route import Loop
from simeval.worlds.scene import ROLLING_DECAY_PER_S, Waypoint

BEAT_S = 0.5  # the script has a place for the ball and a glance for the head this often


class _Play(NamedTuple):
    """A play gives the robot one view of the ball for some beats, of which the ball rolls for the first `rolling`."""

    view: str
    beats: int
    rolling: int
    distances_m: tuple[float, float]


# As in a game, the robot loses the ball, finds it far off, sees it go to another player, and wins it. The lengths are
# such that the ball is absent, beyond 5 m, and over 15% hidden, each for a fifth of the time. A round is as long as a
# suite's scene by default, so that each scene has every view.
_ROUND = (
    _Play("absent", 10, 10, (5.3, 8)),
    _Play("far", 9, 9, (5.3, 8)),
    _Play("hidden", 10, 3, (0.8, 4.5)),
    _Play("line", 5, 5, (0.5, 2.5)),
    _Play("near", 7, 4, (0.3, 0.8)),
    _Play("dribbled", 7, 7, (0.3, 0.8)),
)
_ROUND_BEATS = sum(play.beats for play in _ROUND)
_FAR_M, _FAR_FRACTION = 5.0, 0.2
_MAX_SURPLUS_BEATS = 6
_MIN_ROUNDS = 4  # before the script repeats
_MIN_TOURING_MPS = 0.02  # a slower robot counts as standing
_SWAY_RAD = 0.025
_GLANCES_RAD = ((-0.4, -0.3), (0.4, 0.15))  # the least and the most pan and tilt away from the ball
_SEARCHING_RAD = ((1.6, -0.3), (2.2, 0.7))  # the same while the ball is to be out of view, to either side
_HEAD_TURN_BEATS = 0.7  # the deviation of the Gaussian that smooths the glances
_HEAD_LEAD_S = 0.003  # so that in a frame at the very moment of a kick, the head already moves with the ball
_ROBOT_CLEARANCE = 0.33  # of the ball from the robot's centre, as a fraction of a robot's height
_HIDDEN_BY = (-0.25, 0.35)  # how far a hidden ball's centre lies behind the edge of a shin, in radii
_PLAYER_GAP_M = 0.02  # between the ball and another player's feet

# A play's target is the best of this many random candidates, by the sum of these costs.
_CANDIDATES = 300
_OFF_FIELD_COST = 4.0
_BLOCKED_COST = 3.0
_WRONG_DISTANCE_COST = 2.0
_NOT_AHEAD_COST = 0.7
_FALLBACK_COST = 0.5
_LONG_KICK_COST_PER_M = 0.1
_HIDDEN_COST_PER_M = 0.3  # of its distance, so that the nearest player has the ball
_USUAL_KICK_M = 2.5
_QUICK_TURN_COST_PER_RAD = 1.0  # of the head in one beat, as it follows a ball that passes close by
_USUAL_TURN_RAD = 0.6


def tour(rng: Rng, league: League) -> Loop:
    """Return a random loop around the field."""
    around = rng.uniform(0, 7) + rng.choice([-1, 1]) * np.linspace(0, 2 * np.pi, 7, endpoint=False)
    return Loop(direction(around, 0)[:, :2] * league.half_size * rng.uniform(0.45, 0.85, (7, 1)), 0.5)


class PlayScript:
    """A play script holds the ball's path and the robot's head movements, which repeat after some laps of the tour.

    `places[i]` is where the ball is at the end of beat i.
    """

    def __init__(self, rng: Rng, league: League, loop: Loop, speed_mps: float, players: Sequence[Player]) -> None:
        self._league = league
        self._loop = loop
        self._players = players
        beats, self._speed_mps = _period(loop, speed_mps)
        first_beat = -int(rng.integers(_ROUND_BEATS))
        plays = _plays(beats, 0)
        places = self._plan(rng, plays, first_beat)
        # On a large field the ball is often far in other plays too, so the play that keeps it far is cut short.
        if surplus := self._surplus_far_beats(plays, places, first_beat):
            plays = _plays(beats, surplus)
            places = self._plan(rng, plays, first_beat)
        self.places = np.roll(places, first_beat, 0)
        glances = np.repeat([_glance(rng, play) for play in plays], [play.beats for play in plays], 0)
        # The head turns a beat early, so that it has looked away before the ball is sent off.
        held = np.roll(glances, first_beat - 1, 0)
        self._glances = gaussian_filter1d(held, _HEAD_TURN_BEATS, axis=0, mode="wrap")

    def waypoint(self, time_s: float) -> Waypoint:
        """Return the robot's waypoint at `time_s`. Its head follows the ball, glancing a little to the side."""
        beat, fraction = divmod((time_s + _HEAD_LEAD_S) / BEAT_S, 1)
        index = int(beat) % len(self.places)
        start, end = self.places[index - 1], self.places[index]
        x, y = start + (end - start) * _progress(fraction, 1)
        before, after = self._glances[index - 1], self._glances[index]
        pan, tilt = before + (after - before) * fraction
        sway = _SWAY_RAD * min(1, 10 * self._speed_mps) * math.sin(math.pi * STEPS_PER_S * time_s)
        robot_x, robot_y, yaw = self._loop.at(self._speed_mps * time_s)
        return Waypoint(robot_x, robot_y, yaw, (x, y, self._league.ball_radius_m), pan, tilt, sway)

    def _plan(self, rng: Rng, plays: Sequence[_Play], first_beat: int) -> Array:
        """Return the ball's places (beats, 2) during all the plays."""
        paths = []
        place = np.zeros(2)
        beat = first_beat
        for play in plays:
            paths.append(self._choose_path(rng, play, beat, place))
            place = paths[-1][-1]
            beat += play.beats
        # The first play was planned before the last one's end was known. The robot looks away during it.
        paths[0] = _rolled(place, paths[0][-1:], len(paths[0]), len(paths[0]))
        return np.concatenate(paths)

    def _surplus_far_beats(self, plays: Sequence[_Play], places: Array, first_beat: int) -> int:
        """Return by how many beats of a round the ball is watched from afar for longer than it should be."""
        is_watched = np.repeat([play.view != "absent" for play in plays], [play.beats for play in plays])
        distances = np.linalg.norm(places - self._poses(first_beat, len(places))[:, :2], axis=1)
        surplus = np.mean(is_watched & (distances > _FAR_M)) - _FAR_FRACTION
        return int(np.clip(round(surplus * _ROUND_BEATS), 0, _MAX_SURPLUS_BEATS))

    def _poses(self, first_beat: int, beats: int) -> Array:
        """Return the robot's x, y and yaw (beats, 3) at the end of each beat."""
        times_s = BEAT_S * (first_beat + 1 + np.arange(beats))
        return np.array([self._loop.at(self._speed_mps * time_s) for time_s in times_s])

    def _choose_path(self, rng: Rng, play: _Play, first_beat: int, start: Array) -> Array:
        """Return the ball's places (beats, 2) during a play that begins with it at `start`."""
        poses = self._poses(first_beat, play.beats)
        robot, yaw = poses[:, :2], poses[-1, 2]
        clearance_m = _ROBOT_CLEARANCE * self._league.robot_m
        low, high = play.distances_m
        low = max(low, clearance_m + 0.05)
        targets = self._targets(rng, play, robot, yaw, (low, high))
        paths = _rolled(start, targets, play.rolling, play.beats)

        offsets = paths - robot
        distances = np.linalg.norm(offsets, axis=2)
        # A far ball must be far throughout. Any other needs to be at its distance once it has arrived.
        judged = distances if play.view == "far" else distances[:, play.rolling - 1 :]
        costs = _WRONG_DISTANCE_COST * np.mean((judged < low) | (judged > high), 1)
        costs[len(costs) // 2 :] += _FALLBACK_COST
        costs[np.any(np.abs(paths[:, -1]) > self._league.half_size + 0.1, 1)] += _OFF_FIELD_COST
        costs[offsets[:, -1] @ (math.cos(yaw), math.sin(yaw)) < 0.2 * distances[:, -1]] += _NOT_AHEAD_COST
        costs += _LONG_KICK_COST_PER_M * np.maximum(np.linalg.norm(paths[:, -1] - start, axis=1) - _USUAL_KICK_M, 0)
        if play.view == "hidden":
            costs += _HIDDEN_COST_PER_M * judged.mean(1)
        if play.view != "absent":
            costs += _QUICK_TURN_COST_PER_RAD * np.maximum(
                _quickest_turn(start - robot[0], offsets) - _USUAL_TURN_RAD, 0
            )
        costs[self._is_blocked(start, paths, robot, clearance_m)] += _BLOCKED_COST
        return paths[costs.argmin()]

    def _targets(self, rng: Rng, play: _Play, robot: Array, yaw: float, distances_m: tuple[float, float]) -> Array:
        """Return random targets (N, 1 or beats, 2) for the ball. The second half are the fallback for the first."""
        half = _CANDIDATES // 2
        low, high = distances_m
        anywhere = rng.uniform(-1, 1, (_CANDIDATES, 1, 2)) * self._league.half_size
        if play.view in ("absent", "far"):
            return anywhere
        reach = np.exp(rng.uniform(np.log(low), np.log(high)) + rng.normal(0, 0.1, (_CANDIDATES, 1)))
        reach[half:] = rng.uniform(low, high, (half, 1))
        targets = (robot[-1] + reach * direction(yaw + rng.uniform(-1.3, 1.3, _CANDIDATES), 0)[:, :2])[:, None]
        if play.view == "line":
            ends = rng.choice(self._league.lines(), half)
            targets[:half, 0] = ends[:, 0] + rng.random((half, 1)) * (ends[:, 1] - ends[:, 0])
        standing = [player for player in self._players if player.shins is not None]
        if play.view == "hidden" and standing:
            return np.array([self._behind(rng, player, robot, side) for player in standing * 2 for side in (-1, 1)])
        return targets

    def _behind(self, rng: Rng, player: Player, robot: Array, side: int) -> Array:
        """Return places (beats, 2) at a player's feet, where its outer shin covers part of the ball from the robot."""
        assert player.shins is not None
        radius_m = self._league.ball_radius_m
        away = unit(player.centre - robot)
        sideways = side * away[:, ::-1] * (-1, 1)
        aside_m = (sideways @ player.shins.T).max(1, keepdims=True) - rng.uniform(*_HIDDEN_BY) * radius_m
        reach_m = player.radius_m + radius_m + 2 * _PLAYER_GAP_M
        return player.centre + sideways * aside_m + away * np.sqrt(reach_m**2 - aside_m**2)

    def _is_blocked(self, start: Array, paths: Array, robot: Array, clearance_m: float) -> Array:
        """Return whether each of the paths (N, beats, 2) would run into the robot or another player."""
        points = np.concatenate([np.broadcast_to(start, (len(paths), 1, 2)), paths], 1)
        x, y = np.ascontiguousarray(points.T)
        robot_x, robot_y = np.concatenate([robot[:1], robot]).T[..., None]
        is_blocked = _nearest_approach(x - robot_x, y - robot_y) < clearance_m
        for player in self._players:
            reach_m = player.radius_m + self._league.ball_radius_m + _PLAYER_GAP_M
            is_blocked |= _nearest_approach(x - player.centre[0], y - player.centre[1]) < reach_m
        return is_blocked


def _period(loop: Loop, speed_mps: float) -> tuple[int, float]:
    """Return the script's length in beats, and the speed that makes it whole laps, within 0.3% of `speed_mps`."""
    least_beats = _MIN_ROUNDS * _ROUND_BEATS
    if speed_mps < _MIN_TOURING_MPS:
        return least_beats, speed_mps
    lap_beats = loop.length_m / speed_mps / BEAT_S
    laps = math.ceil(least_beats / lap_beats)
    beats = round(laps * lap_beats)
    return beats, laps * loop.length_m / (beats * BEAT_S)


def _plays(beats: int, surplus: int) -> list[_Play]:
    """Return whole rounds of plays, stretched to fill `beats`. In each, `surplus` go from "far" to "dribbled"."""
    plays = _ROUND * round(beats / _ROUND_BEATS)
    changes = {"far": -surplus, "dribbled": surplus}
    ends = np.cumsum([0, *(play.beats + changes.get(play.view, 0) for play in plays)])
    lengths = np.diff(np.round(ends * beats / ends[-1])).astype(int).tolist()
    return [
        play._replace(beats=length, rolling=round(play.rolling * length / play.beats))
        for play, length in zip(plays, lengths, strict=True)
    ]


def _glance(rng: Rng, play: _Play) -> Array:
    """Return the head's pan and tilt away from the ball."""
    if play.view == "absent":
        return rng.uniform(*_SEARCHING_RAD) * (rng.choice([-1, 1]), 1)
    return rng.uniform(*_GLANCES_RAD)


def _progress(beats: float | Array, rolling: int) -> Array:
    """Return the fraction of its way that a ball has come, if it slows as on turf and is stopped after `rolling`."""
    decay = ROLLING_DECAY_PER_S * BEAT_S
    return np.expm1(-decay * np.minimum(beats, rolling)) / math.expm1(-decay * rolling)


def _rolled(start: Array, targets: Array, rolling: int, beats: int) -> Array:
    """Return the places (..., beats, 2) of a ball that rolls from `start` to targets (..., 1 or beats, 2)."""
    return start + (targets - start) * _progress(np.arange(1, beats + 1), rolling)[:, None]


def _quickest_turn(start: Array, offsets: Array) -> Array:
    """Return the most that the bearing changes in one beat, along each of the paths (N, beats, 2) from `start`."""
    bearings = np.insert(np.arctan2(offsets[..., 1], offsets[..., 0]), 0, math.atan2(start[1], start[0]), 1)
    return np.abs(np.diff(np.unwrap(bearings))).max(1)


def _nearest_approach(x: Array, y: Array) -> Array:
    """Return how near to the origin each of N polylines comes, whose K points have the coordinates (K, N)."""
    start_x, start_y = x[:-1], y[:-1]
    run_x, run_y = x[1:] - start_x, y[1:] - start_y
    along = np.clip(-(start_x * run_x + start_y * run_y) / (run_x**2 + run_y**2 + 1e-9), 0, 1)
    return np.sqrt(((start_x + along * run_x) ** 2 + (start_y + along * run_y) ** 2).min(0))
