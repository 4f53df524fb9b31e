"""Each deep baseline against a plain restatement of its loss, on a shift, and end to end."""

import json
from itertools import product

import numpy as np
import pytest
import torch
from samples import image_folder, read_rows
from torch.nn.functional import binary_cross_entropy, cross_entropy

from wherry.deep.batches import Batch
from wherry.deep.hardware import Hardware
from wherry.deep.network import Network
from wherry.numerics.discrepancies import squared_mmd
from wherry.numerics.kernels import gaussian_mixture
from wherry.registry import method_class

NAMES = ["ddc", "dan", "dann", "deep-coral", "rtn", "jan", "adda", "se", "mcd", "dctn"]
RAMP = 2 / (1 + np.exp(-10 * 0.7)) - 1


class Case:
    """A method at 70% of its training, with two sources of 6 rows, 3 classes, and nothing updated between phases."""

    def __init__(self, name, **settings):
        torch.manual_seed(0)
        self.method = method_class(name)(**settings)
        G = torch.nn.Sequential(torch.nn.Linear(5, 4), torch.nn.Tanh())
        self.parts = torch.nn.ModuleDict({"extractor": G, **self.method._parts(G, 4, 3, 2)}).double()
        for weight in self.parts.parameters():
            torch.nn.init.normal_(weight, std=0.5)
        sources, self.targets = list(torch.randn(2, 6, 5).double()), list(1 + torch.randn(2, 6, 5).double())
        self.batch = Batch(sources, [torch.arange(6) % 3, torch.arange(6) % 2], self.targets, 90, 0.7)
        self.y, self.source, self.target = torch.cat(self.batch.labels), G(torch.cat(sources)), G(self.targets[0])

    def updates(self):
        return list(self.method.step(Network(self.parts, Hardware(torch.device("cpu"), torch.float32)), self.batch))

    def layers(self):
        narrow = self.parts["bottleneck"](torch.cat([self.source, self.target]))
        return narrow, self.parts["classifier"](narrow)

    def assert_losses(self, *expected):
        """Values and gradients. Each expectation is a loss and the parts that it changes."""
        updates = self.updates()
        assert [update.parts for update in updates] == [parts for _, parts in expected]
        for update, (loss, parts) in zip(updates, expected, strict=True):
            torch.testing.assert_close(update.loss, loss, rtol=1e-3, atol=1e-5)
            torch.testing.assert_close(
                self.gradient(update.loss, parts), self.gradient(loss, parts), rtol=1e-2, atol=1e-3
            )

    def gradient(self, loss, parts=None):
        weights = [w for name in parts or self.parts for w in self.parts[name].parameters() if w.requires_grad]
        return torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)


def kernel(X):
    squares = (X[:, None] - X).square().sum(2)
    return sum(torch.exp(-squares / (factor * squares.mean().item())) for factor in (0.25, 0.5, 1, 2, 4)) / 5


def mmd(K):
    e = torch.tensor([1 / 12] * 12 + [-1 / 6] * 6, dtype=K.dtype)
    return e @ K @ e


def judged(logits, truth):
    return binary_cross_entropy(logits.sigmoid(), torch.full_like(logits, truth))


def test_ddc():
    narrow, logits = (case := Case("ddc")).layers()
    case.assert_losses((cross_entropy(logits[:12], case.y) + 0.25 * mmd(narrow @ narrow.T), None))


def test_dan():
    narrow, logits = (case := Case("dan")).layers()
    case.assert_losses((cross_entropy(logits[:12], case.y) + mmd(kernel(narrow)) + mmd(kernel(logits)), None))


def test_jan():
    narrow, logits = (case := Case("jan")).layers()
    case.assert_losses(
        (cross_entropy(logits[:12], case.y) + RAMP * mmd(kernel(narrow) * kernel(logits.softmax(1))), None)
    )


def test_rtn():
    narrow, logits = (case := Case("rtn")).layers()
    loss = cross_entropy(logits[:12] + case.parts["residual"](logits[:12]), case.y)
    entropy = torch.distributions.Categorical(logits=logits[12:]).entropy().mean()
    case.assert_losses(
        (loss + 0.3 * entropy + 0.3 * mmd(kernel((narrow[:, :, None] * logits[:, None]).flatten(1))), None)
    )


def test_deep_coral():
    case = Case("deep-coral", alignment_weight=2)
    source, target = map(case.parts["classifier"], (case.source, case.target))
    case.assert_losses(
        (cross_entropy(source, case.y) + 2 * (source.T.cov() - target.T.cov()).square().sum() / 36, None)
    )


def test_dann():
    case = Case("dann")
    labels = cross_entropy(case.parts["classifier"](case.source), case.y)
    domain = (
        judged(case.parts["discriminator"](case.source), 1) + judged(case.parts["discriminator"](case.target), 0)
    ) / 2
    (update,) = case.updates()
    for parts, loss in ((["discriminator"], domain), (["extractor", "classifier"], labels - RAMP * domain)):
        torch.testing.assert_close(case.gradient(update.loss, parts), case.gradient(loss, parts))


def test_adda():
    case = Case("adda")
    source, target = map(case.parts["discriminator"], (case.source, case.parts["target_extractor"](case.targets[0])))
    case.assert_losses(
        (judged(source, 1) + judged(target, 0), ["discriminator"]), (judged(target, 1), ["target_extractor"])
    )
    case = Case("adda", pretraining=0.8)
    case.assert_losses((cross_entropy(case.parts["classifier"](case.source), case.y), ["extractor", "classifier"]))
    torch.testing.assert_close(case.parts["target_extractor"].state_dict(), case.parts["extractor"].state_dict())


def test_se():
    case = Case("se", threshold=0.5, decay=0.9)
    student = case.parts["classifier"](case.target).softmax(1)
    teacher = case.parts["teacher_classifier"](case.parts["teacher_extractor"](case.targets[1])).softmax(1)
    sure = (teacher.max(1).values > 0.5).double()
    balance = 3 * binary_cross_entropy(student.mean(0), torch.full((3,), 1 / 3).double()) * sure.mean()
    unsupervised = (sure * (student - teacher).square().mean(1)).mean() + 0.005 * balance
    average = 0.9 * case.parts["teacher_classifier"].weight + 0.1 * case.parts["classifier"].weight
    assert sure.any()
    case.assert_losses((cross_entropy(case.parts["classifier"](case.source), case.y) + 3 * unsupervised, None))
    torch.testing.assert_close(case.parts["teacher_classifier"].weight, average)


def test_mcd():
    case = Case("mcd", extractor_updates=2)
    loss = sum(cross_entropy(case.parts["classifiers"](case.source)[:, head], case.y) for head in range(2))
    first, second = case.parts["classifiers"](case.target).softmax(2).unbind(1)
    gap = (first - second).abs().mean()
    case.assert_losses((loss, None), (loss - gap, ["classifiers"]), (gap, ["extractor"]), (gap, ["extractor"]))


def test_dctn():
    case = Case("dctn", threshold=0.4)
    sources, D, heads = case.source.split(6), case.parts["discriminators"], case.parts["classifiers"]
    domain = torch.stack([judged(D[j](sources[j]), 1) + judged(D[j](case.target), 0) for j in range(2)])
    hardest, has = domain.argmin(), torch.tensor([[1, 1, 1], [1, 1, 0]])
    confusion = judged(D[hardest](sources[hardest]), 0.5) + judged(D[hardest](case.target), 0.5)
    alpha = [0.95 + 0.05 * judged(D[j](sources[j]), 1) for j in range(2)]
    say = [(alpha[j] - torch.log(1 - D[j](case.target).sigmoid())) * has[j] for j in range(2)]
    confidence, guess = (sum(say[j] * heads(case.target)[:, j].softmax(1) for j in range(2)) / sum(say)).max(1)
    kept = [(i, j) for i, j in product(range(6), range(2)) if confidence[i] > 0.4 and has[j, guess[i]]]
    guessed = sum(cross_entropy(heads(case.target)[i, j], guess[i]) for i, j in kept) / 6
    labelled = sum(cross_entropy(heads(sources[j])[:, j], case.batch.labels[j]) for j in range(2))
    assert kept
    case.assert_losses(
        (domain.mean(), ["discriminators"]), (labelled + RAMP * (guessed + confusion), ["extractor", "classifiers"])
    )


@pytest.mark.parametrize("rows", [torch.randn(8, 5).repeat(2, 1), torch.full((16, 5), 3.7), torch.zeros(16, 5)])
def test_the_mmd_is_zero_with_finite_gradients_on_identical_and_constant_batches(rows):
    rows = rows.clone().requires_grad_()
    (gap := squared_mmd(gaussian_mixture(rows @ rows.T), 8)).backward()
    assert abs(gap.item()) < 1e-3
    assert rows.grad.isfinite().all()


Y = np.arange(600) % 3


def idle_features():
    """Some features tell the classes apart in the sources and are noise in the target. No z-scores can mend that."""
    rng = np.random.default_rng(0)
    lasting = rng.standard_normal((3, 24))[Y] + 0.7 * rng.standard_normal((2, 600, 24))
    telling = 2 * rng.standard_normal((3, 28))[Y] + 0.3 * rng.standard_normal((600, 28))
    noise = rng.standard_normal((600, 1)) * (telling[0] - telling[1])
    return np.hstack([lasting[0], telling]), np.hstack([lasting[1], noise]), None


def misleading_features():
    """In the target, half of the features are those of the first or the last class, at random."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((3, 32))
    source, target = (centres[Y] + 0.7 * rng.standard_normal((600, 32)) for _ in range(2))
    target[:, 16:] = centres[2 * (rng.random(600) < 0.5), 16:] + 0.3 * rng.standard_normal((600, 16))
    return source, target, None


def offset():
    """With a network that has no BatchNorm, which would undo the offset by itself."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((3, 16))
    source, target = centres[Y] + 0.7 * rng.standard_normal((2, 600, 16))
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU())
    return source, target + centres[0] - centres[1], network


# A shift that suits each method, the settings that switch its adaptation on, and those that then switch it off.
SWITCHES = [
    ("ddc", offset, {}, {"alignment_weight": 0}),
    ("dan", idle_features, {"alignment_weight": 5}, {"alignment_weight": 0}),
    ("dann", idle_features, {"alignment_weight": 3}, {"alignment_weight": 0}),
    ("deep-coral", idle_features, {"alignment_weight": 30}, {"alignment_weight": 0}),
    ("rtn", idle_features, {"alignment_weight": 3, "entropy_weight": 0}, {"alignment_weight": 0}),
    ("jan", idle_features, {"alignment_weight": 5}, {"alignment_weight": 0}),
    ("adda", offset, {"pretraining": 0.3}, {"pretraining": 1}),
    ("se", misleading_features, {}, {"consistency_weight": 0}),
    ("dctn", idle_features, {}, {"alignment_weight": 0, "threshold": 1}),
    ("m3sda", idle_features, {"moment_weight": 5}, {"moment_weight": 0}),
    ("m3sda", idle_features, {"moment_weight": 5, "batch_norm": "shared"}, {"moment_weight": 0}),
    ("m3sda-beta", misleading_features, {}, {"moment_weight": 0, "warm_up": 1}),
]


def accuracy(name, shift, settings):
    source, target, backbone = shift
    model = method_class(name)(n_steps=120, learning_rate=3e-3, backbone=backbone, **settings)
    return np.mean(model.fit(source, Y, np.arange(600) % 2, X_target=target).predict(target) == Y)


@pytest.mark.parametrize(("name", "shift", "on", "off"), SWITCHES)
def test_each_gains_by_its_own_term(name, shift, on, off):
    assert accuracy(name, shift(), on) > accuracy(name, shift(), on | off) + 0.04


def test_mcd_gains_by_its_opposed_phases(monkeypatch):
    with_phases = accuracy("mcd", misleading_features(), {})
    monkeypatch.setattr("wherry.deep.methods.mcd.opposed_phases", lambda *_: ())
    assert with_phases > accuracy("mcd", misleading_features(), {}) + 0.04


def test_adabn_gains_on_an_offset():
    shift = (*offset()[:2], None)
    assert accuracy("adabn", shift, {}) > accuracy("source-only-network", shift, {}) + 0.04


def test_each_runs_end_to_end_on_images_alone_and_in_two_processes(tmp_path, tiny_resnet, wherry, torchrun):
    folders = [image_folder(tmp_path / str(shade), 3, background=shade) for shade in (255, 200, 120)]
    options = f"--backbone {tiny_resnet} --image-size 32 --device cpu --set n_steps=3 --set batch_size=4"
    command = ["label", *map(str, folders[:2]), "--target", str(folders[2]), *options.split()]
    (script := tmp_path / "all.py").write_text(
        f"from wherry.cli.app import main\nfor name in {NAMES}:\n"
        f"    assert main({command} + ['--method', name, '--out', {str(tmp_path / 'two')!r} + name]) == 0"
    )
    torchrun(script)
    for name in NAMES:
        assert wherry(*command, "--method", name, "--out", tmp_path / f"one{name}")[0] == 0
        for run in (tmp_path / f"one{name}", tmp_path / f"two{name}"):
            assert json.loads((run / "summary.json").read_text())["diagnostics"]["n_steps"] == 3
            assert len(read_rows(run / "predictions.csv")) == 9
        assert wherry("predict", run, folders[2], "--out", tmp_path / "again.csv")[0] == 0
        assert [row["label"] for row in read_rows(tmp_path / "again.csv")] == [
            row["label"] for row in read_rows(run / "predictions.csv")
        ]
