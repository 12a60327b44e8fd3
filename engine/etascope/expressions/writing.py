"""The expression graph as model text. What is written here means the same to Etascope, R and rxode2."""

import math
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from etascope.expressions.graph import Node, ordered


class Precedence(IntEnum):
    """How tightly an expression holds together, loosest first."""

    LOGIC = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    ATOM = auto()


class Text(NamedTuple):
    text: str
    precedence: Precedence = Precedence.ATOM

    def within(self, precedence: int) -> str:
        """In parentheses, if it holds together less tightly than this."""
        return self.text if self.precedence >= precedence else f"({self.text})"


INFIX = {
    "add": ("+", Precedence.SUM),
    "subtract": ("-", Precedence.SUM),
    "multiply": ("*", Precedence.PRODUCT),
    "divide": ("/", Precedence.PRODUCT),
    "less": ("<", Precedence.COMPARISON),
    "less_equal": ("<=", Precedence.COMPARISON),
    "greater": (">", Precedence.COMPARISON),
    "greater_equal": (">=", Precedence.COMPARISON),
    "equal": ("==", Precedence.COMPARISON),
    "not_equal": ("!=", Precedence.COMPARISON),
    "and": ("&&", Precedence.LOGIC),
    "or": ("||", Precedence.LOGIC),
}


def numeral(value: float) -> str:
    """The shortest text that reads back as the same number."""
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    return repr(float(value)).removesuffix(".0")


def call(function: str, arguments: Iterable[str]) -> str:
    return f"{function}({', '.join(arguments)})"


def write_node(node: Node, parts: Sequence[Text]) -> Text:
    """One node, given the text of its arguments."""
    match node.operation:
        case "constant":
            return Text(numeral(node.value), Precedence.SIGN if node.value < 0 else Precedence.ATOM)
        case "symbol":
            return Text(node.name)
        case "as_number" | "variable":
            return parts[0]
        case "negative":
            return Text(f"-{parts[0].within(Precedence.ATOM)}", Precedence.SIGN)
        case "not":
            return Text(f"!({parts[0].text})", Precedence.LOGIC)
        case "square":
            return Text(f"{parts[0].within(Precedence.ATOM)}^2", Precedence.POWER)
        case "power":
            return Text("^".join(part.within(Precedence.ATOM) for part in parts), Precedence.POWER)
        case operation if operation in INFIX:
            return _infix(operation, node, *parts)
    function = "ifelse" if node.operation == "where" else node.operation
    return Text(call(function, (part.text for part in parts)))


def _infix(operation: str, node: Node, left: Text, right: Text) -> Text:
    sign, precedence = INFIX[operation]
    is_chain = precedence >= Precedence.SUM or (
        precedence is Precedence.LOGIC and node.arguments[0].operation == operation
    )
    left_text = left.within(precedence if is_chain else precedence + 1)
    # rxode2 drops the spaces, which would make `a--b` of `a - -b`, and `a<-b` of `a < -b`.
    right_text = right.within(Precedence.ATOM if right.text.startswith("-") else precedence + 1)
    return Text(f"{left_text} {sign} {right_text}", precedence)


def write(roots: Iterable[Node], names: Mapping[Node, str]) -> dict[Node, str]:
    """The text of every node under the roots. A node in `names` is written as that name."""
    texts: dict[Node, Text] = {}
    for node in ordered(roots):
        parts = [texts[argument] for argument in node.arguments]
        texts[node] = Text(names[node]) if node in names else write_node(node, parts)
    return {node: each.text for node, each in texts.items()}
