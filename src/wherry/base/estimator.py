"""The scikit-learn interface that all methods share: validation, label coding, prediction and saving."""

import copy
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from wherry.base.pipelines import require_transformed_target, require_unseen_target_labels
from wherry.base.predictor import Predictor
from wherry.base.row_arguments import domain_ids, find_sources, require_same_order, source_labels
from wherry.base.sparse_reduction import dense_rows, fit_reduction
from wherry.base.task import TARGET, Task, arrange
from wherry.core.errors import InputError, NoTargetWarning, RowsWarning
from wherry.core.findings import Assessment
from wherry.core.settings import Seed, check_settings, plain, setting_types
from wherry.storage.files import PathLike
from wherry.storage.model_file import State, write_model

_ROUTED = {"sample_domain": True}


@dataclass(eq=False, repr=False, kw_only=True)
class Adapter(ClassifierMixin, BaseEstimator, ABC):
    """A classifier that learns from labelled sources and an unlabelled target.

    Parameters
    ----------
    random_state : int or None
        The seed of every random choice. None draws a new one for each fit.

    Attributes
    ----------
    classes_ : array
        The sources' classes, in the order of the columns of `predict_proba`.
    source_ids_ : array
        The sources' values of `sample_domain`.
    n_features_in_ : int
        The number of columns that `fit` saw. Images have none.
    feature_names_in_ : array of str
        Their names, if `fit` was given a data frame.
    """

    name: ClassVar[str]  # As `--method` and the model file spell it.
    adapts: ClassVar[bool] = True
    trains_in_every_process: ClassVar[bool] = False  # Under torchrun. Else `label()` lets the first one fit.
    label_defaults: ClassVar[dict[str, Any]] = {}  # What `label()` uses for settings that are left at None.
    # Fitted attributes that the model file keeps, besides those of the bases: JSON values, or arrays of numbers.
    saved_attributes: ClassVar[tuple[str, ...]] = ()

    __metadata_request__fit = _ROUTED | {"X_target": True}
    __metadata_request__predict = _ROUTED
    __metadata_request__predict_proba = _ROUTED
    __metadata_request__score = _ROUTED

    random_state: Seed | None = 0

    @abstractmethod
    def _fit(self, task: Task, seed: int) -> None: ...

    @abstractmethod
    def _probabilities(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _fitted_state(self) -> State: ...

    @abstractmethod
    def _restore(self, state: State) -> None: ...

    @property
    def takes_images(self) -> bool:
        """Whether `label()` should pass images themselves, and not their frozen features."""
        return False

    @property
    def takes_missing_values(self) -> bool:
        """Whether rows may hold NaN for a missing value, and codes for categories."""
        return False

    @property
    def wants_class_vectors(self) -> bool:
        """Whether `label()` should set `class_vectors` from the classes' names."""
        return False

    @property
    def category_sizes(self) -> list[int]:
        return []

    @property
    def assessment(self) -> Assessment | None:
        """How far to trust the target's labels, if the method can say."""
        return None

    @property
    def holds_rows(self) -> bool:
        """Whether the fitted model needs training rows to predict, so that its file gives them away."""
        return False

    def warn_of_rows(self) -> None:
        """For whatever writes the model to a file."""
        if self.holds_rows:
            message = f"This {self.name} model holds training rows, so share its file only as you would the data."
            warnings.warn(message, RowsWarning, stacklevel=4)

    def require_saveable(self) -> None:
        """Refuse, even before the fit, if the model could not be written as data."""

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's label, as a position in `classes_`."""
        return np.asarray(probabilities.argmax(1))

    def novelty(self, X: Any) -> np.ndarray:
        """For target rows: how unlike all classes each is, from 0 to 1. NaN if the method cannot say."""
        return np.full(np.shape(X)[0], np.nan)

    def vectors(self, X: Any) -> np.ndarray:
        """Rows as finite numbers, on the same scale for all domains."""
        return self.dense(X)

    def predictor(self) -> Predictor:
        """What labels rows that have been checked already."""
        if not hasattr(self, "feature_names_in_"):
            return self
        for_arrays = copy.copy(self)
        del for_arrays.feature_names_in_
        return for_arrays

    def diagnostics(self) -> dict[str, Any]:
        """What the fit found out, as JSON values for the summary."""
        return {}

    def fit(self, X: Any, y: Any, sample_domain: Any = None, *, X_target: Any = None) -> Self:
        """Learn from the sources' labels and the target's features.

        The target is `X_target`, or the rows of `X` whose `sample_domain` is negative; `y` is ignored on those.
        Each `sample_domain` from 0 up is one source. Without it, all of `X` is one source.
        """
        return self._fit_rows(X, y, sample_domain, X_target, None)

    def _fit_rows(self, X: Any, y: Any, sample_domain: Any, X_target: Any, sample_weight: Any) -> Self:
        check_settings(self)
        if self.random_state is None:
            seed = int(np.random.default_rng().integers(2**32))
        else:
            seed = int(self.random_state)
        self._fit(self._arrange(X, y, sample_domain, X_target, sample_weight, seed), seed)
        self.classes_ = self._class_names
        return self

    def _arrange(self, X: Any, y: Any, sample_domain: Any, X_target: Any, sample_weight: Any, seed: int) -> Task:
        """The checked rows as a task. Whatever copies the checks have made are freed before the fit."""
        require_same_order(X, y=y, sample_domain=sample_domain)
        if X_target is not None:
            require_transformed_target(X, X_target)
        X = self._validated(X, reset=True)
        ids = domain_ids(sample_domain, X.shape[0])
        is_target = ids < 0
        sources = find_sources(y, ids, sample_weight)
        is_source = sources.is_included
        if is_target.any():
            require_unseen_target_labels()

        self.reduction_ = fit_reduction(X if is_source.all() else X[is_source])
        X = self.dense(X)
        if is_source.all():
            source = X
            target = X[:0]
        else:
            source = X[is_source]
            target = X[is_target]
        self._packed_target: tuple[int, bytes] | None = None
        if len(target):
            self._packed_target = _fingerprint(target)
        if X_target is not None:
            if len(target):
                raise InputError("The target is given twice. Use X_target or negative sample_domain, not both.")
            target = self.dense(self._validated(X_target, reset=False))
        elif self.adapts and not len(target):
            message = "No target was given, so the model learns from the sources alone. Pass X_target or sample_domain."
            warnings.warn(message, NoTargetWarning, stacklevel=2)

        task = arrange(source, sources.y, sources.domain, target, seed, sources.weights)
        self.source_ids_ = sources.ids
        self._class_names = sources.classes
        return replace(task, category_sizes=self.category_sizes)

    def predict_proba(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        """The probability of each of `classes_`. Rows are the target's, unless `sample_domain` says otherwise."""
        if _has_no_rows(X):
            check_is_fitted(self)
            return np.empty((0, len(self.classes_)))
        return self._probabilities(*self._new_rows(X, sample_domain))

    def predict(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        """Each row's label. Rows are the target's, unless `sample_domain` says otherwise."""
        best = self.decide(self.predict_proba(X, sample_domain))
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> float:
        """Accuracy on the source rows. `y` is ignored on target rows, so that a search cannot select on it."""
        require_same_order(X, y=y, sample_weight=sample_weight, sample_domain=sample_domain)
        X, domain = self._new_rows(X, sample_domain)
        scored = domain_ids(sample_domain, len(X)) >= 0
        if sample_domain is None and self._packed_target not in (None, _fingerprint(X)):
            # A search without metadata routing passes sample_domain to fit alone: its folds hide target rows.
            raise InputError(
                "This model was fitted with sample_domain, so score needs it too, to leave out the target's labels. "
                "In a search, call sklearn.set_config(enable_metadata_routing=True). "
                "To measure a finished model, use accuracy_score(y, model.predict(X))."
            )
        if not scored.any():
            raise InputError(
                "score ignores y on target rows, and these are all target rows. "
                "To measure a finished model, use accuracy_score(y, model.predict(X))."
            )
        predicted = self.classes_[self.decide(self._probabilities(X[scored], domain[scored]))]
        weights = None
        if sample_weight is not None:
            weights = np.asarray(sample_weight)[scored]
        return float(accuracy_score(source_labels(y, scored), predicted, sample_weight=weights))

    def save(self, path: PathLike) -> None:
        """Write a model file that `wherry.load` and `wherry predict` open."""
        write_model(path, {"method": self.to_state()})

    def settings(self) -> dict[str, Any]:
        """The settings as JSON values."""
        return {name: plain(getattr(self, name)) for name in setting_types(type(self))}

    def to_state(self) -> State:
        check_is_fitted(self)
        self.require_saveable()
        self.warn_of_rows()
        return {
            "name": self.name,
            "settings": self.settings(),
            "classes": self.classes_.tolist(),
            "source_ids": self.source_ids_.tolist(),
            "n_features": getattr(self, "n_features_in_", None),
            "feature_names": plain(getattr(self, "feature_names_in_", None)),
            "reduction": self.reduction_,
            "attributes": {name: getattr(self, name) for name in self._saved_names() if hasattr(self, name)},
            "fitted": self._fitted_state(),
        }

    @classmethod
    def from_state(cls, state: State, changes: dict[str, Any]) -> Self:
        """Prediction needs only the fitted state, so a file still opens after a setting has gone or changed."""
        settings = state["settings"] | changes
        model = cls(**{name: value for name, value in settings.items() if name in setting_types(cls)})
        model.classes_ = np.array(state["classes"])
        model.source_ids_ = np.array(state["source_ids"])
        model._packed_target = None
        model.reduction_ = state["reduction"]
        if state["n_features"] is not None:
            model.n_features_in_ = state["n_features"]
        if state["feature_names"] is not None:
            model.feature_names_in_ = np.array(state["feature_names"], object)
        attributes = state.get("attributes", {})
        for name in cls._saved_names():  # The class says what is set, and never the file.
            if name in attributes:
                setattr(model, name, attributes[name])
        model._restore(state["fitted"])
        return model

    @classmethod
    def _saved_names(cls) -> list[str]:
        return [name for base in cls.__mro__ for name in vars(base).get("saved_attributes", ())]

    def _validated(self, X: Any, *, reset: bool) -> Any:
        if not reset and self._is_plainly_valid(X):
            return X
        if hasattr(X, "columns") and not reset:
            names = list(getattr(self, "feature_names_in_", []))
            if len(names) == len(X.columns) and set(names) == set(X.columns):
                X = X[names]
        finite: bool | str = True
        if self.takes_missing_values and not sparse.issparse(X):
            finite = "allow-nan"
        dtypes = [np.float64, np.float32]
        return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=dtypes, ensure_all_finite=finite)

    def dense(self, X: Any) -> np.ndarray:
        """Rows as the method takes them. Wide sparse ones are reduced, as they were for the fit."""
        return dense_rows(X, self.reduction_)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _is_plainly_valid(self, X: Any) -> bool:
        """The usual case. scikit-learn's own checks take longer than labelling a row does."""
        if hasattr(self, "feature_names_in_") or type(X) is not np.ndarray:
            return False
        has_right_shape = X.size > 0 and X.shape[1:] == (getattr(self, "n_features_in_", None),)
        return has_right_shape and X.dtype in (np.float64, np.float32) and bool(np.isfinite(X).all())

    def _new_rows(self, X: Any, sample_domain: Any) -> tuple[np.ndarray, np.ndarray]:
        """Validated rows, and their domains as the task coded them."""
        require_same_order(X, sample_domain=sample_domain)
        X = self.dense(self._checked(X))
        if sample_domain is None:
            return X, np.full(len(X), TARGET)
        ids = domain_ids(sample_domain, len(X))
        # A source that fit never saw, as in a held-out fold, is a new place like the target.
        return X, np.where(np.isin(ids, self.source_ids_), np.searchsorted(self.source_ids_, ids), TARGET)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.takes_missing_values
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class FeatureLearner(TransformerMixin, Adapter, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A method whose features are worth having for themselves."""

    __metadata_request__transform = _ROUTED

    @abstractmethod
    def _features(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray: ...

    def transform(self, X: Any, sample_domain: Any = None) -> np.ndarray:
        """The method's features. Rows are the target's, unless `sample_domain` says otherwise."""
        if _has_no_rows(X) and hasattr(self, "n_features_in_"):
            one_row = self.dense(np.zeros((1, self.n_features_in_)))  # Only to learn the features' width.
            return self._features(one_row, np.array([TARGET]))[:0]
        return self._features(*self._new_rows(X, sample_domain))

    def fit_transform(self, X: Any, y: Any, sample_domain: Any = None, *, X_target: Any = None) -> np.ndarray:
        self.fit(X, y, sample_domain, X_target=X_target)
        if sample_domain is None:
            sample_domain = 0  # As in fit, and unlike in transform, the rows are one source.
        return self.transform(X, sample_domain)


def _has_no_rows(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return not X
    return tuple(getattr(X, "shape", ()))[:1] == (0,)


def _fingerprint(X: np.ndarray) -> tuple[int, bytes]:
    return len(X), X[:1].tobytes() + X[-1:].tobytes()
