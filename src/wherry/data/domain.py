"""The samples of one place, as they were read."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wherry.data.media import Media


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    X: Any  # A matrix of features, dense or sparse, or a vector of image paths.
    y: np.ndarray | None = None  # Labels as they were spelled. A row without one holds None, NaN or blank text.
    ids: np.ndarray | None = None
    open_ended: bool = False  # svmlight does not state its width: further columns are zero.
    categories: np.ndarray | None = (
        None  # Only a table has these text columns, and only its X may hold NaN for missing values.
    )
    recipe: str | None = None  # How `embed` made these features.
    class_vectors: dict[str, np.ndarray] | None = None  # Its classes' names, by the backbone that made the features.
    label_hint: str | None = None  # Where its labels may be, if none were found.
    media: Media = field(default_factory=Media)  # Only a table has any.

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def is_images(self) -> bool:
        return bool(self.X.dtype.kind == "U")

    @property
    def is_pixels(self) -> bool:
        """Whether X is an array of images."""
        return bool(self.X.ndim > 2 and self.X.dtype == np.uint8)

    @property
    def row_ids(self) -> np.ndarray:
        if self.ids is None:
            return np.arange(len(self))
        return self.ids

    def take(self, kept: np.ndarray) -> Domain:
        """The rows where `kept` is true. They keep their ids."""
        if kept.all():
            return self
        y = None if self.y is None else self.y[kept]
        categories = None if self.categories is None else self.categories[kept]
        media = self.media.take(kept)
        return replace(self, X=self.X[kept], y=y, ids=self.row_ids[kept], categories=categories, media=media)
