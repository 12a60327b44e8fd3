"""Checks a step's interpolant against the equations at a point inside the step.

A method's own error estimate covers only the end of the step and can be small by chance, while the samples
are interpolated inside it.
"""

import numpy as np

from etascope.core.arrays import Array


def probe_weights(interpolant: Array, share: float) -> Array:
    """The weights of the stages in the interpolant, and in its derivative, at a share of the step."""
    powers = np.arange(len(interpolant))
    weights: Array = np.array([share**powers, powers * share ** (powers - 1.0)]) @ interpolant
    return weights
