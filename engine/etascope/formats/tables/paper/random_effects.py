"""What the rows of variability, correlations and residual error add to the model."""

import math
import re
from collections.abc import Callable, Mapping

import numpy as np

from etascope.core.numbers import format_number
from etascope.formats.tables.paper.cells import plain
from etascope.formats.tables.paper.estimates import (
    USUALLY_SD,
    CellError,
    Estimate,
    Estimates,
    Printed,
)
from etascope.formats.tables.paper.model import (
    RESIDUALS,
    PaperModel,
    title_of,
)
from etascope.formats.tables.paper.names import (
    Kind,
    Meaning,
)
from etascope.formats.tables.paper.structure import (
    unit_factor,
)

_OCCASION = "OCC"


def short(value: float) -> str:
    return format_number(value, 4)


class RandomEffects:
    """Each method adds a row to the model, and says what it is read as."""

    def __init__(self, model: PaperModel, numbers: Estimates, variable_of: Callable[[str], str]) -> None:
        self.model, self.numbers, self._variable = model, numbers, variable_of

    def variability(self, meaning: Meaning, printed: Printed) -> str:
        variable, level = self._variable(meaning.symbols[0]), _OCCASION * (meaning.kind is Kind.OCCASIONS)
        if (variable, level) in self.model.variances:
            raise CellError(
                printed.field, f"Another row gives this variability of {title_of(variable)}. Leave one out."
            )
        estimate = self.model.variances[variable, level] = self.numbers.variance(printed, meaning.scale)
        between = "occasions (each dose is one)" if level else "subjects"
        return f"{title_of(variable)} varies between {between}, ω² = {short(estimate.value)}{estimate.remark}"

    def pair(self, meaning: Meaning, printed: Printed) -> str:
        first, second = sorted(map(self._variable, meaning.symbols))
        variances = [self.model.variances.get((name, ""), Estimate(0)).value for name in (first, second)]
        if not all(variances) or first == second:
            raise CellError("name", f"{first} and {second} must both vary between subjects.")
        if (first, second) in self.model.correlations:
            raise CellError("name", "A row above gives this pair already. Leave one out.")
        value = self.numbers.number(printed.figure.numbers[0], printed.field)
        options = ("a covariance", "a correlation")
        scale = meaning.scale or ("correlation" if printed.figure.is_percent else "")
        scale = scale or self.numbers.ask("pair", "The number for two parameters is", options)[2:]
        if scale == "covariance" and not printed.figure.is_percent:
            value /= math.sqrt(math.prod(variances))
        elif printed.figure.is_percent or abs(value) >= 5:
            value /= 100
        self.numbers.is_waiting |= any(
            not each.answer for each in self.numbers.questions.values() if each.key in ("cv", "variability")
        )
        if abs(value) > 1 and not self.numbers.is_waiting:
            raise CellError(printed.field, f"That makes a correlation of {short(value)}, which is beyond 1.")
        self.model.correlations[first, second] = value
        unused = " (its precision is not used)" if printed.precision else ""
        return f"{first} and {second} have the correlation {short(value)}{unused}"

    def residual(self, meaning: Meaning, printed: Printed, unit: str) -> str:
        form = meaning.form or (
            "add" if unit else "prop" if printed.figure.is_percent or meaning.scale == "cv" else ""
        )
        if not form:
            options = tuple(each.split()[0].lower() for each in RESIDUALS.values())
            form = list(RESIDUALS)[options.index(self.numbers.ask("error", "The residual error is", options))]
        known = self.model.residuals
        if form in known or (known and "lnorm" in (form, *known)):
            raise CellError(
                "name", "This does not go with the residual error above. Choose its role, or leave one out."
            )
        factor, scale = None, meaning.scale
        if form == "add":
            if squared := re.fullmatch(r"\((.*)\)\^?2|(\w+?)\^?2(/\w+?)\^?2", plain(unit)):
                unit, scale = "".join(filter(None, squared.groups())), "variance"
            elif unit and scale in ("", "cv", "omega"):
                scale = USUALLY_SD  # A variance would have the square of that unit.
            factor = unit_factor(unit, "mg/L")
            self.model.concentration_unit = unit
        estimate = known[form] = self.numbers.residual_sd(printed, scale, factor)
        size = (
            f"{short(100 * estimate.value)}%"
            if form == "prop"
            else short(estimate.value) + " mg/L" * (form == "add")
        )
        return f"{RESIDUALS[form]}, SD = {size}{estimate.remark}"


def are_possible(correlations: Mapping[tuple[str, str], float]) -> bool:
    names = sorted({name for pair in correlations for name in pair})
    matrix = [[correlations.get((min(a, b), max(a, b)), float(a == b)) for b in names] for a in names]
    return not names or bool(np.linalg.eigvalsh(matrix).min() > -1e-9)
