"""The project for a parameter table that has been read."""

import json
import math
import re

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.core.units import is_same_unit
from etascope.formats.tables.paper.estimates import Estimate
from etascope.formats.tables.paper.model import Effect, PaperFormula, PaperModel, PaperReading
from etascope.formats.tables.paper.names import COVARIATES
from etascope.formats.tables.paper.structure import RATES, in_words, structure_for
from etascope.language.builder.menus import new_model
from etascope.language.edits.covariates import EffectForm, add_covariate_effect
from etascope.language.edits.residuals import set_residual
from etascope.language.edits.variability import add_effect, remove_effect, set_correlation, set_variance
from etascope.language.meaning.parameters import Distribution, describe_parameters, set_parameter
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.language.syntax.tree import Call
from etascope.language.text import assignment_of, changed, declare, lines_before, source, uses, without_unused
from etascope.observation.no_error import NO_ERROR_LINE
from etascope.observation.registry import OBSERVATION_MODELS
from etascope.population.usual_covariates import covariate_factor, usual_covariate
from etascope.project.document import DoseRow, Project, UncertaintyEntry, ValueRow
from etascope.project.edits.model import Route, dose_cells, project_for
from etascope.project.edits.regimens import retype_regimen

_ADULT_YEARS = 40


def _with_rate_constants(text: str, paper: PaperModel) -> str:
    """The table's own parameters, so that variability and covariates act on what they did in the paper."""
    for rate, (description, name, formula) in RATES.items():
        if rate in paper.values:
            declared = f'l{rate} <- log(1); label("{description} (1/{paper.time_unit})")'
            text = re.sub(rf"\bl{name} <- .*", declared, text)
            text = text.replace(f" {name} <- exp(l{name})", f" {rate} <- exp(l{rate})")
            text = text.replace("    cp <- ", f"    {name} <- {formula}\n    cp <- ", 1)
    return text


class _Builder:
    def __init__(self, paper: PaperModel) -> None:
        self.errors: list[ValueRow] = []
        # A new model counts in hours, in its list of units and in its labels.
        text = re.sub(r'(?<=["(/])h(?=[")])', paper.time_unit, new_model(structure_for(paper.values)))
        self.model = parse_model(_with_rate_constants(text, paper))
        self.edit(remove_effect(self.model, "eta.V"))
        self.names = {view.variable: name for name, view in describe_parameters(self.model).items()}

    def edit(self, text: str) -> list[str]:
        """Returns the parameters and random effects that the new text adds."""
        old, self.model = self.model, parse_model(text)
        return [name for name in (*self.model.parameters, *self.model.effects) if name not in old.variables]

    def enter(self, name: str, estimate: Estimate) -> None:
        setter = set_variance if name in self.model.effects else set_parameter
        self.edit(setter(self.model, name, float(format_number(estimate.value, 10))))
        if estimate.rse:
            self.errors.append(ValueRow(name=name, value=f"{format_number(estimate.rse, 4)}%"))
        if estimate.is_fixed and name in self.model.parameters:
            written = self.model.parameters[name].estimate
            self.model = changed(self.model, (written.span, f"fixed({source(self.model, written)})"))

    def write(self, variable: str, formula: PaperFormula) -> None:
        """Puts a formula in the place of a typical value. Random effects and other factors stay."""
        model, typical = self.model, self.names[variable]
        use = next(uses(model, typical))
        statement, value = assignment_of(use), next(each for each in use[1] if isinstance(each, Call))
        assert statement
        new = [each for each in formula.coefficients if each.name not in model.parameters]
        labels = (each.label + f" ({each.unit})" * bool(each.unit) for each in new)
        lines = [
            f"{each.name} <- 1; label({json.dumps(label, ensure_ascii=False)})"
            for each, label in zip(new, labels, strict=True)
        ]
        changes = [declare(model, lines, model.parameters[typical].statement)]
        written = source(model, value)
        if "{typical}" in formula.code:
            changes.append((value.span, formula.code.replace("{typical}", written)))
        else:
            random = written.replace(f"{typical} + ", "")
            changes += [
                lines_before(model.text, statement.span, [f"{variable}.typical <- {formula.code}"]),
                (value.span, f"{variable}.typical" + f" * {random}" * (random != written)),
            ]
        self.model = without_unused(changed(model, *changes), [typical])
        for each in new:
            self.enter(each.name, each.estimate)


def _model(paper: PaperModel) -> tuple[Model, list[ValueRow]]:
    builder, effects = _Builder(paper), {}
    for (variable, level), estimate in paper.variances.items():
        if estimate.value:
            (name,) = builder.edit(
                add_effect(builder.model, builder.names[variable], Distribution.LOG_NORMAL, level)
            )
            builder.enter(name, estimate)
            effects[variable, level] = name
    for (first, second), value in paper.correlations.items():
        builder.edit(set_correlation(builder.model, effects[first, ""], effects[second, ""], value))
    for (variable, covariate), effect in paper.effects.items():
        categories = ["1"] if effect.form is EffectForm.CATEGORICAL else []
        parameter = builder.names[variable]
        *half, name = builder.edit(
            add_covariate_effect(
                builder.model, parameter, covariate, effect.form, effect.reference, categories
            )
        )
        builder.enter(name, effect.size)
        if effect.half:
            builder.enter(half[0], effect.half)
    for variable, estimate in paper.values.items():
        builder.enter(builder.names[variable], estimate)
    for variable, formula in paper.formulas.items():
        builder.write(variable, formula)
    terms = {*paper.residuals, *(["combined1"] if paper.do_sds_add else [])}
    forms = (form for each in OBSERVATION_MODELS for form in each.forms)
    form = next((each for each in forms if {term.function for term in each.terms} == terms), NO_ERROR_LINE)
    builder.edit(set_residual(builder.model, 0, form))
    for name, view in describe_parameters(builder.model).items():
        if view.error_term:
            builder.enter(name, paper.residuals[view.error_term])
    return builder.model, builder.errors


def _as_list(name: str, items: dict[str, str]) -> list[str]:
    written = ", ".join(f"{key} = {json.dumps(value)}" for key, value in items.items())
    return [f"{name} <- list({written})"] if items else []


def usual_dose(paper: PaperModel) -> str:
    """A first regimen for a whole model, with an interval of the order of the half-life."""
    values = {name: each.value for name, each in paper.values.items()}
    for rate, (_, name, _) in RATES.items():
        if rate in values:
            is_flow = name[0] != "V"
            values[name] = values[rate] * values["V"] if is_flow else values[f"Q{name[2:]}"] / values[rate]
    clearance = values.get("CL") or values["Vmax"] / values["Km"]
    volume = sum(values.get(name, 0) for name in ("V", "Vp", "Vp2"))
    hours = math.log(2) * volume / clearance * (24 if paper.time_unit == "day" else 1)
    courses = ((3, "q8h for 2 days"), (15, "q12h for 4 days"), (120, "q24h for 14 days"))
    course = next((each for most, each in courses if hours < most), "every 2 weeks for 12 weeks")
    return f"100 mg {'' if structure_for(values).oral else 'IV over 1 h '}{course}"


def _has_usual_unit(covariate: str, reference: float) -> bool:
    """A reference far from the usual ones is in another unit, such as L/h for creatinine clearance."""
    least, most = {"CRCL": (15, 200), "EGFR": (15, 200), "WT": (0, 200), "HT": (30, 220)}.get(
        covariate, (0, 100)
    )
    return covariate in COVARIATES and bool(COVARIATES[covariate][1]) and least <= reference <= most


def _starting_value(effect: Effect, unit: str) -> float:
    """The covariate's value at which the typical values hold. For maturation it is that of an adult."""
    if effect.form is not EffectForm.MATURATION:
        return effect.reference
    return round(_ADULT_YEARS * covariate_factor("years", unit, usual_covariate("AGE")))


def paper_project(reading: PaperReading) -> Project:
    """A project with the model, its standard errors, subjects at the reference covariates, and a regimen."""
    if reading.problems:
        raise EtascopeError(reading.problems[0])
    paper = reading.model
    model, errors = _model(paper)
    stated = paper.covariate_units
    typical = {
        covariate: format_number(_starting_value(each, stated.get(covariate, "")))
        for (_, covariate), each in reversed(paper.effects.items())
    }
    for formula in paper.formulas.values():
        typical |= {name: format_number(value) for name, value in formula.covariates.items()}
    units = {
        name: COVARIATES[name][1] for name, value in typical.items() if _has_usual_unit(name, float(value))
    }
    units |= {name: stated[name] for name in typical if name in stated}
    choices = " ".join(f"{each.text} {each.answer}." for each in reading.questions)
    lines = [
        f"description <- {json.dumps(in_words(structure_for(paper.values)), ensure_ascii=False)}",
        f"note <- {json.dumps(f'Entered from a table of parameters. {choices}'.strip(), ensure_ascii=False)}",
        *_as_list("covariateData", {name: f"{name} ({unit})" for name, unit in units.items()}),
        *_as_list("typical", typical),
    ]
    project = project_for(model.text.replace("{\n", "{\n" + "".join(f"  {line}\n" for line in lines), 1))
    structure = structure_for(paper.values)
    cells = dose_cells(structure, Route.ORAL if structure.oral else Route.BOLUS)
    project = project.having(("regimens", 0, "doses"), (DoseRow(time="0", amount="100", **cells),))
    project = retype_regimen(project, 0, usual_dose(paper))
    if errors:
        project = project.having(
            ("uncertainty",), UncertaintyEntry(method="Standard errors", errors=tuple(errors))
        )
    unit = paper.concentration_unit
    return project if is_same_unit(unit, "mg/L") else project.having(("view", "output_unit"), unit)
