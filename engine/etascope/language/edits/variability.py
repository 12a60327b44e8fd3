"""Edits of the text that add, remove, size and correlate random effects."""

import math
import re
from collections.abc import Callable, Sequence

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.language.meaning.individual import (
    EffectSite,
    effect_titles,
    individual,
    without_self_assignments,
)
from etascope.language.meaning.parameters import (
    Distribution,
    Scale,
    describe_effects,
    describe_parameters,
    scale_at,
    whole_sum,
)
from etascope.language.model import EffectBlock, Model
from etascope.language.reading.reader import parse_model
from etascope.language.syntax.tree import Binary, Call, Name, Syntax, Unary
from etascope.language.text import (
    Change,
    NameUse,
    changed,
    declare,
    lines_before,
    removal,
    source,
    splice,
    unused_name,
    uses,
)

DEFAULT_VARIANCE = 0.09
_ON_SCALE = {Scale.LOG: Distribution.LOG_NORMAL, Scale.LOGIT: Distribution.LOGIT_NORMAL}

_Variance = Callable[[str], float]
_Correlation = Callable[[str, str], float]


def set_variance(model: Model, effect: str, variance: float) -> str:
    """The text with one variance changed. Correlations stay as they were."""
    effect = model.same_as.get(effect, effect)
    if variance < 0:
        raise EtascopeError("Variability cannot be negative.")
    return _resized(
        model,
        model.effects[effect],
        lambda name: variance if name == effect else model.variance(name),
        model.correlation,
    )


def set_correlation(model: Model, first: str, second: str, value: float) -> str:
    """The model text with one correlation changed.

    The matrix need not be positive definite, since the user changes its entries one at a time.
    """
    if not -1 <= value <= 1:
        raise EtascopeError("A correlation must lie between -1 and 1.")
    if model.effects[first] is model.effects[second]:
        first, second = (model.same_as.get(name, name) for name in (first, second))
    blocks = [block for block in model.blocks if first in block.names or second in block.names]
    if blocks[0].level != blocks[-1].level:
        raise EtascopeError("Random effects of different levels cannot be correlated.")

    def correlation(row: str, column: str) -> float:
        return value if {row, column} == {first, second} else model.correlation(row, column)

    if len(blocks) == 1:
        return _resized(model, blocks[0], model.variance, correlation)
    names = [name for block in blocks for name in block.names]
    return _redeclared(model, blocks, names, model.variance, correlation) if value else model.text


def _triangle(
    names: Sequence[str], forms: frozenset[str], variance: _Variance, correlation: _Correlation
) -> list[float]:
    """A block's lower triangle, row by row, in the form that the text uses: sd(), cor() or covariances."""

    def entry(row: str, column: str) -> float:
        if row == column:
            return math.sqrt(variance(row)) if "sd" in forms else variance(row)
        return correlation(row, column) * (
            1 if "cor" in forms else math.sqrt(variance(row) * variance(column))
        )

    return [entry(row, column) for index, row in enumerate(names) for column in names[: index + 1]]


def _resized(model: Model, block: EffectBlock, variance: _Variance, correlation: _Correlation) -> str:
    old = _triangle(block.names, block.forms, model.variance, model.correlation)
    new = _triangle(block.names, block.forms, variance, correlation)
    # With a variance of zero, the covariance is zero too and the correlation would be lost.
    forgets = len(new) > 1 and "cor" not in block.forms and not all(map(variance, block.names))
    if "chol" in block.forms or forgets or not all(map(math.isfinite, new)):
        return _redeclared(model, [block], block.names, variance, correlation)
    entries = zip(block.entries, old, new, strict=True)
    return splice(
        model.text,
        [(entry.span, format_number(after, 10)) for entry, before, after in entries if after != before],
    )


def _redeclared(
    model: Model,
    blocks: Sequence[EffectBlock],
    names: Sequence[str],
    variance: _Variance,
    correlation: _Correlation,
) -> str:
    """Replace the blocks' declarations by one, written as variances and correlations with cor()."""
    statements = [statement for block in blocks for statement in block.statements]
    tied = [block for block in blocks if block.repeats or block.names[0] in model.same_as.values()]
    is_copy_removed = not names and blocks[0].repeats
    if tied and tuple(names) != tied[0].names and not is_copy_removed:
        raise EtascopeError(
            f"same() ties {tied[0].names[0]} to other random effects. Change them in the model text."
        )
    entries = _triangle(names, frozenset({"cor"}), variance, correlation)
    pairs = [(row, column) for index, row in enumerate(names) for column in names[: index + 1]]
    is_all_fixed = all(block.fixed for block in blocks)
    texts = [format_number(entry if math.isfinite(entry) else 0, 10) for entry in entries]
    for index, (row, column) in enumerate(pairs):
        block = model.effects[row]
        if not is_all_fixed and column in block.names and block.is_held(row, column):
            texts[index] = f"fixed({texts[index]})"
    written = f"cor({', '.join(texts)})" if len(names) > 1 else ", ".join(texts)
    written = f"fixed({written})" if is_all_fixed else written
    line = f"{' + '.join(names)} ~ {written}" + (f" | {blocks[0].level}" if blocks[0].level else "")
    old = "\n".join(source(model, statement) for statement in statements)
    remarks = [
        label or comment.strip()
        for label, comment in re.findall(r"label\s*\(\s*\"([^\"\n]*)\"|#([^\n]*)", old)
    ]
    changes = [removal(model.text, statement) for statement in statements[bool(names) :]]
    if names:
        _, above = lines_before(model.text, statements[0], [f"# {remark}" for remark in remarks])
        changes.append((statements[0], above + line))
    return splice(model.text, changes)


def add_effect(
    model: Model, parameter: str, distribution: Distribution | None = None, level: str = ""
) -> str:
    """The model text with a new random effect on a parameter.

    By default, it has the same distribution as the parameter's other random effects.
    """
    found = individual(model, parameter, in_place=True)
    model, view = found.model, found.view
    siblings = [
        each.distribution
        for each in describe_effects(model).values()
        if view.variable and each.variable == view.variable
    ]
    if distribution is None:
        natural = Distribution.LOGIT_NORMAL if view.scale is Scale.LOGIT else Distribution.LOG_NORMAL
        distribution = next(
            (each for each in siblings if each is not Distribution.OTHER),
            natural if view.value else Distribution.NORMAL,
        )
    stem = view.variable or view.name
    effect = unused_name(model, f"{level.lower()}.{stem}" if level else f"eta.{stem}")
    variance = DEFAULT_VARIANCE
    if distribution is Distribution.NORMAL and view.value:
        variance *= view.value**2  # On the natural scale, this gives the same CV.
    line = f"{effect} ~ {format_number(variance, 4)}" + (f" | {level}" if level else "")
    structural = [
        model.parameters[name].statement
        for name, each in describe_parameters(model).items()
        if not each.output
    ]
    after = model.blocks[-1].statements[-1] if model.blocks else structural[-1] if structural else None
    return splice(model.text, [declare(model, [line], after), _attachment(found, [effect], distribution)])


def _attachment(found: EffectSite, effects: Sequence[str], distribution: Distribution) -> Change:
    """The change to the text that puts these random effects on the parameter, with this distribution."""
    model, view, use = found.model, found.view, found.use
    added, scale, (whole, around) = " + ".join(effects), scale_at(use), whole_sum(use)
    is_own_scale = _ON_SCALE.get(view.scale) is distribution
    if distribution is Distribution.LOGIT_NORMAL and not is_own_scale and not 0 < view.value < 1:
        raise EtascopeError(
            f"{view.title} is {format_number(view.value, 4)}. A logit-normal value lies between 0 and 1."
        )
    is_part = bool(view.variable) and _is_summand(found, use[0] if scale is Scale.LINEAR else around)
    if is_own_scale and scale is view.scale and not is_part:
        return whole.span, f"{source(model, whole)} + {added}"
    if scale is Scale.LINEAR and view.scale is not Scale.LINEAR and not view.variable:
        return use[0].span, f"{view.name} + {added}"
    core = use[0] if scale is Scale.LINEAR else around
    # In a + b * CRCL, 10^x or 1 / (1 + exp(-x)), the individual parameter is the whole right side.
    if (is_part and distribution is not Distribution.NORMAL) or (view.variable and scale is not view.scale):
        core = found.statement.right
    parent = use[1][0 if core is use[0] else use[1].index(core) + 1]
    text, operator = source(model, core), parent.operator if isinstance(parent, Binary) else "("
    if distribution is Distribution.LOGIT_NORMAL:
        if isinstance(parent, Call) and parent.function == "logit":
            return parent.span, f"{source(model, parent)} + {added}"
        return core.span, f"expit(logit({text}) + {added})"
    if distribution is Distribution.NORMAL:
        return core.span, f"{text} + {added}" if operator in ("<-", "~", "+") else f"({text} + {added})"
    is_sum = isinstance(core, Binary) and core.operator in ("+", "-")
    scaled = f"({text}) * exp({added})" if is_sum else f"{text} * exp({added})"
    return core.span, scaled if operator in ("<-", "~", "+", "*") else f"({scaled})"


def _is_summand(found: EffectSite, core: Syntax) -> bool:
    """Whether `core` is one term of a sum in its statement, apart from added random effects."""
    ancestors = found.use[1]
    above = ancestors if core is found.use[0] else ancestors[ancestors.index(core) + 1 :]
    return any(
        isinstance(each, Binary)
        and each.operator in ("+", "-")
        and not (isinstance(each.right, Name) and each.right.name in found.model.effects)
        for each in above
    )


def _detached(model: Model, effect: str) -> Model:
    while use := next(uses(model, effect), None):
        model = changed(model, _detachment(model, use))
    return model


def _other_side(parent: Binary, node: Syntax) -> Syntax:
    return parent.right if parent.left is node else parent.left


def _detachment(model: Model, use: NameUse) -> Change:
    """The change to the text that takes one use of a random effect out of its expression."""
    name, (parent, above, *_) = use
    if isinstance(parent, Binary) and (
        parent.operator == "+" or (parent.operator == "-" and parent.right is name)
    ):
        rest = _other_side(parent, name)
        match above:
            case Call(function="expit", arguments=(Binary(left=Call(function="logit", arguments=(inner,))),)):
                if parent.right is name and isinstance(inner, (Name, Call)):
                    return above.span, source(model, inner)
        bare = isinstance(above, Unary) and above.operator == "(" and isinstance(rest, (Name, Call))
        return above.span if bare else parent.span, source(model, rest)
    if (
        isinstance(parent, Call)
        and parent.function == "exp"
        and isinstance(above, Binary)
        and above.operator == "*"
    ):
        return above.span, source(model, _other_side(above, parent))
    return name.span, "0"


def remove_effect(model: Model, effect: str) -> str:
    model = without_self_assignments(_detached(model, effect))
    block = model.effects[effect]
    return _redeclared(
        model, [block], [name for name in block.names if name != effect], model.variance, model.correlation
    )


def set_distribution(model: Model, effect: str, distribution: Distribution) -> str:
    """The text with another distribution for the parameter that this effect acts on.

    The relative spread stays about the same: a normal effect's SD is in the parameter's own unit.
    """
    effects = describe_effects(model)
    old = effects[effect]
    owner = {title: name for name, title in effect_titles(model).items()}.get(old.variable)
    if owner is None:
        raise EtascopeError(f"{effect} does not act on one parameter alone. Change it in the model text.")
    names = [name for name, view in effects.items() if view.variable == old.variable]
    for name in names:
        model = _detached(model, name)
    found = individual(without_self_assignments(model), owner)
    model, typical = changed(found.model, _attachment(found, names, distribution)), found.view.value
    power = 2 * ((distribution is Distribution.NORMAL) - (old.distribution is Distribution.NORMAL))
    for name in names if power and typical else []:
        model = parse_model(set_variance(model, name, model.variance(name) * typical**power))
    return model.text
