"""From a project to what the window draws. Stages are cached by their inputs."""

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from etascope.analysis.bands import percentiles
from etascope.analysis.grid import jumps, plot_times
from etascope.arrays import Array
from etascope.dosing.regimen import design
from etascope.language.model import Family
from etascope.language.parameters import describe_effects
from etascope.population.draws import uniform
from etascope.population.residuals import observe
from etascope.project.document import Project
from etascope.project.study import Arm, Study, study_of
from etascope.simulation.run import Failure, Run
from etascope.simulation.solve import Progress, no_progress

T = TypeVar("T")

INDIVIDUALS = 30

_PREVIEW_SUBJECTS = 200
_SLOW_SECONDS = 0.3
_CACHED_VALUES = 50_000_000


@dataclass(frozen=True)
class Curves:
    name: str
    times: Array
    median: Array
    bands: dict[int, tuple[Array, Array]]  # By the percentage of subjects inside.
    individuals: Array  # Subjects by times.
    dose_times: Array


@dataclass(frozen=True)
class Spread:
    """The draws of one random effect, in bins that widen with its SD, so that they hold still."""

    title: str
    sd: float
    edges: Array
    density: Array


@dataclass(frozen=True)
class Picture:
    project: Project
    subjects: int
    curves: tuple[Curves, ...]
    spreads: tuple[Spread, ...]
    sampling: Array
    output: str
    output_unit: str
    time_unit: str
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]
    solver: str
    seconds: float

    @property
    def is_complete(self) -> bool:
        return self.subjects == self.project.subjects


class Pipeline:
    def __init__(self) -> None:
        self._stages: dict[Hashable, tuple[Any, int]] = {}
        self._seconds_each = 5e-5  # For one subject, last time.

    def cached(self, key: Hashable, compute: Callable[[], T], size: Callable[[T], int]) -> T:
        value: T = self._stages.pop(key)[0] if key in self._stages else compute()
        self._stages[key] = value, size(value)
        while len(self._stages) > 1 and (
            len(self._stages) > 24 or sum(n for _, n in self._stages.values()) > _CACHED_VALUES
        ):
            del self._stages[next(iter(self._stages))]
        return value

    def pictures(self, project: Project, progress: Progress = no_progress) -> Iterator[Picture]:
        """The picture of all subjects. Where that is slow, one of fewer comes first."""
        study = study_of(project)
        solved = all(_key(study, arm, project.subjects) in self._stages for arm in study.arms)
        if (
            not solved
            and project.subjects > 2 * _PREVIEW_SUBJECTS
            and project.subjects * self._seconds_each > _SLOW_SECONDS
        ):
            yield self._picture(study, _PREVIEW_SUBJECTS, progress)
        began = time.perf_counter()
        try:
            picture = self._picture(study, project.subjects, progress)
        finally:
            if not solved:
                self._seconds_each = (time.perf_counter() - began) / project.subjects
        yield picture

    def _picture(self, study: Study, subjects: int, progress: Progress) -> Picture:
        began = time.perf_counter()
        runs = [
            self.cached(
                _key(study, arm, subjects),
                partial(_plot_run, study, arm, subjects, progress),
                lambda run: 2 * len(run) * len(run.rows),
            )
            for arm in study.arms
        ]
        for run in runs:
            run.progress = progress  # A cached run may have more to solve.
        output = study.model.outputs[study.output]
        return Picture(
            project=study.project,
            subjects=subjects,
            curves=tuple(_curves(study, arm, run) for arm, run in zip(study.arms, runs, strict=True)),
            spreads=_spreads(runs[0]),
            sampling=study.sampling,
            output=output.name,
            output_unit=study.model.unit(output.name),
            time_unit=study.model.unit("time"),
            failures=tuple(failure for run in runs for failure in run.failures),
            notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
            solver=runs[0].solver,
            seconds=time.perf_counter() - began,
        )


def _key(study: Study, arm: Arm, subjects: int) -> Hashable:
    project = study.project
    return (
        project.model,
        project.covariates,
        project.seed,
        arm.series,
        subjects,
        study.output,
        study.start,
        study.end,
    )


def _plot_run(study: Study, arm: Arm, subjects: int, progress: Progress) -> Run:
    typical = study.simulate(design(arm.series, np.array([study.end])), 1, typical=True)
    times = plot_times(jumps(typical), study.start, study.end)
    run = study.simulate(design(arm.series, times, [study.output]), subjects, progress=progress)
    run.evaluate(run.error_arguments if study.project.view.residual else [])
    return run


def _curves(study: Study, arm: Arm, run: Run) -> Curves:
    view, output = study.project.view, study.model.outputs[study.output]
    (values,) = run.evaluate([run.prediction])
    individuals = values[:, : INDIVIDUALS * view.individuals].T
    if view.residual and output.family is not Family.NONE:
        # A band describes each time on its own, so one draw for each subject serves all times, and is smooth.
        share = uniform(run.seed, "band residual", run.cohort.keys)
        values = observe(
            output.family, values, run.evaluate(run.error_arguments)[: len(output.arguments)], share
        )
    median, *edges = percentiles(
        values, [50, *(50 + side * width / 2 for width in view.bands for side in (-1, 1))]
    )
    bands = {int(width): (edges[2 * index], edges[2 * index + 1]) for index, width in enumerate(view.bands)}
    doses = np.concatenate(
        [[], *(series.time + series.interval * np.arange(series.count) for series in arm.series)]
    )
    return Curves(arm.name, run.times, median, bands, individuals, doses[doses <= study.end])


def _spreads(run: Run) -> tuple[Spread, ...]:
    spreads = []
    for name, view in describe_effects(run.model).items():
        sd = view.variance**0.5
        draws = run.cohort.effects[name].values.ravel()
        edges = np.linspace(-4.5, 4.5, 19 if len(draws) < 300 else 37)
        counts, _ = np.histogram(np.clip(draws / (sd or 1), -4.49, 4.49), edges)
        spreads.append(
            Spread(view.title, sd, edges * sd, counts / (len(draws) * (edges[1] - edges[0]) * (sd or 1)))
        )
    return tuple(spreads)
