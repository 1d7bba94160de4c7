"""This module turns values and distributions of the fitted parameters into the tables of a world file."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simeval.tools.match.distribution import Distribution
from simeval.tools.match.parameters import FIELD_OF_VIEW, LENS, TURF, Choice, Number, Parameter
from simeval.worlds.pitch.colours import colour_code

# The tables `settings`, `conditions` and `camera`.
Tables = dict[str, dict[str, Any]]

_HALF_RANGE = math.sqrt(3)  # in spreads, for an even distribution with a normal one's variance
_CHOICE_SLOTS = 5  # an option is listed once for each fifth of the probability that it has
_SURE_OF_FISHEYE = 0.8  # narrow lenses of both kinds look alike, and most cameras have a pinhole
_TURF_SHADES = (-1, 0, 1)  # in spreads


def tables_of(values: Mapping[Parameter, Any]) -> Tables:
    """Return the tables that give these values."""
    tables: Tables = {"settings": {}, "conditions": {}, "camera": {}}
    for parameter, value in values.items():
        if parameter not in TURF:
            tables[parameter.table][parameter.key] = value
    if values.get(LENS) == "fisheye":
        tables["camera"]["fov_deg"] = round(math.degrees(2 * math.tan(math.radians(values[FIELD_OF_VIEW] / 2))), 1)
    if TURF[0] in values:
        tables["settings"]["turf_colour"] = _turf_code(*(values[each] for each in TURF))
    return tables


def fitted_tables(distribution: Distribution) -> Tables:
    """Return the tables of a fitted world. A parameter that no image showed is left as the base world has it."""
    seen = [each for each in distribution.parameters if each in distribution.seen and each not in TURF]
    if FIELD_OF_VIEW in distribution.parameters and {FIELD_OF_VIEW, LENS} & distribution.seen:
        seen += [FIELD_OF_VIEW, LENS]
    tables = tables_of({each: _entry(distribution, each) for each in seen})
    if distribution.seen.intersection(TURF):
        green, red, blue = TURF
        centres = distribution.centres
        greens = [green.value(centres[green] + shade * distribution.spreads[green]) for shade in _TURF_SHADES]
        codes = [_turf_code(each, red.value(centres[red]), blue.value(centres[blue])) for each in greens]
        tables["settings"]["turf_colour"] = {"one_of": codes}
    return tables


def _entry(distribution: Distribution, parameter: Parameter) -> Any:
    if isinstance(parameter, Number):
        return _number_entry(parameter, distribution.centres[parameter], distribution.spreads[parameter])
    return _choice_entry(parameter, distribution.probabilities[parameter])


def _number_entry(number: Number, centre: float, spread: float) -> Any:
    """Return a range; or a constant for the camera, which is the same in every scene."""
    if number.table == "camera":
        return number.value(centre)
    return {"min": number.value(centre - _HALF_RANGE * spread), "max": number.value(centre + _HALF_RANGE * spread)}


def _choice_entry(choice: Choice, probabilities: np.ndarray) -> Any:
    if choice == LENS:
        return "fisheye" if probabilities[1] > _SURE_OF_FISHEYE else "pinhole"
    counts = np.round(probabilities * _CHOICE_SLOTS).astype(int)
    if choice.table == "camera" or np.count_nonzero(counts) < 2:
        return choice.options[probabilities.argmax()]
    return {"one_of": [option for option, count in zip(choice.options, counts, strict=True) for _ in range(count)]}


def _turf_code(green: float, red: float, blue: float) -> str:
    return colour_code(green * np.array([red, 1, blue]))
