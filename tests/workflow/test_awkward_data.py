"""With well-separated classes, no awkwardness may cost more than 3 points against logistic regression."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wherry import label


def case(name, width, seed, shift=0.0):
    """Sources as (X, y) pairs, and the target's X and y."""
    classes = 2 if name == "-1/+1" else 3
    width = {"more features than rows": 1000, "two features": 2}.get(name, width)
    spread = 0.3 if width < 5 else 1
    parts = [blobs(120, width, classes, spread=spread, seed=3 * seed + part) for part in range(3)]
    moved = parts[2][0] + shift * 2 * np.resize([1, -1], width)
    parts[2] = moved, parts[2][1]
    (X1, y1), (X2, y2), (Xt, yt) = parts
    spellings = {"strings": ["cat", "dog", "NA"], "-1/+1": [-1, 1], "-1/0/1": [-1, 0, 1], "gaps": [3, 10, 500]}
    columns = {
        "constant columns": lambda X: np.hstack(
            [X, np.zeros((len(X), 2)), np.full((len(X), 2), 0.1), np.full((len(X), 1), 1e6)]
        ),
        "different scales": lambda X: X * np.logspace(-6, 6, width) + np.logspace(3, -3, width),
    }
    if name in spellings:
        parts = [(X, np.array(spellings[name])[y]) for X, y in parts]
    elif name in columns:
        parts = [(columns[name](X), y) for X, y in parts]
    elif name == "zero and duplicated rows":
        parts = [(np.vstack([X, X[:40], X[:40], 0 * X[:3]]), np.r_[y, y[:40], y[:40], 0 * y[:3]]) for X, y in parts]
    elif name == "class missing from the target":
        parts[2] = Xt[yt != 1], yt[yt != 1]
    elif name == "class missing from a source":
        parts[0] = X1[y1 != 1], y1[y1 != 1]
    elif name == "class of one sample":
        parts[0] = np.vstack([X1, X1[:1] + 20]), np.r_[y1, 3]
    elif name == "three target rows":
        parts[2] = Xt[:3], yt[:3]
    elif name == "identical domains":
        parts = [(X2, y2), (X2, y2)]
    return parts[:-1], *parts[-1]


CASES = [
    *("strings", "-1/+1", "-1/0/1", "gaps", "constant columns", "different scales", "zero and duplicated rows"),
    *("class missing from the target", "class missing from a source", "class of one sample", "three target rows"),
    *("identical domains", "more features than rows", "two features"),
]


@pytest.mark.parametrize(("method", "shift"), [("auto", 1.0), ("auto", 0), ("meda", 0), ("source-only", 0)])
@pytest.mark.parametrize(("width", "seed"), [(4, 0), (25, 1), (80, 2)])
@pytest.mark.parametrize("name", CASES)
def test_within_three_points_of_logistic_regression(name, width, seed, method, shift):
    sources, Xt, yt = case(name, width, seed, shift)
    X, y = (np.concatenate(part) for part in zip(*sources, strict=True))
    plain = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y).score(Xt, yt)
    result = label(sources, Xt, method=method)
    assert np.mean(result.labels == yt) >= plain - 0.03
    np.testing.assert_allclose(result.probabilities.sum(1), 1)
    if shift and name not in ("three target rows", "identical domains"):
        assert "aligned kernels" in result.model.estimator.members_


def test_columns_in_another_order_change_nothing():
    (Xs, ys), (Xt, _) = blobs(), blobs(seed=1)
    source, target = pd.DataFrame(Xs).assign(label=ys), pd.DataFrame(Xt)
    np.testing.assert_allclose(label(source, target.iloc[:, ::-1]).probabilities, label((Xs, ys), Xt).probabilities)
