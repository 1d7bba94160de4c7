"""This module locates the goal from fragments of its posts and crossbar, among false positives.

Each mask votes on two maps of the ground: where a post may stand, and where the bar may hang. Every pose that a goal of
the known size could have is then weighed by the votes under it. Positions are x + iy, in the odometry frame.
"""

import math

import cv2
import numpy as np

from simeval.core.geometry import Array
from simeval.navigation.controller import Briefing, Sight

_CELL_M = 0.1
_HALF_CELLS = 60  # from the start to each edge of the maps
_BEARING_BINS = 360
_MAX_PIXELS = 1500
_EMPTY_BIN_SLOPE = 9  # steeper than any that can get a vote
_POST_WIDTH_M = 0.1

# These bound the candidate poses of the goal.
_GOAL_RANGE_M = (1.0, 4.6)
_HINT_MARGIN_RAD = 0.05
_SLANTS_RAD = np.linspace(-1.56, 1.56, 25)  # from facing the start
_POINTS_ALONG_GOAL = 9  # the two posts, and points of the bar between them

_MIN_POST_RANGE_M = 0.5
_HEIGHT_TOLERANCE_M = 0.04
_HEIGHT_TOLERANCE_RAD = 0.015  # so the tolerance grows with range
_POST_TOP_TOLERANCES = 3  # a post may seem to end this many tolerances above the bar
_POST_BASE_SCALE_M = 0.4  # a post's vote falls by a factor of e for each such height that it starts above the ground
_MIN_BAR_HEIGHT_FRACTION = 0.75
_MAX_EXPONENT = 20
_FULL_VOTES_PER_S = 4

_VOTE_GAIN = 2
_POST_WEIGHT = 2.0
_BAR_WEIGHT = 3.0
# The ball is expected this far in front of the goal and to the side of its middle.
_BALL_IN_FRONT_M = (0.4, 3.25)
_MAX_BALL_ASIDE_M = 2.0
_IMPLAUSIBLE_PENALTY = 10

_SAMPLED_GOALS = 300
_AIMS = np.exp(2j * np.pi * np.arange(180) / 180)
_AIM_ERROR_RAD = 0.12


class GoalFinder:
    """A goal finder collects votes from masks, and chooses the direction in which to kick."""

    def __init__(self, briefing: Briefing) -> None:
        self._lens = briefing.camera.lens
        self._is_post = briefing.table("goalpost")
        self._bar_height_m = briefing.instructions["goal_height_m"] + _POST_WIDTH_M / 2
        axis = _CELL_M * np.arange(-_HALF_CELLS, _HALF_CELLS + 1, dtype=np.float32)
        self._x, self._y = np.meshgrid(axis, axis)
        self._post_votes = np.zeros_like(self._x)
        self._bar_votes = np.zeros_like(self._x)
        self._voted_s = -math.inf

        self._middles, self._to_left_posts = _candidate_goals(briefing, (self._x + 1j * self._y).ravel())
        points = (self._middles + np.linspace(-1, 1, _POINTS_ALONG_GOAL)[:, None] * self._to_left_posts) / _CELL_M
        rows = np.rint(points.imag).astype(np.int32) + _HALF_CELLS
        columns = np.rint(points.real).astype(np.int32) + _HALF_CELLS
        self._goal_cells = np.ravel_multi_index((rows, columns), self._x.shape, mode="clip")  # (points, candidates)

    def see(self, sight: Sight) -> None:
        """Add a mask's votes to both maps."""
        pixels = cv2.findNonZero(cv2.LUT(sight.mask, self._is_post.view(np.uint8)))
        if pixels is None:
            return
        odometry_from_camera = sight.odometry_from_camera
        lowest, highest = self._slopes_by_bearing(pixels.reshape(-1, 2), odometry_from_camera)

        # Each cell supposes that whatever is seen on its bearing is directly above it.
        x, y, height_m = odometry_from_camera[:3, 3].tolist()
        range_m, bearings = cv2.cartToPolar(self._x - x, self._y - y)
        bins = (bearings * (_BEARING_BINS / math.tau)).astype(int)
        bottom_m = height_m + range_m * lowest[bins]
        top_m = height_m + range_m * highest[bins]
        post_votes, bar_votes = self._votes(range_m, bottom_m, top_m)

        # Frames close in time repeat each other's mistakes, so a faster model gets no more votes.
        weight = min(_FULL_VOTES_PER_S * (sight.captured_s - self._voted_s), 1)
        self._voted_s = sight.captured_s
        self._post_votes += weight * post_votes
        self._bar_votes += weight * bar_votes

    def aim(self, ball: complex) -> complex:
        """Return the direction in which a kick from `ball` is most likely to score."""
        scores = self._candidate_scores(ball)
        # Systematic resampling picks candidates in proportion to their weights, with no random numbers.
        cumulative = np.exp(scores - scores.max()).cumsum()
        sampled = np.searchsorted(cumulative, cumulative[-1] * (np.arange(_SAMPLED_GOALS) + 0.5) / _SAMPLED_GOALS)
        middles = self._middles[sampled, None] - ball
        to_left_posts = self._to_left_posts[sampled, None]
        inside_left_rad = np.angle((middles + to_left_posts) / _AIMS)
        inside_right_rad = np.angle(_AIMS / (middles - to_left_posts))
        inside_rad = np.minimum(inside_left_rad, inside_right_rad)
        probabilities = (0.5 + 0.5 * np.tanh(inside_rad / _AIM_ERROR_RAD - 0.5)).mean(0)
        return complex(_AIMS[probabilities.argmax()])

    def _slopes_by_bearing(self, pixels: Array, odometry_from_camera: Array) -> tuple[Array, Array]:
        """Return the lowest and the highest slope of the pixels' rays, in each bin of bearing and its neighbours."""
        stride = 1 + len(pixels) // _MAX_PIXELS
        rays = self._lens.rays(pixels[::stride]) @ odometry_from_camera[:3, :3].T
        x, y, z = rays[rays.any(1)].T
        bins = np.floor(np.arctan2(y, x) * _BEARING_BINS / math.tau).astype(int) % _BEARING_BINS
        slopes = (z / np.hypot(x, y)).astype(np.float32)
        lowest = np.full(_BEARING_BINS + 1, _EMPTY_BIN_SLOPE, np.float32)
        highest = np.full(_BEARING_BINS + 1, -_EMPTY_BIN_SLOPE, np.float32)
        for offset in (-1, 0, 1):
            np.minimum.at(lowest, (bins + offset) % _BEARING_BINS, slopes)
            np.maximum.at(highest, (bins + offset) % _BEARING_BINS, slopes)
        return lowest, highest

    def _votes(self, range_m: Array, bottom_m: Array, top_m: Array) -> tuple[Array, Array]:
        """Return each cell's votes for a post and for the bar, given the heights that a fragment there would span."""
        bar_m = self._bar_height_m
        tolerance_m = _HEIGHT_TOLERANCE_M + _HEIGHT_TOLERANCE_RAD * range_m
        # A fragment may begin part of the way up a post, but never under the ground, and it ends by the bar.
        base_error = np.maximum(bottom_m / _POST_BASE_SCALE_M, -bottom_m / tolerance_m)
        ends_by_bar = top_m < bar_m + _POST_TOP_TOLERANCES * tolerance_m
        may_be_post = ends_by_bar & (bottom_m < bar_m / 2) & (range_m > _MIN_POST_RANGE_M)
        post_votes = np.where(may_be_post, np.exp(-base_error.clip(max=_MAX_EXPONENT)), 0)

        top_error = ((top_m - bar_m) / tolerance_m) ** 2
        may_be_bar = bottom_m > bar_m * _MIN_BAR_HEIGHT_FRACTION
        bar_votes = np.where(may_be_bar, np.exp(-top_error.clip(max=_MAX_EXPONENT)), 0)
        return post_votes, bar_votes

    def _candidate_scores(self, ball: complex) -> Array:
        """Return each candidate's log weight, from the votes under it and from where it has the ball."""
        posts = np.log1p(_VOTE_GAIN * self._post_votes).ravel()
        bars = np.log1p(_VOTE_GAIN * self._bar_votes).ravel()
        right = posts[self._goal_cells[0]]
        left = posts[self._goal_cells[-1]]
        bar = bars[self._goal_cells[1:-1]].mean(0)
        # Adding the roots favours two posts over one with twice the score.
        scores = _POST_WEIGHT * (np.sqrt(left) + np.sqrt(right)) ** 2 / 2 + _BAR_WEIGHT * bar

        from_ball = (self._middles - ball) / self._to_left_posts * abs(self._to_left_posts) * 1j  # in the goal's axes
        nearest, farthest = _BALL_IN_FRONT_M
        is_implausible = (from_ball.real < nearest) | (from_ball.real > farthest)
        is_implausible |= abs(from_ball.imag) > _MAX_BALL_ASIDE_M
        scores[is_implausible] -= _IMPLAUSIBLE_PENALTY
        return scores


def _candidate_goals(briefing: Briefing, cells: Array) -> tuple[Array, Array]:
    """Return the middle of each goal that fits the instructions, and the vector from there to its left post."""
    instructions = briefing.instructions
    off_hint_rad = np.angle(cells * np.exp(-1j * instructions["goal_bearing_rad"]))
    fits_hint = abs(off_hint_rad) < instructions["goal_bearing_error_rad"] + _HINT_MARGIN_RAD
    nearest_m, farthest_m = _GOAL_RANGE_M
    middles = cells[fits_hint & (abs(cells) > nearest_m) & (abs(cells) < farthest_m)]
    left_directions = 1j * (middles / abs(middles))[:, None] * np.exp(1j * _SLANTS_RAD)
    to_left_posts = left_directions.ravel() * (instructions["goal_width_m"] + _POST_WIDTH_M) / 2
    return np.repeat(middles, len(_SLANTS_RAD)), to_left_posts
