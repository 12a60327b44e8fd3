"""An individual parameter, such as CL, with its typical value set or scaled and its random effects kept."""

import math
from collections.abc import Iterator

from etascope.expressions.functions import expit, logit
from etascope.expressions.graph import INPUTS, ONE, ZERO, Kind, Node, ordered, substitute, symbols
from etascope.language.model import Model
from etascope.language.reading.rereading import assigned_names, calculations


def individual_parameters(model: Model) -> list[str]:
    """The variables, such as CL, that follow from parameters without solving and that affect a result."""
    assigned = {name for statement in calculations(model) for name in assigned_names(statement)}
    predictions = [output.prediction for output in model.outputs]
    needed = set(ordered([*model.kinetics, *predictions]))
    return [
        name
        for name, node in model.variables.items()
        if name in assigned
        and node in needed
        and node not in predictions
        and node.uses(Kind.PARAMETER | Kind.EFFECT)
        and not node.uses(~(INPUTS | Kind.TIME))
    ]


def typical_of(node: Node) -> Node:
    """The expression with all its random effects set to zero."""
    return substitute([node], dict.fromkeys(symbols([node], Kind.EFFECT), ZERO))[0]


def with_typical(node: Node, typical: Node) -> Node:
    """An individual parameter with a new typical value.

    Its random effects act on the same scale as before.
    """
    random = _random_part(node)
    centre = typical_of(random)
    if _is_logit_normal(random):
        return expit(logit(typical) + logit(random) - logit(centre))
    if _is_normal(random):
        return typical + (random - centre)
    return typical * (random / centre)


def scaled(node: Node, factor: float) -> Node:
    """An individual parameter with its typical value multiplied by a factor. Covariate effects are kept."""
    random = _random_part(node)
    if _is_logit_normal(random) or _is_normal(random):
        return math.prod(
            (each for each in _factors(node) if not each.uses(Kind.EFFECT)),
            start=with_typical(random, typical_of(random) * factor),
        )
    return node * factor


def _factors(node: Node) -> Iterator[Node]:
    match node.operation:
        case "multiply":
            yield from (factor for each in node.arguments for factor in _factors(each))
        case "divide" if not node.arguments[1].uses(Kind.EFFECT):
            yield from _factors(node.arguments[0])
            yield 1 / node.arguments[1]
        case _:
            yield node


def _random_part(node: Node) -> Node:
    return math.prod((each for each in _factors(node) if each.uses(Kind.EFFECT)), start=ONE)


def _is_normal(node: Node) -> bool:
    """Whether a random effect is added to a parameter.

    The form 1 + eta is proportional, and does not count.
    """
    summands, pending = [], [node]
    for each in pending:
        if each.operation in ("add", "subtract"):
            pending += each.arguments
        else:
            summands.append(each)
    return any(each.is_a(Kind.EFFECT) for each in summands) and node.uses(Kind.PARAMETER)


def _is_logit_normal(node: Node) -> bool:
    """Whether it is 1 / (1 + exp(-x)) or exp(x) / (1 + exp(x))."""
    if node.operation != "divide" or node.arguments[1].operation != "add":
        return False
    above, below = node.arguments[0], node.arguments[1].arguments
    return ONE in below and above in below and any(each.operation == "exp" for each in below)
