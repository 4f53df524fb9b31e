"""Which column of a table is the label, the id, the domain or a feature."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.core.errors import InputError, listed
from wherry.core.table_settings import TableSettings
from wherry.data.classes import class_key, loose_key
from wherry.data.domain import Domain
from wherry.data.table_files import Table, is_text, name_key
from wherry.data.table_ids import id_columns, is_distinct, names_rows
from wherry.data.table_numbers import feature_matrix, holds_words


@dataclass(frozen=True)
class Layout:
    """The columns of the first table, which every later one has to match."""

    features: list[str]  # Numeric ones.
    categories: list[str]
    ids: list[str]  # Those that only name rows, the most telling first.


def find_layout(table: Table, settings: TableSettings) -> Layout:
    free = _free_columns(table, settings)
    chosen = [require_column(table, name, "--category-column") for name in settings.category_column]
    ids = id_columns(table, [position for position in free if position not in chosen])
    worded = [p for p in free if p not in ids and p not in chosen and holds_words(table.columns[p])]
    ids += [position for position in worded if names_rows(table.columns[position])]
    categories = sorted({*chosen, *worded} - set(ids))
    features = [position for position in free if position not in ids and position not in categories]
    if not features and not categories:
        raise InputError(
            f"{table.name} has no feature columns, only {listed(table.header)}. Check --separator. "
            "If it is a list of images, give it the suffix .txt."
        )
    return Layout(*([table.header[position] for position in part] for part in (features, categories, ids)))


def to_domain(table: Table, layout: Layout, settings: TableSettings) -> Domain:
    free, wanted = _free_columns(table, settings), [*layout.features, *layout.categories]
    features = [position for name in wanted if (position := find_column(table, name)) is not None]
    others = sorted(set(free) - set(features))
    known = set(map(name_key, layout.ids))
    ids = id_columns(table, others, known)
    missing = [name for name in wanted if find_column(table, name) is None]
    if (extra := [table.header[position] for position in others if position not in ids]) or missing:
        faults = [f"{verb} {listed(names)}" for verb, names in (("lacks", missing), ("adds", extra)) if names]
        raise InputError(
            f"The columns of {table.name} do not match the sources' features: it {' and '.join(faults)}. "
            "Give all tables the same header, or leave a column out with --ignore-column."
        )
    label, named_id = find_column(table, settings.label_column), find_column(table, settings.id_column)
    id_position = named_id if named_id is not None else next((p for p in ids if is_distinct(table.columns[p])), None)
    return Domain(
        table.name,
        feature_matrix(table, features[: len(layout.features)], settings.decimal),
        None if label is None else _cells(table.columns[label]),
        None if id_position is None else _cells(_trimmed(table.columns[id_position])),
        categories=_categories(table, features[len(layout.features) :]),
    )


def _categories(table: Table, positions: list[int]) -> np.ndarray:
    """Spellings that differ in letter case or outer spaces are one category, and so are all empty cells."""
    found = np.empty((len(table.rows), len(positions)), object)
    for index, position in enumerate(positions):
        cells = table.columns[position].to_pylist()
        keys = {cell: loose_key(cell) for cell in set(cells) if cell == cell}
        found[:, index] = [keys.get(cell, "") for cell in cells]
    return found


def split_domains(table: Table, whole: Domain, settings: TableSettings) -> dict[str, Domain]:
    """The parts of `whole`, by their value in the domain column."""
    position = require_column(table, settings.domain_column, "--domain-column")
    values = pc.utf8_trim_whitespace(table.columns[position].cast(pa.string())).fill_null("").to_numpy()
    if (values == "").any():
        raise InputError(f"{table.place(int((values == '').argmax()), position)} is empty. Give every row a domain.")
    key_of = {value: loose_key(value) for value in dict.fromkeys(values)}
    spellings = {key: value for value, key in reversed(key_of.items())}
    keys = np.array([key_of[value] for value in values])
    return {name: replace(whole.take(keys == key), name=name) for key, name in sorted(spellings.items())}


def find_column(table: Table, name: str | None) -> int | None:
    """By the exact name, or else by the only one that differs in case or spacing."""
    found = [] if name is None else table.positions.get(name_key(name), [])
    if len(found) > 1:
        found = [position for position in found if table.header[position] == name] or found
    if len(found) > 1:
        raise InputError(f"{table.name} has {len(found)} columns called {name!r}. Give each a name of its own.")
    return found[0] if found else None


def column_of(table: Table, labels: Any) -> str | None:
    """The column that these labels were taken from, as in the pair (frame, frame.species)."""
    position = find_column(table, getattr(labels, "name", None) or None)
    if position is None or list(map(class_key, _cells(table.columns[position]))) != list(map(class_key, labels)):
        return None
    return table.header[position]


def require_column(table: Table, name: str | None, option: str) -> int:
    if (position := find_column(table, name)) is None:
        raise InputError(
            f"{table.name} has no column {name!r}. Its header: {listed(table.header)}. Name another with {option}."
        )
    return position


def _free_columns(table: Table, settings: TableSettings) -> list[int]:
    taken = {find_column(table, name) for name in (settings.label_column, settings.id_column, settings.domain_column)}
    ignored = set(map(name_key, settings.ignore_column))
    return [p for p, name in enumerate(table.header) if p not in taken and name_key(name) not in ignored]


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim(column, " ") if is_text(column) else column


def _cells(column: pa.ChunkedArray) -> np.ndarray:
    """Python values, with whole floats as integers: a workbook stores every number as a float."""
    values = column.to_pylist()
    if pa.types.is_floating(column.type):
        values = [int(value) if value is not None and value.is_integer() else value for value in values]
    return np.fromiter(values, object, len(values))
