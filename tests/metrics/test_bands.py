import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from etascope.metrics.bands import percentiles


@given(st.integers(0, 1000), st.integers(2, 50))
def test_percentiles_match_numpy_and_leave_out_missing_subjects(seed, subjects):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(5, subjects))
    values[:, 1:][rng.random((5, subjects - 1)) < 0.2 * (seed % 2)] = np.nan
    levels = [0, 2.5, 50, 95, 100]
    np.testing.assert_allclose(
        percentiles(values, levels), np.nanpercentile(values, levels, axis=1), atol=1e-12
    )
