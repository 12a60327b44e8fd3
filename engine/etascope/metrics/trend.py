"""How a measure changes with a covariate, as medians in groups of subjects."""

import numpy as np

from etascope.core.arrays import Array
from etascope.metrics.statistics import summarise

_MOST_BINS = 12


def binned_medians(x: Array, y: Array) -> tuple[Array, Array]:
    """The median covariate and the median measure in bins with about as many subjects in each.

    Equal covariates share a bin. An infinite measure ranks highest, and a missing one is left out.
    """
    known = np.isfinite(x) & ~np.isnan(y)
    x, y = x[known], y[known]
    count, values = int(np.clip(round(np.sqrt(len(x)) / 4), 2, _MOST_BINS)), np.unique(x)
    edges = values if len(values) <= count else np.quantile(x, np.arange(1, count) / count)
    bins = np.searchsorted(edges, x)
    members = [bins == each for each in np.unique(bins)]
    return np.array([np.median(x[each]) for each in members]), np.array(
        [summarise(y[each]).median for each in members]
    )
