"""Times as clinicians write them: “day 3”, “week 2”, “day 3 08:00”, and dates.

Day 1 and week 1 begin with the first dose, at time 0.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, partial

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, is_number
from etascope.dosing.clock import as_written
from etascope.project.reading.quantities import conversion, parse_list, parse_time, parse_times, split_list

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_SLASHED = r"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)"
_DATE = (
    rf"\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?\.\d\d?\.\d{{4}}|{_SLASHED}"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d{{4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_CLOCK = r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::00)?|(?= ?[ap]m)) ?(?P<half>[ap]m)?"
MOMENT = (
    rf"(?:(?P<period>day|week) ?(?P<number>-?\d{{1,6}})|(?P<date>{_DATE}))"
    rf"(?:(?:T| at | ){_CLOCK})?(?![\d:]|\.\d)"
)
_MOMENT = re.compile(rf"(?<![\w.])(?<!\d ){MOMENT}", re.IGNORECASE)
_MINUTES_A_DAY = 1440


def _match(text: str) -> re.Match[str] | None:
    return _MOMENT.fullmatch(" ".join(text.split()))


def _minute(match: re.Match[str]) -> int | None:
    """Of the day, if a clock time is given."""
    if not match["hour"]:
        return None
    hour, minute, half = int(match["hour"]), int(match["minute"] or 0), (match["half"] or "").casefold()
    if minute > 59 or not (1 <= hour <= 12 if half else hour < 24):
        raise EtascopeError(f"“{match[0]}” has no such time of day.")
    return 60 * (hour % 12 + 12 * (half == "pm") if half else hour) + minute


def periods_before(period: str, number: float) -> float:
    """The whole days or weeks from the first dose to the start of this one. Day -1 precedes day 1."""
    if not number:
        raise EtascopeError(
            f"There is no {period} 0: {period} 1 begins with the first dose. "
            f"For the time since that dose, write “2 {period}s”."
        )
    return number - (number > 0)


@dataclass(frozen=True)
class Calendar:
    """When a regimen's first dose is given, as far as its rows say."""

    unit: str
    first_date: date | None = None
    first_minute: int | None = None
    is_day_first: bool | None = None  # In a date such as 03/04/2026.

    @classmethod
    def of(cls, times: Iterable[str], unit: str) -> "Calendar":
        """From the Time cells of the doses. Wrong cells are reported when they are read."""
        return cls._of(tuple(times), unit)

    @classmethod
    @lru_cache(maxsize=32)
    def _of(cls, times: tuple[str, ...], unit: str) -> "Calendar":
        matches = {text: _match(text) for text in times}
        dated = [match for match in matches.values() if match and match["date"]]
        slashed = [found for match in dated if (found := re.fullmatch(_SLASHED, match["date"]))]
        orders = {int(each[1]) > 12 for each in slashed if max(int(each[1]), int(each[2])) > 12}
        calendar = cls(unit, is_day_first=orders.pop() if len(orders) == 1 else None)
        starts: list[tuple[date | None, int | None]] = []
        for text, match in matches.items():
            with suppress(EtascopeError):
                if match and match["date"]:
                    starts.append((calendar._date(match["date"]), _minute(match)))
                elif match and match["hour"]:
                    if int(match["number"]) == 1 and not dated:
                        starts.append((None, _minute(match)))
                elif calendar.time(text) <= 0:
                    return calendar  # The first dose has neither a date nor a clock time.
        if not starts:
            return calendar
        day, minute = min(
            starts, key=lambda start: (start[0] or date.min, -1 if start[1] is None else start[1])
        )
        return replace(calendar, first_date=day, first_minute=minute)

    def _date(self, text: str) -> date:
        numbers = [int(each) for each in re.findall(r"\d+", text)]
        if name := re.search(_MONTH, text, re.IGNORECASE):
            (day, year), month = numbers, _MONTHS.index(name[0][:3].casefold()) + 1
        elif re.match(r"\d{4}", text):
            year, month, day = numbers
        else:
            day, month, year = numbers
            if year < 100:
                raise EtascopeError(f"Which part of “{text}” is the year? Write it as 2026-03-25.")
            is_open = "." not in text and day != month and max(day, month) <= 12
            if is_open and self.is_day_first is None:
                raise EtascopeError(
                    f"In “{text}”, is the day or the month first? "
                    f"Write {year}-{month:02}-{day:02} or {year}-{day:02}-{month:02}."
                )
            if (is_open and not self.is_day_first) or (month > 12 and "." not in text):
                day, month = month, day
        try:
            return date(year, month, day)
        except ValueError:
            raise EtascopeError(f"“{text}” is not a date.") from None

    def _days(self, match: re.Match[str]) -> float:
        if match["date"]:
            day = self._date(match["date"])
            if self.first_date is None:
                raise EtascopeError(f"“{match[0]}” is counted from the first dose, so give that a date too.")
            days: float = (day - self.first_date).days
        else:
            period = match["period"].casefold()
            days = periods_before(period, int(match["number"])) * (7 if period == "week" else 1)
        if (minute := _minute(match)) is None:
            return days
        if self.first_minute is None:
            raise EtascopeError(
                f"“{match[0]}” is counted from the first dose, so give that a clock time too: day 1 08:00."
            )
        return days + (minute - self.first_minute) / _MINUTES_A_DAY

    def time(self, text: str) -> float:
        """In the model's unit, from a number, a quantity, a day, a week or a date."""
        if match := _match(text):
            if not self.unit:
                raise EtascopeError(f"The model does not state its unit of time, which “{match[0]}” needs.")
            return float(f"{round(self._days(match) * _MINUTES_A_DAY) / conversion(self.unit, 'min'):.15g}")
        if text.strip()[:1].isalpha() or re.search(r"\d[:/]\d", text):
            raise EtascopeError(
                f"“{text.strip()}” is not a time. Write 12 h, day 3, day 3 08:00 or 2026-03-25 08:00."
            )
        return parse_time(text, self.unit)

    def times(self, text: str) -> Array:
        """Rising times from a list, such as “1, 2, day 2, day 3” or “days 4, 7, 14 to 35 by 7”."""
        if listed := re.fullmatch(r"\s*(day|week)s\s+(.+)", text, re.IGNORECASE | re.DOTALL):
            period = listed[1].casefold()
            numbers = parse_list(listed[2], partial(_whole, period))
            numbers[:] = [periods_before(period, each) for each in numbers]
            return as_written(numbers * conversion(period, self.unit))
        if not (first := _MOMENT.search(text)):
            return parse_times(text, self.unit)
        for item in split_list(_MOMENT.sub("then", text[first.start() :])):
            for bare in filter(is_number, re.split(r"\s+(?:to|by|every)\s+", item)):
                raise EtascopeError(
                    f"After “{first[0]}”, {bare} needs its unit. For a list of days, write “days 3, 5, 7”."
                )
        written = _MOMENT.sub(lambda each: f"{format_number(self.time(each[0]), 15)} {self.unit}", text)
        return parse_times(written, self.unit)


def _whole(period: str, text: str) -> float:
    if not re.fullmatch(r"\s*-?\d{1,6}\s*", text):
        raise EtascopeError(f"“{text.strip()}” is not the number of a {period}.")
    return int(text)


def shared_times(text: str, calendars: Iterable[Calendar]) -> Array:
    """Times that serve several regimens. A date or a clock time must mean the same in each."""
    first, *others = (calendar.times(text) for calendar in dict.fromkeys(calendars))
    if any((first != other).any() for other in others):
        raise EtascopeError("The regimens start at different times, so write the time since the first dose.")
    return first
