"""Finds the statement that defines an individual parameter, where covariate and random effects are added."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

from etascope.expressions.graph import INPUTS, Kind
from etascope.language.meaning.parameters import (
    ParameterView,
    Scale,
    describe_parameters,
    scale_at,
    whole_sum,
)
from etascope.language.model import Model
from etascope.language.reading.rereading import assigned_names, calculations
from etascope.language.syntax.tree import Binary, Call, Name, Number, Syntax, Unary, ungroup, walk
from etascope.language.text import (
    NameUse,
    assignment_of,
    changed,
    lines_after,
    lines_before,
    removal,
    unused_name,
    uses,
    with_ini,
)

_INVERSE_LINKS = ("expit", "invLogit", "logitInv", "probitInv", "phi", "pnorm")


@dataclass(frozen=True)
class EffectSite:
    """The place in the model text at which an effect on a parameter is added."""

    model: Model  # Its text may have gained a statement to hold the effect.
    view: ParameterView  # The parameter's variable, scale and value in that statement.
    use: NameUse  # Where the statement reads the parameter, or a variable such as MU_1 that holds it.

    @property
    def statement(self) -> Binary:
        statement = assignment_of(self.use)
        assert statement
        return statement


@dataclass(frozen=True)
class _BackTransform:
    """The place at which a logarithm or a logit is transformed back to the natural scale."""

    use: NameUse
    scale: Scale
    variable: str  # The variable that gets the natural value. Empty if there is none.
    stretch: float = 1.0  # The factor from a logarithm of another base to the natural logarithm.


@lru_cache(maxsize=4)
def effect_titles(model: Model) -> dict[str, str]:
    """What the menus call each structural parameter. After `MU_1 <- theta1`, that is CL and not MU_1."""
    views = describe_parameters(model)
    titles: dict[str, str] = {}
    for name, view in views.items():
        link = _back_transform(model, view)
        title = view.title if link is None else link.variable or f"exp({view.title})"
        if not view.output:
            titles[name] = name if title in titles.values() else title
    return titles


def individual(model: Model, parameter: str, *, in_place: bool = False) -> EffectSite:
    """Find the statement that gives this parameter's natural value, or add one to the text.

    With `in_place`, the effect is written next to the parameter's name, so any statement that uses it on the
    log or logit scale will do.
    """
    model = with_ini(model)
    view, found = describe_parameters(model)[parameter], list(uses(model, parameter))
    if link := _back_transform(model, view):
        if not link.variable:
            return _with_statement(model, parameter, Scale.LOG)
        value = link.scale.natural(view.value * link.stretch)
        view = replace(view, title=link.variable, variable=link.variable, scale=link.scale, value=value)
        return _after_every_assignment(EffectSite(model, view, link.use))
    if len(found) == 1 and assignment_of(found[0]):
        if view.variable and scale_at(found[0]) is view.scale:
            return _after_every_assignment(EffectSite(model, view, found[0]))
        if in_place and view.scale is not Scale.LINEAR:
            return EffectSite(model, view, found[0])
    return _with_statement(model, parameter, view.scale)


def _back_transform(model: Model, view: ParameterView) -> _BackTransform | None:
    """The back-transformation of a parameter that is declared as a plain number, if it has one.

    With mu-referencing, for example, the parameter passes through sums and other names before it reaches
    exp().
    """
    if view.scale is not Scale.LINEAR:
        return None
    links, carriers = [], [view.name]
    for carrier in carriers:
        for use in uses(model, carrier):
            statement, (_, around) = assignment_of(use), whole_sum(use)
            if statement is None or not isinstance(statement.left, Name):
                continue
            if around is statement:
                carriers += [] if statement.left.name in carriers else [statement.left.name]
            elif link := _back_transform_at(model, use, statement):
                links.append(link)
    if not links:
        return None
    # Ignore a variable that nothing reads, such as a typical clearance that is computed only for a table.
    live = [link for link in links if not link.variable or any(uses(model, link.variable))] or links
    if len({link.variable for link in live}) == 1 or live[0].scale is Scale.LOGIT:
        return live[0]
    return replace(live[0], variable="")


def _back_transform_at(model: Model, use: NameUse, statement: Binary) -> _BackTransform | None:
    assert isinstance(statement.left, Name)
    variable, (whole, around) = statement.left.name, whole_sum(use)
    is_parameter = not model.variables[variable].uses(~(INPUTS | Kind.TIME))
    if _is_logistic(use):
        return _BackTransform(use, Scale.LOGIT, variable) if is_parameter else None
    match around:
        case Call(function="exp"):
            return _BackTransform(
                use, Scale.LOG, variable if is_parameter and _is_factor(around, statement) else ""
            )
        case Binary(operator="^", left=Number(value=base)) if around.right is whole and base > 1:
            return _BackTransform(use, Scale.LOG, variable, math.log(base)) if is_parameter else None
    return None


def _is_logistic(use: NameUse) -> bool:
    """Whether the name is the x of expit(x), or of a quotient by 1 + exp(x) or 1 + exp(-x)."""
    _, around = whole_sum(use)
    if isinstance(around, Call) and around.function in _INVERSE_LINKS:
        return True
    for ancestor in use[1]:
        if isinstance(ancestor, Binary) and ancestor.operator == "/":
            match ungroup(ancestor.right):
                case (
                    Binary(operator="+", left=Number(value=1), right=Call(function="exp") as odds)
                    | Binary(operator="+", left=Call(function="exp") as odds, right=Number(value=1))
                ):
                    return any(
                        isinstance(node, Name) and node.name == use[0].name and _is_added(ancestors)
                        for node, ancestors in walk(odds.arguments[0])
                    )
    return False


def _is_added(ancestors: tuple[Syntax, ...]) -> bool:
    return all(isinstance(each, (Unary, Binary)) and each.operator in "(+-" for each in ancestors)


def _is_factor(part: Syntax, statement: Binary) -> bool:
    pending = [statement.right]
    for each in map(ungroup, pending):
        if isinstance(each, Binary) and each.operator in ("*", "/"):
            pending += [each.left, each.right] if each.operator == "*" else [each.left]
    return any(ungroup(each) is part for each in pending)


def _after_every_assignment(found: EffectSite) -> EffectSite:
    """If `if` branches assign the variable, add a line after them all to hold the effect."""
    model, variable = found.model, found.view.variable
    statements = [each for each in calculations(model) if variable in assigned_names(each)]
    later = [each for each in statements if each.span.end > found.statement.span.end]
    if found.statement in statements and all(_only_multiplies(each, variable) for each in later):
        return found
    model = changed(model, lines_after(model.text, statements[-1].span, [f"{variable} <- {variable}"]))
    use = next(each for each in uses(model, variable) if each[0].span.start > statements[-1].span.end)
    return EffectSite(model, replace(found.view, scale=Scale.LINEAR), use)


def _only_multiplies(statement: Syntax, variable: str) -> bool:
    return all(
        any(
            isinstance(each, Name) and each.name == variable and _is_factor(each, node)
            for each, _ in walk(node)
        )
        for node, _ in walk(statement)
        if isinstance(node, Binary) and node.operator in ("<-", "~") and variable in assigned_names(node)
    )


def _with_statement(model: Model, parameter: str, scale: Scale) -> EffectSite:
    """Give the parameter a defining statement: rename it, as V to tvV, and add the line `V <- tvV`."""
    output = model.outputs[0]
    # In a model with no error line, the last name assigned with `<-` is the output. Use `~` so that a
    # compartment stays the output.
    assign = "~" if output.statement is None and output.name in model.compartment_names else "<-"
    if scale is Scale.LINEAR:
        typical = unused_name(model, f"tv{parameter}")
        lines = [f"{parameter} {assign} {typical}"]
    else:
        natural = unused_name(model, f"{parameter}.natural")
        typical = unused_name(model, f"{scale}.{natural}")
        inverse = "exp" if scale is Scale.LOG else "expit"
        lines = [f"{natural} {assign} {inverse}({typical})", f"{parameter} {assign} {scale}({natural})"]
    assert model.ini
    # Rename it throughout `ini`: in its declaration, and in any prior.
    named = (node for node, _ in walk(model.ini) if isinstance(node, Name) and node.name == parameter)
    first = model.equations.statements[0].span
    model = changed(model, *((node.span, typical) for node in named), lines_before(model.text, first, lines))
    return EffectSite(model, describe_parameters(model)[typical], next(uses(model, typical)))


def without_self_assignments(model: Model) -> Model:
    """Remove lines such as `CL <- CL`, which remain when an effect with a line of its own is removed."""
    idle = [
        statement.span
        for statement in calculations(model)
        if isinstance(statement, Binary)
        and isinstance(statement.left, Name)
        and isinstance(statement.right, Name)
        and statement.left.name == statement.right.name
    ]
    return changed(model, *(removal(model.text, span) for span in idle))
