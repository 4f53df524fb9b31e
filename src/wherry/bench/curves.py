"""The picture of a benchmark with target labels: accuracy against their number."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wherry.bench.columns import ASKED, RANDOM
from wherry.bench.runner import Scores
from wherry.storage.files import replacing

CURVES_FILE = "learning_curves.png"


def learning_curves(results: Sequence[Scores]) -> dict[str, dict[int, float]]:
    """For each way to use labels, the mean accuracy over the suites by the number of labels."""
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for column in results[0].columns:
        if column.use_of_labels:
            accuracy = float(np.mean([scores.accuracies[column.title].mean() for scores in results]))
            if column.n_labels:
                uses = [column.use_of_labels]
            else:
                uses = [ASKED, RANDOM]
            for use in uses:
                if use in (ASKED, RANDOM):
                    name = f"{column.method_title}, {use}"
                else:
                    name = use
                curves[name][column.n_labels] = accuracy
    return dict(curves)


def write_curves(results: Sequence[Scores], folder: Path) -> None:
    from matplotlib.figure import Figure

    curves = learning_curves(results)
    counts = sorted({count for curve in curves.values() for count in curve})
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        is_baseline = 0 not in curve
        axes.plot(list(curve), list(curve.values()), "s--" if is_baseline else "o-", label=name, markersize=4)
    axes.set_xscale("symlog", linthresh=counts[1], linscale=0.5)
    axes.set_xticks(counts, list(map(str, counts)))
    axes.set_xticks([], minor=True)
    if len(results) == 1:
        scope = results[0].suite
    else:
        scope = f"Mean of {len(results)} suites"
    axes.set(xlabel="Target labels", ylabel="Accuracy on the other rows (%)")
    axes.set_title(scope, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    with replacing(folder / CURVES_FILE) as (draft,):
        figure.savefig(draft, format="png", dpi=110)
