"""Conditions on time alone. Each is held fixed until the moment it flips, and a segment ends there.

So no step can pass a switch, and a model that is linear between its switches is solved exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.expressions.calculus import differentiate, is_affine
from etascope.expressions.graph import TIME, Bindings, Formula, Kind, Node, rewrite, symbol, where
from etascope.expressions.intervals import Enclosure, can_enclose
from etascope.expressions.operations import COMPARISONS, OPERATIONS

# A switch is read this far after the present, as a share of the time, so that rounding cannot leave it on
# the side that it has just left.
_AHEAD = 1e-11


@dataclass(frozen=True)
class _Switch:
    held: Node
    operation: str  # A comparison with zero, or "floor".
    argument: Formula  # With its slope, where that is constant.
    enclosure: Enclosure | None

    def value(self, argument: Array) -> Array:
        if self.operation == "floor":
            whole: Array = np.floor(argument)
            return whole
        return np.asarray(OPERATIONS[self.operation](argument, 0), dtype=float)


class Switches:
    def __init__(self, roots: Sequence[Node]) -> None:
        self._switches: dict[tuple[str, Node], _Switch] = {}
        self.roots = rewrite(roots, self._held)

    def __bool__(self) -> bool:
        return bool(self._switches)

    def _held(self, node: Node) -> Node:
        if not node.uses(Kind.TIME) or node.uses(Kind.STATE | Kind.PULSE) or not node.arguments:
            return node
        first, last = node.arguments[0], node.arguments[-1]
        match node.operation:
            case operation if operation in COMPARISONS:
                return self._switch(operation, first - last)
            case "floor":
                return self._switch("floor", first)
            case "is_nan":
                return self._switch("not_equal", first - first)
            case "abs":
                return where(self._switch("less", first), -first, first)
            case "min":
                return where(self._switch("less", last - first), last, first)
            case "max":
                return where(self._switch("less", first - last), last, first)
            case "square" | "power" if first.uses(Kind.TIME) and is_affine([first], Kind.TIME):
                self._switch("less", first)  # The centre of a smooth pulse, such as exp(-(t - 8)^2).
            case "exp" | "tanh" | "pnorm" | "atan" if is_affine([first], Kind.TIME):
                self._switch("less", first)  # The centre of a smooth step, such as expit(20 * (t - 8)).
            case "sin" | "cos" if is_affine([first], Kind.TIME):
                self._switch("floor", first / (np.pi / 2))  # Each crest and zero of a daily rhythm.
        return node

    def _switch(self, operation: str, argument: Node) -> Node:
        if (operation, argument) not in self._switches:
            held = symbol(Kind.SOLVER, "switch", str(len(self._switches)))
            if is_affine([argument], Kind.TIME):
                switch = _Switch(held, operation, Formula([argument, *differentiate([argument], TIME)]), None)
            elif can_enclose(argument):
                switch = _Switch(held, operation, Formula([argument]), Enclosure(argument))
            else:
                raise EtascopeError(
                    "A condition on time uses gamma() or atan2() of time, so its switches cannot be found."
                )
            self._switches[operation, argument] = switch
        return self._switches[operation, argument].held

    def hold(self, bindings: Bindings, now: Array, until: Array) -> tuple[dict[Node, Array], Array]:
        """The bindings with each switch's value from `now` on, and the time of the first flip.

        The search ends at `until`. If it finds no flip, it returns a time up to which there is none.
        """
        ahead = now + _AHEAD * np.maximum(np.abs(now), 1)
        values = {**bindings, TIME: ahead}
        flip = np.full(1, np.inf)
        for switch in self._switches.values():
            argument, *slope = switch.argument(values)
            held = values[switch.held] = switch.value(argument)
            if switch.enclosure:
                flip = np.minimum(flip, _search(switch, switch.enclosure, values, ahead, until))
            else:
                level = held + (slope[0] > 0) if switch.operation == "floor" else 0
                wait = (level - argument) / slope[0]
                flip = np.minimum(flip, np.where(wait >= 0, ahead + wait, np.inf))
        return values, flip


def _search(switch: _Switch, enclosure: Enclosure, values: Bindings, start: Array, until: Array) -> Array:
    """The time up to which interval arithmetic proves that the switch keeps its value."""
    constants, held = enclosure.constants(values), values[switch.held]
    clock, stride = start, np.ones(1)
    while True:
        searching = (clock < until) & (stride > 0.01 * _AHEAD * np.maximum(np.abs(clock), 1))
        if not searching.any():
            return clock
        low, high = enclosure(constants, clock, clock + stride)
        keeps = (switch.value(low) == held) & (switch.value(high) == held)
        if switch.operation in ("equal", "not_equal"):
            keeps &= ~((low < 0) & (high > 0))
        keeps |= np.isnan(held) | (
            np.isnan(low) & np.isnan(switch.argument({**values, TIME: clock + stride})[0])
        )
        clock = np.where(searching & keeps, clock + stride, clock)
        stride = np.where(searching, np.where(keeps, 2 * stride, stride / 4), stride)
