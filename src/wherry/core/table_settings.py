"""The choices that turn a table into domains. They need no numerics, so `--help` can list them."""

from collections.abc import Sequence
from dataclasses import dataclass

from wherry.core.errors import InputError, listed


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    """How tables are read. Column names match in any letter case and spacing.

    Parameters
    ----------
    label_column
        The column of classes.
    id_column
        The column that names each row. Without it, a column that looks like an id, or else the row's place from 0.
    domain_column
        The column that splits one table into domains.
    target_domain
        The value of the domain column that marks the target.
    ignore_column
        A column that is not a feature. May be given several times.
    category_column
        A column of categories that look like numbers; columns of words need no naming. May be given several times.
    number_column
        A column of measurements that looks like ids or codes. May be given several times.
    date_column
        A column of dates that is not recognised as one, such as 20241231. May be given several times.
    text_column
        A column of free text that is not recognised as one, as short phrases are not. May be given several times.
    text_encoder
        The sentence encoder: a Hugging Face name, a folder, or none for n-grams alone. Without it, MiniLM, if the
        extra text is installed. With a saved model, it says where that model's encoder is now.
    image_column
        A column of image files, to use alone or beside the other columns.
    date_order
        dmy or mdy, for dates such as 01/02/2024 that can be read both ways.
    shared_columns
        Use the columns that all tables have, and leave out the others.
    no_header
        The first row is data. Columns are called 1, 2 and so on, and the last one of a source is the label.
    encoding
        The text encoding, such as cp1252 or shift_jis. UTF-8 and files with a byte-order mark need none.
    separator
        The character between cells, or "tab". Commas, semicolons, tabs and bars are recognised without it.
    decimal
        The decimal mark, "." or ",". Needed only where the numbers can be read both ways.
    sheet
        The sheet of a workbook that has several.

    Examples
    --------
    >>> import wherry
    >>> source = [{"height": 10 * (row % 2) + row % 7 / 2, "tree": ["elm", "oak"][row % 2]} for row in range(40)]
    >>> tables = wherry.TableSettings(label_column="tree")
    >>> wherry.label(source, [{"height": 1.5}, {"height": 11.5}], tables=tables).labels.tolist()
    ['elm', 'oak']
    """

    label_column: str = "label"
    id_column: str | None = None
    domain_column: str | None = None
    target_domain: str | None = None
    ignore_column: Sequence[str] = ()
    category_column: Sequence[str] = ()
    number_column: Sequence[str] = ()
    date_column: Sequence[str] = ()
    text_column: Sequence[str] = ()
    text_encoder: str | None = None
    image_column: str | None = None
    date_order: str | None = None
    shared_columns: bool = False
    no_header: bool = False
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name in ("ignore_column", "category_column", "number_column", "date_column", "text_column"):
            given = getattr(self, name)
            if isinstance(given, str | int):
                given = [given]
            object.__setattr__(self, name, tuple(map(str, given)))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and len(self.separator) != 1:
            raise InputError(f"The separator is {self.separator!r}; it must be one character, or tab.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is {self.decimal!r}; it must be '.' or ','.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"The order of dates is {self.date_order!r}; it must be dmy or mdy.")
        kinds = [*set(self.number_column), *set(self.category_column), *set(self.date_column), *set(self.text_column)]
        kinds += filter(None, [self.image_column])
        twice = {name for name in kinds if kinds.count(name) > 1}
        if twice:
            raise InputError(f"The column {listed(twice)} is given two kinds. Name it with one option.")
        if self.target_domain is not None and self.domain_column is None:
            raise InputError("--target-domain needs --domain-column, the column that holds each row's domain.")

    def named_columns(self) -> list[str]:
        """The columns that are given a kind."""
        single = filter(None, [self.id_column, self.image_column])
        kinds = [*self.category_column, *self.number_column, *self.date_column, *self.text_column]
        return [*single, *self.ignore_column, *kinds]
