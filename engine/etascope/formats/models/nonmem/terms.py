"""Expressions in terms of the model's inputs, and how the model language writes them."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np


class Leaf(Enum):
    NUMBER = auto()
    PARAMETER = auto()  # A THETA, an ETA or a residual SD.
    COLUMN = auto()
    STATE = auto()
    TIME = auto()
    ROW_TIME = auto()  # TIME in $PK or $DES, which moves only from row to row.
    AMOUNT = auto()
    EPS = auto()
    UNSET = auto()  # A variable that no branch has assigned.
    REFUSED = auto()  # The text is the cause, should a prediction need it.


ROW_ID, ROW_AMOUNT = (
    "ID_",
    "AMT_",
)  # Like ROW_TIME: covariates that repeat these items, for code that reads them.
VARIABLE = "="  # Names its one argument.
# How tightly each binds, and what it does.
OPERATORS: dict[str, tuple[int, Callable[..., Any]]] = {
    "||": (1, np.logical_or),
    "&&": (2, np.logical_and),
    "!": (3, np.logical_not),
    "==": (4, operator.eq),
    "!=": (4, operator.ne),
    "<": (4, operator.lt),
    "<=": (4, operator.le),
    ">": (4, operator.gt),
    ">=": (4, operator.ge),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, np.divide),
    "negative": (7, operator.neg),
    "^": (8, np.power),
}
_COMPARISON, _SUM, _POWER = (OPERATORS[sign][0] for sign in ("==", "+", "^"))


@dataclass(frozen=True, eq=False)
class Term:
    kind: Leaf | str  # An operator or a function, if it is no leaf.
    arguments: tuple["Term", ...] = ()
    text: str = ""
    line: int = 0

    @cached_property
    def leaves(self) -> frozenset[Leaf]:
        if isinstance(self.kind, Leaf):
            return frozenset([self.kind])
        return frozenset().union(*(each.leaves for each in self.arguments))

    @cached_property
    def key(self) -> bytes:
        """The same for the same expression, whatever variables it goes through."""
        if self.kind == VARIABLE:
            return self.arguments[0].key
        own = f"{self.kind} {self.text} ".encode()
        return blake2b(own + b"".join(each.key for each in self.arguments)).digest()

    @property
    def value(self) -> float | None:
        return float(self.text) if self.kind is Leaf.NUMBER else None

    @property
    def bare(self) -> "Term":
        return self.arguments[0].bare if self.kind == VARIABLE else self


def numeral(value: float) -> str:
    return f"{value:.15g}".replace("inf", "Inf")


def constant(value: float) -> Term:
    return Term(Leaf.NUMBER, text=numeral(value))


ZERO, ONE = constant(0), constant(1)


def make(kind: str, *arguments: Term) -> Term:
    """An operation, with what zeros, ones and decided tests make of it."""
    values = [each.value for each in arguments]
    first, last = arguments[0], arguments[-1]
    if kind in OPERATORS and None not in values:
        with np.errstate(all="ignore"):
            result = float(OPERATORS[kind][1](*values))
        if math.isfinite(result) and (OPERATORS[kind][0] <= _COMPARISON or result == round(result, 6)):
            return constant(result + 0.0)
    if kind == "ifelse" and last.bare.kind == kind and _are_opposite(first, last.bare.arguments[0]):
        return make(kind, first, arguments[1], last.bare.arguments[1])
    if kind == "ifelse" and (values[0] is not None or arguments[1].key == last.key):
        return last if values[0] == 0 else arguments[1]
    if (kind in ("*", "&&") and 0 in values) or (kind == "/" and values[0] == 0):
        return ZERO
    if kind == "||" and 1 in values:
        return ONE
    neutral = {"+": 0, "-": 0, "||": 0, "*": 1, "/": 1, "^": 1, "&&": 1}.get(kind, math.nan)
    if values[-1] == neutral:
        return first
    if values[0] == neutral and kind not in ("/", "^"):
        return make("negative", last) if kind == "-" else last
    return Term(kind, arguments)


def _are_opposite(test: Term, other: Term) -> bool:
    same_sides = [each.key for each in test.arguments] == [each.key for each in other.arguments]
    return same_sides and {test.kind, other.kind} in ({"==", "!="}, {"<", ">="}, {">", "<="})


def walk(roots: Iterable[Term]) -> list[Term]:
    """Every term once, after its arguments."""
    seen: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in seen:
            for argument in term.arguments:
                visit(argument)
            seen[term] = None

    for root in roots:
        visit(root)
    return list(seen)


def write(term: Term, names: Mapping[Term, str], binding: int = 0) -> str:
    if term in names:
        return names[term]
    if isinstance(term.kind, Leaf):
        return f"({term.text})" if term.text.startswith("-") and binding > _SUM else term.text
    if term.kind == VARIABLE:
        return write(term.arguments[0], names, binding)
    if term.kind not in OPERATORS:
        return f"{term.kind}({', '.join(write(each, names) for each in term.arguments)})"
    own = OPERATORS[term.kind][0]
    right = write(term.arguments[-1], names, _POWER + 1 if term.kind == "!" else own + 1)
    if len(term.arguments) == 1:
        text = ("!" if term.kind == "!" else "-") + right
    else:
        left = write(term.arguments[0], names, own + 1 if own in (_COMPARISON, _POWER) else own)
        text = f"{left}^{right}" if term.kind == "^" else f"{left} {term.kind} {right}"
    return f"({text})" if own < binding else text
