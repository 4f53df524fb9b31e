"""The default method."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec
import numpy as np

from wherry.auto.assessment import for_target, without_target
from wherry.auto.class_names import fit_class_names, vector_matrix
from wherry.auto.decision import Decision, known_priors
from wherry.auto.ensemble import Ensemble
from wherry.auto.screening import screen
from wherry.auto.user_candidates import is_saveable, user_candidates
from wherry.base.task import Task
from wherry.core.errors import InputError, listed
from wherry.core.findings import Assessment, Finding
from wherry.core.settings import Share
from wherry.runtime.progress import track
from wherry.shallow.chain import Chain
from wherry.shallow.stages import ByDomain, Stage, from_states, to_states
from wherry.storage.model_file import State
from wherry.tabular.base import TableAdapter


@dataclass(eq=False, repr=False, kw_only=True)
class AutoAdapt(TableAdapter):
    """Adapt as far as the data bears out, and say how far to trust the result. It needs no tuning.

    Where classes overlap, as in most tables, linear models and boosted trees are stacked, on shared scales and on
    each domain's own. Where classes are clusters, as in embeddings and sensor data, the vote goes to kernel methods
    that align the domains, or under label shift to class Gaussians. Sources that would mislead are left out.

    Further parameters and fitted attributes are those of `TableAdapter`.

    Parameters
    ----------
    metric : "accuracy" or "balanced-accuracy"
        What the labels are chosen for. Balanced accuracy counts each class the same, so rare ones are named more
        often. The probabilities are the same for both.
    class_shares : dict or None
        The target's share of some or all classes, from 0 to 1, if you know them.
    estimators : list of scikit-learn classifiers or None
        Further candidates. They see filled z-scores and one-hot categories, and count as far as they help out
        of fold. A model that holds any but `LogisticRegression` cannot be saved.
    class_vectors : dict or None
        For each class, its name's vector in the space of the features, from an image-text model. The cosines to them
        are one more candidate, which counts as far as it predicts the sources' labels. `label` sets this for images.
    device : "auto", "cpu", "cuda" or "cuda:N"
        Where the kernels' products run. "auto" is the CPU.
    random_state : int or None
        Chooses the folds, the landmarks and, in a large task, the rows that the candidates learn from.

    Attributes
    ----------
    estimated_accuracy_ : float or None
        The accuracy to expect on the target, from 0 to 1. None without a target.
    estimated_accuracy_interval_ : pair of floats or None
        Its lower and upper end.
    assessment_ : Assessment
        All that the fit found out: the candidates' votes, the verdict on each source, and reasons for doubt.
    members_ : dict of lists of stages
        From the rows that `preprocessing_` gives to each candidate's probabilities. A saved model lacks it.
    encoder_ : list of stages
        From the same rows to robust z-scores with one-hot categories. A saved model lacks it.

    References
    ----------
    wherry's own method. Its candidates include `MEDA`, `BoostedTrees` and logistic regression.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import AutoAdapt
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = AutoAdapt().fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    >>> model.estimated_accuracy_ > 0.9
    True
    """

    name = "auto"

    metric: Literal["accuracy", "balanced-accuracy"] = "accuracy"
    class_shares: dict[Any, Share] | None = None
    estimators: list[Any] | None = None
    class_vectors: dict[Any, Any] | None = None

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        own = user_candidates(self.estimators or [], self.random_state or 0)
        priors = None
        if self.class_shares:
            priors = known_priors(self.class_shares, self._class_names)
        decision = Decision(priors, is_balanced=self.metric == "balanced-accuracy")
        with track("Judging the sources"):
            screening = screen(task)
        names = None
        if self.class_vectors:
            vectors = vector_matrix(self.class_vectors, self._class_names, task.n_numbers)
            names = fit_class_names(screening.encodings.task, vectors)
        has_scores = self.columns_ is not None and self.columns_.has_scores
        ensemble = Ensemble(
            screening.encodings, own, adapts=screening.reason_not_to_adapt is None, has_scores=has_scores
        )
        with track("Judging the result"):
            if task.has_target:
                outcome = for_target(screening, ensemble, decision, self._class_names, names)
            else:
                outcome = without_target(screening, ensemble, decision, names)

        masked = [self.column_name(column) for column in screening.mask.columns]
        self.assessment_ = replace(outcome.assessment, notes=[Finding("stray-values", masked)] if masked else [])
        self.class_weights_ = outcome.class_weights
        self.novelty_ = outcome.novelty
        self.members_ = ensemble.members()
        self.encoder_ = screening.encodings.dense("shared").stages
        return [screening.mask], [ByDomain(ensemble.unadapted().stages, outcome.classifier)]

    @property
    def wants_class_vectors(self) -> bool:
        return self.class_vectors is None

    def novelty(self, X: Any) -> np.ndarray:
        return self.predictor().novelty(self._checked(X))

    def predictor(self) -> Chain:
        return replace(super().predictor(), class_weights=self.class_weights_, to_novelty=self.novelty_)

    def require_saveable(self) -> None:
        foreign = [type(classifier).__name__ for classifier in self.estimators or () if not is_saveable(classifier)]
        if foreign:
            raise InputError(
                f"A model with {listed(foreign)} among its estimators cannot be saved, since a model file holds no "
                "code. Leave that out, or use the model without saving it."
            )

    def settings(self) -> dict[str, Any]:
        shares = self.class_shares and {str(name): float(share) for name, share in self.class_shares.items()}
        names = self.estimators and [repr(classifier) for classifier in self.estimators]
        with_vectors = self.class_vectors and list(map(str, self.class_vectors))
        return super().settings() | {"class_shares": shares, "estimators": names, "class_vectors": with_vectors}

    @property
    def assessment(self) -> Assessment:
        return self.assessment_

    @property
    def estimated_accuracy_(self) -> float | None:
        estimate = self.assessment_.estimate
        if estimate is None:
            return None
        return estimate.accuracy

    @property
    def estimated_accuracy_interval_(self) -> list[float] | None:
        estimate = self.assessment_.estimate
        if estimate is None:
            return None
        return [estimate.low, estimate.high]

    def _fitted_state(self) -> State:
        own = {"assessment": msgspec.to_builtins(self.assessment_), "class_weights": self.class_weights_}
        return super()._fitted_state() | own | {"novelty": to_states(self.novelty_)}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.assessment_ = msgspec.convert(state["assessment"], Assessment)
        self.class_weights_ = state["class_weights"]
        self.novelty_ = from_states(state["novelty"])
        # The file has only the names of these; what they taught is among the stages.
        self.estimators = None
        self.class_vectors = None
