"""These tests check each module against a slow NumPy reading of its definition."""

from itertools import combinations

import numpy as np
import pytest
from scipy.signal import correlate2d
from scipy.special import expit, huber, softmax

torch = pytest.importorskip("torch", reason="needs PyTorch: pip install '.[torch]'")

from simeval.tools.training.losses import edge_loss, pixel_loss  # noqa: E402
from simeval.tools.training.networks.attention import CBAM  # noqa: E402
from simeval.tools.training.networks.contrast import LocalContrastNorm  # noqa: E402
from simeval.tools.training.networks.semantic import EPSILON, SemanticNorm  # noqa: E402
from simeval.tools.training.optimizer import learning_rate  # noqa: E402
from simeval.tools.training.recipe import LossSettings, OptimizerSettings  # noqa: E402


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def to_numpy(tensor):
    return tensor.detach().double().numpy()


def random_labels(*shape, classes):
    labels = torch.randint(0, classes, shape, dtype=torch.uint8)
    labels[:, 0] = 255
    return labels


def true_class_probabilities(scores, labels):
    return np.array([softmax(scores[n, :, y, x])[labels[n, y, x]] for n, y, x in np.argwhere(labels != 255)])


@pytest.mark.parametrize(("alpha", "gamma"), [(1, 0), (0.25, 2), (1, 0.5)])
def test_focal_loss_is_equation_17(alpha, gamma):
    scores = 3 * torch.randn(2, 4, 5, 6)
    labels = random_labels(2, 5, 6, classes=4)
    p = true_class_probabilities(to_numpy(scores), labels.numpy())
    loss = pixel_loss(scores, labels, LossSettings(alpha=alpha, gamma=gamma))
    assert loss.item() == pytest.approx(np.mean(-alpha * (1 - p) ** gamma * np.log(p)), rel=1e-5)
    assert pixel_loss(scores, torch.full_like(labels, 255), LossSettings(jaccard=1)) == 0


def test_cbam_is_equations_11_to_14():
    module = CBAM(32)
    features = torch.randn(2, 32, 9, 8)
    w0, w1 = (to_numpy(layer.weight)[:, :, 0, 0] for layer in (module.squeeze, module.expand))
    for f, found in zip(to_numpy(features), to_numpy(module(features)), strict=True):
        channel = expit(sum(w1 @ np.maximum(w0 @ pooled, 0) for pooled in (f.mean((1, 2)), f.max((1, 2)))))
        f = channel[:, None, None] * f
        pairs = zip((f.mean(0), f.max(0)), to_numpy(module.spatial.weight)[0], strict=True)
        np.testing.assert_allclose(found, f * expit(sum(correlate2d(*pair, "same") for pair in pairs)), atol=1e-5)


@pytest.fixture
def san():
    module = SemanticNorm(14, 3)
    for weights in (module.gamma, module.beta):
        torch.nn.init.normal_(weights)
    return module, module(2 * torch.randn(2, 14, 12, 10) + 1)


def summed_norms(module, copies):
    """Return SAN's output for one sample, from each class's own copy of its features."""
    standardised = [
        (copy - copy.mean((1, 2), keepdims=True)) / np.sqrt(copy.var((1, 2), keepdims=True) + EPSILON)
        for copy in copies
    ]
    gamma, beta = (to_numpy(weights)[:, None, None] for weights in (module.gamma, module.beta))
    return np.maximum(gamma * sum(standardised) + beta, 0)


def test_san_adds_up_instance_norms_of_the_gated_features_of_each_class(san):
    module, output = san
    weights = to_numpy(module.classifier.weight)[:, :, 0, 0]
    bias = to_numpy(module.classifier.bias)
    for f, found in zip(to_numpy(output.before), to_numpy(output.after), strict=True):
        copies = []
        for c, mask in enumerate(softmax(np.einsum("ck,khw->chw", weights, f) + bias[:, None, None], axis=0)):
            masked = f * mask
            kernels = [to_numpy(gate.weight)[c, 0] for gate in module.gates]
            pairs = zip((masked.mean(0), masked.max(0), mask), kernels, strict=True)
            copies.append(masked * expit(sum(correlate2d(*pair, "same") for pair in pairs)))
        np.testing.assert_allclose(found, summed_norms(module, copies), atol=1e-3, rtol=1e-3)


def test_the_san_loss_is_the_masks_entropy_and_the_distance_from_true_masks(san):
    module, output = san
    labels = random_labels(2, 12, 10, classes=3)
    y = labels.numpy()
    target = [summed_norms(module, [to_numpy(output.before)[n] * (y[n] == c) for c in range(3)]) for n in range(2)]
    distance = huber(1, to_numpy(output.after) - target).mean()
    expected = distance - np.log(true_class_probabilities(to_numpy(output.scores), y)).mean()
    assert module.normalisation_loss(output, labels).item() == pytest.approx(expected, rel=1e-3)


def test_the_saw_loss_takes_only_the_products_of_different_classes(san):
    module, output = san
    weights = np.abs(to_numpy(module.classifier.weight)[:, :, 0, 0])
    ranked = np.argsort(-weights)
    total = 0
    for f in to_numpy(output.after):
        for m in range(14 // 3):
            group = [f[ranked[c, m]] * expit(weights[c, ranked[c, m]]) for c in range(3)]
            total += np.mean([abs(np.mean(one * other)) for one, other in combinations(group, 2)])
    assert module.whitening_loss(output).item() == pytest.approx(total / 2, rel=1e-5)


def test_local_contrast_undoes_fog_of_two_densities_in_one_image_and_keeps_hues():
    clear = torch.randn(1, 3, 160, 1280) + torch.tensor([-0.5, 1.0, -0.5])[:, None, None]
    transmission = torch.where(torch.arange(1280) < 640, 0.8, 0.3)
    foggy = clear * transmission + 1.5 * (1 - transmission)
    expected, found = (LocalContrastNorm()(each) for each in (clear, foggy))
    for far_from_the_step in (slice(0, 384), slice(896, None)):
        torch.testing.assert_close(
            found[..., far_from_the_step], expected[..., far_from_the_step], atol=0.01, rtol=0.03
        )
    assert found[0, 1].mean() > found[0, 0].mean() + 1


def test_the_edge_loss_is_least_where_labels_change_and_ignores_void():
    labels = torch.zeros(1, 6, 8, dtype=torch.uint8)
    labels[:, :, 3:] = 2
    labels[:, :, 7] = 255
    right = torch.tensor([-20.0, -20, 20, 20, -20, -20, 20, -20]).expand(1, 1, 6, 8)
    assert edge_loss(right, labels).item() == pytest.approx(0, abs=1e-6)
    undecided = np.log(2) + 1 - (2 * 6 + 1) / (18 + 12 + 1)
    assert edge_loss(torch.zeros(1, 1, 6, 8), labels).item() == pytest.approx(undecided)
    assert edge_loss(right, torch.full_like(labels, 255)) == 0


def test_the_schedules_are_the_papers():
    assert learning_rate(OptimizerSettings(), 750, 1000) == pytest.approx(0.01 * 0.25**0.9)
    assert learning_rate(OptimizerSettings(rate=0.1, schedule="inverse-time"), 250, 1000) == pytest.approx(0.05)
