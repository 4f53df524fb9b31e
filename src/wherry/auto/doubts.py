"""Reasons to trust the labels less than the estimate says."""

from collections.abc import Iterator

import numpy as np

from wherry.auto.clusters import ALIGNED, UNALIGNED
from wherry.auto.combiner import Evidence, Votes
from wherry.auto.estimate import EstimateSigns
from wherry.auto.transfer import Transfer
from wherry.core.errors import listed
from wherry.core.findings import Finding

_MAX_OUTSIDE_SHARE = 0.5
_MAX_DISPUTED_SHARE = 0.4
_MAX_CHANGED_SHARE = 0.25  # Past this, the suites' estimates are 10 points too high twice as often.
_MAX_SOURCE_SPREAD = 0.07  # Two of these are the 15 points by which an estimate must not be off without a word.
_MIN_SKILL = 0.15  # Of the way from chance to all right.
_VANISHED = 0.15  # Of the labels that a class gets in the sources, relative to their rows.
_MIN_EXPECTED_ROWS = 10


def find_doubts(
    evidence: Evidence, votes: Votes, transfer: Transfer, signs: EstimateSigns, labels: np.ndarray, classes: np.ndarray
) -> Iterator[Finding]:
    if transfer.outside_share > _MAX_OUTSIDE_SHARE:
        yield Finding("unlike-sources", details={"share": transfer.outside_share})
    if transfer.spread > _MAX_SOURCE_SPREAD:
        worst = min(transfer.accuracies)
        best = max(transfer.accuracies)
        yield Finding("sources-differ", details={"worst": worst, "best": best})
    if votes.cluster_share:
        disputed = float(np.mean(evidence.clusters[ALIGNED].argmax(1) != evidence.clusters[UNALIGNED].argmax(1)))
        if disputed > _MAX_DISPUTED_SHARE:
            yield Finding("candidates-disagree", details={"share": disputed})
        elif signs.changed_share > _MAX_CHANGED_SHARE:
            yield Finding("many-changes", details={"share": signs.changed_share})
    expected = len(labels) * evidence.priors
    has_vanished = (np.bincount(labels, minlength=len(classes)) < _VANISHED * expected) & (
        expected >= _MIN_EXPECTED_ROWS
    )
    if has_vanished.any():
        yield Finding("vanishing-class", details={"classes": listed(classes[has_vanished])})
    chance = 1 / len(classes)
    if signs.source_accuracy < chance + _MIN_SKILL * (1 - chance):
        yield Finding("weak-features", details={"accuracy": signs.source_accuracy})
