"""The fast code against plain restatements."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wherry.core.findings import Estimate
from wherry.few_labels.asking import choose, importance_of
from wherry.few_labels.constants import CONSTANTS
from wherry.few_labels.estimate import estimate_accuracy
from wherry.few_labels.kernels import fit_landmarks
from wherry.few_labels.process import solve
from wherry.few_labels.stages import side_by_side
from wherry.shallow.stages import ByDomain, Linear, Softmax, from_states, run, to_states, weighted_sum
from wherry.storage.model_file import MIN_GROUP

seeds = st.integers(0, 2**16)


@given(seeds, st.integers(2, 7), st.integers(2, 4), st.integers(1, 3))
def test_the_solution_and_its_left_out_errors_are_those_of_one_joint_process(seed, n_rows, n_classes, n_candidates):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((n_rows, 3))
    basis = rng.standard_normal((n_rows, n_candidates, n_classes))
    residuals = rng.standard_normal((n_rows, n_classes))
    gram = features @ features.T
    beta, dual, errors = solve(gram, basis, residuals, 0.5)

    flat_basis = basis.transpose(0, 2, 1).reshape(-1, n_candidates)
    covariance = np.kron(gram, np.eye(n_classes)) + 0.5 * flat_basis @ flat_basis.T

    def mean_given(rows):
        seen = np.repeat(rows, n_classes)
        noisy = covariance[seen][:, seen] + np.eye(seen.sum())
        return (covariance[:, seen] @ np.linalg.solve(noisy, residuals.ravel()[seen])).reshape(residuals.shape)

    np.testing.assert_allclose(beta @ basis + gram @ dual, mean_given(np.ones(n_rows, bool)), atol=1e-9)
    for row in range(n_rows):
        np.testing.assert_allclose(errors[row], (residuals - mean_given(np.arange(n_rows) != row))[row], atol=1e-9)


@given(seeds, st.integers(0, 4))
def test_each_choice_lowers_the_weighted_variance_most(seed, n_labelled):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((20, 6))
    labelled = rng.standard_normal((n_labelled, 6))
    importance = rng.uniform(0.1, 2, 20)

    def variance_after(rows):
        seen = np.vstack([labelled, features[rows]])
        return importance @ np.diag(features @ np.linalg.inv(np.eye(6) + seen.T @ seen) @ features.T)

    chosen = choose(features, labelled, importance, 5).tolist()
    for done, row in enumerate(chosen):
        best = min(variance_after([*chosen[:done], other]) for other in range(20) if other not in chosen[:done])
        assert variance_after([*chosen[:done], row]) < best * (1 + 1e-4)
    assert len(set(chosen)) == 5


def test_novelty_draws_questions_only_where_the_classes_are_apart():
    novelty = np.array([0.0, 1.0])
    apart, overlapping = (importance_of(np.tile(row, (2, 1)), novelty, CONSTANTS) for row in ([0.99, 0.01], [0.7, 0.3]))
    assert apart[1] > 5 * apart[0]
    assert overlapping[1] < 1.1 * overlapping[0]


def test_chains_side_by_side_give_their_own_outputs_and_share_their_stages():
    rng = np.random.default_rng(0)
    shared, left, right = (Linear(rng.standard_normal((3, 3))) for _ in range(3))
    members = [[shared, left, Softmax()], [shared, right], []]
    chains = [[ByDomain([right], [*weighted_sum(members, [0.2, 0.5, 0.3]), Softmax(2)])], *members]
    stage = side_by_side(chains)
    X = rng.standard_normal((5, 3))
    domain = np.full(5, -1)
    expected = np.hstack([run(chain, X, domain) for chain in chains])
    np.testing.assert_allclose(from_states(to_states(stage))(X, domain), expected)
    assert len(stage.steps) == 5


def test_no_landmark_is_a_row_of_its_own():
    points = np.random.default_rng(0).standard_normal((100, 2))
    points[0] = 1000
    assert fit_landmarks(points).max() < 1.1 * 1000 / MIN_GROUP


def test_the_interval_holds_although_the_least_certain_rows_were_labelled():
    rng = np.random.default_rng(0)
    holds = []
    for _ in range(60):
        confidence = rng.uniform(0.5, 0.98, 1000)
        odds = confidence / (1 - confidence) * np.exp(rng.normal(0, 0.5))
        is_right = rng.random(1000) < odds / (1 + odds)
        asked = np.flatnonzero(confidence < 0.7)[:50]
        found = estimate_accuracy(confidence, 1000, confidence[asked], is_right[asked], Estimate(0.75, 0.65, 0.85))
        holds.append(found.low <= is_right.mean() <= found.high)
        assert found.high - found.low < 0.3
    assert np.mean(holds) >= 0.9
