import gc
import subprocess
import sys
import weakref
from contextlib import closing

import numpy as np
import pytest

import simeval
from simeval.sim.render_config import plan_render_configs, suited_domains
from simeval.sim.simulation import Simulation, stream

SMALL = {"size": (162, 121)}


def same(a, b):
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in ("image", "labels", "depth_m"))


@pytest.mark.parametrize("world", ["orchard", "pitch"])
def test_a_frame_depends_on_its_seed_and_time_alone(world):
    seldom = list(simeval.frames(world, 3, 3, every_s=4, **SMALL))
    other = next(simeval.frames(world, 4, **SMALL))
    often = list(simeval.frames(world, 3, 17, every_s=0.5, **SMALL))
    assert all(map(same, seldom, often[::8]))
    assert not same(seldom[0], other) and not same(seldom[0], seldom[1])
    frame = seldom[0]
    assert (frame.image.shape, frame.labels.shape, frame.depth_m.shape) == ((121, 162, 3), (121, 162), (121, 162))
    assert (frame.image.dtype, frame.labels.dtype, frame.depth_m.dtype) == (np.uint8, np.uint8, np.float32)


@pytest.mark.parametrize("world", ["orchard", "pitch"])
def test_domains_of_appearance_share_labels_and_each_looks_different(world):
    configs = plan_render_configs(world, suited_domains(world), camera={"size": (320, 240)})
    configs = [config for config in configs if config.geometry_key == configs[0].geometry_key]
    together = dict(stream(configs, 5, 2, 1.0))
    assert len({frame.image.tobytes() for frame in together.values()}) == len(configs) >= 12
    assert all(8 < frame.image.mean() < 235 for frame in together.values())
    for index in (1, 6, len(configs) - 1):
        alone = dict(stream([configs[index]], 5, 2, 1.0))[0]
        assert same(alone, together[index])
        assert np.array_equal(alone.labels, together[0].labels)


def test_frames_come_at_the_cameras_rate_and_the_robot_keeps_its_speed():
    first, second = simeval.frames("orchard", 1, 2, camera={"fps": 10}, settings={"speed_mps": 2}, **SMALL)
    assert second.time_s == pytest.approx(0.1)
    assert np.linalg.norm((second.world_from_camera - first.world_from_camera)[:2, 3]) == pytest.approx(0.2, abs=0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "seed is -1"),
        ({"count": 2.5}, "count is 2.5"),
        ({"every_s": 0}, "every_s is 0"),
        ({"domain": {"glare": [0, 1]}}, "sweep of 2"),
    ],
)
def test_bad_arguments_are_refused_before_the_first_frame(options, message):
    with pytest.raises(simeval.InputError, match=message):
        simeval.frames("orchard", **options)


def test_a_new_process_prints_nothing_and_compiles_nothing():
    script = """
import simeval, simeval.sim.render.raster as raster
next(simeval.frames("pitch", size=(32, 32)))
next(simeval.frames("pitch", size=(32, 32), renderer="pybullet"))
assert raster._draw_all.stats.cache_hits and not raster._draw_all.stats.cache_misses
"""
    next(simeval.frames("pitch", size=(32, 32)))
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("camera", [{}, {"readout_ms": 10}])
def test_a_renderer_is_freed_without_the_garbage_collector(camera):
    """Each holds about 100 MB, and the collector may not run for dozens of scenes."""
    [config] = plan_render_configs("pitch", "motion-blur", camera=SMALL | camera)
    gc.disable()
    try:
        with closing(Simulation(config, 0)) as simulation:
            list(simulation.observe([config.domain.conditions(0)]))
            simulation.objects()
        renderer = weakref.ref(simulation._renderer)
        del simulation
        assert renderer() is None
    finally:
        gc.enable()
