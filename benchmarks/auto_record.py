"""What every candidate of `auto` says on each task, kept so that constants can be tried without fitting again."""

import pickle
from dataclasses import dataclass, replace
from unittest.mock import patch

import numpy as np
from auto_tasks import Case, cases

from wherry import AutoAdapt, label
from wherry.auto.candidates import Logistic
from wherry.auto.combiner import Evidence
from wherry.auto.constants import COMBINER
from wherry.auto.ensemble import Ensemble
from wherry.auto.screening import screen
from wherry.auto.transfer import Transfer, measure_transfer
from wherry.data.classes import encode
from wherry.shallow.stages import run
from wherry.workflow.inputs import Inputs

HALF_AND_HALF = replace(COMBINER, separation_bias=0, separation_slope=0, evenness_bias=100)


@dataclass(eq=False)
class Run:
    case: Case
    evidence: Evidence
    transfer: Transfer
    y_true: np.ndarray  # In the order of the evidence. It only ever scores.


class Recorded(Exception):
    pass


@dataclass(eq=False, repr=False, kw_only=True)
class Recorder(AutoAdapt):
    def _learn(self, task):
        screening = screen(task)
        adapts = screening.reason_not_to_adapt is None
        with patch("wherry.auto.combiner._DECISIVE_TREE_GAINS", (100, 101)):
            evidence = Ensemble(screening.encodings, [], adapts=adapts, constants=HALF_AND_HALF).evidence
        raise Recorded(evidence, measure_transfer(screening), task.target, self._class_names)


def record(case, trial):
    try:
        label(trial.sources, replace(trial.target, y=None), method=Recorder())
    except Recorded as recorded:
        evidence, transfer, shuffled, classes = recorded.args
    inputs = Inputs()
    inputs.settle([*trial.sources, trial.target], AutoAdapt(), None)
    rows = inputs.rows(trial.target).X
    rows = (rows.toarray() if hasattr(rows, "toarray") else rows).astype(shuffled.dtype)
    y_true = np.empty(len(rows), int)
    y_true[content_order(shuffled)] = encode(np.asarray(trial.target.y), classes)[content_order(rows)]
    return Run(case, evidence, transfer, y_true)


def content_order(X):
    return sorted(range(len(X)), key=lambda row: X[row].tobytes())


def remembering(fit):
    """The linear candidate does not depend on the target, so it is fitted once for all draws of a task."""
    known = {}

    def remembered(self, encodings, folds):
        task = encodings.task
        if self.scaling != "shared":
            return fit(self, encodings, folds)
        key = hash((task.source.tobytes(), task.y.tobytes()))
        if key not in known:
            known[key] = fit(self, encodings, folds)
        return replace(known[key], target=run(known[key].stages, task.target, task.domain[len(task.y) :]))

    return remembered


def recorded(folder, name):
    """The suite's runs, from the folder if they are there."""
    path = folder / f"{name}.pickle"
    if not path.exists():
        with patch.object(Logistic, "fit", remembering(Logistic.fit)):
            path.write_bytes(pickle.dumps([record(case, trial) for case, trial in cases(name)]))
    runs = pickle.loads(path.read_bytes())
    for own in runs:
        vars(own.evidence).pop("alignment", None)  # Cached when it was recorded, perhaps by other code.
    return runs
