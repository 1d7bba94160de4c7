"""Models that are Python: a function from image to mask, a PyTorch module, or a `torch.export` file.

Opening one runs code, so the caller has to have been allowed to.
"""

import pickle
import runpy
import shutil
import sys
import tempfile
import traceback
import weakref
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from simeval import catalog
from simeval.errors import Origin
from simeval.models.card import CODE_FILE, ModelCard
from simeval.runtimes.engine import Declared
from simeval.runtimes.pipeline import ModelError
from simeval.seeding import digest, file_digest

SNAPSHOT = "object.pickle"


class CodeEngine:
    """A function is given an HxWx3 uint8 image, and a module the tensor that `[input]` describes."""

    def __init__(self, path: Path, card: ModelCard, threads: int) -> None:
        self._path, self._imports = path, _Imports(path.parent) if path.suffix.lower() == ".py" else None
        with self._blamed("as it was loaded"):
            found = _load(path, card)
            if path.suffix.lower() == ".pt2" or is_torch(found):
                from simeval.models.pytorch import TorchCall

                self._call: Any = TorchCall(found, threads)
                self.inputs, self.details = self._call.inputs, self._call.details
            elif callable(found) and not isinstance(found, type):
                count = 1 if card.input.channels == "grey" else 3
                self._call = lambda tensor: found(np.array(tensor[0] if count == 3 else tensor[0, ..., 0]))
                self.inputs = [Declared("image", [1, -1, -1, count], "uint8")]
                self.details = {"runtime": "Python function"}
            else:
                kind = "a class" if isinstance(found, type) else f"of the type {type(found).__name__}"
                raise ModelError(f"that is {kind}; give a function from image to mask, or a module that has been built")
        self.outputs = [Declared(card.output.name or "", [], "")]

    def run(self, tensor: np.ndarray, output: str) -> np.ndarray:
        with self._blamed("on an image"):
            result = _chosen(self._call(tensor), output)
            if hasattr(result, "detach"):
                result = (result.float() if result.is_floating_point() else result).detach().cpu()
            if (array := np.asarray(result)).dtype.kind not in "fiub":
                raise ModelError(f"it returned {result!r:.60}; return an array of class ids or of scores")
            return array

    @contextmanager
    def _blamed(self, when: str) -> Iterator[None]:
        imports: AbstractContextManager[None] = self._imports.in_use() if self._imports else nullcontext()
        try:
            with imports:
                yield
        except ModelError:
            raise
        except (Exception, SystemExit) as error:
            steps = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == str(self._path)]
            where = f", at {self._path.name}:{steps[-1].lineno}" if steps else ""
            raise ModelError(f"its code failed {when}{where} ({type(error).__name__}: {error})") from error


class _Imports:
    """The modules beside a model's file are its own, so that two models may each have a `net.py`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._own = folder, dict[str, ModuleType]()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        sys.path.insert(0, str(self._folder))
        before = {*sys.modules}
        sys.modules.update(self._own)
        try:
            yield
        finally:
            added = (sys.modules.keys() - before) | self._own.keys()
            self._own = {name: sys.modules[name] for name in added if name in self._own or self._holds(name)}
            for name in self._own:
                del sys.modules[name]
            sys.path.remove(str(self._folder))

    def _holds(self, name: str) -> bool:
        spec = getattr(sys.modules.get(name.partition(".")[0]), "__spec__", None)
        places = spec and (spec.submodule_search_locations or [spec.origin or ""])
        return any(Path(place).parent == self._folder for place in places or ())


def is_torch(found: object) -> bool:
    """Without importing PyTorch for a model that does not use it."""
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(found, torch.nn.Module | torch.export.ExportedProgram))


def snapshot(given: object, owner: object, origin: Origin) -> Path:
    """A file of `given` as it is now, for the workers to read. It lasts as long as `owner`."""
    folder = Path(tempfile.mkdtemp(prefix="simeval-model-"))
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    try:
        if is_torch(given) and not hasattr(given, "forward"):
            sys.modules["torch"].export.save(given, path := folder / "object.pt2")
        else:
            (path := folder / SNAPSHOT).write_bytes(cloudpickle.dumps(given))
    except Exception as error:  # each library refuses to be pickled in its own way
        raise origin.error(
            f"cannot be sent to the worker processes ({type(error).__name__}: {error}); have it open what it holds "
            'when it is first called, or put it in a file, and give a model.toml with file = "FILE.py:NAME"'
        ) from None
    return path


def code_files(path: Path, card: ModelCard, origin: Origin) -> list[Path]:
    """Its own, and then those that `depends_on` names."""
    files = [path]
    for index, given in enumerate(card.depends_on or ()):
        if not (place := catalog.user_path(given, origin)).exists():
            raise origin.at("depends_on", index).error(f"is {given!r}, but there is no {place}; check the path")
        inside = [each for each in sorted(place.rglob("*")) if each.is_file() and each.suffix != ".pyc"]
        files += inside if place.is_dir() else [place]
    return files


def code_digest(files: list[Path], card: ModelCard) -> str:
    """Code can read anything, so unless `depends_on` says what, this is new each time and no record is reused."""
    if card.depends_on is None:
        return file_digest(*files) if files[0].suffix.lower() == ".pt2" else uuid4().hex
    return digest(file_digest(*files), [each.name for each in files], card.file)


def _load(path: Path, card: ModelCard) -> Any:
    if path.suffix.lower() == ".pt2":
        from simeval.models.pytorch import load_exported

        return load_exported(path)
    if not (code := CODE_FILE.fullmatch(card.file)):
        return pickle.loads(path.read_bytes())
    with chdir(path.parent):  # as in every file, its paths are relative to itself
        names = runpy.run_path(str(path))
    if code[2] not in names:
        raise ModelError(f"it defines no {code[2]}; name a function from image to mask, or a PyTorch module")
    return names[code[2]]


def _chosen(result: Any, name: str) -> Any:
    """Outputs are named by their keys, or by their places from 0."""
    if hasattr(result, "_asdict"):
        result = result._asdict()
    elif isinstance(result, tuple | list) and any(getattr(each, "ndim", 0) > 1 for each in result):
        result = dict(enumerate(result))
    if not isinstance(result, Mapping):
        return result
    by_name = {str(key): each for key, each in result.items()}
    if (name := name or (next(iter(by_name)) if len(by_name) == 1 else "")) not in by_name:
        raise ModelError(f"its outputs are {', '.join(by_name)}; give the one that holds the mask as output.name")
    return by_name[name]
