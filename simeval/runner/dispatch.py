"""Handing jobs to workers, and what to do when a worker dies or a board is lost."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from simeval.episode.jobs import Timing
from simeval.episode.outcome import Outcome
from simeval.records.record import Failure
from simeval.runner.plan import Job
from simeval.runner.workers import Died, Workers

_DIED = Failure(
    blame="process",
    message="the worker's process died: a crash in native code, too little memory, or no mask within timeout_s",
)
_TRIES = 2


class Dispatch:
    """A board that fails twice in a row is not waited for again, nor is a model that has only ever killed workers."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._faults: dict[str, list[Failure]] = defaultdict(list)  # by a board's address, or a model's fingerprint
        self._has_scored: set[str] = set()

    def outcomes(self, jobs: Sequence[Timing | Job], alone: bool = False) -> Iterator[Outcome]:
        queue = deque(jobs)
        yield from self._give_up(queue, gone := self._gone())
        for job, future in self._workers.run(queue, alone):
            fingerprints = {model.fingerprint for model in job.models}
            if not isinstance(future.exception(), Died):
                yield (outcome := future.result())
                self._has_scored |= set() if isinstance(job, Timing) else fingerprints
                if not job.board:
                    continue
                fault = next((each for each in outcome.failures.values() if each.blame == "device"), None)
                self._faults[job.board] = [*self._faults[job.board], fault] if fault else []
            elif len(fingerprints) > 1:  # to tell the model that died from the rest
                queue.extendleft(job.split(lambda model: model.fingerprint))
            else:
                yield Outcome(failures=dict.fromkeys(job.keys, _DIED))
                self._faults[fingerprints.pop()].append(_DIED)
            if self._gone().keys() - gone.keys():
                yield from self._give_up(queue, gone := self._gone())

    def _gone(self) -> dict[str, Failure]:
        return {
            name: own[-1] for name, own in self._faults.items() if len(own) >= _TRIES and name not in self._has_scored
        }

    def _give_up(self, queue: deque[Timing | Job], gone: dict[str, Failure]) -> Iterator[Outcome]:
        for _ in range(len(queue) if gone else 0):
            for job in queue.popleft().split(lambda model: model.fingerprint in gone):
                if fault := gone.get(job.board or "") or gone.get(job.models[0].fingerprint):
                    yield Outcome(failures=dict.fromkeys(job.keys, fault))
                else:
                    queue.append(job)
