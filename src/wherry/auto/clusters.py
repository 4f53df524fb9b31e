"""The transductive candidates. They take each class to be a cluster, whose borders the target's shape moves."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wherry.auto.candidates import Fit
from wherry.auto.gaussians import FIRM, LOOSE, fit_gaussians
from wherry.auto.neighbourhood import NeighbourGraph
from wherry.auto.offsets import offset_fit
from wherry.auto.views import View
from wherry.runtime.progress import track
from wherry.shallow.embedders import transform_task
from wherry.shallow.geometry import fit_manifold
from wherry.shallow.logistic import logistic_path
from wherry.shallow.methods.meda import MEDA
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import Softmax, Stage, run, weighted_sum

ALIGNED = "aligned kernels"
REFITTED = "aligned Gaussians"
UNALIGNED = "unaligned kernels"
FREE_PRIORS = "label-shift Gaussians"

_MIN_LANDMARKS = 500
_MAX_LANDMARKS = 2048
_RESCALED_WEIGHTS = (4 / 7, 0.95)  # From one vote for each member, to nearly all.
# Inverse, for rows of mean squared length 1.
_PER_DOMAIN_PENALTY = 10.0
_UNIT_PENALTY = 100.0


@dataclass(frozen=True, eq=False)
class Group:
    """A weighted mean of several models."""

    chains: list[list[Stage]]
    weights: list[float]
    target: np.ndarray  # The mean of their probabilities for the target's rows.

    @classmethod
    def of(cls, view: View, stages: list[Stage]) -> Group:
        task = view.task
        return cls([[*view.stages, *stages]], [1.0], run(stages, task.target, task.domain[len(task.y) :]))

    @classmethod
    def mean(cls, groups: list[Group], weights: list[float] | None = None) -> Group:
        weights = weights or [1 / len(groups)] * len(groups)
        pairs = list(zip(groups, weights, strict=True))
        return cls(
            [chain for group in groups for chain in group.chains],
            [weight * own for group, weight in pairs for own in group.weights],
            np.sum([weight * group.target for group, weight in pairs], 0),
        )


@dataclass(frozen=True, eq=False)
class _Kernels:
    aligned: Group  # MEDA without manifold features.
    manifold: Group  # MEDA with them, where the view is wide enough.
    unaligned: Group  # Its graph term alone.


class ClusterCandidates:
    """Groups of models, which differ in what they take the target's class priors to be.

    The aligned kernels take them to be the sources', and the aligned Gaussians start from their labels. The unaligned
    kernels do not move the domains together at all. The label-shift Gaussians estimate the priors.
    """

    def __init__(self, views: Mapping[str, View], inductive: Fit) -> None:
        kernels: dict[View, _Kernels] = {}
        with track("Aligning the domains", len(views)) as advance:
            for name, view in views.items():
                if view not in kernels:  # One view may stand in for another.
                    kernels[view] = _fit_kernels(view, with_manifold=name != "shared")
                advance(1)
        unit, shared, per_domain = (kernels[views[name]] for name in ("unit", "shared", "per-domain"))
        logistic = _fit_logistic(views["per-domain"], _PER_DOMAIN_PENALTY)
        rescaled = Group.mean([per_domain.aligned, per_domain.manifold, per_domain.unaligned, logistic])
        as_measured = Group.mean([unit.aligned, unit.manifold, shared.aligned])
        # Where z-scores per domain undo the whole shift, the other views can only add errors.
        self.offset_fit = offset_fit(views["per-domain"].task)
        weight = float(np.interp(self.offset_fit, [0, 1], _RESCALED_WEIGHTS))
        aligned = Group.mean([rescaled, as_measured], [weight, 1 - weight])
        unaligned = [
            *(unit.unaligned, shared.unaligned),
            _fit_logistic(views["unit"], _UNIT_PENALTY),
            Group([inductive.stages], [1.0], inductive.target),
        ]
        self.groups = {ALIGNED: aligned, UNALIGNED: Group.mean(unaligned)}
        graph_views = [views["unit"], views["per-domain"]]
        self.graph = NeighbourGraph(graph_views)
        start = self.graph.smoothed(Group.mean(list(self.groups.values())).target)
        with track("Estimating the class priors"):
            gaussians = [Group.of(view, fit_gaussians(view.task, start, self.graph, FIRM)) for view in graph_views]
        self.groups[FREE_PRIORS] = Group.mean(gaussians)
        start = self.graph.smoothed(self.groups[ALIGNED].target)
        refitted = fit_gaussians(views["per-domain"].task, start, self.graph, LOOSE)
        self.groups[REFITTED] = Group.of(views["per-domain"], refitted)

    def smoothed(self) -> dict[str, np.ndarray]:
        """Each group's probabilities for the target, after label spreading."""
        return {name: self.graph.smoothed(group.target) for name, group in self.groups.items()}

    def chain(self, votes: Mapping[str, float]) -> list[Stage]:
        """What gives the mean of `smoothed` under these votes, for new rows too. It holds rows."""
        mixed = Group.mean([self.groups[name] for name in votes], list(votes.values()))
        alpha = self.graph.alpha
        voters = []
        if alpha:
            voters = self.graph.voters(mixed.target)
        weights = [(1 - alpha) * weight for weight in mixed.weights] + [alpha / len(voters) for _ in voters]
        return weighted_sum([*mixed.chains, *voters], weights)


def _fit_kernels(view: View, *, with_manifold: bool) -> _Kernels:
    task = view.task
    landmarks = int(np.clip(3 * task.n_classes, _MIN_LANDMARKS, _MAX_LANDMARKS))
    if len(task.X) <= 2 * _MIN_LANDMARKS:  # Leaving out a few rows would save little, and let the seed choose which.
        landmarks = len(task.X)
    meda = MEDA(manifold=False, mu=0.5, n_rounds=6, solver="landmarks", n_landmarks=landmarks)
    solution = meda.solve(task)
    aligned = Group.of(view, solution.kernel_space + solution.aligned)
    unaligned = Group.of(view, solution.kernel_space + solution.unaligned())
    manifold = []
    if with_manifold:
        manifold = fit_manifold(task, None, [])
    if not manifold:
        return _Kernels(aligned, aligned, unaligned)
    solution = meda.solve(transform_task(manifold, task))
    return _Kernels(aligned, Group.of(view, manifold + solution.kernel_space + solution.aligned), unaligned)


def _fit_logistic(view: View, C: float) -> Group:
    task = view.task
    scaler = unit_total_variance(task.X)
    (logits,) = logistic_path(scaler.transform(task.source), task.y, task.n_classes, [C], task.weights, rough=True)
    return Group.of(view, [scaler, logits, Softmax()])
