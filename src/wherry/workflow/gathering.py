"""Reading a run's sources and target, and parting the target from its labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.data.classes import UNKNOWN, encode, find_classes
from wherry.data.domain import Domain
from wherry.data.reader import Reader, called, is_pair
from wherry.workflow.leaks import label_copies, same_place, shared_rows


@dataclass(frozen=True, eq=False)
class Gathered:
    sources: list[Domain]  # Labelled rows only; `y` holds positions in `classes`.
    target: Domain  # Without labels.
    classes: np.ndarray
    answers: np.ndarray | None  # The target's own labels as `encode` gives them. They only ever score a result.
    unlabelled: int  # Source rows that were left out.


def gather(sources: Any, target: Any, reader: Reader) -> Gathered:
    named = _named(sources)
    others = [(name, given) for name, given in named if not same_place(given, target)]
    if others and len(others) < len(named):
        reader.notes.append(f"{target} is the target, so it is left out of the sources.")
    read = [domain for name, given in others or named for domain in reader.read_source(given, name).values()]
    if (wanted := reader.settings.target_domain) is not None:
        if target is not None:
            raise InputError("The target is given twice. Use --target or --target-domain, not both.")
        chosen = called(wanted, read)
        if len(chosen) != 1:
            raise InputError(f"{wanted!r} must be exactly one of the domains: {listed(d.name for d in read)}.")
        new, read = chosen[0], [domain for domain in read if domain is not chosen[0]]
    elif target is None:
        raise InputError("There is no target. Give --target, or --domain-column with --target-domain.")
    else:
        new = reader.read(target, "the target")
    if not read:
        raise InputError("There is no source. Give at least one file, folder or pair (X, y) with labels.")
    reader.require_named_columns()
    if apart := _without(new, read, reader.notes) if others else []:
        read = apart
    elif new.y is not None:
        reader.notes.append("The target is the only source, so no accuracy is measured: it would be too high.")
        new = replace(new, y=None)

    classes = find_classes(read, reader.notes)
    coded = [replace(source, y=encode(source.y, classes)) for source in read if source.y is not None]
    labelled = [source.take(source.y >= 0) for source in coded if source.y is not None]
    if unlabelled := sum(map(len, read)) - sum(map(len, labelled)):
        reader.notes.append(f"Source rows left out for having no label: {unlabelled:,}.")
    if reader.layout and (copies := label_copies(labelled, [*reader.layout.features, *reader.layout.categories])):
        reader.notes.append(
            f"Features with exactly one value for each class: {listed(copies)}. "
            "If they were made from the label, leave them out with --ignore-column."
        )
    return Gathered(labelled, replace(new, y=None), classes, _answers(new, classes, reader.notes), unlabelled)


def _without(target: Domain, sources: list[Domain], notes: list[str]) -> list[Domain]:
    shared = shared_rows(sources, target)
    apart = [source.take(~rows) for source, rows in zip(sources, shared, strict=True) if not rows.all()]
    if apart and (count := sum(rows.sum() for rows in shared)):
        notes.append(f"Samples of the target that were also among the sources, and are left out of those: {count:,}.")
    return apart


def _named(sources: Any) -> list[tuple[str, Any]]:
    if isinstance(sources, Mapping):
        return [(str(name), given) for name, given in sources.items()]
    several = sources if isinstance(sources, list | tuple) and not is_pair(sources) else [sources]
    return [(f"source {number}", given) for number, given in enumerate(several, 1)]


def _answers(target: Domain, classes: np.ndarray, notes: list[str]) -> np.ndarray | None:
    if target.y is None:
        return None
    answers = encode(target.y, classes)
    is_scored = (answers >= 0).any()
    # A target's subfolders need not be classes.
    if (strange := dict.fromkeys(target.y[answers == UNKNOWN].tolist())) and (is_scored or not target.is_images):
        outcome = "They count as wrong in the accuracy." if is_scored else "So no accuracy is measured."
        notes.append(f"{target.name} has labels that no source has: {listed(strange)}. {outcome}")
    return answers if is_scored else None
