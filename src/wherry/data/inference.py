"""One schema from the tables of all domains. Their order and their labels play no part in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.core.table_settings import TableSettings
from wherry.data import table_ids
from wherry.data.schema import FEATURE_KINDS, DateFeatures, Kind, Schema
from wherry.data.table import Column, Table, distinct_share, is_empty, is_text, name_key
from wherry.data.table_dates import PARTS, fitting_orders, read_dates
from wherry.data.text_kinds import kind_of_text

_ID = "Not used as features, since they only name or count rows"
_ROW_NUMBER = "Taken for row numbers, and not used as features (for a measurement, give --number-column)"
_DISTINCT = (
    "Taken for ids, since their text differs in most rows "
    "(write measurements as plain numbers; for free text, give --text-column)"
)
_TEXT = "Taken as free text"
_UNREAD_TEXT = "Not used as features, since they hold free text, which only wherry.label reads"
_UNSHARED_TEXT = "Free text that is left out, since not every table has it"
_RARE_CODES = "Not used as features, since they are often empty and hardly repeat (for free text, give --text-column)"
_CATEGORY = "Taken as categories"
_NO_REPEATS = "Used as features, though their whole numbers never repeat (for ids, give --ignore-column)"
_EMPTY_IN_SOURCES = "Left out, since they are empty in the sources"
_EMPTY_IN_TARGET = "Left out, since they are empty in the target"
_NOT_SHARED = "Left out, since not every table has them"
ONLY_IN_TARGET = "Left out, since the sources lack them"
_DATE = "Taken as dates, of which the year, month, weekday and hour are features where they vary"
_UNCLEAR_DATE = "Dates that are not used, since the day or the month may come first (say which with --date-order)"
_EVEN_DATE = "Dates that are not used, since their month, weekday and hour do not vary in the sources"
_REASONS = {Kind.ID: _DISTINCT, Kind.TEXT: _TEXT, Kind.CATEGORY: _CATEGORY, Kind.IGNORED: _RARE_CODES}
_MIN_ROWS_WITHOUT_REPEATS = 100
_MAX_GROUP_SHARE = 0.5  # Of different values, in a declared category with a name such as store_id.


@dataclass
class _Occurrences:
    """Where one column stands in the sources and the target."""

    name: str
    places: list[tuple[Table, int]] = field(default_factory=list)

    @property
    def filled(self) -> list[tuple[Table, int]]:
        return [(table, position) for table, position in self.places if not is_empty(table.columns[position])]


def infer_schema(
    sources: Sequence[Table],
    target: Table | None,
    settings: TableSettings,
    notes: list[str],
    *,
    reads_text: bool = True,
) -> Schema:
    """An option overrules a declared type, and that overrules what the values suggest."""
    if target:
        tables = [*sources, target]
    else:
        tables = list(sources)
    chosen = _chosen_kinds(settings)
    kinds: dict[str, Kind] = {}
    dates: dict[str, DateFeatures] = {}
    decisions: dict[str | None, list[str]] = defaultdict(list)
    for column in _line_up(tables, settings):
        name = column.name
        filled = column.filled
        kind = chosen.get(name_key(name))
        reason = None
        if kind is None:
            kind, reason = _inferred_kind(name, filled)
        if kind is Kind.TEXT and not reads_text:
            kind = Kind.IGNORED
            reason = _UNREAD_TEXT
        if kind in FEATURE_KINDS:
            absence = _absence(column, filled, len(tables), target)
            if absence == _NOT_SHARED and reason == _TEXT:  # One place's remarks are no cause to refuse a run.
                absence = _UNSHARED_TEXT
            if absence:
                kind = Kind.IGNORED
                reason = absence
        if kind is Kind.DATE:
            date, reason = _date_features(filled, target, settings, is_chosen=name_key(name) in chosen)
            if date:
                dates[name] = date
            else:
                kind = Kind.IGNORED
        kinds[name] = kind
        decisions[reason].append(name)
    unshared = [name for name in decisions.get(_NOT_SHARED, []) if not table_ids.is_index_name(name)]
    added = decisions.get(ONLY_IN_TARGET, [])
    # Without a header, a further column may have moved all the others.
    if (unshared or (added and settings.no_header)) and not settings.shared_columns:
        _refuse_unshared(tables, [*unshared, *added])
    found = [f"{reason}: {listed(names)}." for reason, names in decisions.items() if reason]
    notes += found
    if not FEATURE_KINDS & set(kinds.values()):
        advice = " ".join(found) or "Check --separator."
        raise InputError(f"{tables[0].name} has no feature columns, only {listed(tables[0].header)}. {advice}")
    return Schema(kinds, dates)


def _chosen_kinds(settings: TableSettings) -> dict[str, Kind]:
    options = {
        Kind.NUMBER: settings.number_column,
        Kind.CATEGORY: settings.category_column,
        Kind.DATE: settings.date_column,
        Kind.TEXT: settings.text_column,
        Kind.IMAGE: [settings.image_column] if settings.image_column else [],
        Kind.IGNORED: settings.ignore_column,
        Kind.ID: [settings.id_column] if settings.id_column else [],
    }
    return {name_key(name): kind for kind, names in options.items() for name in names}


def _line_up(tables: Sequence[Table], settings: TableSettings) -> list[_Occurrences]:
    """Every named column but the label and the domain, in the order in which they first come."""
    columns: list[_Occurrences] = []
    ignored = set(map(name_key, settings.ignore_column))
    for table in tables:
        taken = {table.find(settings.label_column), table.find(settings.domain_column), None}
        for column in columns:
            position = None
            if name_key(column.name) not in ignored:
                position = table.find(column.name)
            if position is not None and position not in taken:
                column.places.append((table, position))
                taken.add(position)
        for position, name in enumerate(table.header):
            if name and position not in taken:
                columns.append(_Occurrences(name, [(table, position)]))
    return list({column.name: column for column in reversed(columns)}.values())[::-1]


def _inferred_kind(name: str, filled: list[tuple[Table, int]]) -> tuple[Kind, str | None]:
    """The kind, and what the user is told of it."""
    if not filled:
        return Kind.IGNORED, _EMPTY_IN_SOURCES
    if any(table.header[position] == table.declared_text for table, position in filled):
        return Kind.TEXT, None
    columns: list[Column] = [table.columns[position] for table, position in filled]
    is_declared = any(table.header[position] in table.declared_categories for table, position in filled)
    names_groups = is_declared and distinct_share(max(columns, key=len)) <= _MAX_GROUP_SHARE
    if table_ids.is_named_id(name, columns) and not names_groups:
        return Kind.ID, _ID
    if is_declared:
        return Kind.CATEGORY, _CATEGORY
    if any(map(is_text, columns)):
        kind = kind_of_text(name, columns)
    else:
        kind = Kind.NUMBER
    if kind is not Kind.NUMBER:
        return kind, _REASONS.get(kind)
    if all(map(table_ids.may_count, columns)):
        if table_ids.is_row_number(name, columns):
            return Kind.ID, _ROW_NUMBER
        if table_ids.never_repeats(columns, _MIN_ROWS_WITHOUT_REPEATS):
            return Kind.NUMBER, _NO_REPEATS
    return Kind.NUMBER, None


def _absence(column: _Occurrences, filled: list[tuple[Table, int]], n_tables: int, target: Table | None) -> str | None:
    """Why a feature cannot be used. One that is empty in only some of the sources can."""
    if len(filled) == n_tables:
        return None
    if len(column.places) < n_tables:
        if all(table is target for table, _ in column.places):
            return ONLY_IN_TARGET
        return _NOT_SHARED
    if all(table is target for table, _ in filled):
        return _EMPTY_IN_SOURCES
    if target and all(table is not target for table, _ in filled):
        return _EMPTY_IN_TARGET
    return None


def _date_features(
    filled: list[tuple[Table, int]], target: Table | None, settings: TableSettings, is_chosen: bool
) -> tuple[DateFeatures | None, str]:
    orders = [fitting_orders(table.columns[position]) for table, position in filled]
    shown = {own[0] for own in orders if len(own) == 1}
    order = settings.date_order
    if not order and len(shown) == 1:
        order = shown.pop()
    if order is None and not is_chosen and any(len(own) > 1 for own in orders):
        return None, _UNCLEAR_DATE
    dates = {table: read_dates(table, position, order) for table, position in filled}
    in_target = None
    if target and len(dates) > 1:
        in_target = dates.pop(target)
    parts = []
    for part in PARTS:
        seen = np.concatenate([own[part] for own in dates.values()])
        earliest = np.fmin.reduce(seen)
        latest = np.fmax.reduce(seen)
        # Months come again, but the sources say nothing of a year beyond theirs.
        if in_target and part == "year":
            years = in_target[part]
        else:
            years = seen
        is_beyond = np.sum((years < earliest) | (years > latest)) > np.isfinite(years).sum() / 2
        if earliest < latest and not is_beyond:
            parts.append(part)
    if parts:
        return (DateFeatures(parts, order), _DATE)
    return (None, _EVEN_DATE)


def _refuse_unshared(tables: Sequence[Table], unshared: list[str]) -> None:
    first = [name for name in unshared if tables[0].find(name) is not None]
    for table in tables[1:]:
        own = [name for name in unshared if table.find(name) is not None]
        if own != first:
            raise mismatch(table, first, own, tables[0].name)
    raise InputError(f"{tables[0].name} has two columns called {listed(unshared)}. Give each a name of its own.")


def mismatch(table: Table, expected: list[str], own: list[str], others: str) -> InputError:
    shared = set(expected) & set(own)
    lacking = [name for name in expected if name not in shared]
    added = [name for name in own if name not in shared]
    differences = [f"{verb} {listed(names)}" for verb, names in (("lacks", lacking), ("adds", added)) if names]
    return InputError(
        f"The columns of {table.name} do not match those of {others}: it {' and '.join(differences)}. "
        "Give all tables the "
        "same header, leave a column out with --ignore-column, or use only those that all have with --shared-columns."
    )
