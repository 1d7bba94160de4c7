"""Computing whatever a run's folder still lacks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.console import Console

from simeval.episode.jobs import Outcome, Scoring, Timing
from simeval.episode.sources import Episode, SceneEpisode
from simeval.progress import progress_bar, status
from simeval.records.record import Failure, Record, Trace
from simeval.records.store import RunFolder
from simeval.runner.plan import Plan
from simeval.runner.workers import Died, Workers

_DIED = Failure(blame="process", message="the worker's process died: a crash in native code, or too little memory")


def execute(plan: Plan, folder: RunFolder, workers: Workers, console: Console) -> dict[str, Failure]:
    """Records are written as each episode ends. Returns why any are still missing, by key."""
    timings = [job for job in plan.timings if not folder.read(Trace, job.key)]
    scorings = list(_unfinished(plan.scorings, folder))
    if done := len(plan.scorings) - len(scorings):
        console.print(f"Resuming: {done:,} of {len(plan.scorings):,} episodes are already in the folder.")
    failures: dict[str, Failure] = {}

    def keep(outcome: Outcome) -> None:
        folder.write(outcome.kept, outcome.pictures)
        failures.update(outcome.failures)

    if timings:
        with status(console, "Timing each model, alone"):
            for outcome in _outcomes(timings, workers, alone=True):
                keep(outcome)
    prepare_renderer([job.episode for job in scorings], workers, console)
    if scorings:
        # The longest go first, so that no core is left alone with one at the end.
        scorings.sort(key=lambda job: -job.episode.frame_count * len(job.wanted))
        frames = {key: job.episode.frame_count for job in scorings for key in job.keys}
        with progress_bar(console, "Scoring", sum(frames.values()), "masks") as advance:
            for outcome in _outcomes(scorings, workers):
                keep(outcome)
                advance(sum(frames[key] for key in (*outcome.kept, *outcome.failures)))
    return failures


def prepare_renderer(episodes: Iterable[Episode], workers: Workers, console: Console) -> None:
    """Have one worker compile the kernels, if any episode needs them, so that the others find them in the cache."""
    if any(isinstance(episode, SceneEpisode) for episode in episodes):
        with status(console, "Loading the renderer (the first time ever, compiling it can take half a minute)"):
            workers.call(_warm_up)


def _warm_up() -> None:
    from simeval.simulation import warm_up

    warm_up()


def _unfinished(scorings: Sequence[Scoring], folder: RunFolder) -> Iterator[Scoring]:
    """Each job, cut down to the records that neither the folder nor an earlier job has."""
    seen: set[str] = set()
    for job in scorings:
        missing = {each.key: each for each in job.wanted if each.key not in seen and not folder.read(Record, each.key)}
        seen.update(missing)
        if missing:
            yield replace(job, wanted=tuple(missing.values()))


def _outcomes(jobs: Sequence[Timing | Scoring], workers: Workers, alone: bool = False) -> Iterator[Outcome]:
    queue = deque(jobs)
    for job, future in workers.run(queue, alone):
        if not isinstance(future.exception(), Died):
            yield future.result()
        elif len(parts := job.split()) > 1:
            queue.extend(parts)
        else:
            yield Outcome(failures=dict.fromkeys(job.keys, _DIED))
