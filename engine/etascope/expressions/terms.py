"""An expression multiplied out into terms, so that those of two equations can be compared."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from etascope.expressions.graph import Kind, Node, apply, ordered, symbols

_MOST_TERMS = 256
_VARYING = Kind.STATE | Kind.PULSE


@dataclass(frozen=True)
class Term:
    """A number times powers of factors. A factor is taken to be positive."""

    number: float
    factors: frozenset[tuple[Node, int]] = frozenset()

    def __mul__(self, other: "Term") -> "Term":
        powers = Counter(dict(self.factors))
        powers.update(dict(other.factors))
        return Term(self.number * other.number, frozenset(each for each in powers.items() if each[1]))

    def __neg__(self) -> "Term":
        return Term(-self.number, self.factors)

    @property
    def inverse(self) -> "Term":
        return Term(1 / self.number, frozenset((node, -power) for node, power in self.factors))

    @cached_property
    def varying(self) -> frozenset[tuple[Node, int]]:
        """The factors that depend on an amount."""
        return frozenset(each for each in self.factors if each[0].uses(_VARYING))

    @cached_property
    def rates(self) -> frozenset[Node]:
        """The other factors that multiply, such as a clearance. Those that divide are mostly volumes."""
        return frozenset(node for node, power in self.factors - self.varying if power > 0)

    @cached_property
    def states(self) -> frozenset[str]:
        return frozenset(each.name for each in symbols([node for node, _ in self.varying], Kind.STATE))

    def cancels(self, other: "Term") -> bool:
        return self.factors == other.factors and math.isclose(self.number, -other.number)


def _whole(node: Node, terms: Sequence[Term] = ()) -> Term:
    """As one factor, with the sign that all its terms have."""
    return Term(-1.0 if terms and all(term.number < 0 for term in terms) else 1.0, frozenset({(node, 1)}))


def multiplied_out(roots: Sequence[Node]) -> Mapping[Node, list[Term]]:
    """The terms of every node under the roots."""
    found: dict[Node, list[Term]] = {}
    for node in ordered(roots):
        terms = _terms(node, [found[each] for each in node.arguments])
        # A difference of parameters is one rate. Apart, half of it would look like a flow the other way.
        is_difference = not node.uses(_VARYING) and len({term.number > 0 for term in terms}) > 1
        found[node] = [_whole(node, terms)] if is_difference or len(terms) > _MOST_TERMS else terms
    return found


def _terms(node: Node, parts: list[list[Term]]) -> list[Term]:
    match node.operation:
        case "constant" if math.isfinite(node.value):
            return [Term(node.value)] if node.value else []
        case "add":
            return parts[0] + parts[1]
        case "subtract":
            return parts[0] + [-term for term in parts[1]]
        case "negative":
            return [-term for term in parts[0]]
        case "multiply":
            if len(parts[0]) * len(parts[1]) > _MOST_TERMS:
                parts = [[_whole(each, terms)] for each, terms in zip(node.arguments, parts, strict=True)]
            return [first * second for first in parts[0] for second in parts[1]]
        case "divide" if len(parts[1]) == 1 or not node.arguments[0].is_constant or node.uses(_VARYING):
            # Otherwise it is a share, such as expit(x), and stays one factor.
            is_single = len(parts[1]) == 1 and parts[1][0].number
            divisor = (parts[1][0] if is_single else _whole(node.arguments[1], parts[1])).inverse
            return [term * divisor for term in parts[0]]
        case "where" if node.uses(_VARYING):
            then, otherwise = _whole(node.arguments[0]), _whole(apply("equal", node.arguments[0], 0))
            always = [term for term in parts[1] if term in parts[2]]
            sometimes = [(then, term) for term in parts[1]] + [(otherwise, term) for term in parts[2]]
            return always + [test * term for test, term in sometimes if term not in always]
    return [_whole(node)]
