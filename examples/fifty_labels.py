"""Mend a concept shift with fifty target labels, which wherry picks in two rounds.

In the new factory, the same readings mean another outcome. Its readings look like the old factory's, so no method can
see that without labels, and the first estimate is far too high.

On the command line, `--ask 25` writes to_label.csv for a person to fill in, and `--labels` reads it back.
"""

from pathlib import Path

import numpy as np

import wherry

FOLDER = Path("example-fifty-labels")
rng = np.random.default_rng(0)


def factory(sensor_weights):
    readings = rng.normal(size=(1000, len(sensor_weights)))
    wear = readings @ sensor_weights + rng.normal(scale=0.3, size=len(readings))
    return readings, np.where(wear > 0, "faulty", "sound")


source = factory(sensor_weights=[1, 1, 0, 0])
target, truth = factory(sensor_weights=[1, -1, 0.5, 0])


def show(result, labels):
    is_unlabelled = ~np.isin(result.ids, list(labels))
    accuracy = np.mean(result.labels[is_unlabelled] == truth[is_unlabelled])
    print(f"Accuracy with {len(labels)} labels: {accuracy:.0%} (estimated: {result.estimated_accuracy:.0%})")


labels = {}
result = wherry.label(source, target)
show(result, labels)
for _ in range(2):
    for sample in result.ask(25):
        labels[sample] = truth[sample]  # Here a person would look at the sample.
    result = wherry.label(source, target, target_labels=labels)
    show(result, labels)

result.save(FOLDER)
print(f"Report: {FOLDER / 'report.html'}")
