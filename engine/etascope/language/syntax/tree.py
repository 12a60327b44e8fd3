"""The syntax tree: what the text says and where, before it is given any meaning."""

from collections.abc import Iterator
from dataclasses import dataclass

from etascope.core.errors import Span


@dataclass(frozen=True)
class Syntax:
    span: Span

    @property
    def children(self) -> tuple["Syntax", ...]:
        return ()


@dataclass(frozen=True)
class Number(Syntax):
    value: float


@dataclass(frozen=True)
class String(Syntax):
    value: str


@dataclass(frozen=True)
class Name(Syntax):
    name: str


@dataclass(frozen=True)
class Call(Syntax):
    function: str
    arguments: tuple[Syntax, ...]

    @property
    def children(self) -> tuple[Syntax, ...]:
        return self.arguments


@dataclass(frozen=True)
class Unary(Syntax):
    """A sign, `!`, or a pair of parentheses, whose operator is `(`."""

    operator: str
    operand: Syntax

    @property
    def children(self) -> tuple[Syntax, ...]:
        return (self.operand,)


@dataclass(frozen=True)
class Binary(Syntax):
    """Any infix operator, `<-` and `~` among them. `=` is stored as `<-`, and `**` as `^`."""

    operator: str
    left: Syntax
    right: Syntax

    @property
    def children(self) -> tuple[Syntax, ...]:
        return (self.left, self.right)


@dataclass(frozen=True)
class Block(Syntax):
    statements: tuple[Syntax, ...]

    @property
    def children(self) -> tuple[Syntax, ...]:
        return self.statements


@dataclass(frozen=True)
class If(Syntax):
    test: Syntax
    then: Syntax
    otherwise: Syntax | None

    @property
    def children(self) -> tuple[Syntax, ...]:
        return (self.test, self.then) if self.otherwise is None else (self.test, self.then, self.otherwise)


@dataclass(frozen=True)
class Function(Syntax):
    body: Syntax

    @property
    def children(self) -> tuple[Syntax, ...]:
        return (self.body,)


def walk(root: Syntax) -> Iterator[tuple[Syntax, tuple[Syntax, ...]]]:
    """Every node in reading order, with its ancestors, nearest first."""
    pending: list[tuple[Syntax, tuple[Syntax, ...]]] = [(root, ())]
    while pending:
        node, ancestors = pending.pop()
        yield node, ancestors
        if node.children:
            lineage = (node, *ancestors)
            pending.extend((child, lineage) for child in reversed(node.children))


def ungroup(node: Syntax) -> Syntax:
    while isinstance(node, Unary) and node.operator == "(":
        node = node.operand
    return node


def summands(node: Syntax) -> list[Syntax]:
    """The parts of `a + b + c`."""
    if isinstance(node, Binary) and node.operator == "+":
        return [*summands(node.left), node.right]
    return [node]
