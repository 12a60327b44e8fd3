"""Dates and clock times, as hours since each subject's first row."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import categorise
from etascope.errors import TableError

DATE, DAY_FIRST, MONTH_FIRST = DATE_ITEMS = ("DATE", "DMY", "MDY")

_CLOCK = re.compile(
    r"(?:(?P<date>.*?[^\d\s:]\s*\d+)(?:[T:]|\s+))?(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?:Z|(?P<zone>[+-]\d\d):?(?P<zone_minutes>\d\d))?",
    re.IGNORECASE,
)
_NAMED_MONTHS = [f"{order} {year}" for order in ("%d %b", "%b %d", "%d %B", "%B %d") for year in ("%Y", "%y")]
_FORMATS = {
    DATE: ["%Y %m %d", *_NAMED_MONTHS],
    DAY_FIRST: ["%d %m %Y", "%d %m %y"],
    MONTH_FIRST: ["%m %d %Y", "%m %d %y"],
}

Where = Callable[[Array], str]  # Names the first of some rows.


def has_clock_times(column: Array) -> bool:
    return column.dtype == object and any(":" in label for label in categorise(column)[0])


def elapsed_hours(time: Array, date: Array | None, order: str, subjects: Array, where: Where) -> Array:
    """`time` holds clock times, perhaps after a date. `order` is one of DATE_ITEMS."""
    labels, codes = categorise(time)
    dates, clocks = zip(*map(_split, labels), strict=True)
    hours = np.array(clocks)[codes]
    if np.isnan(hours).any():
        label = labels[codes[np.isnan(hours)][0]]
        raise TableError(f"{where(np.isnan(hours))}: among clock times, “{label}” is not one, like 08:30.")
    if any(dates):
        hours += 24 * _days(dates, codes, order, subjects, where)
    elif date is not None and date.dtype != object:  # The day's number.
        if np.isnan(date).any():
            raise TableError(f"{where(np.isnan(date))}: the date is missing.")
        hours += 24 * date
    elif date is not None:
        labels, codes = categorise(date)
        hours += 24 * _days([_split(label)[0] or label for label in labels], codes, order, subjects, where)
    elif (back := (np.diff(hours, prepend=0) < 0) & (np.diff(subjects, prepend=-1) == 0)).any():
        raise TableError(f"{where(back)}: the clock goes back. If a day has passed, add a DATE column.")
    return np.round(_from_first(hours, subjects), 9)


def _split(label: str) -> tuple[str, float]:
    """The date, if any, and the hour of the day."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", label):
        return label, 0.0  # Spreadsheets leave out midnight.
    found = _CLOCK.fullmatch(label)
    if not found or (found["half"] and not 1 <= int(found["h"]) <= 12):
        return "", np.nan
    hour = int(found["h"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    zone_hours = float(found["zone"] or 0)
    zone = zone_hours + np.copysign(int(found["zone_minutes"] or 0), zone_hours) / 60
    return found["date"] or "", hour + int(found["m"]) / 60 + float(found["s"] or 0) / 3600 - zone


def _days(labels: Sequence[str], codes: Array, order: str, subjects: Array, where: Where) -> Array:
    """Where day and month could be either way round, the other dates decide, or else the user must."""
    readings = []
    for each in (DAY_FIRST, MONTH_FIRST) if order == DATE else (order,):
        known = {label: _day(label, [*_FORMATS[DATE], *_FORMATS[each]]) for label in set(labels)}
        readings.append(np.array([known[label] for label in labels])[codes])
    whole = [days for days in readings if not np.isnan(days).any()]
    if not whole:
        wrong = np.isnan(min(readings, key=lambda days: np.isnan(days).sum()))
        label = labels[codes[wrong][0]]
        cause = f"“{label}” is not a date like the others" if label else "the date is missing"
        raise TableError(f"{where(wrong)}: {cause}.")
    if (differs := _from_first(whole[0], subjects) != _from_first(whole[-1], subjects)).any():
        raise TableError(
            f"{where(differs)}: in “{labels[codes[differs][0]]}”, the day or the month could come first. "
            f"Name the column {DAY_FIRST} or {MONTH_FIRST}, or write the year first."
        )
    days: Array = whole[0] - whole[0].min()
    return days


def _day(label: str, formats: Sequence[str]) -> float:
    parts = " ".join(re.findall(r"\d+|[^\W\d_]+", label))
    for each in formats:
        try:
            return datetime.strptime(parts, each).toordinal()
        except ValueError:
            continue
    return np.nan


def _from_first(values: Array, subjects: Array) -> Array:
    first = np.full(subjects.max() + 1, np.inf)
    np.minimum.at(first, subjects, values)
    return np.asarray(values - first[subjects])
