"""The user's own source files that a Python file imports, so that an edit to any of them is noticed."""

import ast
import site
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path


def own_sources(path: Path) -> list[Path]:
    """It comes first. A package counts whole, and one that is installed for good does not count."""
    installed = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    sources, seen = [path], {"simeval", "__main__"}
    for source in sources:
        for name in sorted({*_imported(source)} - seen):
            seen.add(name)
            spec = find_spec(name)
            for place in map(Path, (spec and (spec.submodule_search_locations or [spec.origin or ""])) or ()):
                if place.is_absolute() and not any(map(place.is_relative_to, installed)):
                    sources += sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return sources


def _imported(source: Path) -> Iterator[str]:
    """Top-level names, wherever in the file they are imported."""
    with suppress(SyntaxError, ValueError):  # a compiled module, or a file of its package that is never run
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (each.name.partition(".")[0] for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
