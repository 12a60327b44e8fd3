"""Doses that are adjusted at visits, by what is measured there."""

from dataclasses import replace

import numpy as np

from etascope.arrays import Array, collapse
from etascope.dosing.inputs import Inputs, Stepwise
from etascope.dosing.regimen import Regimen
from etascope.language.graph import INPUTS, Formula, symbols
from etascope.language.model import DOSE_AMOUNT, Output
from etascope.language.noise import denoised
from etascope.population.draws import time_keys, uniform
from etascope.population.residuals import observe
from etascope.progress import unmeasured
from etascope.simulation.batches import Batch, batches
from etascope.simulation.body import Body
from etascope.simulation.loop import Course
from etascope.simulation.run import Run


def titrate(
    run: Run, regimen: Regimen, planned: Stepwise, taken: Array, times: Array, series: Array
) -> Array:
    """The amounts that are prescribed, as doses by subjects.

    `taken` and `times` have that shape too, and `series` says where each dose comes from.
    """
    amounts = np.array(np.broadcast_to(planned.values, taken.shape))
    outputs = {rule.output: run.model.outputs[rule.output] for rule in regimen.rules}
    wanted = [node for output in outputs.values() for node in (output.prediction, *output.arguments)]
    followed = symbols(wanted, INPUTS)
    visits, undone = regimen.visits, np.zeros(len(run), dtype=bool)
    for batch in batches(
        run.problem,
        np.ones(len(run.problem.records.episodes) - 1, dtype=np.intp),
        followed,
        unmeasured(run.progress),
    ):
        who, inputs = batch.subjects, batch.lanes.inputs
        prescribed, given = amounts[:, who], amounts[:, who]
        body, clock = batch.body(wanted), batch.start
        for number, visit in enumerate(visits.tolist()):
            sized = {**inputs.stepwise, DOSE_AMOUNT: replace(planned, values=given * taken[:, who])}
            batch.lanes = replace(batch.lanes, inputs=Inputs(inputs.fixed, sized))
            with np.errstate(all="ignore"):
                measured = _visit(
                    run, batch, body, outputs, clock, visits[number - 1] if number else -np.inf, visit
                )
            clock, undecided = np.full(1, visit), np.ones(len(who), dtype=bool)
            later = times[:, who] >= visit
            held = np.zeros_like(later)
            for rule in (rule for rule in regimen.rules if visit in rule.visits):
                applies = (
                    undecided & (rule.above < measured[rule.output]) & (measured[rule.output] < rule.below)
                )
                undecided &= ~applies
                held |= later & applies & rule.hold & (times[:, who] < np.append(visits, np.inf)[number + 1])
                if (rule.factor, rule.shift) != (1, 0):
                    exact = rule.factor * prescribed + rule.shift
                    changed = exact.copy()
                    for index in np.unique(series).tolist():
                        changed[series == index] = regimen.series[index].sizing.practical(
                            changed[series == index]
                        )
                    undone[who] |= (later & applies & (changed == prescribed) & (exact != prescribed)).any(
                        axis=0
                    )
                    # A limit stops a change, and never turns it round.
                    changed = np.clip(
                        changed, np.minimum(rule.least, prescribed), np.maximum(rule.most, prescribed)
                    )
                    prescribed = np.where(later & applies, changed, prescribed)
            given = np.where(later, np.where(held, 0, prescribed), given)
        amounts[:, who] = given
    if undone.any():
        run.later_notes += (
            f"Rounding or the cap undoes a rule's change of dose for {undone.sum():,} subjects.",
        )
    return amounts


def _visit(
    run: Run, batch: Batch, body: Body, outputs: dict[int, Output], clock: Array, since: float, visit: float
) -> dict[int, Array]:
    """Move on to a visit, and measure each output there, ahead of any dose."""
    wanted = [node for output in outputs.values() for node in (output.prediction, *output.arguments)]
    schedule, end = batch.schedule().between(since, visit), np.full(1, visit)
    samples = batch.samples(end[None], wanted)
    cuts = collapse(
        np.concatenate(
            [np.isinf(schedule.stops.time), np.ones((1, schedule.stops.time.shape[1]), dtype=bool)]
        )
    )
    batch.run(
        schedule, Course(clock, end, end, samples, cuts.astype(np.intp)), body, lambda leg, values: None
    )
    results = iter(batch.evaluate(Formula(denoised(wanted, 0.0)), batch.inputs | body.values, samples))
    measured = {}
    for index, output in outputs.items():
        prediction, *arguments = (next(results)[0] for _ in range(1 + len(output.arguments)))
        share = uniform(run.seed, f"visit {output.name}", run.cohort.keys[batch.subjects], time_keys(end))
        measured[index] = prediction if run.typical else observe(output.family, prediction, arguments, share)
    return measured
