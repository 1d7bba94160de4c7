"""This module computes the traces and records that a run's folder still lacks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from rich.console import Console

from simeval.core.frame_store import frame_store_bound
from simeval.core.progress import progress_bar, status
from simeval.datasets.faults import DataFault, summarise
from simeval.devices.trace import Trace
from simeval.evaluation.jobs.output import JobOutput
from simeval.evaluation.jobs.timing import TimingJob
from simeval.evaluation.records.manifest import Manifest
from simeval.evaluation.records.record import Failure, Record
from simeval.evaluation.records.store import RunFolder
from simeval.evaluation.runner.dispatch import Dispatcher
from simeval.evaluation.runner.matrix import RunMatrix
from simeval.evaluation.runner.plan import RecordJob, plan_run
from simeval.evaluation.runner.workers import Workers
from simeval.evaluation.suites.source import Episode
from simeval.evaluation.suites.suite import Suite
from simeval.models.model import Model
from simeval.sim.kernels.cache import compiled_mark


def execute(suite: Suite, matrix: RunMatrix, folder: RunFolder, workers: Workers, console: Console) -> None:
    """Time the suite's models, and then compute each record that the folder lacks.

    Records are written as each episode ends. In the end the manifest says why any are still missing.
    """
    frame_store_bound()  # refuses a bad value before any worker meets it
    traces = matrix.known | _stored_traces(matrix, folder)
    plan = plan_run(suite, matrix, traces)
    folder.begin(plan.manifest)
    folder.remove(matrix.timings.keys() - traces.keys())
    folder.write({key: trace for key, trace in matrix.known.items() if not folder.read(Trace, key)}, {})

    shares_user_code = len(suite.models) > 1 and any(model.code for model in suite.models)
    dispatcher = Dispatcher(workers, shares_user_code)
    collector = _Collector(folder)
    # A board is always timed again, since its power mode or its software may have changed.
    timing_jobs = [job for key, job in matrix.timings.items() if key not in traces or job.board]
    if timing_jobs:
        traces = _time_models(timing_jobs, traces, dispatcher, collector, console)
        plan = plan_run(suite, matrix, traces)
        folder.write_manifest(plan.manifest)

    jobs = list(_unfinished(plan.jobs, folder, console))
    if any(job.renders for job in jobs):
        compile_renderer(workers, console)
    if jobs:
        _compute_records(jobs, dispatcher, collector, console)
    failures = collector.failures(plan.manifest, matrix)
    folder.write_manifest(plan.manifest.model_copy(update={"failures": failures}))


def prepare_renderer(episodes: Iterable[Episode], workers: Workers, console: Console) -> None:
    """Compile the kernels if any episode needs them, so that all workers find them in the cache."""
    if any(episode.render_configs for episode in episodes):
        compile_renderer(workers, console)


class _Collector:
    """A collector writes each job's records and pictures to the folder, and keeps its failures for the manifest."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._failures: dict[str, Failure] = {}
        self._data_faults: dict[str, Sequence[DataFault]] = {}

    def add(self, output: JobOutput) -> None:
        self._folder.write(output.records, output.pictures)
        self._failures.update(output.failures)
        if output.data_faults:
            self._data_faults.update(dict.fromkeys(output.failures, output.data_faults))

    def failures(self, manifest: Manifest, matrix: RunMatrix) -> dict[str, Failure]:
        """Return the failures by key. All the faults of one data set share one message, which counts them."""
        failures = dict(self._failures)
        for scenario, episodes in matrix.episodes.items():
            cells = [cell for cell in manifest.cells if cell.scenario == scenario]
            keys = [key for cell in cells for key in cell.records if key in self._data_faults]
            faults = [fault for key in keys for fault in self._data_faults[key]]
            message = summarise(faults, sum(episode.frame_count for episode in episodes))
            failures.update(dict.fromkeys(keys, Failure(blame="data", message=message)))
        return failures


def _stored_traces(matrix: RunMatrix, folder: RunFolder) -> dict[str, Trace]:
    """Return the traces that an earlier run measured, and that are still valid."""
    traces = {key: folder.read_current(Trace, key) for key in matrix.timings}
    return {key: trace for key, trace in traces.items() if trace}


def _time_models(
    jobs: Sequence[TimingJob], known: dict[str, Trace], dispatcher: Dispatcher, collector: _Collector, console: Console
) -> dict[str, Trace]:
    """Run timing jobs one at a time, and return the `known` traces with the new ones.

    A known trace is replaced only if its board's details have changed, so that a second run gives the same results.
    """
    traces = dict(known)
    with status(console, "Timing each model, alone"):
        for output in dispatcher.outputs(jobs, alone=True):
            changed = JobOutput(failures=output.failures)
            for key, trace in output.records.items():
                if isinstance(trace, Trace) and (key not in traces or trace.details != traces[key].details):
                    changed.records[key] = trace
                    traces[key] = trace
            collector.add(changed)
    return traces


def _compute_records(
    jobs: Sequence[RecordJob], dispatcher: Dispatcher, collector: _Collector, console: Console
) -> None:
    by_board = [part for job in jobs for part in job.split(_exclusive_use)]
    batches = [batch for job in by_board for batch in job.in_batches()]
    # The longest go first, so that no core is left alone with a long one at the end.
    batches.sort(key=lambda job: -job.cost)
    in_workers = [job for job in batches if not job.runs_alone]
    one_by_one = [job for job in batches if job.runs_alone]
    with progress_bar(console, "Scoring", sum(len(job.keys) for job in batches), "records") as advance:
        # A board takes one job at a time, or its times would be those of two models. So does a user's ROS graph.
        for output in chain(dispatcher.outputs(in_workers), dispatcher.outputs(one_by_one, alone=True)):
            collector.add(output)
            advance(len(output.records) + len(output.failures))


def _exclusive_use(model: Model) -> str | None:
    """Return what keeps a model from sharing a job: its board, or itself if it is a node in a graph of the user's."""
    return model.fingerprint if model.shared_graph else model.execution.address


def _unfinished(jobs: Sequence[RecordJob], folder: RunFolder, console: Console) -> Iterator[RecordJob]:
    """Yield each job, cut down to the records that neither the folder nor an earlier job has."""
    keys = {key for job in jobs for key in job.keys}
    missing = {key for key in keys if not folder.read_current(Record, key)}
    folder.remove(missing)  # an outdated record must not stand in for one that now fails
    done = len(keys) - len(missing)
    if done:
        console.print(f"Resuming: {done:,} of {len(keys):,} records are already in the folder.")
    for job in jobs:
        if job_keys := missing.intersection(job.keys):
            missing -= job_keys
            yield job.only(job_keys)


def compile_renderer(workers: Workers, console: Console) -> None:
    """Have one or two workers compile the kernels, unless the cache holds them."""
    if not compiled_mark().exists():
        with status(console, "Compiling the renderer, which is done only once"):
            for _, future in workers.run(deque([_warm_up, _warm_up_later_kernels][: workers.count])):
                future.result()


def _warm_up() -> None:
    from simeval.sim.warm_up import warm_up

    warm_up()


def _warm_up_later_kernels() -> None:
    from simeval.sim.warm_up import warm_up_later_kernels

    warm_up_later_kernels()
