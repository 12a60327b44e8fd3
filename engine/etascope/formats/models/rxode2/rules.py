"""What the script's dosing rules must know of a model, beyond its text."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from etascope.core.errors import TableError
from etascope.dosing.events import build_events
from etascope.dosing.records import observed_outputs, read_records
from etascope.dosing.row_time import ROW_TIME
from etascope.expressions.graph import Kind, ordered
from etascope.expressions.operations import COMPARISONS
from etascope.expressions.writing import call, numeral
from etascope.formats.models.row_items import ROW_AMOUNT, ROW_ID
from etascope.formats.models.rxode2.spelling import Names, quoted
from etascope.language.model import Model
from etascope.population.defaults import covariate_defaults
from etascope.population.effects import Reading, readings
from etascope.simulation.steady_state import check_can_settle
from etascope.simulation.system import System, system_of

# The covariates through which a model from NONMEM reads a row's items.
_COPIED_ITEMS = {ROW_TIME: "TIME", ROW_ID: "ID", ROW_AMOUNT: "AMT"}


def rule_settings(
    model: Model, names: Names, predictions: Sequence[str], carry: str, levels: Mapping[str, Reading]
) -> dict[str, str]:
    """The items of an R list."""
    system = system_of(model, (), ())
    occasions = [level for level, reading in readings(model, levels).items() if reading is Reading.OCCASION]
    defaults = {
        names[name]: quoted(value) if isinstance(value, str) else numeral(value)
        for name, value in covariate_defaults(model).items()
    }
    headings = {name: item for name, item in _COPIED_ITEMS.items() if name in model.covariates}
    headings |= {new: old for old, new in names.changed.items()}
    switches_on_time = any(
        node.uses(Kind.TIME) and (node.operation in COMPARISONS or node.operation == "floor")
        for node in ordered(system.written)
    )
    return {
        "carry": quoted(carry),
        "compartments": _texts(model.compartment_names),
        "default_compartment": str(model.default_compartment + 1),
        "accumulators": call("c", (str(index + 1) for index in system.accumulators)),
        "has_steady_state": str(_has_steady_state(model, system)).upper(),
        "has_continuous_rates": str(model.has_continuous_rates).upper(),
        "switches_on_time": str(switches_on_time).upper(),
        "predictions": _texts(predictions),
        "output_by_cmt": _named(_outputs_by(model, "CMT")),
        "output_by_dvid": _named(_outputs_by(model, "DVID")),
        "occasions": _texts(names[level] for level in occasions),
        "defaults": _named(defaults),
        "headings": _named({name: quoted(heading) for name, heading in headings.items()}),
    }


def _texts(texts: Iterable[str]) -> str:
    return call("c", map(quoted, texts))


def _named(items: Mapping[str, str]) -> str:
    return call("list", (f"{quoted(key)} = {value}" for key, value in items.items()))


def _has_steady_state(model: Model, system: System) -> bool:
    """Asked of the engine, with a dose into a compartment that loses it."""
    emptying = [index for index in range(len(model.compartments)) if index not in system.accumulators]
    if not emptying:
        return False
    row = {"TIME": 0.0, "AMT": 1.0, "II": 1.0, "SS": 1.0, "CMT": emptying[0] + 1.0}
    events = build_events({item: np.array([value]) for item, value in row.items()})
    try:
        check_can_settle(model, system, read_records(model, events))
    except TableError:
        return False
    return True


def _outputs_by(model: Model, item: str) -> dict[str, str]:
    """Every value of this item that chooses an output, with that output's number."""
    numbers = range(1, len(model.compartments) + len(model.outputs) + 1)
    labels = [*model.compartment_names, *(name for each in model.outputs for name in (each.name, each.label))]
    chosen = {}
    for label in filter(None, [*map(str, numbers), *labels]):
        events = build_events({"TIME": np.zeros(1), item: np.array([label], dtype=object)})
        with suppress(TableError):
            chosen[label] = str(observed_outputs(model, events)[0] + 1)
    return chosen
