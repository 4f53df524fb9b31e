import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherry import BoostedTrees, InputError, load
from wherry.base.task import TARGET, Task
from wherry.tabular.cleaning import fit_outlier_mask
from wherry.tabular.dense import fit_dense
from wherry.tabular.scaling import fit_domain_scale, fit_shared_scale


def task_of(source, y, target, category_sizes=()):
    domain = np.r_[np.zeros(len(source), int), np.full(len(target), TARGET)]
    return Task(np.vstack([source, target]), y, domain, int(y.max()) + 1, 1, None, category_sizes)


def masked(column):
    X = np.array(column, float)[:, None]
    task = task_of(X, np.arange(len(X)) % 2, X[:0])
    return fit_outlier_mask(task)(X, task.domain)[:, 0]


@given(
    strays=st.lists(st.sampled_from([-999, -9999, -99, 9999, 99999.9, 1e9, 1e300, -1e300]), min_size=1, max_size=3),
    repeats=st.sampled_from([1, 9, 30]),
    seed=st.integers(0, 9),
)
def test_sentinels_and_stray_values_become_gaps_and_nothing_else_does(strays, repeats, seed):
    usual = np.random.default_rng(seed).normal(110, 18, 300)
    found = masked([*usual, *strays * repeats])
    np.testing.assert_array_equal(found[:300], usual)
    assert np.isnan(found[300:]).all()


@pytest.mark.parametrize(
    "column",
    [
        np.arange(100),  # It ends in 99.
        np.r_[np.zeros(290), np.ones(10)],
        np.r_[np.linspace(0, 1, 200), np.linspace(500, 501, 100)],
        np.random.default_rng(0).exponential(size=1000),
    ],
)
def test_counts_flags_groups_and_long_tails_stay(column):
    np.testing.assert_array_equal(masked(column), column)


def test_the_shared_scale_is_its_formula():
    X = np.random.default_rng(0).standard_t(2, (1001, 3)) * [1, 100, 1e-4]
    task = task_of(X, np.arange(1001) % 2, X[:0])
    clipped = X.clip(*np.quantile(X, [0.005, 0.995], axis=0))
    z = (X - clipped.mean(0)) / clipped.std(0)
    np.testing.assert_allclose(fit_shared_scale(task)(X, task.domain), z / np.sqrt(1 + z**2 / 9))


def two_classes(rng, shares):
    y = rng.choice(2, 2000, p=shares)
    return rng.standard_normal((2000, 8)) + y[:, None] * np.r_[2.0, 1.5, 1.5, 1, np.zeros(4)], y


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.95, 0.05]])
def test_a_change_of_units_is_undone_and_label_shift_is_not(shares):
    rng = np.random.default_rng(0)
    (source, y), (target, _) = two_classes(rng, [0.5, 0.5]), two_classes(rng, shares)
    moved = target.copy()
    moved[:, 7] = 3 * moved[:, 7] + 2
    task = task_of(source, y, target if shares[0] > 0.5 else moved)
    shared = fit_shared_scale(task)
    in_target = np.full(2000, TARGET)
    found = fit_domain_scale(task, shared)(task.target, in_target)
    assert np.abs(found - shared(target, in_target)).mean(0).max() < 0.12


def test_gaps_are_marked_and_categories_are_one_hot():
    X = np.array([[np.nan, 1, 0]] * 5 + [[2, np.nan, 1], [3, 4, np.nan]])
    task = task_of(X, np.arange(7) % 2, X[:0], [2])
    expected = [[0, 1, 1, 1, 0]] * 5 + [[2, 0, 0, 0, 1], [3, 4, 0, 0, 0]]
    np.testing.assert_array_equal(fit_dense(task)(X, task.domain), expected)


@pytest.mark.filterwarnings("ignore::wherry.InputWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosted_trees_are_lightgbm_with_its_defaults_also_after_saving(n_classes, tmp_path):
    rng = np.random.default_rng(0)
    ward = rng.choice(list("abcdef"), 600, p=np.arange(6, 0, -1) / 21)
    frame = pd.DataFrame({"a": rng.normal(size=600), "b": rng.normal(size=600), "ward": pd.Categorical(ward)})
    y = ((frame.a > 0).astype(int) + frame.ward.isin(["a", "d"]) + (rng.random(600) < 0.1)) % n_classes
    frame.loc[::9, "b"] = np.nan
    expected = lightgbm.LGBMClassifier(verbosity=-1, n_jobs=1).fit(frame, y).predict_proba(frame)
    model = BoostedTrees().fit(frame, y)
    model.save(tmp_path / "model.safetensors")
    np.testing.assert_allclose(model.predict_proba(frame), expected, atol=1e-6)
    np.testing.assert_array_equal(load(tmp_path / "model.safetensors").predict_proba(frame), model.predict_proba(frame))
    with pytest.raises(InputError, match="data frame"):
        model.predict(np.zeros((2, 3)))
