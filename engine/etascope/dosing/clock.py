"""Decimal times count as written: three times 0.1 is 0.3."""

import numpy as np

from etascope.core.arrays import Array


def as_written(times: Array) -> Array:
    """Times rounded to 13 significant digits, and to at most 12 decimals."""
    size = np.minimum(np.fmax(np.abs(times), 1), 1e12)
    scale = 10.0 ** (12 - np.floor(np.log10(size)))
    rounded: Array = np.round(times * scale) / scale
    return rounded
