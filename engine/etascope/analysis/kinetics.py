"""How fast a subject's output fades, and how soon it reaches steady state."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from etascope.arrays import Array
from etascope.language.calculus import differentiate
from etascope.language.graph import TIME, ZERO, Formula, Kind, Node, substitute, symbols
from etascope.language.model import Compartment, Model
from etascope.simulation.run import Run

_SHARE_OF_STEADY = 0.9
_POINTS = 16  # In each dosing interval.
_HORIZONS = (24, 192, 1536)  # Dosing intervals.


def _reachable(start: set[int], links: Array) -> set[int]:
    while (wider := start | set(np.flatnonzero(links[:, sorted(start)].any(axis=1)).tolist())) != start:
        start = wider
    return start


def terminal_half_life(run: Run, output: int, time: float) -> Array:
    """From the slowest rate between the doses and the output, at the low levels of a washout.

    Covariates and anything else that changes are as at `time`.
    """
    system, records = run.problem.system, run.problem.records
    columns = [differentiate(system.written, state) for state in system.states]
    links = np.array([[entry is not ZERO for entry in column] for column in columns], dtype=bool).T
    read = {
        system.states.index(state) for state in symbols([run.model.outputs[output].prediction], Kind.STATE)
    }
    dosed = set(records.compartment[records.events.is_dose].tolist())
    chosen = sorted((_reachable(dosed, links) & _reachable(read, links.T)) - set(system.accumulators))
    if not chosen:
        return np.full(len(run), np.nan)
    bounds = records.events.bounds
    rows = bounds[:-1] + np.maximum(np.add.reduceat(records.time <= time, bounds[:-1]) - 1, 0)
    values = run.problem.inputs.at(rows[run.problem.designs] if len(rows) > 1 else rows)
    values[TIME] = np.array(time)
    values |= zip(system.states, system.initial(values), strict=True)
    entries = Formula(columns[column][row] for row in chosen for column in chosen)
    values |= {
        fact: np.array(time - 1e9 if fact.name.endswith("time") else 0.0)
        for fact in entries.symbols
        if fact.uses(Kind.HISTORY)
    }
    if any(each not in values for each in entries.symbols):
        return np.full(len(run), np.nan)
    flat = np.stack([np.broadcast_to(entry, len(run)) for entry in entries(values)], axis=1)
    matrix = flat.reshape(len(run), len(chosen), -1)
    rate = -np.linalg.eigvals(np.nan_to_num(matrix)).real.max(axis=1)
    return np.asarray(
        np.log(2) / np.where((rate > 1e-14) & np.isfinite(matrix).all(axis=(1, 2)), rate, np.nan)
    )


def with_area(model: Model, output: int) -> tuple[Model, Node, Node]:
    """The model with a compartment for the output's area; that area; and the output's baseline."""
    prediction = model.outputs[output].prediction
    area = Compartment("area of the output", prediction)
    (baseline,) = substitute([prediction], {each.amount: each.initial for each in model.compartments})
    return replace(model, compartments=(*model.compartments, area)), area.amount, baseline


def time_to_steady_state(
    dosed_for: Callable[[int, Array], Run], area: Node, baseline: Node, interval: float, steady_mean: Array
) -> Array:
    """When the mean over the last interval has come 90% of the way from the baseline to its steady value.

    `dosed_for(intervals, times)` runs the maintenance doses from an empty body. NaN: not in 1,536 intervals.
    """
    result = np.full(len(steady_mean), np.nan)
    for intervals in _HORIZONS:
        pending = np.flatnonzero(np.isnan(result) & np.isfinite(steady_mean))
        if not len(pending):
            break
        times = interval * np.arange(intervals * _POINTS + 1) / _POINTS
        run = dosed_for(intervals, times)
        for piece in run.pieces(run.events.observations, [area, baseline], pending):
            rest = piece.values[1][0]
            gained = piece.values[0] - rest * times[:, None]
            recent = gained - np.concatenate([np.zeros((_POINTS, gained.shape[1])), gained[:-_POINTS]])
            with np.errstate(all="ignore"):
                # On this scale an exponential approach is a straight line.
                left = np.log(np.maximum(1 - recent / interval / (steady_mean[piece.subjects] - rest), 1e-12))
                result[piece.subjects] = _first_below(times, left, np.log(1 - _SHARE_OF_STEADY))
    return result


def _first_below(times: Array, values: Array, level: float) -> Array:
    after, lanes = (values <= level).argmax(axis=0), np.arange(values.shape[1])
    early, late = values[after - 1, lanes], values[after, lanes]
    crossing: Array = times[after - 1] + (times[1] - times[0]) * (level - early) / (late - early)
    return np.where(after > 0, crossing, np.nan)
