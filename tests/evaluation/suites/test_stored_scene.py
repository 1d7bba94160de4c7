import pytest

from simeval.core.frame_store import BOUND_VARIABLE
from simeval.sim import simulation

SUITE = """
[[scenario]]
world = "pitch"
scenes = 2
frames = 3
domains = ["clear", "dim", "fisheye"]
camera.size = [96, 64]
"""


@pytest.fixture
def frames_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMEVAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv(BOUND_VARIABLE, "1")
    return tmp_path / "cache" / "frames"


def test_results_are_equal_whether_frames_are_stored_or_not(run_here, frames_folder, monkeypatch):
    def results(out):
        run = run_here(SUITE, "minimal-ball", out=out)
        assert not run.faults
        return [each.as_dict() for each in run.results]

    with monkeypatch.context() as patch:
        patch.setenv(BOUND_VARIABLE, "0")
        rendered = results("without")
    assert not list(frames_folder.glob("*.frame"))
    assert results("first") == rendered
    with monkeypatch.context() as patch:
        patch.setattr(simulation, "Simulation", None)
        assert results("stored") == rendered

    files = sorted(frames_folder.glob("*.frame"))
    for path in files[::3]:
        path.unlink()
    for path in files[1::3]:
        path.write_bytes(bytes(path.stat().st_size))
    assert results("partly") == rendered


@pytest.mark.parametrize("change", ["settings.turf_colour = '#aa2222'", "camera.fov_deg = 40", "every_s = 7"])
def test_other_frames_are_never_taken_from_the_store(run_here, frames_folder, monkeypatch, change):
    run_here(SUITE, "lut-ball", out="first")
    changed = run_here(f"{SUITE}{change}", "lut-ball", out="changed")
    monkeypatch.setenv("SIMEVAL_CACHE", str(frames_folder / "empty"))
    assert changed.results == run_here(f"{SUITE}{change}", "lut-ball", out="afresh").results
