"""The vineyard: rows of trained vines, with a robot that drives down one alley and back up another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from simeval.core.seeding import Rng, random_stream
from simeval.worlds import countryside, plantation
from simeval.worlds.countryside import Palette
from simeval.worlds.generator import WorldGenerator
from simeval.worlds.mountains import raise_mountains
from simeval.worlds.plantation import Pond, loop_through
from simeval.worlds.route import Loop
from simeval.worlds.rows import Rows
from simeval.worlds.scene import Scene
from simeval.worlds.site import Site
from simeval.worlds.vineyard.floor import lay_floor
from simeval.worlds.vineyard.planting import plant_spacing_m, plant_vines, sample_habit
from simeval.worlds.vineyard.settings import USUAL_SIZES, VineyardSettings
from simeval.worlds.vineyard.trellis import put_up_trellis

__all__ = ["Pond", "Rows", "VineyardSettings", "lay_out", "loop_through", "plant_spacing_m", "sample_rows"]

# Across a slope the robot's mast leans into the lower row, so it keeps uphill by this times the slope's sine,
_UPHILL_M = 0.7
_MIN_OFF_ROW_M = 0.52  # but comes no nearer than this to the upper row
_PICKERS = ("person", "stooping", "kneeling", "lying")
_OBSTACLES = (*_PICKERS, *["grape crates", "small log", "stone"] * 2, "bucket", "barrel", "ladder")
_LUSH = np.array([1.4, 1.5, 0.5])  # the colour of the lushest sward, as a multiple of a meadow's
_SOILS = ((0.3, 0.17, 0.11), (0.4, 0.35, 0.27), (0.13, 0.1, 0.08), (0.27, 0.19, 0.16))  # red, chalk, loam and clay


def build(settings: VineyardSettings, seed: int) -> Scene:
    """Return the vineyard scene of this seed."""
    rng = partial(random_stream, seed, "vineyard")
    rows = sample_rows(settings, seed)
    out, back = plantation.sample_alleys(rng("route"), rows)
    room_m = rows.spacing_m / 2 - _MIN_OFF_ROW_M
    uphill = np.clip(_UPHILL_M * np.sin(np.radians(settings.slope_across_deg)), -room_m, room_m) / rows.spacing_m
    loop = loop_through(rows, out + uphill, back + uphill)
    return plantation.scripted_scene(lay_out(settings, seed, rows, loop), rng("start"), settings, rows, loop)


GENERATOR = WorldGenerator(build, VineyardSettings, countryside.DESCRIPTION)


def sample_rows(settings: VineyardSettings, seed: int) -> Rows:
    """Return the rows of this seed. Unless the settings give their spacing, it is sampled near the usual one."""
    spread = random_stream(seed, "vineyard", "spacing").uniform(0.88, 1.15)
    spacing_m = settings.row_spacing_m or spread * USUAL_SIZES[settings.training].row_spacing_m
    return Rows(settings.rows, settings.row_length_m, spacing_m, settings.bend_m)


def lay_out(settings: VineyardSettings, seed: int, rows: Rows, loop: Loop, ponds: Sequence[Pond] = ()) -> Site:
    """Return the vineyard's site, with its obstacles beside `loop`."""
    rng = partial(random_stream, seed, "vineyard")
    palette = _sample_palette(rng("palette"), settings)
    gradient = np.tan(np.radians([settings.slope_along_deg, settings.slope_across_deg]))
    site = plantation.sloping_site(rng, settings, rows, palette, gradient)
    habit = sample_habit(rng("habit"), settings, rows)
    lay_floor(site, rng("floor"), settings, rows, palette, ponds)
    plant_vines(site, rng, settings, rows, habit)
    put_up_trellis(site, rng("trellis"), settings, rows, habit)
    plantation.surround(site, rng("surroundings"), rows, palette, settings.woods)
    raise_mountains(site, rng("mountains"), palette, settings.mountains_m)
    plantation.put_out_obstacles(site, rng("obstacles"), settings, rows, loop, _OBSTACLES)
    return site


def _sample_palette(rng: Rng, settings: VineyardSettings) -> Palette:
    """Return the countryside's palette, widened: a sown sward is often lusher, and vines grow on many soils."""
    palette = Palette.sample(rng, settings)
    lushness = rng.uniform(-0.15, 1) * (1 - settings.dryness**2)
    grass = palette.grass * _LUSH**lushness
    soil = rng.choice(_SOILS) * settings.soil_tint if rng.random() < 0.5 else palette.soil
    return replace(palette, grass=grass, soil=soil)
