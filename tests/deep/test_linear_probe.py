from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from wherry import M3SDA, M3SDABeta
from wherry.deep.batches import Batch
from wherry.deep.linear_probe import start_from_probe


def probed(X, y, n_classes, classifiers):
    """The logits by row, classifier and class, once the layer has started from these rows as its only batch."""
    X = torch.tensor(X, dtype=torch.float32)
    batch = Batch([X], [torch.tensor(y)], [], 0, 0)
    task = SimpleNamespace(n_classes=n_classes, n_sources=1)
    batches = SimpleNamespace(task=task, size=len(y), n_steps=1, starting_at=lambda _: [batch])
    start_from_probe(classifiers, batches, lambda batch: batch.sources[0])
    return classifiers(X).detach().unflatten(1, (-1, n_classes))


def blank(width, outputs):
    layer = torch.nn.Linear(width, outputs)
    torch.nn.init.zeros_(layer.weight)
    return layer


def features(n_classes, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(300) % n_classes
    return rng.normal(size=(n_classes, 12))[y] + rng.normal(size=(300, 12)), y


@pytest.mark.parametrize("seed", range(6))
def test_each_classifier_starts_as_logistic_regression_at_any_scale_and_offset(seed):
    n_classes = 2 + seed
    X, y = features(n_classes, seed)
    scaled = (X - X.mean(0)) / np.sqrt(X.var(0).sum())
    expected = LogisticRegression(alpha=1 / 5).fit(scaled, y).predict_proba(scaled)
    logits = probed(10.0 ** (seed - 3) * (X + 20), y, n_classes, blank(12, 3 * n_classes))
    for own in logits.softmax(-1).unbind(1):
        np.testing.assert_allclose(own, expected, atol=0.02)


def test_the_classifiers_differ_but_the_mean_row_favours_no_class():
    torch.manual_seed(0)
    X, y = features(3, 0)
    first, second = probed(X + 20, y, 3, torch.nn.Linear(12, 6)).unbind(1)
    assert (first - second).abs().mean() > 0.1
    torch.testing.assert_close(first.mean(0), second.mean(0), atol=1e-4, rtol=0)


def test_a_class_that_the_rows_lack_stays_within_reach():
    X, y = features(3, 0)
    probabilities = probed(X, y, 4, blank(12, 4)).softmax(-1)
    assert probabilities[:, 0, 3].mean() > 0.01


def test_features_that_never_vary_give_the_class_priors():
    probabilities = probed(np.ones((40, 5)), np.arange(40) // 30, 2, blank(5, 2)).softmax(-1)
    np.testing.assert_allclose(probabilities[:, 0], [[0.75, 0.25]] * 40, atol=0.01)


@pytest.mark.parametrize("kind", [M3SDA, M3SDABeta])
def test_a_short_run_on_a_backbone_gains_by_the_probe(kind, tiny_resnet):
    y = np.arange(144) % 3
    noise = np.random.default_rng(0).integers(100, size=(144, 32, 32, 3))
    images = (noise + 150 * np.eye(3)[y][:, None, None]).astype(np.uint8)

    def accuracy(**settings):
        model = kind(backbone=tiny_resnet, image_size=32, n_steps=1, augmentation="none", **settings)
        model.fit(images[:96], y[:96], np.arange(96) // 48, X_target=images[96:])
        return np.mean(model.predict(images[96:]) == y[96:])

    assert accuracy() > 0.95
    assert accuracy(linear_probe=False) < 0.8
