import copy
import math
import shutil
from itertools import combinations

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from samples import blobs
from torch.nn.functional import cross_entropy

from wherry import M3SDA, InputError, M3SDABeta
from wherry.deep.backbones import load_backbone
from wherry.deep.batches import Batch
from wherry.deep.hardware import Hardware
from wherry.deep.network import Layers, Network
from wherry.deep.trainer import Trainer


def plain_step(G, W, b, optimiser, batch, n_reconciliations, batch_norm):
    """The paper's phases, each with passes of its own. W[i, j] is classifier j of source i."""
    pairs = [(i, j) for i in range(3) for j in range(W.shape[1])]
    domains = [*batch.sources, batch.target]

    def features(i):
        if batch_norm == "shared":
            return G(torch.cat(domains))[8 * i : 8 * i + 8]
        return G(domains[i])

    def matched(i):
        if batch_norm == "shared":
            return features(i)
        pooled = G[0](torch.cat(domains))
        return (G[0](domains[i]) - pooled.mean(0)) / (pooled.var(0, correction=0) + 1e-5).sqrt()

    def entropies():
        return sum(cross_entropy(features(i) @ W[i, j].T + b[i, j], batch.labels[i]) for i, j in pairs)

    def disagreement():
        p = {(i, j): (features(3) @ W[i, j].T + b[i, j]).softmax(1) for i, j in pairs}
        return sum((p[i, 0] - p[i, 1]).abs().sum(1).mean() for i in range(3))

    def gap(i, j):
        return sum(((matched(i) ** k).mean(0) - (matched(j) ** k).mean(0)).norm() for k in (1, 2))

    def descend(loss, weights):
        optimiser.zero_grad()
        loss.backward(inputs=weights)
        optimiser.step()

    moments = sum(gap(i, 3) for i in range(3)) + sum(gap(i, j) for i, j in combinations(range(3), 2))
    descend(entropies() + 0.5 * moments / 3 / math.sqrt(6), [*G.parameters(), W, b])
    if n_reconciliations:
        descend(entropies() - disagreement(), [W, b])
        for _ in range(n_reconciliations):
            descend(disagreement(), list(G.parameters()))


@pytest.mark.parametrize(
    ("kind", "settings", "n_reconciliations"),
    [(M3SDA, {}, 0), (M3SDABeta, {}, 1), (M3SDABeta, {"extractor_updates": 4}, 4)],
)
@pytest.mark.parametrize("container", [torch.nn.Sequential, Layers])
@pytest.mark.parametrize("batch_norm", ["per-domain", "shared"])
def test_steps_are_those_of_the_paper(kind, settings, n_reconciliations, container, batch_norm):
    torch.manual_seed(0)
    method = kind(batch_norm=batch_norm, **settings)
    G = container(torch.nn.Linear(5, 6, bias=False), torch.nn.BatchNorm1d(6), torch.nn.Tanh())
    method.sizes_ = [6, 4, 3]
    parts = torch.nn.ModuleDict({"extractor": copy.deepcopy(G), **method._parts(G, 6, 4, 3)}).double()
    heads, G = parts["classifiers"], G.double()
    W, b = (weights.detach().unflatten(0, (3, -1, 4)).clone().requires_grad_() for weights in heads.parameters())
    optimiser = torch.optim.AdamW([*G.parameters(), W, b], weight_decay=0.01)
    network = Network(parts, Hardware.choose("cpu", "fp32"))
    trainer = Trainer(network, dict.fromkeys(parts, 1e-3), 0.01)
    for number in range(4):
        *sources, target = torch.randn(4, 8, 5).double()
        batch = Batch(sources, list(torch.randint(4, (3, 8))), [target], number, number / 4)
        is_warm = number > 0  # The first quarter warms up.
        plain_step(G, W, b, optimiser, batch, n_reconciliations * is_warm, batch_norm)
        for update in method.step(network, batch):
            trainer._apply(update)
    torch.testing.assert_close(heads.weight, W.flatten(0, 2))
    torch.testing.assert_close(list(parts["extractor"].parameters()), list(G.parameters()))


@pytest.fixture
def pretrained(tmp_path, tiny_resnet):
    """A backbone whose BatchNorm layers have seen images."""
    folder = shutil.copytree(tiny_resnet, tmp_path / "pretrained")
    network = load_backbone(tiny_resnet, 32).network.train()
    network(torch.randn(8, 3, 32, 32, generator=torch.Generator().manual_seed(0)))
    save_file(network.state_dict(), folder / "model.safetensors")
    return str(folder)


def kept_statistics(kind, backbone, **settings):
    """For each BatchNorm layer in turn: whether training, and each domain's measuring, left its means as they came."""
    images = np.random.default_rng(0).integers(256, size=(24, 32, 32, 3), dtype=np.uint8)
    model = kind(backbone=backbone, image_size=32, n_steps=3, batch_size=4, **settings)
    model.fit(images[:16], np.arange(16) % 2, np.arange(16) // 8, X_target=images[16:])
    before = load_file(f"{backbone}/model.safetensors")
    names = [name for name in model.statistics_[0] if name.endswith("running_mean")]
    return [[np.allclose(domain[name], before[name], atol=1e-7) for domain in model.statistics_] for name in names]


@pytest.mark.parametrize("kind", [M3SDA, M3SDABeta])
def test_the_last_layers_keep_their_pretrained_statistics(kind, pretrained):
    is_kept = np.array(kept_statistics(kind, pretrained))
    quarter = len(is_kept) // 4
    assert quarter > 1
    assert not is_kept[:-quarter].any()
    assert is_kept[-quarter:].all()


@pytest.mark.parametrize("batch_norm", ["per-domain", "shared"])
def test_the_other_ways_keep_no_pretrained_statistics(batch_norm, pretrained):
    assert not np.any(kept_statistics(M3SDA, pretrained, batch_norm=batch_norm))


def test_an_untrained_backbone_is_normalised_in_every_layer(tiny_resnet):
    assert not np.any(kept_statistics(M3SDA, tiny_resnet, batch_norm="early"))


def three_sources():
    parts = [blobs(rows, spread=2, shift=4, seed=seed) for seed, rows in enumerate((150, 30, 90))]
    return *(np.concatenate(part) for part in zip(*parts, strict=True)), np.repeat(range(3), (150, 30, 90))


def test_a_class_that_only_one_source_has_is_still_found():
    (X, y), (Xt, yt) = blobs(600, classes=6), blobs(120, classes=6, seed=1)
    model = M3SDA(n_steps=100).fit(X, y, np.where(y == 5, 0, np.arange(600) % 3), X_target=Xt)
    assert model.score(Xt, yt) > 0.95


def test_the_ways_to_weight_the_classifiers():
    (X, y, domain), (Xt, yt) = three_sources(), blobs(seed=9)
    y = np.where(domain == 2, (y + 1) % 3, y)
    estimated, equal, given = (
        M3SDA(n_steps=80, source_weights=weights).fit(X, y, domain, X_target=Xt)
        for weights in ("estimated", "equal", [0, 0, 2])
    )
    assert estimated.source_weights_[2] < 0.1
    np.testing.assert_allclose(equal.source_weights_, 1 / 3)
    assert given.score(Xt, (yt + 1) % 3) > 0.9
    with pytest.raises(InputError, match="each of 3 sources"):
        M3SDA(source_weights=[1, 2]).fit(X, y, domain, X_target=Xt)
