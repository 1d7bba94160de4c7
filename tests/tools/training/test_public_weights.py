"""Public checkpoints are stood in for by random tensors, which plain functions use by their authors' names."""

import os

import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch: pip install '.[torch]'")

from safetensors.torch import load_file  # noqa: E402
from torch.nn import functional  # noqa: E402

from simeval.errors import InputError, Origin  # noqa: E402
from simeval.tools.training import job as job_module  # noqa: E402
from simeval.tools.training import loop  # noqa: E402
from simeval.tools.training.job import plan_job  # noqa: E402
from simeval.tools.training.networks import MEAN, STD, build_network  # noqa: E402
from simeval.tools.training.recipe import NetworkSettings  # noqa: E402
from simeval.tools.training.recipe_file import load_recipe  # noqa: E402
from simeval.tools.training.weights import load_resnet, load_starting_weights  # noqa: E402

IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]


class Checkpoint:
    """Each layer makes its tensors as it is used."""

    def __init__(self):
        torch.manual_seed(0)
        self.tensors = {}

    def conv(self, name, x, channels, kernel, stride=1, bias=False):
        fan_in = x.shape[1] * kernel**2
        weight = self.tensors[f"{name}.weight"] = torch.randn(channels, x.shape[1], kernel, kernel) / fan_in**0.5
        if bias:
            self.tensors[f"{name}.bias"] = torch.randn(channels)
        # Padding stands for mid-grey in our input scaling, so the image is padded with that here too.
        grey = (MEAN - IMAGENET_MEAN) / IMAGENET_STD if x.shape[1] == 3 else 0
        padded = functional.pad(x - grey, [kernel // 2] * 4) + grey
        return functional.conv2d(padded, weight, self.tensors.get(f"{name}.bias"), stride)

    def norm(self, name, x):
        values = {key: 0.5 + torch.rand(x.shape[1]) for key in ("running_mean", "running_var", "weight", "bias")}
        self.tensors |= {f"{name}.{key}": value for key, value in values.items()}
        return functional.batch_norm(x, *values.values())

    def conv_norm(self, name, x, channels, kernel, stride=1, first=0, bias=False):
        return self.norm(f"{name}.{first + 1}", self.conv(f"{name}.{first}", x, channels, kernel, stride, bias))

    def norm_conv(self, name, x, channels, kernel, first=0):
        return self.conv(f"{name}.{first + 2}", self.norm(f"{name}.{first}", x).relu(), channels, kernel)

    def block(self, name, x, layers):
        y = x
        for number, layer in enumerate(layers, 1):
            y = self.conv(f"{name}.conv{number}", y.relu() if number > 1 else y, *layer)
            y = self.norm(f"{name}.bn{number}", y)
        stride = max(stride for _, _, stride in layers)
        return y + (x if y.shape == x.shape else self.conv_norm(f"{name}.downsample", x, y.shape[1], 1, stride))

    def stage(self, name, x, channels, stride=1):
        x = self.block(f"{name}.0", x.relu(), [(channels, 3, stride), (channels, 3, 1)])
        return self.block(f"{name}.1", x.relu(), [(channels, 3, 1)] * 2)

    def bottleneck(self, name, x, stride):
        channels = x.shape[1]
        return self.block(f"{name}.0", x.relu(), [(channels, 1, 1), (channels, 3, stride), (2 * channels, 1, 1)])

    def pyramid(self, x):
        pools = [functional.avg_pool2d(x, 2 * step + 1, step, step, count_include_pad=False) for step in (2, 4, 8)]
        scales = [self.norm_conv("spp.scale0", x, 128, 1)]
        for number, pooled in enumerate([*pools, x.mean((2, 3), keepdim=True)], 1):
            projected = resized(self.norm_conv(f"spp.scale{number}", pooled, 128, 1, first=1), x)
            scales.append(self.norm_conv(f"spp.process{number}", projected + scales[-1], 128, 3))
        compressed = self.norm_conv("spp.compression", torch.cat(scales, 1), 128, 1)
        return compressed + self.norm_conv("spp.shortcut", x, 128, 1)

    def ddrnet(self, image):
        x = self.conv_norm("conv1", (image - IMAGENET_MEAN) / IMAGENET_STD, 32, 3, 2, bias=True)
        x = self.conv_norm("conv1", x.relu(), 32, 3, 2, first=3, bias=True)
        x = self.stage("layer2", self.stage("layer1", x, 32), 64, 2)
        low, high = self.stage("layer3", x, 128, 2), self.stage("layer3_", x, 64)
        down = self.conv_norm("down3", high.relu(), 128, 3, 2)
        high = self.stage("layer4_", high + resized(self.conv_norm("compression3", low.relu(), 64, 1), high), 64)
        low = self.stage("layer4", low + down, 256, 2)
        down = self.conv_norm("down4", self.conv_norm("down4", high.relu(), 128, 3, 2).relu(), 256, 3, 2, first=3)
        high = high + resized(self.conv_norm("compression4", low.relu(), 64, 1), high)
        x = self.bottleneck("layer5_", high, 1) + resized(self.pyramid(self.bottleneck("layer5", low + down, 2)), high)
        x = self.conv("final_layer.conv1", self.norm("final_layer.bn1", x).relu(), 64, 3)
        return self.conv("final_layer.conv2", self.norm("final_layer.bn2", x).relu(), 10, 1, bias=True)

    def resnet(self, image):
        x = self.norm("bn1", self.conv("conv1", (image - IMAGENET_MEAN) / IMAGENET_STD, 64, 7, 2))
        x = functional.max_pool2d(x.relu(), 3, 2, 1)
        for number, channels in enumerate((64, 128, 256, 512), 1):
            x = self.stage(f"layer{number}", x, channels, 1 if number == 1 else 2)
        self.tensors["fc.weight"] = torch.zeros(1000, 512)
        return x.relu()


def load_teacher(job):
    return load_resnet(job.distillation.teacher.path, Origin(key="distillation.teacher"))


def resized(x, like):
    return functional.interpolate(x, like.shape[2:], mode="bilinear")


@pytest.fixture
def teacher(tmp_path):
    checkpoint = Checkpoint()
    image = torch.rand(1, 3, 64, 96)
    features = checkpoint.resnet(image)
    torch.save(checkpoint.tensors, tmp_path / "resnet.pth")
    return tmp_path / "resnet.pth", image, features


@pytest.mark.parametrize(("prefix", "wrapped"), [("", False), ("model.", False), ("module.", True)])
def test_a_public_ddrnet_gives_its_authors_scores(tmp_path, prefix, wrapped):
    checkpoint = Checkpoint()
    image = torch.rand(1, 3, 192, 256)
    expected = checkpoint.ddrnet(image)
    tensors = {prefix + name: tensor for name, tensor in checkpoint.tensors.items()}
    torch.save({"epoch": 3, "state_dict": tensors} if wrapped else tensors, tmp_path / "best.pth")
    network = build_network(NetworkSettings()).eval()
    assert all(name.startswith("auxiliary") for name in load_starting_weights(network, tmp_path / "best.pth", Origin()))
    torch.testing.assert_close(network((image - MEAN) / STD), expected, atol=1e-2, rtol=1e-3)


def test_an_imagenet_backbone_is_trained_at_the_full_rate_and_its_card_claims_nothing(cli, discs, tmp_path):
    checkpoint = Checkpoint()
    checkpoint.ddrnet(torch.rand(1, 3, 64, 64))
    backbone = {name: each for name, each in checkpoint.tensors.items() if not name.startswith(("spp", "final"))}
    torch.save(backbone | {"linear.weight": torch.zeros(1000, 1024)}, tmp_path / "imagenet.pth")
    (tmp_path / "own.toml").write_text(
        'base = "ddrnet"\nsteps = 2\nnetwork.classes = ["field", "ball"]\n'
        'sampling = { batch = 2, crop = [64, 64], last_share = 0 }\n[[source]]\ndata = "discs"\n'
    )
    job = plan_job(load_recipe(tmp_path / "own.toml", {"start": str(tmp_path / "imagenet.pth")}))
    assert job.recipe.optimiser == load_recipe("ddrnet").recipe.optimiser
    code, printed = cli("train", "own.toml", "--start", "imagenet.pth", "--threads", 1, "--out", "net")
    assert (code, "starting afresh: pyramid" in printed) == (0, True)
    assert "imagenet.pth, whose training data is not known" in (tmp_path / "net" / "README.md").read_text()
    assert "trained_on" not in (tmp_path / "net" / "model.toml").read_text()


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_checkpoint_that_holds_code_is_refused_without_running_it(tmp_path):
    torch.save({"state_dict": MakesAFolder(tmp_path / "made")}, tmp_path / "code.pth")
    with pytest.raises(InputError, match="holds more than tensors"):
        load_starting_weights(build_network(NetworkSettings(name="L2F1M1S1")), tmp_path / "code.pth", Origin())
    assert not (tmp_path / "made").exists()


def test_a_public_resnet_is_a_teacher_and_the_backbone_of_bisenet(teacher, discs):
    path, image, expected = teacher
    changes = {"distillation": {"teacher": str(path), "steps": 1}, "source": [{"data": str(discs)}]}
    loaded = load_teacher(plan_job(load_recipe("ddrnet", changes)))
    bisenet = build_network(NetworkSettings(name="bisenet")).eval()
    assert not any(name.startswith("backbone") for name in load_starting_weights(bisenet, path, Origin()))
    for backbone in (loaded, bisenet.backbone):
        torch.testing.assert_close(backbone((image - MEAN) / STD)[-1], expected, atol=1e-2, rtol=1e-3)


def test_a_deeper_resnet_is_refused_and_not_cut_down_to_resnet_18(teacher, discs):
    path, _, _ = teacher
    torch.save(torch.load(path) | {"layer4.2.conv1.weight": torch.zeros(512, 512, 3, 3)}, path)
    changes = {"distillation": {"teacher": str(path), "steps": 1}, "source": [{"data": str(discs)}]}
    with pytest.raises(InputError, match="is not a ResNet-18"):
        load_teacher(plan_job(load_recipe("ddrnet", changes)))
    with pytest.raises(InputError, match="another network"):
        load_starting_weights(build_network(NetworkSettings(name="bisenet")), path, Origin())


def test_trainings_share_one_distillation_which_lowers_its_loss(cli, teacher, discs, tmp_path, monkeypatch):
    losses = []
    train_step = loop._train_step

    def recording(job, network, *arguments):
        loss = train_step(job, network, *arguments)
        if type(network).__name__ == "Student":
            losses.append(loss)
        return loss

    monkeypatch.setattr(loop, "_train_step", recording)
    monkeypatch.setitem(job_module._DISTILLATION_RECIPE, "sampling", {"batch": 4, "crop": (64, 64)})
    (tmp_path / "own.toml").write_text(
        'base = "ddrnet"\nsteps = 1\ndistillation = { teacher = "resnet.pth", steps = 10 }\noptimiser.rate = 1e-9\n'
        'sampling = { batch = 2, crop = [64, 64], last_share = 0 }\n[[source]]\ndata = "discs"\n'
    )
    assert cli("train", "own.toml", "--threads", 1, "--out", "plain")[0] == 0
    assert (
        cli("train", "own.toml", "--threads", 1, "--out", "other", "--set", "seed=1", "--set", "network.san=true")[0]
        == 0
    )
    assert len(losses) == 10 and losses[-1] < 0.95 * losses[0]
    plain, other = (load_file(tmp_path / name / "model.safetensors") for name in ("plain", "other"))
    torch.testing.assert_close(plain["low4.0.body.0.0.weight"], other["low4.0.body.0.0.weight"])
    card = (tmp_path / "plain" / "README.md").read_text()
    assert "10 steps of distillation, on the same frames, from resnet.pth" in card and "alone" not in card


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"distillation": {"teacher": "resnet.pth"}}, "give steps too"),
        ({"distillation": {"steps": 1}, "start": "ddrnet"}, "give start or distillation.steps"),
        ({"distillation": {"steps": 1}, "network": {"name": "stdc"}}, "remove distillation"),
        ({"distillation": {"steps": 1, "teacher": "absent.pth"}}, "there is no file"),
        ({"distillation": {"steps": 1, "teacher": "other.pth"}}, "is not a ResNet-18"),
    ],
)
def test_a_bad_distillation_is_refused(discs, tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    torch.save({"weight": torch.zeros(3)}, "other.pth")
    with pytest.raises(InputError, match=message):
        load_teacher(plan_job(load_recipe("ddrnet", change, {"source": [{"data": str(discs)}]})))
