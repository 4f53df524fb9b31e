"""What the methods share that take data frames, missing values and categories as they are."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from wherry.base.row_arguments import domain_ids, require_same_order
from wherry.base.task import Task
from wherry.core.errors import InputError, InputWarning
from wherry.core.wording import for_reader
from wherry.data.frames import read_frame, read_frames
from wherry.data.schema import Schema
from wherry.data.table_codes import Columns, Vocabulary
from wherry.data.table_typed import is_frame
from wherry.shallow.base import ShallowAdapter
from wherry.shallow.chain import Chain
from wherry.shallow.stages import Stage, from_states, to_states
from wherry.storage.model_file import State
from wherry.tabular.dense import fit_vectors

_VECTOR_ROWS = 4000


@dataclass(eq=False, repr=False, kw_only=True)
class TableAdapter(ShallowAdapter):
    """A method that takes data frames, missing values and categories as they are.

    The parameters, and further fitted attributes, are those of `ShallowAdapter`.

    Attributes
    ----------
    schema_ : Schema or None
        The kind of each column, if `fit` was given a data frame.
    """

    __metadata_request__fit = {"sample_domain": True, "X_target": True}  # noqa: RUF012 (scikit-learn reads it)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_domain: Any = None,
        *,
        X_target: Any = None,
        sample_weight: Any = None,
        columns: Columns | None = None,
    ) -> Self:
        """Learn from the sources' labels and the target's features.

        The target is `X_target`, or the rows of `X` whose `sample_domain` is negative; `y` is ignored on those.
        Each `sample_domain` from 0 up is one source. Without it, all of `X` is one source.
        Data frames are read as `wherry.label` reads them. In an array, NaN is a missing value.

        `sample_weight` has one weight for each row of `X`, and is ignored on the target's rows.
        `columns` describes an array whose last columns are the codes of categories.
        """
        require_same_order(X, sample_weight=sample_weight)
        self.schema_: Schema | None = None
        self.vocabulary_: Vocabulary | None = None
        self.columns_: Columns | None = columns or Columns([], [])
        if is_frame(X):
            self._infer_columns(X, X_target, sample_domain)
        return self._fit_rows(X, y, sample_domain, X_target, sample_weight)

    def _infer_columns(self, X: Any, X_target: Any, sample_domain: Any) -> None:
        notes: list[str] = []
        frames = [X]
        if is_frame(X_target):
            frames.append(X_target)
        self.schema_, (table, *_) = read_frames(frames, notes)
        is_source = domain_ids(sample_domain, len(table)) >= 0
        self.vocabulary_ = Vocabulary.of([table.take(is_source)])
        self.columns_ = self.vocabulary_.columns(self.schema_)
        for note in notes:
            warnings.warn(for_reader(note), InputWarning, stacklevel=3)

    @property
    def takes_missing_values(self) -> bool:
        # A model of format 1 was fitted on filled tables.
        return getattr(self, "columns_", ()) is not None

    @property
    def category_sizes(self) -> list[int]:
        if not self.columns_:
            return []
        return self.columns_.category_sizes

    def _fit(self, task: Task, seed: int) -> None:
        self._as_vectors: list[Stage] = []
        if task.category_sizes or np.isnan(task.X.max()):
            self._as_vectors = fit_vectors(task.sample(_VECTOR_ROWS))
        super()._fit(task, seed)

    def predictor(self) -> Chain:
        return replace(super().predictor(), to_vectors=self._as_vectors)

    def column_name(self, column: int) -> str:
        names = []
        if self.columns_:
            names = self.columns_.names
        if names:
            return names[column]
        return f"column {column}"

    def _validated(self, X: Any, *, reset: bool) -> Any:
        if self.schema_ is None or self.vocabulary_ is None:
            return super()._validated(X, reset=reset)
        if is_frame(X):
            X = self.vocabulary_.encode(read_frame(X, self.schema_), self.schema_, [])
        elif self.vocabulary_.categories:
            raise InputError("This model was fitted on a data frame with categories. Give it a data frame.")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")  # The schema has matched them.
            X = super()._validated(X, reset=reset)
        if reset:
            self.feature_names_in_ = np.array([*self.schema_.numbers, *self.schema_.categories], object)
        return X

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "vectors": to_states(self._as_vectors),
            "columns": self.columns_ and asdict(self.columns_),
            "schema": self.schema_ and self.schema_.to_state(),
            "vocabulary": self.vocabulary_ and asdict(self.vocabulary_),
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._as_vectors = from_states(state["vectors"])
        self.columns_ = state["columns"] and Columns(**state["columns"])
        self.schema_ = state["schema"] and Schema.from_state(state["schema"])
        self.vocabulary_ = state["vocabulary"] and Vocabulary(**state["vocabulary"])
