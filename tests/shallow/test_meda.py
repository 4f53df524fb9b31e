import numpy as np
import pytest
import textbook_meda
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from synthetic import synthetic

from wherry import MEDA
from wherry.shallow.stages import run


@pytest.fixture(scope="module")
def shifted():
    (Xs, ys), (Xt, yt) = synthetic([240, 180], 60, 4, separation=0.5)
    return Xs.astype(float), ys, Xt.astype(float), yt


def a_distance(a, b):
    X, side = np.vstack([a, b]), np.r_[np.ones(len(a)), -np.ones(len(b))]
    ridge = Ridge(alpha=1e-3 * X.var(0).sum() / 40).fit(X, side)  # z has 2d = 40 coordinates.
    return max(0, 2 * (1 - 2 * np.mean(np.sign(ridge.predict(X)) != side)))


def dense_meda(Xs, ys, Xt, printed, lam=10, rho=1, fixed_mu=None):
    """The equations, literally: a D x D matrix G and its root, N x N matrices, and a solve in each round."""
    n, N, C = len(Xs), len(Xs) + len(Xt), ys.max() + 1
    raw = textbook_meda.manifold_features(Xs, Xt, 20)
    Z = raw if printed else raw / np.linalg.norm(raw, axis=1, keepdims=True)
    K = np.exp(-cdist(Z, Z, "sqeuclidean") / (2 * (Z.var(0).sum() if printed else 1)))
    cosine = 1 - cdist(Z, Z, "cosine")
    W = cosine * (cosine >= np.sort(cosine)[:, [-11]])
    W = np.maximum(W, W.T)
    L = np.diag(W.sum(1)) - W if printed else np.eye(N) - W / np.sqrt(np.outer(W.sum(1), W.sum(1)))
    source = np.arange(N) < n
    y = np.r_[ys, ys[K[n:, :n].argmax(1)]]
    A, Y, mus = np.diag(source * 1.0), np.eye(C)[y] * source[:, None], []

    def discrepancy(rows):
        e = (rows & source) / (rows & source).sum() - (rows & ~source) / (rows & ~source).sum()
        return np.outer(e, e)

    for _ in range(10):
        distances = [a_distance(raw[source & (y == c)], raw[~source & (y == c)]) for c in range(C)]
        conditional = np.sum(distances) if printed else np.mean(distances)
        mu = conditional / (conditional + a_distance(raw[:n], raw[n:])) if fixed_mu is None else fixed_mu
        M = (1 - mu) * (1 if printed else C) * discrepancy(y >= 0) + mu * sum(discrepancy(y == c) for c in range(C))
        M /= 1 if printed else np.linalg.norm(M)
        scores = K @ np.linalg.solve((A + lam * M + rho * L) @ K + 0.1 * np.eye(N), A @ Y)
        y[n:] = scores[n:].argmax(1)
        mus.append(mu)
    return scores[n:], mus


def scores_of(model, X):
    return run([*model.preprocessing_, *model.classifier_[:-1]], X, np.full(len(X), -1))


@pytest.mark.parametrize("formulation", ["experiments", "printed"])
@pytest.mark.parametrize("solver", ["exact", "landmarks"])
@pytest.mark.parametrize(("lam", "rho", "mu"), [(10, 1, None), (10, 1, 0.2), (0, 1, None), (10, 0, None)])
def test_scores_are_those_of_the_dense_equations(shifted, formulation, solver, lam, rho, mu):
    Xs, ys, Xt, _ = shifted
    model = MEDA(formulation=formulation, solver=solver, alignment_weight=lam, graph_weight=rho, mu=mu)
    model.fit(Xs, ys, X_target=Xt)
    scores, mus = dense_meda(Xs, ys, Xt, formulation == "printed", lam, rho, mu)
    np.testing.assert_allclose(scores_of(model, Xt), scores, atol=2e-3)
    np.testing.assert_allclose(model.mu_, mus[: len(model.mu_)], atol=1e-6)
    assert bool(model.mu_) == bool(lam)


def test_labels_are_those_of_the_textbook_code(shifted):
    Xs, ys, Xt, _ = shifted
    assert np.mean(MEDA().fit(Xs, ys, X_target=Xt).predict(Xt) == textbook_meda.meda(Xs, ys, Xt)) >= 0.99


def test_transform_has_the_inner_products_of_the_manifold_features(shifted):
    Xs, ys, Xt, _ = shifted
    Z, expected = (
        MEDA().fit(Xs, ys, X_target=Xt).transform(np.vstack([Xs, Xt])),
        textbook_meda.manifold_features(Xs, Xt, 20),
    )
    assert Z.shape[1] == 40
    np.testing.assert_allclose(Z @ Z.T, expected @ expected.T, atol=0.02)


def test_without_the_manifold_the_features_are_the_inputs(shifted):
    Xs, ys, Xt, _ = shifted
    np.testing.assert_array_equal(MEDA(manifold=False).fit(Xs, ys, X_target=Xt).transform(Xt), Xt)


def test_per_domain_scaling_undoes_a_change_of_units(shifted):
    Xs, ys, Xt, _ = shifted
    fitted = [MEDA(scaling="per-domain").fit(Xs, ys, X_target=X).predict_proba(X) for X in (Xt, 7 * Xt + 100)]
    np.testing.assert_allclose(*fitted, atol=1e-3)


def test_few_landmarks_give_nearly_the_exact_labels():
    (Xs, ys), (Xt, _) = synthetic([900, 600], 100, 5)
    exact, approximate = (MEDA(solver=s, n_landmarks=500).fit(Xs, ys, X_target=Xt) for s in ("exact", "landmarks"))
    assert np.mean(exact.predict(Xt) == approximate.predict(Xt)) >= 0.95
