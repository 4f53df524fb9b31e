"""What a fit found out, as data. The terminal and the report make sentences from it."""

from dataclasses import dataclass, field
from typing import Literal

Approach = Literal[
    "no-target", "small-target", "no-shift", "rescaled", "smoothed", "priors-refitted", "partly-aligned", "aligned"
]
Harm = Literal["random-labels", "unrelated"]


@dataclass(frozen=True)
class Finding:
    """Something that the user should look into. `details` holds the figures that its kind's sentence needs."""

    kind: str
    columns: list[str] = field(default_factory=list)
    details: dict[str, float | str] = field(default_factory=dict)


@dataclass(frozen=True)
class SourceVerdict:
    harm: Harm | None = None  # Why it was left out, if it was.
    agreement: float | None = None  # The share of the target's labels that it would give on its own.


@dataclass(frozen=True)
class Estimate:
    """The accuracy to expect on the target, judged without its labels."""

    accuracy: float
    low: float
    high: float
    unadapted_accuracy: float | None = None  # Of the candidates that never saw the target.
    new_class_share: float = 0.0  # Of the target, the part that seems to be of no class of the sources.


@dataclass(frozen=True)
class Assessment:
    approach: Approach
    source_accuracy: float  # Out of fold.
    sources: list[SourceVerdict]
    votes: dict[str, float] = field(default_factory=dict)  # Each candidate's weight.
    estimate: Estimate | None = None
    changed_share: float | None = None  # Of the target's labels, by adaptation.
    doubts: list[Finding] = field(default_factory=list)  # Reasons to trust the estimate less.
    notes: list[Finding] = field(default_factory=list)  # What was decided about the input.
