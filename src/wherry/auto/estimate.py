"""The accuracy to expect on the target, and its interval, without the target's labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from wherry.auto.clusters import ALIGNED, UNALIGNED
from wherry.auto.combiner import Evidence, Votes, mean_of
from wherry.auto.constants import EstimateConstants
from wherry.auto.transfer import Transfer
from wherry.numerics.calibration import fit_inverse_temperature
from wherry.numerics.classes import class_priors, total_variation
from wherry.shallow.stages import TemperatureScaling

_Z_95 = 1.96  # Without any shift, the interval is the binomial one.
_LEAST_VARIANCE = 0.005  # So that an estimate of 0 still has room above it.
# The kernels' confidence is not calibrated, and falls as the classes grow in number. Its regression was fitted on up to
# 20 classes, and gives way to the other from there on.
_FITTED_CLASSES = (20, 40)


@dataclass(frozen=True)
class EstimateSigns:
    cluster_share: float
    confidence: float  # The mean calibrated probability that the inductive candidates give to the chosen labels.
    thresholded: float  # Their average thresholded confidence (Garg et al., ICLR 2022).
    kernel_confidence: float  # The mean probability that the kernel groups give to the chosen labels.
    changed_share: float  # Of the labels, by adaptation.
    commonest_share: float  # Of the label that is given most often.
    label_shift: float  # The total variation between the labels given in the target and in the sources.
    source_spread: float  # See `Transfer.spread`.
    has_one_source: float  # 1 if no source could be left out.
    is_shifted: float  # 0 if the target cannot be told from the sources.
    n_rows: float
    n_classes: float
    source_accuracy: float  # Out of fold.


def calibrated(evidence: Evidence, votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """The inductive candidates' mean for the held-out rows and the target. A mean is less sure than it should be."""
    held_out = mean_of(evidence.held_out, votes.inductive)
    tempered = TemperatureScaling(fit_inverse_temperature(np.log(held_out + 1e-6), evidence.y))
    return tempered.transform(held_out), tempered.transform(mean_of(evidence.inductive, votes.inductive))


def read_estimate_signs(evidence: Evidence, votes: Votes, transfer: Transfer, unadapted: np.ndarray) -> EstimateSigns:
    """`unadapted` holds the target's probabilities without adaptation."""
    labels = votes.mixed(evidence).argmax(1)
    chosen = (np.arange(len(labels)), labels)
    n_classes = len(evidence.priors)
    label_shares = class_priors(labels, n_classes)
    held_out, target = calibrated(evidence, votes)
    source_accuracy = thresholded = 1 / n_classes
    source_shares = evidence.priors
    if len(held_out):
        source_accuracy = float(np.average(held_out.argmax(1) == evidence.y, weights=evidence.row_weights))
        thresholded = float(np.mean(target.max(1) >= np.quantile(held_out.max(1), 1 - source_accuracy)))
        source_shares = class_priors(held_out.argmax(1), n_classes)
    kernels = target
    if votes.cluster_share:
        # The Gaussians are left out: they are sure of nearly everything.
        kernels = mean_of(evidence.clusters, {ALIGNED: votes.aligned_share, UNALIGNED: 1 - votes.aligned_share})
    return EstimateSigns(
        cluster_share=votes.cluster_share,
        confidence=float(target[chosen].mean()),
        thresholded=thresholded,
        kernel_confidence=float(kernels[chosen].mean()),
        changed_share=float(np.mean(labels != unadapted.argmax(1))),
        commonest_share=float(label_shares.max()),
        label_shift=total_variation(label_shares, source_shares),
        source_spread=transfer.spread,
        has_one_source=float(not transfer.sizes),
        is_shifted=float(transfer.is_shifted),
        n_rows=len(labels),
        n_classes=n_classes,
        source_accuracy=source_accuracy,
    )


def expected_accuracy(signs: EstimateSigns, constants: EstimateConstants) -> np.ndarray:
    """One regression for classes that overlap and one for clusters, mixed as the labels were."""
    inductive = expit(
        constants.inductive_bias
        + constants.inductive_confidence * _logit(signs.confidence)
        + constants.inductive_thresholded * _logit(signs.thresholded)
    )
    inductive = np.where(signs.is_shifted, inductive, signs.confidence)
    clusters = expit(
        constants.cluster_bias
        + constants.cluster_confidence * _logit(signs.kernel_confidence)
        + constants.cluster_changed * signs.changed_share
        + constants.cluster_commonest * signs.commonest_share
    )
    # However sure the candidates are, the target is seldom much easier than the sources themselves.
    chance = 1 / signs.n_classes
    ceiling = np.maximum(chance, signs.source_accuracy + (signs.source_accuracy - chance) / 2)
    cluster_share = signs.cluster_share * np.interp(signs.n_classes, _FITTED_CLASSES, [1, 0])
    return np.asarray(np.clip(inductive + cluster_share * (clusters - inductive), chance, ceiling))


def interval(
    accuracy: np.ndarray | float, signs: EstimateSigns, constants: EstimateConstants
) -> tuple[np.ndarray, np.ndarray]:
    """A binomial interval, in which each reason for error counts as having fewer rows. It may reach past 0 or 1.

    The upper end is Wald's. The lower is Wilson's, which keeps its distance from an estimate near 1: sure candidates
    can still have swapped two classes.
    """
    relative = _Z_95**2 / signs.n_rows  # The z² / n of both formulas.
    relative += constants.label_shift_error * signs.label_shift
    relative += constants.adaptation_error * signs.changed_share
    relative += constants.one_source_error * signs.has_one_source
    binomial = accuracy * (1 - accuracy)
    wilson_root = np.sqrt(relative * binomial + relative**2 / 4)
    wilson_low = (accuracy + relative / 2 - wilson_root) / (1 + relative)
    among_sources = constants.spread_error * signs.source_spread**2
    below = np.sqrt((accuracy - wilson_low) ** 2 + among_sources)
    above = np.sqrt(relative * (binomial + _LEAST_VARIANCE) + among_sources)
    return np.asarray(accuracy - below), np.asarray(accuracy + above)


def _logit(share: float) -> np.ndarray:
    return np.asarray(logit(np.clip(share, 0.02, 0.995)))
