"""Normal residual error: additive, proportional, a power of the prediction, or a combination."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.expressions.functions import sqrt
from etascope.expressions.graph import ZERO, Node, apply
from etascope.expressions.operations import OPERATIONS
from etascope.observation.protocol import (
    ErrorForm,
    ErrorTerm,
    NewParameter,
    ObservationModel,
    TermArgument,
    TermArguments,
)

LOG_TWO_PI = math.log(2 * math.pi)

ADD = ErrorTerm(
    "add",
    (TermArgument("sd", "Additive", is_sd=True),),
    (NewParameter("add.sd", "c(0, 0.5)", "Additive error, SD"),),
)
PROP = ErrorTerm(
    "prop",
    (TermArgument("sd", "Proportional", is_sd=True),),
    (NewParameter("prop.sd", "c(0, 0.2)", "Proportional error"),),
    synonyms=("propT",),
)
POW = ErrorTerm(
    "pow",
    (TermArgument("sd", "SD at 1", is_sd=True), TermArgument("power")),
    (
        NewParameter("pow.sd", "c(0, 0.2)", "Power error, SD at a prediction of 1"),
        NewParameter("pow.exponent", "0.75", "Exponent of the power error"),
    ),
    synonyms=("powT",),
)
SDS_ADD = ErrorTerm("combined1")
VARIANCES_ADD = ErrorTerm("combined2", is_default=True)
DNORM = ErrorTerm("dnorm", is_default=True)

ADDITIVE = ErrorForm("Additive", (ADD,))


@dataclass(frozen=True)
class NormalResidual(ObservationModel):
    name = "normal"
    description = "Normal around the prediction."
    optional_terms = (ADD, PROP, POW, SDS_ADD, VARIANCES_ADD, DNORM)
    forms = (
        ADDITIVE,
        ErrorForm("Proportional", (PROP,)),
        ErrorForm("Both, variances add", (ADD, PROP)),
        ErrorForm("Both, SDs add", (ADD, PROP, SDS_ADD)),
        ErrorForm("Power", (POW,)),
    )
    is_residual = True
    is_gaussian = True
    can_be_censored = True
    # The terms are read into one SD, which may depend on the prediction.
    argument_names = ("sd",)
    rxode2_terms = (ADD,)

    def read(self, given: TermArguments, variable: Node) -> tuple[Node, ...]:
        if given.keys() >= {"combined1", "combined2"}:
            raise EtascopeError("Choose one of combined1() and combined2().")
        size = apply("abs", variable)
        parts = []
        for function, arguments in given.items():
            if function == "add":
                parts.append(apply("abs", arguments["sd"]))
            elif function == "prop":
                parts.append(apply("abs", arguments["sd"]) * size)
            elif function == "pow":
                parts.append(apply("abs", arguments["sd"]) * size ** arguments["power"])
        if not parts:
            raise EtascopeError("This error line needs add(), prop() or pow().")
        if "combined1" in given or len(parts) == 1:
            return (sum(parts, ZERO),)
        return (sqrt(sum((part**2 for part in parts), ZERO)),)

    def quantile(self, share: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        (sd,) = arguments
        return np.asarray(prediction + sd * OPERATIONS["qnorm"](share))

    def log_density(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        (sd,) = arguments
        return np.asarray(-0.5 * (((y - prediction) / sd) ** 2 + LOG_TWO_PI) - np.log(sd))

    def log_tail(self, y: Array, side: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        from scipy import special

        return np.asarray(special.log_ndtr(side * self.weighted_residual(y, prediction, arguments)))

    def weighted_residual(self, y: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        (sd,) = arguments
        return np.asarray((y - prediction) / sd)


NORMAL = NormalResidual()
