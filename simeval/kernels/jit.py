"""How kernels are compiled, and cached between runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

from simeval.kernels.cache import kernel_folder

# Kernels allocate nothing, so reference counting is off. `fastmath` stays off: it changes bits between CPUs.
_compile: Any = partial(numba.njit, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    # Numba reads this setting as it decorates; other code in the process keeps its own.
    settings: Any = numba.config
    theirs, settings.CACHE_DIR = settings.CACHE_DIR, str(kernel_folder())
    try:
        return _compile(function, cache=True)
    finally:
        settings.CACHE_DIR = theirs


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)
