"""A world: a generator and its parameters, from a built-in preset, a user's TOML file or a Python function."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import Field

from simeval.core import catalog
from simeval.core.labels import VOID
from simeval.core.ranges import check_ranges, sample_ranges
from simeval.core.seeding import digest
from simeval.core.settings import Settings, read_toml, validate
from simeval.core.user_code import CodeInstance, UserCode, find_code
from simeval.errors import InputError, Origin, suggest
from simeval.worlds.generator import Description, WorldGenerator, find_generator, generator_names
from simeval.worlds.imported import ImportedMesh, MeshTable, check_mesh, mesh_digest, with_meshes
from simeval.worlds.scene import Scene

MAX_INSTANCES = 1_000_000
MAX_FACES = 10_000_000  # of a scene's distinct shapes


class _WorldFile(Settings):
    description: str = ""
    base: str | None = None
    generator: str | None = None
    depends_on: tuple[str, ...] | None = None
    settings: dict[str, Any] = Field({})
    conditions: dict[str, Any] = Field({})
    camera: dict[str, Any] = Field({})
    mesh: tuple[MeshTable, ...] = Field((), max_length=100)


@dataclass(frozen=True)
class World:
    """A world is a generator with settings, cameras, conditions and imported meshes. A seed picks one scene of it.

    `generator` is a built-in's name, a function in a user's file, or a function. `given_at` says where the user gave
    each setting that does not come from a built-in preset.
    """

    name: str
    generator: str | UserCode | Callable[..., Scene]
    settings: dict[str, Any] = field(default_factory=dict)
    cameras: tuple[tuple[dict[str, Any], Origin], ...] = ()
    meshes: tuple[ImportedMesh, ...] = ()
    given_at: dict[str, Origin] = field(default_factory=dict)
    conditions: tuple[tuple[dict[str, Any], Origin], ...] = ()

    @property
    def is_built_in(self) -> bool:
        """Return whether its generator is one of simeval's own, whose scenes depend on nothing but its fingerprint."""
        return isinstance(self.generator, str)

    def changed(self, settings: Mapping[str, Any], origin: Origin) -> "World":
        """Return this world with these settings checked and applied."""
        if not settings:
            return self
        if isinstance(self.generator, str):
            check_ranges(self._built_in().settings, settings, origin)
        else:
            check_ranges(None, settings, origin)
            with self._function() as function:
                signature = inspect.signature(function)
            try:
                signature.bind_partial(0, **settings)
            except TypeError as error:
                raise origin.error(f"does not suit the world's function ({error})") from None
        is_preset = origin.file in catalog.built_in("world").values()
        given_at = {} if is_preset else {key: origin.at(key) for key in settings}
        return replace(self, settings=self.settings | dict(settings), given_at=self.given_at | given_at)

    def describe(self) -> Description:
        """Return the world's classes and objects. A world in Python is built once to find out."""
        if not isinstance(self.generator, str):
            scene = self.build(0)
            shapes = [each.shape for each in scene.placements] + [body.shape for body in scene.bodies]
            objects = {each.kind: scene.class_of(each) for each in shapes if each.kind}
            return Description(scene.classes, objects, scene.indoor)
        own = self._built_in().description
        objects = {mesh.files[0].stem: mesh.table.label for mesh in self.meshes}
        classes = tuple(dict.fromkeys([*own.classes, *(mesh.table.label for mesh in self.meshes)]))
        return own._replace(classes=classes, objects={**own.objects, **objects})

    def build(self, seed: int) -> Scene:
        """Return the scene of this seed."""
        if isinstance(self.generator, str):
            scene = self._built_in().build(self.sample_settings(seed), seed)
        else:
            with self._function() as function:
                scene = function(seed, **sample_ranges(self.settings, seed, "layout"))
            _check_scene(scene, self.name)
        scene = with_meshes(scene, self.meshes, seed)
        _check_size(scene, self.name)
        return scene

    def sample_settings(self, seed: int) -> Any:
        """Return a built-in generator's settings for one scene, with each range and choice sampled."""
        settings_class = self._built_in().settings
        integers = frozenset(name for name, about in settings_class.model_fields.items() if about.annotation is int)
        return settings_class(**sample_ranges(self.settings, seed, "layout", integers))

    def fingerprint(self) -> str:
        """Return a hash of all that its scenes depend on, but for simeval's own code."""
        if isinstance(self.generator, UserCode):
            generator = self.generator.fingerprint
        elif isinstance(self.generator, str):
            generator = self.generator
        else:  # a function that was passed in declares nothing, so its frames are never reused
            generator = uuid4().hex
        meshes = [(mesh.files[0].stem, mesh_digest(mesh)) for mesh in self.meshes]
        return digest(generator, self.settings, meshes)

    def _built_in(self) -> WorldGenerator:
        assert isinstance(self.generator, str)
        generator = find_generator(self.generator)
        assert generator
        return generator

    @contextmanager
    def _function(self) -> Iterator[Callable[..., Scene]]:
        """Yield the world's Python function. One in a user's file is loaded afresh each time."""
        code = self.generator
        assert not isinstance(code, str)
        if not isinstance(code, UserCode):
            yield code
            return
        instance = CodeInstance(code)
        with instance.running():
            function = instance.load()
            if not callable(function):
                raise InputError(
                    f"{code.path}: has no function {code.name!r}; define {code.name}(seed), returning a Scene"
                )
            yield function


def load_world(
    world: str | Path | Callable[..., Scene], origin: Origin, allow_code: bool, files: tuple[Path, ...] = ()
) -> World:
    """Return the world of a built-in's name, a TOML file or a function.

    `files` are the files that are based on this one, which it must not be based on in turn.
    """
    if callable(world):
        return World(getattr(world, "__name__", "python"), world)
    path = catalog.locate("world", world, origin)
    if path.resolve() in files:
        raise origin.error(f"is {str(world)!r}, which is based on this file in turn; break the circle")
    origin = Origin(path)
    world_file = validate(_WorldFile, read_toml(path), origin)
    if world_file.base and not world_file.generator:
        base = load_world(world_file.base, origin.at("base"), allow_code, (*files, path.resolve()))
    elif world_file.generator and not world_file.base:
        base = World("", _resolve_generator(world_file.generator, world_file.depends_on, origin, allow_code))
    else:
        raise origin.error('needs one of `base` and `generator`; to start from a built-in, add base = "orchard"')
    if world_file.depends_on is not None and not (world_file.generator and isinstance(base.generator, UserCode)):
        raise origin.at("depends_on").error("is for a generator in Python, and this file names none; remove it")
    meshes = tuple(check_mesh(mesh, origin.at("mesh", index)) for index, mesh in enumerate(world_file.mesh))
    cameras = (*base.cameras, (world_file.camera, origin.at("camera")))
    conditions = (*base.conditions, (world_file.conditions, origin.at("conditions")))
    base = replace(base, name=path.stem, cameras=cameras, conditions=conditions, meshes=base.meshes + meshes)
    return base.changed(world_file.settings, origin.at("settings"))


def _resolve_generator(text: str, depends_on: Sequence[str] | None, origin: Origin, allow_code: bool) -> str | UserCode:
    if find_generator(text):
        return text
    if not text.rpartition(":")[0].endswith(".py"):
        raise origin.at("generator").error(f"is {text!r}; give FILE.py:FUNCTION, or {suggest(text, generator_names())}")
    return find_code(text, depends_on, origin, "generator", allow_code)


def _check_scene(scene: object, name: str) -> None:
    if not isinstance(scene, Scene):
        raise InputError(f"the world {name!r} returned {type(scene).__name__}; return a simeval.worlds.Scene")
    if len(scene.classes) >= VOID or len(set(scene.classes)) < len(scene.classes):
        raise InputError(f"the world {name!r} has {len(scene.classes)} classes; give at most 254, each once")
    used = {scene.sky_label, *(layer.label for layer in scene.ground.layers), *(mesh.label for mesh in scene.meshes())}
    if unknown := sorted(used - set(scene.label_set.labels)):
        raise InputError(f"the world {name!r} uses the label {unknown[0]!r}; add it to the scene's classes")


def _check_size(scene: Scene, name: str) -> None:
    instances = sum(len(placement.tints) for placement in scene.placements) + len(scene.bodies)
    faces = sum(len(mesh.corners) for mesh in {*scene.meshes(), *scene.ground.meshes})
    if instances > MAX_INSTANCES or faces > MAX_FACES:
        raise InputError(
            f"the world {name!r} places {instances:,} instances, whose shapes have {faces:,} faces; "
            f"keep to the limits of {MAX_INSTANCES:,} and {MAX_FACES:,}"
        )
