"""For a window without an end: how long each subject must be followed until nothing changes any more.

The output alone cannot tell, since a saturated effect stays flat for as long as the drug lasts. So every
state that the output depends on must have come to rest too.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.notes import FailureCause
from etascope.core.progress import no_progress
from etascope.expressions.graph import Kind, Node, symbols
from etascope.language.model import Model
from etascope.simulation.batches import batches
from etascope.simulation.run import UNDEFINED_IN_WINDOW, Failure, Run
from etascope.simulation.trace import Trace

# Each round is this many times longer than the last. Starting at a week, that covers half-lives of ten years.
_ROUNDS, _GROWTH = 5, 16
# A round's sampling times, as fractions of its length. They are dense in the last three quarters.
_SHARES = np.concatenate([[0], 2 ** np.arange(-22, -2, 0.5), 2 ** np.linspace(-2, 0, 33)])
_EARLIER_HALF, _LATER_HALF = slice(-33, -16), slice(-17, None)
# A signal is at rest when no more than this fraction of its whole change remains.
_OUTPUT_LEFT, _AREA_LEFT, _STATE_LEFT = 1e-6, 1e-4, 1e-3
NOISE = 1e-4  # The solvers' accuracy, as a share of a value.
_SUBJECTS_AT_ONCE = 5000


@dataclass(frozen=True, eq=False)
class FollowUp:
    """`until` and `final` are NaN for a subject who cannot be solved, or never comes to rest."""

    runs: tuple[Run, ...]  # One for each round, with its failures. The last reaches past everybody's `until`.
    until: Array
    final: Array  # The output at rest. It is exactly zero where it washes out.
    failures: tuple[
        Failure, ...
    ]  # Of all whose `until` is NaN. A run's own failure gives a more exact cause.

    def traces(self, output: int, start: float) -> Iterator[Trace]:
        """In ever longer stretches, each only for subjects not yet at rest, so that fast ones keep detail."""
        pending = np.flatnonzero(self.until > start)
        end = float(np.median(self.until[pending])) if len(pending) else start
        opening = start
        while len(pending):
            yield from self.runs[-1].traces(output, opening, end, pending)
            pending = pending[self.until[pending] > end]
            opening, end = end, min(start + 8 * (end - start), float(np.nanmax(self.until)))


def follow_up(
    run_at: Callable[[Array], Run], output: int, start: float, last_event: float, week: float
) -> FollowUp:
    """`run_at` gives the run with samples at some times. `last_event` is the last that its table lists."""
    run = run_at(np.array([max(start, last_event)]))
    quiet_from = max(start, last_event, _last_stop(run))
    signals = _signals(run.model, output)
    until, final = np.full((2, len(run)), np.nan)
    pending, oscillating, runs = np.arange(len(run)), [], []
    for number in range(_ROUNDS):
        times = start + max(week, 5 * (quiet_from - start)) * _GROWTH**number * _SHARES
        run, unsettled = run_at(times), []
        runs.append(run)
        for subjects in np.array_split(pending, -(-len(pending) // _SUBJECTS_AT_ONCE)):
            values = _sampled(run, signals, times, subjects)
            is_solved = np.isfinite(values).all(axis=(0, 1))
            subjects, values = subjects[is_solved], values[:, :, is_solved]
            first_at_rest = _first_at_rest(values)
            is_done = first_at_rest <= len(times) + _EARLIER_HALF.start
            until[subjects[is_done]] = np.maximum(times[first_at_rest[is_done]], times[times > quiet_from][0])
            final[subjects[is_done]] = _final(values[0][:, is_done])
            # A first round is too short to tell a rhythm from a damped oscillation.
            keeps_oscillating = ~is_done & _keeps_oscillating(values[0]) & (number > 0)
            oscillating.append(subjects[keeps_oscillating])
            unsettled.append(subjects[~is_done & ~keeps_oscillating])
        if not len(pending := np.concatenate(unsettled)):
            break
    never_at_rest = set(np.concatenate([pending, *oscillating]).tolist())
    failures = (
        Failure(str(run.ids[subject]), float(times[-1]), FailureCause.NEVER_AT_REST)
        if subject in never_at_rest
        else Failure(str(run.ids[subject]), start, UNDEFINED_IN_WINDOW)
        for subject in np.flatnonzero(np.isnan(until)).tolist()
    )
    return FollowUp(tuple(runs), until, final, tuple(failures))


def _last_stop(run: Run) -> float:
    """When the last dose has entered anybody, after its lag and its infusion."""
    everybody = np.ones(len(run.problem.records.episodes) - 1, dtype=np.intp)
    with np.errstate(all="ignore"):
        stops = [batch.schedule().stops.time for batch in batches(run.problem, everybody, (), no_progress)]
    return max(
        (float(times.max(where=np.isfinite(times), initial=-np.inf)) for times in stops), default=-np.inf
    )


def _signals(model: Model, output: int) -> list[Node]:
    """The output, and every state that it depends on."""
    slopes = {each.amount: each.derivative for each in model.compartments}
    signals = [model.outputs[output].prediction]
    for signal in signals:
        read = symbols([signal, slopes.get(signal, signal)], Kind.STATE)
        signals += [state for state in read if state not in signals]
    return signals


def _sampled(run: Run, signals: list[Node], times: Array, subjects: Array) -> Array:
    """Signals by times by subjects."""
    values = np.full((len(signals), len(times), len(subjects)), np.nan)
    events = run.events
    # Every subject has these samples, in this order, whether they share a table or not.
    sample_of_row = np.zeros(len(events), dtype=np.intp)
    sample_of_row[events.observations] = np.arange(len(events.observations)) % len(times)
    for piece in run.pieces(events.observations, signals, subjects):
        rows = np.broadcast_to(piece.rows, piece.values[0].shape)
        place = (
            sample_of_row[rows[rows >= 0]],
            np.searchsorted(subjects, piece.subjects)[np.nonzero(rows >= 0)[1]],
        )
        for result, solved in zip(values, piece.values, strict=True):
            result[place] = solved[rows >= 0]
    return values


def _first_at_rest(values: Array) -> Array:
    """For each subject, the first sample from which every signal stays at its last value."""
    left = np.full((len(values), 1), _STATE_LEFT)
    left[0] = _OUTPUT_LEFT
    allowed = left * np.ptp(values, axis=1) + NOISE * np.abs(values[:, -1])
    is_moving = (np.abs(values - values[:, -1:]) > allowed[:, None]).any(axis=0)
    # A low tail can be long enough to hold much of the area.
    area = np.maximum(np.abs(values[0] - values[0, -1]) - NOISE * np.abs(values[0, -1]), 0) * _SHARES[:, None]
    is_moving |= area > _AREA_LEFT * area.max(axis=0, initial=0)
    return np.asarray((is_moving * np.arange(1, len(is_moving) + 1)[:, None]).max(axis=0, initial=0))


def _final(output: Array) -> Array:
    """The output's last value, or exactly zero where that is negligible beside its peak."""
    return np.where(np.abs(output[-1]) <= _OUTPUT_LEFT * np.abs(output).max(axis=0, initial=0), 0, output[-1])


def _keeps_oscillating(output: Array) -> Array:
    """Whether the output has a lasting rhythm, such as a daily one. Following it further would not help."""
    earlier, later = (np.ptp(output[half], axis=0) for half in (_EARLIER_HALF, _LATER_HALF))
    travelled = np.abs(np.diff(output[_LATER_HALF], axis=0)).sum(axis=0)
    return np.asarray(
        (later > earlier / 2) & (travelled > 2.5 * later) & (later > NOISE * np.abs(output[-1]))
    )
