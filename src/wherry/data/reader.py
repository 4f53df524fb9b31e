"""Any input as a domain. All tables go through one schema."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from wherry.base.row_arguments import require_same_order
from wherry.core.errors import InputError, listed
from wherry.core.table_settings import TableSettings
from wherry.data import arrays, image_files, image_tables, streams, table_files
from wherry.data.classes import category_key
from wherry.data.domain import Domain
from wherry.data.given import from_one_hot, is_pair, is_path, is_paths, is_strings, is_texts
from wherry.data.inference import infer_schema
from wherry.data.opening import Opener, split_variables
from wherry.data.schema import Kind, Schema
from wherry.data.table import Table, name_key
from wherry.data.table_domains import column_of, rows_by_domain, text_keeper, to_domain
from wherry.data.table_footers import summary_rows
from wherry.data.table_numbers import with_numbers
from wherry.data.table_typed import from_frame, is_frame
from wherry.data.text_tables import from_texts, is_text_file, read_text_folder
from wherry.runtime.progress import track


@dataclass(eq=False)
class _Input:
    content: Domain | Table
    labels: Any = None  # Those that were given beside the samples.
    parts: dict[str, np.ndarray] = field(default_factory=dict)  # Each domain's rows, if it holds several.


@dataclass(eq=False)
class Reader:
    settings: TableSettings = field(default_factory=TableSettings)
    schema: Schema | None = None  # Inferred from the first tables that are read, unless given.
    notes: list[str] = field(default_factory=list)  # What was decided for the user.
    stray_files: list[Path] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)  # Every file and folder that was given.
    has_declared_classes: bool = False  # A source's labels are typed as categories, or named as such.
    target_table: Table | None = None  # As `read_together` found it, with all its columns.
    _first_header: list[str] = field(default_factory=list, init=False)

    def read(self, given: Any, name: str) -> Domain:
        """`given` is a path, an array, a data frame, image paths, texts, or a pair of one of these and its labels."""
        return self._read_alone(self._open(given, name))

    def read_together(self, named_sources: Sequence[tuple[str, Any]], target: Any) -> tuple[list[Domain], Domain]:
        """The sources and the target, with the schema inferred from all. The target may be a part of a source."""
        inputs = [self._open_source(given, name) for name, given in named_sources]
        wanted = self.settings.target_domain
        if wanted is None:
            inputs.append(self._open(target, "the target"))
        self._require_named_columns(inputs)
        self._open_listed_images(inputs)
        contents = [part for own in inputs for part in _split(own.content, own.parts)]
        chosen = len(contents) - 1
        if wanted is not None:
            called = [index for index, part in enumerate(contents) if _is_called(part.name, wanted)]
            if len(called) != 1:
                raise InputError(f"{wanted!r} must be exactly one of the domains: {listed(p.name for p in contents)}.")
            chosen = called[0]
        target_content = contents.pop(chosen)
        tables = [content for content in contents if isinstance(content, Table)]
        target_table = None
        if isinstance(target_content, Table):
            target_table = target_content
        self.target_table = target_table
        if tables:
            self.schema = infer_schema(tables, target_table, self.settings, self.notes)
        elif target_table:
            self.schema = infer_schema([target_table], None, self.settings, self.notes)
        domains = [part for own in inputs for part in _split(self._domain(own), own.parts)]
        target_domain = domains.pop(chosen)
        return domains, target_domain

    def blocks(self, given: Any, name: str) -> Iterator[Domain]:
        """As `read`, but a large file comes a block of rows at a time, and a target domain is picked out."""
        done = 0
        wanted = self.settings.target_domain
        is_found = wanted is None
        for block in self._open_blocks(given, name):
            parts = {}
            if wanted is not None and isinstance(block.content, Table):
                parts = rows_by_domain(block.content, self.settings)
            domain = self._read_alone(block)
            if domain.ids is None:
                domain = replace(domain, ids=domain.row_ids + done)
            done += len(domain)
            for part in _split(domain, parts):
                if not parts or _is_called(part.name, wanted):
                    is_found = True
                    yield part
        if not is_found:
            raise InputError(f"No row has {wanted!r} in the column {self.settings.domain_column!r}.")

    def _read_alone(self, own: _Input) -> Domain:
        if self.schema is None:
            self._open_listed_images([own])
        if self.schema is None and isinstance(own.content, Table):
            self.schema = infer_schema([own.content], None, self.settings, self.notes)
        return self._domain(own)

    def _domain(self, own: _Input) -> Domain:
        domain = own.content
        if isinstance(domain, Table):
            assert self.schema is not None
            domain = to_domain(domain, self.schema, self.settings, self.notes)
        if own.labels is None:
            return domain
        classes = from_one_hot(own.labels)
        if classes is None:
            labels = own.labels
        else:
            labels = classes
        return replace(domain, y=arrays.per_row(domain.name, "labels", labels, len(domain)))

    def _require_named_columns(self, inputs: Sequence[_Input]) -> None:
        """A misspelt name would leave its column with the wrong kind."""
        header = {name_key(n): n for own in inputs if isinstance(own.content, Table) for n in own.content.header}
        unknown = [name for name in self.settings.named_columns() if name_key(name) not in header]
        if header and unknown:
            raise InputError(f"No table has the column {listed(unknown)}. They have {listed(header.values())}.")

    def _open_listed_images(self, inputs: Sequence[_Input]) -> None:
        contents = image_tables.as_images([own.content for own in inputs], self.settings, self.notes)
        for own, content in zip(inputs, contents, strict=True):
            own.content = content

    def _open_source(self, given: Any, name: str) -> _Input:
        own = self._open(given, name)
        self.has_declared_classes |= str(getattr(own.labels, "dtype", "")) == "category"
        if isinstance(own.content, Table):
            if own.labels is None:
                own.content.require(self.settings.label_column, "--label-column")
                declared = map(name_key, [*own.content.declared_categories, *self.settings.category_column])
                self.has_declared_classes |= name_key(self.settings.label_column) in declared
            if self.settings.domain_column is not None:
                own.parts = rows_by_domain(own.content, self.settings)
        return own

    def _open_blocks(self, given: Any, name: str) -> Iterator[_Input]:
        content = None
        path = None
        if is_path(given):
            path = Path(given).expanduser()
        if path and path.is_file() and path.stat().st_size > streams.BLOCK_BYTES:
            self.paths.append(path)
            for content in self._opener().stream(path):
                yield _Input(self._tidied(content, is_file=True))
        if content is None:
            yield self._open(given, name)

    def _open(self, given: Any, name: str) -> _Input:
        if is_pair(given):
            samples, labels = given
        else:
            samples = given
            labels = None
        require_same_order(samples, y=labels)
        content = self._content(samples, name)
        if isinstance(content, Table):
            copied = column_of(content, labels)
            if copied and name_key(copied) != name_key(self.settings.label_column):
                self.settings = replace(self.settings, ignore_column=(*self.settings.ignore_column, copied))
        return _Input(self._tidied(content, is_path(samples)), labels)

    def _content(self, samples: Any, name: str) -> Domain | Table:
        if isinstance(samples, Domain):
            return samples
        if is_path(samples):
            path, variables = split_variables(os.path.expanduser(samples))
            self.paths.append(path)
            with track(f"Reading {samples}"):
                if path.is_dir():
                    return self._open_folder(path)
                return self._opener().open(path, variables)
        if is_frame(samples):
            return from_frame(samples, name)
        expects_texts = self.settings.text_column or (self.schema and self.schema.named(Kind.TEXT))
        if is_texts(samples) or (expects_texts and is_strings(samples)):
            return from_texts(samples, name, self.settings, self.schema)
        if is_paths(samples):
            paths = np.array([os.fspath(path) for path in samples])
            return Domain(name, paths, ids=paths)
        return arrays.array_domain(name, samples)

    def _open_folder(self, folder: Path) -> Domain | Table:
        images, others = image_files.list_folder(folder)
        if not images and table_files.parquet_files(folder):
            return table_files.read_parquet(folder)
        texts = list(filter(is_text_file, others))
        if texts and (not images or self.settings.text_column):
            skipped = len(images) + len(others) - len(texts)
            if skipped:
                self.notes.append(f"Files of {folder} that are skipped, since they do not end in .txt: {skipped:,}.")
            return read_text_folder(folder, texts, self.settings, self.schema)
        domain = image_files.folder_domain(folder, images)
        self.stray_files += others
        if others:
            self.notes.append(f"Files that are not images, skipped: {listed(others, 3)}.")
        return domain

    def _opener(self) -> Opener:
        if self.schema:
            known = list(self.schema.kinds)
        else:
            known = self._first_header
        return Opener(self.settings, known, text_keeper(self.settings, self.schema))

    def _tidied(self, content: Domain | Table, is_file: bool) -> Domain | Table:
        """A table with its numbers read, and without summary rows."""
        if not isinstance(content, Table) or content.declared_text:
            return content
        self._first_header = self._first_header or content.header
        if self.settings.decimal:
            content = replace(content, decimal_marks=self.settings.decimal)
        table = with_numbers(content, text_keeper(self.settings, self.schema))
        is_summary = summary_rows(table)
        if not is_summary.any():
            return table
        finding = f"{table.name} has rows of totals, averages or the like, from row {table.rows[is_summary][0]} on"
        if not is_file:  # The labels must line up with the caller's rows.
            raise InputError(f"{finding}. Remove those rows.")
        self.notes.append(f"{finding}. These rows are left out: {is_summary.sum()}.")
        return table.take(~is_summary)


def _split(whole: Any, parts: dict[str, np.ndarray]) -> list[Any]:
    return [replace(whole.take(rows), name=name) for name, rows in parts.items()] or [whole]


def _is_called(name: str, wanted: str | None) -> bool:
    return category_key(name) == category_key(wanted)
