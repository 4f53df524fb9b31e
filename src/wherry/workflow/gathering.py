"""Reading a run's sources and target, and parting the target from its labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.data.classes import MISSING, UNKNOWN, are_fillers, encode, find_classes
from wherry.data.domain import Domain
from wherry.data.given import is_pair
from wherry.data.reader import Reader
from wherry.data.table_typed import is_frame
from wherry.workflow.given_labels import GivenLabels, LabelRequest
from wherry.workflow.input_checks import Check, check_columns
from wherry.workflow.leaks import same_place, seen_rows, shared_rows

_MIN_ROWS_OF_ONE_LABEL = 20  # From here on, a target with the same label in every row is remarkable.


@dataclass(frozen=True, eq=False)
class Gathered:
    sources: list[Domain]  # Labelled rows only; `y` holds positions in `classes`.
    target: Domain  # Without labels.
    classes: np.ndarray
    y_true: np.ndarray | None  # The target's own labels as `encode` gives them. They only ever score a result.
    unlabelled: int  # Source rows that were left out.
    checks: list[Check]
    given: GivenLabels | None  # Target labels to learn from. Their rows have no answer.


def gather(sources: Any, target: Any, reader: Reader, request: LabelRequest | None = None) -> Gathered:
    named = _named(sources)
    others = [(name, given) for name, given in named if not same_place(given, target)]
    if others and len(others) < len(named):
        reader.notes.append(f"{target} is the target, so it is left out of the sources.")
    settings = reader.settings
    if settings.target_domain is not None and target is not None:
        raise InputError("The target is given twice. Use --target or --target-domain, not both.")
    if settings.target_domain is None and target is None:
        raise InputError("There is no target. Give --target, or --domain-column with --target-domain.")
    read, new = reader.read_together(others or named, target)
    if not read:
        raise InputError("There is no source. Give at least one file, folder or pair (X, y) with labels.")
    apart = []
    if others:
        apart = _without(new, read, reader.notes)
    if apart:
        read = apart
    elif new.y is not None:
        reader.notes.append("The target is the only source, so no accuracy is measured: it would be too high.")
        new = replace(new, y=None)

    classes = find_classes(read, reader.notes, are_declared=reader.has_declared_classes)
    coded = [replace(source, y=encode(source.y, classes)) for source in read if source.y is not None]
    labelled = [source.take(source.y >= 0) for source in coded if source.y is not None]
    unlabelled = sum(map(len, read)) - sum(map(len, labelled))
    if unlabelled:
        reader.notes.append(f"Source rows left out for having no label: {unlabelled:,}.")
    if reader.schema and len({domain.categories is None for domain in (*labelled, new)}) > 1:
        reader.notes.append("Only some domains are tables with names, so columns are matched by position.")
    given = None
    if request:
        given = request.read(new, classes, reader)
    if given and new.y is not None:
        unlearnt = new.y.astype(object)
        unlearnt[given.rows] = None
        new = replace(new, y=unlearnt)
    y_true = _true_labels(new, labelled, given.classes if given else classes, reader.notes)
    new = replace(new, y=None)
    return Gathered(labelled, new, classes, y_true, unlabelled, check_columns(labelled, new, reader.schema), given)


def _without(target: Domain, sources: list[Domain], notes: list[str]) -> list[Domain]:
    shared = shared_rows(sources, target)
    apart = [source.take(~rows) for source, rows in zip(sources, shared, strict=True) if not rows.all()]
    count = sum(rows.sum() for rows in shared)
    if apart and count:
        notes.append(f"Samples of the target that were also among the sources, and are left out of those: {count:,}.")
    return apart


def _named(sources: Any) -> list[tuple[str, Any]]:
    if isinstance(sources, Mapping):
        return [(str(name), given) for name, given in sources.items()]
    is_one = not isinstance(sources, list | tuple) or is_pair(sources) or is_frame(sources)
    if is_one:
        several = [sources]
    else:
        several = sources
    return [(f"source {number}", given) for number, given in enumerate(several, 1)]


def _true_labels(target: Domain, sources: list[Domain], classes: np.ndarray, notes: list[str]) -> np.ndarray | None:
    """The real labels of the target's rows that the fit does not see labelled."""
    if target.y is None:
        return None
    y_true = encode(target.y, classes)
    is_filler = are_fillers(target.y) & (y_true >= 0)
    if is_filler.any():
        fillers = listed(dict.fromkeys(target.y[is_filler].tolist()))
        notes.append(f"Rows of {target.name} that are not scored, since {fillers} is no label: {is_filler.sum():,}.")
        y_true[is_filler] = MISSING
    is_scored = (y_true >= 0).any()
    unknown_labels = dict.fromkeys(target.y[y_true == UNKNOWN].tolist())
    # A target's subfolders need not be classes.
    if unknown_labels and (is_scored or not target.is_images):
        if is_scored:
            outcome = "They count as wrong in the accuracy."
        else:
            outcome = "So no accuracy is measured."
        notes.append(f"{target.name} has labels that no source has: {listed(unknown_labels)}. {outcome}")
    if not is_scored:
        return None
    if len(y_true) >= _MIN_ROWS_OF_ONE_LABEL and (y_true == y_true[0]).all():
        notes.append(
            f"Every row of {target.name} has the label {listed(target.y[:1])}. "
            "If that only fills the column, the measured accuracy means nothing."
        )
    is_seen = seen_rows(sources, target) & (y_true != MISSING)
    if is_seen.any():
        notes.append(
            f"Rows of {target.name} that a source holds too, and that are left out of the score: {is_seen.sum():,}."
        )
        y_true[is_seen] = MISSING
    if (y_true >= 0).any():
        return y_true
    return None
