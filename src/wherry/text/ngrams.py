"""TF-IDF of hashed n-grams: one and two words, and two to five characters within a word.

The hash is part of the model file's format, since a model knows its n-grams only by their buckets.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from wherry.data.table_imputer import min_count

_BITS = 22
_BUCKETS = 2**_BITS  # So many for words, and as many again for characters.
_MAX_NGRAM_CHARACTERS = 5
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Times 2⁶⁴: the usual multiplier for hashing.
_RADIX = np.uint64(0x110005)  # Above every code point.
_TOKEN = re.compile(r"\w+|[^\w\s]")
_CHUNK_TEXTS = 500


def count_ngrams(texts: Sequence[str]) -> Any:
    """A sparse row of counts for each text, by bucket."""
    chunks = []
    for start in range(0, len(texts), _CHUNK_TEXTS):
        plain = [unicodedata.normalize("NFKC", text).casefold() for text in texts[start : start + _CHUNK_TEXTS]]
        found = [(rows, _buckets(hashes)) for rows, hashes in _word_ngrams(plain)]
        found += [(rows, _BUCKETS + _buckets(hashes)) for rows, hashes in _character_ngrams(plain)]
        rows, buckets = np.hstack(found, dtype=np.int32)
        chunks.append(sparse.csr_array((np.ones(len(rows), np.float32), (rows, buckets)), (len(plain), 2 * _BUCKETS)))
    return sparse.vstack(chunks, format="csr")


@dataclass(frozen=True, eq=False)
class NgramVocabulary:
    """The n-grams that many texts share. Those of a rare word are not among them, not even as hashes."""

    buckets: np.ndarray  # Words before characters, and the commonest first.
    idf: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], max_size: int) -> NgramVocabulary:
        distinct = list(set(texts))  # A name does not become common by being in many copies of one text.
        frequencies = np.bincount(count_ngrams(distinct).indices, minlength=1)
        is_common = frequencies >= min_count(len(distinct))
        is_common[0] = True  # So that there is a column even if the texts share nothing.
        common = np.flatnonzero(is_common)
        kept = common[np.argsort(-frequencies[common], kind="stable")[:max_size]]
        kept = kept[np.argsort(kept >= _BUCKETS, kind="stable")]
        idf = 1 + np.log((len(distinct) + 1) / (frequencies[kept] + 1))
        return cls(kept.astype(np.int32), idf.astype(np.float32))

    def encode(self, texts: Sequence[str]) -> Any:
        """Sparse rows of (1 + log count) · idf. Words and characters each have half of a row's squared length of 1."""
        weights = count_ngrams(texts)[:, self.buckets]
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        rows = np.repeat(np.arange(len(texts)), np.diff(weights.indptr))
        halves = 2 * rows + (self.buckets[weights.indices] >= _BUCKETS)
        weights.data /= np.sqrt(2 * np.bincount(halves, weights.data**2))[halves]
        return weights


def _word_ngrams(texts: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size, the row and the hash of every n-gram. A punctuation mark counts as a word."""
    words = [_TOKEN.findall(text) for text in texts]
    rows = np.repeat(np.arange(len(texts)), list(map(len, words)))
    hashes = np.array([zlib.crc32(word.encode(errors="replace")) for own in words for word in own], np.uint64)
    yield rows, hashes
    pairs = (hashes[:-1] << np.uint64(32)) + hashes[1:]
    is_in_one_text = rows[:-1] == rows[1:]
    yield rows[1:][is_in_one_text], pairs[is_in_one_text]


def _character_ngrams(texts: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same for characters, with a space at each end of a word. Each size's hashes extend the last one's."""
    padded = [f" {' '.join(text.split())} " for text in texts]
    rows = np.repeat(np.arange(len(texts)), list(map(len, padded)))
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    is_space = codes == ord(" ")
    hashes = codes[:-1] * _RADIX + codes[1:]
    is_in_one_word = ~(is_space[:-1] & is_space[1:])
    for size in range(2, _MAX_NGRAM_CHARACTERS + 1):
        yield rows[: len(hashes)][is_in_one_word], hashes[is_in_one_word]
        hashes = hashes[:-1] * _RADIX + codes[size:]
        is_in_one_word = is_in_one_word[:-1] & ~is_space[size - 1 : -1]


def _buckets(hashes: np.ndarray) -> np.ndarray:
    return ((hashes * _GOLDEN_RATIO) >> np.uint64(64 - _BITS)).astype(np.int64)
