"""Samples from the polynomials of finished steps, evaluated in bulk."""

import numpy as np

from etascope.arrays import Array, expand_ranges
from etascope.solvers.problem import Samples

_WAITING = 1 << 14  # Steps, over all lanes, that are gathered before they are evaluated.


class DenseOutput:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._steps: list[tuple[Array, ...]] = []
        self._count = 0

    def add(self, lanes: Array, first: Array, last: Array, start: Array, h: Array, polynomial: Array) -> None:
        """Each lane's step from `start` holds its samples first:last."""
        self._steps.append((lanes, first, last, start, h, polynomial))
        self._count += len(lanes)
        if self._count >= _WAITING:
            self.flush()

    def flush(self) -> None:
        if not self._steps:
            return
        lanes, first, last, start, h, polynomial = (
            np.concatenate(parts, axis=-1) for parts in zip(*self._steps, strict=True)
        )
        self._steps, self._count = [], 0
        times, values = self._samples.times, self._samples.values
        step, index = expand_ranges(first, last)
        place = index * values.shape[2] + lanes.take(step)
        share = times.ravel().take(index if times.shape[1] == 1 else place)
        share -= start.take(step)
        share /= h.take(step)
        for state, target in enumerate(values):
            total = polynomial[-1, state].take(step)
            for coefficient in polynomial[-2::-1, state]:
                total *= share
                total += coefficient.take(step)
            target.ravel()[place] = total
