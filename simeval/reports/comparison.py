"""`simeval compare`: paired differences between two models or runs, and whether the second is worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import special

from simeval.catalog import expanded
from simeval.errors import InputError, suggest
from simeval.metrics.intervals import TAIL, Interval
from simeval.metrics.jackknife import Jackknifed
from simeval.metrics.matching import in_common
from simeval.records.manifest import Manifest, ScenarioEntry
from simeval.records.store import RunFolder
from simeval.reports.results import Row, difference, headline_class, read_rows


@dataclass(frozen=True)
class Difference:
    """B's figure less A's. `chance` is that of a difference as low as this if B were as good as A."""

    scenario: str
    domain: str
    models: tuple[str, str]
    metric: str
    scenes: int
    value: float
    interval: Interval | None
    chance: float | None
    is_regression: bool = False


@dataclass(frozen=True)
class Comparison:
    """`notes` says what only one side has, and what has too few scenes to be tested."""

    differences: list[Difference]
    notes: list[str]

    @property
    def exit_code(self) -> int:
        """1: a regression. 0: the evidence carries none."""
        return int(any(each.is_regression for each in self.differences))


class _Side(NamedTuple):
    name: str
    manifest: Manifest
    rows: list[Row]


def compare(a: str | Path, b: str | Path) -> Comparison:
    """Each is a run's folder, or `FOLDER:MODEL` for one of its models. What is not comparable raises `InputError`."""
    sides, differences = (_side(a), _side(b)), []
    notes: list[str] = []
    scenarios = [{each.name: each for each in side.manifest.scenarios} for side in sides]
    for pair in _pairs(*sides, notes):
        entries = scenarios[0][pair[0].cell.scenario], scenarios[1][pair[1].cell.scenario]
        _require_comparable(sides, entries, pair)
        if found := _difference(entries, pair):
            differences.append(found)
        if not found or found.chance is None:
            notes.append(f"Not tested, since under two scenes have a figure: {_title(pair[1])}.")
    if not any(each.chance is not None for each in differences):
        raise InputError(
            "\n".join([f"{a} and {b} have nothing that can be tested; run both on the same suite", *notes])
        )
    verdicts = regressions([each.chance for each in differences])
    return Comparison(
        [replace(each, is_regression=found) for each, found in zip(differences, verdicts, strict=True)], notes
    )


def regressions(chances: Sequence[float | None]) -> list[bool]:
    """Holm's method, at the level of one end of a 95% interval, so that many domains raise no more false alarms."""
    order = sorted((chance, place) for place, chance in enumerate(chances) if chance is not None)
    found = [False] * len(chances)
    for rank, (chance, place) in enumerate(order):
        if chance > TAIL / (len(order) - rank):
            break
        found[place] = True
    return found


def _side(given: str | Path) -> _Side:
    text, model = str(given), None
    if not expanded(text).is_dir() and ":" in text:
        text, _, model = text.rpartition(":")
    manifest = (folder := RunFolder(expanded(text))).read_manifest()
    if model is not None and model not in (names := [each.name for each in manifest.models]):
        raise InputError(f"{text}: has no model {model!r}; {suggest(model, names)}")
    rows = [row for row in read_rows(folder, manifest) if model in (None, row.cell.model)]
    if short := next((row for row in rows if row.result.missing_episodes), None):
        raise InputError(f"{text}: lacks episodes of {_title(short)}, and they may be its worst; finish that run")
    return _Side(str(given), manifest, rows)


def _pairs(a: _Side, b: _Side, notes: list[str]) -> Iterator[tuple[Row, Row]]:
    """Models pair by name, or with each other if each side has one. Devices count only where they change the masks."""
    by_name = any(len({row.cell.model for row in side.rows}) > 1 for side in (a, b))
    keyed = []
    for side in (a, b):
        distinct = {
            (row.cell.scenario, row.cell.domain, row.cell.model, row.cell.masks): row for row in reversed(side.rows)
        }
        by_device = len(distinct) > len({key[:3] for key in distinct})
        rows = side.rows if by_device else list(reversed(distinct.values()))
        keyed.append(
            {
                (row.cell.scenario, row.cell.domain, row.cell.model * by_name, row.cell.device * by_device): row
                for row in rows
            }
        )
    for side, own, other in zip((a, b), keyed, reversed(keyed), strict=True):
        if alone := [row for key, row in own.items() if key not in other]:
            notes.append(
                f"Only in {side.name}, so not compared: {_title(alone[0])}"
                + f", and {len(alone) - 1} more" * (len(alone) > 1)
                + "."
            )
    return ((row, keyed[1][key]) for key, row in keyed[0].items() if key in keyed[1])


def _require_comparable(
    sides: tuple[_Side, _Side], entries: tuple[ScenarioEntry, ScenarioEntry], pair: tuple[Row, Row]
) -> None:
    (a, b), (ours, theirs) = sides, entries
    if pair[0].cell.views == pair[1].cell.views:
        return
    if ours.is_world and a.manifest.seed != b.manifest.seed:
        why = f"their seeds are {a.manifest.seed} and {b.manifest.seed}"
    elif ours.is_world and ours.about != theirs.about:
        why = f"one is [{ours.about}] and the other [{theirs.about}]"
    else:
        why = (
            "the world, the domain or simeval's own code has changed"
            if ours.is_world
            else "the images or labels differ"
        )
    raise InputError(
        f"{a.name} and {b.name} did not see the same frames in {ours.name}, {pair[0].cell.domain}: {why}; "
        "run both models on one suite and seed"
    )


def _difference(entries: tuple[ScenarioEntry, ScenarioEntry], pair: tuple[Row, Row]) -> Difference | None:
    a, b = pair
    if entries[0].task:
        gains = np.array(
            [[bool(each and each.success) for each in row.journeys(row.cell.records)] for row in pair], int
        )
        gains, metric = gains[1] - gains[0], "success_rate"
        found: Jackknifed | None = Jackknifed(float(gains.mean()), (gains.sum() - gains) / max(1, len(gains) - 1))
        # McNemar's exact test: only the scenes in which they differ tell them apart.
        chance: float | None = float(special.bdtr(np.sum(gains > 0), np.count_nonzero(gains), 0.5))
    else:
        ours, theirs = in_common(
            entries[0].classes, [each.matchings[row.cell.model] for each, row in zip(entries, pair, strict=True)]
        )
        found, metric = difference(b, a, (theirs, ours)), "ball_iou" if headline_class(ours) else "miou"
        chance = found.chance_if_zero() if found else None
    if not found:
        return None
    models = tuple(
        row.cell.model
        if a.cell.device == b.cell.device and not entries[0].task
        else f"{row.cell.model} on {row.cell.device}"
        for row in pair
    )
    return Difference(
        a.cell.scenario,
        a.cell.domain,
        (models[0], models[1]),
        metric,
        len(found.replicates),
        found.value,
        found.interval(-1),
        chance,
    )


def _title(row: Row) -> str:
    return f"{row.cell.model} in {row.cell.scenario}, {row.cell.domain}"
