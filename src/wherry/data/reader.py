"""Any input as a domain, with its columns in the order of those read before it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.core.limits import require_memory
from wherry.core.progress import step
from wherry.core.table_settings import TableSettings
from wherry.data import arrays, image_files, streams, table_files, table_roles
from wherry.data.classes import loose_key
from wherry.data.domain import Domain
from wherry.data.pixels import SUFFIXES
from wherry.data.table_files import Table, name_key
from wherry.data.table_ids import may_be_ids
from wherry.data.table_numbers import ends_in_totals
from wherry.data.table_roles import Layout
from wherry.data.text import read_text, text_blocks

_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab"})
_SVMLIGHT_SUFFIXES = frozenset({".svmlight", ".libsvm", ".svm"})
_TEXT_SUFFIXES = (
    _TABLE_SUFFIXES | _SVMLIGHT_SUFFIXES | {"", ".txt", ".dat", ".data", ".list", ".lst", ".t", ".train", ".test"}
)
# Text is held as bytes, as text, as cells and as numbers.
_MEMORY_PER_BYTE = 6


@dataclass(eq=False)
class Reader:
    settings: TableSettings = field(default_factory=TableSettings)
    layout: Layout | None = None
    notes: list[str] = field(default_factory=list)  # What was decided for the user.
    stray_files: list[Path] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)  # Every file and folder that was given.
    _headers: dict[str, str] = field(default_factory=dict, init=False)

    def read(self, given: Any, name: str) -> Domain:
        """`given` is a path, an array, a data frame, image paths, or a pair of one of these and its labels."""
        content, labels = self._open(given, name)
        return self._domain(content, labels)

    def blocks(self, given: Any, name: str) -> Iterator[Domain]:
        """As `read`, but a large file comes a block of rows at a time, and a target domain is picked out."""
        done, is_found, wanted = 0, False, self.settings.target_domain
        for content, labels in self._contents(given, name):
            domain = self._domain(content, labels)
            domain = replace(domain, ids=domain.row_ids + done) if domain.ids is None else domain
            done += len(domain)
            parts = [domain]
            if wanted is not None and isinstance(content, Table):
                parts = called(wanted, table_roles.split_domains(content, domain, self.settings).values())
            is_found |= bool(parts)
            yield from parts
        if not is_found:
            raise InputError(f"No row has {wanted!r} in the column {self.settings.domain_column!r}.")

    def _contents(self, given: Any, name: str) -> Iterator[tuple[Domain | Table, Any]]:
        content, path = None, Path(given).expanduser() if is_path(given) else None
        if path and path.is_file() and path.stat().st_size > streams.BLOCK_BYTES:
            self.paths.append(path)
            for content in self._stream(path):
                yield content, None
        if content is None:
            yield self._open(given, name)

    def _stream(self, path: Path) -> Iterator[Domain | Table]:
        if (suffix := path.suffix.lower()) in _TABLE_SUFFIXES:
            texts = text_blocks(path, self.settings.encoding, streams.BLOCK_BYTES)
            yield from table_files.parse_csv(next(texts), path, self.settings, texts)
        elif suffix in table_files.PARQUET_SUFFIXES:
            yield from streams.parquet_blocks(path)
        elif suffix in (".npy", ".npz"):
            yield from streams.npy_blocks(path) if suffix == ".npy" else streams.npz_blocks(path)

    def read_source(self, given: Any, name: str) -> dict[str, Domain]:
        """As `read`, but a table needs labels and is split by its domain column, if one is set."""
        content, labels = self._open(given, name)
        if not isinstance(content, Table):
            return {content.name: self._domain(content, labels)}
        if labels is None:
            table_roles.require_column(content, self.settings.label_column, "--label-column")
        if self.settings.domain_column is None:
            return {content.name: self._domain(content, labels)}
        table_roles.require_column(content, self.settings.domain_column, "--domain-column")
        return table_roles.split_domains(content, self._domain(content, labels), self.settings)

    def require_named_columns(self) -> None:
        """A misspelt name would leave its column among the features."""
        named = [*self.settings.ignore_column, *filter(None, [self.settings.id_column])]
        if self._headers and (unknown := [name for name in named if name_key(name) not in self._headers]):
            raise InputError(
                f"No table has the column {listed(unknown)} that --id-column or --ignore-column names. "
                f"They have {listed(self._headers.values())}."
            )

    def _from_table(self, table: Table, labels: Any) -> Domain:
        self._headers |= {name_key(name): name for name in table.header}
        if (own := table_roles.column_of(table, labels)) and name_key(own) != name_key(self.settings.label_column):
            self.settings = replace(self.settings, ignore_column=(*self.settings.ignore_column, own))
        is_first = self.layout is None
        layout = self.layout = self.layout or table_roles.find_layout(table, self.settings)
        domain = table_roles.to_domain(table, layout, self.settings)
        if ends_in_totals(domain.X):
            raise InputError(f"{table.name}, row {table.rows[-1]} holds the columns' totals, not a sample. Remove it.")
        if is_first:
            decisions = {
                "Not used as features, since they only name or count rows": list(filter(None, layout.ids)),
                "Taken as categories, with one feature for each value": layout.categories,
                "Used as features, though their whole numbers never repeat (for ids, give --ignore-column)": list(
                    compress(layout.features, may_be_ids(domain.X))
                ),
            }
            self.notes += [f"{decision}: {listed(names)}." for decision, names in decisions.items() if names]
        return domain

    def _domain(self, content: Domain | Table, labels: Any) -> Domain:
        if isinstance(content, Table):
            content = self._from_table(content, labels)
        if labels is None:
            return content
        return replace(content, y=arrays.per_row(content.name, "labels", labels, len(content)))

    def _open(self, given: Any, name: str) -> tuple[Domain | Table, Any]:
        given, labels = given if is_pair(given) else (given, None)
        if isinstance(given, Domain):
            return given, labels
        if is_path(given):
            with step(f"Reading {given}"):
                return self._open_path(*_split_variables(os.path.expanduser(given))), labels
        if hasattr(given, "columns"):
            return table_files.from_frame(given, name), labels
        if is_paths(given):
            paths = np.array([os.fspath(path) for path in given])
            return Domain(name, paths, ids=paths), labels
        return arrays.array_domain(name, given), labels

    def _open_path(self, path: Path, variables: list[str]) -> Domain | Table:
        self.paths.append(path)
        suffix = path.suffix.lower()
        if path.is_dir():
            domain, strays = image_files.read_folder(path)
            self.stray_files += strays
            self.notes += [f"Files that are not images, skipped: {listed(strays, 3)}."] if strays else []
            return domain
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        if not (size := path.stat().st_size):
            raise InputError(f"{path} is empty: it has 0 bytes. Save or copy it again.")
        if suffix in SUFFIXES:
            return image_files.single_image(path)
        if suffix == ".npy":
            return arrays.read_npy(path)
        if suffix in (".npz", ".mat"):
            return (arrays.read_npz if suffix == ".npz" else arrays.read_mat)(path, variables)
        if suffix in table_files.PARQUET_SUFFIXES:
            return table_files.read_parquet(path)
        if suffix in table_files.WORKBOOK_SUFFIXES:
            return table_files.read_workbook(
                path, replace(self.settings, sheet=",".join(variables) or self.settings.sheet)
            )
        if suffix not in _TEXT_SUFFIXES:
            raise InputError(
                f"{path} is not a kind of file that wherry reads. "
                "Give csv, tsv, parquet, xlsx, npz, npy, mat, svmlight, an image folder or a txt list of images."
            )
        require_memory(_MEMORY_PER_BYTE * size, f"Reading {path}", "Save it as Parquet or npy.")
        return self._parse_text(read_text(path, self.settings.encoding), path)

    def _parse_text(self, text: str, path: Path) -> Domain | Table:
        if (suffix := path.suffix.lower()) not in _TABLE_SUFFIXES:
            head = text[:20_000]
            if suffix in _SVMLIGHT_SUFFIXES or arrays.SVMLIGHT_LINE.search(head):
                return arrays.parse_svmlight(text, path)
            listed_images = [match["label"] or "" for match in image_files.LIST_LINE.finditer(head)]
            # A table with file names in its first column has more cells after them.
            if listed_images and not any(mark in listed_images[0] for mark in ",;\t"):
                return image_files.parse_list(text, path)
        return next(table_files.parse_csv(text, path, self.settings))


def called(name: str, domains: Iterable[Domain]) -> list[Domain]:
    return [domain for domain in domains if loose_key(domain.name) == loose_key(name)]


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def is_paths(given: Any) -> bool:
    return isinstance(given, list | tuple | np.ndarray) and len(given) > 0 and is_path(given[0])


def is_pair(given: Any) -> bool:
    """Whether this is (samples, labels), and not two rows, two paths or two sources."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    samples, labels = given
    is_vector = isinstance(labels, list | tuple) and all(np.ndim(label) == 0 for label in labels[:2])
    has_rows = isinstance(samples, list | tuple) and all(np.ndim(row) > 0 or is_path(row) for row in samples[:1])
    shape = getattr(labels, "shape", None)
    is_labels = labels is None or is_vector or (shape is not None and shape[1:] in ((), (1,)))
    return is_labels and (is_path(samples) or has_rows or len(getattr(samples, "shape", ())) > 1 or is_paths(samples))


def _split_variables(text: str) -> tuple[Path, list[str]]:
    """`digits.mat:X_src,Y_src` names the variables to take, and `book.xlsx:Spring` a sheet."""
    file, _, variables = text.rpartition(":")
    if file.lower().endswith((".mat", ".npz", *table_files.WORKBOOK_SUFFIXES)) and not os.path.exists(text):
        return Path(file), [name.strip() for name in variables.split(",")]
    return Path(text), []
