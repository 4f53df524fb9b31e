"""The default method."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np

from wherry.assess.sources import agreements
from wherry.auto.clusters import ALIGNED, FREE_PRIORS
from wherry.auto.combiner import Votes
from wherry.auto.decision import balancing_weights, known_priors, match_confidence, match_priors
from wherry.auto.ensemble import Ensemble
from wherry.auto.estimate import estimate_accuracy
from wherry.auto.screening import Screening, screen
from wherry.auto.user_candidates import is_saveable, user_candidates
from wherry.core.errors import InputError, listed
from wherry.core.findings import Approach, Assessment, Finding, SourceVerdict
from wherry.core.model_file import State
from wherry.core.progress import step
from wherry.core.settings import Share
from wherry.core.task import Task
from wherry.shallow.stages import ByDomain, Stage, run
from wherry.tabular.base import TableAdapter


@dataclass(eq=False, repr=False, kw_only=True)
class AutoAdapt(TableAdapter):
    """Adapt as far as the data bears out, and say how far to trust the result. It needs no tuning.

    Where classes overlap, as in most tables, linear models and boosted trees are stacked, on shared scales and on
    each domain's own. Where classes are clusters, as in embeddings and sensor data, the vote goes to kernel methods
    that align the domains, or under label shift to class Gaussians. Sources that would mislead are left out.

    Parameters
    ----------
    metric : "accuracy" or "balanced-accuracy"
        What the labels are chosen for. Balanced accuracy counts each class the same, so rare ones are named more
        often. The probabilities are the same for both.
    class_shares : dict or None
        The target's share of some or all classes, from 0 to 1, if you know them.
    estimators : list of scikit-learn classifiers or None
        Further candidates. They see z-scores without gaps and one-hot categories, and count as far as they help out
        of fold. A model that holds any but `LogisticRegression` cannot be saved.
    device : "auto", "cpu", "cuda" or "cuda:N"
        Where the kernels' products run. "auto" is the CPU.
    random_state : int or None
        Chooses the folds, the landmarks and, in a large task, the rows that the candidates learn from.

    Attributes
    ----------
    estimated_accuracy_ : float
    estimated_accuracy_interval_ : pair of floats
        On the target, from 0 to 1. They are None without a target.
    assessment_ : Assessment
        All that the fit found out: the candidates' votes, the verdict on each source, and reasons for doubt.
    members_ : dict of lists of stages
    encoder_ : list of stages
        From the rows that `preprocessing_` gives: to each candidate's probabilities, and to robust z-scores with
        one-hot categories. A saved model does not keep these.
    """

    name = "auto"

    metric: Literal["accuracy", "balanced-accuracy"] = "accuracy"
    class_shares: dict[Any, Share] | None = None
    estimators: list[Any] | None = None

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        own = user_candidates(self.estimators or [], self.random_state or 0)
        priors = known_priors(self.class_shares, self._class_names) if self.class_shares else None
        with step("Judging the sources"):
            screening = screen(task)
        ensemble = Ensemble(screening.encodings, own, adapts=screening.reason_not_to_adapt is None)
        unadapted = ensemble.unadapted()
        self.members_ = ensemble.members()
        self.encoder_ = screening.encodings.dense("shared").stages
        source_accuracy = _accuracy(unadapted.held_out, ensemble.evidence.y, task.n_classes)

        # Without a target, the sources' held-out rows stand in for it.
        probabilities = ensemble.votes.mixed(ensemble.evidence) if task.has_target else unadapted.held_out
        calibration: list[Stage] = []
        if priors is not None and len(probabilities):
            calibration.append(match_priors(probabilities, priors))
            probabilities = run(calibration, probabilities, np.empty(0))
        self.class_weights_ = np.ones(task.n_classes)
        if self.metric == "balanced-accuracy" and len(probabilities):
            self.class_weights_ = balancing_weights(probabilities)
        notes = self._stray_value_notes(screening)
        if not task.has_target:
            verdicts = [SourceVerdict(screening.harmful.get(source)) for source in range(task.n_sources)]
            self.assessment_ = Assessment("no-target", source_accuracy, verdicts, ensemble.votes.overall(), notes=notes)
            return [screening.mask], [*ensemble.chain(), *calibration]

        labels = self.decide(probabilities)
        changed_share = float(np.mean(probabilities.argmax(1) != unadapted.target.argmax(1)))
        compact = screening.encodings.compact("shared")
        estimate, doubts = estimate_accuracy(
            ensemble.evidence, ensemble.votes, labels, source_accuracy, changed_share, compact
        )
        if self.metric == "accuracy" and priors is None:
            calibration.append(match_confidence(probabilities, estimate.accuracy))
        self.assessment_ = Assessment(
            screening.reason_not_to_adapt or _approach(ensemble.votes),
            source_accuracy,
            _source_verdicts(screening, ensemble.votes, labels),
            ensemble.votes.overall(),
            estimate,
            changed_share,
            doubts,
            notes,
        )
        return [screening.mask], [ByDomain(unadapted.stages, [*ensemble.chain(), *calibration])]

    def _stray_value_notes(self, screening: Screening) -> list[Finding]:
        names = [self.column_name(column) for column in screening.mask.columns]
        return [Finding("stray-values", names)] if names else []

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return np.asarray((probabilities * self.class_weights_).argmax(1))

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
        return super().settings() | {"class_shares": shares, "estimators": names}

    @property
    def assessment(self) -> Assessment:
        return self.assessment_

    @property
    def estimated_accuracy_(self) -> float | None:
        estimate = self.assessment_.estimate
        return None if estimate is None else estimate.accuracy

    @property
    def estimated_accuracy_interval_(self) -> list[float] | None:
        estimate = self.assessment_.estimate
        return None if estimate is None else [estimate.low, estimate.high]

    def _fitted_state(self) -> State:
        own = {"assessment": msgspec.to_builtins(self.assessment_), "class_weights": self.class_weights_}
        return super()._fitted_state() | own

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.assessment_ = msgspec.convert(state["assessment"], Assessment)
        self.class_weights_ = state["class_weights"]
        self.estimators = None  # The file has only their names; what they learnt is among the stages.


def _accuracy(held_out: np.ndarray, y: np.ndarray, n_classes: int) -> float:
    return float(np.mean(held_out.argmax(1) == y)) if len(y) else 1 / n_classes


def _approach(votes: Votes) -> Approach:
    if votes.cluster_share < 0.5:
        return "rescaled"
    if votes.clusters.get(ALIGNED, 0) > 0.8:
        return "aligned"
    if votes.clusters.get(FREE_PRIORS, 0) > votes.clusters.get(ALIGNED, 0):
        return "priors-refitted"
    return "partly-aligned"


def _source_verdicts(screening: Screening, votes: Votes, labels: np.ndarray) -> list[SourceVerdict]:
    is_aligned = votes.overall().get(ALIGNED, 0) > 0.5
    compact = screening.encodings.compact("per-domain" if is_aligned else "shared")
    alone = agreements(compact, labels)
    return [SourceVerdict(screening.harmful.get(source), alone.get(source)) for source in range(compact.n_sources)]
