"""These are the tables and keys of a training recipe."""

import re
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from simeval.core.labels import OFFROAD
from simeval.core.names import ClassGroups, ClassName, ClassNames
from simeval.core.settings import Settings

DDRNET = "ddrnet23-slim"
RIVALS = ("fast-scnn", "bisenet", "lps-net", "stdc")
DEFAULT_TEACHER = "timm/resnet18.a1_in1k"
MAX_BATCH_PIXELS = 64 * 1024 * 1024
_OFFROAD_NETWORKS = (DDRNET, *RIVALS)
_OFFROAD_STRIDE = 64  # the greatest total stride among them
_ROUNDING_TOLERANCE = 1e-9
_MINIMAL_NAME = re.compile(r"L([2-5])F([1-9]|1[0-6])M(1(?:\.\d{1,3})?|2)S([12])")
_UNET_NAME = re.compile(r"U[1-9][0-9]{0,2}(-[1-9][0-9]{0,2}){1,5}")

UnitInterval = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1000)]
CropSide = Annotated[int, Field(ge=32, le=4096)]
BatchSize = Annotated[int, Field(ge=2, le=1024)]
Zoom = Annotated[float, Field(ge=0.1, le=8)]


class MinimalShape(NamedTuple):
    """The shape of a minimal network is the four numbers in its name, as in L3F4M1.25S2."""

    layers: int
    filters: int
    multiplier: float
    stride: int

    @classmethod
    def named(cls, name: str) -> "MinimalShape":
        """Return the shape that a name stands for, or raise a `ValueError` that says how to write one."""
        parts = _MINIMAL_NAME.fullmatch(name)
        if not parts:
            raise ValueError(
                f'give {", ".join(_OFFROAD_NETWORKS)}; a name like "U8-16-24-32", of 2 to 6 widths under 1000; '
                'or a name like "L3F4M1.25S2": L 2 to 5, F 1 to 16, M 1 to 2, S 1 or 2'
            )
        return cls(int(parts[1]), int(parts[2]), float(parts[3]), int(parts[4]))


# L4 with S2 has a total stride of 128, which does not divide 480.
PAPER_NETWORKS = tuple(
    f"L{layers}F{filters}M{multiplier}S{stride}"
    for layers, stride in ((3, 2), (3, 1), (4, 1))
    for filters in (3, 4, 5)
    for multiplier in (1.25, 1.5, 2)
)


def _check_network_name(name: str) -> str:
    if name not in _OFFROAD_NETWORKS and not _UNET_NAME.fullmatch(name):
        MinimalShape.named(name)
    return name


class NetworkSettings(Settings):
    """The `[network]` table names the architecture, its classes and its optional modules."""

    name: Annotated[str, AfterValidator(_check_network_name)] = DDRNET
    classes: Annotated[ClassNames, Field(min_length=2)] = OFFROAD
    covers: ClassGroups = Field(default_factory=dict)
    thresholds: ClassNames = ()
    input_size: tuple[CropSide, CropSide] | None = None
    san: bool = False
    cbam: bool = False
    local_contrast: bool = False
    decoder_relu: bool = False

    @property
    def is_minimal(self) -> bool:
        """Say whether it is one of the small networks for RoboCup, and not an off-road one."""
        return self.name not in _OFFROAD_NETWORKS

    @property
    def is_from_robocup_paper(self) -> bool:
        """Say whether it is of the RoboCup paper's family, as L3F4M1.25S2 is."""
        return bool(_MINIMAL_NAME.fullmatch(self.name))

    @property
    def modules(self) -> tuple[str, ...]:
        """Return the keys of the optional modules that it has."""
        return tuple(key for key in ("san", "cbam", "local_contrast") if getattr(self, key))

    @property
    def unet_widths(self) -> list[int]:
        """Return the widths in a U-Net's name, such as U8-16-24-32. Another network has none."""
        return [int(width) for width in self.name[1:].split("-")] if _UNET_NAME.fullmatch(self.name) else []

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        supported = {
            "san": self.name == DDRNET,
            "cbam": self.name == DDRNET,
            "local_contrast": self.name == DDRNET,
            "decoder_relu": self.is_from_robocup_paper,
            "thresholds": self.is_minimal,
        }
        for key, is_supported in supported.items():
            if getattr(self, key) and not is_supported:
                raise ValueError(f"remove {key}, which {self.name} does not have")
        if unknown := [name for name in (*self.thresholds, *self.covers) if name not in self.classes]:
            raise ValueError(f"add {unknown[0]!r} to classes, or remove it from thresholds and covers")
        if len(self.thresholds) == len(self.classes):
            raise ValueError("leave one class without a threshold, for the pixels that pass none")
        return self


class WorldSourceSettings(Settings):
    """A `[[source]]` table with `world` says which scenes are rendered for each split."""

    world: str
    domains: tuple[str | dict[str, Any], ...] = Field(default=("clear",), min_length=1)
    domains_per_scene: int = Field(default=1, ge=1, le=16)
    scenes: int = Field(default=100, ge=1, le=100_000)
    validation_scenes: int = Field(default=6, ge=0, le=1000)
    test_scenes: int = Field(default=6, ge=0, le=1000)
    frames: int = Field(default=16, ge=1, le=1000)
    every_s: float = Field(default=3, gt=0, le=600)
    settings: dict[str, Any] = Field(default={})
    camera: dict[str, Any] = Field(default={})
    weight: float = Field(default=1, gt=0, le=1000)


class DataSourceSettings(Settings):
    """A `[[source]]` table with `data` names a data set, and its ratio of training, validation and test images."""

    data: str
    images: str | None = None
    masks: str | None = None
    format: str | None = None
    classes: str | None = None
    group: str | None = None
    exclude: tuple[str, ...] = ()
    split: tuple[Annotated[float, Field(gt=0, le=1000)], Weight, Weight] = (6, 2, 2)
    weight: float = Field(default=1, gt=0, le=1000)


class SamplingSettings(Settings):
    """The `[sampling]` table sets the size of batches and crops, and where crops are placed."""

    batch: BatchSize = 16
    crop: tuple[CropSide, CropSide] = (256, 256)
    last_share: UnitInterval = 0
    last_batch: BatchSize = 4
    last_crop: tuple[CropSide, CropSide] = (512, 384)
    rare_classes: bool = False
    rare_share: UnitInterval = 1
    temperature: float = Field(default=0.01, gt=0)
    focus: dict[ClassName, UnitInterval] = Field(default={})

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if sum(self.focus.values()) > 1 + _ROUNDING_TOLERANCE:
            raise ValueError("give fractions in focus that add up to 1 or less")
        for count, (width, height) in ((self.batch, self.crop), (self.last_batch, self.last_crop)):
            if count * width * height > MAX_BATCH_PIXELS:
                raise ValueError(f"give a batch of at most {MAX_BATCH_PIXELS:,} pixels")
        return self


class AugmentSettings(Settings):
    """The `[augment]` table sets the geometric and photometric augmentation of each crop."""

    flip: bool = True
    zoom: tuple[Zoom, Zoom] = (1, 1)
    resize: bool = False
    shift: float = Field(default=0, ge=0, le=0.5)
    rotate_deg: float = Field(default=0, ge=0, le=180)
    equalise: UnitInterval = 0
    recolour: UnitInterval = 0
    clutter: UnitInterval = 0
    shade: UnitInterval = 0
    blur: UnitInterval = 0
    noise: UnitInterval = 0
    jpeg: UnitInterval = 0


class LossSettings(Settings):
    """The `[loss]` table sets the focal loss, the weights of the other terms, and the stride of the pixels used."""

    gamma: float = Field(default=2, ge=0, le=10)
    alpha: Weight = 1
    jaccard: Weight = 0
    auxiliary: Weight = 0.4
    san: Weight = 0.1
    saw: Weight = 0.1
    stride: int = Field(default=1, ge=1, le=8)


class OptimizerSettings(Settings):
    """The `[optimiser]` table sets the optimiser and its learning rate schedule."""

    kind: Literal["sgd", "adamw", "muon"] = "sgd"
    rate: float = Field(default=0.01, gt=0, le=10)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: UnitInterval = 0.0005
    schedule: Literal["polynomial", "inverse-time"] = "polynomial"
    power: float = Field(default=0.9, ge=0, le=10)
    decay: UnitInterval = 0.004
    warm_up: UnitInterval = 0
    freeze: UnitInterval = 0
    freeze_statistics: bool = False


class DistillationSettings(Settings):
    """The `[distillation]` table says for how many `steps` the network first learns the features of a `teacher`."""

    teacher: str = Field(default=DEFAULT_TEACHER, min_length=1)
    steps: int = Field(default=0, ge=0, le=100_000_000)

    @model_validator(mode="after")
    def _check_steps(self) -> Self:
        if "teacher" in self.model_fields_set and "steps" not in self.model_fields_set:
            raise ValueError("give steps too, since there is no distillation without them")
        return self


class Recipe(Settings):
    """A recipe says how to train one network. Its `source` tables are checked later, when the frames are planned."""

    description: str = ""
    steps: int = Field(ge=1, le=100_000_000)
    minutes: float | None = Field(default=None, gt=0, le=1_000_000)
    seed: int = Field(default=0, ge=0, lt=2**32)
    start: str | None = None
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    distillation: DistillationSettings = Field(default_factory=DistillationSettings)
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    sampling: SamplingSettings = Field(default_factory=SamplingSettings)
    augment: AugmentSettings = Field(default_factory=AugmentSettings)
    loss: LossSettings = Field(default_factory=LossSettings)
    optimiser: OptimizerSettings = Field(default_factory=OptimizerSettings)
    source: tuple[dict[str, Any], ...] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        # oneDNN's bf16 gradient of a strided convolution is NaN where the features are one pixel wide.
        if not self.network.is_minimal and min(*self.sampling.crop, *self.sampling.last_crop) < _OFFROAD_STRIDE:
            raise ValueError(
                f"give sampling.crop and last_crop sides of {_OFFROAD_STRIDE} or more, which {self.network.name} needs"
            )
        if self.augment.resize and not self.network.input_size:
            raise ValueError("give network.input_size, which augment.resize brings images to")
        if self.network.is_from_robocup_paper and self.loss.stride % 2 == 0:
            raise ValueError("give an odd loss.stride: an even one would train only one phase of the last upsampling")
        return self

    @model_validator(mode="after")
    def _check_distillation(self) -> Self:
        if self.distillation.steps and self.network.name != DDRNET:
            raise ValueError(f"remove distillation, which only {DDRNET} has")
        if self.distillation.steps and self.start:
            raise ValueError("give start or distillation.steps, since either would replace the other's weights")
        return self
