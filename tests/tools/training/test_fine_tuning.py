import json
import tomllib
from itertools import count

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch", reason="needs PyTorch: pip install '.[torch]'")

from simeval.core.progress import plain_console  # noqa: E402
from simeval.errors import InputError  # noqa: E402
from simeval.tools.training import loop, schedule  # noqa: E402
from simeval.tools.training.batches import Batches  # noqa: E402
from simeval.tools.training.frame_cache import cached_frames  # noqa: E402
from simeval.tools.training.job import plan_job  # noqa: E402
from simeval.tools.training.muon import Muon  # noqa: E402
from simeval.tools.training.recipe_file import load_recipe  # noqa: E402
from simeval.tools.training.sources import SPLITS  # noqa: E402
from simeval.tools.training.unlabelled import require_known_classes  # noqa: E402

QUIET = plain_console(quiet=True)
SIX = [f"row_{number}" for number in range(6)]


@pytest.fixture
def photos(tmp_path):
    """Write images of these names, in which the second class is a square that is a tenth as wide as the image."""

    def write(names=SIX, classes=("soil", "crop"), size=(80, 60)):
        folder = tmp_path / "photos"
        (folder / "images").mkdir(parents=True)
        (folder / "masks").mkdir()
        (folder / "classes.json").write_text(json.dumps(classes))
        width, height = size
        labels = np.zeros((height, width), np.uint8)
        labels[height // 2 : height // 2 + width // 10, width // 2 : width // 2 + width // 10] = 1
        for name in names:
            Image.fromarray(labels).save(folder / "masks" / f"{name}.png")
            Image.fromarray(200 * labels).save(folder / "images" / f"{name}.png")
        return {"source": [{"data": str(folder)}]}

    return write


def stems(job, split):
    return [sample.image.stem for episode in job.sources[0].splits[split] for sample in episode.samples]


@pytest.mark.parametrize("classes", [("background", "ball"), ("soil", "crop")])
def test_a_shipped_network_is_fine_tuned_on_six_images_and_its_card_says_so(cli, photos, tmp_path, classes):
    photos(classes=classes)
    options = ("--start", "minimal-ball", "--data", "photos", "--steps", 2, "--threads", 1, "--out", "net")
    code, printed = cli("train", "minimal-ball", *options)
    assert (code, "4 training, 1 validation, 1 test" in printed) == (0, True)
    card = tomllib.loads((tmp_path / "net" / "model.toml").read_text())
    assert (tuple(card["classes"]), "output" in card) == (classes, "ball" in classes)
    assert card["description"] == "U8-16-24-32, fine-tuned from minimal-ball on photos."
    assert "both pitches" not in (tmp_path / "net" / "README.md").read_text()


@pytest.mark.parametrize("base", ["ddrnet-field", "minimal-ball-goal", "ranking-study"])
def test_a_base_says_nothing_of_classes_that_the_user_lacks_but_the_users_own_keys_are_checked(photos, tmp_path, base):
    photos()
    path = tmp_path / "own.toml"
    path.write_text(f'base = "{base}"\nnetwork.classes = ["crop", "soil"]\n[[source]]\ndata = "photos"\n')
    job = plan_job(load_recipe(path))
    network = job.recipe.network
    assert (job.sources[0].class_ids, job.recipe.sampling.focus) == ((1, 0), {})
    assert (network.thresholds, network.covers, job.recipe.description) == ((), {}, "")
    with pytest.raises(InputError, match="names 'crops', which no source has; did you mean 'crop'"):
        plan_job(load_recipe(path, {"sampling": {"focus": {"crops": 0.01}}}))
    with pytest.raises(InputError, match="none of the network's classes"):
        plan_job(load_recipe(path, {"network": {"classes": ["a", "b"]}}))


def test_classes_of_the_data_that_the_network_lacks_are_named(photos):
    job = plan_job(load_recipe("ddrnet-field", photos(classes=("grass", "sky", "melon"))))
    assert len(job.recipe.network.classes) == 10
    assert 'melon (left out). To learn the classes of photos, give network.classes = ["grass", "sky",' in job.notes[-1]


def test_a_class_teaches_its_namesake_among_the_finer_classes_that_it_holds(photos):
    job = plan_job(load_recipe("ddrnet-orchard", photos(classes=("canopy", "ground", "melon"))))
    assert [job.recipe.network.classes[each] for each in job.sources[0].class_ids] == ["canopy", "ground", "background"]
    assert "melon (as background)" in job.notes[-1]
    require_known_classes(job)  # the recipe's other classes are not the user's to answer for


@pytest.mark.parametrize(
    ("lengths", "counts", "shared"),
    [
        ([3] * 10, [18, 6, 6], False),
        ([20, 1, 1], [20, 1, 1], False),
        ([4, 7], [7, 2, 2], False),
        ([8, 1], [6, 2, 1], True),
        ([11], [7, 2, 2], True),
        ([3], [1, 1, 1], True),
    ],
)
def test_recordings_stay_whole_or_the_user_is_told(photos, lengths, counts, shared):
    names = [f"{chr(97 + index)}_{frame:02}" for index, length in enumerate(lengths) for frame in range(length)]
    job = plan_job(load_recipe("ddrnet", photos(names)))
    training, validation, test = (stems(job, split) for split in SPLITS)
    assert ([len(training), len(validation), len(test)], sorted(training + validation + test)) == (counts, names)
    assert bool({name[0] for name in training} & {name[0] for name in validation + test}) == shared
    assert ("may be too high" in job.notes[0]) == shared
    if len(lengths) == 1:
        assert training + validation + test == names


def test_photographs_are_trained_on_at_the_scale_that_the_network_sees_them_at(photos, fill_cache):
    data = photos(size=(1280, 480))
    whole = {"sampling": {"batch": 2, "crop": [640, 480], "last_share": 0}, "augment": {"shift": 0, "rotate_deg": 0}}
    job = plan_job(load_recipe("ddrnet-field", data, whole))
    fill_cache(job.sources)
    unzoomed = job.recipe.model_copy(update={"augment": job.recipe.augment.model_copy(update={"zoom": (1, 1)})})
    _, labels = Batches(cached_frames(job.sources, "training", job.cache), unzoomed)[0]
    rows, columns = np.nonzero(labels[0] == 1)
    assert (np.ptp(columns) + 1, np.ptp(rows) + 1) == (64, 128)

    own_zoom = plan_job(load_recipe("ddrnet-field", data, {"augment": {"zoom": [1, 2]}}))
    assert own_zoom.sources[0].size is None and any("by 0.71, which is outside" in note for note in own_zoom.notes)


def test_fine_tuning_keeps_the_starts_statistics_and_lowers_a_rate_that_the_user_did_not_give(photos, fill_cache):
    data = photos(classes=("background", "ball"))
    fine_tuning = {"start": "minimal-ball", "steps": 2}

    def rate(*changes):
        return plan_job(load_recipe("minimal-ball", data, *changes)).recipe.optimiser.rate

    assert rate(fine_tuning) == pytest.approx(rate() / 20)
    assert rate(fine_tuning, {"optimiser": {"rate": 0.5}}) == 0.5

    job = plan_job(load_recipe("minimal-ball", data, fine_tuning))
    fill_cache(job.sources)
    network = loop.initial_network(job, QUIET)
    before = {name: value.clone() for name, value in network.state_dict().items()}
    after = loop.optimise(job, network, QUIET).network.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed and not any("running" in name for name in changed)


def test_the_last_layer_is_carried_over_by_the_names_of_its_classes(photos):
    data = photos(classes=("sky", "trunk", "melon"))

    def last_layer(**network):
        job = plan_job(load_recipe("ddrnet-field", data, {"start": "ddrnet-field", "network": network}))
        weights = loop.initial_network(job, QUIET).state_dict()["head.1.2.weight"]
        return dict(zip(job.recipe.network.classes, weights, strict=True))

    shipped = last_layer(classes=load_recipe("ddrnet-field").recipe.network.classes)
    own = last_layer(classes=["melon", "trunk", "sky", "alley"])
    assert torch.allclose(own["alley"], (shipped["road"] + shipped["grass"]) / 2)
    assert torch.equal(own["sky"], shipped["sky"]) and torch.equal(own["trunk"], shipped["tree"])
    assert not any(torch.equal(own["melon"], row) for row in shipped.values())


def test_a_time_limit_goes_through_the_whole_schedule_and_resumes(monkeypatch):
    monkeypatch.setattr(schedule.time, "monotonic", count(0, 15).__next__)
    recipe = load_recipe("ddrnet", {"steps": 1000, "minutes": 1}).recipe
    assert list(schedule.scheduled_steps(recipe, schedule.Progress())) == [0, 250, 500, 750]
    assert list(schedule.scheduled_steps(recipe, schedule.Progress(501, 3, 30))) == [501, 750]
    few = load_recipe("ddrnet", {"steps": 3, "minutes": 60}).recipe
    assert list(schedule.scheduled_steps(few, schedule.Progress())) == [0, 1, 2]


def test_a_card_counts_the_steps_that_a_time_limit_left(cli, quick_recipe, tmp_path):
    assert cli("train", quick_recipe, "--minutes", 1e-6, "--threads", 1, "--out", "net")[0] == 0
    assert "| 1 steps on" in (tmp_path / "net" / "README.md").read_text()


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_in_single_precision_takes_pytorchs_steps(shape):
    torch.manual_seed(0)
    own, reference = torch.zeros(shape), torch.zeros(shape)
    muon = Muon([own], momentum=0.9, weight_decay=0.5, dtype=torch.float32)
    muon.param_groups[0]["lr"] = 0.1
    pytorchs = torch.optim.Muon([reference], 0.1, 0.5, 0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(3, *shape):
        own.grad = reference.grad = gradient
        muon.step()
        pytorchs.step()
    assert (own - reference).norm() < 0.03 * reference.norm()


def test_a_start_with_other_modules_is_not_fine_tuned_gently_since_its_statistics_do_not_hold(photos):
    data = photos(classes=("grass", "tree"))
    same, other = (plan_job(load_recipe(recipe, data, {"start": "ddrnet"})) for recipe in ("ddrnet", "ddrnet-dg"))
    assert (same.recipe.optimiser.freeze_statistics, other.recipe.optimiser.freeze_statistics) == (True, False)
    assert "modules (none) are not this network's (san, cbam, local_contrast)" in other.notes[-1]
