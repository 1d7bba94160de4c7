"""The keys of a suite's file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from simeval.gates import Gate
from simeval.names import ClassGroups, Name, listed
from simeval.settings import Settings

MAX_SCENES = 10_000
Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]


class ScenarioTable(Settings):
    name: Name | None = None
    deadline_ms: float | None = Field(None, gt=0, strict=True)
    merge: ClassGroups = Field(default_factory=dict)


class WorldTable(ScenarioTable):
    """The keys from `world` to `labels` are checked where shots are planned."""

    world: str
    settings: dict[str, Any] = Field(default_factory=dict)
    domains: Annotated[tuple[Any, ...], BeforeValidator(listed)] = Field(("clear",), min_length=1)
    camera: dict[str, Any] = Field(default_factory=dict)
    renderer: str = "fast"
    labels: str = "filled"
    scenes: int = Field(8, ge=1, le=MAX_SCENES, strict=True)
    frames: int = Field(12, ge=1, le=100_000, strict=True)
    every_s: float = Field(2.0, gt=0, le=60, strict=True)


class DataTable(ScenarioTable):
    data: str
    format: str | None = None


class SuiteTable(Settings):
    description: str = ""
    models: Texts = ()
    devices: Texts = ("host",)
    seed: int = Field(0, ge=0, strict=True)
    scenario: tuple[dict[str, Any], ...] = Field(min_length=1)
    gate: tuple[Gate, ...] = ()

    @field_validator("scenario", "gate", mode="before")
    @classmethod
    def _is_a_list_of_tables(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, list):
            raise ValueError(f"start each one with [[{info.field_name}]], in double brackets")
        return value
