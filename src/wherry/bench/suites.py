"""The suites: their domains, their tasks and the published accuracies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

import numpy as np
from sklearn.preprocessing import StandardScaler, normalize

from wherry.bench.store import Store
from wherry.core.errors import InputError
from wherry.data.domain import Domain
from wherry.data.reader import Reader

Pairing = tuple[tuple[str, ...], str]  # The sources' names and the target's.


@dataclass(frozen=True)
class Suite:
    files: Mapping[str, str]  # Each domain's place in the data folder.
    tasks: Sequence[Pairing]
    prepare: Callable[[np.ndarray], np.ndarray] | None = None  # Applied to each domain on its own.
    as_published: bool = False  # The paper's preprocessing is applied, so methods add no scaling of their own.
    published: Mapping[str, Sequence[float]] = field(default_factory=dict)  # By method: per task, or just the mean.
    remark: str = ""

    def domains(self, store: Store) -> dict[str, Domain]:
        found = {}
        for name, place in self.files.items():
            file, colon, variables = place.partition(":")
            domain = Reader().read(f"{store.path(file)}{colon}{variables}", name)
            found[name] = replace(domain, name=name, X=self.prepare(domain.X) if self.prepare else domain.X)
        return found


def all_pairs(names: Sequence[str]) -> list[Pairing]:
    return [((source,), target) for source, target in permutations(names, 2)]


def leave_one_out(names: Sequence[str]) -> list[Pairing]:
    return [(tuple(name for name in names if name != target), target) for target in names]


def _shares(X: np.ndarray) -> np.ndarray:
    return normalize(X.astype(float), "l1")


def _z_scored_shares(X: np.ndarray) -> np.ndarray:
    return StandardScaler().fit_transform(_shares(X))


_OFFICE = {"C": "Caltech10", "A": "amazon", "W": "webcam", "D": "dslr"}
_SURF = {name: f"office_caltech_surf/{stem}_SURF_L10.mat" for name, stem in _OFFICE.items()}
_USPS_MNIST = {"U": "USPS_vs_MNIST.mat:X_src,Y_src", "M": "USPS_vs_MNIST.mat:X_tar,Y_tar"}
_OFFICE_IMAGES = ("amazon", "Caltech", "dslr", "webcam")
_PACS = ("art_painting", "cartoon", "photo", "sketch")
_PRODUCTS = ("books", "dvd", "electronics", "kitchen")
_LATER_BATCHES = "345689"

# Published figures: Wang et al. 2018 for features, Peng et al. 2019 for Office-Caltech10's images.
SUITES = {
    "office-caltech-surf": Suite(
        _SURF,
        all_pairs("CAWD"),
        _z_scored_shares,
        as_published=True,
        published={"meda": (56.5, 53.9, 50.3, 43.9, 53.2, 45.9, 34.0, 42.7, 88.5, 34.9, 41.2, 87.5)},
    ),
    "office-caltech-decaf6": Suite(
        {name: f"office_caltech_decaf6/{_OFFICE[name]}_decaf.mat" for name in "WD"},
        all_pairs("WD"),
        _z_scored_shares,
        as_published=True,
        published={"meda": (99.4, 97.6)},
        remark="Partial: 2 of the paper's 12 tasks.",
    ),
    "usps-mnist": Suite(_USPS_MNIST, all_pairs("UM"), normalize, as_published=True, published={"meda": (72.1, 89.5)}),
    "surf-unscaled": Suite(_SURF, all_pairs("CAWD"), _shares),
    "usps-mnist-unscaled": Suite(_USPS_MNIST, all_pairs("UM")),
    "coil20": Suite({"1": "COIL1_vs_COIL2.mat:Xs,Ys", "2": "COIL1_vs_COIL2.mat:Xt,Yt"}, all_pairs("12")),
    "gas-drift": Suite(
        {batch: f"gas_drift/batch{batch}.dat" for batch in f"12{_LATER_BATCHES}"},
        [(("1", "2"), batch) for batch in _LATER_BATCHES],
    ),
    "reviews": Suite(
        {name: f"amazon_reviews/{name}_train.svmlight" for name in _PRODUCTS},
        [((source,), target) for source, target in zip(_PRODUCTS, _PRODUCTS[1:] + _PRODUCTS[:1], strict=True)],
    ),
    "office-caltech-images": Suite(
        {name: f"office_caltech_images/{name}" for name in _OFFICE_IMAGES},
        leave_one_out(_OFFICE_IMAGES),
        published={"meda": (95.7,)},
        remark="The published figures are for ResNet-101.",
    ),
    "pacs": Suite({name: f"pacs/{name}" for name in _PACS}, leave_one_out(_PACS)),
}


def find_suite(name: str) -> Suite:
    if (suite := SUITES.get(name.lower().replace("_", "-"))) is None:
        raise InputError(f"There is no suite {name!r}. The suites: {', '.join(SUITES)}.")
    return suite
