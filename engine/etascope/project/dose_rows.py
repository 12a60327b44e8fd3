"""The meaning of the dosing table's cells."""

from functools import partial

from etascope.dosing.events import MODELLED_DURATION, MODELLED_RATE
from etascope.dosing.records import MAX_DOSES
from etascope.dosing.regimen import Series, Start
from etascope.errors import EtascopeError
from etascope.language.model import Model
from etascope.numbers import parse_number
from etascope.project.document import DoseRow, Place
from etascope.project.problems import Cells, choose, limited
from etascope.project.quantities import conversion, parse_quantity, parse_time, split_quantity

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


def _infusion(text: str, model: Model) -> tuple[float, float]:
    """The rate and the duration, of which one is zero."""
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


def read_series(cells: Cells, place: Place, row: DoseRow, model: Model) -> Series:
    time_of = partial(parse_time, unit=model.unit("time"))
    time = cells.read((*place, "time"), time_of, 0.0, required=True)
    start = cells.read((*place, "start"), partial(choose, options=Start), Start.PLAIN)
    if start is Start.RESET and not row.amount.strip():
        return Series(time, 0, count=0, start=start)
    rate, duration = cells.read((*place, "infusion"), partial(_infusion, model=model), (0.0, 0.0))
    steady = start in (Start.STEADY, Start.ADD_STEADY)
    constant = steady and (rate > 0 or rate == MODELLED_RATE) and not row.interval.strip()
    dose_of = limited(partial(parse_quantity, target=model.unit("dosing")), "A dose", least=0)
    amount = cells.read((*place, "amount"), dose_of, 0.0, required=not constant)
    compartment = cells.read((*place, "route"), partial(read_route, model=model), 0)
    interval = cells.read((*place, "interval"), limited(time_of, "An interval", least=0), 0.0)
    count = int(
        cells.read(
            (*place, "count"), limited(whole_number, "The number of doses", least=1, most=MAX_DOSES), 1.0
        )
    )
    if not model.compartments:
        cells.note((*place, "route"), "This model has no compartment to dose. Delete the row.")
        return Series(time, amount)
    target = model.compartments[compartment]
    if not interval and (count > 1 or (steady and (amount or not constant))):
        cells.note(
            (*place, "interval"),
            "Repeated doses need an interval." if count > 1 else "A steady state needs an interval.",
        )
    if interval and not steady and not row.count.strip():
        cells.note((*place, "count"), "An interval needs a number of doses.")
    if "infusion" in row.route.casefold() and not rate and not duration:
        cells.note((*place, "infusion"), "An infusion needs a length or a rate.")
    if steady and interval and rate > 0 and not amount:
        cells.note((*place, "interval"), "A constant infusion has no interval.")
    for code, function, expression in (
        (MODELLED_RATE, "rate", target.rate),
        (MODELLED_DURATION, "dur", target.duration),
    ):
        if rate == code and expression is None:
            cells.note((*place, "infusion"), f"The model text has no {function}({target.name}).")
    return Series(time, amount, compartment, rate, duration, interval, count, start)
