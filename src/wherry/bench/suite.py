"""A suite: some domains, and the tasks among them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np

from wherry.bench.store import MissingDataError, Store
from wherry.bench.trials import Trial
from wherry.data.domain import Domain
from wherry.data.reader import Reader

Pairing = tuple[tuple[str, ...], str]  # The sources' names and the target's.


def _read(store: Store, place: str) -> Domain:
    file, colon, variables = place.partition(":")
    return Reader().read(f"{store.path(file)}{colon}{variables}", place)


@dataclass(frozen=True)
class Suite:
    name: str
    files: Mapping[str, str]  # Each domain's place in the data folder.
    tasks: Sequence[Pairing]
    origin: str  # Where the files come from.
    prepare: Callable[[np.ndarray], np.ndarray] | None = None  # Applied to each domain on its own.
    as_published: bool = False  # The paper's preprocessing is applied, so methods add no scaling of their own.
    test_files: Mapping[str, str] | None = None  # Scored in place of the target that the method saw.
    backbone: str | None = None
    read: Callable[[Store, str], Domain] = _read

    def domains(self, store: Store, *, test: bool = False) -> dict[str, Domain]:
        """Those whose files are there."""
        files = self.files
        if test:
            files = self.test_files or {}
        found = {}
        for name, place in files.items():
            with suppress(MissingDataError):
                domain = replace(self.read(store, place), name=name)
                if self.prepare:
                    domain = replace(domain, X=self.prepare(domain.X))
                found[name] = domain
        return found

    def opened(self, store: Store) -> tuple[Suite, dict[str, Any]]:
        """The suite with its tasks known, and what `trial` needs of each domain that is there."""
        return self, self.domains(store)

    def trial(self, domains: dict[str, Any], task: Pairing) -> Trial:
        source_names, target_name = task
        return Trial([domains[name] for name in source_names], domains[target_name], None)


def all_pairs(names: Sequence[str]) -> list[Pairing]:
    return [((source,), target) for source, target in permutations(names, 2)]


def leave_one_out(names: Sequence[str]) -> list[Pairing]:
    return [(tuple(name for name in names if name != target), target) for target in names]
