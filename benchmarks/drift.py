"""How often `model.check` names a damaged column among 200 rows, and how often fresh rows raise an alarm.

    WHERRY_DATA=... python benchmarks/drift.py [FOLDER]

Each task of the 12 tables gives one model. A random part of its target is held back, and all trials draw from that.
FOLDER keeps the models for the next run. The check's limits are conventional ones, and none is fitted here.
"""

import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
from measure import store

import wherry
from wherry.assess.cells import Cells
from wherry.assess.column_shift import ColumnShift
from wherry.bench.table_suites import TABLES, task_tables
from wherry.data.reader import Reader
from wherry.workflow.reliance import with_reliance

ROWS = 200
MIN_TARGET_ROWS = 90  # A task whose target would keep fewer is left out.
HELD_BACK = 1000  # Or half of the target, but at least ROWS.
FRESH_TRIALS = 20
MIN_RELIANCE = 0.01  # From here on the model leans on a column, as its warnings put it.
FACTORS = (0.001, 0.01, 0.1, 1 / 2.54, 2.2, 10, 100, 1000)
MAX_CODES = 12  # A column of whole numbers with so few values can be recoded too.


def models(folder):
    """Each task's suite, its model, and the target's rows that the model did not see."""
    for listed_suite in TABLES:
        suite, domains = listed_suite.opened(store())
        for task in suite.tasks:
            table = domains[task[1]]
            sources, _ = task_tables(table, task)
            target = table.filter(pa.compute.equal(table["domain"], task[1])).drop_columns(["domain", "label"])
            order = np.random.default_rng(0).permutation(len(target))
            n_fresh = int(np.clip(len(target) // 2, ROWS, HELD_BACK))
            if len(target) - n_fresh < MIN_TARGET_ROWS:
                print(f"Left out, with {len(target)} rows: {suite.name} {task[1]}")
                continue
            path = folder / f"{suite.name}-{task[1]}.safetensors"
            if not path.exists():
                wherry.label(sources, target.take(order[n_fresh:][:2000])).model.save(path)
            model = wherry.load(path)
            yield suite.name, model, Reader(schema=model.inputs.schema).read(target.take(order[:n_fresh]), "fresh")


def damages(column, rng):
    """Each way to break this column, with the broken column."""
    is_number = column.dtype != object
    filled = column[~np.isnan(column)] if is_number else column[column != ""]
    if not len(filled):
        return
    yield "emptied", np.full(len(column), np.nan if is_number else "", column.dtype)
    yield "stuck", np.full(len(column), rng.choice(filled), column.dtype)
    if not is_number:
        yield "recoded", np.array([value and f"code {value}" for value in column], object)
        return
    yield "rescaled", column * rng.choice(FACTORS)
    if len(np.unique(filled)) <= MAX_CODES and not (filled % 1).any():
        yield "recoded", column + 1


def reliances(model, cells):
    sample = cells.sample(ROWS)
    probes = [ColumnShift("", position, "distribution", 0) for position in range(cells.width)]
    return [with_reliance([probe], sample, model.estimator, model.inputs)[0].reliance for probe in probes]


def run(folder):
    alarms = defaultdict(list)
    trials = []
    rng = np.random.default_rng(0)
    for suite, model, fresh in models(folder):
        cells = Cells.of(fresh)
        # Small targets have few different draws.
        for _ in range(FRESH_TRIALS if len(cells) > 2 * ROWS else 1):
            batch = cells.take(rng.permutation(len(cells))[:ROWS])
            alarms[suite].append(model.check(batch.to_domain()).drifted)
        names = cells.names(model.inputs.schema)
        for position, reliance in enumerate(reliances(model, cells)):
            rows = rng.permutation(len(cells))[:ROWS]
            column = cells.column(position)[rows]
            for damage, broken in damages(column, rng):
                if np.array_equal(column, broken, equal_nan=column.dtype != object):
                    continue
                batch = cells.take(rows)
                batch.column(position)[:] = broken
                drift = model.check(batch.to_domain())
                is_named = names[position] in drift.columns
                trials.append((suite, damage, reliance >= MIN_RELIANCE, is_named, is_named and drift.cause == "feed"))
    return alarms, trials


def line(title, trials):
    leant_on = [trial for trial in trials if trial[2]]
    figures = [
        f"{np.mean([trial[field] for trial in group]):7.1%} of {len(group):<5}" if group else " " * 16
        for group, field in ((leant_on, 3), (trials, 3), (leant_on, 4))
    ]
    return f"{title:22}{''.join(figures)}"


def main(folder):
    warnings.simplefilter("ignore", wherry.InputWarning)
    alarms, trials = run(folder)
    print(f"{'':22}{'Named, leant on':16}{'Named, any':16}{'Called a fault':16}False alarms")
    for suite, raised in alarms.items():
        print(f"{line(suite, [trial for trial in trials if trial[0] == suite])}{sum(raised)} of {len(raised)}")
    for damage in ("rescaled", "stuck", "emptied", "recoded"):
        print(line(damage, [trial for trial in trials if trial[1] == damage]))
    raised = np.concatenate(list(alarms.values()))
    print(f"{line('all', trials)}{raised.sum()} of {len(raised)} ({raised.mean():.1%})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
