"""Expression graphs as straight-line numpy code, for the solver's inner loop.

Every name in the generated source is made up here, so nothing from the model text is executed.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.graph import ONE, TIME, Bindings, Formula, Kind, Node, apply, ordered
from etascope.expressions.operations import OPERATIONS

_VARYING = Kind.STATE | Kind.TIME
_ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative")

Compiled = Callable[[Any, Array, Array, Sequence[Array], Array], None]


class Kernel:
    """`run(t, states, memory, constants, out)` writes each root to `out[place]`.

    `constants(bindings)` works out, once, whatever depends on neither time nor state. A kernel made `after`
    another extends that one's constants, so that its list serves both.
    """

    def __init__(
        self,
        roots: Sequence[Node],
        places: Sequence[str],
        states: Sequence[Node],
        memory: Sequence[Node],
        after: "Kernel | None" = None,
    ) -> None:
        roots = _regrouped(roots)
        names = {TIME: "t"}
        names |= {node: f"y[{index}]" for index, node in enumerate(states)}
        names |= {node: f"memory[{index}]" for index, node in enumerate(memory)}
        steps = []
        for node in ordered(roots):
            if any(argument in names for argument in node.arguments):
                steps.append(node)
                names[node] = ""
        inherited = after._constants.roots if after else ()
        needed = dict.fromkeys(
            [*inherited, *roots, *(argument for node in steps for argument in node.arguments)]
        )
        self._constants: Formula = Formula(node for node in needed if node not in names)
        constants = {node: f"c{index}" for index, node in enumerate(self._constants.roots)}
        lines = [f"{', '.join(constants.values())}, *_ = constants"] if constants else []
        for index, node in enumerate(states):
            if node in needed:
                lines.append(f"y{index} = {names[node]}")
                names[node] = f"y{index}"
        lines += _statements(steps, list(zip(roots, places, strict=True)), names | constants)
        source = "\n    ".join(["def run(t, y, memory, constants, out):", *lines, "return"])
        scope: dict[str, Any] = {f"_{name}": function for name, function in OPERATIONS.items()}
        exec(compile(source, "<model>", "exec"), scope)
        self.run: Compiled = scope["run"]

    def constants(self, bindings: Bindings) -> list[Array]:
        # numpy takes its fastest path for a scalar, but not for an array of one.
        return [value.reshape(()) if value.shape == (1,) else value for value in self._constants(bindings)]


def _statements(steps: list[Node], results: list[tuple[Node, str]], names: dict[Node, str]) -> list[str]:
    """Results are written in place, and a temporary's name is reused so that its memory stays in cache."""
    direct = dict(reversed(results))
    last_user = {argument: node for node in steps for argument in node.arguments}
    temporaries: set[Node] = set()
    floats: set[Node] = set()  # Arrays of numbers with a value for each lane, which may be overwritten.
    free: list[str] = []
    lines: list[str] = []
    for node in steps:
        call = f"_{node.operation}({', '.join(names[argument] for argument in node.arguments)}"
        free += [names[a] for a in set(node.arguments) & temporaries if last_user[a] is node]
        names[node] = free.pop() if free else f"v{len(lines)}"
        if node.operation in _ARITHMETIC and any(a in floats or a.is_a(Kind.STATE) for a in node.arguments):
            floats.add(node)
        if node not in direct:
            temporaries.add(node)
            spent = [a for a in node.arguments if a in floats & temporaries and last_user[a] is node]
            call += f", {names[spent[0]]}" if spent and node in floats else ""
        elif isinstance(OPERATIONS[node.operation], np.ufunc):
            call += f", out=out[{direct[node]}]"
            results.remove((node, direct[node]))
        lines.append(f"{names[node]} = {call})")
    return lines + [f"out[{place}] = {names[root]}" for root, place in results]


def _regrouped(roots: Sequence[Node]) -> list[Node]:
    """Gather the constant factors of each product, so that `-cl * central / v` costs one operation."""
    nodes = ordered(roots)
    uses = Counter([*roots, *(argument for node in nodes for argument in node.arguments)])
    # Each node as (constant factor, varying factor).
    split: dict[Node, tuple[Node, Node]] = {}

    def whole(node: Node) -> Node:
        return split[node][0] * split[node][1]

    def factors(node: Node) -> tuple[Node, Node]:
        return (ONE, whole(node)) if uses[node] > 1 and node.uses(_VARYING) else split[node]

    for node in nodes:
        if not node.uses(_VARYING):
            split[node] = node, ONE
        elif node.operation in ("multiply", "divide", "negative"):
            fixed, varying = zip(*map(factors, node.arguments), strict=True)
            sign_only = node.operation == "negative"
            split[node] = (
                apply(node.operation, *fixed),
                varying[0] if sign_only else apply(node.operation, *varying),
            )
        else:
            split[node] = ONE, apply(node.operation, *map(whole, node.arguments)) if node.arguments else node
    return [whole(root) for root in roots]
