"""Findings about the columns that can make a run's labels or its accuracy wrong."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from wherry.core.errors import listed
from wherry.data.domain import Domain
from wherry.data.schema import Schema
from wherry.data.table_imputer import common_values
from wherry.workflow.leaks import label_copies

_MAX_UNSEEN_SHARE = 0.25  # Of a category's cells, with values that the other domains lack.
_MAX_CODES = 20  # Among more values, such as towns, new ones are to be expected.
_MAX_SWAPPED_COLUMNS = 500
_MIN_SWAP_GAIN = 0.5  # In standard deviations: how much nearer a column must be to another than to its own.


@dataclass(frozen=True)
class Check:
    kind: str
    columns: list[str]
    message: str


def check_columns(sources: Sequence[Domain], target: Domain, schema: Schema | None) -> list[Check]:
    if schema is None:
        return []
    return [*_label_copies(sources, schema), *_codings(sources, target, schema), *_positions(sources, target, schema)]


def _label_copies(sources: Sequence[Domain], schema: Schema) -> Iterator[Check]:
    copies = label_copies(sources, [*schema.numbers, *schema.categories])
    if copies:
        message = (
            f"Features with exactly one value for each class: {listed(copies)}. "
            "If they were made from the label, no accuracy here holds: leave them out with --ignore-column."
        )
        yield Check("label-copy", copies, message)


def _codings(sources: Sequence[Domain], target: Domain, schema: Schema) -> Iterator[Check]:
    """A category that the target spells in its own way, or that one source does, such as F for female."""
    tables = [domain for domain in (*sources, target) if domain.categories is not None]
    for index, name in enumerate(schema.categories):
        columns = [np.asarray(table.categories)[:, index] for table in tables]
        columns = [column[column != ""] for column in columns]
        values = [set(column) for column in columns]
        for own in reversed(range(len(tables))):
            others = [other for other in range(len(tables)) if other != own and values[other]]
            unseen = values[own].difference(*(values[other] for other in others))
            if not others or not unseen:
                continue
            is_unseen = np.array([value in unseen for value in columns[own]])
            is_coded = tables[own] is target and len(values[own]) <= _MAX_CODES
            is_apart = is_unseen.all() or (is_coded and is_unseen.mean() > _MAX_UNSEEN_SHARE)
            own_coding = []
            if is_apart:
                own_coding = common_values(columns[own])
            if not unseen.intersection(own_coding):
                continue
            their_coding = common_values(np.concatenate([columns[other] for other in others]))
            message = (
                f"The column {name!r} holds {listed(own_coding, 5)} in {tables[own].name}, but "
                f"{listed(their_coding, 5) or 'other values'} elsewhere. If these mean the same, spell them alike."
            )
            yield Check("category-coding", [name], message)
            break


def _positions(sources: Sequence[Domain], target: Domain, schema: Schema) -> Iterator[Check]:
    """An array has no names, so a table beside it must have its columns in the same order."""
    domains = [*sources, target]
    arrays = [own.X for own in domains if own.categories is None and isinstance(own.X, np.ndarray) and own.X.ndim == 2]
    tables = [own.X for own in domains if own.categories is not None]
    if not arrays or not tables or not arrays[0].shape[1] == tables[-1].shape[1] <= _MAX_SWAPPED_COLUMNS:
        return
    array = arrays[-1]
    if array.shape[1] != arrays[0].shape[1]:
        array = arrays[0]
    distances = _column_distances(tables[-1], array)
    columns, partners = linear_sum_assignment(distances)
    nearest = distances[columns, partners]
    is_swapped = distances.diagonal() > 2 * nearest + _MIN_SWAP_GAIN
    if is_swapped.sum() > 1:
        names = [schema.numbers[column] for column in np.flatnonzero(is_swapped)]
        message = (
            f"The columns were matched by position, since an array has no names, and {listed(names)} look swapped. "
            "Put them in the array's order, or give all domains as tables."
        )
        yield Check("column-order", names, message)


def _column_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Between each column of A and each of B: the mean distance of their deciles, in standard deviations."""
    deciles = np.linspace(0.1, 0.9, 9)
    a = np.nanquantile(A, deciles, axis=0)[:, :, None]
    b = np.nanquantile(B, deciles, axis=0)[:, None, :]
    scale = (np.nanstd(A, 0)[:, None] + np.nanstd(B, 0)) / 2
    return np.asarray(np.abs(a - b).mean(0) / np.maximum(scale, 1e-12))
