"""This module reads a recipe: its chain of `base` recipes, then the changes that the command line makes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from simeval.core import catalog
from simeval.core.settings import read_toml, validate
from simeval.errors import Origin
from simeval.tools.training.recipe import Recipe

# A description does not hold for a recipe in which one of these has changed.
_DESCRIBED_KEYS = {"source", "start", "distillation", "network"}


class LoadedRecipe(NamedTuple):
    """A loaded recipe has a name, and knows where its keys came from.

    `origins` holds, for each top-level key, the file that last gave it, which its paths are relative to. `own_keys`
    are those that the user gave, and not a built-in recipe, as in `network.classes`.
    """

    name: str
    recipe: Recipe
    origins: dict[str, Origin]
    own_keys: frozenset[str]


class _Layer(NamedTuple):
    """A layer is the table of one file in a chain of bases, or without a `path` that of the command line."""

    table: Mapping[str, Any]
    path: Path | None = None


def load_recipe(name_or_path: str | Path, *changes: Mapping[str, Any]) -> LoadedRecipe:
    """Return a built-in recipe or the one in a TOML file, with `changes` merged into it in turn."""
    path = catalog.locate("recipe", name_or_path, Origin(key="RECIPE"))
    built_in = catalog.built_in("recipe").values()
    table: dict[str, Any] = {}
    origins: dict[str, Origin] = {}
    own_keys: set[str] = set()
    for layer in (*_read_with_bases(path, ()), *map(_Layer, changes)):
        if layer.path or _DESCRIBED_KEYS & layer.table.keys():
            table.pop("description", None)
        new_keys = [key for key, value in layer.table.items() if key not in table or not isinstance(value, Mapping)]
        origins |= {key: Origin(layer.path, key) for key in new_keys}
        table = _merge(table, layer.table, Origin(layer.path) if layer.path else Origin(key="--set"))
        if layer.path not in built_in:
            own_keys.update(_dotted_keys(layer.table))
    _drop_absent_classes(table.get("network"), own_keys)
    return LoadedRecipe(path.stem, validate(Recipe, table, Origin(path)), origins, frozenset(own_keys))


def _read_with_bases(path: Path, derived: tuple[Path, ...]) -> list[_Layer]:
    """Return the tables of a file's bases, and then its own. `derived` are the files based on it."""
    table = read_toml(path)
    base = table.pop("base", None)
    if base is None:
        return [_Layer(table, path)]
    where = Origin(path, "base")
    chain = (*derived, path.resolve())
    base_path = catalog.locate("recipe", str(base), where)
    if base_path.resolve() in chain:
        raise where.error(f"is {base!r}, which is based on this file in turn; break the circle")
    return [*_read_with_bases(base_path, chain), _Layer(table, path)]


def _dotted_keys(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        yield key.lower()
        if isinstance(value, Mapping):
            yield from (f"{key}.{inner}" for inner in _dotted_keys(value))


def _drop_absent_classes(network: Any, own_keys: set[str]) -> None:
    """Remove a built-in recipe's thresholds and covers for the classes that the user has taken out of its network."""
    if "network.classes" not in own_keys or not isinstance(network["classes"], list):
        return
    classes = [str(name).strip().lower() for name in network["classes"]]
    if "thresholds" in network and "network.thresholds" not in own_keys:
        network["thresholds"] = [name for name in network["thresholds"] if name in classes]
    if isinstance(network.get("covers"), Mapping):
        network["covers"] = {
            name: members
            for name, members in network["covers"].items()
            if name in classes or f"network.covers.{name.lower()}" in own_keys
        }


def _merge(base: Any, change: Any, origin: Origin) -> Any:
    """Return `base` with a change made to it. Tables merge, and all else replaces, as does a `one_of` table."""
    if not isinstance(change, Mapping):
        return change
    if isinstance(base, list):
        return _merge_into_list(base, change, origin)
    if not isinstance(base, Mapping) or "one_of" in base or "one_of" in change:
        return dict(change)
    return {**base, **{key: _merge(base.get(key), value, origin.at(key)) for key, value in change.items()}}


def _merge_into_list(base: list[Any], change: Mapping[str, Any], origin: Origin) -> list[Any]:
    """Return a changed list of tables. A key that is a number changes that entry, and any other key changes all."""
    entries = list(base)
    for key, value in change.items():
        if not key.isdecimal():
            entries = [_merge(entry, {key: value}, origin) for entry in entries]
        elif int(key) < len(entries):
            entries[int(key)] = _merge(entries[int(key)], value, origin.at(int(key)))
        else:
            raise origin.at(key).error(f"is past the end of the list; give 0 to {len(entries) - 1}")
    return entries
