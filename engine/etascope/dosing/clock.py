"""Times are rounded before they are compared, so that three intervals of 0.1 end at exactly 0.3."""

import numpy as np

from etascope.core.arrays import Array


def as_written(times: Array) -> Array:
    """Times rounded to 13 significant digits, and to at most 12 decimals."""
    size = np.minimum(np.fmax(np.abs(times), 1), 1e12)
    scale = 10.0 ** (12 - np.floor(np.log10(size)))
    rounded: Array = np.round(times * scale) / scale
    return rounded
