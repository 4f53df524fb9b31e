"""The fitted constants of `auto`. benchmarks/auto_constants.py produces them, and judges them on data left out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CombinerConstants:
    # The logit of the cluster candidates' vote, in the fields of `ClusterSigns`.
    cluster_bias: float
    cluster_skill: float
    cluster_tree_gain: float
    cluster_evenness: float
    # The logit of the aligned group's part of that vote, in the fields of `AlignmentSigns`.
    aligned_bias: float
    aligned_gain: float
    aligned_label_shift: float
    # The class Gaussians' part of what the aligned group leaves.
    gaussian_share: float
    # How strongly the inductive candidates' weights are drawn towards equal ones.
    stacking_penalty: float
    # The sources' class priors count with the power 1 − this, since the target's are not known.
    prior_discount: float


COMBINER = CombinerConstants(
    cluster_bias=-19.0,
    cluster_skill=8.0,
    cluster_tree_gain=-2.0,
    cluster_evenness=15.0,
    aligned_bias=1.5,
    aligned_gain=12.0,
    aligned_label_shift=-6.3,
    gaussian_share=0.6,
    stacking_penalty=0.1,
    prior_discount=0.1,
)
