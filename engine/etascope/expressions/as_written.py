"""Builds the expression graph as its author wrote it, to translate another program's model into text.

`graph.apply` prepares for solving: it would turn LOG(2) into 0.693… and forget every variable's name. Here
variables stay, and an operation may be any of the model language's functions. Such a graph is only analysed
and written; the text is then read like any other model.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from etascope.expressions.graph import ONE, ZERO, Kind, Node, constant, intern, symbol, without_identity
from etascope.expressions.operations import OPERATIONS, TRUTH_VALUED
from etascope.expressions.writing import INFIX

OPERATION_OF_SIGN = {sign: operation for operation, (sign, _) in INFIX.items()} | {"^": "power"}
# The operations that are written with a sign, as numpy functions.
OPERATORS: dict[str, Callable[..., Any]] = {"greater": np.greater, "greater_equal": np.greater_equal}
OPERATORS |= {name: OPERATIONS[name] for name in (*INFIX, "power", "negative", "not") if name in OPERATIONS}
_TESTS = TRUTH_VALUED | {"greater", "greater_equal"}
_OPPOSITES = ({"equal", "not_equal"}, {"less", "greater_equal"}, {"greater", "less_equal"})


def rounded(value: float) -> float:
    """To 15 digits, so that 0.1 * 3 is written as 0.3."""
    return float(f"{value:.15g}")


def variable(name: str, value: Node, line: int = 0) -> Node:
    """One assignment. Unlike other nodes, two of them are never one object."""
    return Node("variable", (value,), value.depends, name=name, detail=str(line))


def symbol_on_line(kind: Kind, name: str, line: int) -> Node:
    """A symbol that an error message may have to point to."""
    return symbol(kind, name, str(line))


def line_of(node: Node) -> int:
    """The source line of a variable or of a `symbol_on_line`. Other nodes have 0."""
    return int(node.detail or 0)


def is_variable(node: Node) -> bool:
    return node.operation == "variable"


def definition(node: Node) -> Node:
    """The expression that a variable stands for, through any chain of A = B. Other nodes are their own."""
    while is_variable(node):
        node = node.arguments[0]
    return node


def is_same(first: Node, second: Node) -> bool:
    """Whether both are one expression, once their variables are written out."""
    pending, compared = [(first, second)], set()
    while pending:
        one, other = map(definition, pending.pop())
        if one is other or (one, other) in compared:
            continue
        compared.add((one, other))
        if one.is_constant or _outline(one) != _outline(other):
            return False
        pending += zip(one.arguments, other.arguments, strict=True)
    return True


def _outline(node: Node) -> tuple[str, str, int, int]:
    return node.operation, node.name, node.depends, len(node.arguments)


def build(operation: str, *arguments: Node) -> Node:
    """An operation, simplified only where that makes it easier to read."""
    first, last = arguments[0], arguments[-1]
    if operation in OPERATORS and all(each.is_constant for each in arguments):
        with np.errstate(all="ignore"):
            result = float(OPERATORS[operation](*(each.value for each in arguments)))
        if math.isfinite(result) and result == round(result, 6):  # So 1/3 stays a quotient.
            return constant(rounded(result))
    if operation in ("and", "or"):
        decisive, neutral = (ZERO, ONE) if operation == "and" else (ONE, ZERO)
        if decisive in arguments:
            return decisive
        other = first if last is neutral else last
        if neutral in arguments and other.operation in _TESTS:
            return other
    if operation == "where":
        inner = definition(last)
        if inner.operation == "where" and _are_opposite(first, inner.arguments[0]):
            return build("where", first, arguments[1], inner.arguments[1])
        if not first.is_constant and is_same(arguments[1], last):
            return arguments[1]
    return without_identity(operation, arguments) or intern(operation, arguments)


def _are_opposite(test: Node, other: Node) -> bool:
    return {test.operation, other.operation} in _OPPOSITES and all(
        map(is_same, test.arguments, other.arguments)
    )
