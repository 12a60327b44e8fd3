"""The window's notices on a model's valid range, for the subjects of a command line."""

import numpy as np

from etascope import Run
from etascope.dosing.regimen import Regimen
from etascope.population.columns import Column
from etascope.project.provenance import validity_notes
from etascope.project.regimen_rows import Arm

_TABLE = Arm(0, 1, "", regimen=Regimen(()), planned=Regimen(()), has_cycles=False, overrides=())


def table_notices(run: Run) -> list[str]:
    covariates = {
        name: _by_subject(run, column)
        for name, column in run.cohort.covariates.items()
        if name in run.model.ranges and not column.is_text
    }
    return list(validity_notes(run.model, [_TABLE], lambda arm: covariates))


def _by_subject(run: Run, column: Column) -> Column:
    """A table's column runs through all subjects in turn. This has each one's lowest and highest value."""
    events = run.events
    if events.is_design:
        return column
    values, firsts = column.on_rows(np.arange(len(events)), events.owner), events.bounds[:-1]
    return Column(np.array([np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)]))
