"""Class vectors that point at the classes, beside sources whose labels can also be read off their style."""

import numpy as np
import pytest

from wherry import AutoAdapt, InputError, load
from wherry.auto.class_names import NAME

CLASSES = np.array(["cat", "dog", "fox"])
VECTORS = dict(zip(CLASSES.tolist(), np.eye(12)[:3], strict=True))


def domain(seed, style_follows_class):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=240)
    X = rng.normal(0, 0.2, (len(y), 12))
    X[np.arange(len(y)), y] += 1
    style = y if style_follows_class else rng.integers(3, size=len(y))
    X[np.arange(len(y)), 3 + style] += 1.5
    return X, CLASSES[y]


SOURCE = domain(0, True)
TARGET, ANSWERS = domain(1, False)


def fitted(vectors):
    return AutoAdapt(class_vectors=vectors).fit(*SOURCE, X_target=TARGET)


@pytest.fixture(scope="module")
def plain():
    return fitted(None)


def test_names_that_predict_the_sources_help_on_the_target(plain, tmp_path):
    model = fitted(VECTORS)
    assert np.mean(model.predict(TARGET) == ANSWERS) > np.mean(plain.predict(TARGET) == ANSWERS) + 0.2
    assert sum(model.assessment_.votes.values()) == pytest.approx(1)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(TARGET), model.predict(TARGET))


def test_names_that_do_not_predict_them_change_nothing(plain):
    swapped = dict(zip(VECTORS, np.eye(12)[[1, 0, 2]], strict=True))
    np.testing.assert_array_equal(fitted(swapped).predict_proba(TARGET), plain.predict_proba(TARGET))


@pytest.mark.filterwarnings("ignore::wherry.core.errors.NoTargetWarning")
def test_vaguer_names_get_a_smaller_vote():
    def vote(noise):
        vectors = {name: vector + noise * np.eye(12)[8 + k] for k, (name, vector) in enumerate(VECTORS.items())}
        return AutoAdapt(class_vectors=vectors).fit(*SOURCE).assessment_.votes.get(NAME, 0)

    assert vote(0) > vote(2.2) > vote(20) == 0


@pytest.mark.filterwarnings("ignore::wherry.core.errors.NoTargetWarning")
def test_a_few_lucky_rows_earn_no_vote():
    rows = np.tile(np.eye(12)[:2], (2, 1))
    assert NAME not in AutoAdapt(class_vectors=VECTORS).fit(rows, ["cat", "dog"] * 2).assessment_.votes


@pytest.mark.parametrize(
    ("change", "message"),
    [({"dog": np.ones(5)}, "12 finite numbers"), ({"dog": np.full(12, np.nan)}, "finite"), ({"dog": None}, "'dog'")],
)
def test_faulty_vectors_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        fitted({name: vector for name, vector in (VECTORS | change).items() if vector is not None})
