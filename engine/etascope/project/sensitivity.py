"""What moves an exposure measure: each parameter in turn, and each covariate across its range."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

import numpy as np

from etascope.analysis.statistics import CONFIDENCE_LIMITS
from etascope.arrays import Array
from etascope.dosing.events import as_text, categorise
from etascope.dosing.regimen import Regimen
from etascope.errors import EtascopeError
from etascope.language.parameters import Scale, describe_parameters
from etascope.numbers import format_number
from etascope.population.derived import Derived
from etascope.population.distributions import Categorical, Groups
from etascope.progress import Progress, no_progress, unmeasured
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.exposure_view import asked
from etascope.project.measuring import Measurer, failure_notice
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who, study_of

_MOST_CATEGORIES = 8
_Case = tuple[str, object]  # A parameter or a covariate, and the value that it gets.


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
    subject: str  # The typical one's covariates.


def _one_at_a_time(base: dict[str, Array], cases: list[_Case]) -> dict[str, Array]:
    """Values for a first subject who is as `base`, and then for one who differs in each case."""
    values = {name: np.repeat(base[name], len(cases) + 1) for name, _ in cases}
    for index, (name, value) in enumerate(cases, start=1):
        values[name][index] = value
    return values


def _without_overrides(arm: Arm, names: Container[str]) -> Arm:
    return replace(arm, overrides=tuple(each for each in arm.overrides if each.name not in names))


def sensitivity(cache: Cache, project: Project, *, progress: Progress = no_progress) -> Iterator[Sensitivity]:
    study = study_of(project, "exposure", "sensitivity")
    measurer, question = Measurer(study, Who(progress=unmeasured(progress))), asked(study)
    typical, parameters = _parameter_effects(measurer)
    covariates = tuple(_covariate_effects(measurer))
    notes = (
        *study.validity(),
        "Some changes leave the typical subject without a result, and have no bar." * bool(measurer.failures),
        f"This is the typical subject of the whole population; it is not split by {study.split}."
        * bool(study.split),
    )
    yield Sensitivity(
        project,
        question.heading(study.model),
        typical,
        study.search.change,
        parameters,
        covariates,
        " ".join(filter(None, notes)),
        ", ".join(
            f"{name} {as_text(each[0]) if each.dtype == object else format_number(float(each[0]), 3)}"
            for name, each in study.starting_covariates(Who(1, central=True)).items()
            if name in study.model.covariates
        ),
    )


def _measure(measurer: Measurer, arm: Arm, values: dict[str, Array], count: int) -> Array:
    """For typical subjects who differ in `values`."""
    measurer.who = replace(measurer.who, count=count, typical=True, central=True, values=values)
    return measurer.values(arm, asked(measurer.study))


def _parameter_effects(measurer: Measurer) -> tuple[float, tuple[Effect, ...]]:
    """The typical subject's measure, and each parameter's effect on it, the largest first."""
    study = measurer.study
    views, change = describe_parameters(study.model), study.search.change / 100
    natural = {name: view.value for name, view in views.items()}
    base = {name: np.array([each.value]) for name, each in study.model.parameters.items()}
    # The regimen's overrides are applied here, before the changes. Later they would undo them.
    overrides = [each for each in study.reference.overrides if each.name in views]
    for each in overrides:
        natural[each.name] = float(each.value) * (natural[each.name] if each.relative else 1)
        base[each.name] = np.array([views[each.name].scale.written(natural[each.name])])
    varied = [view for view in views.values() if not view.output and natural[view.name]]
    cases: list[_Case] = []
    for view in varied:
        top = min(view.upper, 1 - 1e-9) if view.scale is Scale.LOGIT else view.upper
        ends = np.clip(natural[view.name] * np.array([1 - change, 1 + change]), view.lower, top)
        cases += [(view.name, view.scale.written(end)) for end in ends.tolist()]
    values = {each.name: base[each.name].repeat(len(cases) + 1) for each in overrides}
    results = _measure(
        measurer,
        _without_overrides(study.reference, views),
        values | _one_at_a_time(base, cases),
        len(cases) + 1,
    )
    if not np.isfinite(results[0]) or not results[0]:
        raise EtascopeError(
            failure_notice(measurer)
            or f"{study.question.measure} is zero or undefined for the typical subject, "
            "so there are no ratios."
        )
    effects = [
        Effect(view.title, tuple(pair))
        for view, pair in zip(varied, _ratios(results).reshape(-1, 2).tolist(), strict=True)
    ]
    effects.sort(key=lambda each: -np.nan_to_num(abs(each.ratios[0] - each.ratios[1]), nan=np.inf))
    return float(results[0]), tuple(effects)


def _covariate_effects(measurer: Measurer) -> Iterator[Effect]:
    study = measurer.study
    for name, cases, labels, centre in _covariate_cases(study):
        # The cases already hold the regimen's factor on this covariate.
        arm, count = _without_overrides(study.reference, [name]), len(cases) + 1
        values = _one_at_a_time({name: centre}, cases)
        ratios = _ratios(_measure(measurer, arm, values, count))
        intervals: list[tuple[float, float] | None] = [None] * len(cases)
        if draws := study.draws:
            drawn = {key: np.repeat(column, count) for key, column in draws.parameters.items()}
            drawn[name] = np.tile(values[name], len(draws))
            by_draw = _ratios(_measure(measurer, arm, drawn, len(draws) * count).reshape(-1, count))
            limits = np.percentile(by_draw, CONFIDENCE_LIMITS, axis=0)
            intervals = [(low, high) for low, high in limits.T.tolist()]
        for label, ratio, interval in zip(labels, ratios.tolist(), intervals, strict=True):
            yield Effect(label, (ratio,), interval)


def _ratios(results: Array) -> Array:
    """To the first along the last axis."""
    ratios: Array = results[..., 1:] / results[..., :1]
    return ratios


def _covariate_cases(study: Study) -> Iterator[tuple[str, list[_Case], list[str], Array]]:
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
        if values.dtype == object or len(labels) <= 2 or isinstance(source, Categorical):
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
