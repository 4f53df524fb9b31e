"""Tables that are lists of image files."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wherry.core.errors import listed
from wherry.core.table_settings import TableSettings
from wherry.data.domain import Domain
from wherry.data.image_files import SUFFIX_PATTERN, find_root
from wherry.data.table import Table, as_floats, cells, is_text, matches, name_key
from wherry.data.table_domains import labels_of

_MAX_OTHER_COLUMNS = 8  # A list says a few things about each image. With more, it is a table of features.


def as_images(contents: Sequence[Domain | Table], settings: TableSettings, notes: list[str]) -> list[Domain | Table]:
    """Each table as the images that it lists, if all tables list images and do not hold measurements of them."""
    tables = [content for content in contents if isinstance(content, Table)]
    lists = {table: place for table in tables for place in [_image_column(table, settings)] if place}
    if not lists or len(lists) < len(tables):
        return list(contents)
    others = {table: _other_columns(table, position, settings) for table, (position, _) in lists.items()}
    first, (position, _) = next(iter(lists.items()))
    is_beside_images = any(isinstance(content, Domain) and content.is_images for content in contents)
    if not is_beside_images and any(_holds_features(table, others[table]) for table in lists):
        notes.append(
            f"The images in the column {first.header[position]!r} are not opened, since the other columns are "
            "features. To use the images instead, leave those out with --ignore-column."
        )
        return list(contents)
    unused = dict.fromkeys(table.header[other] for table in lists for other in others[table])
    if unused:
        notes.append(
            f"The images in the column {first.header[position]!r} are used, and not {listed(unused)}. "
            "To use those instead, name the images' column with --id-column."
        )
    return [_images(own, *lists[own], settings) if isinstance(own, Table) else own for own in contents]


def _image_column(table: Table, settings: TableSettings) -> tuple[int, Path] | None:
    """The first column of image files that exist, and the folder that their paths count from."""
    named = set(map(name_key, [settings.label_column, *settings.named_columns()]))
    for position, column in enumerate(table.columns):
        if not is_text(column) or name_key(table.header[position]) in named:
            continue
        if matches(column[:100], f".+({SUFFIX_PATTERN})").mean() > 0.9:
            root = find_root(column[:100].drop_null().to_pylist(), Path(table.name))
            if root:
                return position, root
    return None


def _other_columns(table: Table, images: int, settings: TableSettings) -> list[int]:
    roles = ["", settings.label_column, settings.domain_column, settings.id_column, *settings.ignore_column]
    keys = {name_key(name) for name in roles if name is not None}
    return [position for position, name in enumerate(table.header) if position != images and name_key(name) not in keys]


def _holds_features(table: Table, others: list[int]) -> bool:
    numbers = (as_floats(table.columns[position]) for position in others if not is_text(table.columns[position]))
    return len(others) > _MAX_OTHER_COLUMNS or any((values > np.floor(values)).any() for values in numbers)


def _images(table: Table, position: int, root: Path, settings: TableSettings) -> Domain:
    names = cells(table.columns[position].fill_null(""))
    paths = np.array([os.path.join(root, name.replace("\\", "/")) for name in names])
    named_id = table.find(settings.id_column)
    ids = names if named_id is None else cells(table.columns[named_id])
    return Domain(table.name, paths, labels_of(table, settings), ids)
