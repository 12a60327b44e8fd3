"""The covariate ranges for which a model's text says that it is valid."""

import math

from etascope.core.errors import ModelError
from etascope.language.syntax.tree import Binary, Call, Name, String, Syntax

_FORM = 'Write the ranges as covariateRange <- list(WT = "5 to 70"), with the lower limit first.'


def read_ranges(statement: Syntax) -> dict[str, tuple[float, float]]:
    """The range of each covariate if the statement assigns `covariateRange`, and otherwise none."""
    match statement:
        case Binary(left=Name(name="covariateRange"), right=Call(arguments=items)):
            return dict(map(_read_range, items))
        case Binary(left=Name(name="covariateRange")):
            raise ModelError(_FORM, statement.span)
    return {}


def _read_range(item: Syntax) -> tuple[str, tuple[float, float]]:
    match item:
        case Binary(left=Name(name=name), right=String(value=text)):
            try:
                low, high = map(float, text.split(" to "))
            except ValueError:
                low = high = math.nan
            if low <= high:
                return name, (low, high)
    raise ModelError(_FORM, item.span)
