"""Text: accuracy beside logistic regression, the cost of idle remarks, and the encoder's speed.

    python benchmarks/free_text.py [accuracy] [remarks] [speed]

It needs WHERRY_DATA and the extra `text`; `speed` also needs sentence-transformers. Times are of the processor, so set
OMP_NUM_THREADS=1.
"""

import os
import tempfile
import time
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
from measure import run_parts, store
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from wherry import InputWarning, TableSettings, label
from wherry.bench.table_suites import TABLES, TEXTS, task_tables
from wherry.text.choice import DEFAULT_ENCODER
from wherry.text.sentences.encoder import SentenceEncoder

REMARK_CHARACTERS = 80
TIMED_TEXTS = {"text_sentences": 600, "text_spam": 400, "text_reviews": 100}
TIMED_BATCH_SIZES = (8, 32, 128)


def tasks(suites, most=None):
    for suite in suites:
        opened, tables = suite.opened(store())
        for task in opened.tasks[:most]:
            sources, target = task_tables(tables[task[1]], task)
            yield suite.name, {name: table.to_pandas() for name, table in sources.items()}, target.to_pandas()


def texts_of(name):
    return pd.read_parquet(store().path(f"suites/{name}.parquet")).text


def run(sources, target, **settings):
    """The accuracy on every row of the target, and the summary."""
    result = label(sources, target.drop(columns="label"), tables=TableSettings(**settings))
    return np.mean(result.labels == target.label.to_numpy()), result.summary


def show(records):
    means = pd.DataFrame(records).groupby("suite").mean()
    means.loc["mean"] = means.mean()
    print((100 * means).round(1).T.to_string())


def logistic_baselines(source, target, encoder):
    tfidf = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    )
    views = {
        "TF-IDF": (tfidf.fit_transform(source.text), tfidf.transform(target.text)),
        "MiniLM": [encoder.encode(list(frame.text), "Embedding").features for frame in (source, target)],
    }
    probabilities = {
        name: LogisticRegression(alpha=0.1).fit(known, source.label).predict_proba(new)
        for name, (known, new) in views.items()
    }
    probabilities["both"] = sum(probabilities.values())
    classes = np.unique(source.label)
    return {f"logistic, {name}": np.mean(classes[p.argmax(1)] == target.label) for name, p in probabilities.items()}


def accuracy():
    encoder = SentenceEncoder(DEFAULT_ENCODER)
    records = []
    for suite, sources, target in tasks(TEXTS):
        record = {"suite": suite} | logistic_baselines(pd.concat(sources.values()), target, encoder)
        for title, name in (("auto, core", "none"), ("auto", DEFAULT_ENCODER)):
            measured, summary = run(sources, target, text_encoder=name)
            low, high = summary["estimated_accuracy_interval"]
            record[title] = measured
            record[f"{title}: estimate off by"] = abs(summary["estimated_accuracy"] - measured)
            record[f"{title}: interval holds"] = low <= measured <= high
        records.append(record)
    show(records)


def remarks():
    """Each row of a table gets the beginning of a random review. The first two tasks of each suite are run."""
    pool = texts_of("text_reviews").str[:REMARK_CHARACTERS].drop_duplicates().sample(6000, random_state=0).to_numpy()
    rng = np.random.default_rng(0)
    records = []
    for suite, sources, target in tasks(TABLES, 2):
        drawn = iter(rng.permutation(pool))
        *remarked, new = (
            frame.assign(remark=[next(drawn) for _ in frame.index]) for frame in (*sources.values(), target)
        )
        found, summary = run(remarked, new)
        record = {"suite": suite, "without": run(sources, target)[0], "with": found}
        record["with --text-column"] = run(remarked, new, text_column="remark")[0]
        record["used unasked"] = summary["columns"]["remark"] == "text"
        records.append(record)
    show(records)


def processor_seconds(work, *arguments, **options):
    start = time.process_time()
    result = work(*arguments, **options)
    return result, time.process_time() - start


def speed():
    """The least of two runs with an empty cache, against the peer's least over its batch sizes."""
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(DEFAULT_ENCODER, device="cpu")
    encoder = SentenceEncoder(DEFAULT_ENCODER)

    def encode(texts):
        with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, WHERRY_CACHE=folder):
            return encoder.encode(texts, "Embedding").features

    for warm_up in (encode, peer.encode):
        warm_up(["A first text."])
    for name, count in TIMED_TEXTS.items():
        texts = texts_of(name).drop_duplicates().sample(count, random_state=0).tolist()
        ours, before = processor_seconds(encode, texts)
        runs = [processor_seconds(peer.encode, texts, batch_size=size) for size in TIMED_BATCH_SIZES]
        seconds = min(before, processor_seconds(encode, texts)[1])
        peer_seconds = min(own for _, own in runs)
        cosines = np.sum(ours * runs[0][0], 1)
        print(
            f"{name}: {count / seconds:.0f} texts/s against {count / peer_seconds:.0f}, {peer_seconds / seconds:.1f}x "
            f"({runs[1][1] / seconds:.1f}x its default); cosine {cosines.mean():.4f}, least {cosines.min():.4f}"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", InputWarning)
    run_parts(accuracy, remarks, speed)
