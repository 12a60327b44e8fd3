"""Exposure by regimen and stratum: the table, the boxes, and a measure against a covariate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from etascope.analysis.statistics import Summary, geometric_ratio, summarise
from etascope.arrays import Array
from etascope.errors import EtascopeError
from etascope.numbers import format_result
from etascope.progress import Progress, no_progress, part_of, unmeasured
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.measuring import Measurer, failure_notice, page_notice
from etascope.project.questions import BY_LEVEL, BY_RANGE, LEVELS, Measure, Question
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who, study_of
from etascope.project.variability import POINTS, Scatter, against


@dataclass(frozen=True)
class Cells:
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Box:
    regimen: int
    stratum: int
    summary: Summary
    chosen: float | None  # The selected subject's value.


@dataclass(frozen=True, eq=False)
class ExposureView:
    project: Project
    heading: str
    table: Cells
    boxes: tuple[Box, ...]
    regimens: dict[int, str]
    strata: tuple[str, ...]
    shaded: tuple[float, float] | None
    scatter: Scatter | None
    notice: str


def asked(study: Study) -> Question:
    """The measure that is chosen. There, a level and the unbound fraction only concern times."""
    question = study.question
    return (
        question if question.measure in BY_LEVEL else replace(question, levels=(), is_mic=False, unbound=1.0)
    )


def all_questions(study: Study) -> list[Question]:
    """The chosen measure, and then every other that comes cheaply."""
    question, has_hours = study.question, bool(study.model.unit("time"))
    plain = [
        *LEVELS,
        Measure.TMAX,
        Measure.AUC,
        *[Measure.DAILY_AUC] * has_hours,
        Measure.ACCUMULATION,
        Measure.HALF_LIFE,
    ]
    timed = [each for each in BY_LEVEL if len(question.levels) > (each in BY_RANGE)]
    others = [replace(question, measure=each, levels=(), is_mic=False, unbound=1.0) for each in plain]
    return list(dict.fromkeys([asked(study), *(replace(question, measure=each) for each in timed), *others]))


def _against_covariate(study: Study, values: dict[Arm, Array]) -> Scatter | None:
    """The chosen measure in the first subjects and the selected one, under each regimen."""
    covariate, reference = study.project.exposure.against, study.reference
    if covariate not in study.population.names:
        return None
    run = study.run(reference, np.zeros(1), Who(typical=True), regimen=replace(reference.planned, rules=()))
    x = run.cohort.at_start(run.cohort.covariate(covariate), run.events)
    everyone = np.arange(len(x))
    shown = everyone[
        (everyone < max(POINTS // len(values), 1)) | (everyone == study.project.view.subject - 1)
    ]
    y = np.concatenate([each[shown] for each in values.values()])
    colours, whose = np.repeat([arm.index for arm in values], len(shown)), np.tile(shown, len(values))
    return against(covariate, x[whose], asked(study).heading(study.model), y, whose, colours, 0, len(whose))


def _late_notice(question: Question, boxes: list[Box]) -> str:
    most = max(box.summary.missing for box in boxes)
    if not most or question.measure not in (Measure.RECOVERY, Measure.TIME_TO_STEADY):
        return ""
    return (
        f"Up to {most:,} subjects do not get there in time. They rank highest, so a percentile that falls "
        "among them is not shown."
    )


def exposure_view(
    cache: Cache, project: Project, *, progress: Progress = no_progress
) -> Iterator[ExposureView]:
    study = study_of(project, "exposure")
    questions, strata, model = all_questions(study), study.strata(project.subjects), study.model
    measurer, values = Measurer(study, Who(), cache), {}
    for number, arm in enumerate(study.arms):
        measurer.who = Who(progress=part_of(progress, number, len(study.arms)))
        values[arm] = measurer.all_values(arm, questions)
    middle = Measurer(study, Who(1, typical=True, central=True, progress=unmeasured(progress)))
    typical = {} if study.split else {arm: middle.all_values(arm, questions) for arm in study.arms}
    rows, boxes = [], []
    for index, question in enumerate(questions):
        for stratum, (name, members) in enumerate(strata.groups()):
            for arm in study.arms:
                own = values[arm][index]
                summary = summarise(own[members], measurer.beyond(arm, question, own)[members])
                ratio = geometric_ratio(own[members], values[study.reference][index][members])
                numbers = (
                    summary.median,
                    summary.percentiles[0],
                    summary.percentiles[4],
                    summary.geometric_mean,
                    summary.geometric_cv,
                    *([typical[arm][index].item()] if typical else []),
                )
                count = f"{summary.count:,}" + (f" ({summary.missing:,} without)" if summary.missing else "")
                labels = [
                    question.heading(model),
                    *[strata.short(name)] * bool(study.split),
                    *[arm.name] * (len(study.arms) > 1),
                ]
                rows.append(
                    (
                        *labels,
                        *map(format_result, numbers),
                        *[format_result(ratio)] * (len(study.arms) > 1),
                        count,
                    )
                )
                if not index:
                    chosen = project.view.subject - 1
                    boxes.append(
                        Box(arm.index, stratum, summary, float(own[chosen]) if chosen in members else None)
                    )
    many = len(study.arms) > 1
    headings = (
        "Measure",
        *[study.split] * bool(study.split),
        *["Regimen"] * many,
        "Median",
        "5th",
        "95th",
        "Geo. mean",
        "Geo. CV %",
        *["Typical"] * bool(typical),
    )
    targets = [
        each
        for each in study.targets
        if replace(each.question, window=questions[0].window) == questions[0]
        and (
            each.question.window == questions[0].window
            or each.question.measure in (*LEVELS, Measure.DAILY_AUC)
        )
    ]
    scatter = _against_covariate(study, {arm: each[0] for arm, each in values.items()})
    if not any(np.isfinite(each[0]).any() for each in values.values()):
        raise EtascopeError(failure_notice(measurer) or f"No subject has a value for {questions[0].measure}.")
    yield ExposureView(
        project=project,
        heading=questions[0].heading(model),
        table=Cells((*headings, *[f"Ratio to {study.reference.name}"] * many, "Subjects"), tuple(rows)),
        boxes=tuple(boxes),
        regimens={arm.index: arm.name for arm in study.arms},
        strata=tuple(map(strata.short, strata.names)),
        shaded=(targets[0].low, targets[0].high) if targets else None,
        scatter=scatter,
        notice=page_notice(measurer, _late_notice(questions[0], boxes)),
    )
