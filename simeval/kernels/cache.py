"""Where compiled kernels are kept. A process that only plans can ask, without loading Numba."""

import os
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from simeval.seeding import digest, file_digest

_PATTERNS = ("kernels/*.py", "render/*.py", "sensor/*.py", "labels.py", "scene.py")


@cache
def kernel_folder() -> Path:
    """Numba misses edits to a function inlined from another file, so the folder is named for all kernel sources."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("simeval"))
    return root / f"kernels-{file_digest(*_sources())}"


def compiled_mark() -> Path:
    """It is there once this installation has compiled them all. Numba starts again if a source is moved or touched."""
    stamps = [(path, path.stat().st_mtime) for path in _sources()]
    return kernel_folder() / f"compiled-{digest(stamps, version('numba'))}"


def _sources() -> list[Path]:
    return [path for pattern in _PATTERNS for path in sorted(Path(__file__).parents[1].glob(pattern))]
