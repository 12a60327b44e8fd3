"""Percentiles of a population at each time."""

from collections.abc import Sequence

import numpy as np

from etascope.core.arrays import Array


def percentiles(values: Array, levels: Sequence[float]) -> Array:
    """Levels by times, from times by subjects. NaN is left out; the rest is as np.percentile, but faster."""
    ordered = np.sort(values, axis=1)
    count = np.full(len(ordered), ordered.shape[1])
    if not ordered.size:
        return np.full((len(levels), len(ordered)), np.nan)
    if np.isnan(ordered[:, -1]).any():
        count -= np.isnan(ordered).sum(axis=1)
    place = np.asarray(levels)[:, None] / 100 * np.maximum(count - 1, 0)
    times = np.arange(len(ordered))
    below, above = (
        ordered[times, np.floor(place).astype(np.intp)],
        ordered[times, np.ceil(place).astype(np.intp)],
    )
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(below == above, below, below + (above - below) * (place % 1)))
