"""Exposure by regimen and stratum: the table, the boxes, and a measure against a covariate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from etascope.analyses.shared.measuring import Measurer
from etascope.analyses.shared.questions import Question
from etascope.analyses.variability.analysis import POINTS, Scatter, against
from etascope.core.arrays import Array
from etascope.core.cache import Cache
from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_result
from etascope.core.progress import Progress, no_progress, part_of, unmeasured
from etascope.metrics.measures import DAILY_AUC, METRICS, Dimension
from etascope.metrics.statistics import Summary, geometric_ratio, summarise
from etascope.metrics.time_course import NotMeasurableError
from etascope.project.document import Project
from etascope.project.reading.regimen_rows import Arm
from etascope.project.study import Study, SubjectSample, study_of


@dataclass(frozen=True)
class TextTable:
    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, rows: Sequence[dict[str, str]]) -> "TextTable":
        """From rows that have their cells by heading. One that a row lacks is empty."""
        headings = tuple(dict.fromkeys(heading for row in rows for heading in row))
        return cls(headings, tuple(tuple(row.get(heading, "") for heading in headings) for row in rows))


@dataclass(frozen=True)
class Box:
    regimen: int
    stratum: int
    summary: Summary
    chosen: float | None  # The selected subject's value.


@dataclass(frozen=True, eq=False)
class ExposureView:
    project: Project
    sentence: str
    heading: str
    table: TextTable
    boxes: tuple[Box, ...]  # None, if the chosen measure has no meaning here. The notes say why.
    regimens: dict[int, str]
    strata: tuple[str, ...]
    shaded: tuple[float, float] | None
    scatter: Scatter | None
    notes: tuple[str, ...]


def _total(question: Question) -> Question:
    return replace(question, levels=(), is_mic=False, unbound=1.0)


def asked(study: Study) -> Question:
    """The measure that is chosen. There, a level and its unbound fraction only concern times."""
    return study.question if study.question.metric.levels else _total(study.question)


def all_questions(study: Study) -> list[Question]:
    """The chosen measure, and then every other that comes cheaply: first those that use the level."""
    question = study.question
    metrics = [
        each for each in METRICS if each.is_routine and (each is not DAILY_AUC or study.model.unit("time"))
    ]
    timed = [replace(question, metric=each) for each in metrics if 0 < each.levels <= len(question.levels)]
    others = [replace(_total(question), metric=each) for each in metrics if not each.levels]
    return list(dict.fromkeys([asked(study), *timed, *others]))


def shown_values(measurer: Measurer, arm: Arm) -> dict[Question, Array | NotMeasurableError]:
    """Every measure of the page for each subject, in the units that are shown."""
    study = measurer.study
    questions = all_questions(study)
    return {
        question: answer * question.factor(study.model, study.display)
        if isinstance(answer, np.ndarray)
        else answer
        for question, answer in zip(questions, measurer.answers(arm, questions), strict=True)
    }


def exposure_sentence(study: Study) -> str:
    return f"{asked(study).phrase(study.model, study.arms, study.display)}; {study.whom}."


def steady_state_notes(study: Study, questions: Sequence[Question]) -> list[str]:
    return [
        f"A steady state has every dose as planned, so it leaves out the single doses changed in {arm.name}."
        for arm in study.arms
        if arm.regimen != arm.planned and any(each.window.period(arm).is_steady for each in questions)
    ]


def _against_covariate(study: Study, values: dict[Arm, Array]) -> Scatter | None:
    """The chosen measure in the first subjects and the selected one, under each regimen."""
    covariate = study.project.exposure.against
    if covariate not in study.population.names or not values:
        return None
    everyone = np.arange(study.project.subjects)
    shown = everyone[
        (everyone < max(POINTS // len(values), 1)) | (everyone == study.project.view.subject - 1)
    ]
    # A regimen may override the covariate.
    runs = [study.unsolved_run(arm, SubjectSample(typical=True)) for arm in values]
    x = np.concatenate(
        [run.cohort.at_start(run.cohort.covariate(covariate), run.events)[shown] for run in runs]
    )
    y = np.concatenate([np.where(np.isfinite(each), each, np.nan)[shown] for each in values.values()])
    colours, whose = np.repeat([arm.index for arm in values], len(shown)), np.tile(shown, len(values))
    heading = asked(study).heading(study.model, study.display)
    return against(covariate, x, heading, y, whose, colours, 0, len(whose))


def _shaded(study: Study, question: Question) -> tuple[float, float] | None:
    """The limits of a target on this very measure. Those of a level or a daily area hold in any window."""
    in_any_window = question.metric.dimension in (Dimension.LEVEL, Dimension.DAILY_AREA)
    factor = question.factor(study.model, study.display)
    for target in study.targets:
        if question == (
            replace(target.question, window=question.window) if in_any_window else target.question
        ):
            return target.low * factor, target.high * factor
    return None


def _statistics(summary: Summary) -> dict[str, str]:
    numbers = {
        "Median": summary.median,
        "5th": summary.percentiles[0],
        "95th": summary.percentiles[4],
        "Geo. mean": summary.geometric_mean,
        "Geo. CV %": summary.geometric_cv,
    }
    return {heading: format_result(number) for heading, number in numbers.items()}


def exposure_view(
    cache: Cache, project: Project, *, progress: Progress = no_progress
) -> Iterator[ExposureView]:
    study = study_of(project, "exposure")
    chosen, strata, measurer = (
        asked(study),
        study.strata(project.subjects),
        Measurer(study, SubjectSample(), cache),
    )
    values: dict[Question, dict[Arm, Array]] = {question: {} for question in all_questions(study)}
    notes = steady_state_notes(study, [chosen])
    for number, arm in enumerate(study.arms):
        measurer.who = SubjectSample(progress=part_of(progress, number, len(study.arms)))
        for question, answer in shown_values(measurer, arm).items():
            if isinstance(answer, np.ndarray):
                values[question][arm] = measurer.ranked(arm, question, answer)
            elif question == chosen:
                notes.append(str(answer))
    if not any(np.isfinite(each).any() for by_arm in values.values() for each in by_arm.values()):
        raise EtascopeError(next(iter([*notes, *measurer.failure_notes()]), "No subject has a value."))
    middle = Measurer(study, SubjectSample(1, typical=True, central=True, progress=unmeasured(progress)))
    typical = {} if study.split else {arm: shown_values(middle, arm) for arm in study.arms}
    times = dict(zip(study.arms, chosen.times(study.model, study.arms, study.display), strict=True))
    rows, boxes, selected = [], [], project.view.subject - 1
    for question, by_arm in values.items():
        for stratum, (name, members) in enumerate(strata.groups()):
            for arm, own in by_arm.items():
                summary = summarise(own[members])
                row = {"Measure": question.heading(study.model, study.display)}
                if study.split:
                    row[study.split] = strata.short(name)
                if len(study.arms) > 1:
                    row["Regimen"] = arm.name
                if len(set(times.values())) > 1:
                    row["Window"] = times[arm]
                row |= _statistics(summary)
                if typical:
                    value = typical[arm][question]
                    is_known = isinstance(value, np.ndarray) and np.isfinite(value).all()
                    row["Typical"] = format_result(np.asarray(value).item()) if is_known else ""
                if len(study.arms) > 1:
                    reference = by_arm.get(study.reference, np.nan * own)
                    ratio = geometric_ratio(own[members], reference[members])
                    row[f"Ratio to {study.reference.name}"] = format_result(ratio)
                without = f" ({summary.missing:,} without)" if summary.missing else ""
                rows.append(row | {"Subjects": f"{summary.count:,}{without}"})
                if question == chosen:
                    mark = float(own[selected]) if selected in members else None
                    boxes.append(Box(arm.index, stratum, summary, mark))
    endless = max((np.count_nonzero(np.isinf(each)) for each in values[chosen].values()), default=0)
    if endless and not measurer.failures:
        notes.append(
            f"For up to {endless:,} subjects this measure has no end in the window. They rank highest, so a "
            "percentile that falls among them is not shown."
        )
    yield ExposureView(
        project=project,
        sentence=exposure_sentence(study),
        heading=chosen.heading(study.model, study.display),
        table=TextTable.of(rows),
        boxes=tuple(boxes),
        regimens={arm.index: arm.name for arm in study.arms},
        strata=tuple(map(strata.short, strata.names)),
        shaded=_shaded(study, chosen),
        scatter=_against_covariate(study, values[chosen]),
        notes=(*notes, *measurer.notes()),
    )
