"""A second look at a step: does its interpolant obey the equations at a point inside it?

A method's own error estimate speaks only for the end of the step, and now and then is small by chance. The
samples come from inside.
"""

import numpy as np

from etascope.core.arrays import Array


def probe_weights(interpolant: Array, share: float) -> Array:
    """The weights of the stages in the interpolant, and in its derivative, at a share of the step."""
    powers = np.arange(len(interpolant))
    weights: Array = np.array([share**powers, powers * share ** (powers - 1.0)]) @ interpolant
    return weights
