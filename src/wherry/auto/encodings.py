"""One task in each of the forms that the candidates need. Each form is made when it is first asked for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from wherry.auto.views import View, fit_views, for_target, reduced
from wherry.base.task import Task
from wherry.shallow.embedders import transform_task
from wherry.tabular.dense import Dense, fit_dense, only_numbers
from wherry.tabular.scaling import RobustScale, fit_domain_scale, fit_shared_scale

Scaling = Literal["shared", "per-domain"]

_ROWS_PER_CLASS = 250
_KERNEL_ROWS = 6000
_TARGET_ROWS_PER_CLASS = 60
_MAX_TARGET_ROWS = 20_000
_MAX_SOURCE_ROWS = 300_000
_MAX_WORK = 10**8  # Rows times columns times classes, past which more source rows cost more than they give.
_MIN_GROUP_ROWS = 5


def training_sample(task: Task) -> Task:
    """The rows that any candidate learns from."""
    affordable = min(_MAX_SOURCE_ROWS, _MAX_WORK // (task.X.shape[1] * task.n_classes))
    return _sample(task, max(_KERNEL_ROWS, affordable))


def _sample(task: Task, n_rows: int) -> Task:
    """The first rows, and a few of every class of every source."""
    groups = task.source_domain * task.n_classes + task.y
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    is_early = np.arange(len(ranks)) < max(n_rows, _ROWS_PER_CLASS * task.n_classes)
    n_target = int(np.clip(_TARGET_ROWS_PER_CLASS * task.n_classes, _KERNEL_ROWS, _MAX_TARGET_ROWS))
    return task.take(np.flatnonzero(is_early | (ranks < _MIN_GROUP_ROWS)), n_target)


@dataclass(eq=False)
class Encodings:
    task: Task
    _scaled: dict[Scaling, View] = field(default_factory=dict, init=False)

    @cached_property
    def _shared_scale(self) -> RobustScale:
        return fit_shared_scale(self.task)

    @cached_property
    def _dense(self) -> Dense:
        return fit_dense(self.task)

    def scaled(self, scaling: Scaling) -> View:
        """For trees: robust z-scores, with missing values and categories as they are."""
        if scaling not in self._scaled:
            stage = self._shared_scale
            if scaling == "per-domain":
                stage = fit_domain_scale(self.task, stage)
            self._scaled[scaling] = View(for_target([stage]), transform_task([stage], self.task))
        return self._scaled[scaling]

    def dense(self, scaling: Scaling) -> View:
        """For linear models: the same, with missing values filled and marked, and categories one-hot."""
        scaled = self.scaled(scaling)
        task = replace(transform_task([self._dense], scaled.task), category_sizes=())
        return View([*scaled.stages, self._dense], task)

    @cached_property
    def _kernel_sample(self) -> Task:
        return _sample(self.task, _KERNEL_ROWS)

    @cached_property
    def views(self) -> dict[str, View]:
        """For kernels: the numbers alone, in fewer rows. Categories would split each class into several clusters."""
        numbers = only_numbers(self._shared_scale.offset[0])
        task = replace(transform_task([numbers], self._kernel_sample), category_sizes=())
        return fit_views(task, [numbers])

    def compact(self, scaling: Scaling) -> Task:
        """For quick tests of shift and of the sources: all columns, in few directions."""
        sample = self._kernel_sample
        if not self._dense.sizes and not len(self._dense.indicated) and sample.n_numbers:
            return self.views[scaling].task
        indicators = self._dense(sample.X, sample.domain)[:, sample.n_numbers :]
        if sample.n_numbers:
            numbers = self.views[scaling].task.X
        else:
            numbers = np.zeros((len(sample.X), 1))
        return reduced([], replace(sample, X=np.hstack([numbers, indicators]), category_sizes=())).task
