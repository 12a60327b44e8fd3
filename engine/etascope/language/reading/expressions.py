"""Converts the syntax of an expression to a node of the expression graph."""

from etascope.core.errors import ModelError, suggest
from etascope.expressions.functions import CONSTANTS, FUNCTIONS, OPERATORS
from etascope.expressions.graph import Node, apply, constant, where
from etascope.language.syntax.tree import (
    Binary,
    Block,
    Call,
    If,
    Name,
    Number,
    String,
    Syntax,
    Unary,
    ungroup,
)


class ExpressionReader:
    """Reads arithmetic on constants. A subclass gives meaning to names and to further functions."""

    def read(self, syntax: Syntax) -> Node:
        match syntax:
            case Number(value=value):
                return constant(value)
            case Name():
                return self.name(syntax)
            case Unary(operator="-"):
                return -self.read(syntax.operand)
            case Unary(operator="!"):
                return apply("not", self.read(syntax.operand))
            case Unary():
                return self.read(syntax.operand)
            case Binary():
                return self._binary(syntax)
            case Call():
                return self.call(syntax)
            case If(otherwise=Syntax() as otherwise):
                return where(self.read(syntax.test), self.read(syntax.then), self.read(otherwise))
            case Block(statements=(only,)):
                return self.read(only)
            case String():
                raise ModelError(
                    'Text can only be compared with a covariate, as in SEX == "male".', syntax.span
                )
        raise ModelError("A value is needed here.", syntax.span)

    def name(self, syntax: Name) -> Node:
        if syntax.name not in CONSTANTS:
            raise ModelError(f"Only numbers can stand here, not the name {syntax.name}.", syntax.span)
        return CONSTANTS[syntax.name]

    def has_text(self, subject: Syntax, text: str) -> Node:
        """The expression for `subject == "text"`, which is 1 where a covariate has that category."""
        raise ModelError("Only a covariate can be compared with text.", subject.span)

    def call(self, syntax: Call) -> Node:
        signature = FUNCTIONS.get(syntax.function)
        if signature is None:
            hint = suggest(syntax.function, FUNCTIONS)
            raise ModelError(f"The function {syntax.function}() is not supported.{hint}", syntax.span)
        if signature.variadic and syntax.arguments:
            return signature.build(*map(self.read, syntax.arguments))
        arguments = bind_arguments(syntax, signature.parameters, signature.required)
        positional = [self.read(arguments.pop(name)) for name in signature.parameters[: signature.required]]
        return signature.build(*positional, **{name: self.read(value) for name, value in arguments.items()})

    def _binary(self, syntax: Binary) -> Node:
        operator, left, right = syntax.operator, ungroup(syntax.left), ungroup(syntax.right)
        if operator == "%in%" and isinstance(right, Call) and right.function == "c":
            found = constant(0)
            for option in right.arguments:
                found = apply("or", found, self._binary(Binary(syntax.span, "==", left, option)))
            return found
        if operator in ("==", "!="):
            for subject, text in ((left, right), (right, left)):
                if isinstance(text, String):
                    return OPERATORS[operator](self.has_text(subject, text.value), constant(1))
        if operator in ("<-", "~"):
            raise ModelError(
                "An assignment cannot stand inside an expression. To compare, write ==.", syntax.span
            )
        if operator not in OPERATORS:
            raise ModelError(f"The operator {operator} is not supported.", syntax.span)
        return OPERATORS[operator](self.read(left), self.read(right))


def bind_arguments(call: Call, parameters: tuple[str, ...], required: int) -> dict[str, Syntax]:
    """A call's arguments by parameter: named ones first, the rest in order, as in R."""
    bound: dict[str, Syntax] = {}
    unnamed = []
    for argument in call.arguments:
        if isinstance(argument, Binary) and argument.operator == "<-" and isinstance(argument.left, Name):
            if argument.left.name not in parameters or argument.left.name in bound:
                raise ModelError(f"{call.function}() cannot take {argument.left.name} here.", argument.span)
            bound[argument.left.name] = argument.right
        else:
            unnamed.append(argument)
    free = [name for name in parameters if name not in bound]
    bound.update(zip(free, unnamed, strict=False))
    if len(unnamed) > len(free) or len(bound) < required or not bound.keys() >= set(parameters[:required]):
        usage = ", ".join([*parameters[:required], *(f"[{name}]" for name in parameters[required:])])
        raise ModelError(f"Wrong number of arguments: write {call.function}({usage}).", call.span)
    return bound
