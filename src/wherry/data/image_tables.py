"""Tables that are lists of image files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wherry.core.errors import listed
from wherry.core.table_settings import TableSettings
from wherry.data.domain import Domain
from wherry.data.image_files import SUFFIX_PATTERN, find_root
from wherry.data.table import Table, as_floats, as_text, cells, is_text, matches, name_key
from wherry.data.table_domains import image_paths, labels_of
from wherry.data.table_ids import is_named_id

_MAX_OTHER_COLUMNS = 8  # A list says a few things about each image. With more, it is a table of features.


def as_images(contents: Sequence[Domain | Table], settings: TableSettings, notes: list[str]) -> list[Domain | Table]:
    """Each table as the images that it lists, if all tables list images and hold nothing to use beside them."""
    tables = [content for content in contents if isinstance(content, Table)]
    lists = {table: place for table in tables for place in [_image_column(table, settings)] if place is not None}
    if not lists or len(lists) < len(tables):
        return list(contents)
    others = {table: _other_columns(table, position, settings) for table, position in lists.items()}
    name = tables[0].header[lists[tables[0]]]
    is_beside_images = any(isinstance(content, Domain) and content.is_images for content in contents)
    if not is_beside_images and settings.image_column and not all(_are_ids(own, others[own]) for own in lists):
        return list(contents)
    if not is_beside_images and any(_holds_features(table, others[table], settings) for table in lists):
        notes.append(
            f"The images in the column {name!r} are not opened, since the other columns are features. "
            "To use both, name the images' column with --image-column."
        )
        return list(contents)
    unused = dict.fromkeys(table.header[other] for table in lists for other in others[table])
    if unused and (is_beside_images or settings.image_column):
        notes.append(f"The images in the column {name!r} are used, and not {listed(unused)}.")
    elif unused:
        notes.append(
            f"The images in the column {name!r} are used, and not {listed(unused)}. "
            "To use both, name the images' column with --image-column; to use those alone, with --id-column."
        )
    return [_images(own, lists[own], settings) if isinstance(own, Table) else own for own in contents]


def _image_column(table: Table, settings: TableSettings) -> int | None:
    """The column that was named, or else the first one of image files that exist."""
    if settings.image_column:
        return table.require(settings.image_column, "--image-column")
    named = set(map(name_key, [settings.label_column, *settings.named_columns()]))
    for position, column in enumerate(table.columns):
        if not is_text(column) or name_key(table.header[position]) in named:
            continue
        names_images = matches(column[:100], f".+({SUFFIX_PATTERN})").mean() > 0.9
        if names_images and find_root(column[:100].drop_null().to_pylist(), Path(table.name)):
            return position
    return None


def _other_columns(table: Table, images: int, settings: TableSettings) -> list[int]:
    roles = ["", settings.label_column, settings.domain_column, settings.id_column, *settings.ignore_column]
    keys = {name_key(name) for name in roles if name is not None}
    return [position for position, name in enumerate(table.header) if position != images and name_key(name) not in keys]


def _are_ids(table: Table, positions: list[int]) -> bool:
    return all(is_named_id(table.header[position], [table.columns[position]]) for position in positions)


def _holds_features(table: Table, others: list[int], settings: TableSettings) -> bool:
    if settings.text_column:
        return True
    numbers = (as_floats(table.columns[position]) for position in others if not is_text(table.columns[position]))
    return len(others) > _MAX_OTHER_COLUMNS or any((values > np.floor(values)).any() for values in numbers)


def _images(table: Table, position: int, settings: TableSettings) -> Domain:
    named_id = table.find(settings.id_column)
    if named_id is None:
        ids = cells(as_text(table.columns[position]).fill_null(""))
    else:
        ids = cells(table.columns[named_id])
    return Domain(table.name, image_paths(table, position).astype(str), labels_of(table, settings), ids)
