"""The times at which a plot is drawn. They follow the doses, and have nothing to do with the sampling."""

import math

import numpy as np

from etascope.arrays import Array
from etascope.dosing.clock import as_written
from etascope.dosing.doses import Lanes, scheduled_doses
from etascope.simulation.run import Run

_POINTS = 360
_MOST_POINTS = 8000


def jumps(run: Run) -> Array:
    """When the first subject's doses enter, their infusions end, and the table's other rows act."""
    records = run.problem.records
    lanes = Lanes(
        records,
        records.episodes[:-1],
        records.episodes[1:],
        run.problem.inputs.of(np.zeros(1, dtype=np.intp)),
    )
    with np.errstate(all="ignore"):
        doses = scheduled_doses(run.model, lanes)
    rows = records.time[records.events["EVID"] != 0]
    times = np.concatenate([rows, doses.entry.ravel(), as_written(doses.entry + doses.duration).ravel()])
    return np.unique(times[np.isfinite(times)])


def plot_times(jump_times: Array, start: float, end: float) -> Array:
    """Both sides of every jump, with points closer together after it, where the curve bends most."""
    edges = np.unique([start, *jump_times[(jump_times > start) & (jump_times < end)], end])
    allowance = _MOST_POINTS // (len(edges) - 1)
    parts = [edges[-1:]]
    for early, late in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        count = min(max(math.ceil(_POINTS * (late - early) / (end - start) - 1e-6), 8), max(allowance - 3, 2))
        shares = np.concatenate(
            [[0], [0.125, 0.25, 0.5, 0.75, 1.5][: max(allowance - count, 2)], np.arange(1, count)]
        )
        parts += [early + (late - early) / count * shares, np.array([late - 1e-9 * max(abs(late), 1)])]
    return np.unique(as_written(np.concatenate(parts)))
