from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from synthetic import synthetic

from wherry import label
from wherry.auto.candidates import Boosted
from wherry.auto.clusters import FREE_PRIORS, ClusterCandidates
from wherry.auto.combiner import Evidence, stacking_weights
from wherry.auto.constants import COMBINER
from wherry.auto.decision import match_priors
from wherry.auto.encodings import Encodings
from wherry.auto.ensemble import Ensemble
from wherry.auto.offsets import energy_distance
from wherry.base.task import TARGET, arrange
from wherry.shallow.chain import run_in_blocks
from wherry.shallow.stages import Linear, run, weighted_sum


@pytest.mark.parametrize("separation_bias", [-10, 0, 10])
def test_the_chain_gives_what_the_candidates_agreed_on(separation_bias):
    (X, y), (target, _) = synthetic([500, 600], 24, 4, separation=0.4)
    task = arrange(X, y, np.zeros(500, int), target, 0)
    flat = {"separation_slope": 0, "evenness_bias": 100, "aligned_gain": 0, "aligned_label_shift": 0, "aligned_bias": 0}
    ensemble = Ensemble(
        Encodings(task), [], adapts=True, constants=replace(COMBINER, separation_bias=separation_bias, **flat)
    )
    found = run_in_blocks(ensemble.uncompressed(), task.target, np.full(600, TARGET))
    # A row's neighbours fade out where they are unusually far, which 2 in 100 are in each of two views.
    assert np.mean(np.abs(found - ensemble.votes.mixed(ensemble.evidence)).max(1) < 1e-3) > 0.94


@pytest.mark.parametrize("separation_bias", [0, 10])
def test_the_compressed_chain_gives_nearly_the_same_labels(separation_bias):
    (X, y), (target, _) = synthetic([500, 600], 24, 4, separation=0.4)
    task = arrange(X, y, np.zeros(500, int), target, 0)
    constants = replace(COMBINER, separation_bias=separation_bias, separation_slope=0, evenness_bias=100)
    ensemble = Ensemble(Encodings(task), [], adapts=True, constants=constants)
    chain, promised = ensemble.compressed()
    found = run_in_blocks(chain, task.target, np.full(600, TARGET))
    np.testing.assert_allclose(found, promised, atol=2e-3)
    assert np.mean(found.argmax(1) == ensemble.votes.mixed(ensemble.evidence).argmax(1)) > 0.95


def test_candidates_without_a_vote_are_not_fitted():
    clusters = synthetic([600, 400], 48, 4, separation=0.6)
    with patch.object(Boosted, "fit", side_effect=AssertionError):
        assert "linear, per domain" not in label(*clusters).summary["diagnostics"]["votes"]
    overlapping = synthetic([600, 400], 48, 2, separation=0.05)
    with patch.object(ClusterCandidates, "__init__", side_effect=AssertionError):
        assert "linear, per domain" in label(*overlapping).summary["diagnostics"]["votes"]


def test_label_shift_is_adapted_to():
    gains = []
    for seed in range(4):
        source, (X, y) = synthetic([1500, 2500], 48, 6, separation=0.3, seed=seed)
        kept = np.random.default_rng(seed).random(len(y)) < np.array([1, 0.4, 0.15, 0.05, 0, 0])[y]
        result = label(source, (X[kept], y[kept]))
        with patch("wherry.auto.combiner.group_weights", return_value={"unaligned kernels": 1.0}):
            gains.append(result.accuracy - label(source, (X[kept], y[kept])).accuracy)
        assert FREE_PRIORS in result.summary["diagnostics"]["votes"]
    assert np.mean(gains) > 0.005


@given(seed=st.integers(0, 99), penalty=st.sampled_from([0.03, 1.0]))
def test_stacking_minimises_its_objective(seed, penalty):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=80)
    held_out = {
        name: rng.dirichlet(np.ones(3), 80) * (1 - s) + s * np.eye(3)[y]
        for name, s in zip("abc", rng.random(3) / 2, strict=True)
    }

    def brier(weights):
        return np.sum((np.tensordot(weights, list(held_out.values()), 1) - np.eye(3)[y]) ** 2)

    equal = np.full(3, 1 / 3)
    expected = minimize(
        lambda weights: brier(weights) / brier(equal) + penalty * np.sum((weights - equal) ** 2),
        equal,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-10,
    ).x
    found = stacking_weights(Evidence(equal, y, None, held_out=held_out), list("abc"), penalty)
    np.testing.assert_allclose([found.get(name, 0) for name in "abc"], expected, atol=0.015)


@given(seed=st.integers(0, 99), share=st.sampled_from([0, 0.02, 0.6, 1]))
def test_given_priors_are_matched(seed, share):
    probabilities = np.random.default_rng(seed).dirichlet(np.ones(4), 200)
    matched = match_priors(probabilities, np.array([np.nan, share, np.nan, np.nan]))(probabilities, None)
    assert matched[:, 1].mean() == pytest.approx(share, abs=0.002)
    np.testing.assert_allclose(matched.sum(1), 1)


@given(st.lists(st.lists(st.integers(0, 2), max_size=3), min_size=1, max_size=6))
def test_merging_shared_stages_keeps_the_sum(plans):
    rng = np.random.default_rng(0)
    stages = [Linear(rng.standard_normal((3, 3)), rng.standard_normal(3)) for _ in range(3)]
    chains = [[stages[index] for index in plan] for plan in plans]
    X, weights = rng.standard_normal((4, 3)), rng.random(len(chains)).tolist()
    expected = sum(weight * run(chain, X, None) for chain, weight in zip(chains, weights, strict=True))
    np.testing.assert_allclose(run(weighted_sum(chains, weights), X, None), expected)


def test_the_energy_distance_of_two_normals():
    first, second = np.random.default_rng(0).standard_normal((2, 2000, 1))
    # E|N(0, 2)| = 1.128 and E|N(1, 2)| = 1.399.
    assert energy_distance(first, second + 1) == pytest.approx(2 * (1.399 - 1.128) / 1.399, abs=0.03)
    assert abs(energy_distance(first, second)) < 0.003
