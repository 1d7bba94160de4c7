"""Small data sets and models, made on the spot, whose right scores can be worked out on paper."""

import contextlib
import functools
import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest
from hypothesis import settings
from onnx import TensorProto, helper
from PIL import Image

import simeval
from simeval.cli import main
from simeval.datasets import rendered
from simeval.evaluation.runner.workers import Workers
from simeval.sim.kernels.cache import kernel_folder

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("quick")

# Tests that have a cache of their own still share the compiled kernels.
os.environ.setdefault("NUMBA_CACHE_DIR", str(kernel_folder().parent))
# A test that runs twice to compare must render twice. Those of the frame store give it a bound of their own.
os.environ["SIMEVAL_FRAME_CACHE_GB"] = "0"

SHARED = Path(os.environ.get("SIMEVAL_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture
def shared() -> Path:
    """The folder of real photographs and outside models, which the repository does not hold."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the outside data and models: put them in ../shared, or set SIMEVAL_SHARED")
    return SHARED


@pytest.fixture
def stripes(tmp_path) -> Path:
    """20 images, 12 wide and 4 high: 4 columns each of red road, green grass and blue sky.

    The last column of road is painted green, so going by colour gives an IoU of 3/4, 4/5 and 1.
    """
    labels = np.tile(np.repeat(np.arange(3, dtype=np.uint8), 4), (4, 1))
    image = (200 * np.eye(3, dtype=np.uint8))[labels]
    image[:, 3] = image[:, 4]
    rendered.write(tmp_path / "stripes", [(image, labels, ("road", "grass", "sky"))] * 20, {})
    return tmp_path / "stripes"


@pytest.fixture
def make_model(tmp_path):
    """Writes a model's folder. By default its scores are its input, so it calls each pixel by its strongest channel."""

    def make(
        name="by-colour",
        classes=("road", "grass", "sky"),
        toml="",
        nodes=None,
        shape=(1, 3, "height", "width"),
        dtype=TensorProto.FLOAT,
        outputs=("scores",),
        weights=(),
    ):
        graph = helper.make_graph(
            nodes or [helper.make_node("Identity", ["image"], ["scores"])],
            name,
            [helper.make_tensor_value_info("image", dtype, shape)],
            [helper.make_empty_tensor_value_info(output) for output in outputs],
            [onnx.numpy_helper.from_array(value, key) for key, value in dict(weights).items()],
        )
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
        onnx.save(model, folder / "net.onnx")
        (folder / "model.toml").write_text(f'file = "net.onnx"\nclasses = {json.dumps(classes)}\n{toml}', "utf-8")
        return folder

    return make


@pytest.fixture
def make_detector(make_model):
    """Writes a network whose outputs are known: for an image whose highest level is K, item K of each array."""

    def make(outputs, classes=("ball", "robot"), toml="", size=(64, 64), metadata=None, name="detector"):
        nodes = [
            helper.make_node("ReduceMax", ["image"], ["highest"], axes=[1, 2, 3], keepdims=0),
            helper.make_node("Mul", ["highest", "white"], ["level"]),
            helper.make_node("Round", ["level"], ["whole"]),
            helper.make_node("Min", ["whole", "last"], ["capped"]),
            helper.make_node("Cast", ["capped"], ["index"], to=TensorProto.INT64),
            *(helper.make_node("Gather", [f"all {output}", "index"], [f"one {output}"]) for output in outputs),
            # OpenCV 4.11 gives what is gathered an extra axis.
            *(helper.make_node("Reshape", [f"one {output}", f"shape {output}"], [output]) for output in outputs),
        ]
        weights = {f"all {key}": np.float32(each) if each.dtype == float else each for key, each in outputs.items()}
        weights |= {f"shape {key}": np.int64([1, *each.shape[1:]]) for key, each in outputs.items()}
        weights |= {"white": np.float32(255), "last": np.float32(len(next(iter(outputs.values()))) - 1)}
        folder = make_model(name, classes, toml, nodes, (1, 3, *size[::-1]), outputs=outputs, weights=weights)
        model = onnx.load(folder / "net.onnx")
        helper.set_model_props(model, metadata or {})
        onnx.save(model, folder / "net.onnx")
        return folder

    return make


@pytest.fixture
def nan_model(make_model) -> Path:
    """It loads, but its scores are the square roots of negative numbers."""
    nodes = [helper.make_node("Neg", ["image"], ["negative"]), helper.make_node("Sqrt", ["negative"], ["scores"])]
    return make_model("nan", nodes=nodes)


@pytest.fixture
def write_suite(tmp_path):
    def write(text, name="suite"):
        (tmp_path / f"{name}.toml").write_text(text, "utf-8")
        return tmp_path / f"{name}.toml"

    return write


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in the test's folder, and gives its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, "".join(capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def python38() -> str:
    """The oldest Python that a board may have, with NumPy, ONNX Runtime and OpenCV."""
    made = Path(__file__).parents[1] / ".venv/board/bin/python"
    python = shutil.which(os.environ.get("SIMEVAL_PYTHON38") or (str(made) if made.exists() else "python3.8"))
    check = "import sys, numpy, onnxruntime, cv2; sys.exit(sys.version_info[:2] != (3, 8))"
    if not python or subprocess.run([python, "-c", check], capture_output=True).returncode:
        pytest.skip("needs Python 3.8 with runtimes: run scripts/install-board-tools.sh, or set SIMEVAL_PYTHON38")
    return python


@dataclass(frozen=True)
class Board:
    """This computer, reached through an sshd of its own. `folder` holds its keys, settings and cache."""

    address: str
    python: str
    folder: Path
    sshd: psutil.Process

    def execution(self, **changes):
        from simeval.models.model import Execution

        return Execution(**{"address": self.address, "python": self.python, **changes})

    def agents(self) -> list[psutil.Process]:
        """For each link, the guard and then the agent."""
        return self._named("python")

    def drop_links(self) -> None:
        for each in self._named("sshd"):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()

    def _named(self, start):
        found = []
        for each in self.sshd.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [each] if each.name().startswith(start) else []
        return found


@pytest.fixture(scope="session")
def _sshd(tmp_path_factory, python38):
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not (program and shutil.which("ssh")):
        pytest.skip("needs ssh and sshd: run scripts/install-board-tools.sh")
    folder = tmp_path_factory.mktemp("board")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "ssh_config").write_text(
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n"
        f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile none\n"
    )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        "StrictModes no\nAuthenticationMethods publickey\nPermitUserRC no\nLogLevel ERROR\n"
        f"SetEnv HOME={folder} OPENBLAS_NUM_THREADS=1\n"
    )
    command = [program, "-D", "-e", "-f", folder / "sshd_config"]
    if refusal := subprocess.run([*command, "-t"], capture_output=True, text=True).stderr:
        pytest.skip(f"sshd will not start ({refusal.strip()}): run scripts/install-board-tools.sh")
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as sshd:
        try:
            process = psutil.Process(sshd.pid)
            while not process.net_connections():
                assert sshd.poll() is None, (folder / "log").read_text()
                time.sleep(0.01)
            yield Board(f"ssh://{getpass.getuser()}@127.0.0.1:{port}", python38, folder, process)
        finally:
            sshd.terminate()


@pytest.fixture
def board(_sshd, monkeypatch, graph_cache):
    """A board on loopback, behind a real sshd, with Python 3.8. Its links are dropped after each test."""
    from simeval.models.model import close_boards

    monkeypatch.setenv("SIMEVAL_SSH", shlex.join(["ssh", "-F", str(_sshd.folder / "ssh_config")]))
    yield _sshd
    close_boards()


@pytest.fixture
def graph_cache(tmp_path, monkeypatch) -> Path:
    """Keeps derived graphs out of the user's cache."""
    monkeypatch.setenv("SIMEVAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "graphs"


@pytest.fixture(scope="session")
def picture():
    """A 320x240 frame of a world, rendered once."""
    return functools.cache(lambda world: next(iter(simeval.frames(world, seed=3, count=1, size=(320, 240)))).image)


@pytest.fixture
def make_photographs(tmp_path):
    """Writes a data set of 16x16 images whose red level is 32 times the class id, as `make_table` reads it.

    `shown` gives, for each image's number and labels, the ids that the image shows in their place.
    """

    def make(name="photos", classes=("road", "sky", "obstacle"), count=16, shown=None, stem="{:03}", labels=None):
        for part in ("images", "masks"):
            (tmp_path / name / part).mkdir(parents=True, exist_ok=True)
        (tmp_path / name / "classes.txt").write_text("\n".join(classes))
        columns = np.tile(np.arange(16) * len(classes) // 16, (16, 1)).astype(np.uint8)
        for number in range(count):
            own = columns if labels is None else labels
            image = np.zeros((*own.shape, 3), np.uint8)
            image[..., 0] = 32 * (shown(number, own.copy()) if shown else own)
            file = f"{stem.format(number, recording=number // 4)}.png"
            Image.fromarray(image).save(tmp_path / name / "images" / file)
            Image.fromarray(own).save(tmp_path / name / "masks" / file)
        return tmp_path / name

    return make


@pytest.fixture
def make_table(tmp_path):
    """Writes a lookup table that gives the class `calls[id]` to the pixels that show each id: by default, that id."""

    def make(name="table", classes=("road", "sky", "obstacle"), calls=None, toml=""):
        by_red = np.zeros(8, np.uint8)
        by_red[: len(calls or classes)] = calls or range(len(classes))
        (tmp_path / name).mkdir(exist_ok=True)
        np.save(tmp_path / name / "table.npy", np.broadcast_to(by_red[:, None, None], (8, 8, 8)))
        card = f'kind = "lookup"\nfile = "table.npy"\nclasses = {json.dumps(list(classes))}\n{toml}'
        (tmp_path / name / "model.toml").write_text(card)
        return tmp_path / name

    return make


class InThisProcess(Workers):
    """Runs each job at once, for tests that make many small runs."""

    def wake(self, *modules):
        pass

    def run(self, queue, alone=False):
        while queue:
            job, future = queue.popleft(), Future()
            future.set_result(job())
            yield job, future


@pytest.fixture
def run_here(write_suite, tmp_path, monkeypatch):
    """Runs a suite's text in this process, with estimated times and no page, and gives the `Run`."""
    monkeypatch.setattr("simeval.evaluation.runner.entry.choose_workers", lambda *_: InThisProcess(1))
    monkeypatch.setattr("simeval.evaluation.report.publish.render_page", lambda *_: ("", {}))

    def run(text, *models, out="run", devices="odroid-xu4", **options):
        return simeval.run(write_suite(text), models, devices=devices, out=tmp_path / out, progress=False, **options)

    return run
