"""Fitting the candidates that will get a vote, and joining them into one chain of stages."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np

from wherry.auto.candidates import CANDIDATES, Candidate, Fit, Folds
from wherry.auto.clusters import ClusterCandidates
from wherry.auto.combiner import Evidence, Votes, cluster_share, mean_of, stacking_weights, vote
from wherry.auto.constants import COMBINER, CombinerConstants
from wherry.auto.encodings import Encodings
from wherry.auto.head import Head, Lesson
from wherry.auto.signs import read_signs
from wherry.base.task import TARGET
from wherry.numerics.classes import class_priors, normalised
from wherry.runtime.progress import track
from wherry.runtime.threads import one_thread_if
from wherry.shallow.chain import run_in_blocks
from wherry.shallow.stages import ReweighClasses, Stage, run, weighted_sum

_HOPELESS_TREE_GAIN = -0.5  # Trees that lose by this much in the trial get next to no weight from stacking.
WIDE = 150  # Past so many numbers trees are dear, so beside the cluster candidates they have to win the trial.
# Of the sources, for the head to learn from.
_TAUGHT_ROWS = 600
_TAUGHT_ROWS_PER_CLASS = 10
_MAX_TREE_CLASSES = 50  # Boosting grows a tree for each class in each round.


class Ensemble:
    """`own` are the user's candidates, and `adapts` says whether the target may be used.

    With `has_scores`, the cluster candidates get no vote. A classifier's scores look like clusters whether it is right
    or wrong, so those candidates would only become sure of its errors.
    """

    def __init__(
        self,
        encodings: Encodings,
        own: Sequence[Candidate],
        *,
        adapts: bool,
        has_scores: bool = False,
        constants: CombinerConstants = COMBINER,
    ) -> None:
        task = encodings.task
        self._encodings = encodings
        self._constants = constants
        self.folds = Folds.of(task)
        self._fits: dict[str, Fit] = {}
        self._unadapted: list[str] = []
        self._clusters: ClusterCandidates | None = None
        self.evidence = Evidence(
            class_priors(task.y, task.n_classes, task.weights),
            task.y[self.folds.tested],
            None if task.weights is None else task.weights[self.folds.tested],
        )
        signs = read_signs(encodings.scaled("shared").task)
        if adapts and task.n_numbers and not has_scores:
            self.evidence.signs = signs
        share = cluster_share(self.evidence.signs, constants)

        first, *others = CANDIDATES
        suits_trees = signs.tree_gain > _HOPELESS_TREE_GAIN and task.n_classes <= _MAX_TREE_CLASSES
        others = _eligible(others, adapts=adapts, suits_trees=suits_trees)
        is_embedding = task.n_numbers > WIDE and signs.tree_gain < 0
        if share == 1 or (is_embedding and share):
            others = []
        self._fit([first, *others, *own])
        if share:
            self._clusters = ClusterCandidates(encodings.views, self._for_clusters(first, own))
            self.evidence.clusters = self._clusters.smoothed()
            self.evidence.offset_fit = self._clusters.offset_fit
        self.votes: Votes = vote(self.evidence, constants)

    def _fit(self, candidates: list[Candidate]) -> None:
        """Trees grow in the background, since LightGBM needs neither Python's lock nor the BLAS threads."""
        for candidate in candidates:
            self._encodings.scaled(candidate.scaling)  # Now, so that no two threads make the same one.
        arguments = (self._encodings, self.folds)
        with track("Fitting the candidates", len(candidates)) as advance, ThreadPoolExecutor(1) as pool:
            growing = {own.name: pool.submit(own.fit, *arguments) for own in candidates if own.grows_trees}
            with one_thread_if(bool(growing)):
                for candidate in sorted(candidates, key=lambda own: own.grows_trees):
                    if candidate.grows_trees:
                        fit = growing[candidate.name].result()
                    else:
                        fit = candidate.fit(*arguments)
                    self._fits[candidate.name] = fit
                    self.evidence.held_out[candidate.name] = fit.held_out
                    self.evidence.inductive[candidate.name] = fit.target
                    advance(1)
        self._unadapted = [candidate.name for candidate in candidates if candidate.scaling == "shared"]

    def _for_clusters(self, linear: Candidate, own: Sequence[Candidate]) -> Fit:
        """The user's classifiers count among the unaligned group too, or clusters would leave them without a vote."""
        return self._stacked([candidate.name for candidate in (linear, *own)])

    def _stacked(self, names: list[str]) -> Fit:
        weights = stacking_weights(self.evidence, names, self._constants.stacking_penalty)
        stages = weighted_sum([self._fits[name].stages for name in weights], list(weights.values()))
        return Fit(stages, mean_of(self.evidence.inductive, weights), mean_of(self.evidence.held_out, weights))

    def unadapted(self) -> Fit:
        """The mean of the candidates that never saw the target."""
        fit = self._stacked(self._unadapted)
        reweigh = ReweighClasses(self.votes.class_weights)
        no_domain = np.empty(0)
        return Fit([*fit.stages, reweigh], reweigh(fit.target, no_domain), reweigh(fit.held_out, no_domain))

    def members(self) -> dict[str, list[Stage]]:
        """The chain of each candidate and each cluster group that was fitted, whatever its vote."""
        chains = {name: fit.stages for name, fit in self._fits.items()}
        if self._clusters:
            chains |= {name: self._head.imitation(group.target) for name, group in self._clusters.groups.items()}
        return chains

    def inductive_chain(self) -> list[Stage]:
        chains = [self._fits[name].stages for name in self.votes.inductive]
        return [*weighted_sum(chains, list(self.votes.inductive.values())), ReweighClasses(self.votes.class_weights)]

    def uncompressed(self) -> list[Stage]:
        """What gives `votes.mixed` for the target's rows, and extends it to new ones. It may hold rows."""
        if self._clusters is None:
            return self.inductive_chain()
        return self._beside_inductive(self._clusters.chain(self.votes.clusters))

    def compressed(self) -> tuple[list[Stage], np.ndarray]:
        """The chain with a head in place of the cluster candidates, and its probabilities for the target's rows."""
        if self._clusters is None:
            return self.inductive_chain(), self.votes.mixed(self.evidence)
        with track("Compressing the model"):
            chain, probabilities = self._head.distilled()
        return self._beside_inductive(chain), self.votes.cluster_share * probabilities + self._inductive_part

    def _beside_inductive(self, clusters: list[Stage]) -> list[Stage]:
        share = self.votes.cluster_share
        if share == 1:
            return clusters
        return weighted_sum([clusters, self.inductive_chain()], [share, 1 - share])

    @cached_property
    def _inductive_part(self) -> np.ndarray:
        return (1 - self.votes.cluster_share) * self.votes.inductive_mean(self.evidence)

    @cached_property
    def _head(self) -> Head:
        assert self._clusters is not None
        view = self._encodings.views["per-domain"]
        task = self._encodings.task
        rows = task.source[: max(_TAUGHT_ROWS, _TAUGHT_ROWS_PER_CLASS * task.n_classes)]
        as_target = np.full(len(rows), TARGET)
        lesson = Lesson(
            target=mean_of(self.evidence.clusters, self.votes.clusters),
            source_rows=run(view.stages, rows, as_target),
            source=normalised(run_in_blocks(self._clusters.chain(self.votes.clusters), rows, as_target)),
            others=self._inductive_part / self.votes.cluster_share,
            labels=self.votes.mixed(self.evidence).argmax(1),
        )
        return Head(view, lesson)


def _eligible(candidates: Sequence[Candidate], *, adapts: bool, suits_trees: bool) -> list[Candidate]:
    """Without adaptation, those on scales per domain take the shared one, unless that repeats the first."""
    kept = [candidate for candidate in candidates if suits_trees or not candidate.grows_trees]
    if adapts:
        return kept
    return [
        replace(candidate, name=candidate.name.removesuffix(", per domain"), scaling="shared")
        for candidate in kept
        if candidate.grows_trees
    ]
