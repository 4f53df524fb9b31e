"""How far to trust the labels: an estimate, its interval, and the reasons for doubt in plain words."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from wherry.auto.committee import Opinions
from wherry.auto.constants import FITTED
from wherry.shallow.stages import Tempered


def judge(
    baseline: np.ndarray, opinions: Opinions | None, boldness: float, source_accuracy: float, strange_share: float
) -> tuple[Tempered, dict[str, Any]]:
    """The stage that brings the mean confidence to the estimate, and the findings for the summary.

    Without `opinions` nothing was adapted, and the `baseline`'s probabilities stand.
    """
    probabilities, agreement = baseline, 1.0
    estimate = min(float(baseline.max(1).mean()), source_accuracy)
    if opinions:
        probabilities, estimate = opinions.joint(boldness), FITTED.estimate(opinions.confidence(boldness))
        agreement = float(np.mean(opinions.bold.argmax(1) == opinions.cautious.argmax(1)))
    changed_share = float(np.mean(probabilities.argmax(1) != baseline.argmax(1)))
    n_rows, chance = len(probabilities), 1 / probabilities.shape[1]
    # However sure the candidates are, the target is seldom much easier than the sources themselves.
    estimate = max(chance, min(estimate, source_accuracy + max(0, source_accuracy - chance) / 2))
    margin, doubts = FITTED.margin(estimate, n_rows), []
    # The candidates can all move a whole class to the wrong label, and be sure of it.
    low = estimate - max(margin, changed_share / 2)
    if strange_share > 0.5:
        doubts.append(
            f"The target looks unlike every source: {strange_share:.0%} of its samples lie outside their range. "
            "The estimate is uncertain, so label some samples to check it."
        )
        low -= (strange_share - 0.5) * 2 * max(0, low - chance)
    if agreement < 0.6:
        doubts.append(
            f"The candidates disagree on {1 - agreement:.0%} of the labels, by whether they take the target's "
            "classes to have the sources' shares. Check the shares in the report against what you expect."
        )
        low = min(low, estimate - 1.3 * margin)
    if source_accuracy < chance + 0.15 * (1 - chance):
        doubts.append(f"Even within the sources, only {source_accuracy:.0%} of labels can be told from the features.")
    interval = [max(0.0, low), min(1.0, estimate + margin)]
    findings = {"estimated_accuracy": estimate, "estimated_accuracy_interval": interval, "doubts": doubts}
    return _tempered(probabilities[:2000], estimate), findings | {"changed_share": changed_share}


def _tempered(probabilities: np.ndarray, confidence: float) -> Tempered:
    def gap(log_power: float) -> float:
        return float(abs(Tempered(np.exp(log_power))(probabilities, np.empty(0)).max(1).mean() - confidence))

    return Tempered(float(np.exp(minimize_scalar(gap, bounds=(-3, 2), options={"xatol": 0.01}).x)))
