"""How kernels are compiled, and cached between runs."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

from simeval.seeding import file_digest

# Kernels allocate nothing, so reference counting is off. `fastmath` stays off: it changes bits between CPUs.
_compile: Any = partial(numba.njit, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


def _cache_folder() -> Path:
    """Numba misses edits to a function inlined from another file, so the folder is named for all kernel sources."""
    package = Path(__file__).parent.parent
    patterns = ("kernels/*.py", "render/*.py", "sensor/*.py", "labels.py", "scene.py")
    sources = [path for pattern in patterns for path in sorted(package.glob(pattern))]
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("simeval")) / f"kernels-{file_digest(*sources)}"


_CACHE = _cache_folder()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    # Numba reads this setting as it decorates; other code in the process keeps its own.
    settings: Any = numba.config
    theirs, settings.CACHE_DIR = settings.CACHE_DIR, str(_CACHE)
    try:
        return _compile(function, cache=True)
    finally:
        settings.CACHE_DIR = theirs


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)
