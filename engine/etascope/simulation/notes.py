"""What the user should know about how a model and a table were read together."""

from collections.abc import Iterable, Iterator

import numpy as np

from etascope.core.notes import AbsenceNote, CountNote, Note, as_notes
from etascope.dosing.doubts import names_read_by
from etascope.dosing.events import BY_CLOCK, ITEMS, Events, categorise
from etascope.dosing.table_units import covariate_unit
from etascope.expressions.graph import ONE, Kind, symbols
from etascope.language.model import Model
from etascope.simulation.batches import SimulationProblem

_CENSORING = ("BLQ", "CENS", "LLOQ", "LIMIT")


def table_notes(model: Model, events: Events) -> Iterator[Note]:
    yield from as_notes(events.notes)
    if not events.ids and events.is_dose.sum() > 1 and np.count_nonzero(np.diff(events.lines) < 0) > 1:
        yield Note("The table has no ID column, so its rows are sorted by time as one subject's.")
    if "DV" in events.columns:
        labels, codes = categorise(events["DV"])
        is_value = np.array([bool(each.strip("0.,")) for each in labels])
        if count := np.count_nonzero(events.is_dose & is_value[codes]):
            note = CountNote(
                "Dose rows that have a DV:",
                int(count),
                ". Each is a dose, and its DV is no observation. "
                "A sample needs a row of its own, without AMT.",
            )
            # Every part of a large job has the same design, so a design's rows must not be added up.
            yield Note(note) if events.is_design else note
    unchecked = {name.upper() for name in model.covariates} | {
        item for item, unit in (("TIME", "time"), ("AMT", "dosing")) if not model.unit(unit)
    }
    for name, unit in events.units.items():
        if name.upper() in unchecked and unit not in ("", BY_CLOCK) and not covariate_unit(model, name, unit):
            yield Note(f"{name} is in {unit}, and is not converted. Is that the unit that the model expects?")


def unused_column_notes(model: Model, events: Events, covariates: Iterable[str] = ()) -> Iterator[Note]:
    """Names every column that nothing reads. `covariates` are those that a population reads."""
    read = names_read_by(model) | {name.casefold() for name in (*ITEMS, *_CENSORING, *covariates)}
    exact = {*model.parameters, *model.effects, events.dv_unit_column}
    tables_own = [name for name in events.columns if not name.startswith("_")]  # Not those that we add.
    unused = [name for name in tables_own if name.casefold() not in read and name not in exact]
    if unused:
        yield Note(f"The model does not use these columns of the table: {', '.join(unused)}.")


def dosing_notes(problem: SimulationProblem) -> Iterator[Note]:
    model, records, system = problem.model, problem.records, problem.system
    events = records.events
    yield from table_notes(model, events)
    if model.compartments and not events.is_dose.any():
        yield AbsenceNote("There are no doses")
    if (events["SS"] == 2).any() and not system.is_affine:
        yield Note(
            "SS 2 adds two steady states. The model is not linear, so their sum is only an approximation."
        )
    shown = symbols([output.prediction for output in model.outputs], Kind.STATE)
    for index in system.accumulators if events["SS"].any() else []:
        if system.states[index] in shown:
            yield Note(
                f"{system.states[index].name} only accumulates, so the steady state leaves it as it was."
            )
    fed = {transit.compartment for transit in model.transits}
    for index, each in enumerate(model.compartments):
        dosed = index in records.compartment[events.is_dose]
        if each.name in fed and dosed and each.bioavailability is ONE:
            yield Note(
                f"Each dose enters {each.name} twice, also through transit(). Add f({each.name}) <- 0."
            )
        if each.name in fed and not dosed and events.is_dose.any():
            yield AbsenceNote(
                f"transit() in d/dt({each.name}) takes the doses to {each.name}, and there are none"
            )
