"""A checked project: numbers in place of text, ready to be simulated."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from etascope.analyses.shared.display_units import DisplayUnits
from etascope.analyses.shared.questions import Question, Target, read_exposure, read_targets
from etascope.analyses.shared.search_rows import Search, read_search
from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError, ModelError
from etascope.core.numbers import parse_number
from etascope.core.progress import Progress, no_progress
from etascope.dosing.events import Events
from etascope.dosing.regimen import Regimen, design
from etascope.dosing.row_time import by_rows
from etascope.dosing.rows import SERIES
from etascope.language.builder.menus import structure_of
from etascope.language.meaning.parameters import describe_effects, describe_parameters
from etascope.language.model import Model
from etascope.language.reading.reader import parse_model
from etascope.metrics.strata import Strata, stratify
from etascope.population.columns import Column, middle
from etascope.population.correlation import check_correlations
from etascope.population.derived import Derived
from etascope.population.design import Population
from etascope.population.distributions import Groups
from etascope.population.uncertainty import Draws
from etascope.project.document import Place, Project
from etascope.project.provenance import validity_notes
from etascope.project.reading.overrides import SimulationInputs, overridden
from etascope.project.reading.population_rows import covariate_names, read_population
from etascope.project.reading.problems import CellReader, Problem, limited
from etascope.project.reading.quantities import (
    is_same_unit,
    parse_list,
    parse_quantity,
    parse_time,
    parse_times,
)
from etascope.project.reading.regimen_rows import Arm, is_misnamed, read_arm
from etascope.project.reading.uncertainty_rows import read_uncertainty
from etascope.simulation.propagator import ExactSolvers
from etascope.simulation.run import Run
from etascope.simulation.simulate import simulate
from etascope.simulation.treatment import treat

# A problem in one of these stops only the views that need it.
SIDE_PLACES = ("exposure", "targets", "finder", "sensitivity")

_SMALL = 50_000  # Up to this size, keeping the regimens' common exponentials costs little memory.


@dataclass(frozen=True, eq=False)
class SubjectSample:
    """The subjects of one run, where they are not simply the project's."""

    count: int | None = None
    first: int = 1
    period: int | None = None  # After so many, the same subjects come again.
    typical: bool = False
    central: bool = False
    draw: int | None = None  # Of the uncertain parameters.
    values: Mapping[str, ArrayLike] = field(default_factory=dict)
    model: Model | None = None
    adapt: Callable[[Model], Model] | None = None  # Changes the model after the arm's overrides have.
    progress: Progress = no_progress
    own_draws: bool = False  # As in a data set: each arm has its own residuals, occasions and adherence.


@dataclass(frozen=True, eq=False)
class Study:
    project: Project
    model: Model
    arms: tuple[Arm, ...]  # Those that are not hidden.
    sampling: Array
    limits: Mapping[str, float]
    population: Population
    draws: Draws | None
    why_certain: str  # Why there are no draws, although the project has some.
    output: int  # The one that is shown.
    start: float  # Of the plot. No measure may depend on these two.
    end: float
    split: str
    cuts: tuple[float, ...]
    question: Question
    targets: tuple[Target, ...]  # None, if one of them has a problem.
    search: Search

    @property
    def reference(self) -> Arm:
        return next((arm for arm in self.arms if arm.index == self.project.reference), self.arms[0])

    @cached_property
    def display(self) -> DisplayUnits:
        view = self.project.view
        return DisplayUnits.of(self.model, self.output, view.time_unit, view.output_unit)

    @property
    def whom(self) -> str:
        """Whom a result is about, for its sentence."""
        count = self.project.subjects
        words = f"{count:,} simulated {'subject' if count == 1 else 'subjects'}"
        return f"{words}, by {self.split}" if self.split else words

    @cached_property
    def fingerprint(self) -> tuple[Hashable, ...]:
        """All that decides a run, besides the arm and the subjects. The model comes first."""
        return self.project.model, self.project.population, self.project.seed, self.project.carry

    @cached_property
    def _solvers(self) -> ExactSolvers:
        return {}

    def simulate(self, events: Events, arm: Arm, who: SubjectSample, *, is_data_set: bool = False) -> Run:
        """Give a table to the subjects, under the arm's overrides."""
        project, model, seed = self.project, who.model or self.model, self.project.seed
        if self.draws and who.draw is not None:
            drawn = self.draws.model(who.draw)
            model = replace(model, parameters=drawn.parameters, blocks=drawn.blocks)
            seed += (who.draw + 1) * project.uncertainty.new_subjects << 32
        if is_data_set or SERIES not in events.columns:  # A curve's points are not rows.
            model, events = by_rows(model, events)
        population = replace(self.population, central=who.central)
        scenario = overridden(SimulationInputs(model, who.values, population), arm.overrides)
        count = who.count or (project.subjects if events.is_design else None)
        run = simulate(
            who.adapt(scenario.model) if who.adapt else scenario.model,
            events,
            count,
            seed,
            values=scenario.values,
            typical=who.typical,
            carry=project.carry,
            population=scenario.population,
            lloq=self.limits,
            first=who.first,
            period=who.period,
            regimen_id=arm.id if who.own_draws else 1,
            progress=who.progress,
        )
        if len(run) * (len(model.compartments) + 1) ** 2 <= _SMALL:
            run.problem = replace(run.problem, solvers=self._solvers)
        return run

    def run(
        self,
        arm: Arm,
        times: Array,
        who: SubjectSample,
        *,
        output: int | None = None,
        regimen: Regimen | None = None,
        predose: bool = False,
    ) -> Run:
        """The arm's doses, or others in their place, with samples of one output: by default the one shown."""
        outputs = [self.output if output is None else output]
        return treat(
            partial(self.simulate, arm=arm, who=who), regimen or arm.regimen, times, outputs, predose=predose
        )

    def unsolved_run(self, arm: Arm, who: SubjectSample) -> Run:
        """For who the subjects are, which needs no solving. Rules would need it, so they are left out."""
        return self.run(arm, np.array([self._last_event]), who, regimen=replace(arm.regimen, rules=()))

    @property
    def _last_event(self) -> float:
        doses = [each.last for arm in self.arms for each in arm.regimen.series]
        return max([0.0, *doses, *(step.time for step in self.population.steps)])

    def sampled(self, arm: Arm, who: SubjectSample) -> Run:
        """The data set's run: every output at every sampling time."""
        if not len(self.sampling):
            raise EtascopeError("There are no sampling times, so the data set would have no observations.")
        give = partial(self.simulate, arm=arm, who=who, is_data_set=True)
        return treat(
            give, arm.regimen, self.sampling, range(len(self.model.outputs)), predose=self.project.predose
        )

    def starting_covariates(self, who: SubjectSample) -> dict[str, Array]:
        """In the population itself, so the same for every arm."""
        run = self.simulate(
            design((), np.zeros(1)), replace(self.reference, overrides=()), replace(who, typical=True)
        )
        return {
            name: run.cohort.at_start(column, run.events) for name, column in run.cohort.covariates.items()
        }

    def typical_covariates(self, arm: Arm, members: Array, count: int) -> dict[str, Array]:
        """The middle covariates of a stratum, as values to give. Without a split, `SubjectSample.central` has them."""
        if not self.split:
            return {}
        population = self.population
        fixed = {*population.occasions, *(each.name for each in arm.overrides if not each.relative)}
        return {
            name: middle(Column.constant(each[members])).values[0]
            for name, each in self.starting_covariates(SubjectSample(count)).items()
            if name not in fixed and not isinstance(population.covariates.get(name), Derived)
        }

    def strata(self, count: int) -> Strata:
        if not self.split:
            return Strata.whole(count)
        return stratify(self.split, self.starting_covariates(SubjectSample(count))[self.split], self.cuts)

    def regrouped(self, strata: Strata, who: SubjectSample) -> Strata:
        """The strata of subjects who are drawn anew, or whose covariates are set."""
        return strata.of(self.starting_covariates(who)[self.split]) if self.split else strata

    def range_notes(self, who: SubjectSample) -> Iterator[str]:
        """Where these subjects leave what the model was made for."""
        span = design((), np.array([self.start, self._last_event]))

        def covariates(arm: Arm) -> Mapping[str, Column]:
            return self.simulate(span, arm, replace(who, typical=True)).cohort.covariates

        return validity_notes(self.model, self.arms, covariates)

    def validity(self) -> Iterator[str]:
        """Where the project leaves what the model was made for, or a regimen what its name says."""
        yield from self.range_notes(SubjectSample())
        yield from (
            f"The doses of “{arm.name}” are not what its name says."
            for arm in self.arms
            if is_misnamed(arm, self.model)
        )

    def notes(self) -> Iterator[str]:
        model = self.model
        yield from self.validity()
        for arm in self.arms:
            for each in arm.regimen.series:
                if (
                    each.is_steady
                    and each.count == 1
                    and each.interval
                    and each.time == arm.regimen.dose_times[-1] < self.end - each.interval
                ):
                    yield "After the steady state's one dose, dosing stops. Enter a number of doses to go on."
        groups = {
            each.count: name for name, each in self.population.covariates.items() if isinstance(each, Groups)
        }
        for few, many in combinations(sorted(groups), 2):
            if many % few:
                yield f"{groups[many]} is not nested in {groups[few]}: {many} is no multiple of {few}."
        yield from filter(None, [self.why_certain])
        volumes = [
            view.unit for view in describe_parameters(model).values() if view.variable == "V" and view.unit
        ]
        stated = model.unit(model.outputs[0].name)
        if (
            structure_of(model)
            and volumes
            and stated
            and model.unit("dosing")
            and "cp <- central / V\n" in model.text
        ):
            implied = f"{model.unit('dosing')}/{volumes[0]}"
            if model.outputs[0].name == "cp" and not is_same_unit(implied, stated):
                yield f"The model states {stated} for cp, but as dose over volume it is in {implied}."


def notes_of(run: Run) -> list[str]:
    """Without the readings of levels, which stand beside the controls that change them."""
    readings = [reading.describe(level) for level, reading in run.cohort.readings.items()]
    return [note for note in run.notes if note not in readings]


@dataclass(frozen=True, eq=False)
class Checked:
    """What can be made of a project. There is a study only if nothing blocks it."""

    model: Model | None
    study: Study | None
    problems: Mapping[Place, Problem]

    def blocking(self, *needed: str) -> list[Problem]:
        """The problems that stop a view which needs these side places too."""
        return [
            each for place, each in self.problems.items() if place[0] not in SIDE_PLACES or place[0] in needed
        ]


@lru_cache(maxsize=2)
def check(project: Project) -> Checked:
    cells = CellReader(project)
    try:
        model = parse_model(project.model)
    except ModelError as error:
        return Checked(None, None, {("model",): Problem.of(error)})
    _note_refusals(cells, model)
    covariates, unit = covariate_names(project, model), model.unit("time")
    population = read_population(cells, model)
    shown = [index for index, regimen in enumerate(project.regimens) if not regimen.hidden] or [0]
    arms = tuple(read_arm(cells, index, model, covariates) for index in shown)
    sampling = cells.read(("sampling",), partial(parse_times, unit=unit), np.empty(0))
    start, end = _span(arms, sampling)
    end = cells.read(
        ("view", "until"), limited(partial(parse_time, unit=unit), "The plot's end", above=start), end
    )
    outputs = [output.name for output in model.outputs]
    output = outputs.index(project.view.output) if project.view.output in outputs else 0
    limits = {
        row.name: cells.read((*at, "value"), partial(parse_quantity, target=model.unit(row.name)), 0.0)
        for at, row in cells.rows(("limits",))
        if row.name in outputs and row.value.strip()
    }
    split = project.view.split if project.view.split in covariates else ""
    cuts = (
        cells.read(("view", "cuts"), lambda text: tuple(parse_list(text, parse_number).tolist()), ())
        if split
        else ()
    )
    targets = read_targets(cells, model)
    draws = read_uncertainty(cells, model) if cells.is_sound(("correlations",)) else None
    astray = draws.astray() if draws else []
    study = Study(
        project=project,
        model=model,
        arms=arms,
        sampling=sampling,
        limits=limits,
        population=population,
        draws=None if astray else draws,
        why_certain=" ".join(
            f"{name} lies outside the draws of it, so no uncertainty is shown." for name in astray[:1]
        ),
        output=output,
        start=start,
        end=end,
        split=split,
        cuts=cuts,
        question=read_exposure(cells, model, output),
        search=read_search(cells, model, covariates, targets),
        targets=targets if cells.is_sound(("targets",)) else (),
    )
    checked = Checked(model, study, cells.problems)
    return replace(checked, study=None) if checked.blocking() else checked


def _note_refusals(cells: CellReader, model: Model) -> None:
    try:
        check_correlations(model)
    except ModelError as error:
        cells.add(Problem(("correlations",), error.cause, "Variability", error.span))
    titles = {name: view.title for name, view in describe_parameters(model).items()}
    titles |= {name: f"variability of {view.title}" for name, view in describe_effects(model).items()}
    for refusal in cells.project.refusals:
        if refusal.field == "count" or all(name in titles for name in refusal.names):
            where = " and ".join(titles.get(name, name) for name in refusal.names)
            cells.add(Problem(("entry", refusal.field, *refusal.names), refusal.cause, where))


def _span(arms: Sequence[Arm], sampling: Array) -> tuple[float, float]:
    """From the first dose or time 0, to the last sample or the end of the last interval."""
    doses = [series for arm in arms for series in arm.regimen.series]
    start = min([0.0, *sampling[:1], *(series.time for series in doses)])
    end = max(
        [*sampling[-1:], *(series.last + max(series.interval, series.duration) for series in doses)],
        default=0.0,
    )
    return float(start), float(end if end > max([start, *(series.last for series in doses)]) else end + 24)


def study_of(project: Project, *needed: str) -> Study:
    """The study, or an error that lists what stops it."""
    checked = check(project)
    if checked.study is None or checked.blocking(*needed):
        raise EtascopeError("\n".join(map(str, checked.blocking(*needed))))
    return checked.study
