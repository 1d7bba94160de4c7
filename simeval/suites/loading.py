"""From a scenario's table to the scenario: its world, task, data set or footage found and checked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from simeval import catalog
from simeval.datasets.dataset import Dataset
from simeval.datasets.faults import DataFault, summarise
from simeval.datasets.formats import open_dataset
from simeval.devices.device import load_devices
from simeval.domain import load_domains
from simeval.errors import InputError, Origin, suggest
from simeval.footage.footage import is_footage, open_footage
from simeval.metrics.hazards import DRIVABLE
from simeval.sensor.corruption import check_for_photographs
from simeval.settings import validate
from simeval.suites.scenario import Driven, Photographs, Scenario, Scenes
from simeval.suites.tables import DataTable, FootageTable, TaskTable, WorldTable


def load_scenario(table: dict[str, Any], origin: Origin, allow_code: bool = False, training: bool = False) -> Scenario:
    """With `training`, a data set that has splits gives its training split."""
    if ("world" in table) == ("data" in table):
        raise origin.error('needs either world = "NAME" or data = "FOLDER"; give one of the two')
    if "data" in table and not training and is_footage(catalog.user_path(str(table["data"]), origin)):
        scenario = _of_footage(validate(FootageTable, table, origin), origin)
    elif "data" in table:
        scenario = of_data(validate(DataTable, table, origin), origin, training)
    elif "task" in table:
        scenario = _of_task(validate(TaskTable, table, origin), origin, allow_code)
    else:
        scenario = _of_world(validate(WorldTable, table, origin), origin, allow_code)
    named: dict[tuple[str, ...], Sequence[str]] = {
        ("merge", group): members for group, members in scenario.merge.items()
    }
    for key, members in (named | {("drivable",): scenario.drivable * ("drivable" in table)}).items():
        for name in members:
            if name not in scenario.classes:
                fix = suggest(name, scenario.classes)
                raise origin.at(*key).error(f"names {name!r}, which is not a class of the scenario; {fix}")
    return scenario


def _of_world(table: WorldTable, origin: Origin, allow_code: bool) -> Scenario:
    from simeval.shot import plan_shots  # scoring photographs does not wait for the worlds to load

    options = table.model_dump(include={"settings", "camera", "renderer", "labels"})
    shots = tuple(plan_shots(table.world, table.domains, origin=origin, allow_code=allow_code, **options))
    first = shots[0]
    changes = "".join(f", {key} = {value}" for key, value in table.settings.items())
    return Scenario(
        name=table.name or first.world_name,
        subjects=(first.world_name,),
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
        drivable=table.drivable or DRIVABLE,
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


def of_data(table: DataTable, origin: Origin, training: bool = False) -> Scenario:
    dataset = open_dataset(table.data, table.format, origin, table.split, table.classes, training)
    domains = tuple(load_domains(table.domains, origin))
    for domain in domains:
        check_for_photographs(domain)
    return Scenario(
        name=table.name or dataset.subject,
        subjects=dataset.subjects,
        source=Photographs(dataset, domains),
        about=f"Data set {table.data} ({dataset.format}). Images: {len(dataset.samples):,}.",
        classes=dataset.classes,
        domains=tuple(dataset.domain if each.name == "clear" else each.name for each in domains),
        sizes=(_first_size(dataset),) * len(domains),
        deadlines_ms=(table.deadline_ms,) * len(domains),
        merge=table.merge,
        drivable=table.drivable or DRIVABLE,
        devices=load_devices(table.devices, origin),
        covers=dataset.covers,
        notes=dataset.notes,
    )


def _first_size(dataset: Dataset) -> tuple[int, int]:
    """Of the first image that can be read. The others are told of together, once they have all been tried."""
    faults = []
    for sample in dataset.samples:
        try:
            return sample.size()
        except DataFault as fault:
            faults.append(fault)
    raise InputError(summarise(faults, len(faults)))


def _of_footage(table: FootageTable, origin: Origin) -> Scenario:
    footage = open_footage(table.data, table.topic, table.every_s, origin)
    return Scenario(
        name=table.name or footage.name,
        subjects=(footage.name,),
        source=footage,
        about=footage.about,
        classes=(),
        domains=("unlabelled",),
        sizes=(footage.size,),
        deadlines_ms=(table.deadline_ms or (1000 / footage.fps if footage.fps else None),),
        merge=table.merge,
        drivable=table.drivable or DRIVABLE,
        devices=load_devices(table.devices, origin),
        notes=footage.notes,
    )
