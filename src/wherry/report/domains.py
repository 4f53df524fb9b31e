"""The domains side by side: maps in spaces that no label has shaped, and distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import randomized_svd

from wherry.assess.shift import a_distance
from wherry.data.pixels import UnreadableImageError, as_picture
from wherry.numerics.moments import moment_distance
from wherry.report.material import POINTS, Sample

_MAX_Z_SCORE = 4  # One stray value must not become a map's axis.
_PIXEL_SIDE = 16
_DIRECTIONS = 128
_MAX_PAIRED_SOURCES = 6

Points = list[list[int]]


@dataclass(frozen=True)
class Maps:
    before: list[Points]  # Of each domain.
    after: list[Points]
    shows_pixels: bool
    shows_method: bool  # `after` is the method's own features, and not each domain's z-scores.


def maps(samples: Sequence[Sample]) -> Maps:
    """The target is the last of the samples."""
    features = [_label_free_features(sample) for sample in samples]
    aligned = [sample.aligned for sample in samples if sample.aligned is not None]
    own_scales = [_z_scores([X])[0].clip(-_MAX_Z_SCORE, _MAX_Z_SCORE) for X in features]
    shared_scale = [Z.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE) for Z in _z_scores(features)]
    return Maps(
        before=_project(shared_scale),
        after=_project(aligned or own_scales),
        shows_pixels=samples[-1].images is not None,
        shows_method=bool(aligned),
    )


def distances(samples: Sequence[Sample]) -> list[dict[str, Any]]:
    """From each source to the target, and between the sources if they are few."""
    domains = _z_scores([sample.vectors for sample in samples])
    narrow = domains
    if domains[0].shape[1] > _DIRECTIONS:
        directions = randomized_svd(np.vstack(domains), _DIRECTIONS, n_iter=1, random_state=0)[2]
        narrow = [X @ directions.T for X in domains]
    n_sources = len(domains) - 1
    pairs = [(source, n_sources) for source in range(n_sources)]
    if n_sources <= _MAX_PAIRED_SOURCES:
        pairs += combinations(range(n_sources), 2)
    return [
        {
            "pair": (i, j),
            "a": a_distance(narrow[i], narrow[j]),
            "moments": moment_distance(domains[i], domains[j]) / np.sqrt(domains[i].shape[1]),
        }
        for i, j in pairs
    ]


def _label_free_features(sample: Sample) -> np.ndarray:
    """A trained network's features were made by labels, so its images are mapped by their pixels."""
    if sample.images is None:
        return sample.vectors[:POINTS]
    return np.array([_few_pixels(image) for image in sample.images[:POINTS]], np.float32)


def _few_pixels(image: Any) -> np.ndarray:
    try:
        picture = as_picture(image, _PIXEL_SIDE)
    except UnreadableImageError:
        if isinstance(image, str):  # The file has gone since the fit.
            return np.zeros(3 * _PIXEL_SIDE**2)
        # An array with more channels than a picture has.
        return np.asarray(image.ravel()[np.linspace(0, image.size - 1, 3 * _PIXEL_SIDE**2).astype(int)])
    return np.asarray(picture.resize((_PIXEL_SIDE, _PIXEL_SIDE))).ravel()


def _z_scores(domains: Sequence[np.ndarray]) -> list[np.ndarray]:
    """On the scale of all these domains together."""
    scaler = StandardScaler().fit(np.vstack(domains))
    return [scaler.transform(X) for X in domains]


def _project(domains: Sequence[np.ndarray]) -> list[Points]:
    """On the first two principal components of all rows, from 0 to 1,000."""
    X = np.vstack(domains)
    centred = np.pad(X - X.mean(0), ((0, 0), (0, 2)))  # Even one feature must give two components.
    points = centred @ randomized_svd(centred, 2, random_state=0)[2].T
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    scaled = (1000 * (points - low) / np.where(high > low, high - low, 1)).clip(0, 1000).astype(int)
    return [part.tolist() for part in np.split(scaled, np.cumsum([len(part) for part in domains[:-1]]))]
