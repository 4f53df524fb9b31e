"""Embedding from JPEG files with an empty cache, beside timm loops. Loading the network is not timed.

The plain loop is the usual one: fp32, batches of 32 and two workers. The tuned loop also has wherry's floating-point
precision and batch size, and as many workers as wherry has decoding threads. With one thread on a CPU, the times are
CPU times, workers included, so that other programs do not disturb them.
"""

import argparse
import os
import tempfile
import time
from functools import partial

import numpy as np
import timm
import torch
from measure import cpu_seconds, peak_gigabytes, store
from PIL import Image

from wherry import ImageSettings
from wherry.core.image_settings import DEFAULT_BACKBONE, QUICK_BACKBONE
from wherry.deep.backbones import load_backbone
from wherry.deep.embedding import ImageEncoder
from wherry.deep.hardware import Hardware

BACKBONES = [DEFAULT_BACKBONE, QUICK_BACKBONE, "resnet50.a1_in1k", "resnet18.a1_in1k"]
SIZE = 224


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, transform):
        self.paths = paths
        self.transform = transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


@torch.inference_mode()
def timm_loop(backbone, hardware, batch_size, workers, paths):
    """`load_backbone` gives timm's network as it is. The transform is timm's too."""
    stated = backbone.format
    transform = timm.data.create_transform(
        SIZE,
        interpolation=stated.interpolation,
        mean=stated.mean,
        std=stated.std,
        crop_pct=stated.crop_share,
        crop_mode=stated.crop_mode,
    )
    loader = torch.utils.data.DataLoader(Files(paths, transform), batch_size=batch_size, num_workers=workers)
    with hardware.autocast():
        return torch.cat([backbone.network(batch.to(hardware.device)) for batch in loader]).float().cpu().numpy()


def uncached(image_encoder, paths):
    usual = os.environ.get("WHERRY_CACHE", "")
    with tempfile.TemporaryDirectory() as os.environ["WHERRY_CACHE"]:
        features = image_encoder.embed(paths).features
    os.environ["WHERRY_CACHE"] = usual
    return features


def images(count):
    paths = sorted(store().path("office_caltech_images").glob("*/*/*"))
    return paths[:: max(1, len(paths) // count)][:count]


def rate(work, paths, hardware, repeats):
    """The features, and the images per second of the quickest pass."""
    is_one_core = hardware.device.type == "cpu" and torch.get_num_threads() == 1
    clock = cpu_seconds if is_one_core else time.perf_counter
    work(paths[:2])
    times = []
    for _ in range(repeats):
        start = clock()
        features = work(paths)
        times.append(clock() - start)
    return features, len(paths) / min(times)


def speed(name, device, count, repeats):
    plain = Hardware.choose(device, "fp32")
    is_cpu = plain.device.type == "cpu"
    paths = images(count or (192 if is_cpu else 2500))
    measure = partial(rate, paths=paths, hardware=plain, repeats=repeats or (1 if is_cpu else 3))
    backbone = load_backbone(name, SIZE)
    backbone.network.eval().to(plain.device)
    expected, plain_rate = measure(partial(timm_loop, backbone, plain, 32, 2))
    print(f"{name}, {len(paths)} images on {plain.device}\n  plain timm loop: {plain_rate:.1f} images/s", flush=True)

    def report(title, work):
        found, own_rate = measure(work)
        cosines = (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
        print(
            f"  {title}: {own_rate:.1f} images/s, {own_rate / plain_rate:.2f}x; "
            f"cosine {cosines.mean():.4f}, least {cosines.min():.4f}",
            flush=True,
        )

    image_encoder = ImageEncoder(ImageSettings(backbone=name), device)
    tuned = image_encoder.hardware
    if tuned.dtype != torch.float32:
        loop = partial(timm_loop, backbone, tuned, image_encoder.batch_size, tuned.decoders)
        report(f"tuned timm loop, {tuned.dtype}", loop)
    report(f"wherry, {image_encoder.dtype}, batches of {image_encoder.batch_size}", partial(uncached, image_encoder))
    if image_encoder.dtype != torch.float32:
        exact = ImageEncoder(ImageSettings(backbone=name, precision="fp32"), device)
        report(f"wherry, {exact.dtype}, batches of {exact.batch_size}", partial(uncached, exact))


def memory(name, device):
    image_encoder = ImageEncoder(ImageSettings(backbone=name), device)
    for count in (250, 2500):
        uncached(image_encoder, images(count))
        print(f"{name}, {count:,} images: peak {peak_gigabytes():.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=BACKBONES, help="names or folders of timm networks")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--images", type=int, help="192 on a CPU and 2,500 on a GPU, unless given")
    parser.add_argument("--repeats", type=int, help="1 on a CPU and 3 on a GPU, unless given")
    parser.add_argument("--memory", action="store_true", help="the last backbone's peak memory, in place of speeds")
    options = parser.parse_args()
    if options.memory:
        memory(options.backbones[-1], options.device)
    else:
        for backbone in options.backbones:
            speed(backbone, options.device, options.images, options.repeats)
