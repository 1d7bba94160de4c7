"""A model card holds the keys of a `model.toml`."""

import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from simeval.core.class_sets import CLASS_SETS
from simeval.core.labels import BACKGROUND
from simeval.core.names import MAX_CLASSES, ClassGroups, ClassNames, Name, repeated
from simeval.core.settings import Settings
from simeval.core.spelling import respelled
from simeval.errors import suggest
from simeval.models.named_classes import expand_class_set
from simeval.models.ros.settings import SegmenterSettings
from simeval.models.tables import Detector, Input, InputSide, Output, Track, TrainedOn

__all__ = ["CODE_FILE", "TRACKED_CLASSES", "InputSide", "ModelCard", "TrainedOn"]

# This matches FILE.py:NAME, in groups 1 and 2, or FILE.pt2, in group 3.
CODE_FILE = re.compile(r"(.+\.py):(\w+)|(.+\.pt2)", re.IGNORECASE)
TRACKED_CLASSES = ("ball", "background")
_COMMON_KEYS = {"name", "description", "kind"}
_NETWORK_KEYS = {"covers", "maps", "input", "output", "track", "trained_on"}
# For each kind of model: the keys that it needs, and those that it may also have.
_KEYS_BY_KIND = {
    "onnx": ({"file", "classes"}, {*_NETWORK_KEYS, "detections"}),
    "python": ({"file", "classes"}, {*_NETWORK_KEYS, "depends_on"}),
    "lookup": ({"file", "classes"}, {"covers", "maps", "track", "trained_on"}),
    "ros": ({"ros", "classes"}, {*_NETWORK_KEYS, "depends_on"} - {"track"}),
    "oracle": (set(), {"classes"}),
    "constant": (set(), set()),
}


class ModelCard(Settings):
    """A model card names a model's file and classes, and says how to feed it and how to read its output."""

    name: Name | None = None
    description: str = ""
    kind: Literal["onnx", "python", "lookup", "ros", "oracle", "constant"] = "onnx"
    file: str = ""
    depends_on: tuple[str, ...] | None = None
    classes: ClassNames = ()
    covers: ClassGroups = Field(default_factory=dict)
    maps: ClassGroups = Field(default_factory=dict)
    input: Input = Field(default_factory=Input)
    output: Output = Field(default_factory=Output)
    detections: Detector | None = None
    track: Track | None = None
    ros: SegmenterSettings | None = None
    trained_on: tuple[TrainedOn, ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _add_implied_keys(cls, table: Any) -> Any:
        """Infer the kind from a Python file or a `[ros]` table, and expand the name of a class set."""
        if not isinstance(table, dict):
            return table
        if CODE_FILE.fullmatch(str(table.get("file"))):
            table = {"kind": "python"} | table
        if "ros" in table:
            table = {"kind": "ros"} | table
        return expand_class_set(table)

    @field_validator("classes", mode="before")
    @classmethod
    def _check_classes_are_a_list(cls, classes: Any) -> Any:
        if isinstance(classes, str):
            raise ValueError(f"give a list in square brackets, or a class set: {suggest(classes, CLASS_SETS)}")
        if isinstance(classes, set | frozenset | dict):
            raise ValueError("give a list, in the order of the output's channels")
        return classes

    @model_validator(mode="after")
    def _check_keys_for_kind(self) -> Self:
        needed, optional = _KEYS_BY_KIND[self.kind]
        if missing := [key for key in sorted(needed) if not getattr(self, key)]:
            raise ValueError(f"add {' and '.join(missing)}, which a model of kind {self.kind!r} needs")
        if unused := self.model_fields_set - needed - optional - _COMMON_KEYS:
            raise ValueError(f"remove {' and '.join(sorted(unused))}, which a model of kind {self.kind!r} does not use")
        if self.kind == "oracle" and "classes" in self.model_fields_set:
            names = respelled(self.classes, (BACKGROUND,))
            if BACKGROUND not in names or len(names) < 2:
                raise ValueError('name the classes to keep, and background for the rest: ["background", "alley"]')
        if "classes" in needed and len(self.mapped_classes) < 2:
            raise ValueError('name at least two classes, such as ["background", "ball"]')
        return self

    @model_validator(mode="after")
    def _check_output_against_classes(self) -> Self:
        if self.output.threshold is not None and len(self.classes) != 2:
            raise ValueError("with output.threshold, name two classes: the one below it and the one above")
        if not self.output.multilabel and self.output.thresholds and set(self.classes) <= set(self.output.thresholds):
            raise ValueError("with output.thresholds, leave at least one class without one")
        if self.output.ignore in range(len(self.classes)):
            raise ValueError('output.ignore is the id of a class; remove it, and call that class "void"')
        return self

    @model_validator(mode="after")
    def _check_detections(self) -> Self:
        if not self.detections:
            return self
        if self.track:
            raise ValueError("a detector runs on the whole frame; remove [track]")
        if self.detections.format != "yoeo" and self.output.model_fields_set:
            raise ValueError("a detector's mask is painted from its objects; remove [output]")
        if self.output.multilabel or self.output.ignore is not None:
            raise ValueError("with [detections], give neither output.multilabel nor output.ignore")
        if twice := repeated(self.named_classes):
            raise ValueError(
                f"{twice!r} is in both classes and detections.classes; keep it with the head that gives it"
            )
        if len(self.named_classes) > MAX_CLASSES:
            raise ValueError(f"classes and detections.classes name over {MAX_CLASSES} together; give fewer")
        return self

    @model_validator(mode="after")
    def _check_pixel_values(self) -> Self:
        if self.ros and self.ros.values and (len(self.ros.values) != len(self.classes) or self.output.model_fields_set):
            raise ValueError(
                f"in ros.values, give a value for each of the {len(self.classes)} classes, and no [output]"
            )
        return self

    @model_validator(mode="after")
    def _check_tracking(self) -> Self:
        if not self.track:
            return self
        has_tracked_classes = set(TRACKED_CLASSES) <= set(respelled(self.mapped_classes, TRACKED_CLASSES))
        if self.input.size or not has_tracked_classes:
            raise ValueError("with [track], name the classes ball and background, and give no input.size")
        return self

    @model_validator(mode="after")
    def _check_class_references(self) -> Self:
        mapped = [name for members in self.maps.values() for name in members]
        for table, names, known in (
            ("maps", mapped, self.named_classes),
            ("covers", self.covers, self.mapped_classes),
            ("output.thresholds", self.output.thresholds, self.classes),
        ):
            for name in names:
                if name not in known:
                    raise ValueError(f"[{table}] names {name!r}, which the model does not give; {suggest(name, known)}")
        return self

    @property
    def training_worlds(self) -> tuple[str, ...]:
        """Return the worlds that its weights have learnt from."""
        learnt = [source.world for source in self.trained_on or () if source.world and not source.thresholds_only]
        return tuple(dict.fromkeys(learnt))

    def has_seen(self, subject: str, domain: str) -> bool | None:
        """Say whether it was trained on this data set, or on this world in this domain. None means unknown."""
        if self.trained_on is None:
            return None
        for source in self.trained_on:
            if subject == source.data or (subject == source.world and domain in source.domains):
                return True
        if self.trained_on and all(source.thresholds_only for source in self.trained_on):
            return None
        return False

    @property
    def computes(self) -> bool:
        """Say whether it reads images, as all but the reference models do."""
        return bool(self.file or self.ros)

    @property
    def named_classes(self) -> tuple[str, ...]:
        """Return the classes that its outputs give, before `[maps]`. Those of YOEO's boxes come last."""
        return (*self.classes, *self.detections.classes) if self.detections else self.classes

    @property
    def needs_background(self) -> bool:
        """Say whether its outputs leave pixels unclaimed, as a detector's and separate sigmoids do."""
        return self.detections.format != "yoeo" if self.detections else bool(self.output.multilabel)

    @property
    def plain_classes(self) -> tuple[str, ...]:
        """Return the true classes that it speaks of: its own, with those in `[covers]` replaced by what they cover."""
        return tuple(member for name in self.mapped_classes for member in self.covers.get(name, [name]))

    @property
    def mapped_classes(self) -> tuple[str, ...]:
        """Return the name of each index in its masks, after `[maps]`.

        The id `output.ignore` comes last, as void; and so does background, for a model that needs it and names none.
        """
        targets = {member: target for target, members in self.maps.items() for member in members}
        names = tuple(targets.get(name, name) for name in self.named_classes)
        if self.needs_background and BACKGROUND not in respelled(names, [BACKGROUND]):
            return (*names, BACKGROUND)
        return names if self.output.ignore is None else (*names, "void")
