"""Tables of exposure and of parameters, with a row for each subject and regimen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from etascope.analysis.exposure import Exposure
from etascope.arrays import Array
from etascope.errors import EtascopeError
from etascope.language.graph import INPUTS
from etascope.progress import part_of
from etascope.project.exposure_view import all_questions
from etascope.project.measuring import Measurer
from etascope.project.study import Study, Who
from etascope.project.variability import individual_parameters
from etascope.simulation.run import Failure, Run

_SUBJECTS_AT_ONCE = 20_000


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
    who: Who, subjects: int, copies: int, frame_of: Callable[[int, Who], pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    """`frame_of(copy, some subjects)`, for so few subjects at a time that memory stays small."""
    starts = range(1, subjects + 1, _SUBJECTS_AT_ONCE)
    for number, (copy, first) in enumerate((copy, first) for copy in range(copies) for first in starts):
        count = min(_SUBJECTS_AT_ONCE, subjects + 1 - first)
        yield frame_of(
            copy,
            replace(
                who, first=first, count=count, progress=part_of(who.progress, number, copies * len(starts))
            ),
        )


def subject_measures(
    study: Study, who: Who, failures: dict[tuple[str, str], Failure] | None = None
) -> Iterator[pd.DataFrame]:
    """Every measure of the exposure page, for each subject, with the covariates."""
    questions = all_questions(study)

    def frame_of(index: int, some: Who) -> pd.DataFrame:
        arm = study.arms[index]
        run = study.run(arm, np.zeros(1), some, regimen=replace(arm.planned, rules=()))
        measurer = Measurer(study, some, failures={} if failures is None else failures)
        values = measurer.all_values(arm, questions)
        covariates = {
            name: run.cohort.at_start(column, run.events) for name, column in run.cohort.covariates.items()
        }
        return pd.DataFrame(
            {"ID": run.ids, "REGIMEN": arm.name}
            | {each.heading(study.model): value for each, value in zip(questions, values, strict=True)}
            | covariates
        )

    return in_parts(who, study.project.subjects, len(study.arms), frame_of)


def subject_parameters(study: Study, who: Who) -> Iterator[pd.DataFrame]:
    """Each subject's parameters, random effects and covariates at the start, which a regimen may override."""

    def frame_of(index: int, some: Who) -> pd.DataFrame:
        arm = study.arms[index]
        run = study.run(arm, np.zeros(1), some, regimen=replace(arm.planned, rules=()))
        columns = run.cohort.effects | run.cohort.covariates
        return pd.DataFrame(
            {"ID": run.ids, "REGIMEN": arm.name}
            | individual_parameters(run)
            | {name: run.cohort.at_start(column, run.events) for name, column in columns.items()}
        )

    return in_parts(who, study.project.subjects, len(study.arms), frame_of)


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
