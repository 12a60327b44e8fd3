"""The usual structures, chosen without writing code.

Changing the structure rewrites only its own equations. Values, random effects, covariate effects and
anything that the user has added stay as they are.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import product

from etascope.core.errors import EtascopeError
from etascope.language.builder.structures import (
    BINDINGS,
    EXTRA_OUTPUTS,
    METABOLITE,
    PARAMETERS,
    RESPONSES,
    Absorption,
    Elimination,
    Response,
    Structure,
    TargetBinding,
)
from etascope.language.edits.residuals import set_residual
from etascope.language.edits.units import declare_unit
from etascope.language.edits.variability import remove_effect, set_correlation
from etascope.language.meaning.parameters import Scale, describe_effects, set_parameter
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.language.syntax.tree import Binary, Name, walk
from etascope.language.text import (
    changed,
    declare,
    lines_after,
    lines_at_end,
    lines_before,
    parameters_in,
    removal,
    source,
    unused_name,
    uses,
    without_unused,
)
from etascope.language.unit_labels import with_unit
from etascope.observation.no_error import NO_ERROR_LINE
from etascope.observation.normal import ADDITIVE

# The left sides that a standard structure defines. If the user's text defines one differently, the structure
# is not a standard one.
_RESERVED = {
    f"{function}({name})"
    for function in ("d/dt", "alag", "f")
    for name in ("depot", "central", "peripheral1", "peripheral2")
}
_TEMPLATE = """\
my_model <- function() {{
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  ini({{
    {declarations}
    eta.V ~ 0.25
    prop.sd <- c(0, 0.25); label("Proportional error")
  }})
  model({{
    {assignments}
    {total} <- central / V
    {equations}
    cp ~ prop(prop.sd)
  }})
}}
"""


def _parameter(variable: str) -> str:
    return ("tv" if PARAMETERS[variable].scale is Scale.LINEAR else "l") + variable


def _lines(variable: str, parameter: str, time: str, amount: str) -> tuple[str, str]:
    """A parameter's declaration in `ini`, and the line in `model` that gives its natural value."""
    default = PARAMETERS[variable]
    value, natural = {
        Scale.LOG: ("log({:g})", "exp({})"),
        Scale.LOGIT: ("logit({:g})", "expit({})"),
        Scale.LINEAR: ("{:g}", "{}"),
    }[default.scale]
    if default.scale is Scale.LINEAR and default.unit == "fraction":
        value = "c(0, {:g}, 1)"
    label = with_unit(default.description, default.unit.format(time=time, amount=amount))
    return (
        f'{parameter} <- {value.format(default.value)}; label("{label}")',
        f"{variable} <- {natural.format(parameter)}",
    )


def new_model(structure: Structure) -> str:
    """The text of a new model with this structure and the default values."""
    declarations, assignments = zip(
        *(_lines(name, _parameter(name), "h", "mg") for name in structure.variables()), strict=True
    )
    parts = {"declarations": declarations, "assignments": assignments, "equations": structure.equations()}
    text = _TEMPLATE.format(
        total=structure.total, **{key: "\n    ".join(lines) for key, lines in parts.items()}
    )
    model = parse_model(text.replace("exp(lV)", "exp(lV + eta.V)"))
    for name in structure.outputs():
        model = _with_output(model, name, None)
    return model.text


def _without_spaces(lines: Iterable[str]) -> set[str]:
    """The lines without whitespace, for comparison."""
    return {"".join(line.split()) for line in lines}


def _left_sides(structure: Structure) -> set[str]:
    return {line.partition(" <- ")[0] for line in structure.equations()}


def _definitions(model: Model) -> list[tuple[str, Binary]]:
    """The model's assignments, each with its left side."""
    return [
        ("".join(source(model, each.left).split()), each)
        for each in model.equations.statements
        if isinstance(each, Binary) and each.operator == "<-"
    ]


def _structural(model: Model, structure: Structure) -> list[Binary]:
    owned = _RESERVED | _left_sides(structure)
    return [statement for left, statement in _definitions(model) if left in owned]


def _assignments(model: Model, variable: str) -> list[Binary]:
    return [
        statement
        for statement in model.equations.statements
        if isinstance(statement, Binary)
        and isinstance(statement.left, Name)
        and statement.left.name == variable
    ]


@lru_cache(maxsize=4)
def structure_of(model: Model) -> Structure | None:
    """The standard structure that the equations match, or None if they match none."""
    definitions = _definitions(model)
    written = _without_spaces(source(model, statement) for _, statement in definitions)
    reserved = " ".join(source(model, statement) for left, statement in definitions if left in _RESERVED)
    words = set(re.findall(r"\w+", reserved))
    timed = {name for name in ("depot", "central") if f"dur({name})<-Tk0" in written}
    absorption = Absorption.TRANSIT if "transit" in words else Absorption.FIRST_ORDER
    if ("depot" if "depot" in words else "central") in timed:
        absorption = Absorption.MIXED if "depot" in words else Absorption.ZERO_ORDER
    saturable = Elimination.MIXED if "CL" in words else Elimination.SATURABLE
    guess = Structure(
        compartments=1 + ("peripheral1" in words) + ("peripheral2" in words),
        oral="depot" in words or absorption is Absorption.ZERO_ORDER,
        lag="Tlag" in words,
        bioavailability="Foral" in words,
        elimination=saturable if "Vmax" in words else Elimination.LINEAR,
        absorption=absorption,
        metabolite=_without_spaces([METABOLITE]) <= written,
        binding=next(each for each in reversed(TargetBinding) if _without_spaces(BINDINGS[each]) <= written),
        response=next(each for each in reversed(Response) if _without_spaces(RESPONSES[each]) <= written),
    )
    if not (model.parameters and model.ini and _assignments(model, guess.total)):
        return None
    # If the user has changed the metabolite or the response, the rest can still be a standard structure.
    for metabolite, response in product((guess.metabolite, False), (guess.response, Response.NONE)):
        each = replace(guess, metabolite=metabolite, response=response)
        if _without_spaces(source(model, line) for line in _structural(model, each)) == _without_spaces(
            each.equations()
        ):
            return each
    return None


def restructure(model: Model, structure: Structure, earlier: Mapping[str, Model] | None = None) -> str:
    """The model text with another structure. A model with no standard structure is replaced by a new one.

    A parameter or an output that an earlier change removed is restored from `earlier`, with its random
    effects and covariate effects.
    """
    old, earlier = structure_of(model), earlier or {}
    if old is None:
        return new_model(structure)
    check_structure(model, structure)
    for name in set(old.outputs()) - set(structure.outputs()):
        model = _without_output(model, name)
    for variable in structure.variables():
        if variable not in model.variables or variable in model.covariates:
            model = _with_variable(model, variable, earlier)
    added = [name for name in structure.outputs() if name not in old.outputs()]
    if added and model.outputs[0].statement is None:
        # Once any output has an error line, only those with one are outputs. So give this one an error of 0.
        model = parse_model(set_residual(model, 0, ADDITIVE))
        model = parse_model(set_parameter(model, parameters_in(model, model.outputs[0].terms[0])[0], 0))
    first, *others = (statement.span for statement in _structural(model, old))
    *leading, last = structure.equations()
    _, above = lines_before(model.text, first, leading)
    renamed = [(each.left.span, structure.total) for left, each in _definitions(model) if left == old.total]
    model = changed(model, (first, above + last), *renamed, *(removal(model.text, span) for span in others))
    for name in added:
        model = _with_output(model, name, earlier.get(name))
    for variable in set(old.variables()) - set(structure.variables()):
        if not any(uses(model, variable)):
            model = _without_variable(model, variable)
    return model.text


def check_structure(model: Model, new: Structure) -> None:
    """Refuse a new structure that would clash with the user's own lines."""
    old = structure_of(model)
    if old is None:
        return

    def defined(structure: Structure) -> set[str]:
        return {re.sub(r"d/dt\((.*)\)", r"\1", left) for left in {*_left_sides(structure), structure.total}}

    taken = {*model.variables, *(left for left, _ in _definitions(model))} - set(model.covariates)
    if clashes := sorted((defined(new) - defined(old)) & taken):
        raise EtascopeError(
            f"This structure defines {' and '.join(clashes)}, as your own lines do. "
            "Rename or remove yours in the model text."
        )
    if old.total != new.total and sum(left == old.total for left, _ in _definitions(model)) > 1:
        raise EtascopeError(
            f"{old.total} is assigned more than once. Make that one line in the model text first."
        )


def _with_output(model: Model, name: str, earlier: Model | None) -> Model:
    usual = EXTRA_OUTPUTS[name]
    parameter = unused_name(model, usual.parameter)
    declarations = [f"{parameter} <- {usual.declaration}"] if usual.parameter else []
    line = f"{name} ~ {usual.error.format(parameter)}"
    unit = usual.unit.format(concentration=model.unit("cp"))
    before = next((each for each in earlier.outputs if each.name == name), None) if earlier else None
    if earlier and before and before.statement:
        names = dict.fromkeys(each for term in before.terms for each in parameters_in(earlier, term))
        declarations = [
            source(earlier, earlier.parameters[each].statement)
            for each in names
            if each not in model.variables
        ]
        line, unit = source(earlier, before.statement), earlier.unit(name)
    model = changed(model, declare(model, declarations), lines_at_end(model.text, model.equations, [line]))
    return parse_model(declare_unit(model, name, unit)) if unit else model


def _without_output(model: Model, name: str) -> Model:
    for index, output in enumerate(model.outputs):
        if output.name == name:
            model = parse_model(set_residual(model, index, NO_ERROR_LINE))
            break
    is_declared = f"units.{name}" in model.metadata and model.outputs[0].name != name
    return parse_model(declare_unit(model, name, "")) if is_declared else model


def _with_variable(model: Model, variable: str, earlier_models: Mapping[str, Model]) -> Model:
    earlier = earlier_models.get(variable)
    time, amount = model.unit("time") or "h", model.unit("dosing") or "mg"
    declarations, assignments = (
        [line] for line in _lines(variable, unused_name(model, _parameter(variable)), time, amount)
    )
    statements = _assignments(earlier, variable) if earlier else []
    names = dict.fromkeys(
        node.name for each in statements for node, _ in walk(each.right) if isinstance(node, Name)
    )
    effects = [name for name in names if earlier and name in earlier.effects and name not in model.variables]
    if earlier and statements:
        own = [
            earlier.parameters[name]
            for name in names
            if name in earlier.parameters and name not in model.variables
        ]
        declarations = [source(earlier, each.statement) for each in own]
        for name in effects:
            level = earlier.effects[name].level
            declarations.append(f"{name} ~ {earlier.variance(name):.10g}" + (f" | {level}" if level else ""))
        assignments = [source(earlier, each) for each in statements]
    order = list(PARAMETERS)
    above = [line for name in order[: order.index(variable)] for line in _assignments(model, name)]
    if above and (anchors := parameters_in(model, above[-1])):
        after = model.parameters[anchors[0]].statement
        changes = declare(model, declarations, after), lines_after(model.text, above[-1].span, assignments)
    else:
        top, first = next(iter(model.parameters.values())).statement, model.equations.statements[0].span
        changes = lines_before(model.text, top, declarations), lines_before(model.text, first, assignments)
    model = changed(model, *changes)
    for name, before in product(effects, earlier_models.values()):
        for other in before.effects[name].names if name in before.effects else ():
            if other != name and other in model.effects:
                model = parse_model(set_correlation(model, name, other, before.correlation(name, other)))
    return model


def _without_variable(model: Model, variable: str) -> Model:
    for effect in [name for name, view in describe_effects(model).items() if view.variable == variable]:
        model = parse_model(remove_effect(model, effect))
    statements = _assignments(model, variable)
    parameters = [name for statement in statements for name in parameters_in(model, statement)]
    return without_unused(
        changed(model, *(removal(model.text, each.span) for each in statements)), parameters
    )
