"""Covariates that leave the range for which a model is valid."""

from collections.abc import Iterator, Mapping

import numpy as np

from etascope.core.notes import Note, RangeNote, outside_range
from etascope.dosing.events import Events
from etascope.language.meaning.covariate_units import stated_unit
from etascope.language.model import Model
from etascope.population.columns import Column


def valid_range(model: Model, name: str) -> str:
    low, high = model.ranges[name]
    unit = stated_unit(model, name)
    return f"{low:g} to {high:g} {'' if unit == 'fraction' else unit}".strip()


def by_subject(model: Model, covariates: Mapping[str, Column], events: Events) -> dict[str, Column]:
    """The covariates that have a range. Of a table's column, each subject's lowest and highest value."""
    found = {name: each for name, each in covariates.items() if name in model.ranges and not each.is_text}
    if events.is_design:
        return found
    rows, firsts = np.arange(len(events)), events.bounds[:-1]
    values = {name: column.on_rows(rows, events.owner) for name, column in found.items()}
    return {
        name: Column(np.array([np.minimum.reduceat(each, firsts), np.maximum.reduceat(each, firsts)]))
        for name, each in values.items()
    }


def range_notes(
    model: Model, covariates: Mapping[str, Column], subjects: int | None = None
) -> Iterator[Note]:
    """A subject counts if their value is outside the range at any time.

    Given the number of `subjects`, the notes count them, so that those on parts of a run can be added up.
    """
    for name, (low, high) in model.ranges.items():
        if name not in covariates or covariates[name].is_text:
            continue
        values = covariates[name].values
        is_outside = (values < low) | (values > high)
        share = is_outside.any(axis=0).mean()
        if not share:
            continue
        found = np.unique(values[is_outside])
        limits = valid_range(model, name)
        if share == 1 and len(found) == 1 and (subjects is None or values.size == 1):
            yield Note(f"{name} of {found[0]:g} is {outside_range(limits)}.")
        elif subjects:
            yield RangeNote(name, limits, round(share * subjects), subjects)
        else:
            percent = "under 0.1" if share < 0.001 else f"{100 * share:.1f}".removesuffix(".0")
            yield Note(f"{name} is {outside_range(limits)}, in {percent}% of subjects.")
