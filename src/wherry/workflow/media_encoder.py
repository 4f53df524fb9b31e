"""From a table's columns of texts and images to numbers, by the projections that were learnt for them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.data.domain import Domain
from wherry.data.media import MAX_CHARACTERS
from wherry.frozen.encoder import Embedded
from wherry.shallow.stages import Linear
from wherry.storage.model_file import State
from wherry.text.ngrams import NgramVocabulary

if TYPE_CHECKING:
    from wherry.text.sentences.encoder import SentenceEncoder

EmbedImages = Callable[[list[Path], str], Embedded]

_CHUNK_COST = 5_000_000
_VECTOR_COST = 100  # A vector takes about as much memory as the n-grams of so many characters.


def costs(values: np.ndarray) -> np.ndarray:
    """The memory that each cell's views take, in characters."""
    return np.array([min(len(value), MAX_CHARACTERS) + _VECTOR_COST for value in values], np.int64)


@dataclass(frozen=True, eq=False)
class ColumnEncoder:
    name: str
    ngrams: NgramVocabulary | None  # None for images.
    scores: list[Linear]  # One for each view.
    components: Linear  # Of the last view.

    @property
    def n_scores(self) -> int:
        return sum(own.weights.shape[1] for own in self.scores)

    @property
    def feature_names(self) -> list[str]:
        scores = [f"{self.name} (score {number + 1})" for number in range(self.n_scores)]
        n_components = self.components.weights.shape[1]
        return [*scores, *(f"{self.name} (component {number + 1})" for number in range(n_components))]

    def project(self, views: list[Any]) -> np.ndarray:
        """In float64, so that a row's features do not depend on the rows beside it."""
        pairs = [*zip(self.scores, views, strict=True), (self.components, views[-1][:, : len(self.components.weights)])]
        return np.hstack([linear(view.astype(np.float64), np.empty(0)) for linear, view in pairs])

    @classmethod
    def from_state(cls, state: State) -> ColumnEncoder:
        ngrams = state["ngrams"] and NgramVocabulary(**state["ngrams"])
        return cls(state["name"], ngrams, [Linear(**own) for own in state["scores"]], Linear(**state["components"]))


@dataclass(eq=False)
class MediaEncoder:
    text_encoder: str | None  # None for n-grams alone.
    checksum: str | None = None  # Of its files.
    columns: list[ColumnEncoder] = field(default_factory=list)
    # By source and column: the rows that the scores were learnt from, and their scores out of fold.
    held_out: dict[tuple[Domain, str], tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, repr=False)
    _sentences: SentenceEncoder | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"held_out": {}, "_sentences": None}

    @property
    def feature_names(self) -> list[str]:
        return [name for column in self.columns for name in column.feature_names]

    def locate(self, text_encoder: str | None) -> None:
        """Take the same sentence encoder from another place."""
        if self.text_encoder and text_encoder not in (None, self.text_encoder):
            self._sentences = None
            self._open(str(text_encoder))

    def narrowed(self, domain: Domain) -> Domain:
        """Without the texts and images that are not used."""
        return replace(domain, media=domain.media.only([column.name for column in self.columns]))

    def encode(self, domain: Domain, embed: EmbedImages, notes: list[str]) -> np.ndarray:
        """The features of all columns side by side."""
        lacking = [column.name for column in self.columns if column.name not in domain.media.columns]
        if lacking:
            raise InputError(f"{domain.name} lacks the texts or images of {listed(lacking)}. Give it as a table.")
        return np.hstack([self._encode_column(column, domain, embed, notes) for column in self.columns])

    def _encode_column(self, column: ColumnEncoder, domain: Domain, embed: EmbedImages, notes: list[str]) -> np.ndarray:
        values = domain.media.columns[column.name]
        place = f"{column.name!r} of {domain.name}"
        starts = np.flatnonzero(np.diff(costs(values).cumsum() // _CHUNK_COST)) + 1
        chunks = np.split(values, starts)
        features = np.vstack([column.project(self.views(own, column.ngrams, embed, place, notes)) for own in chunks])
        if (domain, column.name) in self.held_out:
            rows, scores = self.held_out[domain, column.name]
            features[rows, : column.n_scores] = scores
        n_long = sum(len(value) > MAX_CHARACTERS for value in values)
        if n_long:
            notes.append(f"Texts in {place} that are cut after {MAX_CHARACTERS:,} characters: {n_long:,}.")
        return features

    def views(
        self, values: np.ndarray, ngrams: NgramVocabulary | None, embed: EmbedImages, place: str, notes: list[str]
    ) -> list[Any]:
        """Of texts, their n-grams and then any sentence encoder's vectors. Of images, the backbone's features."""
        if ngrams is None:
            return [_image_features(values, embed, place, notes)]
        texts = [text[:MAX_CHARACTERS] for text in values]
        if self.text_encoder is None:
            return [ngrams.encode(texts)]
        sentences = self._sentences or self._open(self.text_encoder)
        return [ngrams.encode(texts), sentences.encode(texts, f"Embedding {place}").features]

    def _open(self, name: str) -> SentenceEncoder:
        from wherry.text.sentences.encoder import SentenceEncoder

        self._sentences = SentenceEncoder(name, self.checksum)
        self.text_encoder = name
        self.checksum = self._sentences.checksum
        return self._sentences

    def to_state(self) -> State:
        columns = list(map(asdict, self.columns))
        return {"text_encoder": self.text_encoder, "checksum": self.checksum, "columns": columns}

    @classmethod
    def from_state(cls, state: State) -> MediaEncoder:
        return cls(state["text_encoder"], state["checksum"], list(map(ColumnEncoder.from_state, state["columns"])))


def _image_features(paths: np.ndarray, embed: EmbedImages, place: str, notes: list[str]) -> np.ndarray:
    """A row without a readable image still has its other columns, so it stays, with features of 0."""
    filled = np.flatnonzero(paths != "")
    found, errors = embed([Path(path) for path in paths[filled]], f"Embedding {place}")
    features = np.zeros((len(paths), found.shape[1]), np.float32)
    features[np.delete(filled, list(errors))] = found
    if errors:
        shown = listed((f"{paths[filled[row]]}: {reason}" for row, reason in errors.items()), 3)
        notes.append(f"Unreadable images in {place}, which count as empty cells: {shown}.")
    return features
