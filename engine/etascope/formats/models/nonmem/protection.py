"""$ABBREVIATED PROTECT: logarithms, roots, powers and quotients that have a value for every argument."""

import math
from collections.abc import Collection
from enum import IntEnum

from etascope.expressions.as_written import (
    build,
    rounded,
)
from etascope.expressions.graph import ZERO, Kind, Node, constant, ordered

_SMALL, _HIGHEST_EXPONENT = constant(2.8e-103), constant(100)  # NONMEM's own limits.
_UNBOUNDED = Kind.STATE | Kind.TIME | Kind.ROW_TIME


class _Sign(IntEnum):
    ANY = 0
    NOT_NEGATIVE = 1
    POSITIVE = 2


def _sign(root: Node, positive: Collection[str]) -> _Sign:
    known: dict[Node, _Sign] = {}
    for term in ordered([root]):
        parts = [known[each] for each in term.arguments]
        match term.operation:
            case "constant":
                value = term.value
                sign = _Sign.POSITIVE if value > 0 else _Sign.NOT_NEGATIVE if value == 0 else _Sign.ANY
            case "symbol" if term.uses(Kind.PARAMETER | Kind.COVARIATE):
                sign = _Sign.POSITIVE if term.name in positive else _Sign.ANY
            case "symbol" if term.uses(Kind.STATE):
                sign = _Sign.NOT_NEGATIVE
            case "abs":
                sign = _Sign.NOT_NEGATIVE
            case "exp":
                sign = _Sign.POSITIVE
            case "add":
                sign = max(parts) if min(parts) else _Sign.ANY
            case "max":
                sign = max(parts)
            case "multiply" | "divide" | "min":
                sign = min(parts)
            case "where":
                sign = min(parts[1:])
            case "power" | "sqrt" | "variable":
                sign = parts[0]
            case _:
                sign = _Sign.ANY
        known[term] = sign
    return known[root]


def protected(operation: str, arguments: tuple[Node, ...], positive: Collection[str]) -> Node:
    """The operation, guarded only where its argument could be out of range, to keep the text readable.

    `positive` names the parameters and data items that are above zero. An argument with an EPS is never
    guarded, since Y must stay linear in the EPS.
    """
    first, last = arguments[0], arguments[-1]
    guarded = last if operation == "divide" else first
    if operation not in ("exp", "log", "log10", "sqrt", "divide", "power") or guarded.uses(Kind.RESIDUAL):
        return build(operation, *arguments)
    if operation == "exp":
        return build(operation, build("min", first, _HIGHEST_EXPONENT) if first.uses(_UNBOUNDED) else first)
    sign = _sign(guarded, positive)
    if sign is _Sign.POSITIVE:
        return build(operation, *arguments)
    if operation == "divide":
        return build(
            operation, first, build("where", build("less", build("abs", last), _SMALL), _SMALL, last)
        )
    if operation != "power":
        return build(operation, build("max", first, ZERO if operation == "sqrt" else _SMALL))
    if sign is _Sign.NOT_NEGATIVE and last.value == 2:
        return build(operation, *arguments)
    # NM-TRAN writes a power as PEXP(E*PLOG(B)).
    power = build(operation, build("max", first, _SMALL), last)
    return power if _sign(last, positive) else build("min", power, constant(rounded(math.exp(100))))
