"""A count with a Poisson distribution."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.graph import Node
from etascope.observation.protocol import (
    COUNTS,
    ErrorForm,
    ErrorTerm,
    ObservationModel,
    TermArgument,
)

DPOIS = ErrorTerm("dpois", (TermArgument("lambda"),), template="{y}", synonyms=("pois",))


@dataclass(frozen=True)
class PoissonOutcome(ObservationModel):
    name = "Poisson"
    description = "A count with a Poisson distribution, whose mean is the prediction."
    terms = (DPOIS,)
    forms = (ErrorForm("Poisson", terms),)
    support = COUNTS

    def prediction(self, variable: Node, arguments: Sequence[Node]) -> Node:
        (mean,) = arguments
        return mean

    def quantile(self, share: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        from scipy import stats

        (mean,) = arguments
        return np.where(mean >= 0, np.where(share > 0, stats.poisson.ppf(share, mean), 0), np.nan)

    def log_density(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        from scipy import special

        (mean,) = arguments
        return np.where(mean >= 0, special.xlogy(y, mean) - mean - special.gammaln(y + 1), np.nan)

    def weighted_residual(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        return np.asarray((y - prediction) / np.sqrt(prediction))


POISSON = PoissonOutcome()
