"""Domains: the light, weather and camera that a scene is seen under, as numbers in physical units."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from simeval.core import catalog
from simeval.core.ranges import check_ranges, sample_ranges
from simeval.core.seeding import digest
from simeval.core.settings import Settings, read_toml, validate
from simeval.errors import Origin

MAX_DOMAINS = 1000
DomainSpec = str | Path | Mapping[str, Any]


class Conditions(Settings):
    """Conditions are what one scene is seen under. Defaults are neutral; the preset `clear` sets the rest."""

    sun_lux: float = Field(0, ge=0, le=150_000)
    sky_lux: float = Field(10_000, ge=0, le=100_000)
    sun_elevation_deg: float = Field(45, ge=1, le=90)
    sun_azimuth_deg: float = Field(0, ge=-360, le=360)
    cloud_cover: float = Field(0, ge=0, le=1)
    sky_brightness: float = Field(1, ge=0.1, le=100)
    headlamp_cd: float = Field(0, ge=0, le=200_000)
    lamp_lux: float = Field(0, ge=0, le=20_000)
    lamp_kelvin: float = Field(5000, ge=2000, le=12_000)
    lamp_unevenness: float = Field(0, ge=0, le=1)
    lamp_flicker: float = Field(0, ge=0, le=1)
    flicker_hz: float = Field(100, ge=1, le=100_000)
    window_transmittance: float = Field(0, ge=0, le=1)

    visibility_m: float = Field(20_000, ge=1, le=1_000_000)
    dust: float = Field(0, ge=0, le=1)
    rain_mm_h: float = Field(0, ge=0, le=200)
    snow_mm_h: float = Field(0, ge=0, le=20)
    wetness: float = Field(0, ge=0, le=1)
    snow_cover: float = Field(0, ge=0, le=1)

    exposure_ms: float | None = Field(None, gt=0, le=200)
    shake_deg_s: float | None = Field(None, ge=0, le=1000)
    max_exposure_ms: float = Field(8, gt=0, le=200)
    max_gain_db: float = Field(36, ge=0, le=72)
    exposure_bias_ev: float = Field(0, ge=-8, le=8)
    white_balance_kelvin: float | None = Field(None, ge=2000, le=12_000)
    tint: float = Field(0, ge=-1, le=1)
    saturation: float = Field(1, ge=0, le=3)
    contrast: float = Field(1, ge=0.3, le=3)
    sharpening: float = Field(0, ge=0, le=2)
    full_well_e: float = Field(10_000, ge=50, le=10_000_000)
    read_noise_e: float = Field(3, ge=0, le=500)
    defocus_deg: float = Field(0, ge=0, le=5)
    vignetting: float = Field(0, ge=0, le=1)
    glare: float = Field(0, ge=0, le=1)
    lens_dirt: float = Field(0, ge=0, le=1)
    lens_drops: float = Field(0, ge=0, le=500)
    jpeg_quality: float | None = Field(None, ge=1, le=100)


_LIST_KEYS = ("camera.size", "camera.distortion")  # whose single value is a list
_OUTDOORS_ONLY = {"rain_mm_h", "snow_mm_h", "wetness", "snow_cover"}
_INDOORS_ONLY = {"lamp_lux", "lamp_kelvin", "lamp_unevenness", "lamp_flicker", "flicker_hz", "window_transmittance"}
_DAYLIGHT = {"sun_lux", "sky_lux", "sun_elevation_deg", "sun_azimuth_deg", "cloud_cover", "sky_brightness"}


class _Heading(Settings):
    name: str | None = Field(None, min_length=1)
    description: str = ""
    base: str = "clear"
    settings: dict[str, Any] = Field({})
    camera: dict[str, Any] = Field({})
    renderer: str | None = None


@dataclass(frozen=True)
class SweepPoint:
    """A sweep point is the numbers that a domain's name spells out, and the rest of that name, its `series`."""

    series: str
    values: dict[str, float]


@dataclass(frozen=True)
class Domain:
    """A domain is the conditions that scenes are seen under.

    `numbers` holds constants and ranges, of which those in `changed` differ from `clear`. `settings` and `camera`
    change the world and the lens, if anything.
    """

    name: str
    numbers: dict[str, Any]
    settings: dict[str, Any]
    camera: dict[str, Any]
    renderer: str | None
    changed: frozenset[str]
    origin: Origin
    sweep: SweepPoint | None = None

    def conditions(self, seed: int) -> Conditions:
        """Return the conditions of one scene, with each range sampled."""
        return Conditions(**sample_ranges(self.numbers, seed, "appearance"))

    @property
    def definition(self) -> str:
        """Return a hash of what it changes, whatever its name is."""
        changes = {key: self.numbers[key] for key in sorted(self.changed)}
        return digest(changes, self.settings, self.camera, self.renderer)

    def idle_numbers(self, indoor: bool) -> set[str]:
        """Return the numbers that have no effect on such a world, under this domain."""
        if not indoor:
            return _INDOORS_ONLY
        if self.numbers.get("window_transmittance"):
            return _OUTDOORS_ONLY
        return _OUTDOORS_ONLY | _DAYLIGHT


class _Entry(NamedTuple):
    value: Any
    origin: Origin


@dataclass(frozen=True)
class _FlatTable:
    """A domain's table with its bases filled in. The keys of `settings` and `camera` are spelt with a dot.

    Its name is `stem`, followed by each pair in `spelt`.
    """

    stem: str
    spelt: tuple[tuple[str, Any], ...]
    entries: dict[str, _Entry]


def load_domains(
    entries: DomainSpec | Sequence[DomainSpec],
    origin: Origin,
    site_conditions: Sequence[tuple[Mapping[str, Any], Origin]] = (),
) -> list[Domain]:
    """Load domains, each from a preset's name, a file or a table.

    A list in place of a number is a sweep, which gives a domain for each value. `site_conditions` are a world's
    `[conditions]` tables, which change `clear`, and so lie under every domain.
    """
    site: dict[str, _Entry] = {}
    for table, where in site_conditions:
        check_ranges(Conditions, table, where)
        site |= {key: _Entry(value, where.at(key)) for key, value in table.items()}
    clear = {key: entry.value for key, entry in _flatten("clear", origin, (), site).entries.items()}
    domains: dict[str, Domain] = {}
    placed: list[tuple[Any, Origin]] = [(entries, origin.at("domain"))]
    if isinstance(entries, list | tuple):
        placed = [(entry, origin.at("domains", index)) for index, entry in enumerate(entries)]
    for entry, where in placed:
        for domain in _sweep(_flatten(entry, where, (), site), clear, where):
            if domain.name in domains:
                raise where.error(f"repeats the name {domain.name!r}; remove it, or give it a `name` of its own")
            domains[domain.name] = domain
            if len(domains) > MAX_DOMAINS:
                raise origin.at("domains").error(
                    f"has more than the limit of {MAX_DOMAINS} domains; split the scenario"
                )
    return list(domains.values())


def _flatten(entry: Any, origin: Origin, files: tuple[Path, ...], site: dict[str, _Entry]) -> _FlatTable:
    """Read a domain and its bases. `files` holds those being read, to find a circle."""
    file_name = None
    if isinstance(entry, str | Path):
        path = catalog.locate("domain", entry, origin)
        if path.resolve() in files:
            raise origin.error(f"is {entry!r}, which is based on this file in turn; break the circle")
        entry = read_toml(path)
        file_name = path.stem
        origin = Origin(path)
        files = (*files, path.resolve())
    elif not isinstance(entry, Mapping):
        raise origin.error(f"is {entry!r}; give a domain's name, its file, or a table")
    heading = validate(_Heading, {key: entry[key] for key in _Heading.model_fields if key in entry}, origin)
    own = {key: _Entry(value, origin.at(key)) for key, value in entry.items() if key not in _Heading.model_fields}
    for table in ("settings", "camera"):
        for key, value in getattr(heading, table).items():
            own[f"{table}.{key}"] = _Entry(value, origin.at(table, key))
    if heading.renderer:
        own["renderer"] = _Entry(heading.renderer, origin.at("renderer"))
    if origin.file == catalog.built_in("domain")["clear"]:
        return _FlatTable("clear", (), own | site)
    base = _flatten(heading.base, origin.at("base"), files, site)
    if name := heading.name or file_name:
        return _FlatTable(name, (), base.entries | own)
    spelt = tuple((key, each.value) for key, each in own.items() if not _is_sweep(key, each.value))
    return _FlatTable(base.stem, base.spelt + spelt, base.entries | own)


def _is_sweep(key: str, value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    if key in _LIST_KEYS:
        return bool(value) and isinstance(value[0], list | tuple)
    return True


def _sweep(flat: _FlatTable, clear: Mapping[str, Any], origin: Origin) -> list[Domain]:
    """Return a domain for each combination of the swept values, or the one domain if there are none."""
    sweeps = {key: entry.value for key, entry in flat.entries.items() if _is_sweep(key, entry.value)}
    count = math.prod(len(values) for values in sweeps.values())
    if not 1 <= count <= MAX_DOMAINS:
        raise origin.error(f"sweeps over {count} domains; give between 1 and {MAX_DOMAINS}")
    return [
        _domain(flat, dict(zip(sweeps, chosen, strict=True)), clear, origin)
        for chosen in itertools.product(*sweeps.values())
    ]


def _domain(flat: _FlatTable, swept: dict[str, Any], clear: Mapping[str, Any], origin: Origin) -> Domain:
    values = {key: entry.value for key, entry in flat.entries.items()} | swept
    renderer = values.pop("renderer", None)
    settings = _take_table(values, "settings")
    camera = _take_table(values, "camera")
    for key, value in values.items():
        where = flat.entries[key].origin
        check_ranges(Conditions, {key: value}, Origin(where.file, where.key.removesuffix(key).rstrip(".")))
    if "camera_info" in camera:
        folder = flat.entries["camera.camera_info"].origin.folder
        camera["camera_info"] = str((folder / str(camera["camera_info"])).absolute())
    changed = frozenset(key for key, value in values.items() if value != clear.get(key))
    spelt = [(key.rpartition(".")[2], value) for key, value in (*flat.spelt, *swept.items())]
    numbers = {key: float(value) for key, value in spelt if type(value) in (int, float)}
    series = _name(flat.stem, [(key, value) for key, value in spelt if key not in numbers])
    sweep = SweepPoint(series, numbers) if numbers else None
    return Domain(_name(flat.stem, spelt), values, settings, camera, renderer, changed, origin, sweep)


def _take_table(values: dict[str, Any], table: str) -> dict[str, Any]:
    """Remove the keys of a table from `values`, and return them without the table's name."""
    keys = [key for key in values if key.startswith(f"{table}.")]
    return {key.removeprefix(f"{table}."): values.pop(key) for key in keys}


def _name(stem: str, spelt: Sequence[tuple[str, Any]]) -> str:
    words = [stem]
    for key, value in spelt:
        text = "..".join(map(str, value.values())) if isinstance(value, Mapping) else value
        words.append(f"{key}={text}")
    return " ".join(words)
