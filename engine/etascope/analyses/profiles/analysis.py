"""From a project to the live picture: bands, random effects and the chosen subject."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from etascope.analyses.profiles.confidence import with_confidence
from etascope.analyses.profiles.curves import SubjectCurves, curves_of, plot_key, plot_run
from etascope.analyses.profiles.observed import observed_points
from etascope.analyses.profiles.result import Profiles
from etascope.analyses.profiles.subject import describe_subject
from etascope.analyses.variability.analysis import effect_spreads
from etascope.core.cache import Cache
from etascope.core.errors import EtascopeError
from etascope.core.progress import Progress, no_progress, part_of, unmeasured
from etascope.language.model import Family
from etascope.metrics.measures import Dimension
from etascope.metrics.strata import Strata
from etascope.project.document import Project
from etascope.project.reading.regimen_rows import Arm
from etascope.project.study import Study, SubjectSample, notes_of, study_of
from etascope.simulation.run import Run

_PREVIEW_SUBJECTS = 200
_SLOW_SECONDS = 0.2  # A picture that takes longer is preceded by one of the first subjects.


def pictures(
    cache: Cache, project: Project, *, progress: Progress = no_progress, for_screen: bool = False
) -> Iterator[Profiles]:
    """The picture of all subjects. Where that is slow, a preview comes first, and uncertainty follows.

    Bands that are only `for_screen` have seven digits, which nearly halves the time to sort the subjects.
    """
    study = study_of(project)
    solved = all(plot_key(study, arm, project.subjects) in cache for arm in study.arms)
    expected = 0 if solved else project.subjects * cache.seconds_each
    if expected > _SLOW_SECONDS and project.subjects > 2 * _PREVIEW_SUBJECTS:
        yield _simulated(cache, study, _PREVIEW_SUBJECTS, unmeasured(progress))
    began, least = time.perf_counter(), cache.seconds_each
    try:
        picture, least = _simulated(cache, study, project.subjects, progress, for_screen), 0
    finally:
        if not solved:
            cache.seconds_each = max((time.perf_counter() - began) / project.subjects, least)
    if study.draws and project.view.percentile_bands:
        picture = replace(picture, draws=(0, len(study.draws)))
        yield picture
        yield from with_confidence(cache, study, picture, progress)
    else:
        yield picture


def effects_only(cache: Cache, project: Project, *, progress: Progress = no_progress) -> Iterator[Profiles]:
    """While the plot is hidden: the random effects and the chosen subject, with no curves."""
    began, study = time.perf_counter(), study_of(project)
    runs = {study.reference: study.unsolved_run(study.reference, SubjectSample())}
    yield _picture(study, {}, runs, began, unmeasured(progress), is_preview=False)


def _simulated(
    cache: Cache, study: Study, subjects: int, progress: Progress, for_screen: bool = True
) -> Profiles:
    began, runs, solved = time.perf_counter(), {}, {}
    for number, arm in enumerate(study.arms):
        who = SubjectSample(subjects, progress=part_of(progress, number, len(study.arms)))
        times, runs[arm] = plot_run(cache, study, arm, who)
        whole = SubjectCurves.of(study, times, runs[arm])
        with np.errstate(over="ignore"):
            solved[arm] = replace(whole, banded=whole.banded.astype(np.float32)) if for_screen else whole
    return _picture(
        study, solved, runs, began, unmeasured(progress), is_preview=subjects < study.project.subjects
    )


def _picture(
    study: Study,
    solved: Mapping[Arm, SubjectCurves],
    runs: Mapping[Arm, Run],
    began: float,
    progress: Progress,
    *,
    is_preview: bool,
) -> Profiles:
    view, reference = study.project.view, runs[study.reference]
    subjects = solved[study.reference].true.shape[1] if solved else len(reference)
    output, strata = study.model.outputs[study.output].name, study.strata(subjects)
    pace, factor = study.display.time_factor, study.display.output_factor
    notes = [
        *study.notes(),
        *(() if is_preview or not solved else _residual_notes(study, progress)),
        *(note for run in runs.values() for note in notes_of(run)),
    ]
    observed = None
    try:
        observed = (
            observed_points(study, strata, pace, factor) if solved and study.project.data.lines else None
        )
        notes += observed.notes if observed else ()
    except EtascopeError as error:
        notes.append(f"The study data are not drawn. {error}")
    person = (
        describe_subject(study, view.subject, pace, factor)
        if 0 < view.subject <= study.project.subjects and not is_preview
        else None
    )
    return Profiles(
        project=study.project,
        subjects=subjects,
        curves=tuple(
            each
            for arm in solved
            for each in curves_of(study, arm, solved[arm], strata, progress, with_draws=not is_preview)
        ),
        strata=strata.names,
        spreads=effect_spreads(reference, Strata.whole(len(reference))),
        person=person,
        shaded=tuple((low * factor, high * factor) for low, high in _shaded(study)),
        sampling=study.sampling * pace,
        limit=study.limits[output] * factor if output in study.limits else None,
        output=output,
        output_unit=study.display.output,
        time_unit=study.display.time,
        time_factor=pace,
        failures=tuple(
            {failure.subject: failure for each in solved.values() for failure in each.failures}.values()
        ),
        notes=tuple(dict.fromkeys(notes)),
        solver=reference.solver,
        seconds=time.perf_counter() - began,
        observed=observed,
        is_preview=is_preview,
    )


def _residual_notes(study: Study, progress: Progress) -> Iterator[str]:
    """The plot draws no observations, so an error line that cannot give any would go unnoticed."""
    if not len(study.sampling) or all(
        each.family in (Family.NONE, Family.NORMAL) for each in study.model.outputs
    ):
        return
    run = study.sampled(
        study.reference, SubjectSample(min(study.project.subjects, _PREVIEW_SUBJECTS), progress=progress)
    )
    prediction, *arguments = run.evaluate([run.prediction, *run.error_arguments])
    observed = run.observed(
        np.broadcast_to(run.rows, prediction.shape), np.arange(len(run)), prediction, arguments
    )
    if lost := np.count_nonzero(np.isnan(observed) & ~np.isnan(prediction)):
        yield (
            f"{100 * lost / observed.size:.3g}% of the samples get no DV: "
            "the error line has an impossible argument."
        )


def _shaded(study: Study) -> Iterator[tuple[float, float]]:
    for target in study.targets:
        question = target.question
        levels = [level / question.unbound for level in question.levels]
        if question.output != study.output:
            continue
        if question.metric.levels:
            yield levels[0], levels[-1]
        elif question.metric.dimension in (Dimension.LEVEL, Dimension.DAILY_AREA):
            hours = 24 if question.metric.dimension is Dimension.DAILY_AREA else 1
            scale = math.prod(levels or [1 / question.unbound]) / hours
            limits = [limit * scale for limit in (target.low, target.high) if math.isfinite(limit)]
            yield limits[0], limits[-1]
