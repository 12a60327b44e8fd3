"""Refuses a run in which a changing covariate leaves a tested variable without a value.

rxode2 would keep that variable's value from an earlier row. Here it is NaN, and a test of NaN is just false.
"""

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import ModelError
from etascope.dosing.events import Events
from etascope.dosing.inputs import Inputs
from etascope.expressions.graph import INPUTS, Formula, Node, symbols
from etascope.language.model import Model
from etascope.population.columns import Column


def check_kept_values(model: Model, events: Events, inputs: Inputs, designs: Array) -> None:
    """`designs` says whose rows in the table each subject follows."""
    for variable in model.tested_variables:
        if changed := _causes_of_lapse(variable.is_assigned, events, inputs, designs):
            name = variable.name
            raise ModelError(
                f"This tests {name}, which no branch assigns after {' or '.join(changed)} changes. "
                "rxode2 would keep its value from an earlier row, which is not supported. "
                f"Give {name} a value above its if.",
                variable.test,
            )


def _causes_of_lapse(is_assigned: Node, events: Events, inputs: Inputs, designs: Array) -> list[str]:
    """The inputs whose change, from one row of a subject to the next, makes the condition false."""
    used = symbols([is_assigned], INPUTS)
    stepwise = {node: inputs.stepwise[node] for node in used if node in inputs.stepwise}
    if not stepwise:
        return []
    is_step = np.any([np.diff(each.level) != 0 for each in stepwise.values()], axis=0)
    rows = np.flatnonzero(is_step & (np.diff(events.owner) == 0))
    if events.is_design:
        rows, subjects = np.repeat(rows, len(designs)), np.tile(np.arange(len(designs)), len(rows))
    else:
        subjects = events.owner[rows]
    columns = {node: Column(each.values, each.level) for node, each in stepwise.items()}
    columns |= {node: Column(inputs.fixed[node][None]) for node in used if node not in stepwise}
    before, after = (
        {node: column.on_rows(each, subjects) for node, column in columns.items()}
        for each in (rows, rows + 1)
    )
    if is_assigned.uses(~INPUTS):
        lapses = np.ones(len(rows), dtype=bool)  # It also depends on the solution, so any change may do it.
    else:
        formula = Formula([is_assigned])
        lapses = (formula(before)[0] != 0) & (formula(after)[0] == 0)
    return sorted({node.name for node in stepwise if (lapses & (before[node] != after[node])).any()})
