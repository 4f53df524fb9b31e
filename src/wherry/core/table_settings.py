"""The choices that turn a table into domains. They need no numerics, so `--help` can list them."""

from collections.abc import Sequence
from dataclasses import dataclass

from wherry.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    """How tables are read. Column names match in any letter case and spacing.

    Parameters
    ----------
    label_column
        The column of classes.
    id_column
        The column that names each row. Without it, a column that looks like an id, or else the row number from 0.
    domain_column
        The column that splits one table into domains.
    target_domain
        The value of the domain column that marks the target.
    ignore_column
        A column that is not a feature. May be given several times.
    category_column
        A column of categories that look like numbers; columns of words need no naming. May be given several times.
    encoding
        The text encoding, such as shift_jis. UTF-8, UTF-16 and Windows-1252 are recognised without it.
    separator
        The character between cells, or "tab". Commas, semicolons, tabs and bars are recognised without it.
    decimal
        The decimal mark, "." or ",". Needed only where the numbers can be read both ways.
    sheet
        The sheet of a workbook that has several.
    """

    label_column: str = "label"
    id_column: str | None = None
    domain_column: str | None = None
    target_domain: str | None = None
    ignore_column: Sequence[str] = ()
    category_column: Sequence[str] = ()
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in ("ignore_column", "category_column"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and len(self.separator) != 1:
            raise InputError(f"The separator is {self.separator!r}; it must be one character, or tab.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is {self.decimal!r}; it must be '.' or ','.")
        if self.target_domain is not None and self.domain_column is None:
            raise InputError("--target-domain needs --domain-column, the column that holds each row's domain.")
