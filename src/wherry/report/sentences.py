"""A fit's findings in words."""

from wherry.core.errors import listed
from wherry.core.findings import Approach, Finding, Harm

APPROACHES: dict[Approach, str] = {
    "no-target": "There was no target to adapt to.",
    "small-target": "The target has too few samples to adapt to.",
    "no-shift": "The target cannot be told from the sources.",
    "rescaled": "The classes overlap, so only columns that had moved were rescaled for each domain.",
    "smoothed": "Aligning the domains showed no gain, so the labels were only smoothed over similar samples.",
    "priors-refitted": "The target seems to have other class shares, so the classes were refitted on it.",
    "partly-aligned": "The domains were aligned in part.",
    "aligned": "The domains were aligned.",
}
HARMS: dict[Harm, str] = {
    "random-labels": "its features do not predict its labels",
    "unrelated": "it agrees with no other source, and the target is not like it",
}
_FINDINGS = {
    "stray-values": "Values far from all others, such as -999, count as missing in {columns}.",
    "unlike-sources": (
        "The target looks unlike every source: {share:.0%} of its samples lie outside their range. "
        "The estimate is uncertain, so label some samples to check it."
    ),
    "candidates-disagree": (
        "The candidates disagree on {share:.0%} of the labels, by whether they take the target's classes to have the "
        "sources' shares. If you know the target's shares, give them with --class-share."
    ),
    "many-changes": (
        "Adaptation changed {share:.0%} of the labels. If it has swapped whole classes, the estimate cannot see that. "
        "Check with --ask 50."
    ),
    "new-class": (
        "{share:.0%} of the target lies apart from every source, and may be of a new class. "
        "Those samples have a high novelty score (--details). Label a few of them with --ask."
    ),
    "sources-differ": (
        "The sources differ among themselves: labelled by the others, one gets {worst:.0%} right and another "
        "{best:.0%}. The target may differ as much. Label some of it with --ask."
    ),
    "vanishing-class": (
        "Hardly any sample is labelled {classes}, though the sources have many. If the target does have them, "
        "use --class-share or --metric balanced-accuracy."
    ),
    "weak-features": "Even within the sources, the features predict only {accuracy:.0%} of the labels.",
    "recorded": "{text}",  # As a model of format 1 holds it.
}


def sentence(finding: Finding) -> str:
    return _FINDINGS[finding.kind].format(columns=listed(finding.columns), **finding.details)
