"""Models that are Python: functions, PyTorch modules and exported programs."""

import gc
import subprocess
import sys
import threading

import gymnasium
import numpy as np
import pytest

import simeval
from simeval import InputError
from simeval.devices.device import load_device
from simeval.errors import Origin
from simeval.models.model import Execution, ModelError, load_model

CLASSES = ["road", "grass", "sky"]
BY_COLOUR = {"road": 0.75, "grass": 0.8, "sky": 1}
IDS = np.random.default_rng(0).integers(0, 3, (6, 8), dtype=np.uint8)
IMAGE = (200 * np.eye(3, dtype=np.uint8))[IDS]
SEGMENT = "def segment(image):\n    return image.argmax(axis=2)\n"


@pytest.fixture
def write_code(tmp_path):
    def write(code=SEGMENT, name="coded", file="net.py:segment", toml=""):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        (folder / "net.py").write_text(code)
        (folder / "model.toml").write_text(f'file = "{file}"\nclasses = {CLASSES}\n{toml}')
        return folder

    return write


def live(given, **keys):
    return load_model({"object": given, "classes": CLASSES, **keys}, Origin())


def loaded(folder):
    return load_model(folder, Origin(), allow_code=True)


@pytest.mark.parametrize("file", ["net.py:segment", "net.pt2", "NET.PT2"])
def test_no_command_runs_a_files_code_unless_allowed(write_code, write_suite, cli, stripes, tmp_path, file):
    mark = tmp_path / "ran"
    folder = write_code(f"open({str(mark)!r}, 'w').close()\n{SEGMENT}", file=file)
    (folder / file).write_bytes(f"cbuiltins\nopen\n(V{mark}\nVw\ntR.".encode())
    suite = write_suite('models = ["coded"]\n[[scenario]]\ndata = "stripes"')
    plain = write_suite('models = ["oracle"]\n[[scenario]]\ndata = "stripes"', "plain")
    for command in (
        ["run", suite],
        ["run", plain, "--model", folder],
        ["score", stripes, "--model", folder],
        ["profile", folder],
        ["check", folder],
        ["check", folder, "--tune", stripes],
        ["export", suite, "--out", "a.mp4"],
        ["export", plain, "--model", folder, "--out", "a.mp4"],
    ):
        code, said = cli(*command)
        assert (code, "--allow-code" in said) == (2, True), command
    with pytest.raises(InputError, match="allow-code"):
        gymnasium.make("simeval/Orchard-v0", model=str(folder))
    with pytest.raises(InputError, match="allow-code"):
        load_model({"file": str(folder / file), "classes": CLASSES}, Origin())
    (tmp_path / "times.csv").write_text("10\n")
    device = load_device({"trace": [{"file": "times.csv", "model": "./coded", "size": [12, 4]}]}, Origin())
    assert device.recordings[0].model == "coded"
    assert cli("init", "orchard", "--model", folder, "--out", "new.toml")[1].endswith("new.toml --allow-code\n")
    assert not mark.exists()


def test_a_file_cannot_pass_a_pickle_off_as_an_object(write_code):
    folder = write_code(file="object.pickle", toml='kind = "python"')
    (folder / "object.pickle").write_bytes(b"")
    with pytest.raises(InputError, match=r"give FILE\.py:NAME or a \.pt2"):
        loaded(folder)


def test_an_allowed_file_is_scored_with_its_own_neighbours_and_paths(write_code, cli, stripes, tmp_path):
    code = (
        "import helper\nSHIFT = int(open('shift.txt').read())\n"
        "def segment(image):\n    from helper import pick\n    return (pick(image, axis=2) + SHIFT) % 3\n"
    )
    for name, pick in (("best", "argmax"), ("worst", "argmin")):
        folder = write_code(code, name)
        (folder / "helper.py").write_text(f"from numpy import {pick} as pick")
        (folder / "shift.txt").write_text("3")
    best, worst = loaded(tmp_path / "best"), loaded(tmp_path / "worst")
    for _ in range(2):
        assert np.array_equal(best.predict(IMAGE, None), IDS)
        assert (worst.predict(IMAGE, None) != IDS).all()
    assert "helper" not in sys.modules
    status, said = cli("score", stripes, "--model", "./best", "--allow-code", "--workers", 1)
    assert (status, "0.850" in said) == (0, True)


def test_a_scripts_function_reaches_the_workers_and_its_old_records_are_never_reused(stripes, tmp_path):
    script = f"""
import numpy, simeval
def segment(image):
    return (image.argmax(axis=2) + numpy.load("shift.npy")) % 3
for shift in (0, 1):
    numpy.save("shift.npy", shift)
    run = simeval.score("stripes", {{"object": segment, "classes": {CLASSES}}}, workers=1, progress=False)
    print(run.results[0].model, run.results[0].iou["sky"])
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "segment 1.0\nsegment 0.0\n"
    )


def test_a_file_resumes_only_where_it_says_what_it_depends_on(write_code):
    folder = write_code()
    assert loaded(folder).fingerprint != loaded(folder).fingerprint
    (write_code(toml='depends_on = ["parts"]') / "parts").mkdir()
    (folder / "parts/weights.bin").write_text("1")
    first = loaded(folder).fingerprint
    assert loaded(folder).fingerprint == first
    (folder / "parts/weights.bin").write_text("2")
    second = loaded(folder).fingerprint
    (folder / "net.py").write_text(SEGMENT + "# edited")
    assert len({first, second, loaded(folder).fingerprint}) == 3


@pytest.mark.parametrize(
    ("function", "keys"),
    [
        (lambda image: image / 255, {}),
        (lambda image: image.argmax(axis=2).tolist(), {}),
        (lambda image: image[..., ::-1].argmax(axis=2), {"input": {"channels": "bgr"}}),
        (lambda image: {"depth": image[..., 0], "mask": image.argmax(axis=2)}, {"output": {"name": "mask"}}),
        (lambda image: (None, image.transpose(2, 0, 1) * 1.0), {"output": {"name": "1"}}),
        (lambda image: image.argmax(axis=2), {"input": {"size": (16, 16), "fit": "letterbox", "resize": "nearest"}}),
    ],
    ids=["scores", "lists", "bgr", "dict", "tuple", "letterbox"],
)
def test_a_function_may_answer_in_any_usual_form(function, keys):
    assert np.array_equal(live(function, **keys).predict(IMAGE, None), IDS)


def test_an_objects_copy_is_removed_with_its_model():
    path = live(lambda image: image).weights
    gc.collect()
    assert not path.parent.exists()


def test_faults_in_code_say_where_and_what_to_do(write_code, stripes):
    lock = threading.Lock()
    for make, complaint in (
        (lambda: loaded(write_code("import sys\nsys.exit(2)")), r"failed as it was loaded, at net\.py:2"),
        (lambda: loaded(write_code("")), "defines no segment"),
        (lambda: loaded(write_code("class segment: ...")), "that is a class"),
        (lambda: loaded(write_code(file="net.py")), r"FILE\.py:NAME"),
        (lambda: loaded(write_code(file="best.pth")), "a checkpoint"),
        (lambda: live(lambda image: lock), "cannot be sent to the worker"),
        (lambda: simeval.score(stripes, lambda image: image), '"object": model, "classes"'),
    ):
        with pytest.raises(InputError, match=complaint):
            make()
    with pytest.raises(ModelError, match=r"on an image, at net\.py:2 \(ZeroDivisionError"):
        loaded(write_code("def segment(image):\n    1 / 0")).predict(IMAGE, None)
    with pytest.raises(ModelError, match="it returned None"):
        live(lambda image: None).predict(IMAGE, None)


@pytest.mark.parametrize("device", ["jetson-xavier-nx", "host,runtime=opencv"])
def test_code_runs_on_the_host_alone(stripes, tmp_path, device):
    model = {"object": lambda image: image, "classes": CLASSES}
    with pytest.raises(InputError, match="the device host"):
        simeval.score(stripes, model, devices=device, out=tmp_path / "run")
    with pytest.raises(InputError, match="export the model as ONNX"):
        load_model(model, Origin()).on(Execution(address="ssh://me@rover.invalid"))


def test_a_module_is_scored_in_evaluation_mode_and_left_as_it_was(stripes, tmp_path):
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gain, self.drop = torch.nn.Parameter(torch.ones(1)), torch.nn.Dropout(0.9)

        def forward(self, image):
            return {"aux": -image, "out": self.drop(image * self.gain)}

    net, keys = Net(), {"output": {"name": "out"}}
    run = simeval.score(stripes, {"object": net, "classes": CLASSES, **keys}, out=tmp_path / "run", workers=1)
    assert (run.results[0].model, run.results[0].iou, net.training) == ("Net", BY_COLOUR, True)
    assert np.array_equal(live(net.bfloat16(), **keys).predict(IMAGE, None), IDS)
    net.gain.data *= -1
    assert (live(net, **keys).predict(IMAGE, None) != IDS).all()


def test_an_exported_program_says_its_own_size_and_layout(write_code):
    torch = pytest.importorskip("torch")
    program, folder = torch.export.export(torch.nn.ReLU(), (torch.zeros(2, 12, 16, 3),)), write_code(file="net.pt2")
    torch.export.save(program, folder / "net.pt2")
    for model in (loaded(folder), live(program)):
        assert model.input_size == (16, 12)
        assert np.array_equal(model.predict(IMAGE, None), IDS)
    assert loaded(folder).fingerprint == loaded(folder).fingerprint
