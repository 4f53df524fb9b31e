"""`auto` on the ten suites: accuracy, harm and the estimate, as shipped and with each suite left out of its constants.

    python benchmarks/auto_trust.py FOLDER [SUITE]...

The suites named are run, and kept in FOLDER; with none, what is there is judged. Target labels only score.
"""

import json
import sys
import warnings
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from measure import store
from scipy.optimize import minimize

from wherry import AutoAdapt, ImageSettings, SourceOnly, label
from wherry.auto.constants import FITTED
from wherry.bench.suites import SUITES, TEN
from wherry.bench.trials import Trial
from wherry.data.classes import encode
from wherry.numerics.calibration import calibration_error
from wherry.workflow.inputs import Inputs

GRID = np.linspace(0, 1, 11)


@dataclass(eq=False, repr=False, kw_only=True)
class Watched(AutoAdapt):
    """Keeps the two groups' opinions, and the target in the order that they are in."""

    def _learn(self, task):
        self.target_, self.opinions_ = task.target, None
        return super()._learn(task)

    def _boldness(self, opinions):
        self.opinions_ = opinions
        return super()._boldness(opinions)


def remembering(learn, known):
    """The source-only model does not depend on the target, so it is fitted once for each set of source rows."""

    def remembered(self, task):
        key = hash((task.source.tobytes(), task.y.tobytes()))
        if key not in known:
            known[key] = learn(self, task), dict(vars(self))
        vars(self).update(known[key][1])
        return known[key][0]

    return remembered


def measure(sources, target):
    plain, result = (label(sources, target, method=method) for method in ("source-only", Watched()))
    truth, model = encode(target.y, result.classes), result.model.estimator
    record = {
        "plain": plain.accuracy,
        "accuracy": result.accuracy,
        "estimate": result.estimated_accuracy,
        "interval": result.summary["estimated_accuracy_interval"],
        "calibration": calibration_error(result.confidence, result.probabilities.argmax(1) == truth),
        "rows": len(target),
        "left_out": [source["name"] for source in result.summary["sources"] if "left_out" in source],
    }
    if opinions := model.opinions_:
        rows = model.dense(result.model.inputs.rows(target).X).astype(model.target_.dtype)
        by_content = dict(zip(map(np.ndarray.tobytes, rows), truth, strict=True))
        truth = np.array([by_content[row.tobytes()] for row in model.target_[: len(opinions.bold)]])
        joints = [opinions.joint(boldness) for boldness in GRID]
        record |= {"gain": opinions.gain, "imbalance": opinions.imbalance}
        record["accuracies"] = [float(np.mean(joint.argmax(1) == truth)) for joint in joints]
        record["confidences"] = [opinions.confidence(boldness) for boldness in GRID]
    return record


def domains_of(suite):
    domains = suite.domains(store())
    if suite.backbone:
        inputs = Inputs(images=ImageSettings(backbone=suite.backbone))
        domains = {name: replace(domain, X=inputs.rows(domain).X) for name, domain in domains.items()}
    return domains


def run(suite):
    domains = domains_of(suite)
    for number, (names, name) in enumerate(suite.tasks):
        trial = Trial([domains[source] for source in names], domains[name], None)
        for kind, variant in [("as is", trial), *(("skewed", trial.skewed(seed)) for seed in range(5))]:
            yield {"suite": suite.name, "task": number, "kind": kind} | measure(variant.sources, variant.target)


def under(constants, record):
    """Accuracy and the joint confidence, had these constants been used."""
    boldness = constants.boldness(record["gain"], record["imbalance"])
    return [np.interp(boldness, GRID, record[name]) for name in ("accuracies", "confidences")]


def fit_constants(records):
    """Each suite counts the same, half of it as is and half skewed. A loss to source-only counts five times."""
    groups = [(r["suite"], r["kind"]) for r in records]
    weights, plain = np.array([1 / groups.count(group) for group in groups]), np.array([r["plain"] for r in records])

    def worth(constants):
        accuracy = np.array([under(constants, record)[0] for record in records])
        return weights @ (accuracy - 4 * (plain - 0.01 - accuracy).clip(0))

    gate = max(
        (replace(FITTED, steepness=s, burden=b) for s, b in product((30, 60), np.arange(0.1, 0.31, 0.04))), key=worth
    )
    accuracy, confidence = np.array([under(gate, record) for record in records]).T

    def errors(pair):
        return abs(accuracy - list(map(replace(gate, offset=pair[0], slope=pair[1]).estimate, confidence)))

    pair = minimize(lambda pair: weights @ errors(pair), [0.2, 1], method="Nelder-Mead", tol=0.01).x
    fitted, missed = replace(gate, offset=pair[0], slope=pair[1]), errors(pair)
    for width in np.arange(0.05, 1, 0.01):
        fitted = replace(fitted, width=width)
        margins = [fitted.margin(fitted.estimate(c), r["rows"]) for c, r in zip(confidence, records, strict=True)]
        if (
            min(np.mean((missed <= margins)[[r["kind"] == kind for r in records]]) for kind in ("as is", "skewed"))
            >= 0.88
        ):
            break
    return fitted


def left_out(records):
    """The records under constants fitted without their suite. Suites of the same images leave together."""
    found = []
    for family in dict.fromkeys(r["suite"][:4] for r in records):
        constants = fit_constants([r for r in records if r["suite"][:4] != family and "gain" in r])
        for record in (r for r in records if r["suite"][:4] == family):
            if "gain" in record:
                accuracy, confidence = under(constants, record)
                margin = constants.margin(estimate := constants.estimate(confidence), record["rows"])
                record = record | {
                    "accuracy": accuracy,
                    "estimate": estimate,
                    "interval": [estimate - margin, estimate + margin],
                }
            found.append(record | {"calibration": np.nan})
    return found


def table(title, records):
    print(f"\n{title}\n{'':24} source-only  auto  worst task  worst draw  estimate off  in interval  calibration")
    rows = []
    for suite in dict.fromkeys(r["suite"] for r in records):
        own = [r for r in records if r["suite"] == suite]
        plain, accuracy, estimate, task, calibration = (
            np.array([r[name] for r in own]) for name in ("plain", "accuracy", "estimate", "task", "calibration")
        )
        held = [r["interval"][0] <= r["accuracy"] <= r["interval"][1] for r in own]
        worst = min((accuracy - plain)[task == number].mean() for number in set(task))
        figures = plain.mean(), accuracy.mean(), worst, min(accuracy - plain), abs(estimate - accuracy).mean()
        rows.append([*figures, np.mean(held), calibration.mean()])
        print(f"{suite:24}", *(f"{100 * figure:11.1f}" for figure in rows[-1]))
    print(f"{'Mean':24}", *(f"{100 * figure:11.1f}" for figure in np.mean(rows, 0)))
    held = np.mean([r["interval"][0] <= r["accuracy"] <= r["interval"][1] for r in records])
    harmed = sum(r["accuracy"] < r["plain"] - 0.05 for r in records)
    print(f"Of {len(records)} runs, {held:.0%} are in their interval, and {harmed} lose more than 5 points.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    (folder := Path(sys.argv[1])).mkdir(exist_ok=True)
    for name in sys.argv[2:]:
        with patch.object(SourceOnly, "_learn", remembering(SourceOnly._learn, {})):
            (folder / f"{name}.json").write_text(json.dumps(list(run(SUITES[name]))))
    if len(sys.argv) == 2:
        records = [
            r for suite in TEN if (path := folder / f"{suite.name}.json").exists() for r in json.loads(path.read_text())
        ]
        print(fit_constants([record for record in records if "gain" in record]))
        for title, judged in (("As shipped", records), ("Each suite left out", left_out(records))):
            for kind in ("as is", "skewed"):
                table(f"{title}, {kind}", [record for record in judged if record["kind"] == kind])
