"""The tuned constants, one set for all data. benchmarks/few_labels_constants.py judges them on data left out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # The prior's median weight of each kind of kernel, where the noise has the variance 1.
    constant_weight: float = 0.07
    confusion_weight: float = 0.1
    smooth_weight: float = 0.1
    graph_weight: float = 0.12
    # The prior variance of the amount by which each candidate is mixed into the label-free probabilities.
    mixing_variance: float = 0.5
    # The correction's standard deviation grows with this power of a row's Gini impurity.
    amplitude_power: float = 0.4
    # For choosing rows, the smooth kernels count so many times more. With the graph's, questions crowd into clusters.
    smooth_factor_for_asking: float = 3.5
    # The uncertainty of a row that the model is sure of. Without it, no question would find a confident mistake.
    uncertainty_floor: float = 0.12
    # How much a row's novelty score adds to its uncertainty, where the model is sure of all rows.
    novelty_weight: float = 1.5


CONSTANTS = Constants()
