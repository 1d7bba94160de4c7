"""What runs on a Ray cluster's node. Each of Ray's workers minds one of ours, so a crash is told from a lost node."""

import shutil
import tempfile
from contextlib import suppress
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from simeval.errors import InputError
from simeval.folders import write_atomically
from simeval.runner.packing import run_packed
from simeval.runner.workers import Died, Workers
from simeval.seeding import file_digest

# Those whose version can move a result.
_LIBRARIES = "av numba numpy onnxruntime opencv-python-headless openvino pillow pybullet scipy torch trimesh"


@cache
def installation() -> dict[str, str]:
    found = {"simeval": file_digest(*sorted(Path(__file__).parents[1].rglob("*.py")))}
    for name in _LIBRARIES.split():
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def serve(run: str, wanted: dict[str, str], job: bytes, files: dict[str, list[Any]]) -> bytes | None:
    """None if the job killed its process. `files` holds each file's pieces, which are fetched if the node lacks it."""
    import ray

    own, root = installation(), _root(run)
    if other := [name for name in wanted if own.get(name, wanted[name]) != wanted[name]]:
        found = ", ".join(f"{name} {own[name]}, not {wanted[name]}" for name in other)
        raise InputError(f"the node {ray.util.get_node_ip_address()} has {found}; install the same on every node")
    root.mkdir(0o700, exist_ok=True)
    for place, pieces in files.items():
        if not (root / place).exists():
            write_atomically(root / place, map(ray.get, pieces))
    try:
        return _worker().call(partial(run_packed, job, root))
    except Died:
        return None


def tidy(run: str) -> None:
    shutil.rmtree(_root(run), ignore_errors=True)


def _root(run: str) -> Path:
    return Path(tempfile.gettempdir(), f"simeval-{run}")


@cache
def _worker() -> Workers:
    return Workers(1)
