"""Whatever the shape and scale of the data, each method on features gives probabilities and a report."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherry import label
from wherry.registry import METHODS


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", [name for name, home in METHODS.items() if ".deep." not in home])
@given(
    sizes=st.lists(st.sampled_from([1, 2, 5, 40]), min_size=1, max_size=3),
    width=st.sampled_from([1, 2, 25, 150]),
    n_classes=st.sampled_from([2, 3, 14]),
    scale=st.sampled_from([0, 1e-8, 1, 1e8]),
    shift=st.sampled_from([0, 3]),
    dtype=st.sampled_from([np.float32, np.float64]),
    is_coarse=st.booleans(),
)
def test_probabilities_are_finite_and_sum_to_one(method, sizes, width, n_classes, scale, shift, dtype, is_coarse):
    rng = np.random.default_rng(0)

    def rows(y, offset=0):
        X = rng.standard_normal((len(y), width)) + y[:, None] % 3 + offset
        return (scale * (X > 1 if is_coarse else X)).astype(dtype)

    labels = [np.arange(size) % n_classes for size in (2 * sizes[0], *sizes[1:])]
    result = label([(rows(y), y) for y in labels], rows(np.arange(sizes[-1]) % 2, shift), method=method)
    np.testing.assert_allclose(result.probabilities.sum(1), 1)
    assert method != "auto" or "nan" not in result.report().lower().split()
