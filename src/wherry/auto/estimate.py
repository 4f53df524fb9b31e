"""How far to trust the labels: an estimate of their accuracy, its interval, and the reasons for doubt."""

import numpy as np
from scipy.special import expit, logit

from wherry.assess.profile import PROFILE_ROWS, strangeness_to_all
from wherry.auto.clusters import ALIGNED, UNALIGNED
from wherry.auto.combiner import Evidence, Votes, mean_of
from wherry.core.findings import Estimate, Finding
from wherry.core.task import Task

_OFFSET, _SLOPE, _WIDTH = 0.04, 1.58, 0.38


def estimate_accuracy(
    evidence: Evidence, votes: Votes, labels: np.ndarray, source_accuracy: float, changed_share: float, compact: Task
) -> tuple[Estimate, list[Finding]]:
    rows = np.arange(len(labels))
    chance = 1 / len(evidence.priors)
    estimate = min(float(mean_of(evidence.inductive, votes.inductive)[rows, labels].mean()), source_accuracy)
    doubts = []
    if votes.cluster_share:
        confidence = mean_of(evidence.clusters, votes.clusters)[rows, labels].mean()
        clusters = expit(_OFFSET + _SLOPE * logit(np.clip(confidence, 0.001, 0.999)))
        estimate += votes.cluster_share * (clusters - estimate)
    estimate = float(max(chance, min(estimate, source_accuracy + max(0, source_accuracy - chance) / 2)))
    margin = float(np.sqrt((estimate * (1 - estimate) + 0.005) * (_WIDTH**2 + 2.7 / len(labels))))
    low = estimate - max(margin, changed_share / 2)
    known = [compact.source[compact.source_domain == source] for source in np.unique(compact.source_domain)]
    strange_share = float(np.mean(strangeness_to_all(known, compact.target[:PROFILE_ROWS]) > 1))
    if strange_share > 0.5:
        doubts.append(Finding("unlike-sources", details={"share": strange_share}))
        low -= (strange_share - 0.5) * 2 * max(0, low - chance)
    if votes.cluster_share:
        disputed = float(np.mean(evidence.clusters[ALIGNED].argmax(1) != evidence.clusters[UNALIGNED].argmax(1)))
        if disputed > 0.4:
            doubts.append(Finding("candidates-disagree", details={"share": disputed}))
    if source_accuracy < chance + 0.15 * (1 - chance):
        doubts.append(Finding("weak-features", details={"accuracy": source_accuracy}))
    return Estimate(estimate, max(0.0, low), min(1.0, estimate + margin), estimate), doubts
