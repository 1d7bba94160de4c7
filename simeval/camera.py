"""The robot's camera: its lens, rate and mount, from a field of view or a ROS `camera_info` file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from pydantic import Field

from simeval.errors import InputError, Origin
from simeval.lens import Lens
from simeval.settings import Settings, read_text, validate

Side = Annotated[int, Field(ge=16, le=4096)]
_Number = Annotated[float, Field(ge=-1e6, le=1e6)]
_OPTICS = ("lens", "fov_deg", "distortion")
_COEFFICIENT_COUNTS = {"plumb_bob": (0, 4, 5), "rational_polynomial": (8,), "equidistant": (4,), "fisheye": (4,)}


@dataclass(frozen=True)
class Camera:
    lens: Lens
    fps: float
    height_m: float
    tilt_deg: float


class _CameraTable(Settings):
    size: tuple[Side, Side] | None = None
    lens: Literal["pinhole", "fisheye"] = "pinhole"
    fov_deg: float = Field(70, ge=5, le=220)
    distortion: tuple[_Number, ...] = Field((), max_length=8)
    camera_info: str | None = None
    fps: float = Field(30, ge=1, le=240)
    height_m: float = Field(0.9, ge=0.1, le=5)
    tilt_deg: float = Field(8, ge=-45, le=90)


def load_camera(tables: Sequence[tuple[Mapping[str, Any], Origin]]) -> Camera:
    """Later tables override earlier ones. A calibration file and a lens given by numbers replace one another."""
    merged: dict[str, Any] = {}
    optics_origin = Origin()
    for table, origin in tables:
        validate(_CameraTable, dict(table), origin)
        by_numbers = [key for key in _OPTICS if key in table]
        if "camera_info" in table and by_numbers:
            raise origin.error(f"has both camera_info and {by_numbers[0]}; the file holds the lens, so remove one")
        if by_numbers or "camera_info" in table:
            optics_origin = origin
            merged.pop("camera_info", None)
        if "camera_info" in table or table.get("lens", merged.get("lens")) != merged.get("lens"):
            merged.pop("distortion", None)
        merged |= table
    given = _CameraTable(**merged)
    if given.camera_info:
        lens = _resized(read_camera_info(optics_origin.folder / given.camera_info), given.size, optics_origin)
    else:
        lens = _from_numbers(given, optics_origin)
    return Camera(lens, given.fps, given.height_m, given.tilt_deg)


def _from_numbers(given: _CameraTable, origin: Origin) -> Lens:
    fisheye = given.lens == "fisheye"
    if given.fov_deg > 150 and not fisheye:
        raise origin.at("fov_deg").error(f'is {given.fov_deg:g}; give at most 150, or add lens = "fisheye"')
    if fisheye and len(given.distortion) > 4:
        raise origin.at("distortion").error(f"has {len(given.distortion)} numbers; give a fisheye's k1 to k4")
    lens = Lens.from_fov(given.size or (640, 480), given.fov_deg, fisheye, given.distortion)
    if np.radians(given.fov_deg / 2) > lens.widest_angle:
        widest = 2 * np.degrees(lens.widest_angle)
        raise origin.at("distortion").error(
            f"folds the image back at {widest:.0f} degrees; narrow fov_deg, or weaken it"
        )
    return lens


def _resized(lens: Lens, size: tuple[int, int] | None, origin: Origin) -> Lens:
    if size is None:
        return lens
    factors = np.divide(size, lens.size)
    if abs(factors[0] / factors[1] - 1) > 0.01:
        raise origin.at("camera_info").error(
            f"is for {lens.size[0]}x{lens.size[1]}, which {size[0]}x{size[1]} would stretch; keep its proportions"
        )
    focal, centre = (factors * lens.focal_px).tolist(), (np.add(lens.centre_px, 0.5) * factors - 0.5).tolist()
    return replace(lens, size=size, focal_px=tuple(focal), centre_px=tuple(centre))


class _Calibration(Settings):
    image_width: Side
    image_height: Side
    camera_matrix: tuple[_Number, ...] = Field(min_length=9, max_length=9)
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant", "fisheye"] = "plumb_bob"
    distortion_coefficients: tuple[_Number, ...] = ()


_MESSAGE_KEYS = {"width": "image_width", "height": "image_height", "k": "camera_matrix", "d": "distortion_coefficients"}


def read_camera_info(path: Path) -> Lens:
    """The raw image's lens, from a file of ROS's `camera_calibration` or from an echoed `CameraInfo` message."""
    text = read_text(path)
    try:
        document = next(yaml.safe_load_all(text), None)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid YAML: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: is not a camera_info file; give the YAML that ROS's camera_calibration writes")
    table = {
        _MESSAGE_KEYS.get(str(key).lower(), key): value.get("data") if isinstance(value, dict) else value
        for key, value in document.items()
    }
    given = validate(_Calibration, {key: table[key] for key in _Calibration.model_fields if key in table}, Origin(path))
    fx, skew, cx, _, fy, cy = given.camera_matrix[:6]
    if min(fx, fy) < 1 or skew:
        raise Origin(path, "camera_matrix").error("needs focal lengths in pixels and no skew; calibrate the camera")
    counts = _COEFFICIENT_COUNTS[given.distortion_model]
    if len(given.distortion_coefficients) not in counts:
        raise Origin(path, "distortion_coefficients").error(
            f"has {len(given.distortion_coefficients)} numbers; give {counts[-1]} for {given.distortion_model}"
        )
    fisheye = given.distortion_model in ("equidistant", "fisheye")
    lens = Lens((given.image_width, given.image_height), (fx, fy), (cx, cy), fisheye, given.distortion_coefficients)
    near_middle = np.multiply(lens.size, [(0.45, 0.45), (0.45, 0.55), (0.55, 0.45), (0.55, 0.55)])
    if not lens.rays(near_middle).any(1).all():
        raise InputError(f"{path}: its distortion folds back even in the middle of the image; calibrate the camera")
    return lens
