"""The fitted constants of `auto`. benchmarks/auto_constants.py produces them, and judges them on data left out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CombinerConstants:
    # The cluster candidates' vote is the product of gates. These are the logits in the linear skill and the evenness.
    separation_bias: float
    separation_slope: float
    evenness_bias: float
    evenness_slope: float
    # The logit of the aligned group's part of that vote, in the fields of `AlignmentSigns`.
    aligned_bias: float
    aligned_gain: float
    aligned_label_shift: float
    aligned_offset_fit: float
    # The aligned Gaussians' part of the aligned groups' vote, at most.
    refitted_share: float
    # The label-shift Gaussians' part of what the aligned groups leave.
    gaussian_share: float
    # How strongly the inductive candidates' weights are drawn towards equal ones.
    stacking_penalty: float
    # The sources' class priors count with the power 1 − this, since the target's are not known.
    prior_discount: float


COMBINER = CombinerConstants(
    separation_bias=-2.59,
    separation_slope=5.0,
    evenness_bias=-16.58,
    evenness_slope=19.02,
    aligned_bias=1.6,
    aligned_gain=10.24,
    aligned_label_shift=-7.53,
    aligned_offset_fit=3.98,
    refitted_share=0.3,
    gaussian_share=0.6,
    stacking_penalty=0.3,
    prior_discount=0.1,
)


@dataclass(frozen=True)
class EstimateConstants:
    # The logit of the accuracy where classes overlap, and where they are clusters, in the `EstimateSigns`.
    inductive_bias: float
    inductive_confidence: float
    inductive_thresholded: float
    cluster_bias: float
    cluster_confidence: float
    cluster_changed: float
    cluster_commonest: float
    # How much each reason for error widens the interval.
    label_shift_error: float
    adaptation_error: float
    spread_error: float
    one_source_error: float


ESTIMATE = EstimateConstants(
    inductive_bias=0.33,
    inductive_confidence=0.525,
    inductive_thresholded=0.197,
    cluster_bias=-0.836,
    cluster_confidence=2.1,
    cluster_changed=2.12,
    cluster_commonest=1.05,
    label_shift_error=0.231,
    adaptation_error=0.393,
    spread_error=2.35,
    one_source_error=0.0764,
)
