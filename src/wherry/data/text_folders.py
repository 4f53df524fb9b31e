"""A folder of .txt files as a table, with one row for each file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from wherry.core.progress import step
from wherry.core.table_settings import TableSettings
from wherry.data.schema import Kind, Schema
from wherry.data.table import Table, trimmed
from wherry.data.text import read_text


def is_text_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt"


def read_text_folder(folder: Path, files: Sequence[Path], settings: TableSettings, schema: Schema | None) -> Table:
    """Each text is labelled by its first subfolder, and its id is its path below the folder."""
    texts = []
    with step(f"Reading the texts of {folder}", len(files)) as advance:
        for path in files:
            texts.append(read_text(path, settings.encoding))
            advance(1)
    places = [path.relative_to(folder) for path in files]
    ids = [place.as_posix().encode(errors="replace") for place in places]
    labels = [place.parts[0].encode(errors="replace") if len(place.parts) > 1 else None for place in places]
    columns = [trimmed(pa.array(values, pa.large_string())) for values in (ids, labels, texts)]
    # So that a folder can stand beside tables, or be given to a model that was made from them.
    names = schema.named(Kind.TEXT) if schema else settings.text_column
    name = names[0] if len(names) == 1 else "text"
    header = [settings.id_column or "file", settings.label_column, name]
    return Table(str(folder), header, columns, np.arange(len(files)) + 1, declared_text=name)
