"""The one event loop. It serves every solver, and the search for a steady state."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array, distinct, pick
from etascope.dosing.doses import PROBLEMS, Lanes
from etascope.dosing.schedule import Action, Schedule
from etascope.expressions.graph import Bindings, Node
from etascope.simulation.propagator import Propagator
from etascope.simulation.subject_state import SubjectState
from etascope.solvers.problem import LaneFailure, Samples, Segment


@dataclass(frozen=True)
class Sweep:
    """How far the lanes go, and what is recorded on the way."""

    start: Array
    end: Array
    limit: Array  # Infinity, unless the state at the end is wanted.
    samples: Samples
    cuts: Array  # For each stop, and then for the end: how many samples come before it.


@dataclass(frozen=True)
class TableRows:
    """What the loop needs for the stops that come from rows other than doses."""

    lanes: Lanes
    settle: Callable[
        [SubjectState, Array, Array], list[LaneFailure]
    ]  # Applies the steady state of (chosen lanes, rows).


def run_loop(
    schedule: Schedule,
    course: Sweep,
    body: SubjectState,
    motion: Propagator,
    inputs: dict[Node, Array],
    table: TableRows | None = None,
    on_leg: Callable[[Segment, Bindings], None] = lambda leg, values: None,
) -> list[LaneFailure]:
    """Take `body` through the schedule. A lane that fails is reported, and its state becomes NaN.

    `inputs` follows the changes on the way.
    """
    stops = schedule.stops
    stalls: list[LaneFailure] = []
    clock, sampled = course.start, np.zeros(1, dtype=np.intp)
    for index, cut in enumerate(course.cuts):
        time = stops.time[index] if index < len(stops.time) else np.full(1, np.inf)
        leg = Segment(clock, np.minimum(time, course.end), np.minimum(time, course.limit), sampled, cut)
        values = {**inputs, **body.values}
        body.y, failed = motion.advance(body.y, values, leg, course.samples)
        stalls += failed
        on_leg(leg, values)
        clock, sampled = leg.end, cut
        due = time <= course.end
        if not due.any():
            break
        subject = stops.subject[index]
        for action in distinct(stops.action[index]):
            chosen = due & (stops.action[index] == action)
            if not chosen.any():
                continue
            which = subject if len(subject) == 1 else np.where(chosen, subject, subject[chosen.argmax()])
            if action in (Action.START_DOSE, Action.END_INFUSION):
                stalls += _give(schedule, body, action, chosen, which, time)
            elif table and action == Action.CHANGE_INPUTS:
                changed = table.lanes.inputs.at(which, table.lanes.following(which))
                stepwise = table.lanes.inputs.stepwise
                inputs.update({node: np.where(chosen, changed[node], inputs[node]) for node in stepwise})
            elif table and action == Action.SWITCH_COMPARTMENT:
                records = table.lanes.records
                body.switch(chosen, records.compartment[which], records.switch[which] > 0)
            elif table and action == Action.STEADY_STATE:
                stalls += table.settle(body, chosen, which)
    return stalls


def _give(
    schedule: Schedule, body: SubjectState, action: int, chosen: Array, which: Array, now: Array
) -> list[LaneFailure]:
    rate = pick(schedule.rate, which)
    if action == Action.END_INFUSION:
        body.end_infusion(chosen, pick(schedule.doses.compartment, which), rate)
        return []
    dose = schedule.doses.map(lambda field: pick(field, which))
    body.start_dose(chosen, now, dose, pick(schedule.bolus, which), rate)
    if not dose.problem.any():
        return []
    problem = np.broadcast_to(dose.problem * chosen, body.y.shape[1])
    body.y[:, problem > 0] = np.nan
    times = np.broadcast_to(now, problem.shape)
    return [
        LaneFailure(np.flatnonzero(problem == code), times[problem == code], PROBLEMS[code])
        for code in set(problem.tolist()) - {0}
    ]
