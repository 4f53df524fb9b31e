from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherry import InputError, cross_moment_divergence, moment_distance


def domains(seed, count, width=3):
    rng = np.random.default_rng(seed)
    return [rng.normal(rng.normal(), rng.uniform(0.5, 2), (rng.integers(1, 20), width)) for _ in range(count)]


def gap(A, B):
    return sum(np.linalg.norm((A**k).mean(0) - (B**k).mean(0)) for k in (1, 2))


@given(st.integers(0, 10**6))
def test_moment_distance_is_the_formula(seed):
    A, B, C, T = domains(seed, 4)
    to_target, between = (gap(A, T) + gap(B, T) + gap(C, T)) / 3, (gap(A, B) + gap(A, C) + gap(B, C)) / 3
    assert moment_distance([A, B, C], T) == pytest.approx(to_target + between)
    assert moment_distance([A, B, C], T, source_source=False) == pytest.approx(to_target)
    assert moment_distance([A, B, C], T, source_target=False) == pytest.approx(between)
    assert moment_distance(A, T) == pytest.approx(gap(A, T))
    assert moment_distance(A, A) == 0


@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 4))
def test_cross_moment_divergence_is_the_formula(seed, order, width):
    A, B = domains(seed, 2, width)
    monomials = map(list, combinations_with_replacement(range(width), order))
    expected = sum(abs(A[:, columns].prod(1).mean() - B[:, columns].prod(1).mean()) for columns in monomials)
    assert cross_moment_divergence(A, B, order) == pytest.approx(expected)


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_both_obey_the_triangle_inequality(seed, order):
    A, B, C = domains(seed, 3)
    for distance in (cross_moment_divergence, moment_distance):
        assert distance(A, C, order=order) <= distance(A, B, order=order) + distance(B, C, order=order) + 1e-9


def test_tensors_give_the_same_values_and_a_finite_gradient_at_zero():
    torch = pytest.importorskip("torch")
    A, B = domains(0, 2)
    for distance in (cross_moment_divergence, moment_distance):
        first = torch.tensor(A, requires_grad=True)
        assert distance(first, torch.tensor(B)).item() == pytest.approx(distance(A, B))
        distance(first, first.detach()).backward()
        assert first.grad.isfinite().all()


def test_jobs_that_cannot_be_done_are_refused():
    with pytest.raises(InputError, match="monomials"):
        cross_moment_divergence(np.zeros((2, 4096)), np.zeros((2, 4096)), 4)
    with pytest.raises(InputError, match="shapes"):
        moment_distance(np.zeros((2, 3)), np.zeros((2, 4)))
