"""A gate: a bound that a suite sets on a figure. Gates decide the exit code."""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from simeval.errors import suggest
from simeval.metrics.objects import DISTANCES_M
from simeval.metrics.scores import BALL
from simeval.names import ClassName, Name, Names
from simeval.settings import Settings

Kind = Literal["world", "task", "photographs", "footage"]


class Measure(NamedTuple):
    """`part` is where a result keeps the figure. One with no `unit` runs from 0 to 1."""

    title: str
    part: str = ""
    unit: str = ""


MEASURES = {
    "miou": Measure("mIoU"),
    "macc": Measure("mAcc"),
    "aacc": Measure("aAcc"),
    "iou": Measure("IoU"),
    "ball_iou": Measure("IoU"),
    "boundary_iou": Measure("boundary IoU"),
    "drop": Measure("drop from the first domain"),
    "object_recall": Measure("recall"),
    "called_drivable": Measure("called drivable"),
    "streaming_miou": Measure("streaming mIoU"),
    "streaming_ball_iou": Measure("streaming ball IoU"),
    "stability": Measure("frame-to-frame stability"),
    "p50_ms": Measure("p50 latency", "latency", " ms"),
    "p95_ms": Measure("p95 latency", "latency", " ms"),
    "p99_ms": Measure("p99 latency", "latency", " ms"),
    "miss_rate": Measure("deadline miss rate", "latency"),
    "drop_rate": Measure("dropped frames", "latency"),
    "rate_fps": Measure("achieved rate", "latency", " frames a second"),
    "age_ms": Measure("mask's age", "latency", " ms"),
    "success_rate": Measure("success rate", "navigation"),
    "collision_rate": Measure("collision rate", "navigation"),
}


def _measured(metric: str) -> str:
    if metric not in MEASURES:
        raise ValueError(suggest(metric, MEASURES))
    return metric


class Gate(Settings):
    """It applies to every result, or to those of the scenarios, domains, models and devices that it names."""

    metric: Annotated[str, AfterValidator(_measured)]
    class_name: ClassName | None = Field(None, alias="class")
    object: Name | None = None
    within_m: float | None = Field(None, strict=True)
    at_least: float | None = Field(None, ge=0, strict=True)
    at_most: float | None = Field(None, ge=0, strict=True)
    scenario: Names = ()
    domain: Names = ()
    model: Names = ()
    device: Names = ()

    @model_validator(mode="after")
    def _is_a_bound(self) -> Self:
        bounds = [bound for bound in (self.at_least, self.at_most) if bound is not None]
        if not bounds:
            raise ValueError("give at_least or at_most")
        if bounds != sorted(bounds):
            raise ValueError("give an at_least that is not above at_most")
        if not self.measure.unit and max(bounds) > 1:
            raise ValueError(f"{self.metric} runs from 0 to 1, so give {max(bounds) / 100:g} for {max(bounds):g}%")
        if (self.metric == "object_recall") != (self.object is not None) or (self.within_m and not self.object):
            raise ValueError('give metric = "object_recall" and object = "KIND" together')
        if self.within_m not in (None, *DISTANCES_M):
            raise ValueError(f"give within_m as one of {', '.join(map(str, DISTANCES_M))}")
        if (self.metric == "iou") != (self.class_name is not None) and self.metric != "called_drivable":
            raise ValueError('give metric = "iou" and class = "NAME" together')
        return self

    @property
    def measure(self) -> Measure:
        return MEASURES[self.metric]

    @property
    def scored_class(self) -> str | None:
        return BALL if self.metric.endswith("ball_iou") else self.class_name if self.metric == "iou" else None

    @property
    def hazard(self) -> str:
        return self.class_name or "obstacle"

    @property
    def title(self) -> str:
        """The gate in words: `mIoU at least 0.6 (fog)`."""
        title, _, unit = self.measure
        subject = {"IoU": self.scored_class, "recall": self.object, "called drivable": self.hazard}.get(title)
        figure = " ".join(filter(None, (subject, title, f"within {self.within_m:g} m" if self.within_m else None)))
        bounds = {"at least": self.at_least, "at most": self.at_most}
        limits = " and ".join(f"{words} {bound:g}{unit}" for words, bound in bounds.items() if bound is not None)
        scope = "; ".join(", ".join(names) for names in (self.model, self.device, self.scenario, self.domain) if names)
        return f"{figure} {limits}" + (f" ({scope})" if scope else "")

    def selects(self, scenario: str, domain: str, model: str, device: str) -> bool:
        return (
            (not self.scenario or scenario in self.scenario)
            and (not self.domain or not aliases(domain).isdisjoint(self.domain))
            and (not self.model or model in self.model)
            and (not self.device or not aliases(device).isdisjoint(self.device))
        )

    def suits(self, kind: Kind) -> bool:
        """Whether scenarios of this kind have its figure."""
        if self.measure.part == "latency":
            return kind != "photographs" or self.metric not in ("drop_rate", "rate_fps", "age_ms")
        if self.metric in ("boundary_iou", "drop"):
            return kind in ("world", "photographs")
        if self.measure.part or self.object or self.metric.startswith("streaming"):
            return kind == ("task" if self.measure.part else "world")
        return (kind == "footage") == (self.metric == "stability")

    def margin(self, value: float) -> float:
        """How far inside the bounds `value` lies. It is negative outside them."""
        above = [value - self.at_least] if self.at_least is not None else []
        below = [self.at_most - value] if self.at_most is not None else []
        return min(above + below)


def aliases(name: str) -> set[str]:
    """What a gate may call a domain or a device: `fog visibility_m=30` also answers to `fog`."""
    return {name, re.split(r" \w+=", name)[0]}
