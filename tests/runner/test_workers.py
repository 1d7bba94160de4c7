import os
import signal
import subprocess
import sys
import time
from collections import deque
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from simeval.models.model import Model
from simeval.progress import plain_console
from simeval.records.record import Record
from simeval.records.store import RunFolder
from simeval.runner.execute import execute
from simeval.runner.plan import Plan, plan_run
from simeval.runner.workers import Died, Workers
from simeval.suites.suite import suite_of_data


def test_a_worker_that_dies_takes_only_its_own_job_with_it():
    jobs = [partial(os._exit, 1), partial(abs, -1), partial(abs, -2), cv2.getNumThreads]
    with Workers(2) as workers:
        futures = dict(workers.run(deque(jobs)))
    assert isinstance(futures[jobs[0]].exception(), Died)
    assert [futures[job].result() for job in jobs[1:]] == [1, 2, 1]


def test_a_model_that_kills_its_process_fails_alone(stripes, tmp_path):
    suite = suite_of_data({"data": str(stripes)}, ["oracle", "blind"])

    class Fatal(Model):
        def predict(self, image, labels):
            os._exit(1)

    plan = plan_run(replace(suite, models=(suite.models[0], Fatal(**vars(suite.models[1])))))
    folder = RunFolder(tmp_path / "run")
    with Workers(1) as workers:
        failures = execute(Plan(plan.manifest, [], plan.scorings[:1]), folder, workers, plain_console(quiet=True))
    oracle_key, fatal_key = plan.scorings[0].keys
    assert {key: failure.blame for key, failure in failures.items()} == {fatal_key: "process"}
    assert np.trace(folder.read(Record, oracle_key).counts) == 8 * 48


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_a_runner_that_is_stopped(stop):
    script = (
        "import signal, time, simeval.runner.workers as module\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with module.Workers(1) as workers:\n"
        "    workers.call(lambda: (print('working', flush=True), time.sleep(60)))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as runner:
        assert runner.stdout.readline() == b"working\n"
        started = time.monotonic()
        runner.send_signal(stop)
        runner.wait(10)
        assert runner.stdout.read() == b""  # the pipe closes when the last process that holds it has ended
    assert time.monotonic() - started < 10
