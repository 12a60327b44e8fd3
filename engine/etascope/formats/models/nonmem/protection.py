"""$ABBREVIATED PROTECT: logarithms, roots, powers and quotients that have a value for every argument."""

import math
from collections.abc import Collection
from enum import IntEnum

from etascope.formats.models.nonmem.terms import VARIABLE, ZERO, Leaf, Term, constant, make, walk

_SMALL, _HIGHEST_EXPONENT = constant(2.8e-103), constant(100)  # NONMEM's own limits.
_UNBOUNDED = {Leaf.STATE, Leaf.TIME, Leaf.ROW_TIME}


class _Sign(IntEnum):
    ANY = 0
    NOT_NEGATIVE = 1
    POSITIVE = 2


def _sign(root: Term, positive: Collection[str]) -> _Sign:
    known: dict[Term, _Sign] = {}
    for term in walk([root]):
        parts = [known[each] for each in term.arguments]
        match term.kind:
            case Leaf.NUMBER:
                value = float(term.text)
                sign = _Sign.POSITIVE if value > 0 else _Sign.NOT_NEGATIVE if value == 0 else _Sign.ANY
            case Leaf.PARAMETER | Leaf.COLUMN:
                sign = _Sign.POSITIVE if term.text in positive else _Sign.ANY
            case Leaf.STATE | "abs":
                sign = _Sign.NOT_NEGATIVE
            case "exp":
                sign = _Sign.POSITIVE
            case "+":
                sign = max(parts) if min(parts) else _Sign.ANY
            case "max":
                sign = max(parts)
            case "*" | "/" | "min":
                sign = min(parts)
            case "ifelse":
                sign = min(parts[1:])
            case "^" | "sqrt":
                sign = parts[0]
            case _:
                sign = parts[0] if term.kind == VARIABLE else _Sign.ANY
        known[term] = sign
    return known[root]


def protected(kind: str, arguments: tuple[Term, ...], positive: Collection[str]) -> Term:
    """The operation, with a guard where one can matter. So the text of most models stays as it was.

    `positive` names the parameters and data items that are above zero. Y must stay linear in the EPS.
    """
    first, last = arguments[0], arguments[-1]
    guarded = last if kind == "/" else first
    if kind not in ("exp", "log", "log10", "sqrt", "/", "^") or Leaf.EPS in guarded.leaves:
        return make(kind, *arguments)
    if kind == "exp":
        return make(kind, make("min", first, _HIGHEST_EXPONENT) if first.leaves & _UNBOUNDED else first)
    sign = _sign(guarded, positive)
    if sign is _Sign.POSITIVE:
        return make(kind, *arguments)
    if kind == "/":
        return make(kind, first, make("ifelse", make("<", make("abs", last), _SMALL), _SMALL, last))
    if kind != "^":
        return make(kind, make("max", first, ZERO if kind == "sqrt" else _SMALL))
    if sign is _Sign.NOT_NEGATIVE and last.value == 2:
        return make(kind, *arguments)
    # NM-TRAN writes a power as PEXP(E*PLOG(B)).
    power = make(kind, make("max", first, _SMALL), last)
    return power if _sign(last, positive) else make("min", power, constant(math.exp(100)))
