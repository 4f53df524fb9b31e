"""PACS, Office-Caltech10 and a seeded sample of three domains of digits, all as image files."""

import numpy as np
from measure import store
from PIL import Image

from wherry.bench.suites import SUITES
from wherry.data.domain import Domain
from wherry.storage.files import cache_folder

IMAGE_SETS = ("pacs", "office-caltech-images", "digits")
DIGITS_PER_DOMAIN = 400  # From the test split.


def image_domains(name):
    if name == "digits":
        return [_digits(domain) for domain in ("mnist", "mnist_m", "usps")]
    return list(SUITES[name].domains(store()).values())


def _digits(name):
    arrays = np.load(store().path(f"digits/{name}.npz"))
    pixels = arrays["X_test"]
    rows = np.sort(np.random.default_rng(0).permutation(len(pixels))[:DIGITS_PER_DOMAIN])
    folder = cache_folder("digit-images")
    paths = [folder / f"{name}-{row}.png" for row in rows]
    for row, path in zip(rows, paths, strict=True):
        if not path.exists():
            Image.fromarray(pixels[row]).save(path)
    return Domain(name, np.array([str(path) for path in paths]), arrays["y_test"][rows].astype(str))
