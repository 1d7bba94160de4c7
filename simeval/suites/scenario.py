"""A scenario with its world or its data set found: where the frames come from, and how they are scored."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from simeval import catalog
from simeval.datasets.dataset import Dataset, open_picture
from simeval.datasets.formats import open_dataset
from simeval.devices.device import Device, load_devices
from simeval.errors import Origin, suggest
from simeval.metrics.matching import Groups, Matching, match_classes
from simeval.models.model import Model
from simeval.settings import validate
from simeval.suites.tables import DataTable, TaskTable, WorldTable

if TYPE_CHECKING:
    from simeval.navigation.mission import Mission
    from simeval.shot import Shot


@dataclass(frozen=True)
class Scenes:
    """`count` scenes of a world, each seen through every shot for `frames` frames."""

    shots: tuple["Shot", ...]
    count: int
    frames: int
    every_s: float


@dataclass(frozen=True)
class Driven:
    """A mission for each domain, and in `faster` the same at other speeds. With `blame`, control runs are made."""

    missions: tuple["Mission", ...]
    faster: tuple[tuple["Mission", ...], ...]
    blame: bool


@dataclass(frozen=True)
class Scenario:
    """`sizes` (width, height) and `deadlines_ms` go by domain, since a domain may change the camera.

    `subject` names its world or data set, as a model's `trained_on` does.
    """

    name: str
    subject: str
    source: Scenes | Dataset
    about: str
    classes: tuple[str, ...]
    domains: tuple[str, ...]
    sizes: tuple[tuple[int, int], ...]
    deadlines_ms: tuple[float | None, ...]
    merge: Groups
    devices: tuple[Device, ...]
    driven: Driven | None = None

    def rate_fps(self, domain: int) -> float | None:
        """The camera's. Photographs have none."""
        return self.source.shots[domain].fps if isinstance(self.source, Scenes) else None

    def matching(self, model: Model) -> Matching:
        return match_classes(self.classes, model.classes(self.classes), self.merge, model.card.covers)


def load_scenario(table: dict[str, Any], origin: Origin, allow_code: bool = False) -> Scenario:
    if ("world" in table) == ("data" in table):
        raise origin.error('needs either world = "NAME" or data = "FOLDER"; give one of the two')
    if "data" in table:
        scenario = _of_data(validate(DataTable, table, origin), origin)
    elif "task" in table:
        scenario = _of_task(validate(TaskTable, table, origin), origin, allow_code)
    else:
        scenario = _of_world(validate(WorldTable, table, origin), origin, allow_code)
    for group, members in scenario.merge.items():
        for name in members:
            if name not in scenario.classes:
                fix = suggest(name, scenario.classes)
                raise origin.at("merge", group).error(f"names {name!r}, which is not a class of the scenario; {fix}")
    return scenario


def _of_world(table: WorldTable, origin: Origin, allow_code: bool) -> Scenario:
    from simeval.shot import plan_shots  # scoring photographs does not wait for the worlds to load

    options = table.model_dump(include={"settings", "camera", "renderer", "labels"})
    shots = tuple(plan_shots(table.world, table.domains, origin=origin, allow_code=allow_code, **options))
    first = shots[0]
    changes = "".join(f", {key} = {value}" for key, value in table.settings.items())
    return Scenario(
        name=table.name or first.world_name,
        subject=first.world_name,
        source=Scenes(shots, table.scenes, table.frames, table.every_s),
        about=(
            f"World {first.world_name}{changes}. Scenes: {table.scenes}, of {table.frames} frames {table.every_s:g} s "
            f"apart, at {first.size[0]}x{first.size[1]}, with the {first.renderer} renderer and {first.labels} labels."
        ),
        classes=first.classes,
        domains=tuple(shot.name for shot in shots),
        sizes=tuple(shot.size for shot in shots),
        deadlines_ms=tuple(table.deadline_ms or 1000 / shot.fps for shot in shots),
        merge=table.merge,
        devices=load_devices(table.devices, origin),
    )


def _of_task(table: TaskTable, origin: Origin, allow_code: bool) -> Scenario:
    from simeval.navigation.mission import MissionTable, plan_mission

    scenario = _of_world(table, origin, allow_code)
    assert isinstance(scenario.source, Scenes)
    keys = table.model_dump(include=set(MissionTable.model_fields), exclude_unset=True)
    missions = tuple(plan_mission(keys, shot, origin, allow_code) for shot in scenario.source.shots)
    first = missions[0]
    speeds_mps = sorted({*table.speeds_mps} - {first.speed_mps})
    faster = tuple(tuple(each.at_speed(speed, origin.at("speeds_mps")) for speed in speeds_mps) for each in missions)
    (width, height), fps = first.shot.size, first.shot.fps
    return replace(
        scenario,
        name=table.name or first.task.name,
        about=(
            f"Task {first.task.name} in world {first.shot.world_name}, at {first.speed_mps:g} m/s, with the controller "
            f"{first.controller_name}. Scenes: {table.scenes}. Camera: {width}x{height} at {fps:g} frames a second."
        ),
        driven=Driven(missions, faster, table.blame),
    )


def _of_data(table: DataTable, origin: Origin) -> Scenario:
    dataset = open_dataset(table.data, table.format, origin)
    with open_picture(dataset.samples[0].image) as picture:
        size = picture.size
    folder = catalog.user_path(table.data, origin).resolve()
    is_split = folder.name.lower() in ("train", "valid", "val", "test")
    subject = f"{folder.parent.name}-{folder.name}" if is_split else folder.name
    return Scenario(
        name=table.name or subject,
        subject=subject,
        source=dataset,
        about=f"Data set {table.data} ({dataset.format}). Images: {len(dataset.samples):,}.",
        classes=dataset.classes,
        domains=(dataset.domain,),
        sizes=(size,),
        deadlines_ms=(table.deadline_ms,),
        merge=table.merge,
        devices=load_devices(table.devices, origin),
    )
