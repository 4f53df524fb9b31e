import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wherry.numerics.groups import group_means


@given(st.lists(st.integers(1, 45), min_size=1, max_size=6))
def test_groups_are_disjoint_and_none_is_small(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    # Each row has a column of its own, so that a mean shows which rows it is made of.
    is_member = group_means(np.eye(len(labels)), labels, 10) > 0
    assert np.all(is_member.sum(1) >= 10)
    assert np.all(is_member.sum(0) == (len(labels) >= 10))


def test_a_group_holds_near_rows_of_one_label():
    X = np.random.default_rng(0).permutation(80)[:, None].astype(float)
    means = group_means(X, X[:, 0].astype(int) % 2, 10)
    assert sorted(means[:, 0]) == [9, 10, 29, 30, 49, 50, 69, 70]
