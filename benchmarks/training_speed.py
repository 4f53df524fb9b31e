"""Training beside a plain fp32 loop, PyKale and SKADA, on the same network, data, batch size and number of steps.

SIDE in the environment sets the images' size. PyKale pins an older torch, so install it with
`pip install --no-deps pykale`.
"""

import os
import warnings
from contextlib import contextmanager
from functools import partial
from itertools import combinations

import numpy as np
import timm
import torch
from measure import now, peak_gigabytes, run_parts, store, timed
from PIL import Image
from torch import nn
from torch.nn.functional import cross_entropy
from torchvision import transforms

from wherry import DAN, DANN, M3SDA, DeepCORAL, M3SDABeta
from wherry.bench.suites import SUITES
from wherry.deep.augmentation import augment
from wherry.deep.extractors import digit_network
from wherry.deep.image_format import ImageFormat
from wherry.runtime.progress import shown_on

BACKBONE, SIDE, BATCH = "resnet18.tv_in1k", int(os.environ.get("SIDE", 224)), 16
STEPS = 5 if SIDE > 112 else 15
AUGMENT = transforms.Compose(
    [
        transforms.RandomResizedCrop(SIDE, scale=(0.5, 1)),
        transforms.ColorJitter(0.3, 0.3, 0.3),
        transforms.RandomHorizontalFlip(),
        transforms.RandomGrayscale(),
        transforms.ToTensor(),
        transforms.Normalize(0.45, 0.225),
    ]
)


def pacs(count=BATCH * STEPS):
    """Paths and class codes of each style; the last is the target."""
    domains = SUITES["pacs"].domains(store()).values()
    chosen = [np.random.default_rng(0).permutation(len(domain))[:count] for domain in domains]
    return [(d.X[rows], np.unique(d.y, return_inverse=True)[1][rows]) for d, rows in zip(domains, chosen, strict=True)]


def ours(method, domains, steps=STEPS, **settings):
    """The seconds of the training steps, without loading the backbone or measuring BatchNorm's statistics."""
    seconds = {}

    @contextmanager
    def clock(description, total):
        start = now()
        yield lambda amount: None
        seconds[description] = now() - start

    paths, y = map(np.concatenate, zip(*domains, strict=True))
    model = method(backbone=BACKBONE, image_size=SIDE, batch_size=BATCH, n_steps=steps, device="cpu", **settings)
    with shown_on(clock):
        model.fit(paths, y, np.repeat([0, 1, 2, -1], len(domains[0][1])))
    return seconds["Training"]


def batches(domains):
    for step in range(STEPS):
        rows = slice(step * BATCH, (step + 1) * BATCH)
        images = [
            torch.stack([AUGMENT(Image.open(path).convert("RGB")) for path in paths[rows]]) for paths, _ in domains
        ]
        yield images, [torch.tensor(y[rows]) for _, y in domains]


def plain_loop(domains, beta):
    G = timm.create_model(BACKBONE, pretrained=True, num_classes=0)
    heads = nn.ModuleList(nn.ModuleList(nn.Linear(512, 7) for _ in range(1 + beta)) for _ in range(3))
    optimisers = [torch.optim.AdamW(part.parameters(), 1e-4) for part in (G, heads)]

    def lower(loss, *chosen):
        G.zero_grad(), heads.zero_grad()
        loss.backward()
        for index in chosen:
            optimisers[index].step()

    def source_loss(features, labels):
        return sum(cross_entropy(head(features[i]), labels[i]) for i in range(3) for head in heads[i])

    def disagreement(target):
        return sum((a(target).softmax(1) - b(target).softmax(1)).abs().sum(1).mean() for a, b in heads)

    start = now()
    for images, labels in batches(domains):
        features = [G(x) for x in images]
        gaps = [((a**k).mean(0) - (b**k).mean(0)).norm() for a, b in combinations(features, 2) for k in (1, 2)]
        lower(source_loss(features, labels) + 0.5 * sum(gaps) / 3 / 512**0.5, 0, 1)
        if beta:
            with torch.no_grad():
                features = [G(x) for x in images]
            lower(source_loss(features, labels) - disagreement(features[3]), 1)
            for _ in range(4):
                lower(disagreement(G(images[3])), 0)
    return now() - start


def plain(precision="auto"):
    domains = pacs()
    for method, own in ((M3SDA, {}), (M3SDABeta, {"warm_up": 0, "extractor_updates": 4})):
        theirs, seconds = plain_loop(domains, method is M3SDABeta), ours(method, domains, precision=precision, **own)
        print(f"{method.name}, {precision}: {seconds:.1f} s against {theirs:.1f}, {theirs / seconds:.2f}x", flush=True)


def without_bf16():
    plain("fp32")


def pykale():
    from kale.loaddata.multi_domain import MultiDomainDataset
    from kale.pipeline.multi_domain_adapter import M3SDATrainer
    from pytorch_lightning import Trainer

    domains = pacs()

    class Loader:
        def __len__(self):
            return STEPS

        def __iter__(self):
            for images, labels in batches(domains):
                yield torch.cat(images), torch.cat(labels), torch.arange(4).repeat_interleave(BATCH)

    class Data(MultiDomainDataset):
        def __init__(self):
            self.domain_to_idx = {name: code for code, name in enumerate("abct")}

        def prepare_data_loaders(self, **_):
            pass

        def get_domain_loaders(self, **_):
            return Loader()

    G = timm.create_model(BACKBONE, pretrained=True, num_classes=0)
    model = M3SDATrainer(Data(), G, nn.Linear, 7, "t", k_moment=2, nb_init_epochs=0, init_lr=1e-4)
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    theirs = timed(lambda: Trainer(max_epochs=1, limit_val_batches=0, accelerator="cpu", **quiet).fit(model))[1]
    seconds = ours(M3SDA, domains)
    print(f"m3sda: {seconds:.1f} s against PyKale's {theirs:.1f}, {theirs / seconds:.2f}x", flush=True)


def skada():
    """MNIST to USPS on the digit network: the whole fit, in 60 steps of 32 + 32 images; the better of two."""
    from skada import deep

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.head = digit_network(), nn.Linear(2048, 10)

        def forward(self, X, sample_weight=None):
            return self.head(self.body(X))

    domains, count = SUITES["digit-five"].domains(store()), 60 * 32
    X, y = (np.concatenate([getattr(domains[name], part)[:count] for name in ("mnist", "usps")]) for part in "Xy")
    side, floats = np.repeat([1, -2], count), (X / 127.5 - 1).astype("f4").transpose(0, 3, 1, 2).copy()
    options = {
        "batch_size": 32,
        "max_epochs": 1,
        "train_split": None,
        "optimizer": torch.optim.Adam,
        "lr": 2e-4,
        "verbose": 0,
    }
    for method, peer, own in (
        (DAN, deep.DAN, {}),
        (DANN, deep.DANN, {"num_features": 2048}),
        (DeepCORAL, deep.DeepCoral, {}),
    ):
        masked, seconds, their_seconds = np.where(side > 0, y, -1).astype(np.int64), np.inf, np.inf
        for _ in range(2):
            torch.manual_seed(0)
            mine, other = method(n_steps=60, batch_size=32, device="cpu"), peer(Net(), "body", **own, **options)
            seconds = min(seconds, timed(partial(mine.fit, X, y, side))[1])
            their_seconds = min(their_seconds, timed(partial(other.fit, floats, masked, sample_domain=side))[1])
        found, theirs = mine.predict(X[count:]), other.predict(floats[count:], sample_domain=side[count:])
        print(
            f"{method.name}: {seconds:.1f} s against SKADA's {their_seconds:.1f}, {their_seconds / seconds:.2f}x; "
            f"accuracy {np.mean(found == y[count:]):.1%} against {np.mean(theirs == y[count:]):.1%}",
            flush=True,
        )


def augmentation():
    """From a decoded picture to its pixels. torchvision's draws also depend on which thread comes first."""
    pictures = [Image.open(path).convert("RGB") for path in pacs(500)[0][0]]
    theirs = transforms.Compose(AUGMENT.transforms[:4])
    rng = np.random.default_rng(0)
    seconds = timed(lambda: [augment(picture, "full", ImageFormat(SIDE), rng) for picture in pictures], 3)[1]
    their_seconds = timed(lambda: [np.asarray(theirs(picture)) for picture in pictures], 3)[1]
    print(f"augmentation: {seconds:.2f} s against torchvision's {their_seconds:.2f}, {their_seconds / seconds:.2f}x")


def memory():
    for count in (160, 1600):
        ours(M3SDA, pacs(count), steps=count // BATCH // 2)
        print(f"{4 * count:,} images: peak {peak_gigabytes():.2f} GB", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(memory, augmentation, plain, without_bf16, pykale, skada)
