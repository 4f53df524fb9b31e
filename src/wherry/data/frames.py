"""Data frames of features as domains, for an estimator that is given frames directly."""

from collections.abc import Sequence
from typing import Any

from wherry.core.table_settings import TableSettings
from wherry.data.domain import Domain
from wherry.data.inference import infer_schema
from wherry.data.schema import Schema
from wherry.data.table import Table
from wherry.data.table_domains import text_keeper, to_domain
from wherry.data.table_numbers import with_numbers
from wherry.data.table_typed import from_frame

# A column called `label` is no feature here either: a target's labels must not reach a fit.
_SETTINGS = TableSettings()


def read_frames(frames: Sequence[Any], notes: list[str] | None = None) -> tuple[Schema, list[Domain]]:
    """One schema, and a domain for each frame. Of several frames, the last is the target.

    What was decided about the columns is added to `notes`.
    """
    n_sources = max(1, len(frames) - 1)
    names = [*(f"source {number}" for number in range(1, n_sources + 1)), "the target"]
    tables = [_table(frame, name, None) for frame, name in zip(frames, names, strict=False)]
    target = None
    if len(tables) > 1:
        target = tables[-1]
    if notes is None:
        notes = []
    schema = infer_schema(tables[:n_sources], target, _SETTINGS, notes, reads_text=False)
    return schema, [to_domain(table, schema, _SETTINGS) for table in tables]


def read_frame(frame: Any, schema: Schema) -> Domain:
    return to_domain(_table(frame, "the input", schema), schema, _SETTINGS)


def _table(frame: Any, name: str, schema: Schema | None) -> Table:
    return with_numbers(from_frame(frame, name), text_keeper(_SETTINGS, schema))
