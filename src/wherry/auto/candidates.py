"""The inductive candidates. They learn from the sources' labels alone, so they suit classes that overlap."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from joblib import cpu_count

from wherry.auto.encodings import Encodings, Scaling
from wherry.auto.views import View
from wherry.base.task import Task
from wherry.numerics.calibration import fit_inverse_temperature, significantly_better, stratified_folds
from wherry.numerics.classes import class_means, class_priors
from wherry.runtime.prefetch import prefetch
from wherry.shallow.embedders import transform_task
from wherry.shallow.logistic import logistic_path
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import Linear, Softmax, Stage, TemperatureScaling, WeightedSum, run
from wherry.storage.model_file import MIN_GROUP
from wherry.tabular.forest_from_text import MAX_LEAVES, forest_of
from wherry.tabular.trees import Trees, fit_trees

N_FOLDS = 3
_MAX_TREE_COLUMNS = 300
_PENALTIES = (3.0, 30.0)  # Inverse, for rows of mean squared length 1.
_REFERENCE_ROWS = 4000  # The trees' sizes are for so many source rows, and grow with more.


@dataclass(frozen=True, eq=False)
class Fit:
    stages: list[Stage]  # From the task's rows to probabilities.
    target: np.ndarray  # Their probabilities for the target's rows.
    held_out: np.ndarray  # Out-of-fold probabilities for the source rows of `Folds.tested`.


@dataclass(frozen=True, eq=False)
class Folds:
    """The same for all candidates, so that their out-of-fold probabilities can be mixed."""

    fold: np.ndarray  # Of each source row; −1 for a row that is always trained on.

    @classmethod
    def of(cls, task: Task) -> Folds:
        return cls(stratified_folds(task.y, N_FOLDS))

    @property
    def tested(self) -> np.ndarray:
        return np.flatnonzero(self.fold >= 0)

    def training_tasks(self, task: Task) -> list[Task]:
        return [task.take(np.flatnonzero(self.fold != k), 0) for k in range(N_FOLDS)]

    def held_out(self, models: Sequence[list[Stage]], task: Task) -> np.ndarray:
        """For each tested row, the output of the one model that has not seen it."""
        outputs = np.empty((len(self.fold), task.n_classes))
        for k, model in enumerate(models):
            rows = np.flatnonzero(self.fold == k)
            if len(rows):
                outputs[rows] = run(model, task.X[rows], task.domain[rows])
        return outputs[self.tested]


@dataclass(frozen=True)
class Candidate(ABC):
    grows_trees: ClassVar[bool] = False

    name: str
    scaling: Scaling

    @abstractmethod
    def fit(self, encodings: Encodings, folds: Folds) -> Fit: ...


@dataclass(frozen=True)
class Logistic(Candidate):
    """Logistic regression, with the mean of the folds' coefficients."""

    def fit(self, encodings: Encodings, folds: Folds) -> Fit:
        view = encodings.dense(self.scaling)
        scaler = unit_total_variance(view.task.source)
        task = replace(view.task, X=scaler(view.task.X, view.task.domain).astype(np.float32, copy=False))
        y = task.y[folds.tested]
        paths = [
            logistic_path(part.X, part.y, task.n_classes, _PENALTIES, part.weights, rough=True)
            for part in folds.training_tasks(task)
        ]
        trials = [(models, folds.held_out([[model] for model in models], task)) for models in zip(*paths, strict=True)]
        # The stronger penalty travels better to a new place, so the weaker has to show its gain.
        is_right = [logits.argmax(1) == y for _, logits in trials]
        models, logits = trials[significantly_better(is_right[1], is_right[0])]
        mean = Linear(np.mean([model.weights for model in models], 0), np.mean([model.bias for model in models], 0))
        softmax = Softmax(fit_inverse_temperature(logits, y))
        target = _on_target([mean, softmax], task)
        return Fit([*view.stages, scaler, mean, softmax], target, softmax.transform(logits))


@dataclass(frozen=True)
class Boosted(Candidate):
    """Small boosted trees. `randomised` ones split at random thresholds, which makes them smoother."""

    grows_trees = True

    randomised: bool

    def fit(self, encodings: Encodings, folds: Folds) -> Fit:
        view = encodings.scaled(self.scaling)
        columns = telling_columns(view.task, _MAX_TREE_COLUMNS)
        parts = folds.training_tasks(view.task)

        def fit_fold(k: int) -> Trees:
            return fit_trees(parts[k], columns, self._settings(len(view.task.y)) | {"seed": k})

        # LightGBM's own threads gain little on small tables, and stall on a busy machine.
        forest = forest_of(_in_threads(fit_fold, range(N_FOLDS)), view.task.source)
        readouts = [_readout(k, view.task.n_classes) for k in range(N_FOLDS)]
        scores = transform_task([forest], view.task)
        return averaged(readouts, View([*view.stages, forest], scores), folds)

    def _settings(self, n_rows: int) -> dict[str, object]:
        growth = max(1.0, n_rows / _REFERENCE_ROWS)
        return {
            "num_iterations": round(60 * growth**0.2),
            "learning_rate": 0.15 if self.randomised else 0.12,
            "num_leaves": min(MAX_LEAVES, round((20 if self.randomised else 12) * growth**0.4)),
            "min_data_in_leaf": int(np.clip(n_rows // 40, MIN_GROUP, MIN_GROUP if self.randomised else 15)),
            "extra_trees": self.randomised,
            "feature_fraction": 0.7,
            "lambda_l2": 2,
            "cat_smooth": 20,
            "min_data_per_group": int(np.clip(n_rows // 30, 2, 30)),
            "max_bin": 63 if growth < 4 else 255,
            "num_threads": max(1, min(cpu_count() // N_FOLDS, round(growth))),
        }


def _readout(fold: int, n_classes: int) -> list[Stage]:
    """From all folds' scores to one fold's probabilities. Two classes have one score, the second's log-odds."""
    if n_classes > 2:
        to_logits = np.eye(n_classes)
    else:
        to_logits = np.array([[0.0, 1.0]])
    return [Linear(np.kron(np.eye(N_FOLDS)[:, [fold]], to_logits)), Softmax()]


def averaged(models: list[list[Stage]], view: View, folds: Folds) -> Fit:
    """The mean of the folds' models, which give probabilities, with a temperature from their held-out rows."""
    held_out = folds.held_out(models, view.task)
    y = view.task.y[folds.tested]
    tempered = TemperatureScaling(fit_inverse_temperature(np.log(held_out + 1e-6), y))
    target = np.mean(_in_threads(lambda model: _on_target(model, view.task), models), 0)
    stages = [*view.stages, WeightedSum(models, [1 / len(models)] * len(models)), tempered]
    return Fit(stages, tempered.transform(target), tempered.transform(held_out))


def _in_threads[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return list(prefetch(work, items, min(N_FOLDS, cpu_count()), N_FOLDS))


def telling_columns(task: Task, count: int) -> np.ndarray:
    """All categories, and the `count` columns of z-scores whose means differ most between the classes."""
    if task.n_numbers <= count:
        return np.arange(task.X.shape[1])
    y = task.y[:_REFERENCE_ROWS]
    z = np.nan_to_num(task.X[: len(y), : task.n_numbers])
    between = class_priors(y, task.n_classes) @ (class_means(z, y, task.n_classes) - z.mean(0)) ** 2
    chosen = np.sort(np.argsort(-between, kind="stable")[:count])
    return np.r_[chosen, np.arange(task.n_numbers, task.X.shape[1])]


def _on_target(stages: list[Stage], task: Task) -> np.ndarray:
    if not task.has_target:
        return np.empty((0, task.n_classes))
    return run(stages, task.target, task.domain[len(task.y) :])


# The first is always fitted, since the unaligned kernels count on it too.
CANDIDATES: list[Candidate] = [
    Logistic("linear", "shared"),
    Boosted("randomised trees", "shared", randomised=True),
    Logistic("linear, per domain", "per-domain"),
    Boosted("trees, per domain", "per-domain", randomised=False),
]
