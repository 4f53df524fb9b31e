"""Data frames, records and Arrow tables as a table. The types that they declare are kept."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.core.errors import InputError, reading
from wherry.data.table import Column, Table, as_text, is_filled, is_text, trimmed
from wherry.data.table_ids import is_named_id


def is_frame(given: Any) -> bool:
    is_records = isinstance(given, list | tuple) and len(given) > 0 and isinstance(given[0], Mapping)
    return is_records or hasattr(given, "collect") or hasattr(given, "columns")


def from_frame(frame: Any, name: str, first_row: int = 1) -> Table:
    """`frame` is from pandas, polars or Arrow, or a list of dicts."""
    if not hasattr(frame, "__len__"):
        raise InputError(f"{name} is a lazy frame. Give its rows, as from its collect().")
    if not len(frame):
        raise InputError(f"{name} has no rows.")
    if hasattr(frame, "iloc"):
        named = _pandas_columns(frame)
    elif hasattr(frame, "columns"):
        with reading(name, "a table", "Give each column one type and a name of its own."):
            arrow = pa.table(frame)
        index = (arrow.schema.pandas_metadata or {}).get("index_columns", [])
        names = ["" if column_name in index else column_name for column_name in arrow.column_names]
        named = list(zip(names, arrow.columns, strict=True))
    else:
        keys = dict.fromkeys(key for record in frame for key in record)
        named = [(str(key), _from_objects([record.get(key) for record in frame])) for key in keys]
    return typed_table(name, named, first_row)


def typed_table(name: str, named: list[tuple[str, Any]], first_row: int = 1) -> Table:
    """From NumPy vectors of numbers and Arrow arrays of any type."""
    header = []
    columns = []
    declared = set()
    for column_name, column in _unnested(named):
        if isinstance(column, pa.DictionaryArray):
            declared.add(column_name)
            column = _plain(column.dictionary, as_arrow=True).take(column.indices)
        header.append(column_name)
        columns.append(_plain(column))
    if not columns:
        raise InputError(f"{name} has no columns.")
    # Digits that are typed as text, beside columns that are typed as numbers, are codes.
    texts = [(column_name, column) for column_name, column in zip(header, columns, strict=True) if is_text(column)]
    has_floats = any(isinstance(column, np.ndarray) and column.dtype.kind == "f" for column in columns)
    if has_floats or len(texts) < len(columns) - 1:  # One column of whole numbers may be the label.
        declared |= {
            column_name
            for column_name, column in texts
            if not is_named_id(column_name, [column]) and _holds_codes(column)
        }
    return Table(name, header, columns, np.arange(len(columns[0])) + first_row, first_row, frozenset(declared))


def _unnested(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """A column for each field of a record, and for each entry of equally long lists of numbers."""
    for name, column in named:
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        if isinstance(column, pa.StructArray):
            yield from _unnested(zip((f"{name}.{field.name}" for field in column.type), column.flatten(), strict=True))
        elif _holds_vectors(column):
            entries = column.flatten().to_numpy(zero_copy_only=False).reshape(len(column) - column.null_count, -1)
            matrix = np.full((len(column), entries.shape[1]), np.nan, np.result_type(entries.dtype, np.float32))
            matrix[is_filled(column)] = entries
            yield from ((f"{name}[{entry}]", values) for entry, values in enumerate(matrix.T))
        else:
            yield name, column


def _holds_vectors(column: Any) -> bool:
    if not isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return False
    lengths = pc.unique(pc.list_value_length(column).drop_null()).to_pylist()
    kind = column.type.value_type
    return len(lengths) == 1 and lengths[0] > 0 and (pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    """Columns of one NumPy type are taken together: one by one, a wide frame would be slow."""
    by_type: dict[Any, list[int]] = {}
    for position, dtype in enumerate(frame.dtypes.tolist()):
        is_numbers = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        by_type.setdefault(dtype if is_numbers else None, []).append(position)
    columns = {position: _from_series(frame.iloc[:, position]) for position in by_type.pop(None, [])}
    for positions in by_type.values():
        columns.update(zip(positions, frame.take(positions, axis=1).to_numpy().T, strict=True))
    named = [(str(name), columns[position]) for position, name in enumerate(frame.columns.tolist())]
    index = frame.index
    if index.dtype.kind != "i" or not np.array_equal(index, np.arange(len(frame))):
        named += [("", _from_series(index.get_level_values(level))) for level in range(index.nlevels)]
    return named


def _from_series(series: Any) -> Any:
    if series.dtype.name.startswith("period"):
        return pa.array(series.array.to_timestamp(), from_pandas=True)
    try:
        column = pa.array(series, from_pandas=True)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.BaseExtensionType):
            return column
    except pa.ArrowException, OverflowError, TypeError:
        pass
    text = _as_written(series.to_numpy(object, na_value=None).tolist())
    if series.dtype.name != "category":
        return text
    return text.dictionary_encode()


def _from_objects(values: list[Any]) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return _as_written(values)


def _as_written(values: list[Any]) -> Any:
    return pa.array([None if value is None else str(value) for value in values], pa.large_string())


def _plain(column: Any, as_arrow: bool = False) -> Column:
    """Numbers, or else text as a CSV file would have it."""
    if isinstance(column, np.ndarray):
        return column
    kind = column.type
    if pa.types.is_duration(kind):
        column = pa.array(column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), from_pandas=True)
    elif pa.types.is_decimal(kind) or pa.types.is_null(kind):
        column = column.cast(pa.float64())
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        as_arrow = as_arrow or column.null_count > 0
    elif is_text(column) or pa.types.is_string_view(kind) or pa.types.is_temporal(kind):
        return trimmed(as_text(column))
    elif not pa.types.is_floating(kind):
        return _as_written(column.to_pylist())
    if as_arrow:
        return column
    return column.to_numpy(zero_copy_only=False)


def _holds_codes(text: Column) -> bool:
    values = pc.unique(text).drop_null()
    return 0 < len(values) <= len(text) / 2 and bool(pc.all(pc.ascii_is_decimal(values)).as_py())
