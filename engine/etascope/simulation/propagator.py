"""Moving every lane along a leg, with whichever solver the equations allow."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np

from etascope.core.arrays import Array, collapse, count_below
from etascope.dosing.clock import as_written
from etascope.expressions.graph import TIME, Bindings
from etascope.simulation.system import System
from etascope.solvers.adaptive import AdaptiveSolver
from etascope.solvers.exact import ExactSolver
from etascope.solvers.problem import LaneFailure, Samples, Segment

MAX_SWITCHES = 100_000  # Between two stops.

_REMEMBERED_MATRICES = 4  # A switch that comes and goes meets the same matrices again.

ExactSolvers = dict[Hashable, ExactSolver]


class Propagator:
    def __init__(
        self,
        system: System,
        lanes: int,
        tolerance: float,
        checkpoint: Callable[[], None],
        exact: ExactSolvers | None = None,
    ) -> None:
        self._system, self._checkpoint = system, checkpoint
        self._exact = {} if exact is None else exact
        self._current: tuple[list[Array], ExactSolver] | None = None
        self.adaptive = None
        if not system.is_exact:
            self.adaptive = AdaptiveSolver(system.numerical[0], lanes, tolerance, checkpoint)

    def advance(
        self, y: Array, bindings: Bindings, leg: Segment, samples: Samples
    ) -> tuple[Array, list[LaneFailure]]:
        if not len(y) or not (leg.end > leg.start).any():
            samples.hold(y, leg.first, leg.last)
            return y, []
        if self._system.dose_times:
            bindings = self._before_first_dose(y, bindings, leg)
        if not self._system.switches:
            return self._solve(y, bindings, leg, samples)
        stalls: list[LaneFailure] = []
        for _ in range(MAX_SWITCHES):
            self._checkpoint()
            held, flip = self._system.switches.hold(bindings, leg.start, leg.end)
            flip = collapse(as_written(flip))
            last = np.where(
                flip < leg.end, np.clip(count_below(samples.times, flip), leg.first, leg.last), leg.last
            )
            part = Segment(leg.start, np.minimum(flip, leg.end), np.minimum(flip, leg.limit), leg.first, last)
            y, more = self._solve(y, held, part, samples)
            stalls += more
            leg = replace(leg, start=part.end, first=last)
            if not (leg.end > leg.start).any():
                return y, stalls
        start = np.broadcast_to(leg.start, y.shape[1])
        lanes = np.flatnonzero(leg.end > start)
        y[:, lanes] = np.nan
        return y, [
            *stalls,
            LaneFailure(lanes, start[lanes], f"a condition on time flips more than {MAX_SWITCHES:,} times"),
        ]

    def _before_first_dose(self, y: Array, bindings: Bindings, leg: Segment) -> Bindings:
        """tad() has no value yet. Where that cannot matter, as with an empty depot, give it one."""
        missing = {fact: np.isnan(bindings[fact]) for fact in self._system.dose_times}
        if not any(each.any() for each in missing.values()):
            return bindings

        def aged(age: float) -> Bindings:
            return {
                **bindings,
                **{fact: np.where(missing[fact], leg.start - age, bindings[fact]) for fact in missing},
            }

        def slopes(point: Array, age: float) -> Array:
            values = {**aged(age), TIME: leg.start, **dict(zip(self._system.states, point, strict=True))}
            return np.stack(np.broadcast_arrays(*self._system.written_slopes(values), y[0])[:-1])

        later = y + slopes(y, 1) * (leg.end - leg.start)
        same = np.all(
            [slopes(point, age) == slopes(point, 1) for point in (y, later) for age in (1e-6, 1e6)],
            axis=(0, 1),
        )
        return {**bindings, **{fact: np.where(same, aged(1)[fact], bindings[fact]) for fact in missing}}

    def _solve(
        self, y: Array, bindings: Bindings, leg: Segment, samples: Samples
    ) -> tuple[Array, list[LaneFailure]]:
        if self.adaptive:
            return self.adaptive.advance(y, self._system.numerical[1](bindings), leg, samples)
        parts = self._system.inflow(bindings) if self._system.has_inflow else []
        inflow = (
            np.stack(np.broadcast_arrays(*map(np.atleast_1d, parts)))
            if any(part.any() for part in parts)
            else None
        )
        moved = self._exact_solver(bindings).advance(y, inflow, leg, samples)
        if np.isfinite(moved.sum()):
            return moved, []
        # A coefficient may well have no value where no time passes, as before the first dose.
        resting = np.broadcast_to(leg.end <= leg.start, y.shape[1])
        moved[:, resting] = y[:, resting]
        samples.hold(y, leg.first, np.where(resting, leg.last, leg.first))
        lanes = np.flatnonzero(~np.isfinite(moved).all(axis=0) & np.isfinite(y).all(axis=0))
        moved[:, lanes] = np.nan
        cause = "a rate constant has no finite value, or an amount became infinite"
        return moved, [LaneFailure(lanes, np.broadcast_to(leg.start, y.shape[1])[lanes], cause)]

    def _exact_solver(self, bindings: Bindings) -> ExactSolver:
        inputs = [bindings[node] for node in self._system.coefficients.symbols]
        if self._current and all(new is old for new, old in zip(inputs, self._current[0], strict=True)):
            return self._current[1]
        key = self._system.coefficients.roots, *(value.tobytes() for value in inputs)
        if key not in self._exact:
            if len(self._exact) == _REMEMBERED_MATRICES:
                del self._exact[next(iter(self._exact))]
            self._exact[key] = ExactSolver(self._system.matrix(bindings))
        self._current = inputs, self._exact[key]
        return self._exact[key]
