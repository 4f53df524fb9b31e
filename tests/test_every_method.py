"""What every registered method promises."""

import copy
import json
import re
import subprocess
import sys
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import blobs
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from wherry import InputError, load
from wherry.base.estimator import NoTargetWarning
from wherry.core.settings import plain, setting_types
from wherry.registry import METHODS, method_class

NAMES = [name for name, home in METHODS.items() if ".deep." not in home or find_spec("torch")]
ONLY_FOR_LEARNING = {"members_", "encoder_"}  # From target labels, so a model file leaves them out.
STAGES = {"preprocessing_", "classifier_"}  # They have no equality; the tests of saved labels cover them.
(Xs, ys), (Xt, yt) = blobs(120, 50, spread=6), blobs(80, 50, spread=6, shift=1, seed=1)
X, DOMAINS = np.vstack([Xs, Xt]), np.r_[np.arange(120) % 2, np.full(80, -1)]


def build(name):
    kind = method_class(name)
    return kind(n_steps=30) if "n_steps" in setting_types(kind) else kind()


@pytest.fixture(params=NAMES)
def method(request):
    return build(request.param)


@pytest.mark.filterwarnings("ignore::wherry.core.errors.NoTargetWarning")
def test_estimator_checks(method):
    # A repeated row falls into several folds, and a weighted one into one.
    folds = {f"check_sample_weight_equivalence_on_{kind}_data": "folds" for kind in ("dense", "sparse")}
    expected = folds if method.name == "auto" else None
    results = check_estimator(method, expected_failed_checks=expected, on_skip=None, on_fail=None)
    assert len(results) > 40
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


def test_row_order_and_the_way_of_passing_the_target_change_nothing(method):
    order = np.random.default_rng(0).permutation(len(X))
    packed = clone(method).fit(X[order], np.r_[ys, yt][order], DOMAINS[order])
    np.testing.assert_array_equal(
        packed.predict_proba(Xt), method.fit(Xs, ys, DOMAINS[:120], X_target=Xt).predict_proba(Xt)
    )


def test_target_labels_change_nothing(method):
    first, second = np.r_[ys, yt], np.r_[ys, np.full(80, 77)]
    models = [clone(method).fit(X, y, DOMAINS) for y in (first, second)]
    np.testing.assert_array_equal(*(model.predict_proba(Xt) for model in models))
    assert models[0].score(X, first, sample_domain=DOMAINS) == models[0].score(X, second, sample_domain=DOMAINS)
    assert list(models[1].classes_) == [0, 1, 2]


def test_fit_leaves_its_arguments_and_the_global_random_state(method):
    arguments = X.copy(), np.r_[ys, yt], DOMAINS.copy()
    before, state = copy.deepcopy(arguments), repr(np.random.get_state())  # noqa: NPY002
    method.fit(*arguments)
    np.testing.assert_equal(arguments, before)
    assert repr(np.random.get_state()) == state  # noqa: NPY002


def test_without_a_target_it_warns_and_learns(method):
    if not method.adapts:
        pytest.skip("it never uses a target")
    with pytest.warns(NoTargetWarning):
        assert method.fit(*blobs()).score(*blobs(seed=1)) > 0.9


def test_data_frames_match_by_column_name_and_survive_saving(method, tmp_path):
    source, target = (pd.DataFrame(part).add_prefix("c") for part in (Xs, Xt))
    labels = method.fit(source, np.array(list("abc"))[ys], X_target=target.iloc[:, ::-1]).predict(target)
    np.testing.assert_array_equal(method.predict(target.iloc[:, ::-1]), labels)
    method.save(tmp_path / "model.safetensors")
    loaded = load(tmp_path / "model.safetensors")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*feature names")
        np.testing.assert_array_equal(loaded.predict(target.iloc[:, ::-1]), labels)
        np.testing.assert_array_equal(loaded.estimator.predict(target.iloc[:, ::-1]), labels)


def test_a_loaded_estimator_has_its_fitted_attributes(method, tmp_path):
    source, target = (pd.DataFrame(part).add_prefix("c") for part in (Xs, Xt))
    method.fit(source, ys, DOMAINS[:120], X_target=target).save(tmp_path / "first")
    load(tmp_path / "first").save(tmp_path / "second")
    loaded = load(tmp_path / "second").estimator
    fitted = {name for name in vars(method) if name.endswith("_")} - ONLY_FOR_LEARNING
    assert fitted - set(vars(loaded)) == set()
    docstrings = "".join(base.__doc__ or "" for base in type(method).__mro__ if base.__module__.startswith("wherry."))
    documented = set(re.findall(r"(?m)(?:^ +|, )(\w+_)(?= :|,|$)", docstrings)) - ONLY_FOR_LEARNING - STAGES
    for name in {*documented, "classes_", "feature_names_in_"}:
        assert plain(getattr(loaded, name)) == plain(getattr(method, name)), name
    assert plain(loaded.diagnostics()) == plain(method.diagnostics())


def test_saved_models_give_the_same_labels_in_a_new_process(tmp_path):
    expected = []
    for name in NAMES:
        model = build(name).fit(Xs, ys, DOMAINS[:120], X_target=Xt)
        model.save(tmp_path / name)
        expected.append(2 * [model.predict(Xt).tolist()])
    np.save(tmp_path / "X.npy", Xt)
    script = (
        "import json, sys, numpy, wherry; X = numpy.load('X.npy'); models = map(wherry.load, sys.argv[1:]);"
        "print(json.dumps([[m.predict(X).tolist(), [m.predict(x[None]).item() for x in X]] for m in models]))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, *NAMES], cwd=tmp_path)) == expected


def test_pipelines_and_searches_route_the_domains():
    pipeline, y = make_pipeline(StandardScaler(), build("meda")), np.r_[ys, yt]
    search = GridSearchCV(pipeline, {"meda__ridge": [0.1, 1.0]}, cv=KFold(2, shuffle=True, random_state=0))
    with sklearn.config_context(enable_metadata_routing=True):
        honest = clone(search).fit(X, y, sample_domain=DOMAINS)
        scrambled = clone(search).fit(X, np.r_[ys, yt[::-1]], sample_domain=DOMAINS)
    np.testing.assert_array_equal(honest.cv_results_["mean_test_score"], scrambled.cv_results_["mean_test_score"])
    assert np.mean(honest.predict(Xt) == yt) > 0.9


def test_a_search_without_routing_cannot_select_on_target_labels():
    search = GridSearchCV(
        build("meda"), {"ridge": [0.1, 1.0]}, cv=KFold(2, shuffle=True, random_state=0), error_score="raise"
    )
    with pytest.raises(InputError, match="enable_metadata_routing"):
        search.fit(X, np.r_[ys, yt], sample_domain=DOMAINS)
