"""Step control. Every lane takes its own steps, so no lane changes another's result.

A lane starts with the explicit method, and moves to the stiff one for good when stability, not accuracy,
is what keeps its steps short.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from etascope.core.arrays import Array, take_lanes
from etascope.solvers.dense import DenseOutput
from etascope.solvers.problem import WHY_UNDEFINED, LaneFailure, OdeSystem, Samples, Segment
from etascope.solvers.protocol import DifferentialEquations, InputValues, SolverSetup
from etascope.solvers.rodas5p import Rodas5P
from etascope.solvers.tsit5 import Tsit5

TOLERANCE = 3e-5
MAX_STEPS = 100_000  # For one lane on one segment.

_SAFETY, _LEAST_FACTOR, _MOST_FACTOR = 0.87, 0.1, 4.0
_CHECK_EVERY = 8  # Steps between checks for stiff and for stuck lanes.
_STEPS_BEFORE_STIFF = 24  # Explicit steps on a segment before a lane may count as stiff.
_STIFF = 1.5  # The step times the fastest rate. The explicit method is stable up to 3.5.
_PROGRESS_CHECK_EVERY = 1000
_STRICT_STEPS = 100  # Enough to follow a state down twelve powers of ten.


@dataclass
class _LaneGroup:
    """Lanes that step together. Times count from the start of the segment."""

    lanes: Array
    y: Array
    peaks: Array
    t: Array
    h: Array
    origin: Array
    end: Array
    limit: Array
    next_sample: Array
    last_sample: Array
    checked_time: Array  # The lane's time when its progress was last checked.

    def take(self, chosen: Array) -> "_LaneGroup":
        return _LaneGroup(*(getattr(self, field.name).take(chosen, axis=-1) for field in fields(self)))

    @staticmethod
    def join(groups: Sequence["_LaneGroup"]) -> "_LaneGroup":
        names = [field.name for field in fields(_LaneGroup)]
        return _LaneGroup(
            *(np.concatenate([getattr(group, name) for group in groups], axis=-1) for name in names)
        )


class AdaptiveSolver:
    """For any equations. It carries each lane's step size, peaks and method from one segment to the next."""

    methods: ClassVar[tuple[str, ...]] = ("explicit", "stiff")

    def __init__(self, equations: DifferentialEquations, setup: SolverSetup) -> None:
        self._equations, self._constants = equations.ode, equations.ode_constants
        self._tolerance, self._checkpoint = setup.tolerance, setup.checkpoint
        self.peaks = np.zeros((len(equations.ode.floors), setup.lanes))
        self.is_stiff = np.zeros(setup.lanes, dtype=bool)
        self._h = np.full(setup.lanes, np.inf)

    @staticmethod
    def suits(equations: DifferentialEquations) -> bool:
        return True

    @property
    def method(self) -> str:
        explicit, stiff = self.methods
        return stiff if self.is_stiff.any() else explicit

    def advance(
        self, y: Array, values: InputValues, segment: Segment, samples: Samples
    ) -> tuple[Array, list[LaneFailure]]:
        """The state at the segment's end. Lanes whose state is NaN are passed over."""
        constants = self._constants(values)
        count = y.shape[1]
        start, end, limit, first, last = (
            np.broadcast_to(each, count)
            for each in (segment.start, segment.end, segment.limit, segment.first, segment.last)
        )
        moving = (end > start) & np.isfinite(y).all(axis=0)
        if not moving.all():
            samples.hold(y, first, np.where(moving, first, last))
        zeros = np.zeros(count)
        all_lanes = _LaneGroup(
            np.arange(count),
            y,
            self.peaks,
            zeros,
            self._h,
            start,
            (end - start) * (1 - 1e-14),
            limit - start,
            first,
            last,
            zeros,
        )
        run = _SegmentRun(self._equations, self._tolerance, constants, samples, self._checkpoint)
        stiff = [all_lanes.take(np.flatnonzero(moving & self.is_stiff))]
        stiff += run.integrate(Tsit5, all_lanes.take(np.flatnonzero(moving & ~self.is_stiff)))
        if any(len(group.lanes) for group in stiff):
            group = _LaneGroup.join(stiff)
            self.is_stiff[group.lanes] = True
            run.integrate(Rodas5P, group)
        y = y.copy()
        for lanes, state, peaks, h in run.finished:
            y[:, lanes], self.peaks[:, lanes], self._h[lanes] = state, peaks, h
        return y, run.failures


class _SegmentRun:
    def __init__(
        self,
        equations: OdeSystem,
        tolerance: float,
        constants: Sequence[Array],
        samples: Samples,
        checkpoint: Callable[[], None],
    ) -> None:
        self._equations, self._tolerance, self._constants = equations, tolerance, constants
        self._samples, self._checkpoint = samples, checkpoint
        self.finished: list[tuple[Array, ...]] = []  # Lanes, states, peaks and steps. Later entries win.
        self.failures: list[LaneFailure] = []

    def integrate(self, method: type[Tsit5] | type[Rodas5P], group: _LaneGroup) -> list[_LaneGroup]:
        """Take the group to the end of the segment, and return the lanes that turned out to be stiff."""
        handed_over: list[_LaneGroup] = []
        steps = 0
        while len(group.lanes):
            constants = [take_lanes(value, group.lanes) for value in self._constants]
            slope = np.empty_like(group.y)
            np.maximum(group.peaks, np.abs(group.y), out=group.peaks)
            self._equations.slope(
                group.origin + group.t, group.y, self._memory(group, group.y), constants, slope
            )
            if not steps:
                group.h = np.where(group.t > 0, group.h, _opening_step(group, slope))
            stepper = method(self._equations, constants, slope)
            dense = DenseOutput(
                self._samples, group.lanes, group.origin, group.next_sample, group.last_sample
            )
            running = np.ones(len(group.lanes), dtype=bool)
            stiff = failed = ~running
            # Finished lanes take steps of size zero until enough are finished to be worth removing.
            while np.count_nonzero(running) > max(0.7 * len(running) - 200, 0):
                steps += 1
                running, scale = self._step(stepper, group, constants, dense, running, steps)
                if steps % _CHECK_EVERY == 0:
                    self._checkpoint()
                    failed = self._failed_lanes(group, stepper.slope, running, steps)
                    if isinstance(stepper, Tsit5) and steps >= _STEPS_BEFORE_STIFF:
                        # The stiff method is worth its cost only if many steps are left.
                        far = np.where(
                            group.limit < np.inf,
                            group.limit - group.t > _STEPS_BEFORE_STIFF * group.h,
                            steps > 2 * _STEPS_BEFORE_STIFF,
                        )
                        stiff = running & ~failed & far & (stepper.stiffness(scale) > _STIFF)
                    if (failed | stiff).any():
                        break
            group.next_sample = dense.flush(group.t, finished=~running)
            running &= ~failed
            if stiff.any():
                handed_over.append(group.take(np.flatnonzero(stiff)))
            self.finished.append((group.lanes, group.y, group.peaks, group.h))
            group = group.take(np.flatnonzero(running & ~stiff))
        return handed_over

    def _step(
        self,
        stepper: Tsit5 | Rodas5P,
        group: _LaneGroup,
        constants: list[Array],
        dense: DenseOutput,
        running: Array,
        steps: int,
    ) -> tuple[Array, Array]:
        """One attempt for every lane. Returns the lanes still running, and the scale of the errors."""
        h = np.minimum(group.h, group.limit - group.t)
        h *= running
        now = group.origin + group.t
        end, ratio = stepper.attempt(now, group.y, h, self._memory(group, group.y))
        if self._equations.thresholds:
            ratio = np.maximum(ratio, self._missed_jump(stepper, group, constants, now, h))
        # Most steps start and end above zero, which spares several passes.
        is_positive = np.minimum.reduce(np.minimum(group.y, end), None) > 0
        size, reached = (group.y, end) if is_positive else (np.abs(group.y), np.abs(end))
        floor = _floors(self._equations.floors, steps) * group.peaks
        scale = np.maximum(reached, size)
        scale += floor
        if not is_positive:
            _loosen(scale, group.peaks, size == 0)
        if steps > _STEPS_BEFORE_STIFF:
            _loosen(scale, group.peaks, group.h < 1e-11 * np.abs(now))
        ratio /= scale
        ratio = np.maximum.reduce(ratio)
        ratio *= 1 / self._tolerance
        if not is_positive and not end.min() >= 0:
            ratio[self._overshot(group, end, -10 * self._tolerance * floor, now + h, constants)] = 30
        # Single precision is plenty for a step size, and its logarithm is several times faster.
        factor = np.exp(math.log(_SAFETY) - 0.2 * np.log(ratio.astype(np.float32)))
        proposed = h * np.minimum(np.fmax(factor, _LEAST_FACTOR), _MOST_FACTOR)
        rejected = (~(ratio <= 1)).nonzero()[0]
        if len(rejected):
            h[rejected], end[:, rejected] = 0, group.y[:, rejected]
        dense.add(group.t, h, stepper.interpolant, running)
        group.t, group.y = group.t + h, end
        running = group.t < group.end
        np.putmask(group.h, running, proposed)
        np.maximum(group.peaks, end if is_positive else np.abs(end), out=group.peaks)
        if self._equations.thresholds:
            self._equations.slope(now + h, end, self._memory(group, end), constants, stepper.slope)
        else:
            stepper.settle(rejected, now + h, end, group.peaks)
        return running, scale

    def _memory(self, group: _LaneGroup, deciding: Array) -> Array:
        return np.concatenate([group.peaks, deciding]) if self._equations.thresholds else group.peaks

    def _missed_jump(
        self, stepper: Tsit5 | Rodas5P, group: _LaneGroup, constants: list[Array], now: Array, h: Array
    ) -> Array:
        """A bound on the error from deciding thresholds at the start of the step.

        Deciding them there keeps each step smooth. Decided in each stage, they can hold a state at the
        threshold for ever.
        """
        powers = np.empty((len(group.y), 5, len(h)))
        for state, polynomial in enumerate(powers):
            stepper.interpolant(state, polynomial)
        held, live, jump = np.zeros((3, *group.y.shape))
        before, after = np.empty((2, self._equations.thresholds, len(h)))
        assert self._equations.decide
        self._equations.decide(now, group.y, group.peaks, constants, before)
        for share in (0.2, 0.4, 0.6, 0.8, 1.0):
            point = np.einsum("p,spl->sl", share ** np.arange(5), powers)
            for deciding, slope in ((group.y, held), (point, live)):
                self._equations.slope(now + share * h, point, self._memory(group, deciding), constants, slope)
            self._equations.decide(now + share * h, point, group.peaks, constants, after)
            # Two flips may undo each other, as on both sides of a window. Take them one at a time.
            several = (np.abs(after - before).sum(axis=0) > 1) & (h > 1e-8 * np.maximum(np.abs(now), 1e-3))
            jump = np.maximum(jump, np.where(several, np.inf, np.abs(live - held) * h))
        return np.asarray(jump)

    def _overshot(
        self, group: _LaneGroup, end: Array, least: Array, time: Array, constants: list[Array]
    ) -> Array:
        """Lanes in which a state went below zero although nothing drains it there.

        Saturable elimination with a small Km looks the same on both sides of zero, so the error estimate
        alone would let a step run straight through.
        """
        crossed = (end < least) & (group.y > 0)
        if crossed.any():
            slope = np.empty_like(end)
            memory = self._memory(group, group.y)
            self._equations.slope(time, np.where(end < 0, 0, end), memory, constants, slope)
            crossed &= (slope >= 0) & (group.peaks > 1e-9 * group.peaks.max(axis=0))
        return np.flatnonzero(crossed.any(axis=0))

    def _failed_lanes(self, group: _LaneGroup, slope: Array, running: Array, steps: int) -> Array:
        if (
            steps % _PROGRESS_CHECK_EVERY
            and np.abs(slope).max() + np.abs(group.y).max() < 1e200
            and group.h.min() > 1e-15 * group.t.max() + 1e-100
        ):
            return np.zeros_like(running)
        undefined = running & np.isnan(slope).any(axis=0)
        huge = running & ~undefined & ((np.abs(group.y) > 1e200) | np.isinf(slope)).any(axis=0)
        step_too_small = running & ~undefined & ~huge & (group.h <= 1e-15 * group.t + 1e-100)
        causes = [
            (
                undefined,
                f"an equation has no value ({WHY_UNDEFINED})",
            ),
            (huge, "an amount or its rate of change became infinite"),
            (
                step_too_small,
                "the equations have no solution past this time (an amount runs away, "
                "or falls below zero under a root or logarithm)",
            ),
        ]
        if steps % _PROGRESS_CHECK_EVERY == 0:
            slow = (group.t - group.checked_time) * (MAX_STEPS - steps) < (
                group.end - group.t
            ) * _PROGRESS_CHECK_EVERY
            causes.append(
                (running & slow, "the solver needs too many steps (does a condition flip back and forth?)")
            )
            group.checked_time = group.t
        failed = np.zeros_like(running)
        for found, cause in causes:
            if found.any():
                self.failures.append(LaneFailure(group.lanes[found], (group.origin + group.t)[found], cause))
                failed |= found
        group.y[:, failed] = np.nan
        return failed


def _opening_step(group: _LaneGroup, slope: Array) -> Array:
    """Half the time in which a state would change by its own size, or the last step if that was shorter."""
    size = np.abs(group.y) + 0.1 * group.peaks
    h: Array = np.fmin(0.5 * np.where(size > 0, size / np.abs(slope), np.inf).min(axis=0), group.h)
    # At rest, nothing hints at the time scale. Short steps grow quickly.
    return np.where(np.isfinite(group.h), h, np.minimum(h, 0.1))


def _floors(floors: Array, steps: int) -> Array:
    """Raise the floors after many steps on one segment.

    Far below its peak, a state may be only the rounding noise of a difference from baseline, and no step is
    short enough to follow that.
    """
    if steps <= _STRICT_STEPS:
        return floors
    risen: Array = np.minimum(floors * 10 ** min((steps - _STRICT_STEPS) / 5, 9), np.maximum(floors, 1e-3))
    return risen


def _loosen(scale: Array, peaks: Array, where: Array) -> None:
    """A relative error has no meaning at zero or across a jump, so use the other states' scale there."""
    if where.any():
        scale += where * (1e-4 * np.maximum(peaks, scale).max(axis=0) + 1e-10)
