"""An output through a window of time, as polynomials that follow the solution closely.

The window is cut at each lane's own jumps, and into panels of five points that lie closer together after a
jump. Lanes for which the panels are too coarse are solved again with finer ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from etascope.core.arrays import Array, collapse, take_lanes
from etascope.core.progress import Progress, unmeasured
from etascope.dosing.rows import episode_ends
from etascope.expressions.graph import INPUTS, Bindings, Formula, Node, symbols
from etascope.expressions.noise import denoised
from etascope.simulation.batches import Batch, SimulationProblem, batches
from etascope.simulation.loop import Sweep
from etascope.solvers.problem import LaneFailure, Segment

# A segment is halved this many times towards its start, and each part has this many panels.
_FINENESS = ((6, 4), (10, 12), (14, 64), (18, 512))
# The largest fourth difference within a panel, as a share of the peak. A kink then errs by a third of it.
_ROUGHNESS = 1e-3
_FOURTH_DIFFERENCE = np.array([1.0, -4, 6, -4, 1])


@dataclass(frozen=True)
class Trace:
    subjects: Array
    start: Array  # Panels by lanes. A panel that a lane does not use has no width.
    width: Array
    values: Array  # Five evenly spaced points by panels by lanes.
    failures: list[LaneFailure]


def trace(
    problem: SimulationProblem, output: Node, start: float, end: float, progress: Progress, level: int = 0
) -> Iterator[Trace]:
    """At a jump on either edge, the window holds the side that faces inward."""
    records, fractions = problem.records, _panel_fractions(*_FINENESS[level])
    time, episodes = records.time, records.episodes
    overlaps = (episode_ends(records.events) > start) & (
        (time[episodes[:-1]] < end) | ~records.events.is_reset[episodes[:-1]]
    )
    followed = symbols([output], INPUTS)
    # Roughly: each dose in the window starts one or two segments, and so does any other row that acts.
    interval = np.where(records.events["II"] > 0, records.events["II"], np.inf)
    acts = np.minimum(records.repeats, (end - start) / interval + 1) + bool(problem.inputs.stepwise)
    segments = 1 + 2 * np.add.reduceat(
        acts * (time < end) * ((time >= start) | (records.repeats > 1)), episodes[:-1]
    )
    formula = Formula(denoised([output], 0.0))
    for batch in batches(
        problem, (overlaps * segments * len(fractions) * 3).astype(np.intp), followed, progress
    ):
        with np.errstate(all="ignore"):
            whole = _trace_batch(batch, output, formula, start, end, fractions)
            size = np.abs(whole.values).max(axis=(0, 1), initial=0)
            rough = (
                np.abs(np.tensordot(_FOURTH_DIFFERENCE, whole.values, 1)).max(axis=0, initial=0)
                > _ROUGHNESS * size
            )
        if level + 1 == len(_FINENESS) or not rough.any():
            yield whole
            continue
        yield replace(whole, width=whole.width * ~rough)
        for again, low, high in _to_solve_again(batch, rough, start, end):
            for finer in trace(problem.of(again), output, low, high, unmeasured(progress), level + 1):
                yield replace(finer, subjects=again[finer.subjects])


def _to_solve_again(
    batch: Batch, rough: Array, start: float, end: float
) -> Iterator[tuple[Array, float, float]]:
    """The subjects to solve again, and for which part of the window: only the rough lane's episode."""
    records = batch.problem.records
    if not records.events.is_reset.any():
        yield batch.subjects[rough], start, end
        return
    for episode in np.unique(take_lanes(batch.episodes, np.flatnonzero(rough))).tolist():
        row = records.episodes[episode]
        opens = float(records.time[row]) if records.events.is_reset[row] else start
        closes = float(episode_ends(records.events)[episode])
        yield batch.subjects[rough & (batch.episodes == episode)], max(start, opens), min(end, closes)


def _panel_fractions(halvings: int, panels: int) -> Array:
    edges = np.append(0, 0.5 ** np.arange(halvings, -1, -1.0))
    fractions: Array = np.interp(
        np.arange((halvings + 1) * panels * 4 + 1) / (panels * 4), np.arange(len(edges)), edges
    )
    return fractions


def _trace_batch(
    batch: Batch, output: Node, formula: Formula, start: float, end: float, fractions: Array
) -> Trace:
    schedule, count = batch.schedule(), len(batch.subjects)
    finish = collapse(np.minimum(episode_ends(batch.problem.records.events)[batch.episodes], end))
    inner = np.minimum(schedule.stops.time, finish)
    edges = np.stack(np.broadcast_arrays(batch.start, *inner, finish))
    early, late = np.clip(start, edges[:-1], edges[1:]), edges[1:]
    used = (late > early).any(axis=1)
    early, late = early[used, None], late[used, None]
    times = np.minimum(early + (late - early) * fractions[:, None], late)
    samples = batch.samples(times.reshape(-1, times.shape[-1]), [output])
    values = np.empty((len(samples.times), count))

    def evaluate(segment: Segment, inputs: Bindings) -> None:
        if segment.last[0] > segment.first[0]:
            chosen = slice(segment.first[0], segment.last[0])
            (values[chosen],) = batch.evaluate(formula, inputs, samples, chosen)

    sweep = Sweep(
        batch.start, finish, np.full(1, np.inf), samples, (np.cumsum(used) * len(fractions))[:, None]
    )
    batch.run(schedule, sweep, batch.initial_state([output]), evaluate)
    by_segment = values.reshape(len(times), len(fractions), count)
    panels = np.stack([by_segment[:, point : len(fractions) - 4 + point : 4] for point in range(5)]).reshape(
        5, -1, count
    )
    width = np.diff(times[:, ::4], axis=1).reshape(-1, times.shape[-1])
    panels[:, np.broadcast_to(width == 0, panels.shape[1:])] = 0
    return Trace(batch.subjects, times[:, :-1:4].reshape(width.shape), width, panels, batch.failures)
