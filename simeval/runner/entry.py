"""`run`, `score` and `report`, as Python and the command line call them."""

from collections.abc import Sequence
from pathlib import Path

from simeval.progress import plain_console
from simeval.records.store import RunFolder
from simeval.reports.publish import publish
from simeval.reports.verdict import Run
from simeval.runner.execute import execute
from simeval.runner.plan import plan_run
from simeval.runner.workers import Workers
from simeval.suites.suite import Overrides, Suite, load_suite, suite_of_data

Models = Sequence[str | Path] | str | Path


def run(
    suite: str | Path,
    models: Models = (),
    *,
    devices: Sequence[str] | str = (),
    seed: int | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    allow_code: bool = False,
    progress: bool = True,
) -> Run:
    """Run a suite, and write `report.html` and `results.json` into `out` (by default `reports/SUITE`).

    `models`, `devices` and `seed` replace the suite's own. Records that `out` already holds are not computed again.
    `allow_code` lets the suite name a world written in Python. Bad input raises `InputError` before any work; a failed
    gate or episode raises nothing, and shows in the `Run`.
    """
    overrides = Overrides(_several(models), [devices] if isinstance(devices, str) else devices, seed, allow_code)
    return _run(load_suite(suite, overrides), Workers(workers), out, progress)


def score(
    data: str | Path,
    models: Models,
    *,
    format: str | None = None,
    deadline_ms: float | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    progress: bool = True,
) -> Run:
    """Score models on the labelled images in the folder `data`, as `run` does on a suite of that one scenario."""
    table = {"data": str(data), "format": format, "deadline_ms": deadline_ms}
    return _run(suite_of_data(table, _several(models)), Workers(workers), out, progress)


def report(folder: str | Path) -> Run:
    """Draw `report.html` and `results.json` again from the records in a run's folder, finished or not."""
    store = RunFolder(Path(folder).expanduser())
    manifest = store.read_manifest()
    with store.claim(manifest.name, manifest.source):
        return publish(store)


def _several(models: Models) -> Sequence[str | Path]:
    return [models] if isinstance(models, str | Path) else models


def _run(suite: Suite, workers: Workers, out: str | Path | None, progress: bool) -> Run:
    folder = RunFolder(Path(out).expanduser() if out else Path("reports", suite.name))
    with folder.claim(suite.name, suite.source):
        plan = plan_run(suite)
        folder.begin(plan.manifest)
        with workers:
            failures = execute(plan, folder, workers, plain_console(stderr=True, quiet=not progress))
        folder.write_manifest(plan.manifest.model_copy(update={"failures": failures}))
        return publish(folder)
