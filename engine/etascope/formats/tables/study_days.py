"""Checks elapsed time against a column of days or dates beside it."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import TableError
from etascope.core.units import conversion, is_convertible
from etascope.dosing.doubts import Doubt, column_option
from etascope.dosing.events import BY_CLOCK, Events, as_text, categorise
from etascope.formats.tables.clock_times import DATE, DATE_ITEMS, days_of_dates
from etascope.formats.tables.column_roles import plain_name

_DAY_NAME = re.compile(
    r"(STUDY|VISIT|PROF|PROFILE|PK|SAMPLE|SAMPLING|NOM|NOMINAL|ACTUAL|N)?(DAY|DATE|DATUM)(N|NO|NUM|NUMBER)?"
    r"|(A|PC|VISIT)?DY|ADT|TAG|JOUR"
)
_DAY_LABEL = re.compile(r"(?:day|d) ?(-?\d+)", re.IGNORECASE)
_HOURS_IN = {"s": 1 / 3600, "min": 1 / 60, "h": 1.0, "day": 24.0, "week": 168.0}
_NEARLY_A_DAY = 20  # Hours. A sample that is due 24 h after the dose may be drawn early.
_VISIT_WINDOW = 0.25  # A visit may come this share of its nominal day early.


def doubts_by_time_unit(events: Events, column: str, message: Callable[[float], str]) -> Iterator[Doubt]:
    """Doubts that depend on the unit of TIME, which only the model may state.

    `message` takes the hours in one unit, and returns nothing if all is well.
    """
    unit = "h" if events.units.get("TIME") == BY_CLOCK else events.units.get("TIME", "")
    if unit:
        if is_convertible(unit, "h") and (text := message(conversion(unit, "h"))):
            yield Doubt(column, text)
        return
    texts = {unit: message(hours) for unit, hours in _HOURS_IN.items()}
    yield from (Doubt(column, text, time_unit=unit) for unit, text in texts.items() if text)
    if texts["h"] and texts["day"]:  # The usual units, for a model that states none.
        yield Doubt(column, texts["h"], time_unit="")


def day_doubts(events: Events) -> Iterator[Doubt]:
    if events.units.get("TIME") == BY_CLOCK:
        return
    for name in events.columns:
        days = _days(events, name)
        if days is not None and not np.isnan(days).all():
            yield from doubts_by_time_unit(events, name, partial(_conflict, events, name, days))


def _days(events: Events, name: str) -> Array | None:
    """Each row's day, if the column holds days: by its name, or as labels such as “Day 8” under any name."""
    cells = events[name]
    is_named = name in DATE_ITEMS or bool(_DAY_NAME.fullmatch(plain_name(name)))
    if cells.dtype != object and not (is_named and (cells > 1e6).any()):
        return cells if is_named else None
    labels, codes = categorise(cells)
    found = [_DAY_LABEL.fullmatch(label) for label in labels]
    if any(found) and name not in ("ID", "CMT", "DVID"):
        return np.asarray(np.array([float(each[1]) if each else np.nan for each in found])[codes])
    if is_named:
        with suppress(TableError):  # Dates that cannot be read say nothing about TIME.
            return days_of_dates(cells, name if name in DATE_ITEMS else DATE, events.owner)
    return None


def _conflict(events: Events, name: str, days: Array, hours_per_unit: float) -> str:
    """The message for the first row at which less time has passed than its day implies. Otherwise empty.

    More time is no conflict: the late samples of a profile often carry the day of its dose.
    """
    rows = np.flatnonzero(~np.isnan(days))
    course = np.cumsum(events.opens_subject | events.is_reset)[rows]
    # Count from the first dose. Earlier rows, such as a screening visit, are often put at TIME 0.
    starts = np.flatnonzero(np.diff(course, prepend=-1))
    first_dose = np.minimum.reduceat(np.where(events.is_dose[rows], rows, len(events)), starts)
    origin = np.where(first_dose < len(events), first_dose, rows[starts])[
        np.searchsorted(course[starts], course)
    ]
    rows, origin = rows[rows > origin], origin[rows > origin]
    hours = (events["TIME"][rows] - events["TIME"][origin]) * hours_per_unit
    passed = days[rows] - days[origin] - ((days[origin] < 0) & (days[rows] > 0))  # There may be no day 0.
    wrong = (passed > 1) & (hours <= 24 * (passed - 1) * (1 - _VISIT_WINDOW))
    if len(rows) and hours.max() <= 24:
        # Midnight may pass soon after a dose, but nothing shows that TIME runs on from day to day.
        wrong |= (passed > 0) & (hours < _NEARLY_A_DAY)
    if not wrong.any():
        return ""
    row, heading = rows[wrong][0], events.heading(name)
    return (
        f"{events.place(rows[wrong][:1])}: {heading} is {as_text(events[name][row])}, but TIME is only "
        f"{as_text(events['TIME'][row])}, so TIME may count within each day. Count it from the "
        "subject's first dose, or write it like 08:30. If it is elapsed time already, use "
        f"{column_option(heading)}."
    )
