"""These are the parameters that `match` fits, and the values that it tries for each."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from simeval.core import catalog
from simeval.worlds.generator import find_generator
from simeval.worlds.world import World

Table = Literal["settings", "conditions", "camera", "turf"]


@dataclass(frozen=True)
class Number:
    """A number is tried from `low` to `high`: evenly, or with `is_log` by its ratios."""

    table: Table
    key: str
    low: float
    high: float
    is_log: bool = False

    def value(self, position: float) -> float:
        """Return the value at a position from 0 to 1 along its span. One beyond either end counts as that end."""
        position = min(max(position, 0), 1)
        if self.is_log:
            exact = self.low * (self.high / self.low) ** position
        else:
            exact = self.low + (self.high - self.low) * position
        is_whole = isinstance(self.low, int) and isinstance(self.high, int)
        return round(exact) if is_whole else round(float(f"{exact:.3g}"), 3)


@dataclass(frozen=True)
class Choice:
    """A choice is one of a few options."""

    table: Table
    key: str
    options: tuple[Any, ...]


Parameter = Number | Choice

_SETTINGS_NUMBERS = (
    Number("settings", "soil_brightness", 0.4, 2.0, is_log=True),
    Number("settings", "soil_warmth", -0.7, 0.9),
    Number("settings", "grass_brightness", 0.4, 2.0, is_log=True),
    Number("settings", "grass_warmth", -0.7, 0.9),
    Number("settings", "leaf_brightness", 0.4, 2.5, is_log=True),
    Number("settings", "leaf_warmth", -0.7, 0.9),
    Number("settings", "dryness", 0.0, 1.0),
    Number("settings", "grass_height_m", 0.04, 0.45, is_log=True),
    Number("settings", "width_m", 2.0, 10.0, is_log=True),
    Number("settings", "forest", 0.0, 1.0),
    Number("settings", "bushes", 0.0, 1.0),
    Number("settings", "verge_m", 0.2, 8.0, is_log=True),
    Number("settings", "weeds", 0.0, 1.0),
    Number("settings", "age_years", 3.0, 30.0, is_log=True),
    Number("settings", "vigour", 0.0, 1.0),
    Number("settings", "season_progress", 0.0, 1.0),
    Number("settings", "woods", 0.0, 1.0),
    Number("settings", "mountains_m", 30.0, 1200.0, is_log=True),
    Number("settings", "turf_wear", 0.0, 1.0),
    Number("settings", "line_wear", 0.0, 0.9),
    Number("settings", "crowd", 5, 300, is_log=True),
    Number("settings", "robots", 0, 6),
)
_SETTINGS_CHOICES = ("season", "surface", "form", "training", "floor", "under_vines", "venue")
# The turf's linear green, and its red and blue as fractions of that.
TURF = (
    Number("turf", "green", 0.05, 0.3, is_log=True),
    Number("turf", "red", 0.12, 0.9, is_log=True),
    Number("turf", "blue", 0.05, 0.7, is_log=True),
)
_PROCESSING = (
    Number("conditions", "exposure_bias_ev", -3.0, 2.0),
    Number("conditions", "white_balance_kelvin", 3800, 8500, is_log=True),
    Number("conditions", "tint", -1.0, 1.0),
    Number("conditions", "saturation", 0.5, 1.6),
    Number("conditions", "contrast", 0.6, 1.8),
    Number("conditions", "sharpening", 0.0, 1.5),
    Number("conditions", "vignetting", 0.0, 0.9),
    Number("conditions", "glare", 0.0, 0.2),
    Number("conditions", "defocus_deg", 0.0, 0.4),
)
_DAYLIGHT = (
    Number("conditions", "sun_lux", 1000, 100_000, is_log=True),
    Number("conditions", "sun_elevation_deg", 10.0, 70.0),
    Number("conditions", "cloud_cover", 0.0, 1.0),
    Number("conditions", "visibility_m", 300, 15_000, is_log=True),
    Number("conditions", "wetness", 0.0, 1.0),
)
_LAMPLIGHT = (Number("conditions", "lamp_unevenness", 0.0, 0.8),)
_OUTDOOR_MOUNT = (Number("camera", "height_m", 0.3, 2.6, is_log=True), Number("camera", "tilt_deg", -10.0, 30.0))
_INDOOR_MOUNT = (Number("camera", "height_m", 0.4, 1.6, is_log=True), Number("camera", "tilt_deg", -15.0, 25.0))
# The field of view is a pinhole's. A fisheye takes the same focal length, so the two differ only toward the edges.
FIELD_OF_VIEW = Number("camera", "fov_deg", 35.0, 120.0)
LENS = Choice("camera", "lens", ("pinhole", "fisheye"))
_FACING = Choice("camera", "yaw_deg", (0, 90))  # along the rows, or at one
_LENS_KEYS = {"camera_info", "distortion", "lens", "fov_deg"}


def parameters_of(world: World, indoor: bool) -> list[Parameter]:
    """Return the parameters of a world that can be fitted, without those that the user's own files give."""
    generator = find_generator(world.generator) if isinstance(world.generator, str) else None
    fields = generator.settings.model_fields if generator else {}
    parameters: list[Parameter] = [each for each in _SETTINGS_NUMBERS if each.key in fields]
    parameters += [
        Choice("settings", key, get_args(fields[key].annotation)) for key in _SETTINGS_CHOICES if key in fields
    ]
    if "turf_colour" in fields and "turf_colour" not in world.given_at:
        parameters += TURF
    parameters += [*_PROCESSING, *(_LAMPLIGHT if indoor else _DAYLIGHT), *(_INDOOR_MOUNT if indoor else _OUTDOOR_MOUNT)]
    if not _LENS_KEYS & given_keys(world, "camera"):
        parameters += [FIELD_OF_VIEW, LENS]
    if "rows" in fields:
        parameters.append(_FACING)
    return [each for each in parameters if each.key not in given_keys(world, each.table)]


def given_keys(world: World, table: Table) -> set[str]:
    """Return the keys of one of a world's tables that do not come from a built-in preset."""
    if table == "settings":
        return set(world.given_at)
    presets = catalog.built_in("world").values()
    layers = {"camera": world.cameras, "conditions": world.conditions}.get(table, ())
    return {key for layer, origin in layers if origin.file not in presets for key in layer}
