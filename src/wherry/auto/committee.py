"""The candidates: a cautious group that aligns nothing, and a bold one that takes the classes' shares to be equal."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wherry.auto.neighbourhood import Neighbourhood
from wherry.auto.views import View
from wherry.core.progress import step
from wherry.shallow.embedders import after
from wherry.shallow.geometry import fit_manifold
from wherry.shallow.logistic import logistic_path
from wherry.shallow.methods.meda import MEDA
from wherry.shallow.scaling import unit_spread
from wherry.shallow.stages import Softmax, Stage, WeightedSum, run

# Each group's candidates by view and kind, and how much of a row's vote comes from its neighbours.
# Half of the cautious group is the source-only model.
_BOLD = [
    *(("unit", kind) for kind in ("aligned", "manifold")),
    ("shared", "aligned"),
    *(("per-domain", kind) for kind in ("aligned", "manifold", "graph", "logistic")),
]
_CAUTIOUS = [("unit", "graph"), ("shared", "graph")]
_BOLD_SMOOTHING, _CAUTIOUS_SMOOTHING = 0.5, 0.6


@dataclass(frozen=True, eq=False)
class Opinions:
    """The two groups' probabilities for the target, and what decides between them."""

    bold: np.ndarray
    cautious: np.ndarray
    unsmoothed: tuple[np.ndarray, np.ndarray]
    source_shares: np.ndarray

    @property
    def gain(self) -> float:
        return float(self.bold.max(1).mean() - self.cautious.max(1).mean())

    @property
    def imbalance(self) -> float:
        """The total variation between the sources' class shares and those of the cautious labels."""
        shares = np.bincount(self.cautious.argmax(1), minlength=len(self.source_shares)) / len(self.cautious)
        return float(np.abs(shares - self.source_shares).sum() / 2)

    def joint(self, boldness: float) -> np.ndarray:
        return boldness * self.bold + (1 - boldness) * self.cautious

    def confidence(self, boldness: float) -> float:
        """Neighbours that disagree are a warning. But among many classes they always do, so it costs 0.1 at most."""
        alone = boldness * self.unsmoothed[0] + (1 - boldness) * self.unsmoothed[1]
        return float(max(self.joint(boldness).max(1).mean(), alone.max(1).mean() - 0.1))


class Committee:
    def __init__(self, views: Mapping[str, View], baseline: np.ndarray) -> None:
        """`baseline` holds the source-only model's probabilities for the target."""
        self._views, self._candidates = views, dict[tuple[str, str], list[Stage]]()
        with step("Fitting the candidates", len(views)) as advance:
            for name in views:
                self._fit_candidates(name)
                advance(1)
        task = views["shared"].task
        in_target = task.domain[len(task.y) :]
        said = {key: run(stages, views[key[0]].task.target, in_target) for key, stages in self._candidates.items()}
        bold, cautious = (np.mean([said[key] for key in group], 0) for group in (_BOLD, _CAUTIOUS))

        self._near = Neighbourhood({name: views[name] for name in ("unit", "per-domain")})
        self._shares = (_BOLD_SMOOTHING, _CAUTIOUS_SMOOTHING) if self._near.count > 1 else (0.0, 0.0)
        groups = list(zip((bold, (cautious + baseline) / 2), self._shares, strict=True))
        self._spread = [share * self._near.spread(own, share) for own, share in groups]
        bold, cautious = (
            self._near.vote(spread) + (1 - share) * own
            for spread, (own, share) in zip(self._spread, groups, strict=True)
        )
        self.opinions = Opinions(
            bold, cautious, (groups[0][0], groups[1][0]), np.bincount(task.y, minlength=task.n_classes) / len(task.y)
        )

    def _fit_candidates(self, name: str) -> None:
        task = self._views[name].task
        if name == "shared" and task is self._views["unit"].task:  # That view fell back to this one.
            self._candidates |= {(name, kind): self._candidates["unit", kind] for kind in ("aligned", "graph")}
            return
        landmarks = int(np.clip(3 * task.n_classes, 500, 2048))
        meda = MEDA(manifold=False, mu=0.5, n_rounds=6, solver="landmarks", n_landmarks=landmarks)
        _, space, aligned, graph = meda.solutions(task)  # One graph and one factorisation give both.
        self._candidates |= {(name, "aligned"): space + aligned, (name, "graph"): space + graph}
        if (name, "manifold") in _BOLD:
            if manifold := fit_manifold(task, None, []):
                _, space, aligned, _ = meda.solutions(after(manifold, task))
            self._candidates[name, "manifold"] = manifold + space + aligned
        if (name, "logistic") in _BOLD:
            spread = unit_spread(task.X)
            logits = logistic_path(spread(task.source, task.y), task.y, task.n_classes, [10.0])
            self._candidates[name, "logistic"] = [spread, *logits, Softmax()]

    def as_stage(self, boldness: float, root: list[Stage], baseline: list[Stage]) -> Stage:
        """What gives `opinions.joint` for the target's rows, and extends it to new ones."""
        bold, cautious = boldness * (1 - self._shares[0]), (1 - boldness) * (1 - self._shares[1]) / 2
        parts: dict[str, list[tuple[list[Stage], float]]] = defaultdict(list)
        for group, weight in ((_BOLD, bold), (_CAUTIOUS, cautious)):
            for key in group if weight > 1e-3 else ():
                parts[key[0]].append((self._candidates[key], weight / len(group)))
        if any(self._shares):
            for name, voter in self._near.voters(boldness * self._spread[0] + (1 - boldness) * self._spread[1]).items():
                parts[name].append((voter, 1.0))
        views = [
            [*self._views[name].stages, WeightedSum(*map(list, zip(*own, strict=True)))] for name, own in parts.items()
        ]
        return WeightedSum([baseline, [*root, WeightedSum(views, [1.0] * len(views))]], [cautious, 1.0])
