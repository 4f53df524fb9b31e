"""From the fitted ensemble to calibrated probabilities, the decision, and what to tell the user."""

from dataclasses import dataclass

import numpy as np

from wherry.assess.sources import agreements
from wherry.auto.class_names import ClassNames
from wherry.auto.clusters import ALIGNED
from wherry.auto.combiner import Votes
from wherry.auto.constants import ESTIMATE
from wherry.auto.decision import Decision, decide, match_confidence
from wherry.auto.doubts import find_doubts
from wherry.auto.ensemble import Ensemble
from wherry.auto.estimate import expected_accuracy, interval, read_estimate_signs
from wherry.auto.novelty import Novelty, fit_novelty
from wherry.auto.novelty_stages import AllowForNewClass
from wherry.auto.screening import Screening
from wherry.auto.transfer import measure_transfer
from wherry.auto.views import reduced_view
from wherry.core.findings import Approach, Assessment, Estimate, Finding, SourceVerdict
from wherry.shallow.stages import Stage, run

# Where classes overlap the novelty score says little, so it is given less time.
_NOVELTY_ROWS = 3000
_NOVELTY_ROWS_WITHOUT_CLUSTERS = 800


@dataclass(frozen=True, eq=False)
class Outcome:
    classifier: list[Stage]  # For the target's rows.
    class_weights: np.ndarray  # The decision is the largest probability times these.
    novelty: list[Stage]  # Empty without a target.
    assessment: Assessment


def without_target(screening: Screening, ensemble: Ensemble, decision: Decision, names: ClassNames | None) -> Outcome:
    """The sources' held-out rows stand in for the target."""
    held_out = ensemble.unadapted().held_out
    stages, class_weights = decide(held_out, decision)
    if len(held_out):
        accuracy = float(np.mean(held_out.argmax(1) == ensemble.evidence.y))
    else:
        accuracy = 1 / len(class_weights)
    verdicts = [SourceVerdict(screening.harmful.get(source)) for source in range(screening.encodings.task.n_sources)]
    chain = ensemble.inductive_chain()
    overall = ensemble.votes.overall()
    if names:
        chain = names.beside(chain)
        overall = names.votes_with(overall)
    assessment = Assessment("no-target", accuracy, verdicts, overall)
    return Outcome([*chain, *stages], class_weights, [], assessment)


def for_target(
    screening: Screening, ensemble: Ensemble, decision: Decision, classes: np.ndarray, names: ClassNames | None
) -> Outcome:
    evidence = ensemble.evidence
    votes = ensemble.votes
    unadapted = ensemble.unadapted().target
    transfer = measure_transfer(screening)
    signs = read_estimate_signs(evidence, votes, transfer, unadapted)
    accuracy = float(expected_accuracy(signs, ESTIMATE))

    chain, mixed = ensemble.compressed()
    overall = votes.overall()
    if names:
        chain = names.beside(chain)
        mixed = names.mixed_with(mixed)
        overall = names.votes_with(overall)
    tempered = match_confidence(mixed, accuracy)
    calibrated = tempered.transform(mixed)
    stages, class_weights = decide(calibrated, decision)
    probabilities = run(stages, calibrated)
    labels = (probabilities * class_weights).argmax(1)
    classifier = [*chain, tempered, *stages]

    novelty = _fit_novelty(screening, ensemble, mixed)
    doubts = list(find_doubts(evidence, votes, transfer, signs, labels, classes))
    new_share = float(novelty.apart.mean())
    if new_share:
        doubts.insert(0, Finding("new-class", details={"share": new_share}))
        classifier = [AllowForNewClass(classifier, novelty.stages)]

    def accuracy_of(chosen: np.ndarray) -> float:
        """Other labels than the most probable ones are judged by the same probabilities. No row apart is right."""
        is_right = probabilities[np.arange(len(chosen)), chosen] + accuracy - calibrated.max(1).mean()
        return float(np.clip(np.mean(is_right * (1 - novelty.apart)), 0, 1))

    expected = accuracy_of(labels)
    low, high = interval(expected, signs, ESTIMATE)
    # The part that lies apart may only be a known class that has moved.
    least, most = np.clip([low, high + new_share], 0, 1).tolist()
    unadapted_accuracy = accuracy_of((run(stages, unadapted) * class_weights).argmax(1))
    assessment = Assessment(
        screening.reason_not_to_adapt or _approach(votes),
        signs.source_accuracy,
        _source_verdicts(screening, votes, labels),
        overall,
        Estimate(expected, least, most, unadapted_accuracy, new_share),
        signs.changed_share,
        doubts,
    )
    return Outcome(classifier, class_weights, novelty.stages, assessment)


def _fit_novelty(screening: Screening, ensemble: Ensemble, mixed: np.ndarray) -> Novelty:
    if ensemble.votes.cluster_share:
        confidence = ensemble.evidence.clusters[ALIGNED].max(1)
        return fit_novelty(screening.encodings.views, mixed, confidence, _NOVELTY_ROWS)
    view = reduced_view(screening.encodings.dense("shared"))
    views = dict.fromkeys(("unit", "shared", "per-domain"), view)
    return fit_novelty(views, mixed, mixed.max(1), _NOVELTY_ROWS_WITHOUT_CLUSTERS)


def _approach(votes: Votes) -> Approach:
    if votes.cluster_share < 0.5:
        return "rescaled"
    if votes.aligned_share > 0.8:
        return "aligned"
    if votes.aligned_share < 0.4:
        return "priors-refitted"
    return "partly-aligned"


def _source_verdicts(screening: Screening, votes: Votes, labels: np.ndarray) -> list[SourceVerdict]:
    is_aligned = votes.cluster_share * votes.aligned_share > 0.5
    compact = screening.encodings.compact("per-domain" if is_aligned else "shared")
    alone = agreements(compact, labels)
    return [SourceVerdict(screening.harmful.get(source), alone.get(source)) for source in range(compact.n_sources)]
