"""A run's folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import ValidationError

from simeval.devices.trace import Trace
from simeval.errors import InputError
from simeval.folders import remove_drafts, require_empty, write_atomically
from simeval.records.manifest import Manifest
from simeval.records.record import Record

Kept = TypeVar("Kept", Record, Trace)
_PUBLISHED = ("report.html", "results.json", "results.csv", "summary.md", "junit.xml")


@dataclass(frozen=True)
class RunFolder:
    """`run.json` is the manifest; `records/` and `pictures/` go by key, and are only ever added to."""

    path: Path

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @contextmanager
    def claim(self, name: str, source: str) -> Iterator[None]:
        """Hold the folder, which must be empty or hold an earlier run of the same suite. A suite may have moved."""
        if (self.path / "run.json").exists():
            earlier = self.read_manifest()
            if earlier.name != name or (earlier.source != source and Path(earlier.source).exists()):
                what = earlier.source or earlier.name
                raise InputError(f"{self.path}: holds a run of {what}, which is left as it is; give another --out")
        else:
            require_empty(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path}: another run is using it; wait for that, or give another --out") from None
        with lock:
            remove_drafts(self.path)
            yield

    def begin(self, manifest: Manifest) -> None:
        """An earlier report is removed, or it would pass for the verdict on a run that was cut short."""
        self.write_manifest(manifest)
        self.publish({})

    def publish(self, files: Mapping[str, str | bytes]) -> None:
        """Put these in the place of all that was drawn from the records before."""
        for path in (*(self.path / name for name in _PUBLISHED), *self.path.glob("figures/[0-9]*-*.svg")):
            path.unlink(missing_ok=True)
        for name, content in files.items():
            write_atomically(self.path / name, content)

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.path / "run.json", manifest.model_dump_json(indent=1, by_alias=True), durably=True)

    def read_manifest(self) -> Manifest:
        file = self.path / "run.json"
        if not file.is_file():
            raise InputError(f"{self.path}: holds no run.json; give a folder that `simeval run` or `score` wrote")
        try:
            return Manifest.model_validate_json(file.read_bytes())
        except ValidationError:
            raise InputError(f"{file}: is not a run that this simeval can read; run into another folder") from None

    def write(self, kept: Mapping[str, Record | Trace], pictures: Mapping[str, bytes]) -> None:
        """Pictures go first, so that a record on disk always has its own."""
        for name, content in pictures.items():
            write_atomically(self.path / "pictures" / name, content)
        for key, record in kept.items():
            write_atomically(self.path / "records" / f"{key}.json", record.model_dump_json())

    def read(self, kind: type[Kept], key: str) -> Kept | None:
        """None for one that is missing or damaged: either is computed again."""
        try:
            return kind.model_validate_json((self.path / "records" / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def picture(self, name: str) -> bytes | None:
        """None where it has been deleted to save space."""
        file = self.path / "pictures" / name
        return file.read_bytes() if file.is_file() else None
