"""The keys of a `model.toml`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from simeval.errors import suggest
from simeval.names import ClassGroups, ClassName, ClassNames, Name
from simeval.settings import Settings


def _unit_scale(value: float) -> float:
    if abs(value) > 2:
        raise ValueError("pixels are scaled to 0..1 first, so divide it by 255")
    return value


Side = Annotated[int, Field(strict=True, ge=1, le=8192)]
Mean = Annotated[float, AfterValidator(_unit_scale)]
Std = Annotated[float, Field(gt=0), AfterValidator(_unit_scale)]


class Input(Settings):
    size: tuple[Side, Side] | None = None
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[Mean, Mean, Mean] = (0.0, 0.0, 0.0)
    std: tuple[Std, Std, Std] = (1.0, 1.0, 1.0)
    resize: Literal["linear", "area", "cubic", "nearest"] = "linear"


class Output(Settings):
    name: str | None = None
    threshold: float | None = None
    thresholds: dict[ClassName, float] = Field(default_factory=dict)


class Track(Settings):
    crop_px: int = Field(160, ge=32, le=8192)
    shrink_above_px: float = Field(40, gt=0)


class Experience(Settings):
    """A world under some domains, with its first and last seed; or a data set, by the name that results give it."""

    world: str | None = None
    domains: tuple[str, ...] = ("clear",)
    seeds: tuple[int, int] | None = None
    data: str | None = None

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.world is None) == (self.data is None):
            raise ValueError('give either world = "NAME" or data = "NAME"')
        return self


# For each kind of model: the keys that it needs, and those that it may also have.
_KEYS = {
    "onnx": ({"file", "classes"}, {"covers", "maps", "input", "output", "track", "trained_on"}),
    "lookup": ({"file", "classes"}, {"covers", "maps", "track", "trained_on"}),
    "oracle": (set(), set()),
    "constant": (set(), set()),
}


class ModelCard(Settings):
    name: Name | None = None
    description: str = ""
    kind: Literal["onnx", "lookup", "oracle", "constant"] = "onnx"
    file: str = ""
    classes: ClassNames = ()
    covers: ClassGroups = Field(default_factory=dict)
    maps: ClassGroups = Field(default_factory=dict)
    input: Input = Field(default_factory=Input)
    output: Output = Field(default_factory=Output)
    track: Track | None = None
    trained_on: tuple[Experience, ...] | None = None

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        needed, optional = _KEYS[self.kind]
        if missing := [key for key in sorted(needed) if not getattr(self, key)]:
            raise ValueError(f"add {' and '.join(missing)}, which a model of kind {self.kind!r} needs")
        if unused := self.model_fields_set - needed - optional - {"name", "description", "kind"}:
            raise ValueError(f"remove {' and '.join(sorted(unused))}, which a model of kind {self.kind!r} does not use")
        if needed and len(self.classes) < 2:
            raise ValueError('name at least two classes, such as ["background", "ball"]')
        if self.output.threshold is not None and len(self.classes) != 2:
            raise ValueError("with output.threshold, name two classes: the one below it and the one above")
        if self.output.thresholds and (
            self.output.threshold is not None or set(self.classes) <= {*self.output.thresholds}
        ):
            raise ValueError(
                "with output.thresholds, give no output.threshold, and leave at least one class without one"
            )
        if self.track and (self.input.size or not {"ball", "background"} <= set(self.mapped_classes)):
            raise ValueError("with [track], name the classes ball and background, and give no input.size")
        return self

    @model_validator(mode="after")
    def _groups_name_its_classes(self) -> Self:
        mapped = [name for members in self.maps.values() for name in members]
        for table, names, known in (
            ("maps", mapped, self.classes),
            ("covers", self.covers, self.mapped_classes),
            ("output.thresholds", self.output.thresholds, self.classes),
        ):
            for name in names:
                if name not in known:
                    raise ValueError(f"[{table}] names {name!r}, which the model does not give; {suggest(name, known)}")
        return self

    def has_seen(self, subject: str, domain: str) -> bool | None:
        """Whether it trained on this data set, or on this world under this domain. None where it does not say."""
        if self.trained_on is None:
            return None
        return any(
            subject == each.data or (subject == each.world and domain in each.domains) for each in self.trained_on
        )

    @property
    def mapped_classes(self) -> tuple[str, ...]:
        """What each output channel is called after `[maps]`."""
        targets = {member: target for target, members in self.maps.items() for member in members}
        return tuple(targets.get(name, name) for name in self.classes)
