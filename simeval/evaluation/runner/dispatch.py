"""This module hands jobs to workers, and decides what to do when a job fails, a worker dies or a board is lost."""

import gc
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from simeval.core.user_code import take_undeclared_reads
from simeval.evaluation.jobs.job import SharedFramesJob
from simeval.evaluation.jobs.output import JobOutput
from simeval.evaluation.jobs.timing import TimingJob
from simeval.evaluation.records.record import Failure
from simeval.evaluation.runner.plan import RecordJob
from simeval.evaluation.runner.workers import WorkerDied, Workers

_DIED = Failure(
    blame="process",
    message="the worker's process died: a crash in native code, too little memory, or no mask within timeout_s",
)
_MAX_FAULTS = 2  # after so many, a board or a model is given up

Job = TimingJob | RecordJob


@dataclass(frozen=True)
class Attempt:
    """An attempt is a job as a worker runs it. One that `needs_new_process` shares its process with no other job."""

    job: Job
    needs_new_process: bool = False

    @property
    def kept_scene(self) -> str | None:
        """Return a key of the scene that the job leaves in its worker's memory for later jobs, if it leaves one."""
        return self.job.episode.kept_scene if isinstance(self.job, SharedFramesJob) else None

    def __call__(self) -> JobOutput:
        """Run the job, and note in each of its records the undeclared files that users' code read."""
        output = self.job()
        if any(model.code for model in self.job.models):
            gc.collect()  # a file's functions and its globals refer to each other, which keeps its weights alive
        reads = take_undeclared_reads()
        records = {key: record.model_copy(update={"reads": reads}) for key, record in output.records.items()}
        return replace(output, records=records)


class Dispatcher:
    """A dispatcher runs jobs on workers, retries those that may have failed by accident, and gives up on lost causes.

    It gives up on a board that fails twice in a row, and on a model that has killed two workers and scored nothing.
    A ROS node's failure counts as such a death, since it may have cost a whole timeout.

    With `shares_user_code`, a Python model may have left a process unfit for the other models, for example by leaking
    memory. So a model that fails is then tried again in a process of its own.
    """

    def __init__(self, workers: Workers, shares_user_code: bool = False) -> None:
        self._workers = workers
        self._shares_user_code = shares_user_code
        self._faults: dict[str, list[Failure]] = defaultdict(list)  # by a board's address, or a model's fingerprint
        self._scored_models: set[str] = set()  # their fingerprints

    def outputs(self, jobs: Sequence[Job], alone: bool = False) -> Iterator[JobOutput]:
        """Run the jobs, and yield each one's output. With `alone`, only one job runs at a time."""
        queue = deque(Attempt(job) for job in jobs)
        given_up = self._given_up()
        yield from _fail_queued(queue, given_up)
        for attempt, future in self._workers.run(queue, alone):
            job = attempt.job
            # Once a model has leaked all the memory, it is the job's own code that runs out of it.
            died = isinstance(future.exception(), WorkerDied | MemoryError)
            output = JobOutput(failures=dict.fromkeys(job.keys, _DIED)) if died else future.result()
            retries = self._retries(attempt, output, died)
            queue.extendleft(retries)
            yield _without_failures_of(retries, output)
            if not died:
                self._note_output(job, output)
            elif not retries:
                self._faults[job.models[0].fingerprint].append(_DIED)
            if self._given_up().keys() - given_up.keys():
                given_up = self._given_up()
                yield from _fail_queued(queue, given_up)

    def _retries(self, attempt: Attempt, output: JobOutput, died: bool) -> list[Attempt]:
        """Return a second attempt for each model that may have failed only because of another model."""
        failed_keys = {key for key, failure in output.failures.items() if failure.blame != "device"}
        if attempt.needs_new_process or not failed_keys:
            return []
        parts = attempt.job.only(failed_keys).split(lambda model: model.fingerprint)
        if self._shares_user_code:
            self._workers.stop_idle()
            return [Attempt(part, needs_new_process=True) for part in parts]
        if died and len(parts) > 1:
            return [Attempt(part) for part in parts]
        return []

    def _note_output(self, job: Job, output: JobOutput) -> None:
        """Note that a job's models did not kill their worker, and whether its board or a ROS node failed."""
        failed_nodes = {
            model.fingerprint: output.failures[key]
            for key, model in zip(job.keys, job.models, strict=True)
            if model.card.ros and key in output.failures and output.failures[key].blame == "model"
        }
        for fingerprint, failure in failed_nodes.items():
            self._faults[fingerprint].append(failure)
        if not isinstance(job, TimingJob):
            self._scored_models |= {model.fingerprint for model in job.models} - failed_nodes.keys()
        if job.board:
            board_faults = [failure for failure in output.failures.values() if failure.blame == "device"]
            if board_faults:
                self._faults[job.board].append(board_faults[0])
            else:
                self._faults[job.board].clear()

    def _given_up(self) -> dict[str, Failure]:
        """Return the last failure of each board and model that is not to be tried again."""
        return {
            name: faults[-1]
            for name, faults in self._faults.items()
            if len(faults) >= _MAX_FAULTS and name not in self._scored_models
        }


def _without_failures_of(retries: Sequence[Attempt], output: JobOutput) -> JobOutput:
    retried_keys = {key for retry in retries for key in retry.job.keys}
    failures = {key: failure for key, failure in output.failures.items() if key not in retried_keys}
    return replace(output, failures=failures)


def _fail_queued(queue: deque[Attempt], given_up: dict[str, Failure]) -> Iterator[JobOutput]:
    """Take the work of the boards and models in `given_up` out of the queue, and yield its failures."""
    if not given_up:
        return
    for _ in range(len(queue)):
        attempt = queue.popleft()
        for job in attempt.job.split(lambda model: model.fingerprint in given_up):
            fault = given_up.get(job.board or "") or given_up.get(job.models[0].fingerprint)
            if fault:
                yield JobOutput(failures=dict.fromkeys(job.keys, fault))
            else:
                queue.append(replace(attempt, job=job))
