"""These are the tables of a `model.toml`: `[input]`, `[output]`, `[detections]`, `[track]` and `[[trained_on]]`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from simeval.core.names import ClassName, ClassNames, as_list
from simeval.core.settings import Settings

# These are for RGB in 0..1.
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

_MAX_UNIT_RANGE_VALUE = 2  # a larger mean or std must have been meant for pixels of 0..255


def _check_against_range(value: float, info: ValidationInfo) -> float:
    if info.data.get("range") == "0..1" and abs(value) > _MAX_UNIT_RANGE_VALUE:
        raise ValueError('pixels are scaled to 0..1 first, so divide it by 255, or give range = "0..255"')
    if info.data.get("range") == "0..255" and 0 < value < 1:
        raise ValueError('pixels run to 255, so multiply it by 255, or give range = "0..1"')
    return value


def _for_each_channel(value: Any) -> Any:
    values = list(value) if isinstance(value, list | tuple) else [value]
    if len(values) not in (1, 3):
        raise ValueError("give one number, or one for each of three channels")
    return values * 3 if len(values) == 1 else values


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _check_two_sides(value: Any) -> Any:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError("give [width, height]")
    return value


InputSide = Annotated[int, Field(strict=True, ge=1, le=8192)]
Mean = Annotated[float, Field(strict=True), AfterValidator(_check_against_range)]
Std = Annotated[Mean, Field(gt=0)]
Layout = Literal["channels-first", "channels-last"]


class Input(Settings):
    """The `[input]` table says how an image is resized and normalised for the network."""

    size: Annotated[tuple[InputSide, InputSide], BeforeValidator(_check_two_sides)] | None = None
    channels: Annotated[Literal["rgb", "bgr", "grey"], BeforeValidator(_lower)] = "rgb"
    range: Literal["0..1", "0..255"] = "0..1"
    mean: Annotated[tuple[Mean, Mean, Mean], BeforeValidator(_for_each_channel)] = (0.0, 0.0, 0.0)
    std: Annotated[tuple[Std, Std, Std], BeforeValidator(_for_each_channel)] = (1.0, 1.0, 1.0)
    resize: Literal["linear", "area", "cubic", "nearest"] = "linear"
    fit: Literal["stretch", "letterbox", "letterbox-top-left"] = "stretch"
    pad: int = Field(default=0, ge=0, le=255, strict=True)
    layout: Layout | None = None

    @model_validator(mode="after")
    def _check_pad(self) -> Self:
        if self.pad and self.fit == "stretch":
            raise ValueError('with pad, give fit = "letterbox"')
        return self


class Output(Settings):
    """The `[output]` table says which output holds the mask, and how its values become classes."""

    name: str | None = None
    values: Literal["logits", "probabilities", "ids"] | None = None
    layout: Layout | None = None
    ignore: int | None = Field(default=None, strict=True)
    threshold: float | None = Field(default=None, strict=True)
    thresholds: dict[ClassName, Annotated[float, Field(strict=True, ge=0, le=1)]] = Field(default_factory=dict)
    multilabel: bool | None = Field(default=None, strict=True)

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if self.threshold is not None and (self.thresholds or self.values or self.ignore is not None):
            raise ValueError("threshold cuts one channel in its own units, so give no thresholds, values or ignore")
        if self.ignore is not None and self.values not in (None, "ids"):
            raise ValueError("ignore is for class ids; remove it, or values")
        if self.thresholds and (self.values == "ids" or self.ignore is not None):
            raise ValueError("class ids have no scores; remove thresholds")
        if self.multilabel and (self.values == "ids" or self.ignore is not None or self.threshold is not None):
            raise ValueError("multilabel is for a score of each class, so give no threshold, ignore or ids")
        return self


class Detector(Settings):
    """The `[detections]` table says how a detector's outputs become objects."""

    format: Literal["yolov8", "yolov5", "end-to-end", "yoeo"]
    classes: ClassNames = ()
    name: str | None = None
    prototypes: str | None = None
    confidence: float = Field(default=0.25, ge=0, lt=1, strict=True)
    nms_iou: float = Field(default=0.7, gt=0, le=1, strict=True)
    box_units: Literal["pixels", "fractions"] = "pixels"

    @model_validator(mode="after")
    def _check_keys_for_format(self) -> Self:
        if self.format == "yoeo" and not self.classes:
            raise ValueError("add classes, which are those of YOEO's boxes; the file's own are its segmentation's")
        if self.format == "yoeo" and self.prototypes:
            raise ValueError("YOEO has no mask prototypes; remove prototypes")
        if self.format != "yoeo" and self.classes:
            raise ValueError("only YOEO has a second list of classes; give them as the file's own classes")
        if self.format == "end-to-end" and "nms_iou" in self.model_fields_set:
            raise ValueError("an end-to-end export needs no suppression; remove nms_iou")
        return self


class Track(Settings):
    """The `[track]` table turns on ball tracking, and sets its crop and the radius above which frames are halved."""

    crop_px: int = Field(160, ge=32, le=8192)
    shrink_above_px: float = Field(40, gt=0)


class TrainedOn(Settings):
    """A `[[trained_on]]` table names one source of the model's training data.

    That is a world in some domains, with its first and last seed; or a data set, by the name that results give it. With
    `thresholds_only`, the weights did not learn from it, and it says nothing of what they did learn from.
    """

    world: str | None = None
    domains: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ("clear",)
    seeds: tuple[int, int] | None = None
    data: str | None = None
    thresholds_only: bool = Field(default=False, strict=True)

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if (self.world is None) == (self.data is None):
            raise ValueError('give either world = "NAME" or data = "NAME"')
        return self
