"""A log-likelihood that the user writes out: `ll(name) ~ expression`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.observation.protocol import (
    ObservationModel,
)


@dataclass(frozen=True)
class WrittenLogLikelihood(ObservationModel):
    name = "user-written"
    description = "A log-likelihood that is written out. It can be fitted, but not simulated."
    has_prediction = False
    argument_names = ("log-likelihood",)

    def quantile(self, share: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        raise EtascopeError(
            "An ll() line gives a likelihood but no way to draw from it. Simulate typical values only."
        )

    def log_density(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        (log_likelihood,) = arguments
        return log_likelihood

    def weighted_residual(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        return np.full(np.shape(y), np.nan)


LOG_LIKELIHOOD = WrittenLogLikelihood()
