"""Which target rows may be of a class that no source has.

The target is cut into k-means cells of about a dozen rows. Each cell is judged as a whole, which averages out the
noise of single rows, and a row gets the mean of the cells near it. So the model keeps no row for this.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from wherry.auto.novelty_stages import CellScores
from wherry.auto.views import View
from wherry.base.task import Task
from wherry.numerics.classes import class_means
from wherry.numerics.kernels import squared_distances, unit_rows
from wherry.numerics.neighbours import exact_nearest
from wherry.numerics.subspaces import within_class_whitening
from wherry.runtime.threads import one_openmp_thread
from wherry.shallow.stages import Stage
from wherry.storage.model_file import MIN_GROUP

_CELL_ROWS = 12
_MAX_CELLS = 300
_SOURCE_ROWS = 2000
_SOURCE_ROWS_PER_CLASS = 20
_NEIGHBOURS = 5
_BANDWIDTH = 0.3  # Of the median squared distance from a row to its cell.
_TYPICAL_QUANTILE = 0.2  # The rows of a label that fit it best show what a true member looks like.
_APART_QUANTILE = 0.99
_MIN_APART_RATIO = 1.2
_MIN_APART_SHARE = 0.03  # A smaller part is put down to outliers.


@dataclass(frozen=True, eq=False)
class Novelty:
    stages: list[Stage]  # They end in `CellScores`.
    apart: np.ndarray  # Its second column, for the target's rows. All 0 unless enough of them lie apart.


def fit_novelty(views: Mapping[str, View], probabilities: np.ndarray, confidence: np.ndarray, n_rows: int) -> Novelty:
    """From the target's first `n_rows`. `confidence` is that of the candidates which new classes disturb most."""
    if len(probabilities) < MIN_GROUP:
        return _fit_on_sources(views["per-domain"])
    n_target = min(len(probabilities), max(n_rows, _CELL_ROWS * probabilities.shape[1]))
    samples = {view: _sample(view.task, n_target) for view in views.values()}
    per_domain, unit, shared = (samples[views[name]] for name in ("per-domain", "unit", "shared"))
    cells = _cells(unit_rows(per_domain.target))
    n_cells = cells.max() + 1

    def by_cell(values: np.ndarray) -> np.ndarray:
        return class_means(values.astype(np.float64), cells, n_cells)

    # No one sign serves all data: angles suit embeddings, and low confidence suits sensors.
    signs = [
        -_class_cosines(per_domain),
        _relative_to_label(-_class_cosines(unit), probabilities[:n_target].argmax(1)),
        _log_density_ratios(unit),
        np.log(1.02 - confidence[:n_target]),
    ]
    z = np.mean([_z_scores(by_cell(sign), cells) for sign in signs], 0)
    excess = [_excess_distances(task) for task in dict.fromkeys([shared, per_domain])]
    is_apart = (z > 0) & (by_cell(np.mean(excess, 0)) > 1)
    if is_apart[cells].mean() < _MIN_APART_SHARE:
        is_apart[:] = False

    centres = by_cell(per_domain.target)
    values = np.column_stack([np.where(is_apart, np.maximum(_score(z), 0.9), _score(z)), is_apart])
    scores = _cell_scores(per_domain.target, centres, values)
    whole = views["per-domain"].task
    if is_apart.any():
        apart = scores(whole.target, whole.domain)[:, 1]
    else:
        apart = np.zeros(len(probabilities))
    return Novelty([*views["per-domain"].stages, scores], apart)


def _fit_on_sources(view: View) -> Novelty:
    """For a target too small to fill a cell. Only a row's distance from the sources' cells then makes it novel."""
    rows = view.task.source[:_SOURCE_ROWS]
    cells = _cells(unit_rows(rows))
    centres = class_means(rows.astype(np.float64), cells, cells.max() + 1)
    usual = np.zeros(len(centres))
    scores = _cell_scores(rows, centres, np.column_stack([_score(usual), usual]))
    return Novelty([*view.stages, scores], np.zeros(len(view.task.target)))


def _cell_scores(rows: np.ndarray, centres: np.ndarray, values: np.ndarray) -> CellScores:
    spreads = squared_distances(unit_rows(rows), unit_rows(centres)).min(1)
    reach = np.sqrt(np.quantile(squared_distances(rows, centres).min(1), _APART_QUANTILE))
    bandwidth = max(_BANDWIDTH * float(np.median(spreads)), 1e-6)
    return CellScores(centres, values, bandwidth, max(1.5 * float(reach), 1e-6))


def _score(z: np.ndarray) -> np.ndarray:
    """From 0 to 1. A usual row of this target gets about 0.1."""
    return np.asarray(expit(1.5 * z - 2.2))


def _sample(task: Task, n_target: int) -> Task:
    n_source = min(len(task.y), max(_SOURCE_ROWS, _SOURCE_ROWS_PER_CLASS * task.n_classes))
    return task.take(np.arange(n_source), n_target)


def _cells(rows: np.ndarray) -> np.ndarray:
    """Each row's cell. Cells that are too small to hide their rows are given up."""
    count = int(np.clip(len(rows) // _CELL_ROWS, 1, _MAX_CELLS))
    with warnings.catch_warnings(), one_openmp_thread():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Repeated rows leave cells empty.
        kmeans = KMeans(count, init=rows[:count], n_init=1, max_iter=6).fit(rows)
    distances = squared_distances(rows, kmeans.cluster_centers_)
    is_open = np.ones(count, bool)
    while True:
        cells = np.where(is_open, distances, np.inf).argmin(1)
        sizes = np.bincount(cells, minlength=count)
        small = np.flatnonzero(is_open & (sizes < MIN_GROUP))
        if not len(small) or is_open.sum() == 1:
            return np.unique(cells, return_inverse=True)[1]
        # Only the smaller half goes, since its rows may fill up the rest.
        by_size = np.argsort(sizes[small], kind="stable")
        smallest = by_size[: max(1, len(small) // 2)]
        is_open[small[smallest]] = False


def _class_cosines(task: Task) -> np.ndarray:
    """With the nearest class's mean, once the variation within the classes is whitened."""
    means, whitening = within_class_whitening(task.source, task.y)
    centre = means.mean(0)
    return np.asarray(
        (unit_rows((task.target - centre) @ whitening) @ unit_rows((means - centre) @ whitening).T).max(1)
    )


def _relative_to_label(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    relative = values.copy()
    for label in np.unique(labels):
        relative[labels == label] -= np.quantile(values[labels == label], _TYPICAL_QUANTILE)
    return relative


def _log_density_ratios(task: Task) -> np.ndarray:
    """High where the target has near neighbours and the sources have none."""
    directions = unit_rows(task.X - task.source.mean(0))
    source, target = np.split(directions, [len(task.y)])
    to_source = _neighbour_distances(target, source, _NEIGHBOURS)
    to_target = _neighbour_distances(target, target, 2 * _NEIGHBOURS + 1)
    return np.asarray(np.log((to_source + 1e-3) / (to_target + 1e-3)))


def _excess_distances(task: Task) -> np.ndarray:
    """Above 1 for a row that is farther from the sources, against the target's median, than 1 in 100 of their own."""
    n_held_out = min(len(task.y) // 3, 500)
    if n_held_out < MIN_GROUP:
        return np.zeros(len(task.target))
    own = _neighbour_distances(task.source[:n_held_out], task.source[n_held_out:], _NEIGHBOURS) + 1e-9
    distances = _neighbour_distances(task.target, task.source[n_held_out:], _NEIGHBOURS)
    usual = max(np.median(own), np.median(distances))
    ratio = max(np.quantile(own, _APART_QUANTILE) / np.median(own), _MIN_APART_RATIO)
    return np.asarray(distances / (usual * ratio))


def _neighbour_distances(queries: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    nearest = exact_nearest(queries, rows, min(count, len(rows)))
    differences = queries[:, None] - rows[nearest]
    distances = np.linalg.norm(differences, axis=2)
    return np.asarray(distances.mean(1))


def _z_scores(by_cell: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return np.asarray((by_cell - by_cell[cells].mean()) / (by_cell[cells].std() + 1e-9))
