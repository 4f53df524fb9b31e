"""A fitted method on features as plain data. Estimators predict through it, and a saved model needs nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wherry.base.sparse_reduction import dense_rows
from wherry.base.task import TARGET
from wherry.runtime.blocks import row_blocks
from wherry.runtime.devices import products_on
from wherry.runtime.prefetch import prefetch
from wherry.runtime.progress import track
from wherry.runtime.threads import blas_threads, one_thread_if
from wherry.shallow.stages import Stage, from_states, run
from wherry.storage.model_file import State

SMALL_TASK_ROWS = 3000  # Below this, one BLAS thread is faster than several.
_BLOCK_ROWS = 1024
_WIDE_BLOCK_ROWS = 384  # Larger blocks of wide rows fall out of the cache between stages.
_MAX_NARROW_COLUMNS = 512
_MAX_THREADS = 8
_MAX_MAGNITUDE = 1e15  # Squares of these can still be summed in float32.


@dataclass(frozen=True, eq=False)
class Chain:
    """A `Predictor` for rows that have been checked already. Its methods mean what the estimators' do."""

    classes_: np.ndarray
    preprocessing: list[Stage]
    classifier: list[Stage]
    reduction: dict[str, np.ndarray] | None = None  # Of wide sparse rows.
    device: str = "auto"
    class_weights: np.ndarray | None = None  # The label is the class with the largest weighted probability.
    to_novelty: list[Stage] = field(default_factory=list)  # They follow `preprocessing`.
    to_vectors: list[Stage] | None = None  # None unless rows may hold missing values and categories.

    @classmethod
    def from_state(cls, state: State, device: str) -> Chain:
        """From an estimator's `to_state`."""
        fitted = state["fitted"]
        return cls(
            classes_=np.array(state["classes"]),
            preprocessing=from_states(fitted["preprocessing"]),
            classifier=from_states(fitted["classifier"]),
            reduction=state["reduction"],
            device=device,
            class_weights=fitted.get("class_weights"),
            to_novelty=from_states(fitted.get("novelty", [])),
            to_vectors=from_states(fitted.get("vectors")),
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._for_target(self.classifier, X)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.class_weights is not None:
            probabilities = probabilities * self.class_weights
        return np.asarray(probabilities.argmax(1))

    def novelty(self, X: Any) -> np.ndarray:
        if not self.to_novelty:
            return np.full(np.shape(X)[0], np.nan)
        return self._for_target(self.to_novelty, X)[:, 0]

    def vectors(self, X: Any) -> np.ndarray:
        X = dense_rows(X, self.reduction)
        if self.to_vectors is None:
            return np.asarray(X)
        X = run(self.to_vectors, X.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE))
        is_missing = np.isnan(X)
        if not is_missing.any():
            return X
        return np.where(is_missing, 0, X)

    def apply(self, stages: list[Stage], X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        """`preprocessing` and then these stages, for dense rows of any domain."""
        with products_on(self.device):
            return run_in_blocks([*self.preprocessing, *stages], X, domain)

    def _for_target(self, stages: list[Stage], X: Any) -> np.ndarray:
        X = dense_rows(X, self.reduction)
        return self.apply(stages, X, np.full(len(X), TARGET))


def run_in_blocks(stages: Sequence[Stage], X: np.ndarray, domain: np.ndarray | None = None) -> np.ndarray:
    """As `run`, but in float64, so that a row's label does not depend on the rows that it is predicted with."""
    if domain is None:
        domain = np.full(len(X), TARGET)

    def run_block(rows: slice) -> np.ndarray:
        return run(stages, X[rows].astype(np.float64), domain[rows])

    if len(X) <= _BLOCK_ROWS:  # Starting a thread takes longer than a few rows do.
        with one_thread_if(len(X) > 1):
            return np.asarray(run_block(slice(None)), np.float64)
    # On narrow rows most of the time goes into NumPy's single-threaded steps, so each thread takes blocks of its own.
    if X.shape[1] <= _MAX_NARROW_COLUMNS:
        threads = min(blas_threads(), _MAX_THREADS)
        blocks = row_blocks(len(X), _BLOCK_ROWS)
    else:
        threads = 1
        blocks = row_blocks(len(X), _WIDE_BLOCK_ROWS)
    done = prefetch(run_block, blocks, threads, threads)
    with one_thread_if(threads > 1 or len(X) < SMALL_TASK_ROWS), track("Predicting", len(X)) as advance:
        for rows, block in zip(blocks, done, strict=True):
            if not rows.start:
                outputs = np.empty((len(X), block.shape[1]))
            outputs[rows] = block
            advance(len(block))
    return outputs
