"""Embedding from JPEG files with an empty cache, beside a plain fp32 timm loop. Loading the network is not timed."""

import os
import tempfile

import numpy as np
import timm
import torch
from measure import peak_gigabytes, run_parts, store, timed
from PIL import Image

from wherry import ImageSettings
from wherry.core.image_settings import DEFAULT_BACKBONE
from wherry.deep.embedding import Embedder


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, transform):
        self.paths, self.transform = paths, transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def plain_loop(name):
    network = timm.create_model(
        name, pretrained=True, num_classes=0, **({"img_size": 224} if "vit" in name else {})
    ).eval()
    transform = timm.data.create_transform(
        **timm.data.resolve_model_data_config(network) | {"input_size": (3, 224, 224)}
    )

    @torch.inference_mode()
    def run(paths):
        loader = torch.utils.data.DataLoader(Files(paths, transform), batch_size=32, num_workers=2)
        return torch.cat([network(batch) for batch in loader]).numpy()

    return run


def uncached(embedder, paths):
    with tempfile.TemporaryDirectory() as os.environ["WHERRY_CACHE"]:
        features = embedder.embed(paths).features
    del os.environ["WHERRY_CACHE"]
    return features


def images():
    return sorted(store().path("office_caltech_images").glob("*/*/*"))


def memory():
    embedder, paths = Embedder(ImageSettings(backbone="resnet18.a1_in1k")), images()
    for count in (250, 2500):
        uncached(embedder, paths[:count])
        print(f"{count:,} images: peak {peak_gigabytes():.2f} GB")


def speed():
    paths = images()[::13]
    for name in (DEFAULT_BACKBONE, "resnet50.a1_in1k", "resnet18.a1_in1k"):
        plain = plain_loop(name)
        plain(paths[:8])
        expected, plain_time = timed(lambda plain=plain: plain(paths))
        for precision in ("auto", "fp32"):
            embedder = Embedder(ImageSettings(backbone=name, precision=precision))
            uncached(embedder, paths[:8])
            found, seconds = timed(lambda embedder=embedder: uncached(embedder, paths))
            cosine = np.mean(
                (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
            )
            print(
                f"{name}, {embedder.hardware.dtype}: {len(paths) / seconds:.1f} images/s against "
                f"{len(paths) / plain_time:.1f}, {plain_time / seconds:.2f}x; mean cosine {cosine:.4f}",
                flush=True,
            )


if __name__ == "__main__":
    run_parts(memory, speed)
