"""A count that is 0 with some probability, and otherwise has a Poisson distribution."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.expressions.graph import Node
from etascope.observation.poisson import POISSON
from etascope.observation.protocol import (
    COUNTS,
    ErrorForm,
    ErrorTerm,
    NewParameter,
    ObservationModel,
    TermArgument,
)

DZIPOIS = ErrorTerm(
    "dzipois",
    (TermArgument("lambda"), TermArgument("zero")),
    (NewParameter("extra.zeros", "c(0, 0.1, 1)", "Probability of an extra zero"),),
    template="{y}, {0}",
)


@dataclass(frozen=True)
class ZeroInflatedPoissonOutcome(ObservationModel):
    name = "zero-inflated Poisson"
    description = "A Poisson count with extra zeros. The prediction is the mean, those zeros included."
    terms = (DZIPOIS,)
    forms = (ErrorForm("Poisson, zero-inflated", terms),)
    support = COUNTS

    @property
    def rxode2_terms(self) -> tuple[ErrorTerm, ...]:
        raise EtascopeError("rxode2 has no dzipois(). Use dpois(), or write the log-likelihood with ll().")

    def prediction(self, variable: Node, arguments: Sequence[Node]) -> Node:
        rate, extra_zeros = arguments
        return rate * (1 - extra_zeros)

    def quantile(self, share: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        rate, extra_zeros = arguments
        count = POISSON.quantile((share - extra_zeros) / (1 - extra_zeros), rate, [rate])
        return np.where((extra_zeros >= 0) & (extra_zeros <= 1), count, np.nan)

    def log_density(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        rate, extra_zeros = arguments
        density = np.log1p(-extra_zeros) + POISSON.log_density(y, rate, [rate])
        density = np.where(y == 0, np.logaddexp(np.log(extra_zeros), density), density)
        return np.where((extra_zeros >= 0) & (extra_zeros <= 1), density, np.nan)

    def weighted_residual(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        rate, extra_zeros = arguments
        return np.asarray((y - prediction) / np.sqrt(prediction * (1 + rate * extra_zeros)))


ZERO_INFLATED_POISSON = ZeroInflatedPoissonOutcome()
