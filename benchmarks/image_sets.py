"""PACS, Office-Caltech10 and three domains of digits as image files, whole or as a seeded sample."""

import numpy as np
from measure import store
from PIL import Image

from wherry.bench.suites import SUITES
from wherry.core.files import cache_folder
from wherry.data.domain import Domain

SAMPLE_SIZES = {"pacs": 250, "office-caltech-images": 100, "digits": 100}  # Images per domain.
MOST_DIGITS = 2000  # Per domain, from the test split.


def image_domains(name, sample=False):
    size = SAMPLE_SIZES[name] if sample else None
    if name == "digits":
        return [_digits(domain, size or MOST_DIGITS) for domain in ("mnist", "mnist_m", "usps")]
    domains = SUITES[name].domains(store()).values()
    return [domain.take(np.isin(np.arange(len(domain)), _drawn(len(domain), size))) for domain in domains]


def _drawn(count, size):
    return np.sort(np.random.default_rng(0).permutation(count)[:size])


def _digits(name, size):
    arrays = np.load(store().path(f"digits/{name}.npz"))
    pixels = arrays["X_test"]
    rows = _drawn(len(pixels), size)
    paths = [cache_folder("digit-images") / f"{name}-{row}.png" for row in rows]
    for row, path in zip(rows, paths, strict=True):
        if not path.exists():
            Image.fromarray(pixels[row]).save(path)
    return Domain(name, np.array([str(path) for path in paths]), arrays["y_test"][rows].astype(str))
