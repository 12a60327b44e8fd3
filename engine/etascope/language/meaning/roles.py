"""Finds the quantities that cannot be negative, from their roles in the equations and not from their names.

A compartment holds drug if it is dosed, or if drug flows into it. The divisor of an amount is a volume. A
term that is written as a loss from a compartment must not become a gain. An effect, a slope, a change from
baseline or a logarithm has none of these roles, and may have either sign.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from etascope.expressions.graph import (
    INPUTS,
    ONE,
    ZERO,
    Kind,
    Node,
    apply,
    constant,
    ordered,
    substitute,
    symbol,
    symbols,
)
from etascope.expressions.terms import Term
from etascope.language.model import Model
from etascope.language.reading.rereading import assigned_names, calculations, with_variables

_MOST_TERMS = 64
_VARYING = Kind.STATE | Kind.PULSE
_PRODUCTS = ("multiply", "divide", "negative")


@dataclass(frozen=True)
class Role:
    """An expression that must not fall below zero."""

    title: str  # Such as "the volume of central".
    value: Node
    factors: tuple[tuple[str, Node], ...] = ()  # The named variables that could make it negative.


def roles(model: Model, dosed: Collection[str]) -> list[Role]:
    """The quantities that must not be negative but could be, when these compartments are dosed."""
    found = list(_RoleFinder(model, dosed).roles())
    assigned = {name for statement in calculations(model) for name in assigned_names(statement)}
    negative = {
        name: node
        for name, node in model.variables.items()
        if name in assigned and (node.value < 0 or (node.operation == "negative" and not node.uses(~INPUTS)))
    }
    if negative:
        # The minus of `cl <- -3` is folded into the equations, where it makes a loss look like an input. So
        # read them again with a symbol in place of each such value.
        stand_ins = {name: symbol(Kind.PARAMETER, f"<{name}>") for name in negative}
        numbers = {stand_ins[name]: node for name, node in negative.items()}
        for role in _RoleFinder(with_variables(model, stand_ins), dosed).roles():
            value, *factors = substitute([role.value, *(node for _, node in role.factors)], numbers)
            names = (name for name, _ in role.factors)
            if value is not role.value:
                found.insert(0, replace(role, value=value, factors=tuple(zip(names, factors, strict=True))))
    certain = _never_negative([role.value for role in found])
    distinct: dict[Node, Role] = {}
    for role in found:
        if role.value not in certain:
            distinct.setdefault(role.value, role)
    return list(distinct.values())


def _never_negative(roots: Sequence[Node]) -> set[Node]:
    """The subexpressions that cannot be negative whatever their inputs, such as exp(x)."""
    certain: set[Node] = set()
    for node in ordered(roots):
        known = [argument in certain for argument in node.arguments]
        if (
            node.value >= 0
            or node.operation in ("exp", "square", "sqrt", "abs", "as_number")
            or (node.operation in ("add", "multiply", "divide", "min") and all(known))
            or (node.operation == "max" and any(known))
            or (node.operation == "power" and known[0])
            or (node.operation == "where" and all(known[1:]))
        ):
            certain.add(node)
    return certain


def _as_factor(node: Node) -> Term:
    return Term(1.0, frozenset({(node, 1)}))


def _as_written(roots: Sequence[Node], named: Collection[Node]) -> dict[Node, list[Term]]:
    """Each node multiplied out into terms that add up to it, with the signs that the text gives them."""
    found: dict[Node, list[Term]] = {}
    for node in ordered(roots):
        terms = _terms(node, [found[each] for each in node.arguments])
        signs = {term.number > 0 for term in terms}
        # A computed rate, such as a - b * AGE, is kept as one factor. Its terms are not separate flows.
        is_one_value = not node.uses(_VARYING) and (
            len(signs) > 1 or (node in named and (len(terms) > 1 or False in signs))
        )
        found[node] = [_as_factor(node)] if is_one_value or len(terms) > _MOST_TERMS else terms
    return found


def _terms(node: Node, parts: list[list[Term]]) -> list[Term]:
    match node.operation:
        case "constant":
            return [Term(node.value)] if node.value and math.isfinite(node.value) else []
        case "add":
            return parts[0] + parts[1]
        case "subtract":
            return parts[0] + [-term for term in parts[1]]
        case "negative":
            return [-term for term in parts[0]]
        case "multiply":
            # In k * A * (1 + effect), the effect scales one flow. It is not a second flow.
            is_modulated = all(each.uses(_VARYING) for each in node.arguments)
            first, second = (
                [_as_factor(each)] if is_modulated and len(terms) > 1 else terms
                for each, terms in zip(node.arguments, parts, strict=True)
            )
            return [one * other for one in first for other in second]
        case "divide":
            divisor = (
                parts[1][0] if len(parts[1]) == 1 and parts[1][0].number else _as_factor(node.arguments[1])
            )
            return [term * divisor.inverse for term in parts[0]]
        case "where" if node.uses(_VARYING) and not node.arguments[0].uses(_VARYING):
            test = node.arguments[0]
            then, otherwise = (_as_factor(apply("as_number", each)) for each in (test, apply("not", test)))
            return [then * term for term in parts[1]] + [otherwise * term for term in parts[2]]
    return [_as_factor(node)]


def _constants(term: Term) -> list[tuple[Node, int]]:
    """The factors that depend only on parameters, covariates, random effects and time, with their powers."""
    return [(node, power) for node, power in term.factors if not node.uses(~(INPUTS | Kind.TIME))]


def _divisors(term: Term) -> list[Node]:
    return [node for node, power in _constants(term) if power < 0]


def _product(factors: Iterable[Node]) -> Node:
    """An expression with the sign of the factors' product. Factors that cannot be negative are left out."""
    listed = list(factors)
    certain = _never_negative(listed)
    return math.prod((each for each in listed if each not in certain), start=ONE)


def _coefficient(terms: Sequence[Term]) -> Node:
    """An expression with the sign of the amounts' coefficient, for terms that are all gains or losses."""
    if len(terms) == 1:
        return _product(node for node, power in _constants(terms[0]) if power % 2)
    products = (
        math.prod((node**power for node, power in _constants(term)), start=constant(abs(term.number)))
        for term in terms
    )
    return sum(products, start=ZERO)


def _by_amounts(terms: Iterable[Term]) -> Iterable[list[Term]]:
    """The terms in groups that depend on the amounts in the same way."""
    groups = defaultdict(list)
    for term in terms:
        groups[term.varying].append(term)
    return groups.values()


def _sole_amount(term: Term) -> Node | None:
    """The compartment's amount, if the term is proportional to it and depends on no other."""
    if len(term.varying) != 1:
        return None
    ((node, power),) = term.varying
    return node if power == 1 and node.is_a(Kind.STATE) else None


def _feeds(loss: Term, gain: Term) -> bool:
    """Whether what one compartment gains is what another loses, or a share of it."""
    is_share = loss.varying == gain.varying and loss.varying < loss.factors <= gain.factors
    return bool(loss.states) and (is_share or loss.cancels(gain))


class _RoleFinder:
    """Splits a model's derivatives into gains and losses, and finds the roles in them."""

    def __init__(self, model: Model, dosed: Collection[str]) -> None:
        self._model, self._dosed = model, dosed
        self._compartments = {each.name: each for each in model.compartments}
        self._roots = [each.derivative for each in model.compartments]
        self._roots += [each.prediction for each in model.outputs]
        # If two names have one value, as after `CL <- TVCL`, keep the later: it is the individual parameter.
        self._names: Mapping[Node, str] = {
            node: name for name, node in model.variables.items() if not node.is_constant
        }
        self._terms = _as_written(self._roots, self._names)
        terms = {each.name: self._terms[each.derivative] for each in model.compartments}
        self._losses = {name: [term for term in own if term.number < 0] for name, own in terms.items()}
        self._gains = {name: [term for term in own if term.number > 0] for name, own in terms.items()}
        self._drug = self._holding_drug(dosed)

    def _holding_drug(self, dosed: Collection[str]) -> list[str]:
        reached = [name for name, gains in self._gains.items() if name in dosed or _has_transit(gains)]
        for source in reached:  # The list grows as the drug is followed.
            reached += [name for name in self._gains if name not in reached and self._flow(source, name)]
        return reached

    def _flow(self, source: str, target: str) -> list[Term]:
        losses = [loss for loss in self._losses[source] if source in loss.states]
        return [gain for gain in self._gains[target] if any(_feeds(loss, gain) for loss in losses)]

    def roles(self) -> Iterator[Role]:
        volumes = list(self._volumes())
        yield from (self._role(f"the volume of {name}", volume, site) for name, volume, site in volumes)
        for name, compartment in self._compartments.items():
            if name in self._drug:
                yield from self._drug_roles(name)
            elif name in (each[0] for each in volumes) or any(
                name not in gain.states for gain in self._gains[name]
            ):
                losses = [loss for loss in self._losses[name] if _sole_amount(loss) is compartment.amount]
                yield self._role(f"the loss from {name}", _coefficient(losses), compartment.derivative)
        yield from self._half_maximal_levels()
        yield from self._volumes_in_closed_form()

    def _role(self, title: str, value: Node, site: Node) -> Role:
        """The role, with the names that could make it negative.

        `site` is an expression with it as a factor.
        """
        inputs, found, pending = set(symbols([value], INPUTS)), {}, [(site, False)]
        for node, is_inside_name in pending:
            is_named = node in self._names and not node.uses(~(INPUTS | Kind.TIME))
            if is_named and inputs.intersection(symbols([node], INPUTS)):
                found[self._names[node]] = node
            # Look inside the equation's own sums, which add flows, but not inside a parameter's sums, which
            # may hold a slope of either sign.
            is_inside_name |= is_named
            adds_flows = node.operation in ("add", "subtract", "where") and not is_inside_name
            if node.uses(_VARYING) or node.operation in _PRODUCTS or adds_flows:
                parts = [(each, is_inside_name) for each in node.arguments]
                pending += [part for part in parts if part not in pending]
        return Role(title, value, tuple(found.items()))

    def _volumes(self) -> Iterator[tuple[str, Node, Node]]:
        """For each volume: its compartment, the volume, and the expression that first divides the amount."""
        divided: set[Node] = set()
        for node in ordered(self._roots):
            terms = self._terms[node]
            if any(each in divided for each in node.arguments):
                divided.add(node)
            elif node.operation in ("divide", "multiply") and len(terms) == 1:
                amount, divisor = _sole_amount(terms[0]), node.arguments[1]
                if amount is None or (node.operation == "multiply" and not self._is_output(node)):
                    continue
                volume = divisor if node.operation == "divide" else _product(_divisors(terms[0]))
                divided.add(node)
                # A response divided by its own baseline is a ratio, not a concentration. The baseline may be
                # negative.
                is_ratio = amount.name not in self._drug and volume in ordered(
                    [self._compartments[amount.name].initial]
                )
                if not is_ratio and not volume.uses(~(INPUTS | Kind.TIME)):
                    yield amount.name, volume, node

    def _is_output(self, node: Node) -> bool:
        return any(node is each.prediction for each in self._model.outputs)

    def _drug_roles(self, name: str) -> Iterator[Role]:
        compartment = self._compartments[name]
        flows = {target: self._flow(name, target) for target in self._drug if target != name}
        for target, gains in flows.items():
            for group in _by_amounts(gains):
                site = self._compartments[target].derivative
                yield self._role(f"the flow from {name} to {target}", _coefficient(group), site)
        passed_on = [gain for gains in flows.values() for gain in gains]
        # A term that is proportional to another amount may be an effect, whose slope has either sign.
        losses = [
            loss
            for loss in self._losses[name]
            if {node.name for node, _ in loss.varying if node.is_a(Kind.STATE)} == {name}
        ]
        for group in _by_amounts(loss for loss in losses if not any(map(loss.cancels, passed_on))):
            yield self._role(f"the elimination from {name}", _coefficient(group), compartment.derivative)
        for factor in {node for loss in losses for node, power in loss.varying if power == 1}:
            if Term(1.0) in self._terms[factor] and not factor.uses(Kind.HISTORY | Kind.PULSE):
                yield Role(f"the factor by which an effect changes the loss from {name}", factor)
        yield self._role(f"the initial amount in {name}", compartment.initial, compartment.initial)
        # An amount can become negative only through a loss or a negative input that continues when the
        # compartment is empty.
        inputs = [gain for gain in self._gains[name] if not gain.varying and name in self._dosed]
        if any(not loss.varying for loss in self._losses[name]) or any(
            _coefficient([gain]) is not ONE for gain in inputs
        ):
            yield Role(f"the amount in {name}", compartment.amount)

    def _half_maximal_levels(self) -> Iterator[Role]:
        """The K of x / (K + C) and x / (1 + C / K), such as Km or EC50. A negative one divides by zero."""
        for node in ordered(self._roots):
            terms = self._terms[node.arguments[1]] if node.operation == "divide" else []
            if len(terms) != 2 or any(term.number < 0 for term in terms):
                continue
            level, varying = sorted(terms, key=lambda term: bool(term.varying))
            amount = _sole_amount(varying)
            if amount is None or level.varying:
                continue
            if amount.name in self._drug or self._compartments[amount.name].initial is ZERO:
                value = _product([*(each for each, _ in _constants(level)), *_divisors(varying)])
                yield self._role(f"the level of {amount.name} at half the maximum", value, node.arguments[1])

    def _volumes_in_closed_form(self) -> Iterator[Role]:
        """An output such as DOSE / V * exp(-k * t) has a volume, but no compartment."""
        for output in self._model.outputs:
            node, terms = output.prediction, self._terms[output.prediction]
            decays = any(each.operation == "exp" and each.uses(Kind.TIME) for each in ordered([node]))
            if decays and len(terms) == 1 and not node.uses(Kind.STATE):
                for divisor in _divisors(terms[0]):
                    if divisor in self._names and divisor.operation != "subtract":
                        yield self._role(f"the volume in {output.name}", divisor, divisor)


def _has_transit(gains: Iterable[Term]) -> bool:
    return any(node.operation == "transit_input" for gain in gains for node, _ in gain.varying)
