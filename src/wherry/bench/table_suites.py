"""Suites of one Parquet file each, with the columns `domain` and `label`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from wherry.bench.store import MissingDataError, Store
from wherry.bench.suite import Pairing, Suite, leave_one_out
from wherry.bench.trials import Trial
from wherry.core.errors import reading
from wherry.data.reader import Reader

_SOURCE_ROWS = 4000
_TARGET_ROWS = 2000
_MAX_TARGETS = 6
_ORIGIN = "the authors that docs/bench.md names; save each set as suites/NAME.parquet"


@dataclass(frozen=True)
class TableSuite(Suite):
    """Without `tasks`, each of the file's first domains is left out in turn."""

    domain_rows: int | None = None  # Only so many of each domain's first rows are used.

    def opened(self, store: Store) -> tuple[Suite, dict[str, Any]]:
        from pyarrow.parquet import read_table

        place = f"suites/{self.name.replace('-', '_')}.parquet"
        try:
            path = store.path(place)
        except MissingDataError:
            return replace(self, files={self.name: place}), {}
        with reading(path, "Parquet"):
            table = read_table(path).replace_schema_metadata()
        names = list(dict.fromkeys(table["domain"].to_pylist()))
        if self.domain_rows:
            domain = np.array(table["domain"].to_pylist())
            table = table.take(np.sort(np.hstack([np.flatnonzero(domain == own)[: self.domain_rows] for own in names])))
        tasks = self.tasks or leave_one_out(names)[:_MAX_TARGETS]
        return replace(self, files=dict.fromkeys(names, place), tasks=tasks), dict.fromkeys(names, table)

    def trial(self, domains: dict[str, Any], task: Pairing) -> Trial:
        sources, target = task_tables(domains[task[1]], task)
        read_sources, read_target = Reader().read_together(list(sources.items()), target)
        return Trial(read_sources, read_target, None)


def task_tables(table: pa.Table, task: Pairing) -> tuple[dict[str, pa.Table], pa.Table]:
    """A random sample of the pooled sources, by name, and the target's first rows."""
    source_names, target_name = task
    domain = np.array(table["domain"].to_pylist())
    features = table.drop_columns("domain")
    pooled = np.flatnonzero(np.isin(domain, source_names))
    if len(pooled) > _SOURCE_ROWS:
        # The rows that pandas' sample(random_state=0) draws.
        pooled = pooled[np.random.RandomState(0).permutation(len(pooled))[:_SOURCE_ROWS]]
    sources = {name: features.take(pooled[domain[pooled] == name]) for name in sorted(source_names)}
    return sources, features.take(np.flatnonzero(domain == target_name)[:_TARGET_ROWS])


def _suites(*names: str, domain_rows: int | None = None) -> list[Suite]:
    return [TableSuite(name, {}, [], _ORIGIN, domain_rows=domain_rows) for name in names]


# With three sources this suite is solved, so it has one.
_BEARING_TASKS: list[Pairing] = [
    (("de_0hp",), "fe_1hp"),
    (("fe_2hp",), "de_3hp"),
    (("de_0hp",), "de_3hp"),
    (("fe_1hp",), "de_0hp"),
]

TABLES = _suites(
    *("adult-workclass", "airbnb-cities", "bank-years", "defects-promise", "diamonds-sizes", "electricity-periods"),
    *("heart-hospitals", "hotel-bookings", "nslkdd", "occupancy-periods", "rain-stations", "wine-colour"),
)
MEASUREMENTS = [
    *_suites("cells-pbmc"),
    TableSuite("cwru-bearings", {}, _BEARING_TASKS, _ORIGIN),
    *_suites("emg-subjects", "wisdm-subjects"),
]
TEXTS = _suites("text-reviews", "text-sentences", "text-spam", domain_rows=800)
