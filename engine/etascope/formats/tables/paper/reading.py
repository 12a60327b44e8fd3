"""What each row of a parameter table adds to the model, in numbers and in plain words."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from etascope.core.numbers import is_number
from etascope.formats.tables.paper.cells import Figure, split_off_size, split_off_unit
from etascope.formats.tables.paper.effects import Effects
from etascope.formats.tables.paper.estimates import (
    CellError,
    Estimates,
    Printed,
    agree,
)
from etascope.formats.tables.paper.formula_values import FormulaValues, coefficient_name
from etascope.formats.tables.paper.model import (
    Coefficient,
    PaperModel,
    PaperReading,
    RowReading,
    title_of,
)
from etascope.formats.tables.paper.names import (
    COVARIATES,
    HILL,
    Kind,
    Meaning,
)
from etascope.formats.tables.paper.random_effects import RandomEffects, are_possible, short
from etascope.formats.tables.paper.roles import RowRoles, why_not
from etascope.formats.tables.paper.rows import PaperRow
from etascope.formats.tables.paper.statements import References, Scaling
from etascope.formats.tables.paper.structure import (
    RATES,
    gaps_in,
    place_of,
    time_unit_for,
    unit_factor,
    unit_of,
    variables_of,
)

_STANDARD_SIZE = {"WT": 70.0, "BSA": 1.73}
# The volume and the time of a table that has no units, as Monolix prints it.
_BARE_UNITS = {"mg, L and hours": "h", "mg, L and days": "day"}


class _Reader:
    def __init__(self, rows: Sequence[PaperRow], answers: Mapping[str, str]) -> None:
        self.rows, self.numbers = rows, Estimates(rows, answers)
        roles = RowRoles(rows)
        self.equations, self.units, self.meanings = roles.equations, roles.units, roles.meanings
        self.statements, self.lenders = roles.statements, roles.lenders
        self.readings = [RowReading(roles.remarks.get(at, "")) for at in range(len(rows))]
        parameters = {at: each for at, each in self.meanings.items() if each.kind is Kind.PARAMETER}
        by_rows = variables_of(list(parameters.values()))
        given = {by_rows.get(each.symbols[0]) for each in parameters.values()}
        # An equation gives a parameter only if no row does.
        parameters |= {
            at: each.parameter
            for at, each in self.equations.items()
            if (rows[at].value or is_number(each.typical))
            and by_rows.get(each.parameter.symbols[0], "") not in given
        }
        self.formulas = {at: each for each in roles.formulas for at in each.places}
        self.tied = {
            at: each
            for each in roles.formulas
            for at in each.rows.values()
            if not (each.fault and at in parameters)
        }
        for at, formula in self.formulas.items():
            self.units[at] = formula.unit
            if by_rows.get(formula.parameter.symbols[0], "") not in given:
                parameters[at] = formula.parameter
        self.variables = variables_of(list(parameters.values()))
        self.named = {self.variables.get(each.symbols[0], "") for each in parameters.values()} - {""}
        units = [f"{rows[at].unit} {rows[at].value} {self.units[at]}" for at in parameters]
        self.is_monolix = any(re.match(r"\w+_pop\b", row.name) for row in rows)
        self.has_bare_units = self.is_monolix and not any(
            rows[at].unit or self.units[at] for at in parameters
        )
        if self.has_bare_units:
            units = [_BARE_UNITS[self.numbers.ask("units", "The values are in", tuple(_BARE_UNITS))]]
        self.model = PaperModel(time_unit_for(units), covariate_units=roles.covariate_units)
        self.effects = Effects(self.model, self.numbers, self._variable)
        self.random = RandomEffects(self.model, self.numbers, self._variable)
        self.formula_values = FormulaValues(self.model, self.effects)
        stated = [pair for each in self.equations.values() for pair in each.effects]
        for effect, size in stated:
            self.effects.expect(self.variables.get(effect.symbols[0], ""), effect, size)
        for each in (*(effect for effect, _ in stated), *self.meanings.values()):
            if each.reference:
                self.effects.usual_references[each.covariate] = each.reference
        for statement in self.statements.values():
            if isinstance(statement, References):
                self.effects.references |= {name: text for name, (text, _) in statement.values.items()}
            else:
                self.effects.usual_references.setdefault("WT", f"{statement.weight:g}")
        self.sizes: dict[int, tuple[str, str, float]] = {}  # The rows in a unit such as L/70 kg.
        self.printed_values: dict[
            str, tuple[float, str]
        ] = {}  # Each typical value as printed, with its unit.

    def _attempt(self, at: int, read: Callable[[int], Sequence[str]]) -> None:
        """Adds to what the row is read as, unless it is marked."""
        before = self.readings[at]
        if before.fault:
            return
        self.numbers.is_waiting = before.is_waiting
        try:
            text = "; ".join(filter(None, (before.text, *read(at))))
        except CellError as error:
            self.readings[at] = RowReading(str(error), error.field)
            return
        waiting = RowReading("Waits for a choice below the table", is_waiting=True)
        self.readings[at] = waiting if self.numbers.is_waiting else RowReading(text, is_used=True)

    def read(self) -> None:
        order = [*Kind, None]
        ranked = sorted(
            (at for at in self.meanings if at not in self.tied or self._acts_elsewhere(at)),
            key=lambda at: (order.index(self.meanings[at].kind), self.meanings[at].form == HILL),
        )
        typical = [at for at in ranked if self.meanings[at].kind is Kind.PARAMETER]
        # What comes later is checked against what came before.
        for places, read in (
            (self.tied, self._read_coefficient),
            (self.formulas, self._read_formula),
            (typical, self._read_row),
            (self.equations, self._read_typical),
            (self.lenders, self._read_lender),
            (ranked[len(typical) :], self._read_row),
            (self.equations, self._read_effects),
            (self.sizes, self._read_size),
            (self.statements, self._read_statement),
        ):
            for at in places:
                self._attempt(at, read)
        if self.model.residuals.keys() >= {"add", "prop"}:
            options = ("as variances", "as SDs")
            is_monolix = any(row.name.strip() == "b" for row in self.rows)
            answer = self.numbers.ask(
                "combined", "The two residual errors add", options, "" if is_monolix else options[0]
            )
            self.model.do_sds_add = answer == options[1]

    def _acts_elsewhere(self, at: int) -> bool:
        """Whether a formula's row is also an effect on a parameter that has no formula with it."""
        own = {
            self.variables.get(each.parameter.symbols[0])
            for each in self.formulas.values()
            if at in each.rows.values()
        }
        meaning = self.meanings[at]
        others = tuple(each for each in meaning.symbols if self.variables.get(each) not in own)
        if meaning.kind is not Kind.COVARIATE or not others:
            return False
        is_stated = any(each.parameter.symbols[0] in others for each in self.equations.values())
        self.meanings[at] = replace(meaning, symbols=others)
        return is_stated or others != meaning.symbols

    def _read_coefficient(self, at: int) -> list[str]:
        row, variable = self.rows[at], self._variable(self.tied[at].parameter.symbols[0])
        value, spread, unit = self.numbers.printed(row)
        if value is None or value.figure.is_percent or "%" in unit + row.name:
            raise CellError("value", "Type the number as its equation takes it, without %.")
        known, label = self.formula_values.coefficients, split_off_unit(row.name)[0]
        users = (each for each in self.formulas.values() if at in each.rows.values())
        owners = dict.fromkeys(title_of(self._variable(each.parameter.symbols[0])) for each in users)
        # A name such as θ1 does not say whose it is.
        whose = [] if re.search(r"[^\W\d]{2}", re.sub(r"(?i)theta", "", label)) else list(owners)
        name = coefficient_name(label, at, [each.name for each in known.values()], whose)
        label += f" in {' and '.join(whose)}" * bool(whose)
        own = known[at] = Coefficient(
            name, label, unit or self.units[at], self.numbers.estimate(value, float)
        )
        amount = f"{own.estimate.value:g} {own.unit}".strip()
        text = f"In the equation of {title_of(variable)}: {amount}{own.estimate.remark}"
        return [text, self.random.variability(self.tied[at].parameter, spread)] if spread else [text]

    def _read_lender(self, at: int) -> list[str]:
        meaning, fault = self.lenders[at]
        if fault:
            raise CellError("unit", fault)
        _, spread, unit = self.numbers.printed(self.rows[at])
        title, unit = title_of(self._variable(meaning.symbols[0])), unit.strip(" -–—") or self.units[at]
        text = f"{title} is given by its equation" + f", in {unit}" * bool(unit)
        return [text, self.random.variability(replace(meaning, scale=""), spread)] if spread else [text]

    def _read_formula(self, at: int) -> list[str]:
        formula = self.formulas[at]
        if formula.fault:
            raise CellError("name", formula.fault)
        if at != formula.places[0]:
            return [f"Equation: read with row {formula.places[0] + 1}"]
        variable = self._variable(formula.parameter.symbols[0])
        if any(place_of(each) == place_of(variable) for each in self.model.values):
            raise CellError("name", f"Another equation gives {title_of(variable)}. Leave one out.")
        typical = (each for each in formula.rows.values() if self.meanings[each].kind is Kind.PARAMETER)
        target = unit_of(variable, self.model.time_unit)[1]
        return [self.formula_values.add(formula, variable, target, next(typical, None))]

    def _read_typical(self, at: int) -> list[str]:
        equation = self.equations[at]
        variable = self._variable(equation.parameter.symbols[0])
        if variable in self.model.formulas and equation.typical:
            raise CellError("name", f"Another equation gives {title_of(variable)}. Leave one out.")
        value, spread, _ = self.numbers.printed(self.rows[at])
        is_number_given = is_number(equation.typical)
        if value and is_number_given and not agree(float(equation.typical), self._number(value)):
            raise CellError("value", "This is not the typical value that its equation has.")
        if value or (is_number_given and variable not in self.printed_values):
            self.meanings[at] = equation.parameter
            return self._read_row(at)
        if spread:
            raise CellError("variability", "Variability goes in the row of a parameter's typical value.")
        if is_number_given:
            known, unit = self.printed_values[variable]
            own, of_row = split_off_size(equation.unit)[0], split_off_size(unit)[0]
            if not agree(
                float(equation.typical) * (unit_factor(own, of_row) if own and of_row else 1), known
            ):
                raise CellError(
                    "name",
                    f"This has {equation.typical} for {title_of(variable)}, but its row has {known:g}. "
                    "Correct one, or leave it out.",
                )
        return []

    def _read_effects(self, at: int) -> list[str]:
        parts = [self.effects.from_equation(effect, size) for effect, size in self.equations[at].effects]
        is_new = any(parts) or self.readings[at].text
        return parts if is_new else ["Equation: the rows have its numbers, and are read in its form"]

    def _read_size(self, at: int) -> list[str]:
        return [self.effects.scale(*self.sizes[at], is_allometric=True)]

    def _read_statement(self, at: int) -> list[str]:
        stated = self.statements[at]
        if not isinstance(stated, Scaling):
            return [self.effects.check(stated)]
        if not stated.symbols and self.named & RATES.keys():
            raise CellError("name", "Name the parameters that are scaled, as in “V was scaled to 70 kg”.")
        sized = [name for name in self.model.values if name in ("CL", "Q", "Q2", "Vmax", "V", "Vp", "Vp2")]
        texts = {
            name: self.effects.scale(name, "WT", stated.weight, is_allometric=stated.is_allometric)
            for name in [self._variable(each) for each in stated.symbols] or sized
        }
        added = [f"{title_of(name)} {text}" for name, text in texts.items() if text]
        return added or [f"The typical values hold at WT = {stated.weight:g} kg"]

    def _number(self, printed: Printed) -> float:
        return self.numbers.number(printed.figure.numbers[0], printed.field)

    def _read_row(self, at: int) -> list[str]:
        row, meaning, equation = self.rows[at], self.meanings[at], self.equations.get(at)
        if meaning.kind is None:
            raise CellError("name", why_not(row, meaning))
        value, spread, unit = self.numbers.printed(row)
        unit, parts, restated = unit or self.units[at], [], []
        if equation and not value:
            value = Printed(Figure(equation.typical, (equation.typical,)), "value")
        if self.is_monolix and meaning.kind is not Kind.PARAMETER and "Foral" in meaning.symbols:
            raise CellError("name", "In Monolix F is usually logit-normal, which needs the model text.")
        if self.is_monolix and meaning.scale == "omega" and row.name.startswith(("omega_", "gamma_")):
            meaning = replace(meaning, scale="sd")
        if value and meaning.kind is Kind.COVARIATE and "%" in row.name:
            unit = unit or "%"
        if meaning.kind in (Kind.SUBJECTS, Kind.OCCASIONS, Kind.RESIDUAL, Kind.PAIR):
            restated = [f"{spread.figure.text} beside it is not used"] if value and spread else []
            value, spread = value or spread, None
        if value and unit == "%":
            value, unit = replace(value, figure=replace(value.figure, is_percent=True)), ""
        is_known = meaning.symbols and self.variables.get(meaning.symbols[0]) in self.model.values
        if value is None and not (spread and is_known):
            raise CellError("value", "Type its value.")
        if value and meaning.kind is Kind.PARAMETER:
            parts.append(self._parameter(at, meaning, value, unit))
        elif value and meaning.kind is Kind.COVARIATE:
            if re.match(r"(?i)m?l\b", unit) and unit != COVARIATES.get(meaning.covariate, ("", ""))[1]:
                raise CellError(
                    "unit", "An effect that is added, in a unit of its own, needs the model text."
                )
            parts.append(self.effects.from_row(meaning, value, unit))
        elif value and meaning.kind is Kind.RESIDUAL:
            parts.append(self.random.residual(meaning, value, unit))
        elif value and meaning.kind is Kind.PAIR:
            parts.append(self.random.pair(meaning, value))
        elif value:
            parts.append(self.random.variability(meaning, value))
        if spread and meaning.kind is not Kind.PARAMETER:
            raise CellError("variability", "Variability goes in the row of a parameter's typical value.")
        if spread:
            parts.append(self.random.variability(replace(meaning, scale=""), spread))
        return parts + restated

    def _variable(self, symbol: str) -> str:
        variable = self.variables.get(symbol, "")
        if variable not in self.named:
            raise CellError("name", f"No row gives the typical value of {title_of(symbol)}.")
        return variable

    def _parameter(self, at: int, meaning: Meaning, printed: Printed, unit: str) -> str:
        variable = self.variables[meaning.symbols[0]]
        if not variable:
            raise CellError("name", "More than three compartments need the model text.")
        if twin := next((each for each in self.model.values if place_of(each) == place_of(variable)), ""):
            raise CellError("name", f"A row above gives {title_of(twin)} already. Leave one out.")
        description, target = unit_of(variable, self.model.time_unit)
        unit = target if self.has_bare_units else unit
        self.printed_values[variable] = self._number(printed), unit
        rest, covariate, stated, power = split_off_size(unit)
        is_percent = printed.figure.is_percent or "%" in self.rows[at].name
        if printed.figure.is_percent and target:
            raise CellError(
                "value", "A typical value is not a percentage. For variability, put IIV in its name."
            )
        factor = unit_factor(rest, target) if target else 0.01 if is_percent else 1.0
        scaling = ""
        if covariate and stated is None:
            reference = float(self.effects.usual_references.get(covariate, _STANDARD_SIZE[covariate]))
            factor *= reference**power
            scaling = " " + self.effects.per_size(variable, covariate, reference, power)
        elif covariate and stated:
            self.effects.usual_references.setdefault(covariate, f"{stated:g}")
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
        amount = f"{short(estimate.value)} {target}".strip()
        return f"{description}: {title_of(variable)} = {amount}{scaling}{estimate.remark}"


def read_paper(rows: Sequence[PaperRow], answers: Mapping[str, str]) -> PaperReading:
    """`answers` are by the keys of the questions of an earlier reading."""
    reader = _Reader(rows, answers)
    reader.read()
    questions = tuple(reader.numbers.questions.values())
    problems = [f"Row {at}: {each.text}" for at, each in enumerate(reader.readings, start=1) if each.fault]
    problems += gaps_in(reader.named) + reader.effects.gaps()
    if not are_possible(reader.model.correlations) and all(each.answer for each in questions):
        problems.append(
            "These correlations cannot all hold at once. Check them, and whether a pair is missing."
        )
    problems += [f"The table leaves this open: “{each.text}…”" for each in questions if not each.answer]
    return PaperReading(reader.model, tuple(reader.readings), questions, tuple(problems))
