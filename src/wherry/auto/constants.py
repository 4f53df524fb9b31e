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
    separation_bias=-3.2,
    separation_slope=6.61,
    evenness_bias=-11.87,
    evenness_slope=13.8,
    aligned_bias=1.5,
    aligned_gain=8.68,
    aligned_label_shift=-6.78,
    aligned_offset_fit=1.91,
    refitted_share=0.3,
    gaussian_share=0.6,
    stacking_penalty=0.1,
    prior_discount=0.2,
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
    # What each reason for error adds to the square of half the interval.
    label_shift_error: float
    adaptation_error: float
    spread_error: float
    one_source_error: float


ESTIMATE = EstimateConstants(
    inductive_bias=0.285,
    inductive_confidence=0.543,
    inductive_thresholded=0.21,
    cluster_bias=-0.661,
    cluster_confidence=2.02,
    cluster_changed=1.89,
    cluster_commonest=0.96,
    label_shift_error=0.234,
    adaptation_error=0.877,
    spread_error=1.74,
    one_source_error=0.203,
)
