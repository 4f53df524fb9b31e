import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy import sparse
from sklearn.exceptions import NotFittedError

import wherry
from wherry import MEDA, InputError, SourceOnly
from wherry.bench.columns import plan_columns
from wherry.bench.protocol import Protocol

Xs, ys = blobs(60)
Xt, yt = blobs(45, shift=1, seed=1)
FRAME = pd.DataFrame(Xs).add_prefix("c")
ONE_HOT = np.eye(3)[ys]


@pytest.mark.parametrize("y", [ONE_HOT, ONE_HOT.astype(bool), ONE_HOT.tolist(), sparse.csr_array(ONE_HOT)])
def test_one_hot_labels_are_the_columns_numbers(y):
    model = SourceOnly().fit(Xs, y)
    np.testing.assert_array_equal(model.predict(Xt), SourceOnly().fit(Xs, ys).predict(Xt))
    assert model.score(Xs, y) == model.score(Xs, ys)


def test_a_one_hot_frame_names_the_classes_and_its_target_rows_may_be_empty():
    names = np.array(["oak", "elm", "ash"])
    y = pd.get_dummies(pd.Series([*names[ys], *[None] * len(Xt)]))
    model = MEDA().fit(np.vstack([Xs, Xt]), y, np.repeat([0, -1], [len(Xs), len(Xt)]))
    np.testing.assert_array_equal(model.predict(Xt), MEDA().fit(Xs, names[ys], X_target=Xt).predict(Xt))


@pytest.mark.parametrize("row", [[1, 1, 0], [0, 0, 0], [0.2, 0.8, 0], [1, 2, 0]])
def test_several_columns_that_are_not_one_hot_are_refused(row):
    with pytest.raises(InputError, match="not one-hot in 1 of"):
        SourceOnly().fit(Xs, np.vstack([row, ONE_HOT[1:]]))


def test_an_index_in_another_order_is_refused_and_the_advice_works():
    X = FRAME.sort_values("c0")
    y = pd.Series(ys)
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\]"):
        SourceOnly().fit(X, y)
    with pytest.raises(InputError, match="X and sample_domain"):
        SourceOnly().fit(X, y.loc[X.index], y % 2)
    model = SourceOnly().fit(X, y.loc[X.index])
    assert model.score(FRAME, y) > 0.9
    with pytest.raises(InputError, match="different orders"):
        model.score(X, y)


def test_an_unrelated_index_is_paired_by_position():
    assert SourceOnly().fit(FRAME, pd.Series(ys, index=1000 - FRAME.index)).score(FRAME, ys) > 0.9


@pytest.mark.parametrize("empty", [FRAME[:0], pd.DataFrame(), Xs[:0], []])
def test_no_rows_get_no_labels(empty):
    with pytest.raises(NotFittedError):
        MEDA().predict(empty)
    model = MEDA().fit(FRAME, np.array(list("abc"))[ys], X_target=FRAME + 1)
    assert model.predict(empty).shape == (0,)
    assert model.predict_proba(empty).shape == (0, 3)
    assert model.transform(empty).shape == (0, model.transform(FRAME).shape[1])


@pytest.mark.parametrize("kind", [MEDA, wherry.ARTL, wherry.CORAL, wherry.NearestNeighbour])
def test_label_scales_an_estimator_as_it_does_its_name_unless_told_otherwise(kind):
    units = np.logspace(4, -2, Xs.shape[1])

    def labelled(method):
        return wherry.label((Xs * units, ys), Xt * units, method=method).probabilities

    np.testing.assert_array_equal(labelled(kind()), labelled(kind.name))
    unscaled = labelled(kind(scaling="none"))
    assert not np.allclose(unscaled, labelled(kind.name))
    own_fit = kind().fit(Xs * units, ys, X_target=Xt * units)
    np.testing.assert_allclose(own_fit.predict_proba(Xt * units), unscaled, atol=1e-6)


@pytest.mark.parametrize(("as_published", "scaling"), [(True, "none"), (False, "shared")])
def test_only_the_papers_suites_run_without_scaling(as_published, scaling):
    columns = plan_columns(["meda", "tca", "source-only"], {}, {}, Protocol(), as_published)
    assert [column.estimator.scaling for column in columns] == [scaling, scaling, None]
