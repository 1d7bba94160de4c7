"""A world: a generator and its parameters, from a built-in preset, a user's TOML file or a Python function."""

import inspect
import runpy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from simeval import catalog
from simeval.errors import InputError, Origin, suggest
from simeval.labels import OFFROAD, PITCH, VOID
from simeval.ranges import check_ranges, draw_ranges
from simeval.scene import Scene
from simeval.seeding import array_digest, digest, file_digest
from simeval.settings import Settings, read_toml, validate
from simeval.worlds import orchard, pitch, trail
from simeval.worlds.imported import ImportedMesh, MeshTable, check_mesh, mesh_digest, with_meshes

MAX_COPIES, MAX_FACES = 1_000_000, 10_000_000
_GENERATORS: dict[str, tuple[Callable[[Any, int], Scene], type[Settings], tuple[str, ...], bool]] = {
    "orchard": (orchard.build, orchard.OrchardSettings, OFFROAD, False),
    "trail": (trail.build, trail.TrailSettings, OFFROAD, False),
    "pitch": (pitch.build, pitch.PitchSettings, PITCH, True),
}


class _WorldFile(Settings):
    description: str = ""
    base: str | None = None
    generator: str | None = None
    settings: dict[str, Any] = Field({})
    camera: dict[str, Any] = Field({})
    mesh: tuple[MeshTable, ...] = Field((), max_length=100)


@dataclass(frozen=True)
class _Script:
    """A function in a user's file. It is held by its path, so that it reaches worker processes."""

    path: Path
    name: str

    def function(self) -> Callable[..., Scene]:
        names = runpy.run_path(str(self.path))
        if not callable(names.get(self.name)):
            raise InputError(f"{self.path}: has no function {self.name!r}; define {self.name}(seed), returning a Scene")
        return names[self.name]


@dataclass(frozen=True)
class World:
    name: str
    generator: str | _Script | Callable[..., Scene]
    settings: dict[str, Any] = field(default_factory=dict)
    cameras: tuple[tuple[dict[str, Any], Origin], ...] = ()
    meshes: tuple[ImportedMesh, ...] = ()

    def changed(self, settings: Mapping[str, Any], origin: Origin) -> "World":
        if isinstance(self.generator, str):
            check_ranges(_GENERATORS[self.generator][1], settings, origin)
        else:
            check_ranges(None, settings, origin)
            try:
                inspect.signature(self._function()).bind_partial(0, **settings)
            except TypeError as error:
                raise origin.error(f"does not suit the world's function ({error})") from None
        return replace(self, settings=self.settings | dict(settings))

    def describe(self) -> tuple[tuple[str, ...], bool]:
        """Its classes, and whether it is indoors. A world in Python is built once to find out."""
        if not isinstance(self.generator, str):
            scene = self.build(0)
            return scene.classes, scene.indoor
        classes, indoor = _GENERATORS[self.generator][2:]
        return tuple(dict.fromkeys([*classes, *(mesh.table.label for mesh in self.meshes)])), indoor

    def build(self, seed: int) -> Scene:
        if isinstance(self.generator, str):
            scene = _GENERATORS[self.generator][0](self.draw(seed), seed)
        else:
            scene = self._function()(seed, **draw_ranges(self.settings, seed, "layout"))
            _check_scene(scene, self.name)
        _check_size(scene := with_meshes(scene, self.meshes, seed), self.name)
        return scene

    def draw(self, seed: int) -> Any:
        """A built-in generator's settings for one scene."""
        assert isinstance(self.generator, str)
        kind = _GENERATORS[self.generator][1]
        whole = frozenset(name for name, about in kind.model_fields.items() if about.annotation is int)
        return kind(**draw_ranges(self.settings, seed, "layout", whole))

    def fingerprint(self) -> str:
        """For a world in Python this covers a scene that it builds, and so whatever its code reads or imports."""
        generator = self.generator if isinstance(self.generator, str) else _code_digest(self._function(), self.build(0))
        return digest(generator, self.settings, [mesh_digest(mesh) for mesh in self.meshes])

    def _function(self) -> Callable[..., Scene]:
        assert not isinstance(self.generator, str)
        return self.generator.function() if isinstance(self.generator, _Script) else self.generator


def load_world(
    world: str | Path | Callable[..., Scene], origin: Origin, allow_code: bool, files: tuple[Path, ...] = ()
) -> World:
    if callable(world):
        return World(getattr(world, "__name__", "python"), world)
    path = catalog.locate("world", world, origin)
    if path.resolve() in files:
        raise origin.error(f"is {str(world)!r}, which is based on this file in turn; break the circle")
    origin = Origin(path)
    given = validate(_WorldFile, read_toml(path), origin)
    if given.base and not given.generator:
        base = load_world(given.base, origin.at("base"), allow_code, (*files, path.resolve()))
    elif given.generator and not given.base:
        base = World("", _generator(given.generator, origin.at("generator"), allow_code))
    else:
        raise origin.error('needs one of `base` and `generator`; to start from a built-in, add base = "orchard"')
    meshes = tuple(check_mesh(mesh, origin.at("mesh", index)) for index, mesh in enumerate(given.mesh))
    cameras = (*base.cameras, (given.camera, origin.at("camera")))
    base = replace(base, name=path.stem, cameras=cameras, meshes=base.meshes + meshes)
    return base.changed(given.settings, origin.at("settings"))


def _generator(text: str, origin: Origin, allow_code: bool) -> str | _Script:
    file, _, name = text.rpartition(":")
    if text in _GENERATORS:
        return text
    if not file.endswith(".py"):
        raise origin.error(f"is {text!r}; give FILE.py:FUNCTION, or {suggest(text, _GENERATORS)}")
    if not allow_code:
        raise origin.error(f"is {text!r}, which would run Python code; if you trust it, pass --allow-code")
    if not (origin.folder / file).is_file():
        raise origin.error(f"is {text!r}, but there is no file {origin.folder / file}; check the path")
    return _Script((origin.folder / file).absolute(), name)


def _check_scene(scene: object, name: str) -> None:
    if not isinstance(scene, Scene):
        raise InputError(f"the world {name!r} returned {type(scene).__name__}; return a simeval.worlds.Scene")
    if len(scene.classes) >= VOID or len(set(scene.classes)) < len(scene.classes):
        raise InputError(f"the world {name!r} has {len(scene.classes)} classes; give at most 254, each once")
    used = {scene.sky_label, *(layer.label for layer in scene.ground.layers), *(mesh.label for mesh in scene.meshes())}
    if unknown := sorted(used - set(scene.classes)):
        raise InputError(f"the world {name!r} uses the label {unknown[0]!r}; add it to the scene's classes")


def _check_size(scene: Scene, name: str) -> None:
    copies = sum(len(placement.tints) for placement in scene.placements) + len(scene.bodies)
    faces = sum(len(mesh.corners) for mesh in {*scene.meshes(), *scene.ground.meshes})
    if copies > MAX_COPIES or faces > MAX_FACES:
        raise InputError(
            f"the world {name!r} places {copies:,} things, whose shapes have {faces:,} faces; "
            f"keep to the limits of {MAX_COPIES:,} and {MAX_FACES:,}"
        )


def _code_digest(function: Callable[..., Scene], scene: Scene) -> str:
    source = Path(getattr(getattr(function, "__code__", None), "co_filename", ""))
    arrays = [scene.ground.cover, scene.ground.tint, scene.ground.terrain.heights]
    arrays += [array for placed in scene.placements for array in (placed.world_from_shape, placed.tints)]
    arrays += [array for mesh in scene.meshes() for array in (mesh.corners, mesh.colours)]
    route = [scene.robot.route(time_s) for time_s in range(60)]
    labels = [scene.classes, [layer.label for layer in scene.ground.layers], [mesh.label for mesh in scene.meshes()]]
    return digest(file_digest(source) if source.is_file() else None, array_digest(*arrays), route, labels)
