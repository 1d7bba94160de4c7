"""This computer, as a device."""

import platform
from functools import cache
from importlib.metadata import version

import cv2

from simeval.runtimes.machine import processor

HOST = "host"
_LIBRARIES = ("simeval", "numpy", "onnxruntime")


@cache
def describe_host() -> dict[str, str]:
    return {
        "processor": processor(),
        "system": f"{platform.system()} on {platform.machine()}",
        "Python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
        "OpenCV": cv2.__version__,
    }
