import os
import subprocess
import sys

import pytest

from simeval.sim import warm_up
from simeval.sim.kernels.jit import instruction_set
from simeval.sim.render import shading
from simeval.sim.sensor import isp, motion

AVX2_ALONE = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+64bit,+avx,+avx2,+bmi,+bmi2,+fma,+popcnt"}
HASH_OF_FRAMES = """
import simeval
from simeval.core.seeding import array_digest
from simeval.sim.kernels.jit import instruction_set

frames = [next(simeval.frames(world, 3, size=(160, 120), domain="motion-blur")) for world in ("orchard", "pitch")]
print(instruction_set(), *(array_digest(frame.image, frame.labels, frame.depth_m) for frame in frames))
"""


def printed(changes):
    command = [sys.executable, "-c", HASH_OF_FRAMES]
    return subprocess.run(command, env=os.environ | changes, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.skipif(instruction_set() != "AVX-512", reason="needs a processor with AVX-512")
def test_kernels_for_avx2_give_the_same_bits_as_those_for_avx_512(tmp_path):
    _, *hashes = printed({})
    assert printed(AVX2_ALONE | {"NUMBA_CACHE_DIR": str(tmp_path)}) == ["AVX2", *hashes]


def test_the_second_process_compiles_for_the_types_that_a_frame_has():
    kernels = shading._shade, shading._reflect, isp._meter, isp._run_isp, motion._motion_blur
    warm_up.warm_up()
    signatures = [kernel.signatures for kernel in kernels]
    warm_up.warm_up_later_kernels()
    assert all(signatures) and [kernel.signatures for kernel in kernels] == signatures
