"""Computing whatever a run's folder still lacks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console

from simeval.datasets.faults import DataFault, summarise
from simeval.devices.trace import Trace
from simeval.episode.jobs import Timing
from simeval.episode.outcome import Outcome
from simeval.episode.sources import Episode, SceneEpisode
from simeval.progress import progress_bar, status
from simeval.records.record import Failure, Record
from simeval.records.store import RunFolder
from simeval.runner.lineup import Lineup
from simeval.runner.plan import Job, plan_run
from simeval.runner.workers import Died, Workers
from simeval.suites.suite import Suite

_DIED = Failure(blame="process", message="the worker's process died: a crash in native code, or too little memory")
_BOARD_TRIES = 2


def execute(suite: Suite, lineup: Lineup, folder: RunFolder, workers: Workers, console: Console) -> None:
    """Records are written as each episode ends, and the manifest says in the end why any are still missing."""
    traces = lineup.known | {key: trace for key in lineup.timings if (trace := folder.read(Trace, key))}
    plan = plan_run(suite, lineup, traces)
    folder.begin(plan.manifest)
    folder.write({key: trace for key, trace in lineup.known.items() if not folder.read(Trace, key)}, {})
    failures: dict[str, Failure] = {}
    lost: dict[str, list[Failure]] = {}
    data_faults: dict[str, Sequence[DataFault]] = {}

    def keep(outcome: Outcome) -> None:
        folder.write(outcome.kept, outcome.pictures)
        failures.update(outcome.failures)
        data_faults.update(dict.fromkeys(outcome.failures if outcome.data_faults else (), outcome.data_faults))

    if timings := [job for key, job in lineup.timings.items() if key not in traces]:
        with status(console, "Timing each model, alone"):
            for outcome in _outcomes(timings, workers, lost, alone=True):
                keep(outcome)
                traces |= {key: trace for key, trace in outcome.kept.items() if isinstance(trace, Trace)}
        plan = plan_run(suite, lineup, traces)
        folder.write_manifest(plan.manifest)
    jobs = list(_unfinished(plan.jobs, folder, console))
    if any(job.renders for job in jobs):
        _load_renderer(workers, console)
    if jobs:
        # The longest go first, so that no core is left alone with one at the end.
        jobs = [part for job in jobs for part in job.split(lambda model: model.execution.address)]
        jobs.sort(key=lambda job: -job.cost)
        with progress_bar(console, "Scoring", sum(len(job.keys) for job in jobs), "records") as advance:
            # A board takes one job at a time, or its times would be those of two models at once.
            for alone in (False, True):
                for outcome in _outcomes([job for job in jobs if bool(job.board) == alone], workers, lost, alone):
                    keep(outcome)
                    advance(len(outcome.kept) + len(outcome.failures))
    for name, episodes in lineup.episodes.items():
        # A data set's faults are told once, with their counts.
        keys = [
            key for cell in plan.manifest.cells if cell.scenario == name for key in cell.records if key in data_faults
        ]
        message = summarise(
            (each for key in keys for each in data_faults[key]), sum(each.frame_count for each in episodes)
        )
        failures.update(dict.fromkeys(keys, Failure(blame="data", message=message)))
    folder.write_manifest(plan.manifest.model_copy(update={"failures": failures}))


def prepare_renderer(episodes: Iterable[Episode], workers: Workers, console: Console) -> None:
    """Have one worker compile the kernels, if any episode needs them, so that the others find them in the cache."""
    if any(isinstance(episode, SceneEpisode) for episode in episodes):
        _load_renderer(workers, console)


def _load_renderer(workers: Workers, console: Console) -> None:
    with status(console, "Loading the renderer (the first time ever, compiling it can take half a minute)"):
        workers.call(_warm_up)


def _warm_up() -> None:
    from simeval.simulation import warm_up

    warm_up()


def _unfinished(jobs: Sequence[Job], folder: RunFolder, console: Console) -> Iterator[Job]:
    """Each job, cut down to the records that neither the folder nor an earlier job has."""
    keys = {key for job in jobs for key in job.keys}
    missing = {key for key in keys if not folder.read(Record, key)}
    if done := len(keys) - len(missing):
        console.print(f"Resuming: {done:,} of {len(keys):,} records are already in the folder.")
    for job in jobs:
        if own := missing.intersection(job.keys):
            missing -= own
            yield job.only(own)


def _outcomes(
    jobs: Sequence[Timing | Job], workers: Workers, lost: dict[str, list[Failure]], alone: bool = False
) -> Iterator[Outcome]:
    """`lost` holds each board's failures since it last answered. One that stays lost is not waited for again."""
    queue = deque(jobs)

    def give_up() -> Iterator[Outcome]:
        gone = {board: faults[-1] for board, faults in lost.items() if len(faults) >= _BOARD_TRIES}
        for job in [job for job in queue if job.board in gone] if gone else ():
            queue.remove(job)
            yield Outcome(failures=dict.fromkeys(job.keys, gone[str(job.board)]))

    yield from give_up()
    for job, future in workers.run(queue, alone):
        if not isinstance(future.exception(), Died):
            yield (outcome := future.result())
            if job.board:
                fault = next((each for each in outcome.failures.values() if each.blame == "device"), None)
                lost[job.board] = [*lost.get(job.board, ()), fault] if fault else []
                yield from give_up()
        elif len(parts := job.split(lambda model: model.fingerprint)) > 1:  # to tell the model that died from the rest
            queue.extend(parts)
        else:
            yield Outcome(failures=dict.fromkeys(job.keys, _DIED))
