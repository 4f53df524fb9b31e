"""A file or a folder as a table or a domain, by its suffix."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wherry.core.errors import InputError
from wherry.core.table_settings import TableSettings
from wherry.data import arrays, image_files, streams, table_files
from wherry.data.domain import Domain
from wherry.data.pixels import SUFFIXES
from wherry.data.table import Table
from wherry.data.table_csv import parse_csv
from wherry.data.text import UNPACKERS, read_text, text_blocks

_CSV_SUFFIXES = frozenset({".csv", ".tsv", ".tab"})
_SVMLIGHT_SUFFIXES = frozenset({".svmlight", ".libsvm", ".svm"})
_ANY_TEXT_SUFFIXES = frozenset({"", ".txt", ".dat", ".data", ".list", ".lst", ".t", ".train", ".test"})
_TEXT_PARSERS = {
    ".jsonl": table_files.parse_json_lines,
    ".ndjson": table_files.parse_json_lines,
    ".arff": table_files.parse_arff,
}
_PANDAS_READERS = {
    ".dta": "read_stata",
    ".sav": "read_spss",
    ".sas7bdat": "read_sas",
    ".xpt": "read_sas",
    ".feather": "read_feather",
    ".arrow": "read_feather",
    ".orc": "read_orc",
    ".json": "read_json",
    ".h5": "read_hdf",
    ".xml": "read_xml",
    ".zip": "read_csv",
}


@dataclass(frozen=True)
class Opener:
    settings: TableSettings
    known_header: Sequence[str]
    keeps_text: Callable[[str], bool]

    def open(self, path: Path, variables: list[str]) -> Domain | Table:
        suffix = path.suffix.lower()
        if not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        if not path.stat().st_size:
            raise InputError(f"{path} is empty: it has 0 bytes. Save or copy it again.")
        if suffix in SUFFIXES:
            return image_files.single_image(path)
        if suffix == ".npy":
            return arrays.read_npy(path)
        if suffix == ".npz":
            return arrays.read_npz(path, variables)
        if suffix == ".mat":
            return arrays.read_mat(path, variables)
        if suffix == ".h5ad":
            roles = [self.settings.label_column, self.settings.domain_column or ""]
            return table_files.read_anndata(path, [*roles, *self.settings.named_columns()])
        if suffix in table_files.PARQUET_SUFFIXES:
            return table_files.read_parquet(path)
        if suffix in table_files.WORKBOOK_SUFFIXES:
            sheet = ",".join(variables) or self.settings.sheet
            return table_files.read_workbook(path, sheet, self.settings, self.known_header)
        return self._open_text(path)

    def stream(self, path: Path) -> Iterator[Domain | Table]:
        """A block of rows at a time; nothing for a kind of file that cannot be read so."""
        suffix = path.suffix.lower()
        if _text_suffix(path) in _CSV_SUFFIXES:
            texts = text_blocks(path, self.settings.encoding, streams.BLOCK_BYTES, streams.MIN_TABLE_ROWS)
            yield from parse_csv(texts, str(path), self.settings, self.known_header, self.keeps_text)
        elif suffix in table_files.PARQUET_SUFFIXES:
            yield from streams.parquet_blocks(path)
        elif suffix == ".npy":
            yield from streams.npy_blocks(path)
        elif suffix == ".npz":
            yield from streams.npz_blocks(path)

    def _open_text(self, path: Path) -> Domain | Table:
        suffix = _text_suffix(path)
        if suffix not in {*_CSV_SUFFIXES, *_SVMLIGHT_SUFFIXES, *_ANY_TEXT_SUFFIXES, *_TEXT_PARSERS}:
            raise InputError(f"{path} is not a kind of file that wherry reads. {_how_to_convert(path, suffix)}")
        text = read_text(path, self.settings.encoding)
        if suffix in _TEXT_PARSERS:
            return _TEXT_PARSERS[suffix](text, path)
        if suffix not in _CSV_SUFFIXES:
            head = text[:20_000]
            if suffix in _SVMLIGHT_SUFFIXES or arrays.SVMLIGHT_LINE.search(head):
                return arrays.parse_svmlight(text, path)
            listed_image = image_files.LIST_LINE.search(head)
            # A table with file names in its first column has more cells after them.
            if listed_image and not set(listed_image["label"] or "") & set(",;\t"):
                return image_files.parse_list(text, path)
        return next(parse_csv([text], str(path), self.settings, self.known_header, self.keeps_text))


def split_variables(text: str) -> tuple[Path, list[str]]:
    """`digits.mat:X_src,Y_src` names the variables to take, and `book.xlsx:Spring` a sheet."""
    file, _, variables = text.rpartition(":")
    if file.lower().endswith((".mat", ".npz", *table_files.WORKBOOK_SUFFIXES)) and not os.path.exists(text):
        return Path(file), [name.strip() for name in variables.split(",")]
    return Path(text), []


def _text_suffix(path: Path) -> str:
    if path.suffix.lower() in UNPACKERS:
        path = Path(path.stem)
    return path.suffix.lower()


def _how_to_convert(path: Path, suffix: str) -> str:
    if suffix in _PANDAS_READERS:
        return f"Convert it: pandas.{_PANDAS_READERS[suffix]}({path.name!r}).to_parquet({path.stem + '.parquet'!r})"
    return (
        "Export it as CSV or Parquet from the program that made it. Also read are xlsx, jsonl, arff, h5ad, npz, npy, "
        "mat, svmlight, image folders and lists of images."
    )
