"""Reducing journeys to scores, and to whose fault the failures were."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from simeval.metrics.intervals import Interval, bound_without_failures, mean_interval, rate_interval, share_interval
from simeval.navigation.journey import Journey
from simeval.records.manifest import CONTROLS

CAUSES = ("perception", "latency", "controller")
Journeys = Sequence[Journey | None]  # by scene; None could not run


@dataclass(frozen=True)
class Blame:
    """`success_rates` holds those of the control runs, and `shares` each cause's share of the failures."""

    success_rates: dict[str, float]
    failures: int
    shares: dict[str, float] | None


@dataclass(frozen=True)
class Navigation:
    """Figures are means over episodes, but `time_s` over the successes. `intervals` holds a 95% one for each.

    No episode failed at `safe_speed_mps` or below it, so under `safe_failure_bound` of them do there, at 95%.
    """

    episodes: int
    success_rate: float
    collision_rate: float
    collisions: dict[str, int]
    collisions_per_100m: float | None
    progress: float
    path_efficiency: float
    cross_track_m: float
    time_s: float | None
    endings: dict[str, int]
    intervals: dict[str, Interval]
    success_by_speed: dict[str, float]
    safe_speed_mps: float | None
    safe_failure_bound: float | None
    blame: Blame | None


def navigation_from(own: Journeys, controls: Mapping[str, Journeys], faster: Sequence[Journeys]) -> Navigation | None:
    if not (done := [each for each in own if each]):
        return None
    collisions = sum((Counter(each.collisions) for each in done), Counter())
    hundreds_m = sum(each.distance_m for each in done) / 100
    successes, crashes = sum(each.success for each in done), sum(bool(each.collisions) for each in done)
    values = {
        "progress": [each.progress for each in done],
        "path_efficiency": [each.path_efficiency for each in done],
        "cross_track_m": [each.mean_cross_track_m for each in done],
        "time_s": [each.time_s for each in done if each.success],
    }
    intervals = {
        "success_rate": share_interval(successes, len(done)),
        "collision_rate": share_interval(crashes, len(done)),
        "collisions_per_100m": rate_interval(collisions.total(), hundreds_m) if hundreds_m else None,
        **{
            name: mean_interval(each, float("inf") if "_s" in name or "_m" in name else 1)
            for name, each in values.items()
        },
    }
    ladder = {first.speed_mps: rung for rung in (own, *faster) if (first := next(filter(None, rung), None))}
    safe_mps = _safe_speed(ladder) if all(any(rung) for rung in faster) else None
    return Navigation(
        episodes=len(done),
        success_rate=successes / len(done),
        collision_rate=crashes / len(done),
        collisions=dict(collisions.most_common()),
        collisions_per_100m=collisions.total() / hundreds_m if hundreds_m else None,
        progress=fmean(values["progress"]),
        path_efficiency=fmean(values["path_efficiency"]),
        cross_track_m=fmean(values["cross_track_m"]),
        time_s=fmean(values["time_s"]) if successes else None,
        endings=dict(Counter(each.ending for each in done).most_common()),
        intervals={name: interval for name, interval in intervals.items() if interval},
        success_by_speed={f"{speed:g}": _success_rate(ladder[speed]) for speed in sorted(ladder)},
        safe_speed_mps=safe_mps,
        safe_failure_bound=bound_without_failures(len(own)) if safe_mps else None,
        blame=_blame(own, controls),
    )


def causes_of(scene: int, controls: Mapping[str, Journeys]) -> tuple[str, ...]:
    """Why the model failed in a scene, from what happened there with one thing put right, and with both."""
    runs = [controls[name][scene] for name in CONTROLS] if controls else [None]
    if not all(runs):
        return ()
    ideal, late, instant = (bool(each and each.success) for each in runs)
    if not ideal:
        return ("controller",)
    # Where each alone is enough to fail, or neither is, they share it.
    return ("perception", "latency") if late == instant else ("perception",) if late else ("latency",)


def _blame(own: Journeys, controls: Mapping[str, Journeys]) -> Blame | None:
    if not controls or not all(all(each) for each in (own, *controls.values())):
        return None
    causes = [causes_of(scene, controls) for scene, each in enumerate(own) if each and not each.success]
    shares = {cause: fmean((cause in each) / len(each) for each in causes) for cause in CAUSES} if causes else None
    return Blame({name: _success_rate(each) for name, each in controls.items()}, len(causes), shares)


def _success_rate(journeys: Journeys) -> float:
    return fmean(each.success for each in journeys if each)


def _safe_speed(ladder: Mapping[float, Journeys]) -> float | None:
    safe_mps = None
    for speed in sorted(ladder):
        if not all(each and each.success for each in ladder[speed]):
            break
        safe_mps = speed
    return safe_mps
