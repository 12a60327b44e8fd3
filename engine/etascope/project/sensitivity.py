"""What moves an exposure measure: each parameter in turn, and each covariate across its range."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from etascope.analysis.statistics import CONFIDENCE
from etascope.arrays import Array
from etascope.dosing.events import as_text, categorise
from etascope.dosing.regimen import Regimen
from etascope.errors import EtascopeError
from etascope.language.parameters import Scale, describe_parameters
from etascope.numbers import format_number
from etascope.population.derived import Derived
from etascope.population.distributions import Groups
from etascope.progress import Progress, no_progress, unmeasured
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.exposure_view import asked
from etascope.project.measuring import Measurer, failure_notice
from etascope.project.study import Study, Who, study_of

_MOST_CATEGORIES = 8


@dataclass(frozen=True)
class Effect:
    """Ratios to the typical subject. For a parameter: at its lower and its higher value."""

    label: str
    ratios: tuple[float, ...]
    interval: tuple[float, float] | None = None  # Of a covariate's ratio, under uncertainty.


@dataclass(frozen=True, eq=False)
class Sensitivity:
    project: Project
    heading: str
    typical: float
    change: float
    parameters: tuple[Effect, ...]
    covariates: tuple[Effect, ...]
    notice: str


def _one_at_a_time(base: dict[str, Array], cases: list[tuple[str, object]]) -> dict[str, Array]:
    """Values for a first subject who is as `base`, and then for one who differs in each case."""
    values = {name: np.repeat(base[name], len(cases) + 1) for name, _ in cases}
    for index, (name, value) in enumerate(cases, start=1):
        values[name][index] = value
    return values


def sensitivity(cache: Cache, project: Project, *, progress: Progress = no_progress) -> Iterator[Sensitivity]:
    study = study_of(project, "exposure", "sensitivity")
    model, change, question = study.model, study.search.change / 100, asked(study)
    measurer = Measurer(study, Who())

    def measure(values: dict[str, Array], count: int) -> Array:
        measurer.who = Who(count, typical=True, central=True, values=values, progress=unmeasured(progress))
        return measurer.values(study.reference, question)

    views = [view for view in describe_parameters(model).values() if not view.output and view.value]
    cases: list[tuple[str, object]] = []
    for view in views:
        top = min(view.upper, 1 - 1e-9) if view.scale is Scale.LOGIT else view.upper
        cases += [
            (view.name, view.scale.written(float(np.clip(view.value * (1 + side * change), view.lower, top))))
            for side in (-1, 1)
        ]
    results = measure(
        _one_at_a_time({name: np.array([each.value]) for name, each in model.parameters.items()}, cases),
        len(cases) + 1,
    )
    if not np.isfinite(results[0]) or not results[0]:
        raise EtascopeError(
            failure_notice(measurer)
            or f"{question.measure} is zero or undefined for the typical subject, so there are no ratios."
        )
    parameters = [
        Effect(view.title, tuple(pair.tolist()))
        for view, pair in zip(views, (results[1:] / results[0]).reshape(-1, 2), strict=True)
    ]
    parameters.sort(key=lambda each: -np.nan_to_num(abs(each.ratios[0] - each.ratios[1]), nan=np.inf))
    covariates = []
    for name, cases, labels, centre in _covariate_cases(study):
        values = _one_at_a_time({name: centre}, cases)
        ratios = _ratios(measure(values, len(cases) + 1)[None])[0]
        intervals: list[tuple[float, float] | None] = [None] * len(cases)
        if study.draws:
            count = len(study.draws)
            drawn = {key: np.repeat(column, len(cases) + 1) for key, column in study.draws.parameters.items()}
            by_draw = _ratios(
                measure(drawn | {name: np.tile(values[name], count)}, count * (len(cases) + 1)).reshape(
                    count, -1
                )
            )
            intervals = [
                (low, high)
                for low, high in np.percentile(
                    by_draw, [50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2], axis=0
                ).T.tolist()
            ]
        covariates += [
            Effect(label, (ratio,), interval)
            for label, ratio, interval in zip(labels, ratios.tolist(), intervals, strict=True)
        ]
    notice = "Some changes leave the typical subject without a result, and have no bar." * bool(
        measurer.failures
    )
    yield Sensitivity(
        project,
        question.heading(model),
        float(results[0]),
        study.search.change,
        tuple(parameters),
        tuple(covariates),
        notice,
    )


def _ratios(results: Array) -> Array:
    ratios: Array = results[:, 1:] / results[:, :1]
    return ratios


def _covariate_cases(study: Study) -> Iterator[tuple[str, list[tuple[str, object]], list[str], Array]]:
    """Each covariate at its 5th and 95th percentile, or in its other categories; and its typical value."""
    plain = study.run(study.reference, np.zeros(1), Who(typical=True), regimen=Regimen(()))
    central = plain.central_cohort()
    for name in study.population.names:
        source = study.population.covariates.get(name)
        if (
            isinstance(source, Groups)
            or name in study.population.occasions
            or (isinstance(source, Derived) and name not in study.model.covariates)
        ):
            continue
        values, centre = (
            each.at_start(each.covariates[name], plain.events) for each in (plain.cohort, central)
        )
        labels, codes = categorise(values)
        typical = as_text(centre[0]) if values.dtype == object else format_number(float(centre[0]), 3)
        if values.dtype == object or len(labels) <= 2:
            options = [values[np.argmax(codes == code)] for code in np.argsort(labels)[:_MOST_CATEGORIES]]
        else:
            options = [float(format_number(each, 3)) for each in np.percentile(values, [5, 95])]
        options = [each for each in options if as_text(each) != typical]
        if options and len(labels) <= (_MOST_CATEGORIES if values.dtype == object else np.inf):
            yield (
                name,
                [(name, each) for each in options],
                [f"{name} {as_text(each)} (vs {typical})" for each in options],
                centre[:1],
            )
