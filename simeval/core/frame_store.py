"""The frame store keeps rendered frames on disk for all runs and trainings, within a bound on its size.

A file is written whole or not at all, and ends in a checksum, so a reader finds it right or finds nothing. Any process
may prune at any time: the files that were used longest ago go first, except those that a live process has pinned.
"""

import math
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from filelock import FileLock, Timeout

from simeval.core.cache import cache_folder
from simeval.core.folders import write_atomically
from simeval.errors import InputError

BOUND_VARIABLE = "SIMEVAL_FRAME_CACHE_GB"
DEFAULT_BOUND_GB = 10
CHECKSUM_BYTES = 4
_SUFFIX = ".frame"
_MIN_FILE_BYTES = 64 * 1024  # a smaller file counts as this much, which limits the number of files
_FULL = 0.97  # of the bound; the rest is room for files that are being written as another process counts
_PRUNED = 0.8  # of the bound, which pruning leaves
_LOCK_POLL_S = 0.001

# A key is a group, which is a hash, and a name within it. Groups are what is pinned.
Key = tuple[str, str]

_counted: set[Path] = set()  # the folders that this process has counted since it started


class _File(NamedTuple):
    used_at: float
    size: int
    path: str


@dataclass(frozen=True)
class FrameStore:
    """A store is a folder, and the most bytes that its unpinned files may take."""

    folder: Path
    bound: int

    def path(self, key: Key) -> Path:
        """Return the file of a key. It holds the content, and then `CHECKSUM_BYTES` more."""
        return self.folder / f"{key[0]}-{key[1]}{_SUFFIX}"

    def read(self, key: Key) -> memoryview | None:
        """Return a key's content, which the caller may change, or None if it is missing or damaged."""
        try:
            with self.path(key).open("rb", buffering=0) as file:
                stored = memoryview(bytearray(os.fstat(file.fileno()).st_size))
                file.readinto(stored)
        except OSError:
            return None
        content = stored[:-CHECKSUM_BYTES]
        if _checksum(content) != stored[-CHECKSUM_BYTES:]:
            return None
        self.touch(key)
        return content

    def touch(self, key: Key) -> None:
        """Mark a key as just used."""
        with suppress(OSError):
            os.utime(self.path(key))

    def offer(self, key: Key, content: bytes) -> None:
        """Store the content if there is room for it. A full or unwritable disk is no error."""
        with suppress(OSError):
            if self.bound and self._reserve(_charged(len(content) + CHECKSUM_BYTES)):
                self.write(key, content)

    def write(self, key: Key, content: bytes) -> None:
        """Store the content whatever the bound is, which is for a group that is pinned."""
        write_atomically(self.path(key), [content, _checksum(content)])

    @contextmanager
    def pinned(self, groups: Iterable[str]) -> Iterator[None]:
        """Keep these groups from being pruned within the block, or until this process is killed."""
        pin = self.folder / f"{uuid4().hex}.pin"
        holding = FileLock(pin.with_suffix(".held"))
        with self._locked():
            holding.acquire()
            pin.write_text("\n".join(groups))
        try:
            yield
        finally:
            holding.release()
            with suppress(OSError), self._locked():
                self._write_ledger(*self._prune(0))

    def _reserve(self, size: int) -> bool:
        """Add a file's size to the ledger before it is written, pruning if need be. Return whether it fits."""
        with self._locked():
            used, limit = self._read_ledger() if self.folder in _counted else (math.inf, 0)
            if used + size > _FULL * min(limit, self.bound):
                used, limit = self._prune(size)
                _counted.add(self.folder)
            fits = used + size <= _FULL * min(limit, self.bound)
            self._write_ledger(used + size if fits else used, limit)
        return fits

    def _prune(self, wanted: int) -> tuple[float, float]:
        """Count the unpinned files, and delete some if `wanted` more bytes would not fit.

        Return the bytes that are left, and the most that the disk should give: half of what the store could take.
        """
        files = sorted(self._unpinned_files())
        used = sum(file.size for file in files)
        limit = (used + shutil.disk_usage(self.folder).free) // 2
        bound = min(limit, self.bound)
        if used + wanted > _FULL * bound and wanted <= _PRUNED * bound:
            for file in files:
                if used + wanted <= _PRUNED * bound:
                    break
                with suppress(OSError):
                    Path(file.path).unlink()
                    used -= file.size
        return used, limit

    def _unpinned_files(self) -> Iterator[_File]:
        """Yield the store's own files, and its drafts, which a killed process may have left."""
        pinned = self._pinned_groups()
        for entry in os.scandir(self.folder):
            if _SUFFIX in entry.name and entry.name.lstrip(".").partition("-")[0] not in pinned:
                with suppress(OSError):  # a draft may have been renamed since
                    status = entry.stat()
                    yield _File(status.st_mtime, _charged(status.st_size), entry.path)

    def _pinned_groups(self) -> set[str]:
        """Return the groups that live processes have pinned, and remove the pins that none holds any more."""
        groups = set()
        for pin in self.folder.glob("*.pin"):
            try:
                with FileLock(pin.with_suffix(".held"), timeout=0):
                    pin.unlink()
                pin.with_suffix(".held").unlink(missing_ok=True)
            except Timeout:
                groups.update(pin.read_text().split())
        return groups

    def _read_ledger(self) -> tuple[float, float]:
        """Return the bytes in use and the disk's limit. A missing or damaged ledger says that the store is full."""
        try:
            used, limit = map(int, (self.folder / "ledger").read_text().split())
        except (OSError, ValueError):
            return math.inf, 0
        return used, limit

    def _write_ledger(self, used: float, limit: float) -> None:
        # The text has a fixed length and overwrites the last, since truncating a file makes some file systems flush it.
        with os.fdopen(os.open(self.folder / "ledger", os.O_WRONLY | os.O_CREAT, 0o666), "w") as file:
            file.write(f"{used:20.0f} {limit:20.0f}")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with FileLock(self.folder / "ledger.lock").acquire(poll_interval=_LOCK_POLL_S):
            yield


def frame_store() -> FrameStore:
    """Return the user's store, with the bound that the environment gives."""
    return FrameStore(cache_folder("frames"), frame_store_bound())


def frame_store_bound() -> int:
    """Return the most bytes that the user's store may take."""
    text = os.environ.get(BOUND_VARIABLE) or DEFAULT_BOUND_GB
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return round(float(text) * 1e9)
    raise InputError(f"{BOUND_VARIABLE} is {text!r}; give a number of gigabytes, or 0 to keep no frames")


def _charged(size: int) -> int:
    return max(size, _MIN_FILE_BYTES)


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, 1).to_bytes(CHECKSUM_BYTES)  # started from 1, so that a file of zeros fails
