"""What large tasks use in place of the exact, dense and in-memory ways."""

import tracemalloc

import numpy as np
import pytest
from samples import blobs
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from synthetic import synthetic

from wherry import MEDA, AutoAdapt, InputError, InputWarning, SourceOnly, label, load
from wherry.numerics.approximate import approximate_nearest
from wherry.numerics.classes import softmax
from wherry.numerics.neighbours import exact_nearest
from wherry.shallow.logistic import logistic_path
from wherry.storage.model_file import model_bytes

(Xs, ys), (Xt, yt) = synthetic([1500, 1000], 50, 5)


def test_approximate_neighbours_are_mostly_the_exact_ones():
    found, exact = (search(Xt, Xs, 10) for search in (approximate_nearest, exact_nearest))
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, exact, strict=True)]) > 8


@pytest.mark.parametrize("copies", [1, 300])
def test_approximate_neighbours_give_nearly_the_same_labels(monkeypatch, copies):
    X, y = np.vstack([Xs, *[Xs[:1]] * copies]), np.r_[ys, [ys[0]] * copies]
    exact = MEDA().fit(X, y, X_target=Xt).predict(Xt)
    monkeypatch.setattr("wherry.numerics.neighbours.EXACT_PAIRS", 10**6)
    assert np.mean(MEDA().fit(X, y, X_target=Xt).predict(Xt) == exact) > 0.97


def test_mapped_sources_are_held_once_during_the_fit(tmp_path):
    held = []

    class Watched(SourceOnly):
        def _learn(self, task):
            held.append(tracemalloc.get_traced_memory()[0] / task.X.nbytes)
            return super()._learn(task.sample(200))

    for number, (X, y) in enumerate(synthetic([20_000, 20_000], 200, 3)):
        np.save(tmp_path / f"{number}_X.npy", X)
        np.save(tmp_path / f"{number}_y.npy", y)
    tracemalloc.start()
    try:
        label([tmp_path / "0_X.npy", tmp_path / "1_X.npy"], X[:50] + 1, method=Watched())
    finally:
        tracemalloc.stop()
    assert held[0] < 1.5


def test_many_classes_are_no_worse_than_source_only():
    (X, y), (target, truth) = synthetic([4000, 2000], 100, 80, separation=0.55)
    plain, meda, auto = (
        label((X, y), (target, truth), method=name).accuracy for name in ("source-only", "meda", "auto")
    )
    assert min(meda, auto) >= plain - 0.01


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("method", [MEDA(solver="exact"), MEDA(solver="landmarks", n_landmarks=300), AutoAdapt()])
def test_torch_tensors_give_what_numpy_gives(monkeypatch, method, device):
    torch = pytest.importorskip("torch", reason="the extra deep is not installed")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    expected = method.fit(Xs[:500], ys[:500], X_target=Xt[:300]).predict_proba(Xt)
    tensors, tensor = [], torch.tensor
    monkeypatch.setattr("wherry.runtime.devices.torch_device", lambda name: torch.device(device))
    monkeypatch.setattr(torch, "tensor", lambda *array, **options: tensors.append(1) or tensor(*array, **options))
    found = method.fit(Xs[:500], ys[:500], X_target=Xt[:300]).predict_proba(Xt)
    assert tensors
    assert np.abs(found - expected).mean() < 2e-3


def test_with_landmarks_the_model_does_not_grow_with_the_training_set():
    settings = {"solver": "landmarks", "n_landmarks": 100}
    models = [label((Xs[:n], ys[:n]), Xt, method="meda", settings=settings).model for n in (300, 1500)]
    sizes = [len(model_bytes(model.to_state())) for model in models]
    assert sizes[1] < 1.02 * sizes[0]


def test_a_job_that_cannot_fit_is_refused_with_the_setting_to_lower():
    X = np.random.default_rng(0).random((600_000, 2), np.float32)
    for settings, mend in (({"solver": "exact"}, "solver=landmarks"), ({"n_landmarks": 500_000}, "Lower n_landmarks")):
        with pytest.raises(InputError, match=f"needs about [\\d,.]+ GB.*{mend}"):
            MEDA(**settings).fit(X, X[:, 0] > 0.5, X_target=X[:9])


def test_very_wide_sparse_rows_are_reduced_and_never_made_dense(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    words = np.c_[rng.integers(30, size=(1200, 4)) + 30 * y[:, None], rng.integers(10**9, size=(1200, 6))]
    X = sparse.csr_array((np.ones(words.size), (np.repeat(np.arange(1200), 10), words.ravel())), shape=(1200, 10**9))
    with pytest.warns(InputWarning, match="reduced to 300"):
        result = label((X[:800], y[:800]), (X[800:], y[800:]), out=tmp_path)
    assert result.accuracy > 0.95
    np.testing.assert_array_equal(load(tmp_path).predict(X[800:]), result.labels)


def test_rows_predicted_in_threads_keep_their_order_and_values(monkeypatch):
    model, X = MEDA().fit(Xs, ys, X_target=Xt), np.vstack([Xs, Xt, Xs])
    monkeypatch.setattr("wherry.shallow.chain.blas_threads", lambda: 4)
    np.testing.assert_allclose(model.predict_proba(X)[::97], model.predict_proba(X[::97]), atol=1e-9)


def test_cross_validation_within_the_rows_span_chooses_as_in_all_columns(monkeypatch):
    X, y = (np.concatenate([part, part[:5]]) for part in blobs(90, 2500, spread=35))  # Repeats lower the rank.
    quick = SourceOnly(scaling="z-scores").fit(X, y)
    monkeypatch.setattr("wherry.shallow.methods.source_only._MIN_DUAL_COLUMNS", 10**6)
    plain = SourceOnly(scaling="z-scores").fit(X, y)
    assert (quick.C_, quick.accuracy_) == (plain.C_, pytest.approx(plain.accuracy_, abs=0.02))


def test_a_rough_fit_of_many_classes_is_near_the_exact_one():
    ((X, y),) = synthetic([3000], 100, 60)
    X = (X - X.mean(0)) / np.sqrt(X.var(0).sum())
    expected = LogisticRegression(alpha=0.1, tol=1e-7, max_iter=1000).fit(X, y).predict_proba(X)
    (logits,) = logistic_path(X, y, 60, [10], rough=True)
    assert np.abs(softmax(logits.transform(X)) - expected).sum(1).mean() < 0.1
