"""NONMEM's TIME in the kinetics: the time of the row to which it is advancing."""

from dataclasses import replace

from etascope.dosing.events import Events
from etascope.expressions.graph import TIME
from etascope.language.model import Model
from etascope.language.syntax.tree import Binary, Name
from etascope.language.text import changed

ROW_TIME = "TIME_"


def by_rows(model: Model, events: Events) -> tuple[Model, Events]:
    """A model with the line `TIME_ <- t`, made to read TIME_ from the table's rows.

    A plotted curve has no rows, so it keeps the line: that is NONMEM's limit as the rows get denser.
    """
    if model.variables.get(ROW_TIME) is not TIME:
        return model, events
    lines = [
        (each.span, "")
        for each in model.equations.statements
        if isinstance(each, Binary) and isinstance(each.left, Name) and each.left.name == ROW_TIME
    ]
    stepping = replace(changed(model, *lines), parameters=model.parameters, blocks=model.blocks)
    return stepping, replace(events, columns={**events.columns, ROW_TIME: events["TIME"]})
