"""From a project to the live picture: bands, random effects, the chosen subject and attainment."""

import math
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from etascope.analysis.bands import percentiles
from etascope.analysis.grid import jumps, plot_times
from etascope.analysis.statistics import Shares, Spread, shares
from etascope.analysis.strata import Strata
from etascope.arrays import Array
from etascope.errors import EtascopeError
from etascope.language.model import Family
from etascope.population.columns import Column, middle
from etascope.population.derived import Derived
from etascope.population.draws import uniform
from etascope.population.residuals import observe
from etascope.progress import Progress, no_progress, part_of, unmeasured
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.measuring import Measurer
from etascope.project.observed import Observed, observed_points
from etascope.project.quantities import conversion, units_like
from etascope.project.questions import BY_LEVEL, LEVELS, Measure
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who, study_of
from etascope.project.subject import Person, describe_subject
from etascope.project.variability import effect_spreads
from etascope.simulation.run import Failure, Run

INDIVIDUALS = 30
CONFIDENCE = 95

_DRAW_LINES = 100
_PREVIEW_SUBJECTS = 200
_SLOW_SECONDS = 0.3
_LIMITS = (50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2)


@dataclass(frozen=True, eq=False)
class Curves:
    """One regimen in one stratum, in the units that are shown."""

    arm: Arm
    stratum: int
    count: int
    times: Array
    median: Array
    bands: dict[int, tuple[Array, Array]]  # By the percentage of subjects inside.
    individuals: dict[int, Array]  # By subject.
    chosen: Array | None  # The selected subject's curve.
    dose_times: Array
    typical: tuple[Array, Array] | None = None  # The confidence band of the typical curve.
    draw_lines: tuple[Array, ...] = ()
    confidence: tuple[tuple[Array, Array], ...] = ()  # Around the median, and the widest band's edges.


@dataclass(frozen=True, eq=False)
class Picture:
    project: Project
    subjects: int
    curves: tuple[Curves, ...]
    strata: tuple[str, ...]
    spreads: tuple[Spread, ...]
    person: Person | None
    attainment: dict[str, Shares]
    shaded: tuple[tuple[float, float], ...]  # Levels that a target asks for.
    sampling: Array
    limit: float | None
    output: str
    output_unit: str
    time_unit: str
    time_factor: float  # From the model's unit of time to the one shown.
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]
    solver: str
    seconds: float
    observed: Observed | None
    draws: tuple[int, int] = (0, 0)  # How many are in the confidence bands, and how many will be.


def pictures(cache: Cache, project: Project, *, progress: Progress = no_progress) -> Iterator[Picture]:
    """The picture of all subjects. Where that is slow, one of fewer comes first, and uncertainty follows."""
    study = study_of(project)
    solved = all(_key(study, arm, project.subjects) in cache for arm in study.arms)
    if (
        not solved
        and project.subjects > 2 * _PREVIEW_SUBJECTS
        and project.subjects * cache.seconds_each > _SLOW_SECONDS
    ):
        yield _picture(cache, study, _PREVIEW_SUBJECTS, unmeasured(progress))
    began = time.perf_counter()
    try:
        picture = _picture(cache, study, project.subjects, progress)
    finally:
        if not solved:
            cache.seconds_each = (time.perf_counter() - began) / project.subjects
    if study.draws and project.view.percentile_bands:
        picture = replace(picture, draws=(0, len(study.draws)))
        yield picture
        yield from _with_confidence(cache, study, picture, progress)
    else:
        yield picture


def _key(study: Study, arm: Arm, subjects: int) -> Hashable:
    return (
        "plot",
        study.fingerprint,
        arm.regimen,
        arm.overrides,
        subjects,
        study.output,
        study.start,
        study.end,
    )


def _shown_unit(own: str, wanted: str) -> tuple[str, float]:
    return (wanted, conversion(own, wanted)) if wanted in units_like(own) else (own, 1.0)


def _factor(study: Study) -> float:
    return _shown_unit(
        study.model.unit(study.model.outputs[study.output].name), study.project.view.output_unit
    )[1]


def _plot_run(study: Study, arm: Arm, who: Who) -> tuple[Array, Run]:
    probe = study.run(
        arm, np.array([study.end]), Who(1, typical=True, central=True), regimen=replace(arm.regimen, rules=())
    )
    times = plot_times(jumps(probe), study.start, study.end)
    run = study.run(arm, times, who)
    run.evaluate(run.error_arguments if study.project.view.residual else [])
    return times, run


def _picture(cache: Cache, study: Study, subjects: int, progress: Progress) -> Picture:
    began, view, strata = time.perf_counter(), study.project.view, study.strata(subjects)
    output = study.model.outputs[study.output].name
    time_unit, pace = _shown_unit(study.model.unit("time"), view.time_unit)
    output_unit, factor = _shown_unit(study.model.unit(output), view.output_unit)
    runs, curves = {}, list[Curves]()
    for number, arm in enumerate(study.arms):
        who = Who(subjects, progress=part_of(progress, number, len(study.arms)))
        times, run = cache.get(
            _key(study, arm, subjects),
            partial(_plot_run, study, arm, who),
            lambda kept: 2 * len(kept[0]) * subjects,
        )
        run.progress = who.progress  # A cached run may have more to solve.
        runs[arm.index] = run
        curves += _curves(study, arm, run, times, pace, strata, unmeasured(progress))
    notes = [
        *study.notes(),
        *_residual_notes(study, unmeasured(progress)),
        *(note for run in runs.values() for note in run.notes if note not in _readings(run)),
    ]
    attainment = {}
    try:
        measurer = Measurer(study, Who(subjects, progress=unmeasured(progress)), cache)
        attainment = {
            arm.name: shares(measurer.verdicts(arm, study.targets)[-1]) for arm in study.arms if study.targets
        }
    except EtascopeError as error:
        notes.append(f"The target cannot be judged. {error}")
    observed = None
    try:
        observed = observed_points(study, strata, pace, factor) if study.project.data.lines else None
        notes += observed.notes if observed else ()
    except EtascopeError as error:
        notes.append(f"The study data are not drawn. {error}")
    person = (
        describe_subject(study, view.subject, pace, factor)
        if 0 < view.subject <= study.project.subjects
        else None
    )
    return Picture(
        project=study.project,
        subjects=subjects,
        curves=tuple(curves),
        strata=strata.names,
        spreads=effect_spreads(runs[study.reference.index], Strata.whole(subjects)),
        person=person,
        attainment=attainment,
        shaded=tuple((low * factor, high * factor) for low, high in _shaded(study)),
        sampling=study.sampling * pace,
        limit=study.limits[output] * factor if output in study.limits else None,
        output=output,
        output_unit=output_unit,
        time_unit=time_unit,
        time_factor=pace,
        failures=tuple(
            {failure.subject: failure for run in runs.values() for failure in run.failures}.values()
        ),
        notes=tuple(dict.fromkeys(notes)),
        solver=runs[study.reference.index].solver,
        seconds=time.perf_counter() - began,
        observed=observed,
    )


def _readings(run: Run) -> list[str]:
    """These notes stand beside the controls that change them."""
    return [reading.describe(level) for level, reading in run.cohort.readings.items()]


def _residual_notes(study: Study, progress: Progress) -> Iterator[str]:
    """The plot draws no observations, so an error line that cannot give any would go unnoticed."""
    if not len(study.sampling) or all(
        each.family in (Family.NONE, Family.NORMAL) for each in study.model.outputs
    ):
        return
    run = study.sampled(
        study.reference, Who(min(study.project.subjects, _PREVIEW_SUBJECTS), progress=progress)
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
        if question.measure in BY_LEVEL:
            yield levels[0], levels[-1]
        elif question.measure in (*LEVELS, Measure.DAILY_AUC):
            scale = math.prod(levels or [1 / question.unbound]) / (
                24 if question.measure is Measure.DAILY_AUC else 1
            )
            limits = [limit * scale for limit in (target.low, target.high) if math.isfinite(limit)]
            yield limits[0], limits[-1]


def _banded(study: Study, run: Run) -> Array:
    """The values that the bands describe: times by subjects."""
    output = study.model.outputs[study.output]
    if not study.project.view.residual or output.family is Family.NONE:
        return run.evaluate([run.prediction])[0]
    values, *arguments = run.evaluate([run.prediction, *run.error_arguments])
    # A band describes each time on its own, so one draw for each subject serves all times, and is smooth.
    return observe(
        output.family,
        values,
        arguments[: len(output.arguments)],
        uniform(run.seed, "band residual", run.cohort.keys),
    )


def _curves(
    study: Study, arm: Arm, run: Run, times: Array, pace: float, strata: Strata, progress: Progress
) -> Iterator[Curves]:
    view, factor, (true,), values = (
        study.project.view,
        _factor(study),
        run.evaluate([run.prediction]),
        _banded(study, run),
    )
    doses = arm.regimen.dose_times
    levels = [50, *(50 + side * width / 2 for width in view.bands for side in (-1, 1))]
    for stratum, (_, members) in enumerate(strata.groups()):
        median, *edges = (
            percentiles(values if len(members) == len(run) else values[:, members], levels) * factor
        )
        shown = members[: view.individuals * max(INDIVIDUALS // len(strata.names), 5)]
        drawn = _typical_by_draw(study, arm, times, members, len(run), progress) * factor
        low, high = percentiles(drawn, _LIMITS)
        yield Curves(
            arm=arm,
            stratum=stratum,
            count=len(members),
            times=times * pace,
            median=median,
            bands={
                int(width): (edges[2 * index], edges[2 * index + 1]) for index, width in enumerate(view.bands)
            },
            individuals={index + 1: true[:, index] * factor for index in shown.tolist()},
            chosen=true[:, view.subject - 1] * factor if view.subject - 1 in members else None,
            dose_times=doses[doses <= study.end] * pace,
            typical=(low, high) if drawn.size and view.typical_band else None,
            draw_lines=tuple(drawn[:, : _DRAW_LINES * view.draw_lines].T),
        )


def _typical_by_draw(
    study: Study, arm: Arm, times: Array, members: Array, subjects: int, progress: Progress
) -> Array:
    """The curve of a stratum's typical subject: times by draws."""
    view, population = study.project.view, study.population
    if not (study.draws and len(members) and (view.typical_band or view.draw_lines)):
        return np.empty((len(times), 0))
    values = dict(study.draws.parameters)
    if study.split:
        fixed = {*population.occasions, *(each.name for each in arm.overrides if not each.relative)}
        for name, each in study.starting_covariates(Who(subjects)).items():
            if name not in fixed and not isinstance(population.covariates.get(name), Derived):
                values[name] = middle(Column.constant(each[members])).values[0]
    run = study.run(
        arm, times, Who(len(study.draws), typical=True, central=True, values=values, progress=progress)
    )
    return run.evaluate([run.prediction])[0]


def _with_confidence(cache: Cache, study: Study, picture: Picture, progress: Progress) -> Iterator[Picture]:
    """Simulate the population once for each draw. Only percentiles are kept, so memory stays small."""
    assert study.draws
    view, count, strata = study.project.view, len(study.draws), study.strata(picture.subjects)
    levels = [50, *(50 + side * width / 2 for width in sorted(view.bands)[-1:] for side in (-1, 1))]
    keys = tuple(_key(study, arm, picture.subjects) for arm in study.arms)
    key = (
        "confidence",
        keys,
        study.project.uncertainty,
        tuple(levels),
        view.residual,
        study.split,
        study.cuts,
    )
    done: list[list[Array]] = cache.get(
        key, list, lambda _: count * len(levels) * sum(len(each.times) for each in picture.curves)
    )
    grids = {each.arm.index: each.times / picture.time_factor for each in picture.curves}
    shown, unsolved = time.perf_counter(), 0
    while True:
        if len(done) < count:
            who = Who(picture.subjects, draw=len(done), progress=part_of(progress, len(done), count))
            values = [_banded(study, study.run(arm, grids[arm.index], who)) for arm in study.arms]
            groups = study.regrouped(strata, who).groups()
            unsolved += any(np.isnan(each[-1]).any() for each in values)
            done.append(
                [
                    percentiles(each[:, members], levels).astype(np.float32)
                    for each in values
                    for _, members in groups
                ]
            )
        if len(done) == count or (len(done) >= 20 and time.perf_counter() - shown > 1):
            curves = []
            for index, each in enumerate(picture.curves):
                by_level = np.stack([draw[index] for draw in done], axis=-1) * _factor(study)
                limits = (percentiles(level, _LIMITS) for level in by_level)
                curves.append(replace(each, confidence=tuple((low, high) for low, high in limits)))
            notes = (
                f"In {unsolved:,} draws some subjects have no result, "
                "and are left out of that draw's percentiles.",
            ) * bool(unsolved)
            yield replace(
                picture, curves=tuple(curves), draws=(len(done), count), notes=(*picture.notes, *notes)
            )
            shown = time.perf_counter()
        if len(done) == count:
            return
