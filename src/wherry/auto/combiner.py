"""Which candidates to trust, and how far. It works on their probabilities alone."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from wherry.auto.clusters import ALIGNED, FREE_PRIORS, REFITTED, UNALIGNED
from wherry.auto.constants import CombinerConstants
from wherry.auto.signs import ClusterSigns
from wherry.numerics.classes import class_priors, normalised, total_variation

_MIN_VOTE = 0.1  # A smaller vote is rounded to none, so that its candidates need not be fitted.
_MIN_SIDE_SHARE = (
    0.15  # Either side, inductive or clusters, takes as long as the other, and a small vote gains nothing.
)
# Trees that halve the linear model's Brier score know something that no kernel on the numbers can see.
_DECISIVE_TREE_GAINS = (np.log(1.5), np.log(2))
_TELLING_CONFIDENCES = (0.6, 0.8)
_TELLING_ROWS_PER_CLASS = (10, 20)
_MIN_STACKING_WEIGHT = 0.01
_MAX_LABEL_SHIFT = 0.35  # A larger apparent one is as often a failure of the unaligned group.


@dataclass(frozen=True)
class AlignmentSigns:
    """Alignment takes the target's class priors to be the sources'. Where they are not, it splits classes, and its
    candidates split them in different ways, so that their mean is less confident.
    """

    gain: float  # The aligned group's mean confidence, less the unaligned group's.
    label_shift: float  # The total variation between the sources' class priors and the unaligned group's labels.
    offset_fit: float  # From 0 to 1: how well an offset and a scale for each column explain the shift.


@dataclass(eq=False)
class Evidence:
    """What the candidates say, by name."""

    priors: np.ndarray  # Of the sources' classes.
    y: np.ndarray  # Of the held-out source rows.
    row_weights: np.ndarray | None
    signs: ClusterSigns | None = None  # None where nothing is adapted.
    held_out: dict[str, np.ndarray] = field(default_factory=dict)  # The inductive candidates, out of fold.
    inductive: dict[str, np.ndarray] = field(default_factory=dict)  # The same, on the target.
    clusters: dict[str, np.ndarray] = field(default_factory=dict)  # The cluster groups, on the target.
    offset_fit: float = 0.0

    @cached_property
    def alignment(self) -> AlignmentSigns:
        aligned = self.clusters[ALIGNED]
        unaligned = self.clusters[UNALIGNED]
        apparent_priors = class_priors(unaligned.argmax(1), len(self.priors))
        gain = float(aligned.max(1).mean() - unaligned.max(1).mean())
        # Where the classes are a blur, or have few rows, any two domains seem to have the same shape.
        is_telling = float(np.interp(aligned.max(1).mean(), _TELLING_CONFIDENCES, [0, 1]))
        is_telling *= float(np.interp(len(aligned) / len(self.priors), _TELLING_ROWS_PER_CLASS, [0, 1]))
        return AlignmentSigns(gain, total_variation(apparent_priors, self.priors), is_telling * self.offset_fit)


@dataclass(frozen=True, eq=False)
class Votes:
    cluster_share: float  # Of the whole vote.
    inductive: dict[str, float]  # These sum to 1,
    clusters: dict[str, float]  # and so do these, unless there are none.
    class_weights: np.ndarray  # By which the inductive candidates' mean is reweighed.

    @property
    def aligned_share(self) -> float:
        """Of the cluster groups' vote."""
        return self.clusters.get(ALIGNED, 0) + self.clusters.get(REFITTED, 0)

    def overall(self) -> dict[str, float]:
        """Each candidate's part of the whole vote, if it has one."""
        parts = {name: (1 - self.cluster_share) * vote for name, vote in self.inductive.items()}
        parts |= {name: self.cluster_share * vote for name, vote in self.clusters.items()}
        return {name: part for name, part in parts.items() if part}

    def inductive_mean(self, evidence: Evidence) -> np.ndarray:
        return normalised((mean_of(evidence.inductive, self.inductive) + 1e-12) * self.class_weights)

    def mixed(self, evidence: Evidence) -> np.ndarray:
        """The target's probabilities."""
        inductive = self.inductive_mean(evidence)
        if not self.cluster_share:
            return inductive
        return (1 - self.cluster_share) * inductive + self.cluster_share * mean_of(evidence.clusters, self.clusters)


def vote(evidence: Evidence, constants: CombinerConstants) -> Votes:
    share = cluster_share(evidence.signs, constants)
    return Votes(
        share,
        stacking_weights(evidence, list(evidence.held_out), constants.stacking_penalty),
        group_weights(float(aligned_gate(evidence.alignment, constants)), constants) if share else {},
        np.maximum(evidence.priors, 1e-6) ** -constants.prior_discount,
    )


def cluster_share(signs: ClusterSigns | None, constants: CombinerConstants) -> float:
    if signs is None:
        return 0.0
    return float(cluster_gate(signs, constants))


def cluster_gate(signs: ClusterSigns, constants: CombinerConstants) -> np.ndarray:
    """Self-training and label spreading gain much where classes are clusters, and elsewhere swallow the rarer class."""
    separation = _gate(constants.separation_bias + constants.separation_slope * signs.linear_skill)
    evenness = _gate(constants.evenness_bias + constants.evenness_slope * signs.evenness)
    share = separation * evenness * np.interp(signs.tree_gain, _DECISIVE_TREE_GAINS, [1, 0])
    return np.select([share < _MIN_SIDE_SHARE, share > 1 - _MIN_SIDE_SHARE], [0, 1], share)


def aligned_gate(signs: AlignmentSigns, constants: CombinerConstants) -> np.ndarray:
    """The more the class priors seem to differ, the more gain alignment has to show, unless offsets explain it."""
    unexplained_shift = np.minimum(signs.label_shift, _MAX_LABEL_SHIFT) * (1 - signs.offset_fit)
    return _gate(
        constants.aligned_bias
        + constants.aligned_gain * signs.gain
        + constants.aligned_label_shift * unexplained_shift
        + constants.aligned_offset_fit * signs.offset_fit
    )


def group_weights(aligned: float, constants: CombinerConstants) -> dict[str, float]:
    refitted = constants.refitted_share * aligned**2  # Refitting on labels that are in doubt only hardens them.
    weights = {
        ALIGNED: aligned - refitted,
        REFITTED: refitted,
        FREE_PRIORS: (1 - aligned) * constants.gaussian_share,
        UNALIGNED: (1 - aligned) * (1 - constants.gaussian_share),
    }
    return {name: weight for name, weight in weights.items() if weight}


def stacking_weights(evidence: Evidence, names: list[str], penalty: float) -> dict[str, float]:
    """Weights w ≥ 0 that sum to 1, and minimise the out-of-fold Brier score plus penalty · ‖w − equal weights‖².

    The Brier score is taken relative to that of equal weights.
    """
    equal = np.full(len(names), 1 / len(names))
    if len(names) == 1 or not len(evidence.y):
        return dict(zip(names, equal.tolist(), strict=True))
    one_hot = evidence.y[:, None] == np.arange(len(evidence.priors))
    roots = 1.0
    if evidence.row_weights is not None:
        roots = np.sqrt(evidence.row_weights)[:, None]
    residuals = np.array([(roots * (evidence.held_out[name] - one_hot)).ravel() for name in names])
    products = residuals @ residuals.T
    products /= equal @ products @ equal or 1
    root = np.linalg.cholesky(products + 1e-9 * np.eye(len(names))).T
    sum_to_one = 100.0
    design = np.vstack([root, np.sqrt(penalty) * np.eye(len(names)), np.full(len(names), sum_to_one)])
    weights = nnls(design, np.r_[np.zeros(len(names)), np.sqrt(penalty) * equal, sum_to_one])[0]
    weights[weights < _MIN_STACKING_WEIGHT] = 0
    return {name: float(weight / weights.sum()) for name, weight in zip(names, weights, strict=True) if weight}


def mean_of(probabilities: dict[str, np.ndarray], weights: dict[str, float]) -> np.ndarray:
    return np.asarray(sum(weight * probabilities[name] for name, weight in weights.items()))


def _gate(logit: float) -> np.ndarray:
    """A logistic curve that reaches 0 and 1."""
    return np.asarray(np.clip((expit(logit) - _MIN_VOTE) / (1 - 2 * _MIN_VOTE), 0, 1))
