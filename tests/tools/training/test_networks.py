import numpy as np
import onnx
import pytest

torch = pytest.importorskip("torch", reason="needs PyTorch: pip install '.[torch]'")

from simeval.errors import InputError, Origin  # noqa: E402
from simeval.runtimes.network import NetworkPipeline  # noqa: E402
from simeval.runtimes.onnxruntime_engine import OnnxRuntimeEngine  # noqa: E402
from simeval.runtimes.postprocess import OutputFormat  # noqa: E402
from simeval.runtimes.preprocess import InputFormat  # noqa: E402
from simeval.tools.training.export import export_onnx  # noqa: E402
from simeval.tools.training.losses import pixel_loss  # noqa: E402
from simeval.tools.training.networks import build_network, parameter_count  # noqa: E402
from simeval.tools.training.optimizer import RecipeOptimizer  # noqa: E402
from simeval.tools.training.recipe import (  # noqa: E402
    PAPER_NETWORKS,
    RIVALS,
    LossSettings,
    NetworkSettings,
    OptimizerSettings,
)
from simeval.tools.training.weights import load_starting_weights  # noqa: E402

BALL = ("background", "ball")
COLOURS = ("red", "green", "blue")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def test_the_parameter_counts_are_the_papers():
    assert parameter_count(build_network(NetworkSettings())) == 5_695_402
    assert parameter_count(build_network(NetworkSettings(name="L3F3M1.25S2", classes=BALL))) == 352
    assert len(set(PAPER_NETWORKS)) == 27


@pytest.mark.parametrize(("name", "published"), [("fast-scnn", 1.45e6), ("bisenet", 13.43e6), ("stdc", 8.57e6)])
def test_a_rival_has_within_5_percent_of_the_off_road_papers_parameters(name, published):
    assert parameter_count(build_network(NetworkSettings(name=name))) == pytest.approx(published, rel=0.05)


def test_lps_net_has_the_parameters_of_its_authors_depths_and_widths():
    depths, widths = (1, 3, 3, 10, 10), (8, 24, 48, 96, 96)
    outputs = np.repeat(widths, depths)
    inputs = np.array([3, *outputs[:-1]])
    path = (9 * inputs * outputs + 2 * outputs).sum()
    assert parameter_count(build_network(NetworkSettings(name="lps-net"))) == 2 * path + (2 * 96 + 1) * 10


@pytest.mark.parametrize("name", PAPER_NETWORKS)
def test_the_swapped_layout_trains_the_network_that_is_exported_at_any_size(name):
    network = build_network(NetworkSettings(name=name, classes=BALL, decoder_relu="F4" in name)).double()
    images = torch.randn(3, 3, 45, 70).double()
    labels = torch.randint(0, 2, (3, 45, 70), dtype=torch.uint8)
    settings = LossSettings(stride=3, jaccard=0.5)
    usual = pixel_loss(network(images).log()[..., ::3, ::3], labels[:, ::3, ::3], settings)
    swapped = network.loss(images, labels, settings)
    gradients = [torch.autograd.grad(loss, list(network.parameters())) for loss in (usual, swapped)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def patches(count, height, width):
    """Return images of flat red, green and blue patches, and their labels."""
    labels = torch.nn.functional.interpolate(torch.randint(0, 3, (count, 1, 2, 3)).byte(), (height, width))
    images = (labels == torch.arange(3)[:, None, None]) + 0.1 * torch.randn(count, 3, height, width)
    return images, labels[:, 0]


def trained_and_exported(settings, steps, rate, path):
    """Return a network after a few steps on patches. Its ONNX file is written to `path`, and checked."""
    network = build_network(settings).to(memory_format=torch.channels_last)
    optimizer = RecipeOptimizer(network, OptimizerSettings(kind="adamw"))
    for _ in range(steps):
        network.zero_grad()
        network.loss(*patches(3, 64, 96), LossSettings(stride=3)).backward()
        optimizer.step(rate)
    path.write_bytes(export_onnx(network))
    graph = onnx.load(path)
    onnx.checker.check_model(graph)
    assert [each.version <= 17 for each in graph.opset_import] == [True]
    assert {each.data_type for each in graph.graph.initializer if len(each.dims) == 4} == {onnx.TensorProto.FLOAT16}
    return network


SMALL_NETWORKS = [{"name": "L3F5M2S2"}, {"name": "U8-16-24"}]


@pytest.mark.parametrize("keys", [{}, {"san": True, "cbam": True, "local_contrast": True}, *SMALL_NETWORKS], ids=str)
def test_an_export_agrees_with_pytorch_at_three_sizes_and_serves_as_starting_weights(keys, tmp_path):
    settings = NetworkSettings(classes=COLOURS, **keys)
    path = tmp_path / "model.onnx"
    network = trained_and_exported(settings, 25, 0.02 if "name" in keys else 0.002, path)

    pipeline = NetworkPipeline(OnnxRuntimeEngine(str(path)), InputFormat(), OutputFormat(3))
    for width, height in ((640, 480), (320, 256), (341, 183)):
        images = patches(1, height, width)[0].contiguous()
        outputs = network(images).detach().numpy(), pipeline.infer(images.numpy())
        source, exported = (pipeline.postprocess(output, (width, height)) for output in outputs)
        assert np.mean(source == exported) >= 0.999
        present = np.union1d(source, exported)
        assert len(present) > 1
        for ours, theirs in ((source == each, exported == each) for each in present):
            assert (ours & theirs).sum() / (ours | theirs).sum() >= 0.98

    again = build_network(settings)
    assert all(name.startswith("auxiliary") for name in load_starting_weights(again, path, Origin()))
    torch.testing.assert_close(again.eval()(images), torch.from_numpy(outputs[1]), atol=2e-3, rtol=1e-3)
    with pytest.raises(InputError, match="another network"):
        load_starting_weights(build_network(NetworkSettings(name="L4F3M1.25S1")), path, Origin())


@pytest.mark.parametrize("name", RIVALS)
def test_a_rivals_export_gives_its_scores_at_three_sizes_and_serves_as_starting_weights(name, tmp_path):
    settings = NetworkSettings(name=name, classes=COLOURS)
    path = tmp_path / "model.onnx"
    network = trained_and_exported(settings, 8, 0.0005, path)

    # With its kernels rounded as the file's are, a barely trained network can be held to its exact scores.
    for kernel in (each for each in network.parameters() if each.ndim == 4):
        kernel.data = kernel.data.half().float()
    pipeline = NetworkPipeline(OnnxRuntimeEngine(str(path)), InputFormat(), OutputFormat(3))
    for width, height in ((640, 480), (320, 256), (341, 183)):
        images = patches(1, height, width)[0].contiguous()
        source, exported = network(images).detach().numpy(), pipeline.infer(images.numpy())
        spread = np.ptp(source, axis=(2, 3)).min()
        assert spread > 1e-5
        np.testing.assert_allclose(exported, source, atol=0.01 * spread)

    again = build_network(settings)
    assert all(name.startswith("auxiliary") for name in load_starting_weights(again, path, Origin()))
    torch.testing.assert_close(again.eval()(images), torch.from_numpy(exported), atol=2e-3, rtol=1e-3)
