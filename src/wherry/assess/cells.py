"""A domain's values column by column, in their own units and with their missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wherry.data.domain import Domain
from wherry.data.media import Media
from wherry.data.schema import Kind, Schema

# Beyond these widths one column means little, and looking at each would be slow. Wide arrays are mostly embeddings.
_MAX_TABLE_COLUMNS = 1000
_MAX_ARRAY_COLUMNS = 256


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns are counted through the numbers, and then through the categories. A text's length is a number."""

    numbers: np.ndarray  # NaN is a missing value.
    categories: np.ndarray  # The empty text is a missing value.
    is_table: bool
    media: Media = field(default_factory=Media)

    @classmethod
    def of(cls, domain: Domain) -> Cells | None:
        """None where single columns have no meaning: images, their features, and sparse or very wide rows."""
        if not isinstance(domain.X, np.ndarray) or domain.X.ndim != 2 or domain.recipe or domain.open_ended:
            return None
        if domain.categories is None:
            cells = cls(domain.X, np.empty((len(domain), 0), object), is_table=False)
            if cells.width <= _MAX_ARRAY_COLUMNS:
                return cells
            return None
        numbers = domain.X
        if domain.media.texts:
            lengths = [[len(text) or np.nan for text in column] for column in domain.media.texts.values()]
            numbers = np.column_stack([numbers, *lengths])
        cells = cls(numbers, domain.categories, is_table=True, media=domain.media)
        if 0 < cells.width <= _MAX_TABLE_COLUMNS:
            return cells
        return None

    @classmethod
    def joined(cls, parts: Sequence[Cells]) -> Cells:
        numbers = np.vstack([part.numbers for part in parts])
        categories = np.vstack([part.categories for part in parts])
        return cls(numbers, categories, parts[0].is_table, Media.joined([part.media for part in parts]))

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def layout(self) -> tuple[int, int]:
        """How many columns hold numbers, and how many categories."""
        return self.numbers.shape[1], self.categories.shape[1]

    @property
    def width(self) -> int:
        return sum(self.layout)

    def column(self, index: int) -> np.ndarray:
        """A view, which can be written to."""
        n_numbers = self.numbers.shape[1]
        if index < n_numbers:
            return self.numbers[:, index]
        return self.categories[:, index - n_numbers]

    def take(self, rows: np.ndarray) -> Cells:
        """A copy of the rows at these positions."""
        return Cells(self.numbers[rows], self.categories[rows], self.is_table, self.media.take(rows))

    def rolled(self, index: int) -> Cells:
        """A copy in which each row has the value of the row before in this column. A text moves with its length."""
        cells = self.take(np.arange(len(self)))
        texts = dict(enumerate(cells.media.texts.values(), self._n_own_numbers))
        column = texts.get(index, cells.column(index))
        column[:] = np.roll(column, 1)
        return cells

    @property
    def _n_own_numbers(self) -> int:
        return int(self.numbers.shape[1]) - len(self.media.texts)

    def sample(self, n_rows: int) -> Cells:
        """A copy of up to so many random rows."""
        return self.take(np.random.default_rng(0).choice(len(self), min(n_rows, len(self)), replace=False))

    def to_domain(self) -> Domain:
        categories = None
        if self.is_table:
            categories = self.categories
        return Domain("a sample", self.numbers[:, : self._n_own_numbers], categories=categories, media=self.media)

    def names(self, schema: Schema | None) -> list[str]:
        if schema and (self._n_own_numbers, self.categories.shape[1]) == (len(schema.numbers), len(schema.categories)):
            return [*schema.numbers, *(f"{name} (length)" for name in self.media.texts), *schema.categories]
        return [f"column {index}" for index in range(self.width)]


def date_features(schema: Schema | None) -> set[str]:
    """The names of the columns that were made from dates."""
    if schema:
        return set(schema.numbers) - set(schema.named(Kind.NUMBER))
    return set()
