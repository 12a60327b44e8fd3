"""What each row of a parameter table adds to the model, in numbers and in plain words."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from etascope.core.numbers import format_number, is_number
from etascope.formats.tables.paper.cells import Figure, plain, split_off_size
from etascope.formats.tables.paper.equations import row_key
from etascope.formats.tables.paper.estimates import (
    USUALLY_SD,
    CellError,
    Estimate,
    Estimates,
    Printed,
)
from etascope.formats.tables.paper.model import (
    RESIDUALS,
    Effect,
    PaperModel,
    PaperReading,
    RowReading,
    title_of,
)
from etascope.formats.tables.paper.names import (
    CATEGORIES,
    COVARIATES,
    Kind,
    Meaning,
)
from etascope.formats.tables.paper.roles import RowRoles
from etascope.formats.tables.paper.rows import PaperRow
from etascope.formats.tables.paper.structure import gaps_in, time_unit_for, unit_factor, variables_of
from etascope.language.builder.structures import PARAMETERS
from etascope.language.edits.covariates import EffectForm

_OCCASION = "OCC"
_STANDARD_SIZE = {"WT": 70.0, "BSA": 1.73}
# Each form of an effect: how it is written, with the covariate, its reference and the printed number.
_CONTINUOUS = {
    "exponent": (EffectForm.POWER, "({0}/{1})^{2}"),
    "slope": (EffectForm.LINEAR, "(1 + {2} × ({0} − {1}))"),
    "exponential": (EffectForm.EXPONENTIAL, "exp({2} × ({0} − {1}))"),
}
_CATEGORICAL = {
    "factor": "{2} where {0} is 1",
    "fraction": "(1 + {2}) where {0} is 1",
    "logarithm": "exp({2}) where {0} is 1",
}


def _short(value: float) -> str:
    return format_number(value, 4)


class _Reader:
    def __init__(self, rows: Sequence[PaperRow], answers: Mapping[str, str]) -> None:
        self.rows, self.numbers = rows, Estimates(rows, answers)
        roles = RowRoles(rows)
        self.equations, self.units, self.meanings = roles.equations, roles.units, roles.meanings
        self.readings = [RowReading(roles.remarks.get(at, "")) for at in range(len(rows))]
        parameters = {at: each for at, each in self.meanings.items() if each.kind is Kind.PARAMETER}
        self.variables = variables_of(list(parameters.values()))
        self.named = {self.variables.get(each.symbols[0], "") for each in parameters.values()} - {""}
        self.model = PaperModel(
            time_unit_for([f"{rows[at].unit} {rows[at].value} {self.units[at]}" for at in parameters])
        )
        self.references = {
            each.covariate: each.reference for each in self.meanings.values() if each.reference
        }
        self.sizes: dict[int, tuple[str, str, float]] = {}  # The rows in a unit such as L/70 kg.

    def read(self) -> None:
        order = [*Kind, None]
        for at in sorted(self.meanings, key=lambda at: order.index(self.meanings[at].kind)):
            self.numbers.is_waiting = False
            try:
                self.readings[at] = RowReading("; ".join(self._read_row(at)), is_used=True)
                if self.numbers.is_waiting:
                    self.readings[at] = RowReading("Waits for a choice below the table", is_waiting=True)
            except CellError as error:
                self.readings[at] = RowReading(str(error), error.field)
        for at, (variable, covariate, reference) in self.sizes.items():
            if (variable, covariate) not in self.model.effects and (
                text := self._scaling(variable, covariate, reference)
            ):
                self.readings[at] = replace(self.readings[at], text=f"{self.readings[at].text}; {text}")
        if self.model.residuals.keys() >= {"add", "prop"}:
            options = ("as variances", "as SDs")
            is_monolix = any(row.name.strip() == "b" for row in self.rows)
            answer = self.numbers.ask(
                "combined", "The two residual errors add", options, "" if is_monolix else options[0]
            )
            self.model.do_sds_add = answer == options[1]

    def _read_row(self, at: int) -> list[str]:
        row, meaning, equation = self.rows[at], self.meanings[at], self.equations.get(at)
        if meaning.kind is None and not equation:
            raise CellError("name", _why_not(row, meaning))
        value, spread, unit = self.numbers.printed(row)
        unit, parts, restated = unit or self.units[at], [], []
        if equation and not value and is_number(equation.typical):
            value = Printed(Figure(equation.typical, (equation.typical,)), "value")
        if meaning.kind in (Kind.SUBJECTS, Kind.OCCASIONS, Kind.RESIDUAL, Kind.PAIR):
            restated = [f"{spread.figure.text} beside it is not used"] if value and spread else []
            value, spread = value or spread, None
        if value and unit == "%":
            value, unit = replace(value, figure=replace(value.figure, is_percent=True)), ""
        if (
            meaning.kind
            and value is None
            and not (spread and self.variables.get(meaning.symbols[0]) in self.model.values)
        ):
            raise CellError("value", "Type its value.")
        if value and meaning.kind is Kind.PARAMETER:
            parts.append(self._parameter(at, meaning, value, unit))
        elif value and meaning.kind is Kind.COVARIATE:
            if re.match(r"(?i)m?l\b", unit) and unit != COVARIATES.get(meaning.covariate, ("", ""))[1]:
                raise CellError(
                    "unit", "An effect that is added, in a unit of its own, needs the model text."
                )
            parts.append(self._effect(meaning, value))
        elif value and meaning.kind is Kind.RESIDUAL:
            parts.append(self._residual(meaning, value, unit))
        elif value and meaning.kind is Kind.PAIR:
            parts.append(self._pair(meaning, value))
        elif value:
            parts.append(self._variability(meaning, value))
        if spread and meaning.kind is not Kind.PARAMETER:
            raise CellError("variability", "Variability goes in the row of a parameter's typical value.")
        if spread:
            parts.append(self._variability(replace(meaning, scale=""), spread))
        for effect, size in equation.effects if equation else ():
            if is_number(size):
                parts.append(self._effect(effect, Printed(Figure(size, (size,)), "name", is_fixed=True)))
            elif not any(row_key(each.name) == size and each.value for each in self.rows):
                raise CellError("name", f"No row gives {size}.")
        return parts + restated or ["Equation: it says what the rows of its θ are"]

    def _variable(self, symbol: str) -> str:
        variable = self.variables.get(symbol, "")
        if variable not in self.named:
            raise CellError("name", f"No row gives the typical value of {title_of(symbol)}.")
        return variable

    def _parameter(self, at: int, meaning: Meaning, printed: Printed, unit: str) -> str:
        variable = self.variables[meaning.symbols[0]]
        if not variable:
            raise CellError("name", "More than three compartments need the model text.")
        if variable in self.model.values:
            raise CellError("name", f"A row above gives {title_of(variable)} already. Leave one out.")
        target = (
            PARAMETERS[variable].unit.format(time=self.model.time_unit, amount="mg").replace("fraction", "")
        )
        rest, covariate, stated, power = split_off_size(unit)
        is_percent = printed.figure.is_percent or "%" in self.rows[at].name
        if printed.figure.is_percent and target:
            raise CellError(
                "value", "A typical value is not a percentage. For variability, put IIV in its name."
            )
        factor = unit_factor(rest, target) if target else 0.01 if is_percent else 1.0
        scaling = ""
        if covariate and stated is None:
            reference = float(self.references.get(covariate, _STANDARD_SIZE[covariate]))
            factor, scaling = (
                factor * reference**power,
                f" × ({covariate}/{reference:g})" + f"^{power:g}" * (power != 1),
            )
            self.model.effects[variable, covariate] = Effect(
                EffectForm.POWER, reference, Estimate(power, None, True)
            )
        elif covariate and stated:
            self.references.setdefault(covariate, f"{stated:g}")
            self.sizes[at] = variable, covariate, stated
        estimate = self.numbers.estimate(printed, lambda number: number * factor)
        if estimate.value <= 0 or (variable == "Foral" and estimate.value > 1):
            limits = "above 0, and at most 1 or 100%" if variable == "Foral" else "above 0"
            raise CellError("value", f"{title_of(variable)} must be {limits}.")
        self.model.values[variable] = estimate
        if variable == "Km":
            self.model.concentration_unit = unit
        if variable == "Foral" and estimate.value < 1 and any("/F" in row.name for row in self.rows):
            scaling += " (it scales each dose, though values such as CL/F may include it already)"
        amount = f"{_short(estimate.value)} {target}".strip()
        return (
            f"{PARAMETERS[variable].description}: {title_of(variable)} = {amount}{scaling}{estimate.remark}"
        )

    def _scaling(self, variable: str, covariate: str, reference: float) -> str:
        """For a value per 70 kg whose exponent is in no row."""
        options = ("allometrically (0.75 for flows, 1 for volumes)", "in proportion", "not at all")
        usual = options[covariate != "WT"]
        answer = self.numbers.ask(
            f"size {covariate}", f"Values for a standard size follow {covariate}", options, usual
        )
        if answer == options[2]:
            return ""
        power = 0.75 if answer == options[0] and variable in ("CL", "Q", "Q2", "Vmax") else 1.0
        if answer == options[0] and variable == "ka":
            power = -0.25
        self.model.effects[variable, covariate] = Effect(
            EffectForm.POWER, reference, Estimate(power, None, True)
        )
        return f"× ({covariate}/{reference:g})^{power:g}"

    def _variability(self, meaning: Meaning, printed: Printed) -> str:
        variable, level = self._variable(meaning.symbols[0]), _OCCASION * (meaning.kind is Kind.OCCASIONS)
        if (variable, level) in self.model.variances:
            raise CellError(
                printed.field, f"Another row gives this variability of {title_of(variable)}. Leave one out."
            )
        estimate = self.model.variances[variable, level] = self.numbers.variance(printed, meaning.scale)
        between = "occasions (each dose is one)" if level else "subjects"
        return (
            f"{title_of(variable)} varies between {between}, ω² = {_short(estimate.value)}{estimate.remark}"
        )

    def _pair(self, meaning: Meaning, printed: Printed) -> str:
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
            raise CellError(printed.field, f"That makes a correlation of {_short(value)}, which is beyond 1.")
        self.model.correlations[first, second] = value
        unused = " (its precision is not used)" if printed.precision else ""
        return f"{first} and {second} have the correlation {_short(value)}{unused}"

    def _residual(self, meaning: Meaning, printed: Printed, unit: str) -> str:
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
            f"{_short(100 * estimate.value)}%"
            if form == "prop"
            else _short(estimate.value) + " mg/L" * (form == "add")
        )
        return f"{RESIDUALS[form]}, SD = {size}{estimate.remark}"

    def _effect(self, meaning: Meaning, printed: Printed) -> str:
        covariate, variables = meaning.covariate, list(dict.fromkeys(map(self._variable, meaning.symbols)))
        if not covariate or covariate in PARAMETERS:
            raise CellError("name", "Put the covariate in its name, as in “WT on CL”.")
        if any((variable, covariate) in self.model.effects for variable in variables):
            raise CellError("name", f"Another row or a unit gives this effect of {covariate}. Leave one out.")
        forms = {name: text for name, (_, text) in _CONTINUOUS.items() if covariate not in CATEGORIES}
        forms |= _CATEGORICAL if covariate not in COVARIATES else {}
        subject, form = " and ".join(map(title_of, variables)), meaning.form
        if form not in forms or (
            form == "exponential" and covariate not in COVARIATES and not meaning.reference
        ):
            options = [text.format(covariate, "ref", "θ") for text in forms.values()]
            answer = self.numbers.ask(
                f"{covariate} on {subject}", f"{covariate} multiplies {subject} by", options
            )
            form = list(forms)[options.index(answer)]
        share, reference = 0.01 if printed.figure.is_percent else 1.0, 0.0
        if form in _CONTINUOUS:
            if not self.numbers.is_waiting or covariate in COVARIATES:
                reference = self._reference(meaning)
            size = self.numbers.estimate(printed, lambda number: number * share)
            effect = Effect(_CONTINUOUS[form][0], reference, size)
            text = forms[form].format(covariate, f"{reference:g}", _short(size.value)).replace("+ -", "− ")
        else:
            ratios: dict[str, Callable[[float], float]] = {
                "factor": float,
                "fraction": lambda x: 1 + x,
                "logarithm": lambda x: math.exp(min(x, 50)),
            }
            size = self.numbers.estimate(printed, lambda number: ratios[form](number * share))
            if size.value <= 0 and not self.numbers.is_waiting:
                raise CellError(printed.field, f"That makes {subject} negative or zero.")
            effect, text = (
                Effect(EffectForm.CATEGORICAL, 0, size),
                f"{_short(size.value)} where {covariate} is 1",
            )
        self.model.effects |= {(variable, covariate): effect for variable in variables}
        return f"{subject} × {text}{size.remark}"

    def _reference(self, meaning: Meaning) -> float:
        name = meaning.covariate
        unit = f" ({COVARIATES[name][1]})" if COVARIATES.get(name, ("", ""))[1] else ""
        text = meaning.reference or self.numbers.ask(
            f"reference {name}",
            f"The typical values hold where {name}{unit} is",
            (),
            self.references.get(name, ""),
        )
        if not is_number(text) or self.numbers.number(text, "name") <= 0:
            raise CellError("name", f"The reference value of {name} must be a number above 0.")
        return self.numbers.number(text, "name")


def _why_not(row: PaperRow, meaning: Meaning) -> str:
    if meaning.other_words:
        return f"Not understood: what is “{meaning.other_words}”? Choose a role, or leave it out."
    if re.match(r"(?i)(k ?(e|el|10|12|21|20|23|32)|t ?1/2|t½|half.life|vss)\b", plain(row.name)):
        return "Not used: enter clearances and volumes, such as CL = ke × V. Then leave this out."
    return "Not understood. Choose a role, or leave it out."


def _are_possible(correlations: Mapping[tuple[str, str], float]) -> bool:
    names = sorted({name for pair in correlations for name in pair})
    matrix = [[correlations.get((min(a, b), max(a, b)), float(a == b)) for b in names] for a in names]
    return not names or bool(np.linalg.eigvalsh(matrix).min() > -1e-9)


def read_paper(rows: Sequence[PaperRow], answers: Mapping[str, str]) -> PaperReading:
    """`answers` are by the keys of the questions of an earlier reading."""
    reader = _Reader(rows, answers)
    reader.read()
    questions = tuple(reader.numbers.questions.values())
    problems = [f"Row {at}: {each.text}" for at, each in enumerate(reader.readings, start=1) if each.fault]
    problems += gaps_in(reader.named)
    if not _are_possible(reader.model.correlations) and all(each.answer for each in questions):
        problems.append(
            "These correlations cannot all hold at once. Check them, and whether a pair is missing."
        )
    problems += [f"The table leaves this open: “{each.text}…”" for each in questions if not each.answer]
    return PaperReading(reader.model, tuple(reader.readings), questions, tuple(problems))
