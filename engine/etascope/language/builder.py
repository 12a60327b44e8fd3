"""The usual structures, chosen without writing code.

Changing the structure rewrites only its own equations. Values, random effects, covariate effects and
anything that the user has added stay as they are.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

from etascope.language.model import Model
from etascope.language.parameters import describe_effects
from etascope.language.reader import parse_model
from etascope.language.syntax import Binary, Call, Name, Syntax, walk
from etascope.language.text import (
    changed,
    declare,
    lines_after,
    lines_before,
    removal,
    source,
    unused_name,
    uses,
    without_unused,
)
from etascope.language.variability_edits import parameters_in, remove_effect, set_correlation


class Elimination(StrEnum):
    LINEAR = "Linear"
    SATURABLE = "Michaelis–Menten"
    MIXED = "Linear and Michaelis–Menten"


@dataclass(frozen=True)
class Structure:
    compartments: int = 1
    oral: bool = True
    lag: bool = False
    bioavailability: bool = False
    elimination: Elimination = Elimination.LINEAR

    def equations(self) -> list[str]:
        central = " + ka * depot" if self.oral else ""
        if self.elimination is not Elimination.SATURABLE:
            central += " - CL * cp"
        if self.elimination is not Elimination.LINEAR:
            central += " - Vmax * cp / (Km + cp)"
        peripheries = []
        for number, suffix in list(enumerate(("", "2"), start=1))[: self.compartments - 1]:
            exchange = f"Q{suffix} * (cp - peripheral{number} / Vp{suffix})"
            central += f" - {exchange}"
            peripheries.append(f"d/dt(peripheral{number}) <- {exchange}")
        lines = ["d/dt(depot) <- -ka * depot"] if self.oral else []
        lines += [f"d/dt(central) <- {central[3:] if self.oral else '-' + central[3:]}", *peripheries]
        lines += ["alag(depot) <- Tlag"] if self.oral and self.lag else []
        return lines + (["f(depot) <- Foral"] if self.oral and self.bioavailability else [])

    def variables(self) -> list[str]:
        words = {word.strip("()-") for line in self.equations() for word in line.split()}
        return [name for name in _PARAMETERS if name in words or name == "V"]


@dataclass(frozen=True)
class _Default:
    value: float
    description: str
    unit: str
    is_share: bool = False


_PARAMETERS = {
    "ka": _Default(1.39, "Absorption rate constant", "1/{time}"),
    "Tlag": _Default(0.5, "Absorption lag", "{time}"),
    "Foral": _Default(0.8, "Bioavailability", "fraction", is_share=True),
    "CL": _Default(0.135, "Clearance", "L/{time}"),
    "Vmax": _Default(7, "Greatest rate of elimination", "{amount}/{time}"),
    "Km": _Default(10, "Concentration at half of Vmax", "{amount}/L"),
    "V": _Default(8, "Central volume", "L"),
    "Q": _Default(1, "Flow to the periphery", "L/{time}"),
    "Vp": _Default(10, "Peripheral volume", "L"),
    "Q2": _Default(0.2, "Flow to the second periphery", "L/{time}"),
    "Vp2": _Default(20, "Second peripheral volume", "L"),
}
_COMPARTMENTS = ("depot", "central", "peripheral1", "peripheral2")
_STRUCTURES = [
    Structure(count, *absorption, elimination)
    for count, elimination in product((1, 2, 3), Elimination)
    for absorption in [(False, False, False), *product([True], (False, True), (False, True))]
]
_BY_EQUATIONS = {frozenset("".join(line.split()) for line in each.equations()): each for each in _STRUCTURES}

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
    cp <- central / V
    {equations}
    cp ~ prop(prop.sd)
  }})
}}
"""


def _lines(variable: str, parameter: str, time: str, amount: str) -> tuple[str, str]:
    default = _PARAMETERS[variable]
    forward, inverse = ("logit", "expit") if default.is_share else ("log", "exp")
    label = f"{default.description} ({default.unit.format(time=time, amount=amount)})"
    return (
        f'{parameter} <- {forward}({default.value:g}); label("{label}")',
        f"{variable} <- {inverse}({parameter})",
    )


def new_model(structure: Structure) -> str:
    declarations, assignments = zip(
        *(_lines(name, f"l{name}", "h", "mg") for name in structure.variables()), strict=True
    )
    parts = {"declarations": declarations, "assignments": assignments, "equations": structure.equations()}
    text = _TEMPLATE.format(**{key: "\n    ".join(lines) for key, lines in parts.items()})
    return text.replace("exp(lV)", "exp(lV + eta.V)")


def _structural(model: Model) -> list[Syntax]:
    found: list[Syntax] = []
    for statement in model.equations.statements:
        match statement:
            case Binary(left=Call(function="d/dt" | "alag" | "f", arguments=(Name(name=name),))) if (
                name in _COMPARTMENTS
            ):
                found.append(statement)
    return found


def _assignments(model: Model, variable: str) -> list[Binary]:
    return [
        statement
        for statement in model.equations.statements
        if isinstance(statement, Binary)
        and isinstance(statement.left, Name)
        and statement.left.name == variable
    ]


def structure_of(model: Model) -> Structure | None:
    """The structure that the equations spell out; None if they are the user's own."""
    written = frozenset("".join(source(model, statement).split()) for statement in _structural(model))
    return (
        _BY_EQUATIONS.get(written) if model.parameters and model.ini and _assignments(model, "cp") else None
    )


def restructure(model: Model, structure: Structure, earlier: Mapping[str, Model] | None = None) -> str:
    """The text with another structure. Equations of the user's own give way to a new model.

    A parameter that comes back is taken, with all that acts on it, from the `earlier` model that had it.
    """
    old = structure_of(model)
    if old is None:
        return new_model(structure)
    for variable in structure.variables():
        if variable not in model.variables or variable in model.covariates:
            model = _with_variable(model, variable, earlier or {})
    first, *others = (statement.span for statement in _structural(model))
    *leading, last = structure.equations()
    _, above = lines_before(model.text, first, leading)
    model = changed(model, (first, above + last), *(removal(model.text, span) for span in others))
    for variable in set(old.variables()) - set(structure.variables()):
        if not any(uses(model, variable)):
            model = _without_variable(model, variable)
    return model.text


def _with_variable(model: Model, variable: str, shelf: Mapping[str, Model]) -> Model:
    earlier = shelf.get(variable)
    time, amount = model.unit("time") or "h", model.unit("dosing") or "mg"
    declarations, assignments = (
        [line] for line in _lines(variable, unused_name(model, f"l{variable}"), time, amount)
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
    order = list(_PARAMETERS)
    above = [line for name in order[: order.index(variable)] for line in _assignments(model, name)]
    if above and (anchors := parameters_in(model, above[-1])):
        after = model.parameters[anchors[0]].statement
        changes = declare(model, declarations, after), lines_after(model.text, above[-1].span, assignments)
    else:
        top, first = next(iter(model.parameters.values())).statement, model.equations.statements[0].span
        changes = lines_before(model.text, top, declarations), lines_before(model.text, first, assignments)
    model = changed(model, *changes)
    for name, before in product(effects, shelf.values()):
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
