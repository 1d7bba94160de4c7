"""Writing into users' folders without losing anything that is there."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from simeval.errors import InputError

_UNFINISHED = ".unfinished"


def cache_folder() -> Path:
    return Path(os.environ.get("SIMEVAL_CACHE") or user_cache_path("simeval")).absolute()


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader, or a later run after a kill, finds the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}{_UNFINISHED}")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_empty(folder: Path, fix: str = "give a new or empty folder with --out") -> None:
    """Refuse a folder that holds anything but hidden files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; give a folder with --out")
    found = min((path.name for path in folder.glob("[!.]*")), default=None)
    if found:
        raise InputError(f"{folder}: holds other work (such as {found}), which is left as it is; {fix}")
