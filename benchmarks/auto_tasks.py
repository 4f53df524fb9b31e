"""The tasks on which `auto`'s constants are fitted and judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from measure import store
from sklearn import datasets

from wherry import ImageSettings
from wherry.bench.suites import GROUPS, SUITES
from wherry.bench.trials import Trial
from wherry.data.domain import Domain
from wherry.workflow.inputs import Inputs

# Small and narrow data with made-up shifts, of which the real suites have none.
SMALL = ("iris", "wine", "breast-cancer", "digits", "two-gaussians")
EVENED = "-evened"
SUITES_BY_GROUP = {group: [suite.name for suite in GROUPS[group]] for group in ("tables", "measurements", "ten")}
SUITES_BY_GROUP["small"] = SMALL
# Most real tables have uneven classes. Without these, even classes alone would pass for a sign of clusters.
SUITES_BY_GROUP["evened"] = [f"{name}{EVENED}" for name in (*SUITES_BY_GROUP["tables"], "wisdm-subjects")]
SKEWED_DRAWS = {"tables": 0, "measurements": 1, "ten": 5, "small": 1, "evened": 0}


@dataclass(frozen=True)
class Case:
    group: str
    suite: str
    is_skewed: bool

    @property
    def data_set(self):
        """Suites of the same images are left out together."""
        if self.suite.startswith("pacs"):
            return "pacs"
        return "office-caltech" if self.suite.startswith(("office", "surf")) else self.suite.removesuffix(EVENED)

    @property
    def title(self):
        return f"{self.group}, skewed" if self.is_skewed else self.group


def cases(name) -> Iterator[tuple[Case, Trial]]:
    group = next(group for group, names in SUITES_BY_GROUP.items() if name in names)
    for trial in trials(name):
        yield Case(group, name, is_skewed=False), trial
        for seed in range(SKEWED_DRAWS[group]):
            yield Case(group, name, is_skewed=True), trial.skewed(seed)


def trials(name) -> Iterator[Trial]:
    if name.endswith(EVENED):
        yield from map(evened, islice(trials(name.removesuffix(EVENED)), 3))
        return
    if name in SMALL:
        yield from two_gaussians() if name == "two-gaussians" else with_offsets(name)
        return
    suite, domains = SUITES[name].opened(store())
    if suite.backbone:
        domains = domains_of(suite)
    for task in suite.tasks:
        yield suite.trial(domains, task)


def domains_of(suite):
    """With images as their frozen features."""
    domains = suite.domains(store())
    if suite.backbone:
        inputs = Inputs(images=ImageSettings(backbone=suite.backbone))
        domains = {name: replace(domain, X=inputs.rows(domain).X) for name, domain in domains.items()}
    return domains


def evened(trial):
    """Equally many rows of each class in each domain, of the classes that are not rare in the sources."""
    names, counts = np.unique(np.concatenate([source.y for source in trial.sources]), return_counts=True)
    kept = names[counts >= 0.06 * counts.sum()]

    def even(domain):
        members = [np.flatnonzero(domain.y == name) for name in kept]
        count = max(20, min(map(len, members)))
        return domain.take(np.isin(np.arange(len(domain)), np.concatenate([rows[:count] for rows in members])))

    return Trial(list(map(even, trial.sources)), even(trial.target), None)


def with_offsets(name):
    """Two random halves of one of scikit-learn's sets. The target's columns move each its own way, or all upwards."""
    X, y = getattr(datasets, f"load_{name.replace('-', '_')}")(return_X_y=True)
    for seed, size in enumerate([0.4, 0.4, 0.8, 0.8, 1.2, 1.2]):
        rng = np.random.default_rng(seed)
        source, target = np.array_split(rng.permutation(len(y)), 2)
        directions = rng.standard_normal(X.shape[1]) if seed % 2 else rng.uniform(0.5, 1.2, X.shape[1])
        yield _trial(X[source], y[source], X[target] + size * directions * X.std(0), y[target])


def two_gaussians(first_seed=0, n_rows=1000):
    """Two classes that overlap much or little, in few or many columns, under a small or a larger offset."""
    settings = [(width, gap, size) for width in (5, 20, 60) for gap in (1.5, 3) for size in (0.2, 0.5)]
    for seed, (width, gap, size) in enumerate(settings, first_seed):
        rng = np.random.default_rng(seed)
        direction = rng.standard_normal(width)
        y = np.arange(n_rows) % 2
        means = y[:, None] * gap * direction / np.linalg.norm(direction)
        source, target = means + rng.standard_normal((2, n_rows, width))
        yield _trial(source, y, target + size * rng.standard_normal(width), y)


def _trial(X, y, X_target, y_target):
    return Trial([Domain("source", X, y)], Domain("target", X_target, y_target), None)
