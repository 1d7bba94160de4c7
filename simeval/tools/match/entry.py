"""This module runs `match`: it checks the input, fits the world, and writes its file and its sheet."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tomlkit
from PIL import Image
from rich.console import Console

from simeval.core import catalog
from simeval.core.folders import write_atomically
from simeval.core.progress import progress_bar
from simeval.errors import Origin
from simeval.evaluation.runner.execute import compile_renderer
from simeval.evaluation.runner.workers import Workers
from simeval.sim.render_config import plan_render_configs
from simeval.tools.contact_sheet import Tile, contact_sheet
from simeval.tools.match.distribution import Distribution
from simeval.tools.match.parameters import TURF, given_keys, parameters_of
from simeval.tools.match.site_photographs import SitePhotographs, at_most, read_site
from simeval.tools.match.world_file import Tables, fitted_tables, tables_of
from simeval.tools.training.job import require_torch
from simeval.tools.training.start import find_resnet

if TYPE_CHECKING:
    from simeval.tools.match.fitting import Comparison

SCENES_PER_ROUND = 40
_MAX_CAMERA_PIXELS = 1920 * 1080
_SHEET_COLUMNS = 6
_TILE_PIXELS = 320 * 240
_AT_LIMIT = 0.03  # of a span, from either end


@dataclass(frozen=True)
class MatchRequest:
    """A request holds the arguments of `simeval match`."""

    photographs: Path
    world: str
    out: Path
    topic: str | None
    rounds: int
    seed: int
    weights: str
    workers: int | None
    allow_code: bool
    replace: bool

    @property
    def sheet(self) -> Path:
        """Return the path of the sheet, which lies beside the world file."""
        return self.out.with_suffix(".jpg")


def match_world(request: MatchRequest, console: Console) -> list[str]:
    """Fit a world to a site, write its file and its sheet, and return what the user should know, in sentences."""
    require_torch("match")
    from simeval.tools.match.fitting import COMPARED_SCENES, Fitter  # it imports PyTorch

    _check_out(request)
    site = read_site(request.photographs, request.topic)
    [config] = plan_render_configs(request.world, "clear", camera={"size": site.size}, allow_code=request.allow_code)
    weights = find_resnet(request.weights, Origin(key="--weights")).path
    scenes = request.rounds * SCENES_PER_ROUND + 2 * COMPARED_SCENES
    with Workers(request.workers) as workers:
        compile_renderer(workers, console)
        with progress_bar(console, "Fitting", scenes, "scenes") as advance:
            fitter = Fitter(request.world, request.allow_code, site, weights, request.seed, workers, advance)
            parameters = parameters_of(config.world, config.description.indoor)
            distribution = fitter.fit(parameters, request.rounds, SCENES_PER_ROUND)
            tables = fitted_tables(distribution)
            before = fitter.compare(tables_of({}))
            after = fitter.compare(tables)
    if "size" not in given_keys(config.world, "camera"):
        tables["camera"]["size"] = list(at_most(site.full_size, _MAX_CAMERA_PIXELS))
    sentences = [*site.notes, *_distance_sentences(config.world_name, before, after), *_limit_sentences(distribution)]
    write_atomically(request.sheet, _sheet(site, before, after, config.world_name))
    write_atomically(request.out, _world_text(request, tables, sentences))
    return sentences


def _check_out(request: MatchRequest) -> None:
    where = Origin(key="--out")
    if request.out.suffix != ".toml" or request.out.is_dir():
        raise where.error(f"is {str(request.out)!r}; give the world file to write, whose name ends in .toml")
    if request.out.resolve() == catalog.locate("world", request.world, Origin(key="--world")).resolve():
        raise where.error("is the world that is to be fitted, which the new file is based on; give another name")
    if request.photographs.resolve() in request.sheet.resolve().parents:
        raise where.error("lies among the photographs, where its sheet would count as one; give another folder")
    for path in (request.out, request.sheet):
        if path.exists() and not request.replace:
            raise where.error(f"would overwrite {path}; give another name, or add --replace")
    request.out.parent.mkdir(parents=True, exist_ok=True)


def _distance_sentences(world: str, before: "Comparison", after: "Comparison") -> list[str]:
    fitted, first = (each.distance / after.between_scenes for each in (after, before))
    sentences = [
        f"The site lies {fitted:.2f} from the fitted world, and {first:.2f} from {world}.",
        "At 1, a photograph is as near to some rendered frame as frames of two fitted scenes are to each other.",
    ]
    if fitted >= first:
        sentences.append(f"The fit brought the world no nearer, so keep to {world}.")
    return sentences


def _limit_sentences(distribution: Distribution) -> list[str]:
    """Return what the fit could not see, and what it could not reach."""
    unseen = [each.key for each in distribution.parameters if each not in distribution.seen and each not in TURF]
    at_limit = [
        "turf_colour" if number in TURF else number.key
        for number, centre in distribution.centres.items()
        if number in distribution.seen and min(centre, 1 - centre) < _AT_LIMIT
    ]
    lists = {"Not fitted, since frames show too little of them": unseen, "At the end of the values tried": at_limit}
    return [f"{heading}: {', '.join(dict.fromkeys(keys))}." for heading, keys in lists.items() if keys]


def _world_text(request: MatchRequest, tables: Tables, sentences: list[str]) -> str:
    base = request.world
    if base not in catalog.built_in("world"):
        path = catalog.locate("world", base, Origin())
        base = Path(os.path.relpath(path.resolve(), request.out.resolve().parent)).as_posix()
    document = tomlkit.document()
    for sentence in sentences:
        document.add(tomlkit.comment(" ".join(sentence.split())))
    document["description"] = f"{Path(base).stem}, fitted to {request.photographs.resolve().name}"
    document["base"] = base
    for name, table in tables.items():
        if table:
            document[name] = {key: _inline(value) for key, value in table.items()}
    return tomlkit.dumps(document)


def _inline(value: Any) -> Any:
    """Return a value that is written on one line, even if it is a table."""
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _sheet(site: SitePhotographs, before: "Comparison", after: "Comparison", world: str) -> bytes:
    """Return a JPEG file of some photographs, each over its nearest frames of the fitted and of the first world."""
    shown = np.linspace(0, len(site.images) - 1, _SHEET_COLUMNS).round().astype(int)
    photographs = [site.images[index] for index in shown]
    rows = [("photograph", photographs), ("fitted", after.nearest(shown)), (world, before.nearest(shown))]
    tiles = [Tile(image, caption) for caption, images in rows for image in images]
    sheet = contact_sheet(tiles, _SHEET_COLUMNS, at_most(site.size, _TILE_PIXELS))
    file = io.BytesIO()
    Image.fromarray(sheet).save(file, "JPEG", quality=90)
    return file.getvalue()
