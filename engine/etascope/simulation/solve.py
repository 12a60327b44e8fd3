"""Solving a population: lanes in batches that fit the cache, each through the event loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from etascope.arrays import Array, collapse, count_below, expand_ranges, take_lanes
from etascope.dosing.doses import Lanes
from etascope.dosing.inputs import Inputs
from etascope.dosing.records import Records
from etascope.dosing.schedule import SAMPLE, build_schedule
from etascope.language.graph import TIME, Formula, Kind, Node, rewrite, symbol, symbols
from etascope.language.model import Model
from etascope.language.noise import denoised, peak
from etascope.simulation.body import Body
from etascope.simulation.loop import Course, Table, run_loop
from etascope.simulation.motion import Motion
from etascope.simulation.steady_state import SteadyState
from etascope.simulation.system import System, system_of
from etascope.solvers.adaptive import TOLERANCE
from etascope.solvers.problem import Leg, Samples, Stall

# Called with the share of the work that is done. It may raise, to cancel.
Progress = Callable[[float], None]

_MAX_LANES = 5120  # For the adaptive solvers, whose work arrays should fit the cache.
_SAMPLE_BUDGET = 1 << 23  # Numbers that one batch may hold for its samples and stops,
_MATRIX_BUDGET = 1 << 18  # and in one matrix.


def no_progress(share: float) -> None:
    pass


@dataclass(frozen=True, eq=False)
class Problem:
    """A model, a table, and who is in it."""

    model: Model
    records: Records
    inputs: Inputs
    designs: Array  # For each subject, whose rows in the table it follows.
    tolerance: float = TOLERANCE

    @property
    def system(self) -> System:
        return system_of(self.model, self.records.infused, self.records.gated)


@dataclass(frozen=True)
class Piece:
    """The result for one batch."""

    subjects: Array
    rows: Array  # Samples by lanes, filled up with -1.
    values: list[Array]  # For each wanted expression: samples by lanes.
    stalls: list[Stall]
    is_stiff: bool


def solve(
    problem: Problem, rows: Array, wanted: Sequence[Node], progress: Progress = no_progress
) -> Iterator[Piece]:
    """The wanted expressions on the table's rising `rows`, just after each row has acted."""
    # Freeing one large block makes glibc keep such memory. Fresh pages cost more than the arithmetic on them.
    np.empty(31 << 20, dtype=np.uint8)
    system, readout = problem.system, _readout(tuple(wanted))
    changes = problem.inputs.only(system.inputs).changes(problem.records.episodes)
    batches = _batches(problem, rows, changes, len(readout.states) + len(wanted))
    for number, (subjects, episodes) in enumerate(batches):
        bounds = problem.records.episodes
        lanes = Lanes(problem.records, bounds[episodes], bounds[episodes + 1], problem.inputs.of(subjects))

        def report(share: float, number: int = number) -> None:
            progress((number + share) / len(batches))

        with np.errstate(all="ignore"):
            piece = _Batch(problem, system, readout, lanes, subjects, rows, report).solve(changes)
        yield piece


def _batches(problem: Problem, rows: Array, changes: Array, width: int) -> list[tuple[Array, Array]]:
    """Each batch's subjects and episodes. Lanes of like length go together, so that padding stays small."""
    records = problem.records
    episodes = records.episodes
    samples = np.diff(np.searchsorted(rows, episodes))
    stops = np.add.reduceat(records.repeats, episodes[:-1]) + np.diff(np.searchsorted(changes, episodes))
    size = samples * width + 16 * stops + 1
    first = np.searchsorted(episodes, records.events.bounds)
    subjects, lanes = expand_ranges(first[problem.designs], first[problem.designs + 1])
    subjects, lanes = subjects[samples[lanes] > 0], lanes[samples[lanes] > 0]
    # With one design, the lanes of an episode share all their rows.
    group = lanes if records.events.is_design else np.log2(np.maximum(size, 256)).astype(np.intp)[lanes]
    order = np.argsort(group, kind="stable")
    batches = []
    for members in np.split(order, np.flatnonzero(np.diff(group[order])) + 1) if len(order) else []:
        most = min(
            _MAX_LANES * (4 if problem.system.is_exact else 1),
            _SAMPLE_BUDGET // size[lanes[members]].max(),
            _MATRIX_BUDGET // (len(problem.model.compartments) ** 2 + 1),
        )
        for part in np.array_split(members, -(-len(members) // max(most, 1))):
            batches.append((subjects[part], collapse(lanes[part])))
    return batches


@dataclass(frozen=True)
class _Readout:
    formula: Formula
    states: list[Node]
    recorded: dict[Node, Formula]  # What depends on past doses, and so is noted down during the loop.
    history: list[Node]


@lru_cache(maxsize=32)
def _readout(wanted: tuple[Node, ...]) -> _Readout:
    recorded: dict[Node, Formula] = {}

    def note_down(node: Node) -> Node:
        if not node.is_a(Kind.HISTORY) and node.operation != "transit_input":
            return node
        stand_in = symbol(Kind.SOLVER, "recorded", str(len(recorded)))
        recorded[stand_in] = Formula([node])
        return stand_in

    formula = Formula(denoised(rewrite(wanted, note_down), 0.0))
    return _Readout(formula, symbols(wanted, Kind.STATE), recorded, symbols(wanted, Kind.HISTORY))


class _Batch:
    def __init__(
        self,
        problem: Problem,
        system: System,
        readout: _Readout,
        lanes: Lanes,
        subjects: Array,
        rows: Array,
        report: Progress,
    ) -> None:
        self._problem, self._system, self._readout = problem, system, readout
        self._lanes, self._subjects, self._report = lanes, subjects, report
        self._rows = lanes.rows_among(rows)
        states = np.array([system.states.index(state) for state in readout.states], dtype=np.intp)
        shape = (len(self._rows), len(subjects))
        self._samples = Samples(collapse(lanes.times(self._rows)), states, np.empty((len(states), *shape)))
        self._recorded = {node: np.full(shape, np.nan) for node in readout.recorded}
        self._done = 0.0

    def solve(self, changes: Array) -> Piece:
        model, system, lanes, count = self._problem.model, self._system, self._lanes, len(self._subjects)
        schedule = build_schedule(model, lanes, changes)
        records, times = lanes.records, self._samples.times
        # A subject's clock starts at zero, so that an earlier first sample changes nothing.
        opening = records.time[lanes.first]
        start = collapse(np.where(records.events.is_reset[lanes.first], opening, np.minimum(opening, 0)))
        end = np.where(times < np.inf, times, -np.inf).max(axis=0)
        listed = np.where(self._rows < 0, np.inf, self._rows + SAMPLE)
        cuts = np.maximum(count_below(times, schedule.stops.time), count_below(listed, schedule.stops.order))
        total = (self._rows >= 0).sum(axis=0)
        cuts = collapse(np.concatenate([cuts, np.broadcast_to(total, (1, cuts.shape[1]))]))
        inputs = lanes.inputs.at(lanes.first)
        y = np.zeros((len(system.states), count))
        for index, value in enumerate(system.initial(inputs | {TIME: start})):
            y[index] = value
        undefined = np.flatnonzero(~np.isfinite(y).all(axis=0))
        stalls = [
            Stall(undefined, np.broadcast_to(start, count)[undefined], "an initial value is not a number")
        ]
        motion = Motion(system, count, self._problem.tolerance, self._checkpoint)
        table = Table(
            replace(lanes, inputs=lanes.inputs.only(system.inputs)),
            SteadyState(model, system, lanes, self._checkpoint).settle,
        )
        course = Course(start, end, np.full(1, np.inf), self._samples, cuts)
        body = Body(model, system, y, self._readout.history)
        stalls += run_loop(schedule, course, body, motion, inputs, table, self._on_leg)
        stalls = [stall for stall in stalls if len(stall.lanes)]
        stiff = motion.adaptive is not None and bool(motion.adaptive.is_stiff.any())
        return Piece(self._subjects, self._rows, self._evaluate(motion, stalls), stalls, stiff)

    def _checkpoint(self) -> None:
        self._report(self._done)

    def _on_leg(self, leg: Leg, body: Body) -> None:
        self._done = float(leg.last[0]) / len(self._rows)
        self._checkpoint()
        if self._recorded:
            lanes, index = expand_ranges(
                *(np.broadcast_to(each, len(self._subjects)) for each in (leg.first, leg.last))
            )
            times = self._samples.times
            values = {node: take_lanes(value, lanes) for node, value in body.values.items()}
            values[TIME] = times[index, lanes if times.shape[1] > 1 else 0]
            for node, formula in self._readout.recorded.items():
                self._recorded[node][index, lanes] = formula(values)[0]

    def _evaluate(self, motion: Motion, stalls: list[Stall]) -> list[Array]:
        formula, samples = self._readout.formula, self._samples
        values = (
            self._lanes.inputs.only(formula.symbols).at(self._rows) | self._recorded | {TIME: samples.times}
        )
        for state, index, amounts in zip(self._readout.states, samples.states, samples.values, strict=True):
            values[state] = amounts
            if motion.adaptive:
                largest = motion.adaptive.peaks[index]
                if (amounts < 0).any():
                    amounts[(amounts < 0) & (amounts > -1e-7 * largest)] = 0  # The solver's noise.
                values[peak(state)] = largest
            elif peak(state) in formula.symbols:
                values[peak(state)] = np.where(self._rows < 0, 0, np.abs(amounts)).max(axis=0)
        results = [
            np.broadcast_to(result, samples.values.shape[1:])
            for result in formula(values, spare=self._readout.states)
        ]
        if stalls:
            failed = np.full(len(self._subjects), np.inf)
            for stall in stalls:
                failed[stall.lanes] = np.minimum(failed[stall.lanes], stall.times)
            results = [
                np.where(samples.times >= failed, np.nan, result) if root.uses(Kind.STATE) else result
                for root, result in zip(formula.roots, results, strict=True)
            ]
        return results
