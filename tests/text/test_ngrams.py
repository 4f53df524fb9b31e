import re
from collections import Counter

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer

from wherry.text.ngrams import NgramVocabulary, count_ngrams

TEXTS = ["Good, GOOD value!", "", "not good\n at all", "a", "Größe 42 passt", "商品很好 😀", "value not good"]


def plain_ngrams(text):
    text = text.casefold()
    words = re.findall(r"\w+|[^\w\s]", text)
    found = [("word", word) for word in words] + [("pair", *words[i : i + 2]) for i in range(len(words) - 1)]
    for word in (f" {word} " for word in text.split()):
        found += [word[i : i + size] for size in range(2, 6) for i in range(len(word) - size + 1)]
    return Counter(found)


def test_the_counts_are_those_of_a_plain_loop():
    counts = count_ngrams(TEXTS)
    plain = list(map(plain_ngrams, TEXTS))
    products = [[sum(a[ngram] * b[ngram] for ngram in a) for b in plain] for a in plain]
    assert (counts @ counts.T).toarray().tolist() == products


def test_the_hash_never_changes():
    """Saved models hold buckets."""
    assert count_ngrams(["é b"]).indices.tolist() == [
        3541730,
        3792251,
        3855789,
        4687306,
        4989355,
        5181208,
        6510103,
        6921630,
        7443237,
    ]


def test_words_and_characters_are_each_weighted_as_scikit_learn_does():
    vocabulary = NgramVocabulary.of(TEXTS, 1000)
    counts = count_ngrams(TEXTS)[:, vocabulary.buckets]
    is_word = vocabulary.buckets < 2**22
    halves = [
        TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, own]).toarray() for own in (is_word, ~is_word)
    ]
    np.testing.assert_allclose(vocabulary.encode(TEXTS).toarray(), np.hstack(halves) / np.sqrt(2), atol=1e-6)


def test_a_rare_word_leaves_no_bucket_however_often_its_text_is_copied():
    texts = [f"order {number} arrived" for number in range(200)]
    vocabulary = NgramVocabulary.of([*texts, *["order for Qzyxwvuk arrived"] * 50], 1000)
    assert vocabulary.encode(["Qzyxwvuk"]).nnz == 0
    assert vocabulary.encode(["arrived"]).nnz > 20
