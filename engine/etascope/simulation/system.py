"""A model's differential equations, made ready for the solver that suits them."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from etascope.core.arrays import Array
from etascope.expressions.calculus import can_reproduce, differentiate, is_affine
from etascope.expressions.codegen import Kernel
from etascope.expressions.graph import (
    INPUTS,
    ZERO,
    Bindings,
    Formula,
    Kind,
    Node,
    apply,
    ordered,
    rewrite,
    substitute,
    symbol,
    symbols,
)
from etascope.expressions.noise import denoised, peak
from etascope.expressions.operations import COMPARISONS, TINY
from etascope.language.model import Compartment, Model
from etascope.simulation.switches import Switches
from etascope.solvers.problem import OdeSystem

# Shares of a state's peak, down to which it is solved to the relative tolerance.
_STRICT_FLOOR = 1e-12
_REGROWTH_FLOOR = 1e-100  # For cell counts, which regrow from any nadir, and for logged outputs.
_FEEDER_FLOOR = 1.0  # The error of a depot or the like shows in the states that it feeds.
_THRESHOLD_FLOOR = 1e-3  # With less, the steps would shrink without end near a threshold at zero.


def infusion_rate(compartment: int) -> Node:
    return symbol(Kind.SOLVER, "infusion", str(compartment))


def gate(compartment: int) -> Node:
    """The symbol that is 0 while a compartment is switched off, and otherwise 1."""
    return symbol(Kind.SOLVER, "gate", str(compartment))


def _is_threshold(node: Node) -> bool:
    return node.uses(Kind.STATE) and (node.operation in COMPARISONS or node.operation == "floor")


def system_of(model: Model, infused: tuple[int, ...], gated: tuple[int, ...]) -> "System":
    return _system(model.compartments, tuple(output.prediction for output in model.outputs), infused, gated)


@lru_cache(maxsize=16)
def _system(*arguments: Any) -> "System":
    return System(*arguments)


class System:
    """Provides the `Equations` protocol of the solvers."""

    def __init__(
        self,
        compartments: Sequence[Compartment],
        outputs: Sequence[Node],
        infused: Sequence[int],
        gated: Sequence[int],
    ) -> None:
        self.states = [compartment.amount for compartment in compartments]
        self.infused, self.gated, self._outputs = infused, gated, outputs
        self.initial = Formula(compartment.initial for compartment in compartments)
        self.written = [compartment.derivative for compartment in compartments]
        slopes = list(self.written)
        for index in infused:
            slopes[index] += infusion_rate(index)
        for index in gated:
            slopes[index] *= gate(index)
        self.inputs = symbols(slopes, INPUTS)
        self.switches = Switches(slopes)
        self._slopes = self.switches.roots
        self.is_affine = is_affine(self._slopes, Kind.STATE)
        self.is_autonomous = not any(slope.uses(Kind.TIME) for slope in self._slopes)
        self.is_exact = self.is_affine and self.is_autonomous

    def _jacobian(self, slopes: Sequence[Node]) -> dict[tuple[int, int], Node]:
        return {
            (row, column): entry
            for column, state in enumerate(self.states)
            for row, entry in enumerate(differentiate(slopes, state))
            if entry is not ZERO
        }

    @cached_property
    def _entries(self) -> dict[tuple[int, int], Node]:
        return self._jacobian(self._slopes)

    @cached_property
    def _coefficients(self) -> Formula:
        return Formula(self._entries.values())

    @cached_property
    def _inflow(self) -> Formula:
        return Formula(substitute(self._slopes, dict.fromkeys(self.states, ZERO)))

    @cached_property
    def _has_inflow(self) -> bool:
        return any(root is not ZERO for root in self._inflow.roots)

    def inflow(self, bindings: Bindings) -> Array | None:
        """The zero-order input to each compartment, such as an infusion. None if there is none."""
        parts = self._inflow(bindings) if self._has_inflow else []
        if not any(part.any() for part in parts):
            return None
        return np.stack(np.broadcast_arrays(*map(np.atleast_1d, parts)))

    @cached_property
    def matrix_key(self) -> Hashable:
        return len(self.states), tuple(self._entries.items())

    def matrix_inputs(self, bindings: Bindings) -> list[Array]:
        return [bindings[node] for node in self._coefficients.symbols]

    def matrix(self, bindings: Bindings) -> Array:
        """A in dy/dt = A y + inflow, for an exact system."""
        values = self._coefficients(bindings)
        matrix = np.zeros(
            (len(self.states), len(self.states), max((value.size for value in values), default=1))
        )
        for place, value in zip(self._entries, values, strict=True):
            matrix[place] = value
        return matrix

    @cached_property
    def accumulators(self) -> list[int]:
        """States such as an AUC, on which only other such states depend."""
        reads = [set(symbols([slope], Kind.STATE)) for slope in self.written]
        left = set(range(len(self.states)))
        while unread := {i for i in left if not any(self.states[i] in reads[other] for other in left)}:
            left -= unread
        return [index for index in range(len(self.states)) if index not in left]

    @property
    def ode(self) -> OdeSystem:
        return self._compiled[0]

    def ode_constants(self, bindings: Bindings) -> list[Array]:
        return self._compiled[1](bindings)

    @cached_property
    def _compiled(self) -> tuple[OdeSystem, Callable[[Bindings], list[Array]]]:
        """The equations for the adaptive solver, and the function that works out their constants."""
        deciding = {state: symbol(Kind.SOLVER, "deciding", state.name) for state in self.states}
        # Move each dose's time back by a rounding error, so that tad()^-0.5 is finite at the dose.
        aged = {fact: fact - (1e-30 + 4e-15 * apply("abs", fact)) for fact in self.dose_times}
        slopes = substitute(self._slopes, aged) if aged else self._slopes
        thresholds = list(filter(_is_threshold, ordered(slopes)))
        slopes = rewrite(
            slopes, lambda node: substitute([node], deciding)[0] if _is_threshold(node) else node
        )
        slopes = denoised(slopes, TINY)
        entries = self._jacobian(slopes)
        memory = [peak(state) for state in self.states] + list(deciding.values())
        slope = Kernel(slopes, list(map(str, range(len(slopes)))), self.states, memory)
        decide = Kernel(thresholds, list(map(str, range(len(thresholds)))), self.states, memory, after=slope)
        places = [f"{row}, {column}" for row, column in entries]
        jacobian = Kernel(list(entries.values()), places, self.states, memory, after=decide)
        equations = OdeSystem(
            slope.run, jacobian.run, self.is_autonomous, self._floors(), len(thresholds), decide.run
        )
        return equations, jacobian.constants

    @cached_property
    def dose_times(self) -> list[Node]:
        """The times of past doses that the equations use other than in conditions."""
        return [fact for fact in symbols(self._slopes, Kind.HISTORY) if fact.name.endswith("time")]

    @cached_property
    def written_slopes(self) -> Formula:
        return Formula(self.written)

    def _floors(self) -> Array:
        """For each state, the share of its peak down to which the relative tolerance holds."""
        strict = set(symbols(self._outputs, Kind.STATE))
        strict |= {
            self.states[column] for (_, column), entry in self._entries.items() if entry.uses(Kind.STATE)
        }
        at_threshold = set(symbols(filter(_is_threshold, ordered(self._slopes)), Kind.STATE))
        in_logarithm = symbols(
            (node for node in ordered(self._outputs) if node.operation == "log"), Kind.STATE
        )
        floors = np.full((len(self.states), 1), _FEEDER_FLOOR)
        for index, (state, slope) in enumerate(zip(self.states, self._slopes, strict=True)):
            if state in at_threshold:
                floors[index] = _THRESHOLD_FLOOR
            elif can_reproduce(slope, state) or state in in_logarithm:
                floors[index] = _REGROWTH_FLOOR
            elif state in strict or index in self.accumulators:
                floors[index] = _STRICT_FLOOR
        return floors
