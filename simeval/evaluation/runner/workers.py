"""This module runs jobs in worker processes, which use one core each."""

import importlib
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any, Self, TypeVar

import cv2
import loky
import psutil

from simeval.errors import Origin

MAX_WORKERS = 512
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_BYTES_PER_WORKER = 1_000_000_000
_CGROUP_MEMORY_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
# loky restarts a worker that has grown by this much since its first job. One that only timed a model has far to grow.
_LEAK_LIMIT = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(4 * _BYTES_PER_WORKER)}
_PARENT_POLL_S = 0.1

JobT = TypeVar("JobT", bound=Callable[[], Any])
WorkerDied = loky.BrokenProcessPool


class Workers:
    """This is a set of worker processes, which end when its `with` block does.

    Each worker is a pool of its own, so that a process that dies takes only its own job with it. loky starts them
    without importing the user's `__main__`, so scripts need no guard, and notebooks work.
    """

    def __init__(self, count: int | None = None) -> None:
        """Allow up to `count` workers at once.

        The default is one for each core that this process may use (a container's quota counts), as memory allows.
        """
        if count is not None and not (isinstance(count, int) and 1 <= count <= MAX_WORKERS):
            raise Origin(key="workers").error(f"is {count!r}; give a whole number from 1 to {MAX_WORKERS}")
        self.count = count or max(1, min(loky.cpu_count(), _free_bytes() // _BYTES_PER_WORKER))
        self._idle: list[loky.ProcessPoolExecutor] = []
        self._busy: dict[Future[Any], tuple[loky.ProcessPoolExecutor, Any]] = {}
        self._builders: dict[Hashable, loky.ProcessPoolExecutor] = {}  # by the `kept_scene` of their jobs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        busy = [pool for pool, _ in self._busy.values()]
        for pool in self._idle + busy:
            pool.shutdown(kill_workers=True)

    def wake(self, *modules: str) -> None:
        """Start the first worker and have it import these modules, while this process prepares the jobs."""
        pool = _start()
        self._idle.append(pool)
        pool.submit(_import, modules)

    def run(self, queue: deque[JobT], alone: bool = False) -> Iterator[tuple[JobT, Future[Any]]]:
        """Run the jobs in a queue, which may grow meanwhile, and yield each with its future as it ends.

        A future raises `WorkerDied` if its worker died. With `alone`, only one job runs at a time.
        """
        max_busy = 1 if alone else self.count
        while queue or self._busy:
            while queue and len(self._busy) < max_busy:
                self._submit_next(queue)
            for future in wait(self._busy, return_when=FIRST_COMPLETED).done:
                pool, job = self._busy.pop(future)
                if needs_new_process(job):
                    pool.shutdown(kill_workers=True)
                elif not isinstance(future.exception(), WorkerDied):
                    self._idle.append(pool)
                yield job, future

    def stop_idle(self) -> None:
        """End the workers that have no job. New ones start as they are needed."""
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)

    def call(self, job: Callable[[], Any]) -> Any:
        """Run one job in a worker, wait for it, and return its result."""
        [(_, future)] = self.run(deque([job]))
        return future.result()

    def _submit_next(self, queue: deque[JobT]) -> None:
        pool = self._idle.pop() if self._idle and not needs_new_process(queue[0]) else _start()
        job = self._take_job_for(pool, queue)
        try:
            self._busy[pool.submit(job)] = (pool, job)
        except WorkerDied:  # it died while it was idle, through no fault of this job
            queue.appendleft(job)

    def _take_job_for(self, pool: loky.ProcessPoolExecutor, queue: deque[JobT]) -> JobT:
        """Take the first job whose scene no other worker keeps in memory, or else the first of all."""
        position = 0
        if pool in self._builders.values():  # never a new worker, which may have been started for the first job
            position = next((index for index, job in enumerate(queue) if self._suits(pool, job)), 0)
        job = queue[position]
        del queue[position]
        if scene := getattr(job, "kept_scene", None):
            self._builders[scene] = pool
        return job

    def _suits(self, pool: loky.ProcessPoolExecutor, job: object) -> bool:
        return not needs_new_process(job) and self._builders.get(getattr(job, "kept_scene", None), pool) is pool


def needs_new_process(job: object) -> bool:
    """Return whether a job asks for a process that no other job uses."""
    return getattr(job, "needs_new_process", False)


def _free_bytes() -> int:
    """Return the available memory. In a container psutil gives the whole computer's, so its limit counts too."""
    amounts = [psutil.virtual_memory().available]
    for path in _CGROUP_MEMORY_LIMITS:
        if path.is_file():
            limit = path.read_text().strip()
            if limit.isdecimal():  # "max" means no limit
                amounts.append(int(limit))
    return min(amounts)


def _start() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(1, initializer=_init_worker, initargs=(os.getpid(),), env=_ONE_THREAD | _LEAK_LIMIT)


def _import(modules: tuple[str, ...]) -> None:
    for name in modules:
        importlib.import_module(name)


def _init_worker(runner_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the runner handles Ctrl-C
    cv2.setNumThreads(1)
    threading.Thread(target=_exit_with_runner, args=(runner_pid,), daemon=True).start()


def _exit_with_runner(runner_pid: int) -> None:
    """End this worker once its runner is gone, since a runner that is killed cannot stop its workers.

    A worker then gets another parent, even while the runner is still a zombie.
    """
    while os.getppid() == runner_pid:
        time.sleep(_PARENT_POLL_S)
    os._exit(1)
