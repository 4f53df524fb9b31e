"""A suite's scores as a table, beside the published ones."""

from statistics import fmean

from wherry.bench.runner import Scores


def as_text(scores: Scores) -> str:
    columns = [["Task", *scores.tasks, "Mean"]]
    for method, accuracies in scores.accuracies.items():
        columns.append([method, *(f"{value:.1f}" for value in (*accuracies, fmean(accuracies)))])
        if published := scores.suite.published.get(method):
            cells = [f"{value:.1f}" for value in published] if len(published) > 1 else [""] * len(scores.tasks)
            columns.append(["published", *cells, f"{fmean(published):.1f}"])
    widths = [max(map(len, column)) for column in columns]
    lines = [
        "  ".join([first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))])
        for first, *rest in zip(*columns, strict=True)
    ]
    return "\n".join([*lines, scores.suite.remark]).rstrip()
