"""Tables of exposure and of parameters, with a row for each subject and regimen."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from etascope.analyses.exposure.analysis import asked, shown_values
from etascope.analyses.shared.measuring import Measurer
from etascope.analyses.shared.parts import Cores, Make, PartPlan, SubjectRange, unchanged
from etascope.analyses.shared.recipes import ModelRecipe, StudyRecipe, named
from etascope.analyses.variability.analysis import individual_parameters
from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.expressions.graph import INPUTS
from etascope.metrics.exposure import Exposure, exposure
from etascope.project.study import notes_of
from etascope.simulation.dataset import DatasetPart, Finish
from etascope.simulation.notes import merged_notes
from etascope.simulation.run import Run

_SUBJECTS_AT_ONCE = 10_000
_MOST_CORES = 3  # Unless more are asked for. With these, all processes together stay under 1 GB.


def exposure_frame(ids: Array, exposure: Exposure, above: float | None) -> pd.DataFrame:
    """TMAX is on the table's clock."""
    columns = {
        "CMAX": exposure.cmax,
        "TMAX": exposure.start + exposure.tmax,
        "CMIN": exposure.cmin,
        "CAVG": exposure.cavg,
        "AUC": exposure.auc,
    }
    share = np.nan if above is None else exposure.percent_above(above)
    return pd.DataFrame({"ID": ids, **columns, "PCT_ABOVE": share, "TROUGH": exposure.trough})


def in_parts(
    make: Make, everyone: SubjectRange, subjects: int, copies: int, where: Cores | None, finish: Finish
) -> Generator[tuple[int, DatasetPart]]:
    """For so few subjects at a time that memory stays small."""
    plan = PartPlan(make, everyone, subjects, copies, _SUBJECTS_AT_ONCE)
    return plan.parts(where and replace(where, most=_MOST_CORES), finish)


@dataclass(frozen=True, eq=False)
class WindowMetrics:
    """Makes the parts of `etascope metrics`. A copy is a regimen."""

    recipe: StudyRecipe | ModelRecipe
    start: float
    end: float
    above: float | None
    keep: Sequence[str]

    def run(self, copy: int, share: SubjectRange) -> Run:
        if isinstance(self.recipe, ModelRecipe):
            return self.recipe.run(share)
        study = self.recipe.study()
        if share.events:
            return named(study.simulate(share.events, study.reference, share.who), share)
        return study.run(study.arms[copy], np.array([self.end]), share.who)

    def __call__(self, copy: int, share: SubjectRange) -> DatasetPart:
        study = self.recipe.study() if isinstance(self.recipe, StudyRecipe) else None
        run, levels = self.run(copy, share), [] if self.above is None else [self.above]
        output = run.model.outputs[study.output if study else 0].name
        frame = exposure_frame(
            run.ids, exposure(run, self.start, self.end, above=levels, output=output), self.above
        )
        if study and len(study.arms) > 1 and not share.events:
            frame.insert(1, "REGIMEN", study.arms[copy].name)
        return DatasetPart([frame.assign(**starting_values(run, self.keep))], run.failures_so_far, run.notes)


def _measures(recipe: StudyRecipe, copy: int, share: SubjectRange) -> DatasetPart:
    study = recipe.study()
    arm, measurer = study.arms[copy], Measurer(study, share.who)
    run, (window,) = study.unsolved_run(arm, share.who), asked(study).times(study.model, [arm], study.display)
    columns, notes = {}, []
    for question, answer in shown_values(measurer, arm).items():
        heading = question.heading(study.model, study.display)
        if isinstance(answer, np.ndarray):
            columns[heading] = np.where(np.isfinite(answer), answer, np.nan)
        else:
            columns[heading] = np.full(len(run), np.nan)
            notes += [f"{heading} is empty. {answer}"] if question == asked(study) else []
    covariates = {
        name: run.cohort.at_start(column, run.events) for name, column in run.cohort.covariates.items()
    }
    frame = pd.DataFrame({"ID": run.ids, "REGIMEN": arm.name} | columns | covariates | {"WINDOW": window})
    failures = list(measurer.failures.get(arm.name, {}).values())
    return DatasetPart([frame], failures, [*notes, *measurer.run_notes[arm.name]])


def _gathered(make: Make, findings: Measurer, where: Cores | None, finish: Finish) -> Generator[Any]:
    """The parts' tables. Their failures and notes go to `findings`."""
    study, subjects = findings.study, findings.study.project.subjects
    parts = in_parts(make, SubjectRange(findings.who), subjects, len(study.arms), where, finish)
    with closing(parts):
        for copy, same in groupby(parts, key=itemgetter(0)):
            notes = []
            for _, part in same:
                findings.take_note(study.arms[copy].name, part.failures, ())
                notes.append(part.notes)
                yield from part.tables
            findings.take_note(study.arms[copy].name, (), merged_notes(notes, subjects))


def subject_measures(
    findings: Measurer, where: Cores | None = None, finish: Finish = unchanged
) -> Generator[Any]:
    """Every measure of the exposure page, for each subject, with the covariates."""
    return _gathered(partial(_measures, StudyRecipe.of(findings.study)), findings, where, finish)


def _parameters(recipe: StudyRecipe, copy: int, share: SubjectRange) -> DatasetPart:
    study = recipe.study()
    arm = study.arms[copy]
    run = study.unsolved_run(arm, share.who)
    columns = run.cohort.effects | run.cohort.covariates
    frame = pd.DataFrame(
        {"ID": run.ids, "REGIMEN": arm.name}
        | individual_parameters(run)
        | {name: run.cohort.at_start(column, run.events) for name, column in columns.items()}
    )
    return DatasetPart([frame], run.failures_so_far, notes_of(run))


def subject_parameters(findings: Measurer) -> Generator[pd.DataFrame]:
    """Each subject's parameters, random effects and covariates at the start, which a regimen may override."""
    return _gathered(partial(_parameters, StudyRecipe.of(findings.study)), findings, None, unchanged)


def starting_values(run: Run, names: Sequence[str]) -> dict[str, Array]:
    """Covariates, random effects and individual parameters, at each subject's first row."""
    values = {}
    for name in names:
        if name in run.cohort.covariates:
            values[name] = run.cohort.at_start(run.cohort.covariates[name], run.events)
        elif run.model.lookup(name).uses(~INPUTS):
            raise EtascopeError(f"{name} changes with time, so it has no one value for a subject.")
        else:
            values[name] = run.at_start([run.model.lookup(name)])[0]
    return values
