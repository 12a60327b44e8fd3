"""Observations from predictions. Each is a quantile of its distribution, so one draw serves any model."""

from collections.abc import Sequence

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.expressions.operations import OPERATIONS
from etascope.language.model import Family


def observe(family: Family, prediction: Array, arguments: Sequence[Array], share: Array) -> Array:
    """The observation below which `share` of all would fall. Impossible arguments give NaN."""
    with np.errstate(all="ignore"):
        return np.asarray(_quantile(family, prediction, arguments, share))


def _quantile(family: Family, prediction: Array, arguments: Sequence[Array], share: Array) -> Array:
    match family:
        case Family.NONE:
            return prediction
        case Family.NORMAL:
            return np.asarray(prediction + arguments[0] * OPERATIONS["qnorm"](share))
        case Family.LOG_NORMAL:
            return np.where(
                prediction < 0, np.nan, prediction * np.exp(arguments[0] * OPERATIONS["qnorm"](share))
            )
        case Family.WEIBULL:
            shape, scale = arguments
            return np.where((shape > 0) & (scale > 0), scale * (-np.log1p(-share)) ** (1 / shape), np.nan)
        case Family.LIKELIHOOD:
            raise EtascopeError(
                "An ll() line gives a likelihood but no way to draw from it. Simulate typical values only."
            )
    from scipy import stats  # Slow to import, and only these families need it.

    first, second = arguments
    if family is Family.BETA:
        # At a mean of exactly 0 or 1, as before the first dose, all the probability lies on that bound.
        bound = ((first == 0) & (second > 0)) | ((second == 0) & (first > 0))
        return np.where(bound, second == 0, stats.beta.ppf(share, first, second))
    if family is Family.BINOMIAL:
        return np.asarray(stats.binom.ppf(share, first, second))
    count = np.where(share > second, stats.poisson.ppf((share - second) / (1 - second), first), 0)
    return np.where((second >= 0) & (second <= 1) & (first >= 0), count, np.nan)
