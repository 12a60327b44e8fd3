"""A checked project: numbers in place of text, ready to be simulated."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from etascope.arrays import Array
from etascope.dosing.events import Events
from etascope.dosing.regimen import Series, design
from etascope.errors import EtascopeError, ModelError
from etascope.language.model import Model
from etascope.language.reader import parse_model
from etascope.numbers import parse_number
from etascope.population.correlation import check_correlations
from etascope.project.document import Place, Project
from etascope.project.dose_rows import read_series
from etascope.project.problems import Cells, Problem, limited
from etascope.project.quantities import parse_time, parse_times
from etascope.simulation.run import Run
from etascope.simulation.simulate import simulate
from etascope.simulation.solve import Progress, no_progress


@dataclass(frozen=True)
class Arm:
    name: str
    series: tuple[Series, ...]


@dataclass(frozen=True, eq=False)
class Study:
    project: Project
    model: Model
    arms: tuple[Arm, ...]
    sampling: Array
    covariates: Mapping[str, float | str]
    start: float
    end: float

    @property
    def output(self) -> int:
        """The output that is shown."""
        names = [output.name for output in self.model.outputs]
        return names.index(self.project.view.output) if self.project.view.output in names else 0

    def events(self, arm: Arm) -> Events:
        """The doses, with every output at every sampling time."""
        if not len(self.sampling):
            raise EtascopeError("There are no sampling times, so the data set would have no observations.")
        return design(arm.series, self.sampling, range(len(self.model.outputs)))

    def simulate(
        self,
        events: Events,
        n: int | None = None,
        *,
        values: Mapping[str, ArrayLike] | None = None,
        typical: bool = False,
        progress: Progress = no_progress,
    ) -> Run:
        project = self.project
        n = project.subjects if n is None and events.is_design else n
        return simulate(
            self.model,
            events,
            n,
            project.seed,
            values=values,
            typical=typical,
            carry=project.carry,
            defaults=self.covariates,
            progress=progress,
        )


@dataclass(frozen=True, eq=False)
class Checked:
    """What can be made of a project. There is a study only if there are no problems."""

    model: Model | None
    study: Study | None
    problems: Mapping[Place, Problem]


@lru_cache(maxsize=4)
def check(project: Project) -> Checked:
    cells = Cells(project)
    try:
        model = parse_model(project.model)
    except ModelError as error:
        return Checked(None, None, {("model",): Problem.of(error)})
    try:
        check_correlations(model)
    except ModelError as error:
        cells.add(Problem(("correlations",), error.cause, "Variability", error.span))
    for refusal in project.refusals:
        if all(name in model.parameters or name in model.effects for name in refusal.names):
            cells.add(
                Problem(("entry", refusal.field, *refusal.names), refusal.cause, " and ".join(refusal.names))
            )
    arms = tuple(
        Arm(
            regimen.name,
            tuple(read_series(cells, at, row, model) for at, row in cells.rows((*place, "doses"))),
        )
        for place, regimen in cells.rows(("regimens",))
    )
    unit = model.unit("time")
    sampling = cells.read(("sampling",), partial(parse_times, unit=unit), np.empty(0))
    doses = [series for arm in arms for series in arm.series]
    start = min([0.0, *sampling[:1], *(series.time for series in doses)])
    end = max(
        [*sampling[-1:], *(series.last + max(series.interval, series.duration) for series in doses)],
        default=0.0,
    )
    end = end if end > max([start, *(series.last for series in doses)]) else end + 24
    end = cells.read(
        ("view", "until"), limited(partial(parse_time, unit=unit), "The plot's end", above=start), end
    )
    study = Study(project, model, arms, sampling, _covariates(cells, model), start, end)
    return Checked(model, None if cells.problems else study, cells.problems)


def study_of(project: Project) -> Study:
    """The study, or an error that lists the project's problems."""
    checked = check(project)
    if checked.study is None:
        raise EtascopeError("\n".join(map(str, checked.problems.values())))
    return checked.study


def _covariates(cells: Cells, model: Model) -> dict[str, float | str]:
    values: dict[str, float | str] = {}
    for place, row in cells.rows(("covariates",)):
        covariate = model.covariates.get(row.name)
        if covariate and row.value.strip():
            values[row.name] = (
                row.value.strip()
                if covariate.categories
                else cells.read((*place, "value"), parse_number, 0.0)
            )
    for name, covariate in model.covariates.items():
        if name not in values:
            cause = f"{name} is not defined.{covariate.hint} If it is a covariate, give it a value."
            cells.add(
                Problem(
                    ("covariate", name), cause, f"Model line {covariate.first_use.line}", covariate.first_use
                )
            )
    return values
