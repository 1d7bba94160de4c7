"""The few calls of the CUDA driver that feeding TensorRT takes, through ctypes.

The driver's library has one name under every CUDA release and is wherever a GPU is, which is not so of libcudart.
"""

from __future__ import annotations

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

import numpy as np

from .pipeline import UnavailableError

_LIBRARY = "libcuda.so.1"
SIGNATURES: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorName": [c_int, POINTER(c_char_p)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDeviceGetName": [c_char_p, c_int, c_int],
    "cuDeviceGetAttribute": [POINTER(c_int), c_int, c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxSetCurrent": [c_void_p],
    "cuStreamCreate": [POINTER(c_void_p), c_uint],
    "cuStreamSynchronize": [c_void_p],
    "cuMemAlloc_v2": [POINTER(c_uint64), c_size_t],
    "cuMemFree_v2": [c_uint64],
    "cuMemcpyHtoDAsync_v2": [c_uint64, c_void_p, c_size_t, c_void_p],
    "cuMemcpyDtoHAsync_v2": [c_void_p, c_uint64, c_size_t, c_void_p],
}
_MULTIPROCESSORS, _CAPABILITY_MAJOR, _CAPABILITY_MINOR = 16, 75, 76


class Gpu:
    """The first GPU, in its primary context, which TensorRT shares; and one stream on it."""

    def __init__(self) -> None:
        try:
            self._driver = ctypes.CDLL(_LIBRARY)
        except OSError as error:
            raise UnavailableError(f"there is no CUDA driver ({error}); TensorRT needs an NVIDIA GPU") from None
        for function, arguments in SIGNATURES.items():
            getattr(self._driver, function).argtypes = arguments
        self._device, self._context, stream = c_int(), c_void_p(), c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", byref(self._device), 0)
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), self._device)
        self.enter()
        self._call("cuStreamCreate", byref(stream), 0)
        self.stream = stream.value or 0
        name = ctypes.create_string_buffer(256)
        self._call("cuDeviceGetName", name, len(name), self._device)
        major, minor, units = map(self._attribute, (_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _MULTIPROCESSORS))
        self.name = f"{name.value.decode()}, compute capability {major}.{minor}, {units} multiprocessors"

    def enter(self) -> None:
        """Each thread has a current context of its own."""
        self._call("cuCtxSetCurrent", self._context)

    def allocate(self, byte_count: int) -> int:
        address = c_uint64()
        self._call("cuMemAlloc_v2", byref(address), max(byte_count, 1))
        return address.value

    def free(self, address: int) -> None:
        self._driver.cuMemFree_v2(address)  # unchecked: at exit, the driver may have gone first

    def upload(self, address: int, array: np.ndarray) -> None:
        self._call("cuMemcpyHtoDAsync_v2", address, array.ctypes.data, array.nbytes, self.stream)

    def download(self, array: np.ndarray, address: int) -> None:
        self._call("cuMemcpyDtoHAsync_v2", array.ctypes.data, address, array.nbytes, self.stream)

    def synchronise(self) -> None:
        self._call("cuStreamSynchronize", self.stream)

    def _attribute(self, which: int) -> int:
        value = c_int()
        self._call("cuDeviceGetAttribute", byref(value), which, self._device)
        return value.value

    def _call(self, function: str, *arguments: Any) -> None:
        status = getattr(self._driver, function)(*arguments)
        if status:
            name = c_char_p()
            self._driver.cuGetErrorName(status, byref(name))
            raise UnavailableError(
                f"CUDA's {function} failed with {name.value.decode() if name.value else status}; "
                "check that the GPU has memory free and that this user may use it (on a Jetson, the group video)"
            )
