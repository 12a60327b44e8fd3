"""Samples from the polynomials of finished steps, evaluated in bulk."""

from collections.abc import Callable

import numpy as np

from etascope.core.arrays import Array, count_below, expand_ranges, take_lanes
from etascope.solvers.problem import Samples

_WAITING = 1 << 15  # Steps, over all lanes, that are gathered before they are evaluated.
_MOST_STEPS = 64


class DenseOutput:
    """For one group of lanes, whose samples on this segment are first:last. Times count from `origin`."""

    def __init__(self, samples: Samples, lanes: Array, origin: Array, first: Array, last: Array) -> None:
        self._samples, self._lanes, self._origin, self._last = samples, lanes, origin, last
        self._next: Array = first
        self._states = samples.states.tolist() if (last > first).any() else []
        self._low = first.min()
        self._times = take_lanes(samples.times[self._low : last.max()], lanes)
        room = min(_WAITING // len(lanes) + 1, _MOST_STEPS) if self._states else 0
        self._starts, self._sizes = np.empty((2, room + 1, len(lanes)))
        self._polynomials = np.empty((len(self._states), 5, room, len(lanes)))
        self._count = 0

    def add(self, t: Array, h: Array, interpolant: Callable[[int, Array], None], running: Array) -> None:
        """A step from `t`. It has the size zero where it was rejected."""
        if not self._states:
            return
        if self._count == self._polynomials.shape[2]:
            self.flush(t, ~running)
        self._starts[self._count], self._sizes[self._count] = t, h
        for state, polynomial in zip(self._states, self._polynomials, strict=True):
            interpolant(state, polynomial[:, self._count])
        self._count += 1

    def flush(self, t: Array, finished: Array) -> Array:
        """Evaluate the steps, which have reached `t`. Returns each lane's next sample."""
        count, self._count = self._count, 0
        if not count:
            return self._next
        self._starts[count] = t
        ends = self._starts[1 : count + 1]
        passed = np.empty((count + 1, len(t)), dtype=np.intp)
        passed[0] = self._next
        np.add(count_below(self._times, ends + self._origin), self._low, out=passed[1:])
        np.minimum(passed, self._last, out=passed)
        np.maximum(passed, self._next, out=passed)
        # A lane's last step also holds the samples at the very end of the segment.
        np.copyto(passed[1:], self._last, where=finished & (ends == t))
        following: Array = passed[-1]
        step, index = expand_ranges(passed[:-1].ravel(), passed[1:].ravel())
        times, values = self._samples.times, self._samples.values
        place = index * values.shape[2]
        place += np.tile(self._lanes, count).take(step)
        share = times.ravel().take(index if times.shape[1] == 1 else place)
        share -= (self._starts[:count] + self._origin).take(step)
        share /= self._sizes.take(step)
        for polynomial, target in zip(self._polynomials, values, strict=True):
            total = polynomial[-1].take(step)
            for coefficient in polynomial[-2::-1]:
                total *= share
                total += coefficient.take(step)
            target.ravel()[place] = total
        self._next = following
        return following
