"""A table as a domain, by a schema."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wherry.core.errors import InputError, listed
from wherry.core.table_settings import TableSettings
from wherry.data import table_ids
from wherry.data.classes import category_key, class_key, loose_key
from wherry.data.domain import Domain
from wherry.data.image_files import find_root
from wherry.data.inference import ONLY_IN_TARGET, mismatch
from wherry.data.media import Media
from wherry.data.schema import FEATURE_KINDS, Kind, Schema
from wherry.data.table import Column, Table, as_arrow, as_text, cells, distinct_share, is_empty, name_key
from wherry.data.table_dates import read_dates
from wherry.data.table_numbers import read_numbers

_TELLING_SHARE = 0.9  # Columns with so many different values name the rows equally well.


def to_domain(table: Table, schema: Schema, settings: TableSettings, notes: list[str] | None = None) -> Domain:
    """Columns that the schema does not know are left out and named in `notes`; without those, they are refused."""
    features = [name for name, kind in schema.kinds.items() if kind in FEATURE_KINDS]
    positions = {name: position for name in features for position in [table.find(name)] if position is not None}
    roles = {table.find(settings.label_column), table.find(settings.domain_column), table.find(settings.id_column)}
    others = sorted(set(range(len(table.header))) - set(positions.values()) - roles)
    ids, added = _sort_out(table, others, schema, settings)
    may_add = settings.shared_columns or (notes is not None and not settings.no_header)
    if len(positions) < len(features) or (added and not may_add):
        raise mismatch(table, features, [*positions, *added], "the sources")
    note = f"{ONLY_IN_TARGET}: {listed(added)}."
    if added and notes is not None and note not in notes:
        notes.append(note)

    numbers = [read_numbers(table, positions[name]) for name in schema.named(Kind.NUMBER)]
    for name, date in schema.dates.items():
        parts = read_dates(table, positions[name], settings.date_order or date.order)
        numbers += [parts[part] for part in date.parts]
    X = np.array(numbers).reshape(len(numbers), len(table)).T
    if X.dtype != np.float32:
        X = X.astype(float, copy=False)
    if np.isinf(X).any():
        row, index = np.argwhere(np.isinf(X))[0].tolist()
        raise InputError(
            f"{table.place(row, positions[schema.numbers[index]])} holds an infinite number (such cells: "
            f"{np.isinf(X).sum():,}). Mend or empty the cell, or leave the column out with --ignore-column."
        )
    categories = np.empty((len(table), len(schema.categories)), object)
    for index, name in enumerate(schema.categories):
        categories[:, index] = _category_keys(table.columns[positions[name]], schema)
    row_ids = _row_ids(table, ids, [positions[name] for name in schema.dates], settings)
    texts = {name: _strings(table.columns[positions[name]]) for name in schema.named(Kind.TEXT)}
    images = {name: image_paths(table, positions[name]) for name in schema.named(Kind.IMAGE)}
    labels = labels_of(table, settings)
    return Domain(table.name, X, labels, row_ids, categories=categories, media=Media(texts, images))


def image_paths(table: Table, position: int) -> np.ndarray:
    """The files that a column names, and the empty text for an empty cell."""
    names = _strings(table.columns[position])
    filled = names[names != ""].tolist()
    if filled:
        root = find_root(filled, Path(table.name))
    else:
        root = Path()
    if root is None:
        raise InputError(
            f"The column {table.header[position]!r} of {table.name} names {listed(filled, 3)}, and no such image is "
            "found. Give paths that count from the table's folder, or whole ones."
        )
    return np.array([name and os.path.join(root, name.replace("\\", "/")) for name in names], object)


def _strings(column: Column) -> np.ndarray:
    return cells(as_text(column).fill_null(""))


def labels_of(table: Table, settings: TableSettings) -> np.ndarray | None:
    position = table.find(settings.label_column)
    if position is None:
        return None
    return cells(table.columns[position])


def _sort_out(table: Table, others: list[int], schema: Schema, settings: TableSettings) -> tuple[list[int], list[str]]:
    """Of the columns that are no features: the positions of the ids, and the names that the schema does not know."""
    unused = {name_key(name): kind for name, kind in schema.kinds.items() if kind not in FEATURE_KINDS}
    unused |= dict.fromkeys(map(name_key, settings.ignore_column), Kind.IGNORED)
    ids = []
    added = []
    for position in others:
        name = table.header[position]
        column = table.columns[position]
        kind = unused.get(name_key(name))
        if kind is None and (table_ids.is_named_id(name, [column]) or table_ids.counts_rows(column)):
            kind = Kind.ID
        if kind is Kind.ID:
            ids.append(position)
        elif kind is None and not is_empty(column) and not table_ids.is_index_name(name):
            added.append(name)
    return ids, added


def _row_ids(table: Table, ids: list[int], dates: list[int], settings: TableSettings) -> np.ndarray:
    """The id that best tells the rows apart, names before indexes; or a timestamp; or the rows' places in the file."""
    shares = {position: min(distinct_share(table.columns[position]), _TELLING_SHARE) for position in (*ids, *dates)}
    telling = [position for position in ids if shares[position] > table_ids.MIN_DISTINCT_SHARE]
    named = [position for position in telling if table_ids.has_id_name(table.header[position])]
    named = [position for position in named if not table_ids.is_index_name(table.header[position])]
    telling.sort(key=lambda position: (-shares[position], position not in named))
    stamps = [position for position in dates if shares[position] == _TELLING_SHARE]
    for position in (table.find(settings.id_column), *telling, *stamps):
        if position is not None:
            return cells(table.columns[position])
    return table.rows - table.first_row


def _category_keys(column: Column, schema: Schema) -> np.ndarray:
    """Spellings that differ in letter case or outer spaces are one category. A missing value is the empty text."""
    encoded = as_arrow(column).dictionary_encode(null_encoding="encode")
    values = encoded.dictionary
    if pa.types.is_float32(values.type):  # As it is written, and not with the digits of a wider float.
        values = as_text(values)
    if schema.reads_thousands:
        key = category_key
    else:
        key = loose_key
    return np.array([key(value) for value in values.to_pylist()], object)[encoded.indices.to_numpy()]


def rows_by_domain(table: Table, settings: TableSettings) -> dict[str, np.ndarray]:
    """For each value of the domain column, which rows have it."""
    position = table.require(settings.domain_column, "--domain-column")
    values = _strings(table.columns[position])
    if (values == "").any():
        raise InputError(f"{table.place(int((values == '').argmax()), position)} is empty. Give every row a domain.")
    key_of = {value: category_key(value) for value in dict.fromkeys(values)}
    spellings = {key: value for value, key in reversed(key_of.items())}
    keys = np.array([key_of[value] for value in values])
    return {name: keys == key for key, name in sorted(spellings.items())}


def column_of(table: Table, labels: Any) -> str | None:
    """The column that these labels were taken from, as in the pair (frame, frame.species)."""
    name = getattr(labels, "name", None)
    position = None
    if name is not None:
        position = table.find(str(name))
    if position is None or list(map(class_key, cells(table.columns[position]))) != list(map(class_key, labels)):
        return None
    return table.header[position]


def text_keeper(settings: TableSettings, schema: Schema | None) -> Callable[[str], bool]:
    """Tells by its name whether a column stays as it is written, even if it looks like numbers: 007 is not 7."""
    names = [settings.label_column, settings.id_column, settings.domain_column]
    names += [*settings.category_column, *settings.date_column, *settings.text_column]
    if schema:
        names += [name for name, kind in schema.kinds.items() if kind is not Kind.NUMBER]
    keys = {name_key(name) for name in names if name}
    return lambda name: name_key(name) in keys or table_ids.has_id_name(name)
