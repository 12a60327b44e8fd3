"""The number of successes in a number of trials. With one trial, a yes or no."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.graph import Node
from etascope.observation.protocol import (
    COUNTS,
    ErrorForm,
    ErrorTerm,
    NewParameter,
    ObservationModel,
    TermArgument,
)

DBINOM = ErrorTerm(
    "dbinom",
    (TermArgument("size"), TermArgument("prob")),
    (NewParameter("trials", "fixed(10)", "Number of trials"),),
    template="round({0}), {y}",
    synonyms=("binom",),
)


@dataclass(frozen=True)
class BinomialOutcome(ObservationModel):
    name = "binomial"
    description = "A count with a binomial distribution, whose mean is the prediction."
    terms = (DBINOM,)
    forms = (ErrorForm("Binomial", terms),)
    support = COUNTS

    def prediction(self, variable: Node, arguments: Sequence[Node]) -> Node:
        trials, probability = arguments
        return trials * probability

    def quantile(self, share: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        from scipy import stats

        trials, probability = arguments
        return np.asarray(stats.binom.ppf(share, trials, probability))

    def log_density(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        from scipy import special

        trials, probability = arguments
        log_ways = -np.log1p(trials) - special.betaln(trials - y + 1, y + 1)
        density = log_ways + special.xlogy(y, probability) + special.xlog1py(trials - y, -probability)
        return np.where((y <= trials) & (probability >= 0) & (probability <= 1), density, np.nan)

    def weighted_residual(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        _, probability = arguments
        return np.asarray((y - prediction) / np.sqrt(prediction * (1 - probability)))


BINOMIAL = BinomialOutcome()
