"""A run's outcome in a few sentences, for the terminal and the top of the report."""

from typing import Any

from wherry.core.errors import listed
from wherry.core.wording import for_reader

Summary = dict[str, Any]

_BLIND_SPOT = (
    "No estimate without labels can see that the same features now mean another class. "
    "To find out, label 50 samples: --ask 50 picks them."
)
_ONLY_SCORED = "The labels inside the target only score the result. To learn from some, give them with --labels."


def outcome(summary: Summary) -> list[str]:
    """How good the labels are, and what adaptation changed."""
    lines = []
    is_learnt = "target_labels" in summary
    if is_learnt:
        lines += _after_learning(summary)
    elif "estimated_accuracy" in summary:
        lines.append(f"Estimated accuracy: {_figure(summary, 'estimated_accuracy', 0)}, judged without target labels.")
        lines += _comparisons(summary)
    if "accuracy" in summary:
        scored = f"{summary['scored_rows']:,} labelled samples"
        if is_learnt:
            scored += " that were not learnt from"
        lines.append(f"Measured accuracy: {_figure(summary, 'accuracy', 1)}, on {scored}.")
    copies = [name for check in summary["checks"] if check["kind"] == "label-copy" for name in check["columns"]]
    if lines and copies:
        lines.append(f"That holds only if the label did not go into {listed(copies)}.")
    if not lines:
        lines.append("This method gives no estimate of its accuracy. Label some target samples, or use auto.")
    changed = summary["diagnostics"].get("changed_share")
    if changed is not None:
        lines.append(f"Adaptation changed {changed:.0%} of the labels. {summary['diagnostics']['approach']}")
    if "estimated_accuracy" in summary and not is_learnt:
        lines.append(for_reader(_ONLY_SCORED if "accuracy" in summary else _BLIND_SPOT))
    return lines


def _after_learning(summary: Summary) -> list[str]:
    learnt = summary["target_labels"]
    commonest = summary["estimated_commonest_class"]
    count = f"{learnt['rows']:,} target label{'s' if learnt['rows'] > 1 else ''}"
    lines = [
        f"Estimated accuracy: {_figure(summary, 'estimated_accuracy', 0)} on the samples without a given label, "
        f"judged by {count}, each left out in turn.",
        f"By the same estimate, always naming {listed([commonest['class']])} gives {commonest['accuracy']:.0%}.",
        f"Before learning, the model agreed with {learnt['foreseen']:,} of the {count}. "
        f"Learning changed {learnt['changed_share']:.0%} of the other labels.",
    ]
    if learnt["new_classes"]:
        lines.append(f"New classes, which no source has, were learnt: {listed(learnt['new_classes'])}.")
    return lines


def _comparisons(summary: Summary) -> list[str]:
    commonest = summary["estimated_commonest_class"]
    lines = [
        f"By the same estimate, no adaptation gives {summary['estimated_unadapted_accuracy']:.0%}, "
        f"and always naming {listed([commonest['class']])} {commonest['accuracy']:.0%}."
    ]
    if summary["estimated_new_class_share"]:
        lines.append(f"That allows for {summary['estimated_new_class_share']:.0%} of samples that seem of a new class.")
    return lines


def column_kinds(summary: Summary) -> list[str]:
    """One line for each kind of column that the tables have."""
    by_kind: dict[str, list[str]] = {}
    for name, kind in summary["columns"].items():
        by_kind.setdefault(kind, []).append(name)
    return [f"Columns of kind {kind}: {listed(names)}" for kind, names in by_kind.items()]


def checks(summary: Summary) -> list[str]:
    """What the user should look into."""
    lines = [f"The source {s['name']} was left out: {s['left_out']}." for s in summary["sources"] if s.get("left_out")]
    if "accuracy" in summary and "estimated_accuracy" in summary:
        lows, highs = zip(summary["accuracy_interval"], summary["estimated_accuracy_interval"], strict=True)
        if max(lows) > min(highs):
            lines.append(
                "The estimate misses the measured accuracy. Trust the measurement, if its samples are typical."
            )
    return [*lines, *summary.get("doubts", [])]


def _figure(summary: Summary, name: str, digits: int) -> str:
    low, high = summary[f"{name}_interval"]
    return f"{summary[name]:.{digits}%} (likely {low:.0%} to {high:.0%})"
