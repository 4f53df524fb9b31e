"""A folder of .txt files, or a list of texts, as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wherry.core.table_settings import TableSettings
from wherry.data.schema import Kind, Schema
from wherry.data.table import Table, trimmed
from wherry.data.text import read_text
from wherry.runtime.progress import track


def is_text_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt"


def read_text_folder(folder: Path, files: Sequence[Path], settings: TableSettings, schema: Schema | None) -> Table:
    """Each text is labelled by its first subfolder, and its id is its path below the folder."""
    texts = []
    with track(f"Reading the texts of {folder}", len(files)) as advance:
        for path in files:
            texts.append(read_text(path, settings.encoding))
            advance(1)
    places = [path.relative_to(folder) for path in files]
    ids = [place.as_posix().encode(errors="replace") for place in places]
    labels = [place.parts[0].encode(errors="replace") if len(place.parts) > 1 else None for place in places]
    columns = [trimmed(pa.array(values, pa.large_string())) for values in (ids, labels, texts)]
    name = _column_name(settings, schema)
    header = [settings.id_column or "file", settings.label_column, name]
    return Table(str(folder), header, columns, np.arange(len(files)) + 1, declared_text=name)


def from_texts(texts: Any, name: str, settings: TableSettings, schema: Schema | None) -> Table:
    """Anything but a string, such as None or NaN, is a missing value."""
    cells = [text.encode(errors="replace") if isinstance(text, str) else None for text in texts]
    column = trimmed(pa.array(cells, pa.large_string()))
    column_name = _column_name(settings, schema)
    return Table(name, [column_name], [column], np.arange(len(cells)) + 1, declared_text=column_name)


def _column_name(settings: TableSettings, schema: Schema | None) -> str:
    """So that the texts can stand beside tables, or be given to a model that was made from them."""
    if schema:
        names = schema.named(Kind.TEXT)
    else:
        names = list(settings.text_column)
    if len(names) != 1:
        return "text"
    return names[0]
