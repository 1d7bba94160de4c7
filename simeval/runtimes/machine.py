"""What this computer is, and how it is set: the things that move its times."""

from __future__ import annotations

import platform
import re
import struct
import subprocess
from pathlib import Path

import numpy as np

from . import imaging

UNKNOWN = "unknown"


def describe_machine(root: Path = Path("/")) -> dict[str, str]:
    return {
        "board": _read(root / "proc/device-tree/model") or _read(root / "sys/class/dmi/id/product_name") or UNKNOWN,
        "processor": processor(root),
        "system": f"{platform.system()} {platform.release()} on {platform.machine()}",
        "power mode": _power_mode() or UNKNOWN,
        "governor": _governors(root) or UNKNOWN,
        "Python": f"{platform.python_version()}, {8 * struct.calcsize('P')}-bit",
        "NumPy": np.__version__,
        "image operations": imaging.library(),
    }


def processor(root: Path = Path("/")) -> str:
    named = re.search(r"model name\s*: (.*)", _read(root / "proc/cpuinfo"))
    return named[1] if named else platform.processor() or platform.machine()


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace").strip("\0 \n")
    except OSError:
        return ""


def _power_mode() -> str:
    """A Jetson's. Its tool lies in /usr/sbin, which a user's PATH may lack."""
    for program in ("nvpmodel", "/usr/sbin/nvpmodel"):
        try:
            said = subprocess.run([program, "-q"], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10)
        except (OSError, subprocess.TimeoutExpired):
            continue
        mode = re.search(r"Power Mode: *(.+)", said.stdout)
        return mode[1].strip() if mode else ""
    return ""


def _governors(root: Path) -> str:
    """One for each kind of core, with the clock that it may reach."""
    found = []
    for policy in sorted(root.glob("sys/devices/system/cpu/cpufreq/policy*")):
        governor, most_khz = _read(policy / "scaling_governor"), _read(policy / "scaling_max_freq")
        if governor:
            found.append(governor + (f" up to {int(most_khz) // 1000} MHz" if most_khz.isdigit() else ""))
    return ", ".join(dict.fromkeys(found))
