"""The views of who the subjects are: distributions, pairs, and parameters against covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from etascope.analysis.statistics import Spread, spread
from etascope.analysis.strata import Strata
from etascope.arrays import Array
from etascope.dosing.events import categorise
from etascope.language.graph import INPUTS
from etascope.language.model import Family
from etascope.language.parameters import describe_effects, describe_parameters
from etascope.population.effects import Reading
from etascope.population.uncertainty import natural_draws
from etascope.progress import Progress, no_progress
from etascope.project.cache import Cache
from etascope.project.document import Project
from etascope.project.study import Study, Who, study_of
from etascope.simulation.run import Run

EFFECTS, PARAMETERS, COVARIATES = "Random effects and residuals", "Individual parameters", "Covariates"
PAIRS, AGAINST, DRAWS = (
    "Pairs of random effects",
    "Parameters against covariates",
    "Pairs of uncertainty draws",
)
SUBJECTS = (EFFECTS, PARAMETERS, COVARIATES, PAIRS, AGAINST, DRAWS)

POINTS = 1000
_MOST_PLOTS = 28


@dataclass(frozen=True, eq=False)
class Scatter:
    x_title: str
    y_title: str
    x: Array
    y: Array
    subjects: Array  # Each point's, counted from 1; zero where it is nobody's.
    colours: Array
    remark: str = ""
    categories: tuple[str, ...] = ()  # Those that x stands for.


@dataclass(frozen=True, eq=False)
class Gallery:
    project: Project
    spreads: tuple[Spread, ...]
    chosen: tuple[Array, ...]  # The selected subject's values in each spread.
    scatters: tuple[Scatter, ...]
    legend: tuple[str, ...]
    remark: str


def individual_parameters(run: Run) -> dict[str, Array]:
    """The variables that vary by subject and not with the amounts, at each subject's first row."""
    named = [view.variable for view in describe_parameters(run.model).values()]
    named += [view.variable for view in describe_effects(run.model).values()]
    nodes = {
        name: run.model.variables[name]
        for name in named
        if name and not run.model.variables[name].uses(~INPUTS)
    }
    return dict(zip(nodes, run.at_start(list(nodes.values())), strict=True))


def _effect_draws(run: Run, name: str) -> tuple[Array, Array]:
    """Each draw once, with its subject counted from zero; -1 for a draw that many share."""
    column, level = run.cohort.effects[name], run.model.effects[name].level
    if level and run.cohort.readings[level] is Reading.SHARED:
        _, first = np.unique(run.cohort.covariates[level].labels()[1], return_index=True)
        return column.values.ravel()[first], np.full(len(first), -1)
    if column.values.shape[1] == len(run):
        return column.values.T.ravel(), np.repeat(np.arange(len(run)), len(column.values))
    assert column.level is not None
    return column.values.ravel(), run.events.owner[np.unique(column.level, return_index=True)[1]]


def effect_spreads(run: Run, strata: Strata) -> tuple[Spread, ...]:
    spreads = []
    for name, view in describe_effects(run.model).items():
        values, whose = _effect_draws(run, name)
        groups = (strata.index[whose], len(strata.names)) if whose.min() >= 0 else (0 * whose, 1)
        spreads.append(
            spread(f"{'κ' if view.level else 'η'} {view.title}", values, *groups, sd=view.variance**0.5)
        )
    return tuple(spreads)


def gallery(
    cache: Cache, project: Project, subject: str, *, progress: Progress = no_progress
) -> Iterator[Gallery]:
    study = study_of(project)
    who = Who(progress=progress)
    run = (
        study.sampled(study.reference, who)
        if len(study.sampling)
        else study.run(study.reference, np.array([study.end]), who)
    )
    strata, everyone = study.strata(len(run)), np.arange(len(run))
    covariates = {
        name: run.cohort.at_start(column, run.events)
        for name, column in run.cohort.covariates.items()
        if name not in study.population.occasions
    }
    parameters = {
        name: values
        for name, values in individual_parameters(run).items()
        if np.nanmax(values) > np.nanmin(values)
    }
    samples: dict[str, tuple[Array, Array]] = {}
    spreads: list[Spread] = []
    scatters: list[Scatter] = []
    if subject == EFFECTS:
        spreads = list(effect_spreads(run, strata))
        samples = dict(
            zip(
                (each.title for each in spreads),
                (_effect_draws(run, name) for name in run.model.effects),
                strict=True,
            )
        )
        samples |= _residuals(run)
    elif subject in (PARAMETERS, COVARIATES):
        numbers = {name: values for name, values in covariates.items() if values.dtype != object}
        units = {
            view.variable: f" ({view.unit})" for view in describe_parameters(run.model).values() if view.unit
        }
        samples = {
            name + units.get(name, ""): (values, everyone)
            for name, values in (parameters if subject == PARAMETERS else numbers).items()
        }
    elif subject == PAIRS:
        scatters = list(_effect_pairs(run, strata, project.view.subject))
    elif subject == AGAINST:
        varying = {name: values for name, values in covariates.items() if (values != values[0]).any()}
        scatters = [
            against(x, varying[x], y, parameters[y], everyone, strata.index, project.view.subject)
            for y in parameters
            for x in varying
        ]
    elif study.draws:
        drawn, nobody = natural_draws(study.draws), np.full(len(study.draws), -1)
        scatters = [
            _pair(x, drawn[x], y, drawn[y], nobody, 0 * nobody, "") for x, y in combinations(drawn, 2)
        ]
        samples = {name: (values, nobody) for name, values in drawn.items() if len(drawn) == 1}
    for title, (values, whose) in list(samples.items())[len(spreads) :]:
        spreads.append(
            spread(
                title,
                values,
                strata.index[whose] * (whose >= 0),
                len(strata.names) if whose.min() >= 0 else 1,
            )
        )
    chosen = tuple(
        values[(whose == project.view.subject - 1) & (whose >= 0)] for values, whose in samples.values()
    )
    remark = _remark(study, subject, covariates, len(spreads) + len(scatters))
    legend = strata.names if study.split and subject != DRAWS else ()
    if legend and (spreads or (subject == PAIRS and scatters)):
        pooled = "Medians, ranges and curves" if spreads else "Correlations"
        remark = f"{remark} {pooled} are of all subjects together, whatever their {study.split}.".strip()
    yield Gallery(
        project,
        tuple(spreads[:_MOST_PLOTS]),
        chosen[:_MOST_PLOTS],
        tuple(scatters[:_MOST_PLOTS]),
        legend,
        remark,
    )


def _remark(study: Study, subject: str, covariates: dict[str, Array], plots: int) -> str:
    remarks = [f"The first {_MOST_PLOTS} of {plots} plots are shown."] * (plots > _MOST_PLOTS)
    for name, values in covariates.items() if subject == COVARIATES else []:
        if values.dtype == object:
            labels, codes = categorise(values)
            remarks.append(
                f"{name}: "
                + ", ".join(
                    f"{label} {100 * np.mean(codes == code):.1f}%"
                    for code, label in list(enumerate(labels))[:8]
                )
                + "."
            )
    if subject == DRAWS and study.draws:
        remarks.append(study.draws.method)
    wanting = {
        PAIRS: "Add two random effects under Variability.",
        DRAWS: "Enter standard errors under Uncertainty.",
        COVARIATES: "Add covariates under Population.",
        AGAINST: "Add covariates that vary under Population, and variability to a parameter.",
    }
    return " ".join(remarks) or (
        "" if plots else wanting.get(subject, "Add a random effect under Variability.")
    )


def _residuals(run: Run) -> dict[str, tuple[Array, Array]]:
    found = {}
    prediction, *arguments = run.evaluate([run.prediction, *run.error_arguments])
    rows = np.broadcast_to(run.rows, prediction.shape)
    residual, whose = (
        run.observed(rows, np.arange(len(run)), prediction, arguments) - prediction,
        np.indices(prediction.shape)[1],
    )
    for index, output in enumerate(run.model.outputs):
        own = run.problem.records.output[rows] == index
        if output.family is not Family.NONE and own.any():
            found[f"{output.name}: DV − IPRED"] = residual[own], whose[own]
        if output.family is Family.NORMAL and own.any():
            with np.errstate(all="ignore"):
                found[f"{output.name}: residual / SD"] = (residual / arguments[0])[own], whose[own]
    return found


def _effect_pairs(run: Run, strata: Strata, chosen: int) -> Iterator[Scatter]:
    for first, second in combinations(describe_effects(run.model).values(), 2):
        if first.level == second.level:
            (x, whose), (y, _) = _effect_draws(run, first.name), _effect_draws(run, second.name)
            stated = f"set {run.model.correlation(first.name, second.name):.2f}, "
            yield _pair(
                f"η {first.title}",
                x,
                f"η {second.title}",
                y,
                whose,
                strata.index[whose] * (whose >= 0),
                stated,
                chosen,
            )


def _pair(
    x_title: str, x: Array, y_title: str, y: Array, whose: Array, colours: Array, stated: str, chosen: int = 0
) -> Scatter:
    sampled = f"sampled {np.corrcoef(x, y)[0, 1]:.2f}" if len(x) > 2 and x.std() and y.std() else "no spread"
    shown = _shown(whose, chosen)
    return Scatter(
        x_title, y_title, x[shown], y[shown], whose[shown] + 1, colours[shown], f"r: {stated}{sampled}"
    )


def _shown(whose: Array, chosen: int, most: int = POINTS) -> Array:
    """The first points, and those of the selected subject."""
    return np.flatnonzero((np.arange(len(whose)) < most) | ((whose == chosen - 1) & (whose >= 0)))


def against(
    x_title: str,
    x: Array,
    y_title: str,
    y: Array,
    whose: Array,
    colours: Array,
    chosen: int,
    most: int = POINTS,
) -> Scatter:
    """Categories stand side by side, with their points spread out."""
    categories: Sequence[str] = ()
    if x.dtype == object:
        labels, codes = categorise(x)
        categories = sorted(map(str, labels))
        x = (
            np.array([categories.index(str(label)) for label in labels])[codes]
            + (whose * 0.618 % 1 - 0.5) / 2
        )
    shown = _shown(whose, chosen, most)
    return Scatter(
        x_title, y_title, x[shown], y[shown], whose[shown] + 1, colours[shown], "", tuple(categories)
    )
