"""Each subject's parameters, random effects and covariates at the start, which an arm may override."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from etascope.analyses.answer import ExportedTable, Finish, Work
from etascope.analyses.shared.individual_parameters import individual_parameters
from etascope.analyses.shared.parts import SubjectRange
from etascope.analyses.shared.recipes import StudyRecipe
from etascope.analyses.shared.split import Split
from etascope.analyses.shared.subject_table import subject_table
from etascope.core.notes import without_control_notes
from etascope.project.study import Study
from etascope.simulation.dataset import DatasetPart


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
    return DatasetPart([frame], run.failures_so_far, without_control_notes(run.notes))


def parameter_table(study: Study, columns: Sequence[str], work: Work, finish: Finish) -> ExportedTable:
    sentence = f"Starting values in {Split().whom(study)}."
    return subject_table(study, sentence, partial(_parameters, StudyRecipe.of(study, columns)), work, finish)
