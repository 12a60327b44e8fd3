"""The arrays that a solver takes and returns. A lane is one subject, along each array's last axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from etascope.core.arrays import Array, expand_ranges

# function(t, y, memory, constants, out). `memory` holds the largest size that each state has had; and, where
# there are thresholds, then the states by which their conditions are decided.
Function = Callable[[Any, Array, Array, Sequence[Array], Array], None]

WHY_UNDEFINED = (
    "0 / 0, a root or logarithm below zero, a variable that no branch assigns, or tad() before the first dose"
)


@dataclass(frozen=True)
class OdeSystem:
    slope: Function  # Writes dy/dt, states by lanes.
    jacobian: Function  # Writes the entries of d(slope)/dy that are not always zero.
    autonomous: bool
    floors: Array  # Down to this share of its peak, each state is held to the relative tolerance.
    # Conditions on an amount, at which the slope jumps: their number, and how to evaluate them.
    thresholds: int = 0
    decide: Function | None = None


@dataclass(frozen=True)
class Samples:
    """The times at which some states are wanted, and the array that receives them."""

    times: Array  # Samples by lanes, rising, filled up with infinity.
    states: Array
    values: Array  # Wanted states by samples by lanes.

    @classmethod
    def none(cls, lanes: int) -> "Samples":
        return cls(np.empty((0, 1)), np.empty(0, dtype=np.intp), np.empty((0, 0, lanes)))

    def hold(self, y: Array, first: Array, last: Array) -> None:
        """Record `y` itself as the samples from `first` up to `last`."""
        if len(first) == len(last) == 1:
            self.values[:, first[0] : last[0]] = y[self.states, None]
        else:
            lanes, index = expand_ranges(*np.broadcast_arrays(first, last))
            self.values[:, index, lanes] = y[self.states][:, lanes]


@dataclass(frozen=True)
class Segment:
    """A stretch of time with no event inside. Each field has one entry, or one for each lane."""

    start: Array
    end: Array
    # Where the equations next jump. On the last segment it lies past `end`, and a step may run over, so
    # that the results do not depend on the time of the last sample.
    limit: Array
    first: Array  # The samples on this segment are first:last.
    last: Array


@dataclass(frozen=True)
class LaneFailure:
    """Lanes that could not be solved past a time."""

    lanes: Array
    times: Array
    cause: str
