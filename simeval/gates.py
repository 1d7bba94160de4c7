"""A gate: a bound that a suite sets on a figure. Gates decide the exit code."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from simeval.metrics.scores import BALL
from simeval.names import ClassName, Names
from simeval.settings import Settings

Metric = Literal["miou", "macc", "aacc", "iou", "ball_iou", "p50_ms", "p99_ms", "miss_rate"]
_TITLES = {
    "miou": "mIoU",
    "macc": "mAcc",
    "aacc": "aAcc",
    "p50_ms": "p50 latency",
    "p99_ms": "p99 latency",
    "miss_rate": "deadline miss rate",
}


class Gate(Settings):
    """It applies to every result, or to those of the scenarios, domains and models that it names."""

    metric: Metric
    class_name: ClassName | None = Field(None, alias="class")
    at_least: float | None = Field(None, ge=0, strict=True)
    at_most: float | None = Field(None, ge=0, strict=True)
    scenario: Names = ()
    domain: Names = ()
    model: Names = ()

    @model_validator(mode="after")
    def _is_a_bound(self) -> Self:
        bounds = [bound for bound in (self.at_least, self.at_most) if bound is not None]
        if not bounds:
            raise ValueError("give at_least or at_most")
        if bounds != sorted(bounds):
            raise ValueError("give an at_least that is not above at_most")
        if not self.metric.endswith("_ms") and max(bounds) > 1:
            raise ValueError(f"{self.metric} runs from 0 to 1, so give {max(bounds) / 100:g} for {max(bounds):g}%")
        if (self.metric == "iou") != (self.class_name is not None):
            raise ValueError('give metric = "iou" and class = "NAME" together')
        return self

    @property
    def scored_class(self) -> str | None:
        return BALL if self.metric == "ball_iou" else self.class_name

    @property
    def title(self) -> str:
        """The gate in words: `mIoU at least 0.6 (fog)`."""
        figure = f"{self.scored_class} IoU" if self.scored_class else _TITLES[self.metric]
        unit = " ms" if self.metric.endswith("_ms") else ""
        bounds = {"at least": self.at_least, "at most": self.at_most}
        limits = " and ".join(f"{words} {bound:g}{unit}" for words, bound in bounds.items() if bound is not None)
        scope = "; ".join(", ".join(names) for names in (self.model, self.scenario, self.domain) if names)
        return f"{figure} {limits}" + (f" ({scope})" if scope else "")

    def selects(self, scenario: str, domain: str, model: str) -> bool:
        return (
            (not self.scenario or scenario in self.scenario)
            and (not self.domain or not domain_names(domain).isdisjoint(self.domain))
            and (not self.model or model in self.model)
        )

    def margin(self, value: float) -> float:
        """How far inside the bounds `value` lies. It is negative outside them."""
        above = [value - self.at_least] if self.at_least is not None else []
        below = [self.at_most - value] if self.at_most is not None else []
        return min(above + below)


def domain_names(domain: str) -> set[str]:
    """What a gate may call a domain: `fog visibility_m=30` also answers to `fog`."""
    return {domain, re.split(r" \w+=", domain)[0]}
