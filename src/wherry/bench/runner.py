"""Each column of a benchmark on each task of its suites."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from wherry.bench import domainnet
from wherry.bench.columns import Column, plan_columns
from wherry.bench.few_labels import LabelledTrial
from wherry.bench.journal import Journal, Record, code_digest
from wherry.bench.protocol import Protocol
from wherry.bench.store import Store
from wherry.bench.suite import Pairing, Suite, all_pairs, leave_one_out
from wherry.bench.suites import find_suites
from wherry.bench.trials import Trial
from wherry.core.errors import InputError, InputWarning, listed
from wherry.core.image_settings import TUNED_BACKBONE, ImageSettings
from wherry.data.domain import Domain
from wherry.runtime.processes import once_per_machine
from wherry.runtime.progress import track
from wherry.workflow.class_names import with_class_vectors
from wherry.workflow.inputs import Inputs

_MAX_NAMED_SOURCES = 2


@dataclass(frozen=True, eq=False)
class Scores:
    suite: str
    tasks: list[str]
    accuracies: dict[str, np.ndarray]  # By column, in percent: one row per task and one column per seed.
    comparable: bool  # Whether the protocol is the one of the published figures.
    remark: str
    records: dict[str, list[Record]] = field(default_factory=dict)  # By column: all that each run measured.
    columns: Sequence[Column] = ()
    backbones: dict[str, str] = field(default_factory=dict)  # By column: the one that it uses on images.


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    methods: Sequence[str]
    settings: Mapping[str, Any] = field(default_factory=dict)
    protocol: Protocol = field(default_factory=Protocol)
    images: ImageSettings = field(default_factory=ImageSettings)
    device: str = "auto"

    def run(self, name: str, data: Path | None, out: Path | None = None, *, download: bool = False) -> list[Scores]:
        suites = find_suites(name)
        store = Store(data)
        journal = Journal(out)
        if download and suites[0].name != "domainnet":
            raise InputError(f"Only domainnet can be downloaded. {name} comes from: {suites[0].origin}")
        if download:
            once_per_machine(partial(store.download, domainnet.downloads()))
        return [self._run_suite(suite, store, journal) for suite in suites]

    def _run_suite(self, suite: Suite, store: Store, journal: Journal) -> Scores:
        protocol = self.protocol
        images = replace(self.images, backbone=self.images.backbone or suite.backbone)
        # A suite that names a backbone is one of frozen features.
        shared = {"device": self.device, "frozen": bool(suite.backbone), **asdict(images)}
        columns = plan_columns(self.methods, self.settings, shared, protocol, suite.as_published)
        suite, domains = suite.opened(store)
        tests = suite.domains(store, test=True)
        tasks = self._tasks(suite, [name for name in domains if name in tests or not suite.test_files], store)
        embedded = cache(partial(_embedded, cache(lambda settings: Inputs(images=settings, device=self.device))))

        digest = cache(lambda name: joblib.hash(domains[name], coerce_mmap=True)[:12])

        def prepared(column: Column, task: Pairing, seed: int) -> Trial:
            trial = replace(suite.trial(domains, task), test=tests.get(task[1]))
            if column.n_classes:
                trial = trial.with_first_classes(column.n_classes)
            if trial.target.is_images and not column.estimator.takes_images:
                features = partial(embedded, images.for_method(column.estimator))
                trial = Trial(
                    list(map(features, trial.sources)), features(trial.target), trial.test and features(trial.test)
                )
            if protocol.skew:
                trial = trial.skewed(seed)
            if protocol.target_rows:
                trial = trial.with_first_rows(protocol.target_rows)
            if protocol.pairing != "source-combine":
                return trial
            return trial.combined()

        by_title = {column.title: column for column in columns}

        @lru_cache(1)
        def label_free(title: str, task: Pairing, seed: int) -> LabelledTrial:
            return LabelledTrial(prepared(by_title[title], task, seed), by_title[title].estimator, seed)

        def attempt(column: Column, task: Pairing, seed: int) -> Record:
            if column.use_of_labels:
                return label_free(column.method_title, task, seed).run(column)
            return prepared(column, task, seed).run(column, seed)

        accuracies = {column.title: np.empty((len(tasks), protocol.seeds)) for column in columns}
        records: dict[str, list[Record]] = {column.title: [] for column in columns}
        with track(f"Running {suite.name}", len(columns) * len(tasks) * protocol.seeds) as advance:
            for (row, task), seed, column in product(enumerate(tasks), range(protocol.seeds), columns):
                source_names, target_name = task
                conditions = {
                    "suite": suite.name,
                    "sources": source_names,
                    "target": target_name,
                    "column": column.title,
                    "seed": seed,
                    "skew": protocol.skew,
                    "pairing": protocol.pairing,
                    "images": asdict(images),
                    "target_rows": protocol.target_rows,
                    "code": code_digest(),
                    "data": [digest(name) for name in (*source_names, target_name)],
                    "settings": column.estimator.settings(),
                }
                record = journal.get_or_run(conditions, partial(attempt, column, task, seed))
                accuracies[column.title][row, seed] = 100 * record["accuracy"]
                records[column.title].append(record)
                advance(1)

        names = [_task_name(*task) for task in tasks]
        if protocol.pairing == "single-best":
            names, accuracies = _single_best(tasks, accuracies)
            records = {}
        missing = [name for name in suite.files if name not in domains]
        remark = ""
        if missing:
            remark = f"Partial: {suite.name} lacks {listed(missing)}. The rest comes from: {suite.origin}"
        backbones = {column.title: _backbone(column, images) for column in columns}
        is_comparable = not protocol.skew and not protocol.target_rows and protocol.pairing != "single-best"
        return Scores(suite.name, names, accuracies, is_comparable, remark, records, columns, backbones)

    def _tasks(self, suite: Suite, present: list[str], store: Store) -> list[Pairing]:
        tasks = suite.tasks
        if self.protocol.pairing in ("all-pairs", "single-best"):
            tasks = all_pairs(list(suite.files))
        elif self.protocol.pairing is not None:
            tasks = leave_one_out(list(suite.files))
        tasks = [(tuple(name for name in sources if name in present), target) for sources, target in tasks]
        tasks = [(sources, target) for sources, target in tasks if sources and target in present]
        if not tasks:
            raise InputError(
                f"{store.folder or 'With no --data or WHERRY_DATA, the cache'} lacks files of {suite.name}: "
                f"{listed(place for name, place in suite.files.items() if name not in present)}. "
                f"They come from: {suite.origin}"
            )
        unknown = set(self.protocol.target) - {target for _, target in tasks}
        if unknown:
            raise InputError(f"{suite.name} has no target {listed(unknown)}. Its domains: {listed(present)}.")
        return [task for task in tasks if task[1] in self.protocol.target or not self.protocol.target]


def _task_name(sources: Sequence[str], target: str) -> str:
    if len(sources) > _MAX_NAMED_SOURCES:
        return f"others > {target}"
    return f"{'+'.join(sources)} > {target}"


def _backbone(column: Column, images: ImageSettings) -> str:
    own = images.for_method(column.estimator)
    if column.estimator.takes_images:
        return str(own.backbone or TUNED_BACKBONE)
    return own.frozen_backbone


def _embedded(inputs: Callable[[ImageSettings], Inputs], settings: ImageSettings, domain: Domain) -> Domain:
    rows = inputs(settings).rows(domain)
    notes: list[str] = []
    embedded = with_class_vectors(replace(domain.take(rows.readable), X=rows.X), inputs(settings), notes)
    for note in notes:
        warnings.warn(note, InputWarning, stacklevel=2)
    return embedded


def _single_best(tasks: list[Pairing], accuracies: dict[str, np.ndarray]) -> tuple[list[str], dict[str, np.ndarray]]:
    targets = np.array([target for _, target in tasks])
    groups = {f"best > {target}": targets == target for target in dict.fromkeys(targets)}
    best = {
        title: np.array([max(values[rows], key=np.mean) for rows in groups.values()])
        for title, values in accuracies.items()
    }
    return list(groups), best
