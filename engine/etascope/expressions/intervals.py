"""Bounds on an expression while time runs through an interval."""

from collections.abc import Sequence

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.graph import TIME, Formula, Kind, Node, ordered
from etascope.expressions.operations import OPERATIONS

_Range = tuple[Array, Array]

_MONOTONIC = {"negative", "sqrt", "exp", "expm1", "log", "log1p", "asin", "acos", "atan", "sinh", "tanh"}
_MONOTONIC |= {"asinh", "acosh", "atanh", "pnorm", "qnorm"}
_BY_CORNERS = {"add", "subtract", "multiply"}
_BOUNDED = {*_MONOTONIC, *_BY_CORNERS, "divide", "power", "square", "sin", "cos", "where", "symbol"}


def can_enclose(root: Node) -> bool:
    return all(node.operation in _BOUNDED for node in ordered([root]) if node.uses(Kind.TIME))


class Enclosure:
    """For an expression whose conditions do not depend on time."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._steps = [node for node in ordered([root]) if node.uses(Kind.TIME) and node.arguments]
        needed = dict.fromkeys(argument for node in self._steps for argument in node.arguments)
        self.constants = Formula(node for node in needed if not node.uses(Kind.TIME))

    def __call__(self, constants: Sequence[Array], early: Array, late: Array) -> _Range:
        ranges = {node: (value, value) for node, value in zip(self.constants.roots, constants, strict=True)}
        ranges[TIME] = early, late
        for node in self._steps:
            ranges[node] = _enclose(node.operation, [ranges[argument] for argument in node.arguments])
        return ranges[self._root]


def _enclose(operation: str, arguments: list[_Range]) -> _Range:
    function = OPERATIONS[operation]
    (low, high), last = arguments[0], arguments[-1]
    if operation == "where":
        return np.where(low, arguments[1][0], last[0]), np.where(low, arguments[1][1], last[1])
    if len(arguments) == 1:
        values = [function(low), function(high)]
    else:
        values = [function(x, y) for x in (low, high) for y in last]
    if operation in ("square", "power"):
        nearest_zero = np.clip(0, low, high)
        values += (
            [function(nearest_zero)] if operation == "square" else [function(nearest_zero, y) for y in last]
        )
    least, most = np.min(np.broadcast_arrays(*values), axis=0), np.max(np.broadcast_arrays(*values), axis=0)
    if operation == "divide":
        pole = (last[0] <= 0) & (last[1] >= 0) & (last[0] < last[1])
        return np.where(pole, -np.inf, least), np.where(pole, np.inf, most)
    if operation in ("sin", "cos"):
        crest = np.pi / 2 if operation == "sin" else 0.0
        least = np.where(_passes(crest + np.pi, low, high), -1, least)
        most = np.where(_passes(crest, low, high), 1, most)
    return least, most


def _passes(angle: float, low: Array, high: Array) -> Array:
    passes: Array = np.floor((high - angle) / (2 * np.pi)) > np.floor((low - angle) / (2 * np.pi))
    return passes
