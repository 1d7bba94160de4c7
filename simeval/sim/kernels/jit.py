"""How kernels are compiled, and cached between runs."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.registry import cpu_target

from simeval.sim.kernels.cache import kernel_folder

# Kernels allocate nothing, so reference counting is off. `fastmath` stays off: it changes bits between CPUs.
_compile: Any = partial(numba.njit, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)


class _CheckedCode(CompileResultCacheImpl):
    """This stores machine code with a checksum, since damaged code would crash the process."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, content = stored
        if zlib.crc32(content) != checksum:
            raise pickle.UnpicklingError("the checksum differs")
        return super().rebuild(target_context, pickle.loads(content))


class _HealingCache(FunctionCache):
    """This cache compiles a kernel again if it cannot be read, and does without it if it cannot be written."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def instruction_set() -> str:
    """Return the widest vector instructions that kernels are compiled for, or else the kind of processor."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    for feature, name in (("+avx512f", "AVX-512"), ("+avx2", "AVX2")):
        if feature in features:
            return name
    return str(triple.partition("-")[0])


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    # Numba reads this setting as it decorates; other code in the process keeps its own.
    settings: Any = numba.config
    previous_folder = settings.CACHE_DIR
    settings.CACHE_DIR = str(kernel_folder())
    try:
        compiled = _compile(function)
        compiled._cache = _HealingCache(function)
        return compiled
    finally:
        settings.CACHE_DIR = previous_folder


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)
