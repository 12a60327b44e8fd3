"""The meaning of the dosing table's cells."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from etascope.core.errors import EtascopeError
from etascope.core.numbers import parse_number
from etascope.dosing.events import MODELLED_DURATION, MODELLED_RATE
from etascope.dosing.regimen import Series, Sizing, Start
from etascope.dosing.rows import MAX_DOSES
from etascope.language.model import Model
from etascope.project.document import DoseRow
from etascope.project.part import Place
from etascope.project.reading.problems import CellReader, choose, limited
from etascope.project.reading.quantities import (
    conversion,
    parse_list,
    parse_quantity,
    parse_time,
    split_quantity,
)

MAX_CYCLES = 500
ORAL, INTRAVENOUS = "Oral", "IV"
MODELLED = {"Modelled rate": MODELLED_RATE, "Modelled duration": MODELLED_DURATION}

_ROUTE_SYNONYMS = dict.fromkeys(["po", "p.o.", "sc", "im", "extravascular"], ORAL)
_ROUTE_SYNONYMS |= dict.fromkeys(
    ["i.v.", "intravenous", "bolus", "iv bolus", "infusion", "iv infusion"], INTRAVENOUS
)


def routes(model: Model) -> dict[str, int]:
    """The routes that a model offers, each with its compartment."""
    usual = {"depot": ORAL, "gut": ORAL, "central": INTRAVENOUS, "centr": INTRAVENOUS}
    offered: dict[str, int] = {}
    for index, name in enumerate(model.compartment_names):
        title = usual.get(name.casefold(), name)
        offered[name if title in offered else title] = index
    return offered


def read_route(text: str, model: Model) -> int:
    offered = routes(model)
    known = offered | {name: index for index, name in enumerate(model.compartment_names)}
    known |= {str(index + 1): index for index in range(len(model.compartments))}
    route = text if text.strip() in known else _ROUTE_SYNONYMS.get(text.strip().casefold(), text)
    if route.strip().casefold() not in {name.casefold() for name in known}:
        raise EtascopeError(
            f"This model has no route “{text.strip()}”. It has {', '.join(offered) or 'no compartments'}."
        )
    return known[choose(route, known)]


def read_infusion(text: str, model: Model) -> tuple[float, float]:
    """The rate and the duration of an infusion. The one that was not typed is zero."""
    if text.strip()[0].isalpha():
        try:
            return MODELLED[choose(text, MODELLED)], 0.0
        except EtascopeError:
            raise EtascopeError(
                f"“{text.strip()}” is not a length (0.5), a rate (50 mg/h), "
                "or “Modelled rate” or “Modelled duration”."
            ) from None
    number, unit = split_quantity(text)
    if number < 0:
        raise EtascopeError("An infusion cannot be negative.")
    if "/" not in unit:
        return 0.0, parse_time(text, model.unit("time"))
    amount, _, time = unit.partition("/")
    per_time = conversion(time, model.unit("time")) if time.strip() != "time" else 1.0
    return number * conversion(amount, model.unit("dosing")) / per_time, 0.0


def whole_number(text: str) -> float:
    value = parse_number(text)
    if value != int(value):
        raise EtascopeError(f"“{text.strip()}” is not a whole number.")
    return value


_PER = {"kg": ("WT", "WEIGHT", "BW"), "m2": ("BSA",), "m²": ("BSA",), "m^2": ("BSA",)}
BY_BANDS = "Bands"


def read_amount(text: str, model: Model, covariates: Sequence[str]) -> tuple[float, str]:
    """A dose in the model's unit, and the covariate that it is scaled by, such as WT for mg/kg."""
    amount, _, per = (part.strip() for part in text.partition("/"))
    dose = limited(partial(parse_quantity, target=model.unit("dosing")), "A dose", least=0)(amount)
    if not per:
        return dose, ""
    wanted = _PER.get(per.casefold(), (per.upper(),))
    for name in (name for each in wanted for name in covariates if name.upper() == each):
        return dose, name
    raise EtascopeError(f"A dose per {per} needs a covariate named {wanted[0]}. Add it under Population.")


def read_series(
    cells: CellReader, place: Place, row: DoseRow, model: Model, covariates: Sequence[str], bands: Sizing
) -> list[Series]:
    """One series for each cycle of the row."""
    time_of = partial(parse_time, unit=model.unit("time"))
    time = cells.read((*place, "time"), time_of, 0.0, required=True)
    start = cells.read((*place, "start"), partial(choose, options=Start), Start.PLAIN)
    if start is Start.RESET and not row.amount.strip():
        return [Series(time, 0, count=0, start=start)]
    if not model.compartments:
        cells.note((*place, "route"), "This model has no compartment to dose. Delete the row.")
        return []
    rate, duration = cells.read((*place, "infusion"), partial(read_infusion, model=model), (0.0, 0.0))
    steady = start in (Start.STEADY, Start.ADD_STEADY)
    constant = steady and (rate > 0 or rate == MODELLED_RATE) and not row.interval.strip()
    amount, sizing = _read_size(cells, place, row, model, covariates, bands, required=not constant)
    compartment = cells.read((*place, "route"), partial(read_route, model=model), model.default_compartment)
    interval = cells.read((*place, "interval"), limited(time_of, "An interval", least=0), 0.0)
    count = int(
        cells.read(
            (*place, "count"), limited(whole_number, "The number of doses", least=1, most=MAX_DOSES), 1.0
        )
    )
    target = model.compartments[compartment]
    for cell, is_wrong, cause in (
        ("interval", not interval and count > 1, "Repeated doses need an interval."),
        (
            "interval",
            not interval and steady and (amount or not constant),
            "A steady state needs an interval.",
        ),
        ("interval", steady and interval and rate > 0 and not amount, "A constant infusion has no interval."),
        ("count", interval and not steady and not row.count.strip(), "An interval needs a number of doses."),
        (
            "infusion",
            "infusion" in row.route.casefold() and not rate + duration,
            "An infusion needs a length or a rate.",
        ),
        (
            "infusion",
            rate == MODELLED_RATE and not target.rate,
            f"The model text has no rate({target.name}).",
        ),
        (
            "infusion",
            rate == MODELLED_DURATION and not target.duration,
            f"The model text has no dur({target.name}).",
        ),
    ):
        if is_wrong:
            cells.note((*place, cell), cause)
    series = Series(time, amount, compartment, rate, duration, interval, count, start, sizing)
    most = min(MAX_CYCLES, MAX_DOSES // count)
    cycles = int(
        cells.read(
            (*place, "cycles"),
            limited(whole_number, "The number of cycles", least=1, most=most),
            1.0,
            required=bool(row.cycle.strip()),
        )
    )
    length = cells.read(
        (*place, "cycle"),
        limited(time_of, "A cycle's length", above=series.last - time),
        0.0,
        required=cycles > 1,
    )
    return [
        series,
        *(replace(series, time=time + cycle * length, start=Start.PLAIN) for cycle in range(1, cycles)),
    ]


def _read_size(
    cells: CellReader,
    place: Place,
    row: DoseRow,
    model: Model,
    covariates: Sequence[str],
    bands: Sizing,
    *,
    required: bool,
) -> tuple[float, Sizing]:
    size_of = limited(partial(parse_quantity, target=model.unit("dosing")), "A dose", above=0)
    strengths = cells.read((*place, "rounding"), lambda text: tuple(parse_list(text, size_of).tolist()), ())
    cap = cells.read((*place, "cap"), size_of, math.inf)
    if row.amount.strip().casefold() == BY_BANDS.casefold():
        if not bands.bands:
            cells.note((*place, "amount"), "The regimen has no dose bands yet. Enter them under Dose bands.")
        return 1.0, replace(bands, strengths=strengths, cap=cap)
    amount, per = cells.read(
        (*place, "amount"),
        partial(read_amount, model=model, covariates=covariates),
        (0.0, ""),
        required=required,
    )
    return amount, Sizing(per, (), strengths, cap)
