import numpy as np
import pytest

from simeval.core.frame_store import BOUND_VARIABLE, frame_store
from simeval.core.progress import plain_console
from simeval.datasets import rendered
from simeval.evaluation.runner.workers import Workers
from simeval.tools.training.frame_cache import filled_cache


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMEVAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(BOUND_VARIABLE, "1")


@pytest.fixture
def fill_cache():
    """Puts some sources' frames in the test's store, which has room to keep them, and gives that store."""

    def fill(sources):
        with Workers(1) as workers, filled_cache(sources, frame_store(), workers, plain_console(quiet=True)):
            return frame_store()

    return fill


@pytest.fixture
def discs(tmp_path):
    """Write 40 images of 96x64: an orange ball, 8 pixels in radius, somewhere on a noisy green field."""
    random = np.random.default_rng(0)
    rows, columns = np.indices((64, 96))
    frames = []
    for x, y in random.uniform((10, 10), (86, 54), (40, 2)):
        labels = (np.hypot(columns - x, rows - y) <= 8).astype(np.uint8)
        image = np.array([(30, 120, 40), (220, 130, 20)])[labels] + random.integers(0, 30, (64, 96, 3))
        frames.append((image.astype(np.uint8), labels, ("field", "ball")))
    rendered.write(tmp_path / "discs", frames, {})
    return tmp_path / "discs"


@pytest.fixture
def quick_recipe(tmp_path, discs):
    (tmp_path / "quick.toml").write_text(
        'base = "minimal-study"\nsteps = 80\nnetwork.name = "L2F4M1.5S1"\n'
        "sampling = { batch = 4, crop = [32, 32], focus = { robot = 0, goalpost = 0, background = 0 } }\n"
        '[[source]]\ndata = "discs"\n'
    )
    return tmp_path / "quick.toml"
