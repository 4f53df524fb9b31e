"""The default method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.assess.profile import PROFILE_ROWS, strangeness_to_all
from wherry.assess.shift import is_shifted
from wherry.assess.sources import agreements, find_harmful
from wherry.auto.committee import Committee, Opinions
from wherry.auto.constants import FITTED
from wherry.auto.trust import judge
from wherry.auto.views import View, fit_root, fit_views
from wherry.core.model_file import State
from wherry.core.progress import step
from wherry.core.task import TARGET, Task
from wherry.shallow.base import ShallowAdapter, run_in_blocks
from wherry.shallow.embedders import after
from wherry.shallow.methods.source_only import SourceOnly
from wherry.shallow.stages import ByDomain, Stage

_LEAST_TARGET_ROWS = 16
_ROWS, _MOST_TARGET_ROWS = 6000, 20_000


@dataclass(eq=False, repr=False, kw_only=True)
class AutoAdapt(ShallowAdapter):
    """Adapt as far as the target's own features bear out, and say how far to trust the result. It needs no tuning.

    Sources that would mislead are left out. A cautious group of candidates aligns nothing; a bold group aligns the
    domains with MEDA under three scalings. Each group's mean is smoothed over the target's neighbours, and the bold
    one counts as far as it is the more confident.

    Parameters
    ----------
    device : "auto", "cpu", "cuda" or "cuda:N"
        Where the kernels' products run. "auto" is the CPU.
    random_state : int or None
        Chooses the folds, the landmarks and, in a large task, the rows that the candidates learn from.

    Attributes
    ----------
    estimated_accuracy_ : float
    estimated_accuracy_interval_ : pair of floats
        On the target, from 0 to 1. They are None without a target.
    """

    name = "auto"

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        with step("Judging the sources"):
            sample, root, views = _look(task)
            if harmful := find_harmful(views["per-domain"].task, views["shared"].task):
                task = task.take(np.flatnonzero(~np.isin(task.source_domain, list(harmful))), len(task.target))
                sample, root, views = _look(task)
        scaling, classifier = (source_only := SourceOnly())._learn(task)
        baseline = scaling + classifier
        sources: list[dict[str, Any]]
        sources = [{"value": "harms", "left_out": harmful[s]} if s in harmful else {} for s in range(task.n_sources)]
        self.findings_: dict[str, Any] = {"sources": sources, "source_accuracy": source_only.accuracy_}
        if not task.has_target:
            return [], baseline

        joint = plain = run_in_blocks(baseline, sample.target, np.full(len(sample.target), TARGET))
        adapted, opinions, boldness = baseline, None, 0.0
        if not (approach := _reason_not_to_adapt(views["shared"].task)):
            committee = Committee(views, plain)
            boldness = self._boldness(opinions := committee.opinions)
            joint, adapted = opinions.joint(boldness), [committee.as_stage(boldness, root, baseline)]
            approach = _approach(boldness)

        known = [sample.source[sample.source_domain == source] for source in np.unique(sample.source_domain)]
        strange_share = float(np.mean(strangeness_to_all(known, sample.target[:PROFILE_ROWS]) > 1))
        tempered, trust = judge(plain, opinions, boldness, source_only.accuracy_, strange_share)
        alone = agreements(views["per-domain" if boldness > 0.5 else "shared"].task, joint.argmax(1))
        for source, share in alone.items():
            sources[source] = {
                "value": "helps" if share >= 0.75 * max(alone.values()) else "adds little",
                "agreement": share,
            }
        self.findings_ |= trust | {"boldness": boldness, "approach": approach}
        return [], [ByDomain(baseline, [*adapted, tempered])]

    def _boldness(self, opinions: Opinions) -> float:
        return FITTED.boldness(opinions.gain, opinions.imbalance)

    @property
    def estimated_accuracy_(self) -> float | None:
        return self.findings_.get("estimated_accuracy")

    @property
    def estimated_accuracy_interval_(self) -> list[float] | None:
        return self.findings_.get("estimated_accuracy_interval")

    def diagnostics(self) -> dict[str, Any]:
        return dict(self.findings_)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"findings": self.findings_}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.findings_ = state["findings"]


def _look(task: Task) -> tuple[Task, list[Stage], dict[str, View]]:
    """The rows that the candidates learn from, with some of every class of every source; and their views."""
    groups = task.source_domain * task.n_classes + task.y
    order = np.argsort(groups, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    kept = (ranks < 5) | (np.arange(len(ranks)) < max(_ROWS, 250 * task.n_classes))
    sample = task.take(np.flatnonzero(kept), int(np.clip(60 * task.n_classes, _ROWS, _MOST_TARGET_ROWS)))
    root = fit_root(sample)
    return sample, root, fit_views(after(root, sample))


def _reason_not_to_adapt(task: Task) -> str | None:
    if len(task.target) < _LEAST_TARGET_ROWS:
        return f"A target of fewer than {_LEAST_TARGET_ROWS} samples is too small to adapt to."
    return None if is_shifted(task.source, task.target) else "The target cannot be told from the sources."


def _approach(boldness: float) -> str:
    if boldness > 0.8:
        return "The domains were aligned."
    if boldness > 0.2:
        return "The domains were aligned in part."
    return "Aligning the domains showed no gain, so the labels were only smoothed over similar samples."
