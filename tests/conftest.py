"""Small data sets and models, made on the spot, whose right scores can be worked out on paper."""

import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import settings
from onnx import TensorProto, helper

from simeval.cli import main
from simeval.datasets import rendered

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("quick")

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
