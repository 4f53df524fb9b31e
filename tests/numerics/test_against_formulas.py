import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from wherry.numerics.discrepancies import in_sample_a_distance, mean_differences
from wherry.numerics.kernels import rbf_kernel
from wherry.numerics.neighbours import cosine_graph, laplacian, nearest
from wherry.numerics.solvers import ExactSolver, LandmarkSolver
from wherry.numerics.subspaces import geodesic_flow_root, principal_directions

rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(rngs, st.integers(1, 30), st.integers(1, 8))
def test_rbf_kernel(rng, rows, width):
    A, B = rng.normal(size=(rows, width)), rng.normal(size=(7, width))
    np.testing.assert_allclose(rbf_kernel(A, B), np.exp(-cdist(A, B, "sqeuclidean") / 2), atol=1e-12)


@given(rngs, st.integers(1, 300), st.integers(1, 12))
def test_nearest_rows(rng, rows, count):
    queries, X, count = rng.normal(size=(20, 4)), rng.normal(size=(rows, 4)), min(count, rows)
    expected = cdist(queries, X).argsort(1)[:, :count]
    np.testing.assert_array_equal(np.sort(nearest(queries, X, count)), np.sort(expected))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1000), (1e30, 0), (1e-30, 0), (1e-21, 0)])
@pytest.mark.parametrize("n_rows", [2500, 5000])
def test_the_nearest_row_is_found_across_tiles_also_where_float32_fails(n_rows, scale, offset):
    rng = np.random.default_rng(0)
    queries = scale * rng.normal(size=(600, 4)) + offset
    rows = scale * rng.normal(size=(n_rows, 4)) + offset
    distances = cdist(queries, rows)
    np.testing.assert_array_equal(nearest(queries, rows)[:, 0], distances.argmin(1))


@given(rngs, st.integers(2, 60), st.booleans())
def test_laplacians_are_symmetric_and_never_reward_disagreement(rng, rows, normalised):
    L = laplacian(cosine_graph(rng.normal(size=(rows, 3)), 5), normalised=normalised).toarray()
    np.testing.assert_allclose(L, L.T, atol=1e-12)
    assert np.linalg.eigvalsh(L).min() > -1e-9


@pytest.mark.parametrize("shape", [(200, 30), (30, 200), (1300, 1100)])
def test_principal_directions_span_those_of_the_svd(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (1 + 5 * 0.9 ** np.arange(shape[1])) + 3
    expected = np.linalg.svd(X - X.mean(0), full_matrices=False)[2][:8]
    assert np.linalg.svd(expected @ principal_directions(X, 8))[1].min() > 0.9999


def test_principal_directions_stop_at_the_rank():
    rng = np.random.default_rng(0)
    assert principal_directions(rng.normal(size=(50, 3)) @ rng.normal(size=(3, 20)), 10).shape == (20, 3)


@given(rngs, st.integers(0, 3))
def test_geodesic_flow_root_squares_to_the_integral(rng, shared):
    """With `shared` directions in common, so that some principal angles are zero."""
    source = np.linalg.qr(rng.normal(size=(10, 3)))[0]
    target = np.linalg.qr(np.hstack([source[:, :shared], rng.normal(size=(10, 3 - shared))]))[0]
    U, cosines, Vt = np.linalg.svd(source.T @ target)
    angles = np.arccos(cosines.clip(0, 1)).clip(1e-6)
    times = (np.arange(400) + 0.5) / 400
    flow = [
        (source @ U * np.sin((1 - t) * angles) + target @ Vt.T * np.sin(t * angles)) / np.sin(angles) for t in times
    ]
    root = geodesic_flow_root(source, target)
    np.testing.assert_allclose(root @ root.T, np.mean([F @ F.T for F in flow], 0), atol=1e-5)


@given(rngs)
def test_mean_differences(rng):
    source_groups, target_groups, X = rng.integers(4, size=9), rng.integers(4, size=6), rng.normal(size=(15, 2))
    for group, difference in enumerate(mean_differences(source_groups, target_groups, 4) @ X):
        first, second = X[:9][source_groups == group], X[9:][target_groups == group]
        expected = first.mean(0) - second.mean(0) if len(first) and len(second) else 0
        np.testing.assert_allclose(difference, expected, atol=1e-12)


def test_a_distance_runs_from_zero_to_two():
    X = np.random.default_rng(0).normal(size=(200, 3))
    assert in_sample_a_distance(X, X + 50) == 2
    assert in_sample_a_distance(X, X) == 0


@given(rngs, st.booleans())
def test_solvers_equal_the_dense_solve(rng, exact):
    Z, U, Y = rng.normal(size=(25, 4)), rng.normal(size=(3, 25)), rng.normal(size=(25, 2))
    B = sparse.diags_array(rng.random(25)).tocsr() + laplacian(cosine_graph(Z, 3), normalised=True)
    K = rbf_kernel(Z, Z)
    expected = K @ np.linalg.solve((B.toarray() + U.T @ U) @ K + 0.1 * np.eye(25), Y)
    solver = ExactSolver(Z, B, 0.1) if exact else LandmarkSolver(Z.__getitem__, B, 0.1, Z)
    coefficients = solver.penalise(solver.solve(sparse.csr_array(Y.T)), sparse.csr_array(U))
    centres, weights = solver.expansion(coefficients)
    np.testing.assert_allclose(solver.basis @ coefficients, expected, atol=1e-6)
    np.testing.assert_allclose(rbf_kernel(Z, centres) @ weights, expected, atol=1e-6)
