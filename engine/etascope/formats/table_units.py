"""A table of events in the model's units, as far as both state theirs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import BY_CLOCK, Events, as_text, categorise
from etascope.dosing.records import check_units, observed_outputs
from etascope.errors import EtascopeError, TableError
from etascope.language.model import Model
from etascope.language.units import is_unit
from etascope.numbers import parse_number
from etascope.project.quantities import conversion


def in_model_units(events: Events, model: Model, *, with_dv: bool = True) -> tuple[Events, list[str]]:
    """The converted table, and sentences for the user. A unit that cannot be converted is refused.

    II, DUR and RATE are in the units of TIME and AMT, unless they state their own.
    """
    stated, notes = dict(events.units), []
    by_clock = stated.get("TIME") == BY_CLOCK
    time_unit = "h" if by_clock else stated.get("TIME", "")
    time = model.unit("time") or time_unit
    amount = model.unit("dosing") or stated.get("AMT", "")
    columns, units = dict(events.columns), dict(stated)

    def factor_of(item: str, unit: str, target: str) -> float | None:
        """Nothing, where the header's bracket holds a remark and no unit."""
        if not target:
            if is_unit(unit):
                notes.append(f"{item} is in {unit}, and is not converted: the model states no unit for it.")
            return 1.0
        factor = _factor(item, unit, target)
        if factor is None and unit:
            notes.append(f"“{unit}” is not a known unit, so it does not change how {item} is read.")
        elif factor and not np.isclose(factor, 1):
            notes.append(f"{item} is converted from {unit} to {target}.")
            units[item] = target
        return factor

    of_time = (factor_of("TIME", time_unit, time) if time else None) or 1.0
    of_amount = (factor_of("AMT", stated.get("AMT", ""), amount) if amount else None) or 1.0
    columns["TIME"], columns["AMT"] = events["TIME"] * of_time, events["AMT"] * of_amount
    for item, target, usual in (
        ("II", time, of_time),
        ("DUR", time, of_time),
        ("RATE", time and amount and f"{amount}/{time}", of_amount / of_time),
    ):
        used = events[item] > 0  # A negative RATE is a code.
        if not used.any():
            continue
        own = factor_of(item, stated.get(item, ""), target) if item in stated else None
        if own is None and by_clock and of_time != 1:
            raise TableError(
                f"The table has clock times, and the model's are in {time}, so the unit of {item} is "
                f"in doubt. State it in the header, like {item} ({target or 'mg/h'})."
            )
        if own is None and usual != 1:
            notes.append(f"{item} is taken to be in the table's units, and converted too.")
        columns[item] = np.where(used, events[item] * (own or usual), events[item])
    if by_clock and of_time != 1:
        notes.append("Times count from each subject's first row.")
    if with_dv and "DV" in stated:
        outputs, measured = observed_outputs(model, events), np.ones(len(events))
        for index in np.unique(outputs[events.observations]).tolist():
            target = model.unit(model.outputs[index].name)
            measured[outputs == index] = factor_of("DV", stated["DV"], target) or 1.0
        for name in filter(None, map(events.find, ("DV", "LLOQ", "LIMIT"))):
            if name != "DV" and name in stated and stated[name] != stated["DV"]:
                _require_same(name, stated[name], stated["DV"])
            columns[name] = _scaled(events[name], measured)
            if name != "DV" and (measured != 1).any():
                notes.append(f"{name} is converted like DV.")
    elif with_dv and "DV" in events.columns:
        _check_limit_beside_plain_dv(events, model)
    converted = replace(events, columns=columns, units=units)
    check_units(model, converted)
    return converted, list(dict.fromkeys(notes))


def _factor(item: str, unit: str, target: str) -> float | None:
    if unit.removesuffix("s") == target.removesuffix("s") != "":
        return 1.0
    try:
        return conversion(unit, target) if unit else None
    except EtascopeError:
        if is_unit(unit):
            raise TableError(
                f"The table's {item} is in {unit}, which cannot be converted to the model's {target}. "
                "Convert the table."
            ) from None
        return None


def _check_limit_beside_plain_dv(events: Events, model: Model) -> None:
    """A DV without a unit is taken to be in the model's, which a limit in another unit puts in doubt."""
    unit = events.units.get(events.find("LLOQ") or "", "")
    if not (unit and is_unit(unit)):
        return
    for index in np.unique(observed_outputs(model, events)[events.observations]).tolist():
        target = model.unit(model.outputs[index].name)
        if target and not np.isclose(_factor("LLOQ", unit, target) or 1, 1):
            raise TableError(
                f"The table's LLOQ is in {unit}, but its DV states no unit, and the model's is {target}. "
                f"State it in the header, like DV ({unit})."
            )


def _require_same(name: str, unit: str, of_dv: str) -> None:
    with suppress(EtascopeError):
        if np.isclose(conversion(unit, of_dv), 1):
            return
    raise TableError(f"The table's {name} is in {unit}, but its DV is in {of_dv}. Convert the table.")


def _scaled(column: Array, factors: Array) -> Array:
    """Text such as BLQ stays as it is, and the limit in “<0.05” is scaled."""
    if column.dtype != object:
        return np.asarray(column * factors)
    result = column.copy()
    for factor in np.unique(factors[factors != 1]).tolist():
        labels, codes = categorise(column[factors == factor])
        for code, label in enumerate(labels):
            with suppress(EtascopeError):
                number = parse_number(label.removeprefix("<")) * factor
                labels[code] = "<" * label.startswith("<") + as_text(number)
        result[factors == factor] = np.array(labels, dtype=object)[codes]
    return result
