"""When each part of a prescription begins and ends: “at week 2”, “2 weeks later”, “until day 10”."""

import math
import re
from dataclasses import replace

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.core.units import is_convertible
from etascope.project.reading.calendar import Calendar
from etascope.project.reading.frequencies import parse_interval
from etascope.project.reading.prescription import TIMED, Phase, Says, spaced
from etascope.project.reading.quantities import conversion, parse_time

_SLACK = 1e-9


def _number_of(period: str, text: str) -> int | None:
    match = re.match(rf"{period} ?(-?\d+)", text, re.IGNORECASE)
    return int(match[1]) if match else None


def listed_times(phase: Phase) -> list[str]:
    """The Time cells of “at weeks 0, 2 and 6” or “at 0, 12 and 24 h”."""
    unit = phase.value(Says.TIMES, "unit")
    numbers = re.findall(r"[\d.]+", phase.value(Says.TIMES))
    return [f"{each} {unit}" if unit else f"week {each}" for each in numbers]


def check_repeats_alone(first: Phase, second: Phase, unit: str) -> None:
    """In “400 mg bolus, then 2400 mg over 46 h Q2W”, the interval may well cover the bolus too."""
    says_when = (Says.FREQUENCY, Says.SINGLE, Says.DIVIDED, Says.CONTINUOUS, Says.CYCLE, Says.ON_OFF, *TIMED)
    every = second.value(Says.FREQUENCY)
    if not every or first.value(Says.DOSE, "per") or any(each in first for each in says_when):
        return
    leads_in = Says.INFUSION in first and not first.value(Says.INFUSION) and second.value(Says.INFUSION)
    if second.is_alongside or (
        leads_in and is_convertible("week", unit) and parse_interval(every, unit) >= conversion("week", unit)
    ):
        dose = first.words(Says.DOSE)
        raise EtascopeError(
            f"Is “{dose}” repeated too? Write “{dose} once”, or “{dose} {every} plus” the other dose."
        )


class Timeline:
    """The doses so far, and how the prescription counts its days and weeks."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.cells: list[str] = []  # The Time of each row,
        self.times: list[float] = []  # and what it stands for.
        self.start = 0.0  # Of the phase before.
        self.last = -math.inf  # Its last dose.
        self.end: float | None = 0.0  # None after a single dose, which the next interval must follow.
        self.first_day = 1
        self._first_week: int | None = None  # Until a word settles it.

    def note(self, cell: str, time: float) -> None:
        self.cells.append(cell)
        self.times.append(time)

    def settled_cells(self) -> list[str]:
        """The cells, with the time itself wherever the table would count a day or a week otherwise."""
        calendar = Calendar.of(self.cells, self.unit)
        return [
            cell if math.isclose(calendar.time(cell), time, abs_tol=_SLACK) else format_number(time, 15)
            for cell, time in zip(self.cells, self.times, strict=True)
        ]

    def count_from(self, phase: Phase) -> None:
        """The label of the first dose sets the count."""
        label = phase.value(Says.START) or f"day {phase.value(Says.DAYS)}"
        label = f"week {phase.value(Says.TIMES)}" if Says.TIMES in phase else label
        label = "" if phase.value(Says.TIMES, "unit") else label
        if _number_of("day", label) == 0:
            self.first_day = 0
        if (week := _number_of("week", label)) in (0, 1):
            self._first_week = week

    def time(self, text: str) -> float:
        if _number_of("week", text) is not None and self._first_week is None:
            self._first_week = 0
        calendar = Calendar.of([*self.cells, text], self.unit)
        return replace(calendar, first_day=self.first_day, first_week=self._first_week or 0).time(text)

    def stated_start(self, phase: Phase, interval: float) -> tuple[float, str] | None:
        """The time and the cell of the phase's first dose, if it says when that is."""
        if typed := phase.value(Says.START):
            typed = spaced(typed) if re.fullmatch(r"[-\d.,]+[a-z]+", typed) else typed
            if (week := _number_of("week", typed)) is not None:
                self._settle_weeks(phase, week, interval)
            return self.time(typed), typed
        if Says.DELAY in phase:
            time = self._delayed(phase)
            return time, format_number(time, 15)
        return None

    def _settle_weeks(self, phase: Phase, week: int, interval: float) -> None:
        """“At week 2” is a point in time. “From week 2” can also mean from the start of the second week."""
        words = phase.words(Says.START)
        if interval and words.casefold().startswith("in "):
            raise EtascopeError(f"“{words}” needs a start and a length: “from week {week} for 1 week”.")
        if self._first_week is not None or week < 1 or re.search(r"(?i)\b(at|on) week", words):
            return
        length = conversion("week", self.unit)
        due = self.last + interval if self.end is None else self.end
        if self.cells and not phase.is_alongside:
            if math.isclose(due, week * length):
                return
            if self.end is not None and math.isclose(due, (week - 1) * length):
                self._first_week = 1
                return
        raise EtascopeError(
            f"“{words}” can mean after {7 * week} days, or after {7 * week - 7} if week 1 is the first. "
            f"Write “starting at week {week}” or “from day {7 * week - 7 + self.first_day}”."
        )

    def _delayed(self, phase: Phase) -> float:
        words, delay = phase.words(Says.DELAY), parse_time(spaced(phase.value(Says.DELAY)), self.unit)
        is_later = words.casefold().endswith("later")
        if not self.cells:
            if is_later:
                raise EtascopeError(f"“{words}” needs a dose before it: “160 mg, then 80 mg {words}”.")
            return delay
        if phase.is_alongside:
            return self.start + delay
        from_first, from_last = self.times[0] + delay, self.last + delay
        if is_later or from_first <= self.last + _SLACK or math.isclose(from_first, from_last):
            return from_last
        if self.end is not None and math.isclose(from_first, self.end):
            return from_first
        typed = phase.value(Says.DELAY)
        raise EtascopeError(
            f"Does “{words}” count from the first dose or from the one before? "
            f"Write “starting at {typed}” or “{typed} later”."
        )

    def check_follows(self, phase: Phase, words: str, time: float, *, may_coincide: bool = False) -> None:
        if not phase.is_alongside and time < self.last + (-_SLACK if may_coincide else _SLACK):
            raise EtascopeError(
                f"“{words}” is not after the doses before it. For doses side by side, write “plus”."
            )

    def doses_until(self, phase: Phase, start: float, interval: float) -> int:
        """A day is included whole. So is a dose that is due at a week, unless doses are more than weekly."""
        typed = phase.value(Says.UNTIL)
        if (week := _number_of("week", typed)) is not None:
            length = conversion("week", self.unit)
            end, includes_end = week * length, self._first_week != 1 and interval > length - _SLACK
        else:
            end, includes_end = self.time(typed) + conversion("day", self.unit), False
        count = math.ceil((end - start) / interval + (_SLACK if includes_end else -_SLACK))
        if count < 1:
            raise EtascopeError(f"“{phase.words(Says.UNTIL)}” is before these doses begin.")
        return count
