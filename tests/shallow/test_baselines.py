"""Each baseline against a literal restatement with N x N matrices, and on a shift that suits it."""

import numpy as np
import pytest
import textbook_meda
from scipy import linalg
from scipy.spatial.distance import cdist, pdist
from sklearn import decomposition
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC
from synthetic import synthetic

import wherry
from wherry.bench.runner import Benchmark
from wherry.registry import method_class
from wherry.shallow.stages import run
from wherry.shallow.svms import fit_one_against_rest

(Xs, ys), (Xt, yt) = ((X.astype(float), y) for X, y in synthetic([90, 70], 44, 3, separation=0.6))
n, N, X = len(Xs), len(Xs) + len(Xt), np.vstack([Xs, Xt])
IS_SOURCE, H, UNIT = np.arange(N) < n, np.eye(N) - 1 / N, normalize(X)


def features(model):
    model.fit(Xs, ys, X_target=Xt)
    return model.transform(X, np.where(IS_SOURCE, 0, -1))


def assert_same_geometry(Z, expected):
    """Signs and rotations of the columns are free."""
    np.testing.assert_allclose(pdist(Z), pdist(expected), atol=0.01 * pdist(expected).mean())


def nearest_labels(Z):
    return KNeighborsClassifier(1).fit(Z[:n], ys).predict(Z[n:])


def mmd_matrix(guess=None, *, by_marginal_norm=False):
    def term(rows):
        e = (rows & IS_SOURCE) / (rows & IS_SOURCE).sum() - (rows & ~IS_SOURCE) / (rows & ~IS_SOURCE).sum()
        return np.outer(e, e)

    M = 3 * term(np.ones(N, bool)) + (0 if guess is None else sum(term(np.r_[ys, guess] == c) for c in range(3)))
    return M / np.linalg.norm(3 * term(np.ones(N, bool)) if by_marginal_norm else M)


def best_directions(gain, cost, count):
    return linalg.eigh(gain, cost)[1][:, -count:]


def rbf(rows):
    squares = cdist(rows, rows, "sqeuclidean")
    return np.exp(-squares / squares.mean())


def class_scatters(rows):
    gaps = [(np.sum(ys == c), rows[ys == c].mean(0) - rows.mean(0)) for c in range(3)]
    within = sum((centred := rows[ys == c] - rows[ys == c].mean(0)).T @ centred for c in range(3))
    return sum(count * np.outer(gap, gap) for count, gap in gaps), within


@pytest.mark.parametrize("kernel", ["primal", "linear", "rbf"])
def test_tca(kernel):
    K = {"primal": UNIT, "linear": UNIT @ UNIT.T, "rbf": rbf(UNIT)}[kernel]
    A = best_directions(K.T @ H @ K, K.T @ mmd_matrix() @ K + np.eye(K.shape[1]), 20)
    assert_same_geometry(features(wherry.TCA(kernel=kernel, n_components=20)), normalize(K @ A))


def test_jda():
    K, guess = UNIT @ UNIT.T, None
    for _ in range(10):
        Z = normalize(K @ best_directions(K @ H @ K, K @ mmd_matrix(guess) @ K + np.eye(N), 20))
        guess = nearest_labels(Z)
    assert_same_geometry(features(wherry.JDA(n_components=20)), Z)


def test_tjm():
    K, G = UNIT @ UNIT.T, np.eye(N)
    for _ in range(10):
        A = best_directions(K @ H @ K, K @ mmd_matrix() @ K + G, 20)
        G = np.diag(np.where(IS_SOURCE, 1 / (2 * np.linalg.norm(A, axis=1)), 1))
    assert_same_geometry(features(wherry.TJM(n_rounds=10)), normalize(K @ A))


def test_gfk():
    assert_same_geometry(features(wherry.GFK()), textbook_meda.manifold_features(Xs, Xt, 20))


def test_sa():
    source, target = (decomposition.PCA(20, svd_solver="full").fit(part) for part in (Xs, Xt))
    aligned = source.transform(Xs) @ source.components_ @ target.components_.T
    assert_same_geometry(features(wherry.SA(n_components=20)), np.vstack([aligned, target.transform(Xt)]))


def test_pca_and_the_nearest_neighbour():
    Z = decomposition.PCA(10, svd_solver="full").fit_transform(X)
    assert_same_geometry(features(model := wherry.PCA(n_components=10)), Z)
    np.testing.assert_array_equal(model.predict(Xt), nearest_labels(Z))
    np.testing.assert_array_equal(wherry.NearestNeighbour().fit(Xs, ys).predict(Xt), nearest_labels(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_svm(n_classes):
    y = ys % n_classes
    expected = SVC(C=10, gamma=1 / Xs.var(0).sum()).fit(Xs, y).predict(Xt)
    np.testing.assert_array_equal(wherry.SVM().fit(Xs, y).predict(Xt), expected)


def test_the_linear_svm():
    mean, spread = Xs.mean(0), np.sqrt(Xs.var(0).sum())
    expected = LinearSVC(C=1).fit((Xs - mean) / spread, ys).predict((Xt - mean) / spread)
    assert np.mean(wherry.SVM(kernel="linear").fit(Xs, ys).predict(Xt) == expected) > 0.97


@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_the_linear_svms_loss_is_near_liblinears(C):
    Z = (Xs - Xs.mean(0)) / np.sqrt(Xs.var(0).sum())
    signs = np.where(ys[:, None] == np.unique(ys), 1, -1)

    def loss(weights, bias):
        slacks = np.maximum(0, 1 - signs * (Z @ weights + bias))
        return (np.sum(weights**2) + np.sum(bias**2)) / 2 + C * np.sum(slacks**2)

    margins = fit_one_against_rest(Z, ys, C)[1]
    exact = LinearSVC(C=C, tol=1e-8).fit(Z, ys)
    assert loss(margins.weights, margins.bias) == pytest.approx(loss(exact.coef_.T, exact.intercept_), rel=0.01)


def test_the_svm_of_a_large_task_still_has_a_kernel():
    rows = np.random.default_rng(0).standard_normal((4500, 2))
    is_far = np.linalg.norm(rows, axis=1) > 1.2
    assert wherry.SVM().fit(rows, is_far).score(rows, is_far) > 0.95


@pytest.mark.parametrize("rows", [30, 70])
def test_coral(rows):
    source, target = (np.cov(part.T) + np.eye(44) for part in (Xs, Xt[:rows]))
    expected = (Xs - Xs.mean(0)) @ np.linalg.inv(linalg.sqrtm(source)) @ linalg.sqrtm(target) + Xt[:rows].mean(0)
    model = wherry.CORAL().fit(Xs, ys, X_target=Xt[:rows])
    np.testing.assert_allclose(model.transform(Xs, 0), expected, atol=1e-3)
    np.testing.assert_array_equal(model.transform(Xt), Xt)


def test_artl():
    cosines = UNIT @ UNIT.T
    K = np.exp(cosines - 1)
    W = cosines * (np.sort(cosines)[:, [-11]] <= cosines)
    W = np.maximum(W, W.T)
    L, A = np.eye(N) - W / np.sqrt(np.outer(W.sum(1), W.sum(1))), np.diag(IS_SOURCE * 1.0)
    guess, Y = nearest_labels(UNIT), np.vstack([np.eye(3)[ys], np.zeros((N - n, 3))])
    for _ in range(10):
        scores = (K @ np.linalg.solve((A + 10 * mmd_matrix(guess) + L) @ K + 0.1 * np.eye(N), Y))[n:]
        guess = scores.argmax(1)
    model = wherry.ARTL().fit(Xs, ys, X_target=Xt)
    np.testing.assert_allclose(run([*model.preprocessing_, *model.classifier_[:2]], Xt, yt), scores, atol=2e-3)


def test_sca():
    K = rbf(X)
    between, within = class_scatters(K[:n])
    gap = K[:n].mean(0) - K[n:].mean(0)
    B = best_directions(gain := 0.5 * K @ H @ K / N + 0.5 * between, 3 * np.outer(gap, gap) / 4 + K + within, 6)
    assert_same_geometry(
        features(wherry.SCA(between_weight=0.5, domain_weight=3, n_components=6)),
        K @ B / np.sqrt(np.diag(B.T @ gain @ B)),
    )


def test_jgsa():
    (between, within), identity = class_scatters(UNIT[:n]), np.eye(44)
    both, guess = linalg.block_diag(UNIT[:n], UNIT[n:]), nearest_labels(UNIT)
    gain = linalg.block_diag(0.1 * between, (N - n - 1) * np.cov(UNIT[n:].T))
    for _ in range(10):
        cost = both.T @ mmd_matrix(guess, by_marginal_norm=True) @ both + np.block(
            [[0.1 * within + identity, -identity], [-identity, 2 * identity]]
        )
        guess = nearest_labels(Z := both @ best_directions(gain, cost, 30))
    assert_same_geometry(features(wherry.JGSA()), Z)


def shifted(name):
    """Three classes in a plane. The target lies along a nuisance direction in which the sources' classes differ too."""
    rng = np.random.default_rng(0)
    y, centres = np.arange(300) % 3, np.pad([[4.0, 0], [-2, 3.5], [-2, -3.5]], ((0, 0), (0, 42)))
    source, target = (centres[y] + rng.standard_normal((300, 44)) for _ in range(2))
    if name in ("sa", "coral", "artl"):
        return source, target + 2 * centres[0], y
    source[:, 2] += 4 * (y == 0) - 7
    target[:, 2] += 7
    return source, target, y


@pytest.mark.parametrize("name", ["tca", "jda", "tjm", "gfk", "sa", "coral", "artl", "sca", "jgsa"])
def test_each_beats_no_adaptation_on_a_shift_that_suits_it(name):
    source, target, y = shifted(name)
    method = method_class(name)()
    method.set_params(**({"n_components": 2} if hasattr(method, "n_components") else {}))
    method.set_params(
        **({"domain_weight": 1e4} if name == "sca" else {"ridge": 0.01} if name in ("tca", "jda", "tjm") else {})
    )
    plain = (wherry.SVM() if name in ("coral", "artl") else wherry.NearestNeighbour()).fit(source, y)
    assert np.mean(method.fit(source, y, X_target=target).predict(target) == y) > plain.score(target, y) + 0.1


@pytest.mark.parametrize(("rows", "dtype"), [(50_000, np.float32), (184_000, np.float64)])
def test_tca_works_on_many_rows_of_few_features(rows, dtype):
    rng = np.random.default_rng(1)
    y = np.arange(rows) % 3
    centres = 3 * rng.standard_normal((3, 8))
    source, target = (centres[y] + rng.standard_normal((2, rows, 8))).astype(dtype)
    model = wherry.TCA().fit(source, y, X_target=target + 3)
    assert np.mean(model.predict(target[:300] + 3) == y[:300]) > 0.9


def test_jda_keeps_its_accuracy_as_the_rows_grow():
    (source, y), (target, truth) = synthetic([49_000, 1000], 60, 10, separation=0.6)
    few, many = (wherry.JDA().fit(source[:n], y[:n], X_target=target).predict(target) for n in (2000, 49_000))
    assert np.mean(many == truth) > np.mean(few == truth) - 0.02


@pytest.mark.parametrize(("name", "published"), [("svm", 41.7), ("artl", 44.3), ("coral", 48.8)])
def test_the_published_mean_on_surf(real_data, name, published):
    (scores,) = Benchmark(methods=[name]).run("office-caltech-surf", real_data)
    assert scores.accuracies[name].mean() == pytest.approx(published, abs=0.7)


def test_a_problem_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("wherry.shallow.geometry._MAX_MATRIX_SIDE", 40)
    with pytest.raises(wherry.InputError, match="its limit is 40"):
        wherry.TCA().fit(Xs, ys, X_target=Xt)
