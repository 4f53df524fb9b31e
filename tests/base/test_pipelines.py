"""A pipeline gives the right result or an error, and never learns from the target's labels."""

import numpy as np
import pytest
import sklearn
from samples import blobs
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wherry import CORAL, MEDA, InputError

Xs, ys = blobs(90)
Xt, yt = blobs(60, shift=1, seed=1)
Xs = 50 * Xs + 1000
Xt = 50 * Xt + 1000
X = np.vstack([Xs, Xt])
Y = np.r_[ys, yt]
DOMAINS = np.repeat([0, -1], [90, 60])


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ((StandardScaler(), MEDA()), "meda"),
        ((StandardScaler(copy=False), MEDA()), "meda"),
        ((StandardScaler(), CORAL(), LogisticRegression()), "coral"),
        ((StandardScaler(), make_pipeline(MEDA())), "pipeline__meda"),
        ((make_pipeline(StandardScaler()), MEDA()), "meda"),
        ((StandardScaler(), GridSearchCV(MEDA(), {"ridge": [1.0]}, error_score="raise")), "gridsearchcv"),
    ],
)
def test_a_target_that_skips_earlier_steps_is_refused(steps, name):
    with pytest.raises(InputError, match="transform_input"):
        make_pipeline(*steps).fit(Xs.copy(), ys, **{f"{name}__X_target": Xt})


def test_with_routing_the_target_passes_the_earlier_steps_or_is_refused():
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(InputError, match="transform_input"):
            make_pipeline(StandardScaler(), MEDA()).fit(Xs, ys, X_target=Xt)
        pipeline = make_pipeline(StandardScaler(), MEDA(), transform_input=["X_target"]).fit(Xs, ys, X_target=Xt)
    scale = StandardScaler().fit(Xs).transform
    by_hand = MEDA().fit(scale(Xs), ys, X_target=scale(Xt))
    np.testing.assert_allclose(pipeline.predict_proba(Xt), by_hand.predict_proba(scale(Xt)), atol=1e-4)


@pytest.mark.parametrize("first", [(), ("passthrough",)])
def test_a_classifier_learns_from_the_adapted_sources_alone(first):
    pipeline = make_pipeline(*first, CORAL(scaling="shared"), LogisticRegression()).fit(Xs, ys, coral__X_target=Xt)
    coral = CORAL(scaling="shared").fit(Xs, ys, X_target=Xt)
    by_hand = LogisticRegression().fit(coral.transform(Xs, sample_domain=0), ys)
    np.testing.assert_allclose(pipeline.predict_proba(Xt), by_hand.predict_proba(coral.transform(Xt)))
    assert pipeline.score(Xt, yt) > 0.9


@pytest.mark.parametrize(
    ("steps", "name", "culprit"),
    [
        ((CORAL(), HistGradientBoostingClassifier()), "coral", "HistGradientBoostingClassifier"),
        ((CORAL(), GridSearchCV(LogisticRegression(), {"alpha": [1]})), "coral", "gridsearchcv"),
        ((make_pipeline(CORAL()), LogisticRegression()), "pipeline__coral", "LogisticRegression"),
        ((CORAL(), MEDA()), "coral", "MEDA"),
        ((SelectKBest(k=2), MEDA()), "meda", "SelectKBest"),
        ((make_column_transformer((SelectKBest(k=2), [0, 1, 2])), MEDA()), "meda", "SelectKBest"),
    ],
)
def test_a_step_that_would_learn_from_the_targets_labels_is_refused(steps, name, culprit):
    with pytest.raises(InputError, match=f"{culprit}.*target's rows"):
        make_pipeline(*steps).fit(X, Y, **{f"{name}__sample_domain": DOMAINS})


def test_routing_does_not_hide_the_targets_labels_from_a_classifier():
    with sklearn.config_context(enable_metadata_routing=True), pytest.raises(InputError, match="target's rows"):
        make_pipeline(CORAL(), LogisticRegression()).fit(X, Y, sample_domain=DOMAINS)


def test_steps_that_all_know_the_domains_ignore_the_targets_labels():
    def fitted(y):
        pipeline = make_pipeline(StandardScaler(), CORAL(), MEDA())
        return pipeline.fit(X, y, coral__sample_domain=DOMAINS, meda__sample_domain=DOMAINS)

    np.testing.assert_array_equal(fitted(Y).predict_proba(Xt), fitted(np.r_[ys, yt[::-1]]).predict_proba(Xt))


def test_a_search_over_a_method_may_be_a_pipelines_last_step():
    search = GridSearchCV(MEDA(), {"ridge": [0.1]}, cv=KFold(2, shuffle=True, random_state=0), error_score="raise")
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), search).fit(X, Y, sample_domain=DOMAINS)
        assert np.mean(pipeline.predict(Xt) == yt) > 0.9


def test_outside_a_pipeline_every_row_gets_features():
    assert len(CORAL().fit_transform(X, Y, DOMAINS)) == len(X)
