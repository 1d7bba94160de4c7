"""This module renders contact sheets of the built-in worlds: many seeds, every domain, and the labels."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from simeval.core import catalog
from simeval.core.geometry import Array
from simeval.core.labels import palette
from simeval.errors import InputError
from simeval.sim.render_config import suited_domains
from simeval.sim.simulation import Frame, frames
from simeval.tools.contact_sheet import Tile, contact_sheet

SEEDS = 20
_DOMAIN_SEEDS = {"orchard": 2, "pitch": 7}  # the scene of each world that is shown under every domain
_LABELLED_WORLDS = ("orchard", "trail", "pitch")
_LABELLED_SEED = 2
_FRAME_TIME_S = 3.2  # how far along its route the robot is

_TILE_SIZE = (320, 240)
_COLUMNS = 5
_JPEG_QUALITY = 80


def draw_gallery(out: Path) -> list[Path]:
    """Write the contact sheets into the folder `out` as JPEG files, and return their paths."""
    sheets = {out / f"{name}.jpg": sheet for name, sheet in _render_sheets().items()}
    try:
        out.mkdir(parents=True, exist_ok=True)
        for path, sheet in sheets.items():
            Image.fromarray(sheet).save(path, quality=_JPEG_QUALITY)
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror})") from None
    return list(sheets)


def _render_sheets() -> dict[str, Array]:
    sheets = {}
    for world in catalog.built_in("world"):
        tiles = [Tile(_frame(world, seed).image, f"seed {seed}") for seed in range(SEEDS)]
        sheets[f"{world}-seeds"] = contact_sheet(tiles, _COLUMNS, _TILE_SIZE)
    for world, seed in _DOMAIN_SEEDS.items():
        tiles = [Tile(_frame(world, seed, domain=domain).image, domain) for domain in suited_domains(world)]
        sheets[f"{world}-domains"] = contact_sheet(tiles, _COLUMNS, _TILE_SIZE)
    rows = [_ground_truth_tiles(world, _LABELLED_SEED) for world in _LABELLED_WORLDS]
    sheets["labels"] = contact_sheet([tile for row in rows for tile in row], len(rows[0]), _TILE_SIZE)
    return sheets


def _frame(world: str, seed: int, **options: Any) -> Frame:
    _, frame = frames(world, seed, 2, every_s=_FRAME_TIME_S, **options)
    return frame


def _ground_truth_tiles(world: str, seed: int) -> list[Tile]:
    """Return a frame's image, its filled labels, its exact labels and its depth."""
    filled = _frame(world, seed)
    exact = _frame(world, seed, labels="exact")
    colours = np.array(palette(filled.classes), np.uint8)
    nearness = cv2.convertScaleAbs(np.minimum(exact.depth_m**-0.5, 1), alpha=255)
    depth = cv2.cvtColor(cv2.applyColorMap(nearness, cv2.COLORMAP_VIRIDIS), cv2.COLOR_BGR2RGB)
    return [
        Tile(filled.image, world),
        Tile(colours[filled.labels], "labels"),
        Tile(colours[exact.labels], "exact labels"),
        Tile(depth, "depth"),
    ]
