"""Render configs: a world under one domain, through one camera and renderer, checked before any work is done."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simeval.core import catalog
from simeval.core.fingerprint import code_fingerprint
from simeval.core.label_set import LabelSet
from simeval.core.seeding import digest
from simeval.errors import InputError, Origin, suggest
from simeval.sim.camera import Camera, load_camera
from simeval.sim.domain import Domain, DomainSpec, load_domains
from simeval.worlds.scene import Scene
from simeval.worlds.world import Description, World, load_world

RENDERERS = ("fast", "pybullet")
LABELS = ("filled", "exact")
# The worlds are listed too: a generator is imported by its name, which following import statements would miss.
_RENDERING_CODE = ("simeval.sim.simulation", "simeval.worlds")
_DOMAINS_PER_PASS = 16  # each may hold shadow maps and a dirty lens in memory


@dataclass(frozen=True, eq=False)
class RenderConfig:
    """A render config holds all that decides a frame, except the seed and the time."""

    world: World
    camera: Camera
    domain: Domain
    renderer: str
    labels: str
    description: Description
    classes: tuple[str, ...]  # the names of the labels' ids
    scene_key: str  # configs with the same key have the same scenes
    geometry_key: str  # configs with the same key differ in appearance alone, and share a raster pass
    fingerprint: str  # a hash of all that its frames and labels depend on

    @property
    def name(self) -> str:
        """Return the domain's name."""
        return self.domain.name

    def labelled(self, classes: tuple[str, ...]) -> "RenderConfig":
        """Return the config whose labels index these classes, which between them hold all of the world."""
        if classes == self.classes:
            return self
        geometry_key = digest(self.geometry_key, classes)
        return replace(self, classes=classes, geometry_key=geometry_key, fingerprint=digest(self.fingerprint, classes))

    @property
    def geometry_fingerprint(self) -> str:
        """Return a hash of all that its labels depend on."""
        return digest(self.geometry_key, code_fingerprint(*_RENDERING_CODE))

    @property
    def setup(self) -> str:
        """Return a hash of the settings alone, which a change of code leaves as it is."""
        return digest(self.world.settings, self.camera, self.domain.numbers, self.renderer, self.labels)

    @property
    def world_name(self) -> str:
        """Return the world's name."""
        return self.world.name

    @property
    def size(self) -> tuple[int, int]:
        """Return the image's width and height in pixels."""
        return self.camera.lens.size

    @property
    def fps(self) -> float:
        """Return the camera's frame rate."""
        return self.camera.fps


def plan_render_configs(
    world: str | Path | Callable[..., Scene],
    domains: DomainSpec | Sequence[DomainSpec],
    *,
    settings: Mapping[str, Any] | None = None,
    camera: Mapping[str, Any] | None = None,
    renderer: str = "fast",
    labels: str = "filled",
    classes: Sequence[str] | None = None,
    origin: Origin = Origin(),
    allow_code: bool = False,
) -> list[RenderConfig]:
    """Return a render config for each domain, with sweeps expanded.

    A domain's own settings, camera and renderer override those given here. `classes` are those to label with, fine or
    coarse, and by default the world's own.
    """
    _check_choice(labels, LABELS, origin.at("labels"))
    _check_choice(renderer, RENDERERS, origin.at("renderer"))
    base = load_world(world, origin.at("world"), allow_code).changed(settings or {}, origin.at("settings"))
    cameras = [*base.cameras, (camera or {}, origin.at("camera"))]
    description = base.describe()
    label_set = LabelSet(description.classes)
    named = description.classes if classes is None else label_set.checked(classes, origin.at("classes"))
    classes = label_set.select(named).classes
    base_fingerprint = base.fingerprint()
    configs = []
    _check_site_conditions(base, description.indoor, origin)
    for domain in load_domains(domains, origin, base.conditions):
        own_world = base.changed(domain.settings, domain.origin.at("settings"))
        own_camera = load_camera([*cameras, (domain.camera, domain.origin.at("camera"))])
        own_renderer = domain.renderer or renderer
        _check_choice(own_renderer, RENDERERS, domain.origin.at("renderer"))
        _check_effect(domain, own_world, description.indoor, own_camera, own_renderer)
        scene_key = digest(base_fingerprint, own_world.settings, sorted(own_world.given_at))
        geometry_key = digest(scene_key, own_camera, own_renderer, labels)
        fingerprint = digest(geometry_key, domain.numbers, code_fingerprint(*_RENDERING_CODE))
        configs.append(
            RenderConfig(
                own_world,
                own_camera,
                domain,
                own_renderer,
                labels,
                description,
                description.classes,
                scene_key,
                geometry_key,
                fingerprint,
            )
        )
    return [config.labelled(classes) for config in configs]


def raster_passes(configs: Sequence[RenderConfig]) -> list[list[int]]:
    """Return the indices of each group of configs that share a raster pass. Groups with the same scene are adjacent."""
    by_scene: dict[str, dict[str, list[int]]] = {}
    for index, config in enumerate(configs):
        by_scene.setdefault(config.scene_key, {}).setdefault(config.geometry_key, []).append(index)
    return [
        indices[first : first + _DOMAINS_PER_PASS]
        for by_geometry in by_scene.values()
        for indices in by_geometry.values()
        for first in range(0, len(indices), _DOMAINS_PER_PASS)
    ]


def suited_domains(world: str) -> list[str]:
    """Return the built-in domains that a built-in world can be rendered under, `clear` first."""
    suited = []
    for name in sorted(catalog.built_in("domain"), key=lambda name: name != "clear"):
        with suppress(InputError):
            suited.append(plan_render_configs(world, name)[0].name)
    return suited


def _check_choice(value: str, choices: tuple[str, ...], origin: Origin) -> None:
    if value not in choices:
        raise origin.error(f"is {value!r}; {suggest(str(value), choices)}")


def _check_site_conditions(world: World, indoor: bool, origin: Origin) -> None:
    """Refuse a world whose own `[conditions]` could have no effect on it."""
    [clear] = load_domains("clear", origin, world.conditions)
    for table, where in world.conditions:
        if ignored := table.keys() & clear.idle_numbers(indoor):
            raise where.at(min(ignored)).error(f"has no effect {'indoors' if indoor else 'outdoors'}; remove it")


def _check_effect(domain: Domain, world: World, indoor: bool, camera: Camera, renderer: str) -> None:
    """Refuse a domain that would be scored under its name with some of its parameters ignored."""
    found = f"is {domain.name!r}"
    if ignored := domain.changed & domain.idle_numbers(indoor):
        place = "indoors" if indoor else "outdoors"
        fix = "an indoor domain" if indoor else "an outdoor domain"
        raise domain.origin.error(f"{found}, whose {min(ignored)} has no effect on {world.name!r}, {place}; give {fix}")
    if "flicker_hz" in domain.numbers and "lamp_flicker" not in domain.numbers:
        raise domain.origin.error(f"{found}, whose flicker_hz has no effect on steady lamps; add lamp_flicker")
    if domain.numbers.get("lamp_flicker") and not domain.numbers.get("lamp_lux"):
        raise domain.origin.error(f"{found}, whose lamp_flicker has no effect with the lamps off; raise lamp_lux")
    if renderer == "pybullet" and camera.readout_ms:
        raise domain.origin.error(
            f"{found}, but PyBullet's camera has a global shutter; use the fast renderer for readout_ms"
        )
    changed = domain.changed.union(*(table for table, _ in world.conditions))
    if renderer == "pybullet" and changed:
        raise domain.origin.error(f"{found}, but PyBullet's camera cannot render {min(changed)}; use the fast renderer")
    if renderer == "pybullet" and not camera.lens.is_pinhole:
        raise domain.origin.error(
            f"{found}, but PyBullet's camera is a plain pinhole; use the fast renderer for this lens"
        )
