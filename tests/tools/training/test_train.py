import json

import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch: pip install '.[torch]'")

import simeval  # noqa: E402
from simeval.core.progress import plain_console  # noqa: E402
from simeval.tools.training import job as planning  # noqa: E402
from simeval.tools.training import loop  # noqa: E402
from simeval.tools.training.recipe_file import load_recipe  # noqa: E402

QUIET = plain_console(quiet=True)


def test_a_trained_folder_is_a_model_that_knows_what_it_saw_and_is_not_overwritten(cli, quick_recipe, discs, tmp_path):
    command = ("train", quick_recipe, "--threads", 1, "--out")
    assert cli(*command, "net")[0] == 0
    tested = json.loads((tmp_path / "net" / "training.json").read_text())["held_out"][1]
    assert f"| {tested['scores']['iou']['ball']:.3f} |" in (tmp_path / "net" / "README.md").read_text()
    run = simeval.score(discs, "net", workers=1)
    [result] = run.results
    assert result.ball_iou > 0.75 and result.ball.detection_rate == 1 and result.ball.centre_error_px < 1.5
    assert result.seen and "trained on this data set" in run.notes[0]
    assert "Ball detection" in run.report.read_text()

    card = tmp_path / "net" / "model.toml"
    card.write_text(card.read_text() + "[track]\nshrink_above_px = 2\n")
    assert simeval.score(discs, "net", workers=1).results[0].ball.effort < 1

    for folder in ("net", discs):
        code, printed = cli(*command, folder, "--steps", 3)
        assert (code, "left as it is" in printed) == (2, True)
    assert cli(*command, discs, "--replace")[0] == 2

    code, printed = cli(*command, "net", "--ship")
    assert (code, "80 of 80 steps are already done" in printed) == (0, True)
    assert not (tmp_path / "net" / "model.safetensors").exists()
    assert cli(*command, "tuned", "--start", "net", "--steps", 1, "--set", "optimiser.rate=1e-6")[0] == 0
    assert json.loads((tmp_path / "tuned" / "training.json").read_text())["held_out"][1]["scores"]["iou"]["ball"] > 0.6


@pytest.mark.parametrize("kind", ["sgd", "muon"])
def test_an_interrupted_training_resumes_to_the_same_bits(kind, quick_recipe, monkeypatch, fill_cache):
    network = {"name": "L2F16M2S1"} if kind == "muon" else {"name": "ddrnet23-slim", "thresholds": [], "san": True}
    changes = {"steps": 4, "network": network, "optimiser": {"kind": kind, "freeze": 0.25}, "augment": {"noise": 1}}
    changes["sampling"] = {"crop": [64, 64]}
    job = planning.plan_job(load_recipe(quick_recipe, changes), threads=1)
    fill_cache(job.sources)

    def weights():
        return loop.optimise(job, loop.initial_network(job, QUIET), QUIET).network.state_dict()

    uninterrupted = weights()
    steps = []
    job.checkpoint.unlink()

    def learning_rate(settings, step, total, real=loop.learning_rate):
        steps.append(step)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        return real(settings, step, total)

    monkeypatch.setattr(loop, "learning_rate", learning_rate)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        weights()
    torch.testing.assert_close(weights(), uninterrupted, rtol=0, atol=0)
    assert steps == [0, 1, 2, 2, 3]

    job = planning.plan_job(load_recipe(quick_recipe, changes, {"optimiser": {"freeze": 1}}), threads=1)
    before = loop.initial_network(job, QUIET).state_dict()
    after = weights()
    moved = [not torch.equal(before[name], after[name]) for name in before]
    assert not any(moved[:7]) and any(moved)


def test_a_missing_extra_names_its_install_command(cli, monkeypatch):
    monkeypatch.setattr(planning, "find_spec", lambda name: None)
    code, printed = cli("train", "ddrnet")
    assert (code, "pip install '.[torch]'" in printed) == (2, True)


TINY = ("--steps", 2, "--scenes", 1, "--set", "source.scenes=1", "--set", "source.validation_scenes=1")
TINY += ("--set", "source.test_scenes=0", "--set", "source.frames=6", "--set", "source.camera.size=[160, 120]")


def test_the_study_of_networks_writes_its_tables_from_its_run_and_resumes(cli, discs, tmp_path):
    command = ("study", "networks", "--network", "L3F3M1.25S2", "--with-goals", 0, "--data", discs, *TINY)
    assert cli(*command)[0] == 0
    folder = tmp_path / "reports" / "networks"
    results = json.loads((folder / "run" / "results.json").read_text())["results"]
    assert {each["domain"]: each["seen"] for each in results if each["model"] == "L3F3M1.25S2"} == {
        "clear": True,
        "320x256": True,
        "recorded": False,
    }
    assert f"| L3F3M1.25S2 | 352 | {results[0]['ball_iou']:.3f} |" in (folder / "networks.md").read_text()
    code, printed = cli(*command)
    assert (code, "Training" in printed) == (0, False)
