"""Exposure, from the solution itself: the plot's grid and the sampling times play no part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from etascope.core.arrays import Array, pick
from etascope.core.errors import EtascopeError
from etascope.simulation.run import Run
from etascope.simulation.trace import Trace

_NODES, _FINE = np.linspace(0, 1, 5), np.linspace(0, 1, 65)
_TO_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True))
_TO_FINE = np.vander(_FINE, 5, increasing=True) @ _TO_POWERS
_TO_MEAN = 1 / np.arange(1, 6) @ _TO_POWERS
_TO_END_SLOPES = np.array([[0, 1, 0, 0, 0], [0, 1, 2, 3, 4]]) @ _TO_POWERS


@dataclass(frozen=True, eq=False)
class Exposure:
    """Each field has a value for each subject, which is NaN for those subjects could not be solved."""

    start: float
    end: float
    cmax: Array
    tmax: Array  # From the window's start.
    cmin: Array
    tmin: Array
    trough: Array  # At the window's end, before any dose there.
    auc: Array
    duration: Array  # How long the subject was followed.
    time_above: dict[float, Array] = field(default_factory=dict)
    last_above: dict[float, Array] = field(default_factory=dict)  # From the window's start; 0 if never.
    last_below: dict[float, Array] = field(default_factory=dict)

    @property
    def cavg(self) -> Array:
        return self.auc / (self.end - self.start)

    def percent_above(self, level: float) -> Array:
        return np.asarray(100 * self.time_above[level] / (self.end - self.start)).clip(0, 100)


def measure(
    parts: Iterable[Trace], subjects: int, start: float, end: float, levels: Sequence[float] = ()
) -> Exposure:
    def filled(value: float) -> Array:
        return np.full(subjects, value)

    by_level = [{level: filled(0.0) for level in levels} for _ in range(3)]
    # The lowest value is gathered as the highest of its negative.
    cmax, negative_cmin = filled(-np.inf), filled(-np.inf)
    tmax, tmin, trough, auc, duration = (filled(0.0) for _ in range(5))
    total = Exposure(start, end, cmax, tmax, negative_cmin, tmin, trough, auc, duration, *by_level)
    reached = filled(-np.inf)
    for part in parts:
        if part.values.size:
            with np.errstate(all="ignore"):
                _add(total, reached, part)
    is_unsolved = ~np.isfinite(auc) | (duration == 0)
    by_subject = [cmax, tmax, negative_cmin, tmin, trough, auc, duration]
    for values in (*by_subject, *(each for times in by_level for each in times.values())):
        values[is_unsolved] = np.nan
    return replace(total, cmin=0.0 - negative_cmin)


def _add(total: Exposure, reached: Array, part: Trace) -> None:
    """Add a part of the window. A subject may appear in it more than once, for the two sides of a reset."""
    values, subjects = part.values, part.subjects
    start, width = (
        np.broadcast_to(each, values.shape[1:]) for each in (part.start - total.start, part.width)
    )
    used = width > 0
    np.add.at(total.duration, subjects, width.sum(axis=0))
    np.add.at(total.auc, subjects, (np.tensordot(_TO_MEAN, values, 1) * width).sum(axis=0))
    # A panel that rises or falls throughout has its extremes at its ends. Only the others are looked into.
    slopes = np.concatenate([np.diff(values, axis=0), np.tensordot(_TO_END_SLOPES, values, 1)])
    noise = 1e-11 * np.abs(values[2])
    turns = used & (slopes.min(axis=0) < -noise) & (slopes.max(axis=0) > noise)
    fine = _TO_FINE @ values[:, turns]
    high, low = np.maximum(values[0], values[4]), np.minimum(values[0], values[4])
    powers = _TO_POWERS @ values[:, turns]
    for sign, extreme, best, when in ((1, high, total.cmax, total.tmax), (-1, low, total.cmin, total.tmin)):
        share = (sign * (values[4] - values[0]) > noise) * 1.0  # Of the panel, where its extreme lies.
        share[turns] = _top(sign * fine)
        extreme[turns] = np.polynomial.polynomial.polyval(share[turns], powers, tensor=False)
        # Where the output leaves zero at a kink, the polynomial must not take it to the other side.
        one_sided = (sign * values[:, turns]).max(axis=0) <= 0
        extreme[turns] = np.where(one_sided & (sign * extreme[turns] > 0), 0, extreme[turns])
        extreme[~used] = -sign * np.inf
        # Of extremes that are equal but for rounding, the first counts.
        top = (sign * extreme).max(axis=0)
        first = (sign * extreme >= top - 1e-11 * np.abs(top)).argmax(axis=0)
        _keep_largest(best, when, subjects, top, pick(start + share * width, first))
    ends = np.where(used, start + width, -np.inf)
    _keep_largest(reached, total.trough, subjects, ends.max(axis=0), pick(values[4], ends.argmax(axis=0)))
    for level in total.time_above:
        crossed = (low <= level) & (high > level)
        spent = (low > level) * 1.0
        latest_above, latest_below = np.where(low > level, 1, np.nan), np.where(high <= level, 1, np.nan)
        excess = _TO_FINE @ values[:, crossed] - level
        spent[crossed], latest_above[crossed], latest_below[crossed] = _crossings(excess)
        np.add.at(total.time_above[level], subjects, (spent * width).sum(axis=0))
        for target, latest in ((total.last_above, latest_above), (total.last_below, latest_below)):
            np.fmax.at(
                target[level],
                subjects,
                np.fmax.reduce(np.where(used, start + latest * width, np.nan), axis=0),
            )


def _keep_largest(best: Array, companion: Array, subjects: Array, values: Array, companions: Array) -> None:
    before = best[subjects]
    np.fmax.at(best, subjects, values)
    won = (values == best[subjects]) & (values > before)
    companion[subjects[won]] = companions[won]


def _top(fine: Array) -> Array:
    """Where in each panel the largest value lies, from a parabola through three points."""
    best = fine.argmax(axis=0)
    centre = best.clip(1, len(fine) - 2)
    before, at, after = (fine[centre + shift, np.arange(fine.shape[1])] for shift in (-1, 0, 1))
    bend = before - 2 * at + after
    last = len(fine) - 1
    place: Array = np.where(bend < 0, centre + (before - after) / (2 * bend), best).clip(0, last) / last
    return place


def _crossings(excess: Array) -> tuple[Array, Array, Array]:
    """For each panel, as shares of it: the time above zero, and the last moments above and not above."""
    left, right, steps = excess[:-1], excess[1:], len(excess) - 1
    zero = np.where((left > 0) != (right > 0), left / (left - right), 1)
    index = np.arange(steps)[:, None]
    above = np.where(left > 0, zero, 1 - zero).mean(axis=0)
    last_above, last_below = (
        np.where(side[1:], index + 1, np.where(side[:-1], index + zero, 0)).max(axis=0) / steps
        for side in (excess > 0, excess <= 0)
    )
    return above, last_above, last_below


def exposure(
    run: Run, start: float, end: float, *, above: Sequence[float] = (), output: str | None = None
) -> Exposure:
    """Each subject's exposure from `start` to `end`, with the time above each of some levels."""
    names = [each.name for each in run.model.outputs]
    if output is not None and output not in names:
        raise EtascopeError(f"{output} is not an output. The outputs are {', '.join(names)}.")
    run.events.refuse(
        np.isin(np.arange(len(run.events)), run.events.bounds[1:] - 1) & (run.events["TIME"] < end),
        f"the subject's last row comes before the window ends at {end:g}. Add a row there.",
    )
    return measure(run.traces(names.index(output) if output else 0, start, end), len(run), start, end, above)
