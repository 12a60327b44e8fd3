"""An output without an error line: what is observed is the prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.observation.protocol import (
    ErrorForm,
    ObservationModel,
)

NO_ERROR_LINE = ErrorForm("None", ())


@dataclass(frozen=True)
class NoResidual(ObservationModel):
    name = "none"
    description = "None: what is observed is the prediction."
    forms = (NO_ERROR_LINE,)
    has_error = False

    def quantile(self, share: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        return prediction

    def log_density(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        raise EtascopeError("An output without a residual error has no likelihood.")

    def weighted_residual(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        raise EtascopeError("An output without a residual error has no weighted residual.")


NO_ERROR = NoResidual()
