"""What is settled before any candidate is fitted: stray values, sources that would mislead, and whether to adapt."""

from dataclasses import dataclass

import numpy as np

from wherry.assess.shift import is_shifted
from wherry.assess.sources import find_harmful
from wherry.auto.encodings import Encodings, training_sample
from wherry.base.task import Task
from wherry.core.findings import Approach, Harm
from wherry.shallow.embedders import transform_task
from wherry.tabular.cleaning import MaskOutliers, fit_outlier_mask

MIN_TARGET_ROWS = 16


@dataclass(frozen=True, eq=False)
class Screening:
    mask: MaskOutliers
    encodings: Encodings  # Of the rows to learn from, after the mask.
    harmful: dict[int, Harm]  # The sources that were left out.
    reason_not_to_adapt: Approach | None


def screen(task: Task) -> Screening:
    sample = training_sample(task)
    mask = fit_outlier_mask(sample)
    encodings = Encodings(transform_task([mask], sample))
    harmful: dict[int, Harm] = {}
    if task.n_sources > 1:
        harmful = find_harmful(encodings.compact("per-domain"), encodings.compact("shared"))
    if harmful:
        kept = np.flatnonzero(~np.isin(task.source_domain, list(harmful)))
        encodings = Encodings(transform_task([mask], training_sample(task.take(kept, len(task.target)))))
    return Screening(mask, encodings, harmful, _reason_not_to_adapt(encodings))


def _reason_not_to_adapt(encodings: Encodings) -> Approach | None:
    if not encodings.task.has_target:
        return "no-target"
    if len(encodings.task.target) < MIN_TARGET_ROWS:
        return "small-target"
    compact = encodings.compact("shared")
    if is_shifted(compact.source, compact.target):
        return None
    return "no-shift"
