import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simeval.core.frame_store import BOUND_VARIABLE, FrameStore, frame_store_bound
from simeval.errors import InputError

CONTENT = bytes(range(256)) * 400
BOUND = 20 * len(CONTENT)
WRITER = """
import sys
from pathlib import Path
from simeval.core.frame_store import FrameStore
store = FrameStore(Path(sys.argv[1]), int(sys.argv[2]))
for number in range(150):
    content = bytes([number]) * 102_400
    store.offer((sys.argv[3], str(number)), content)
    assert store.read((sys.argv[3], str(number))) in (content, None)
"""


def stored_bytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir() if ".frame" in path.name)


@given(sizes=st.lists(st.integers(1, 700_000), max_size=25))
def test_the_store_never_passes_its_bound(tmp_path_factory, sizes):
    store = FrameStore(tmp_path_factory.mktemp("store"), 1_000_000)
    for number, size in enumerate(sizes):
        store.offer(("group", str(number)), b"x" * size)
        assert stored_bytes(store.folder) <= store.bound
        assert store.read(("group", str(number))) == b"x" * size


def test_what_was_used_longest_ago_is_pruned_first(tmp_path):
    store = FrameStore(tmp_path, BOUND)
    for number in range(18):
        store.offer(("old", str(number)), CONTENT)
        os.utime(store.path(("old", str(number))), (number, number))
    assert store.read(("old", "0"))
    for number in range(4):
        store.offer(("new", str(number)), CONTENT)
    assert [bool(store.read(("old", name))) for name in ("0", "1", "17")] == [True, False, True]


@pytest.mark.parametrize("damage", [lambda old: old[:-9], lambda old: bytes(len(old)), lambda old: b"", bytes.upper])
def test_a_damaged_file_reads_as_missing(tmp_path, damage):
    store = FrameStore(tmp_path, BOUND)
    store.offer(("group", "image"), CONTENT)
    path = store.path(("group", "image"))
    path.write_bytes(damage(path.read_bytes()))
    assert store.read(("group", "image")) is None


def test_a_pinned_group_outlasts_pruning_and_then_counts_again(tmp_path):
    store = FrameStore(tmp_path, BOUND)
    with store.pinned(["training"]):
        for number in range(30):
            store.write(("training", str(number)), CONTENT)
        for number in range(40):
            store.offer(("suite", str(number)), CONTENT)
        assert all(store.read(("training", str(number))) for number in range(30))
    assert 0 < stored_bytes(tmp_path) <= BOUND


def test_what_a_killed_process_leaves_is_pruned_and_other_files_are_not(tmp_path):
    holder = f"""
import os, pathlib
from simeval.core.frame_store import FrameStore
store = FrameStore(pathlib.Path({str(tmp_path)!r}), {BOUND})
with store.pinned(["training"]):
    store.write(("training", "0"), bytes({BOUND}))
    (store.folder / ".suite-0.frame.1.unfinished").write_bytes(bytes({BOUND}))
    (store.folder / "ledger").write_text("0 99999999999")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", holder]).returncode == 9
    (tmp_path / "mine.png").write_bytes(CONTENT)
    FrameStore(tmp_path, BOUND).offer(("suite", "1"), CONTENT)
    assert stored_bytes(tmp_path) < 2 * len(CONTENT)
    assert (tmp_path / "mine.png").exists() and not list(tmp_path.glob("*.pin"))


def test_processes_that_write_at_once_keep_to_the_bound(tmp_path):
    def write(group):
        return subprocess.run([sys.executable, "-c", WRITER, tmp_path, str(5 * BOUND), group]).returncode

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(write, "abc")) == [0, 0, 0]
    assert 2 * BOUND < stored_bytes(tmp_path) <= 5 * BOUND


@pytest.mark.parametrize("text", ["ten", "-1", "nan", "inf", "5 GB"])
def test_a_bound_that_is_no_size_is_refused(monkeypatch, text):
    monkeypatch.setenv(BOUND_VARIABLE, text)
    with pytest.raises(InputError, match=BOUND_VARIABLE):
        frame_store_bound()
