"""Dates and clock times, as hours."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import TableError
from etascope.dosing.events import as_text, categorise

DATE, DAY_FIRST, MONTH_FIRST = DATE_ITEMS = ("DATE", "DMY", "MDY")

_CLOCK = re.compile(
    r"(?:(?P<date>\d{8}|.*?[^\d\s:]\s*\d+)(?:[T:]|\s+))?(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?:Z|(?P<zone>[+-]\d\d):?(?P<zone_minutes>\d\d))?",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"((?:19|20)\d{6})T?(\d\d)(\d\d)(\d\d)?")  # 20240131T0800
_LARGEST_DAY_NUMBER = 99_999  # A spreadsheet's count of days has five digits.
_YEAR_FIRST = "YMD"
_NAMED_MONTHS = [f"{order} {year}" for order in ("%d %b", "%b %d", "%d %B", "%B %d") for year in ("%Y", "%y")]
_FORMATS = {
    DATE: ["%Y %m %d", *_NAMED_MONTHS],
    DAY_FIRST: ["%d %m %Y", "%d %m %y"],
    MONTH_FIRST: ["%m %d %Y", "%m %d %y"],
    _YEAR_FIRST: ["%y %m %d"],
}

Where = Callable[[Array], str]  # Gives the place of the first marked row, for an error message.


def has_clock_times(column: Array) -> bool:
    if column.dtype != object:
        return bool(len(column)) and column[0] > 1e11 and bool(_COMPACT.fullmatch(as_text(float(column[0]))))
    return any(":" in label or _COMPACT.fullmatch(label) for label in categorise(column)[0])


def elapsed_hours(
    time: Array, date: Array | None, order: str, subjects: Array, where: Where
) -> tuple[Array, bool]:
    """Hours since an arbitrary midnight, and whether the table gives dates.

    `time` holds clock times, perhaps after a date. `order` is one of DATE_ITEMS.
    """
    labels, codes = categorise(time)
    dates, clocks = zip(*map(_split, labels), strict=True)
    hours = np.array(clocks)[codes]
    if np.isnan(hours).any():
        label = labels[codes[np.isnan(hours)][0]]
        raise TableError(f"{where(np.isnan(hours))}: among clock times, “{label}” is not one, like 08:30.")
    if any(dates):
        hours += 24 * _days(dates, codes, order, subjects, where)
    elif date is not None and order == DATE and _are_day_numbers(date):
        if np.isnan(date).any():
            raise TableError(f"{where(np.isnan(date))}: the date is missing.")
        hours += 24 * date
    elif date is not None:
        labels, codes = categorise(date)
        hours += 24 * _days([_split(label)[0] or label for label in labels], codes, order, subjects, where)
    return hours, any(dates) or date is not None


def days_of_dates(dates: Array, order: str, subjects: Array) -> Array:
    """Each row's day, counted from its subject's first. NaN where the date is missing."""
    labels, codes = categorise(dates)
    known = np.array([bool(label) for label in labels])[codes]
    days = np.full(len(dates), np.nan)
    if known.any():
        labels = [_split(label)[0] or label for label in labels]
        days[known] = _days(labels, codes[known], order, subjects[known], lambda rows: "A row")
    return days


def _are_day_numbers(date: Array) -> bool:
    return date.dtype != object and not (date > _LARGEST_DAY_NUMBER).any()


def _split(label: str) -> tuple[str, float]:
    """The date, if any, and the hour of the day."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", label):
        return label, 0.0  # Spreadsheets leave out midnight.
    if compact := _COMPACT.fullmatch(label):
        label = f"{compact[1]} {compact[2]}:{compact[3]}:{compact[4] or '00'}"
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
    """Each row's day, counted from its subject's first.

    If the order of day, month and year is ambiguous and the other dates do not settle it, the user is asked
    to state it.
    """
    readings = {}
    for each in (DAY_FIRST, MONTH_FIRST, _YEAR_FIRST) if order == DATE else (order,):
        known = {label: _day(label, each) for label in set(labels)}
        readings[each] = np.array([known[label] for label in labels])[codes]
    whole = {each: _from_first(days, subjects) for each, days in readings.items() if not np.isnan(days).any()}
    if not whole:
        wrong = np.isnan(min(readings.values(), key=lambda days: np.isnan(days).sum()))
        label = labels[codes[wrong][0]]
        cause = f"“{label}” is not a date like the others" if label else "the date is missing"
        raise TableError(f"{where(wrong)}: {cause}.")
    first, *others = whole.values()
    if others and _YEAR_FIRST in whole and others[-1].max() >= first.max():
        others.pop()  # Dates such as 24-01-31 are rare, so consider them only if they shorten the study.
    for other in others:
        if (differs := first != other).any():
            raise TableError(
                f"{where(differs)}: in “{labels[codes[differs][0]]}”, the day or the month could come first, "
                f"or the year. Name the column {DAY_FIRST} or {MONTH_FIRST}, or write dates like 2024-01-31."
            )
    return first


def _day(label: str, order: str) -> float:
    for parts in _date_parts(label):
        for each in (*_FORMATS[DATE], *_FORMATS[order]):
            with suppress(ValueError):
                if 1900 <= (date := datetime.strptime(parts, each)).year < 2200:
                    return date.toordinal()
    return np.nan


def _date_parts(label: str) -> list[str]:
    """The ways to split a date. One without separators may have lost its leading zero."""
    if not re.fullmatch(r"\d{5,8}", label):
        return [" ".join(re.findall(r"\d+|[^\W\d_]+", label))]
    digits = label.zfill(len(label) + len(label) % 2)
    year_last = f"{digits[:2]} {digits[2:4]} {digits[4:]}"
    return [f"{digits[:4]} {digits[4:6]} {digits[6:]}", year_last] if len(digits) == 8 else [year_last]


def _from_first(values: Array, subjects: Array) -> Array:
    first = np.full(subjects.max() + 1, np.inf)
    np.minimum.at(first, subjects, values)
    return np.asarray(values - first[subjects])
