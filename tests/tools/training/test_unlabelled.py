import json
from importlib.util import find_spec

import pytest

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch: pip install '.[torch]'")
WARNING = "The training frames hold no label for"


def name_classes(data, *names):
    (data / "classes.json").write_text(json.dumps(names))


@needs_torch
def test_a_misspelt_class_is_refused_before_any_frame_is_cached(cli, quick_recipe, tmp_path):
    code, printed = cli("train", quick_recipe, "--set", 'network.classes=["background", "ball", "feild"]')
    assert (code, "'feild', which no source labels" in printed, "did you mean 'field'" in printed) == (2, True, True)
    assert not list(tmp_path.rglob("*.frame"))


@needs_torch
def test_a_class_that_no_training_frame_shows_is_refused_before_the_first_step(cli, quick_recipe, discs, tmp_path):
    name_classes(discs, "field", "ball", "robot")
    code, printed = cli("train", quick_recipe, "--threads", 1, "--set", 'network.classes=["field", "ball", "robot"]')
    assert (code, "names robot, for which the training frames hold no label" in printed) == (2, True)
    assert not list(tmp_path.rglob("*.safetensors"))


@needs_torch
def test_default_classes_that_the_data_lacks_are_reported(cli, discs, tmp_path):
    name_classes(discs, "grass", "rock", "water")
    small = ("--set", "sampling={ batch = 2, crop = [64, 64], last_share = 0 }", "--set", 'network.name="L2F4M1.5S1"')
    code, printed = cli(
        "train", "ddrnet", "--data", discs, "--steps", 1, "--threads", 1, *small, "--set", "loss.stride=1"
    )
    absent = ["road", "tree", "high_vegetation", "obstacle", "building", "log", "sky", "water"]
    assert (code, f"{WARNING} {', '.join(absent)}," in printed) == (0, True)
    assert json.loads((tmp_path / "nets/ddrnet/training.json").read_text())["unlabelled"] == absent
    assert f"{WARNING} road, tree" in (tmp_path / "nets/ddrnet/README.md").read_text()


@needs_torch
def test_a_fine_tuned_network_keeps_a_class_that_the_new_data_lacks(cli, quick_recipe):
    network = 'network={ name = "U8-16-32-48-64", classes = ["background", "ball", "goalpost"] }'
    start = ("--start", "minimal-ball-goal", "--set", network)
    code, printed = cli("train", quick_recipe, "--steps", 1, "--threads", 1, *start)
    assert (code, f"{WARNING} goalpost," in printed) == (0, True)


def test_fit_refuses_a_chosen_class_without_labels_and_reports_any_other(cli, discs, tmp_path):
    name_classes(discs, "field", "ball", "robot")
    code, printed = cli("fit", discs, "--class", "ball", "--class", "robot", "--workers", 1, "--out", "lut")
    assert (code, "--class is 'robot'" in printed, (tmp_path / "lut").exists()) == (2, True, False)
    code, printed = cli("fit", discs, "--workers", 1, "--out", "lut")
    assert (code, f"{WARNING} robot," in printed) == (0, True)
    assert f"{WARNING} robot," in (tmp_path / "lut" / "README.md").read_text()
