"""A simulation's results, solved when they are first asked for."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from etascope.core.arrays import Array, pad_ranges, pick
from etascope.core.errors import LimitError
from etascope.core.progress import Progress, no_progress, unmeasured
from etascope.dosing.events import Events
from etascope.dosing.inputs import Inputs, Stepwise
from etascope.expressions.graph import Formula, Kind, Node, apply, symbol, where
from etascope.language.model import DOSE_AMOUNT, Model
from etascope.population.cohort import Cohort
from etascope.population.draws import is_plain_number, time_keys, uniform
from etascope.simulation.batches import SimulationProblem
from etascope.simulation.impossible import NegativeValueMonitor, checks_of
from etascope.simulation.notes import dosing_notes
from etascope.simulation.solve import BatchResult, solve
from etascope.solvers.problem import WHY_UNDEFINED, LaneFailure

if TYPE_CHECKING:
    import pandas as pd

MAX_VALUES = 250_000_000  # Subjects times samples in one array: 2 GB.

_OUTPUT = symbol(Kind.SOLVER, "output")


class UnsolvedWarning(UserWarning):
    """Some subjects have no result. `Run.failures` lists them."""


@dataclass(frozen=True)
class Failure:
    subject: str  # The ID.
    time: float
    cause: str

    def __str__(self) -> str:
        return f"Subject {self.subject} at time {self.time:.6g}: {self.cause}."


def summarise_failures(failures: Sequence[Failure], subjects: int, shown: int = 5) -> str:
    lines = [
        f"{len(failures):,} of {subjects:,} subjects have no result from some time on.",
        *map(str, failures[:shown]),
    ]
    if len(failures) > shown:
        lines.append(f"And {len(failures) - shown:,} more.")
    return "\n".join(lines)


class Run:
    """`run["cp"]` is an array of subjects by observation times. `run.to_frame()` is the data set."""

    def __init__(
        self,
        problem: SimulationProblem,
        cohort: Cohort,
        seed: int,
        typical: bool,
        progress: Progress = no_progress,
    ) -> None:
        if len(problem.model.outputs) > 1:
            which = Stepwise(
                np.arange(len(problem.model.outputs), dtype=float)[:, None], problem.records.output
            )
            problem = replace(problem, inputs=problem.inputs.having(_OUTPUT, which))
        self.problem, self.cohort, self.progress = problem, cohort, progress
        self.seed, self.typical = seed, typical
        self.regimen_seed = seed  # Of residual errors and adherence, which each regimen may draw anew.
        self.used_stiff_solver = False
        self.later_notes: tuple[str, ...] = ()
        self.limits: Mapping[str, float] = {}  # Of quantification, by output.
        self.central_cohort: Callable[[], Cohort] = lambda: cohort
        self._solved: dict[Node, Array] = {}
        self._failures: dict[int, Failure] = {}

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def events(self) -> Events:
        return self.problem.records.events

    def __len__(self) -> int:
        return len(self.cohort.keys)

    @cached_property
    def ids(self) -> Array:
        """Each subject's ID: numbers, unless the table's IDs are text."""
        labels = self.events.ids
        if len(labels) != len(self) or all(map(is_plain_number, labels)):
            return self.cohort.keys.astype(np.int64)
        return np.array(labels, dtype=object)

    @cached_property
    def rows(self) -> Array:
        """The table's row for each sample and design, filled up with -1."""
        observations, bounds = self.events.observations, self.events.bounds
        index = pad_ranges(
            np.searchsorted(observations, bounds[:-1]), np.searchsorted(observations, bounds[1:])
        )
        return np.where(index < 0, -1, observations[index])

    @property
    def times(self) -> Array:
        """The observation times: one row of them for a design, and otherwise one for each subject."""
        times = np.where(self.rows < 0, np.nan, self.events["TIME"][self.rows])
        return times[:, 0] if self.events.is_design else times.T

    @property
    def solver(self) -> str:
        """One of "exact", "explicit" and "stiff". The last is known only after a solve."""
        return "exact" if self.problem.system.is_exact else "stiff" if self.used_stiff_solver else "explicit"

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about how the input was read."""
        return (
            *self.cohort.notes,
            *dosing_notes(self.problem),
            *self.later_notes,
        )

    @property
    def failures(self) -> list[Failure]:
        """The subjects whose solve failed. Their values are NaN from that time on."""
        self.evaluate([])
        return self.failures_so_far

    @property
    def failures_so_far(self) -> list[Failure]:
        """Without solving any further. Those who are impossible from the start need no solve."""
        for stall in self._impossible_at_start:
            self.note_failures(stall.lanes, stall.times, stall.cause)
        return [self._failures[subject] for subject in sorted(self._failures)]

    @cached_property
    def _impossible_at_start(self) -> list[LaneFailure]:
        problem = self.problem
        rows = self.events.bounds[problem.designs[: 1 if self.events.is_design else None]]
        watch = NegativeValueMonitor(checks_of(self.model, problem.records), (), len(self), problem.records)
        return watch.at_start(problem.inputs.at(rows), np.minimum(problem.records.time[rows], 0))

    def __getitem__(self, name: str) -> Array:
        """Any variable of the model, or DV, IPRED or PRED. Shorter subjects are filled up with NaN."""
        known = len(self._failures)
        if name in self.model.variables or name not in ("DV", "IPRED", "PRED"):
            (values,) = self.evaluate([self.model.lookup(name)])
        elif name == "PRED":
            values = np.broadcast_to(self.without_effects()["IPRED"].T, (len(self.rows), len(self)))
        else:
            prediction, *arguments = self.evaluate(
                [self.prediction, *(self.error_arguments if name == "DV" else [])]
            )
            rows = pick(self.rows, np.arange(len(self.rows))[:, None])
            values = (
                self.observed(rows, np.arange(len(self)), prediction, arguments)
                if name == "DV"
                else prediction
            )
        if len(self._failures) > known:
            warnings.warn(summarise_failures(self.failures, len(self)), UnsolvedWarning, stacklevel=2)
        return values.T

    def to_frame(self, keep: Sequence[str] = (), *, decompose: bool = False) -> "pd.DataFrame":
        """The table that `etascope simulate` writes.

        `keep` adds variables or random effects, and `decompose` the parts that sum to DV.
        """
        import pandas as pd

        from etascope.simulation.dataset import frames

        frame = pd.concat(frames(self, keep, decompose=decompose), ignore_index=True)
        if self._failures:
            warnings.warn(summarise_failures(self.failures_so_far, len(self)), UnsolvedWarning, stacklevel=2)
        return frame

    def at_start(self, nodes: Sequence[Node]) -> list[Array]:
        """Expressions that need no solving, on each subject's first row."""
        rows = self.events.bounds[self.problem.designs[: 1 if self.events.is_design else None]]
        return [np.broadcast_to(each, len(self)) for each in Formula(nodes)(self.problem.inputs.at(rows))]

    def give(self, amounts: Stepwise) -> None:
        """Give each subject doses of their own. Call it before anything is solved."""
        self.problem = replace(self.problem, inputs=self.problem.inputs.having(DOSE_AMOUNT, amounts))

    def central(self) -> "Run":
        """The same doses in subjects with no random effects and the population's middle covariates."""
        inputs = self.central_cohort().inputs(self.model)
        if amounts := self.problem.inputs.stepwise.get(DOSE_AMOUNT):
            inputs = inputs.having(DOSE_AMOUNT, amounts)
        problem = replace(self.problem, inputs=inputs)
        return Run(problem, self.cohort, self.seed, True, self.progress).without_effects()

    def without_effects(self, effects: Sequence[str] | None = None) -> "Run":
        """The same subjects with these random effects, or all, at zero. Where all are alike, just one."""
        zero = {
            symbol(Kind.EFFECT, name): np.zeros(1)
            for name in (self.model.effects if effects is None else effects)
        }
        stepwise = {node: step for node, step in self.problem.inputs.stepwise.items() if node not in zero}
        inputs = Inputs({**self.problem.inputs.fixed, **zero}, stepwise)
        problem, cohort = replace(self.problem, inputs=inputs), self.cohort
        widths = [
            value.shape[-1]
            for value in (*inputs.fixed.values(), *(step.values for step in stepwise.values()))
        ]
        if self.events.is_design and max(widths, default=1) == 1:
            problem, cohort = (
                replace(problem, designs=problem.designs[:1]),
                replace(cohort, keys=cohort.keys[:1]),
            )
        return Run(problem, cohort, self.seed, typical=True, progress=unmeasured(self.progress))

    def _by_output(self, options: Sequence[Node]) -> Node:
        chosen = options[0]
        for index, option in enumerate(options[1:], start=1):
            chosen = where(apply("equal", _OUTPUT, index), option, chosen)
        return chosen

    @cached_property
    def prediction(self) -> Node:
        """The expression for IPRED: each row's own output."""
        return self._by_output([output.prediction for output in self.model.outputs])

    @cached_property
    def error_arguments(self) -> list[Node]:
        """Each row's own output's arguments. An output that has fewer is filled up with its prediction."""
        if self.typical:
            return []
        outputs = self.model.outputs
        most = max(len(output.arguments) for output in outputs)
        padded = [
            output.arguments + (output.prediction,) * (most - len(output.arguments)) for output in outputs
        ]
        return [self._by_output(options) for options in zip(*padded, strict=True)]

    def observed(self, rows: Array, subjects: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        """DV for pairs of a row and a subject, from IPRED and the values of `error_arguments`."""
        records, result = self.problem.records, prediction
        for index, output in enumerate(self.model.outputs):
            if self.typical or not output.observation.has_error:
                continue
            keys = self.cohort.keys[subjects], time_keys(records.time[rows]), self._repeats[rows]
            share = uniform(self.regimen_seed, f"residual {output.name}", *keys)
            drawn = output.observation.draw(prediction, arguments, share)
            result = np.where(records.output[rows] == index, drawn, result)
        return np.where(self.events["MDV"][rows] == 1, np.nan, result)

    @cached_property
    def _repeats(self) -> Array:
        """For each row: how many observations of its output the subject already has at that time."""
        records, rows = self.problem.records, self.events.observations
        keys = np.stack([records.time[rows], records.output[rows], self.events.owner[rows]])
        order = np.lexsort(keys)
        opens = np.append(True, (np.diff(keys[:, order]) != 0).any(axis=0))[: len(rows)]
        repeats = np.zeros(len(self.events), dtype=np.intp)
        repeats[rows[order]] = np.arange(len(rows)) - np.maximum.accumulate(np.arange(len(rows)) * opens)
        return repeats

    def evaluate(self, nodes: Sequence[Node]) -> list[Array]:
        """Each expression at the observations: samples by subjects."""
        missing = [node for node in dict.fromkeys([self.prediction, *nodes]) if node not in self._solved]
        if missing:
            shape = (len(self.rows), len(self))
            if shape[0] * shape[1] > MAX_VALUES:
                raise LimitError(
                    f"{shape[1]:,} subjects with {shape[0]:,} samples each are more than "
                    f"{MAX_VALUES:,} values. Use fewer."
                )
            self._solved |= zip(missing, self._assemble(missing, shape), strict=True)
        return [self._solved[node] for node in nodes]

    def _assemble(self, nodes: list[Node], shape: tuple[int, int]) -> list[Array]:
        observations, design = self.events.observations, self.events.is_design
        results = [np.empty(shape) if design else np.full(shape, np.nan) for _ in nodes]
        for piece in self.pieces(observations, nodes, np.arange(len(self))):
            if design and piece.values[0].shape == shape:
                return piece.values
            place = np.searchsorted(observations, piece.rows)
            if design:
                block = np.s_[place[0, 0] : place[-1, 0] + 1, piece.subjects[0] : piece.subjects[-1] + 1]
                for result, values in zip(results, piece.values, strict=True):
                    result[block] = values
            else:
                place = place - np.searchsorted(observations, self.events.bounds[piece.subjects])
                real = np.broadcast_to(piece.rows >= 0, place.shape)
                for result, values in zip(results, piece.values, strict=True):
                    result[place[real], piece.subjects[np.nonzero(real)[1]]] = values[real]
        for result in results:
            result.flags.writeable = False  # Later calls return the same array.
        return results

    def pieces(
        self, rows: Array, nodes: Sequence[Node], subjects: Array, progress: Progress | None = None
    ) -> Iterator[BatchResult]:
        """Solve some subjects, batch by batch, and note who fails."""
        problem = self.problem
        if len(subjects) < len(self):
            problem = problem.of(subjects)
        for part in solve(problem, rows, nodes, progress or self.progress):
            piece = replace(part, subjects=subjects[part.subjects])
            self.used_stiff_solver |= piece.is_stiff
            for stall in piece.stalls:
                self.note_failures(piece.subjects[stall.lanes], stall.times, stall.cause)
            if self.prediction in nodes:
                self._check_defined(piece, piece.values[list(nodes).index(self.prediction)])
            yield piece

    def _check_defined(self, piece: BatchResult, prediction: Array) -> None:
        suspects = np.flatnonzero(~(prediction.max(axis=0) < np.inf))
        rows = np.broadcast_to(piece.rows, prediction.shape)[:, suspects]
        undefined = ~(prediction[:, suspects] < np.inf) & (rows >= 0) & (self.events["EVID"][rows] == 0)
        found = undefined.any(axis=0)
        first = rows[undefined.argmax(axis=0), np.arange(len(suspects))][found]
        cause = f"the output is not a number ({WHY_UNDEFINED})"
        self.note_failures(piece.subjects[suspects[found]], self.events["TIME"][first], cause)

    def note_failures(self, subjects: Array, times: Array, cause: str) -> None:
        for subject, time in zip(subjects.tolist(), times.tolist(), strict=True):
            self._failures.setdefault(subject, Failure(str(self.ids[subject]), time, cause))
