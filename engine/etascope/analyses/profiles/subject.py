"""One subject: who they are, what they were given, and what was measured."""

from dataclasses import dataclass, replace

import numpy as np

from etascope.analyses.profiles.question import ProfilesQuestion
from etascope.analyses.shared.individual_parameters import individual_parameters
from etascope.core.arrays import Array
from etascope.core.numbers import format_number
from etascope.dosing.events import as_text
from etascope.language.meaning.captions import draw_caption
from etascope.language.meaning.parameters import describe_effects, describe_parameters
from etascope.language.model import DOSE_AMOUNT
from etascope.project.reading.population_rows import covariate_unit
from etascope.project.study import Study, SubjectSample
from etascope.simulation.run import Run

_MOST_DOSES = 200


@dataclass(frozen=True, eq=False)
class SubjectDetails:
    number: int
    facts: tuple[tuple[str, str], ...]
    effects: tuple[Array, ...]
    # By regimen: times, predictions and observations, as shown.
    observations: dict[int, tuple[Array, Array, Array]]


def _listed(values: Array) -> str:
    texts = [
        format_number(each, 4) if isinstance(each, float) else as_text(each)
        for each in values.ravel().tolist()
    ]
    return ", ".join(texts[:12]) + (", …" if len(texts) > 12 else "")


def describe_subject(study: Study, question: ProfilesQuestion) -> SubjectDetails:
    number, pace, factor = question.view.subject, question.display.time_factor, question.display.output_factor
    study = study if len(study.sampling) else replace(study, sampling=np.array([question.end]))
    runs = {arm: study.sampled(arm, SubjectSample(1, first=number)) for arm in study.arms}
    run, units = (
        runs[study.reference],
        {view.variable: view.unit for view in describe_parameters(study.model).values()},
    )
    facts = [
        (name, f"{_listed(column.values)} {covariate_unit(study.project, study.model, name)}".strip())
        for name, column in run.cohort.covariates.items()
    ]
    views = describe_effects(study.model)
    facts += [(draw_caption(views[name]), _listed(each.values)) for name, each in run.cohort.effects.items()]
    facts += [
        (name, f"{_listed(values)} {units.get(name, '')}".strip())
        for name, values in individual_parameters(run).items()
    ]
    effects, observations = tuple(run.cohort.effects[name].values.ravel() for name in study.model.effects), {}
    for arm, run in runs.items():
        facts += _doses(run, f"{arm.name}: dose" if len(runs) > 1 else "Dose")
        rows = run.events.observations
        prediction, *arguments = (each[:, 0] for each in run.evaluate([run.prediction, *run.error_arguments]))
        observed = run.observed(rows, np.zeros(1, dtype=np.intp), prediction, arguments)
        shown = run.problem.records.output[rows] == question.output
        observations[arm.index] = (
            run.events["TIME"][rows[shown]] * pace,
            prediction[shown] * factor,
            observed[shown] * factor,
        )
    return SubjectDetails(number, tuple(facts), effects, observations)


def _doses(run: Run, title: str) -> list[tuple[str, str]]:
    events, model = run.events, run.model
    rows, sized = np.flatnonzero(events.is_dose)[:_MOST_DOSES], run.problem.inputs.stepwise.get(DOSE_AMOUNT)
    amounts = sized.values[sized.level[rows], 0] if sized else events["AMT"][rows]
    history = []
    for row, amount in zip(rows.tolist(), amounts.tolist(), strict=True):
        repeats = (
            f", {events['ADDL'][row] + 1:g} times, every {events['II'][row]:g}" if events["ADDL"][row] else ""
        )
        given = (
            f"{format_number(amount, 5)} {model.unit('dosing')}".strip() + repeats if amount else "not given"
        )
        history.append(
            (f"{title} at {format_number(events['TIME'][row], 5)} {model.unit('time')}".strip(), given)
        )
    return history
