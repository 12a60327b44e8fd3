"""What is asked about exposure: a measure, over a window, perhaps with a target."""

import math
import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from etascope.dosing.regimen import Regimen, Series, Start
from etascope.errors import EtascopeError
from etascope.language.model import Model
from etascope.language.units import with_unit
from etascope.numbers import format_number, parse_number
from etascope.project.document import Place
from etascope.project.problems import Cells, choose, limited
from etascope.project.quantities import conversion, parse_percent, parse_quantity, parse_time, with_unit_of
from etascope.project.regimen_rows import Arm
from etascope.simulation.system import system_of


class Measure(StrEnum):
    CMAX = "Cmax"
    TMAX = "Tmax"
    TROUGH = "Trough"
    CMIN = "Cmin"
    CAVG = "Cavg"
    AUC = "AUC"
    DAILY_AUC = "AUC per 24 h"
    PERCENT_ABOVE = "% time above"
    PERCENT_BELOW = "% time below"
    PERCENT_WITHIN = "% time within"
    TIME_ABOVE = "Time above"
    TIME_BELOW = "Time below"
    TIME_WITHIN = "Time within"
    RECOVERY = "Time until back in range"
    ACCUMULATION = "Accumulation"
    HALF_LIFE = "Half-life"
    TIME_TO_STEADY = "Time to steady state"


LEVELS = (Measure.CMAX, Measure.TROUGH, Measure.CMIN, Measure.CAVG)
AREAS = (Measure.AUC, Measure.DAILY_AUC)
PERCENTS = (Measure.PERCENT_ABOVE, Measure.PERCENT_BELOW, Measure.PERCENT_WITHIN)
BY_LEVEL = (*PERCENTS, Measure.TIME_ABOVE, Measure.TIME_BELOW, Measure.TIME_WITHIN, Measure.RECOVERY)
BY_RANGE = (Measure.PERCENT_WITHIN, Measure.TIME_WITHIN, Measure.RECOVERY)

STEADY, LAST, FIRST, WHOLE = "Steady state", "Last interval", "First dose", "Whole plot"
WINDOWS = (STEADY, LAST, FIRST, WHOLE, "Day 1", "0 to 24")
MIC = "MIC"


@dataclass(frozen=True)
class Window:
    name: str
    start: float = math.nan  # Unless it depends on the regimen.
    end: float = math.nan

    def place(self, arm: Arm, whole: tuple[float, float]) -> tuple[Regimen, float, float]:
        """The doses to give, and the window's times."""
        if self.name not in (STEADY, LAST, FIRST):
            return (arm.regimen, *whole) if self.name == WHOLE else (arm.regimen, self.start, self.end)
        times, repeating = arm.planned.dose_times, arm.planned.maintenance
        if not len(times):
            raise EtascopeError(f"{arm.name} has no doses.")
        if self.name == STEADY:
            return _at_steady_state(arm)
        if self.name == LAST and not repeating and len(times) > 1:
            return arm.regimen, float(times[-1]), float(2 * times[-1] - times[-2])
        if self.name == FIRST or not repeating:
            start = float(times[0 if self.name == FIRST else -1])
            own = [
                start + each.interval for each in arm.planned.series if each.time == start and each.interval
            ]
            return (
                arm.regimen,
                start,
                min([*times[times > start][:1], *own], default=whole[1] if whole[1] > start else start + 24),
            )
        interval = max(each.interval for each in repeating)
        end = min(each.last + each.interval for each in repeating)
        if not interval:
            raise EtascopeError(f"{arm.name} has no dosing interval. Choose another window.")
        return arm.regimen, max(end - interval, float(times[0])), end


def _at_steady_state(arm: Arm) -> tuple[Regimen, float, float]:
    """The repeating doses, as if they had always been given, at the time of their last one."""
    repeating = sorted(arm.planned.maintenance, key=lambda each: each.last)
    reason = "has no repeated doses" if not repeating else ""
    if arm.has_cycles or arm.planned.goes_dose_by_dose or len({each.interval for each in repeating}) > 1:
        reason = "has cycles, missed or mistimed doses, rules, or doses at different intervals"
    if reason:
        raise EtascopeError(f"{arm.name} {reason}, so it has no steady state. Choose another window.")
    series = [
        replace(each, time=each.last, count=2, start=Start.ADD_STEADY if index else Start.STEADY)
        for index, each in enumerate(repeating)
    ]
    if not series[0].interval:
        constant: Series = series[0]
        series = [replace(constant, amount=constant.rate, interval=1.0)]
    # As in the last interval, the window opens with the first series, once all have started.
    start = series[0].time + series[0].interval * (series[-1].time > series[0].time)
    return Regimen(tuple(series)), start, start + series[0].interval


def parse_window(text: str, unit: str) -> Window:
    if match := re.fullmatch(r"(?i)\s*(day|week)\s*(\d+)\s*", text):
        length, number = conversion(match[1], unit), int(match[2])
        if not number:
            raise EtascopeError(f"The first {match[1].lower()} is number 1.")
        return Window(text.strip().capitalize(), (number - 1) * length, number * length)
    if match := re.fullmatch(r"(?i)\s*(-?[\d.].*?)\s*(?:\bto\b|–|-)\s*(-?[\d.].*)", text):
        start, end = (parse_time(part, unit) for part in with_unit_of(match.groups(), match[2]))
        if not end > start:
            raise EtascopeError("A window must end after it starts.")
        return Window(f"{format_number(start)} to {format_number(end)} {unit}".strip(), start, end)
    try:
        return Window(choose(text, (STEADY, LAST, FIRST, WHOLE)))
    except EtascopeError:
        raise EtascopeError(
            f"“{text.strip()}” is not a window. Write one like: {', '.join(WINDOWS)}."
        ) from None


@dataclass(frozen=True)
class Question:
    measure: Measure
    window: Window
    output: int = 0
    levels: tuple[float, ...] = ()  # With a level, a concentration or an area is divided by it.
    unbound: float = 1.0  # Multiplies the output.
    is_mic: bool = False

    def unit(self, model: Model) -> str:
        time, own = model.unit("time"), model.unit(model.outputs[self.output].name)
        if self.measure in LEVELS:
            return "" if self.levels else own
        if self.measure in AREAS:
            time = "h" if self.measure is Measure.DAILY_AUC else time
            return (
                time
                if self.levels or not own
                else own.replace("/", f"·{time}/", 1)
                if "/" in own
                else f"{own}·{time}"
            )
        return "%" if self.measure in PERCENTS else "" if self.measure is Measure.ACCUMULATION else time

    def title(self, model: Model) -> str:
        level = MIC if self.is_mic else " to ".join(format_number(each, 6) for each in self.levels)
        of = f" of {model.outputs[self.output].name}" if len(model.outputs) > 1 else ""
        free = ", unbound" if self.measure in (*LEVELS, *AREAS, *BY_LEVEL) and self.unbound != 1 else ""
        joint = "" if not level else " " if self.measure in BY_LEVEL else " / "
        if self.measure is Measure.HALF_LIFE and not system_of(model, (), ()).is_affine:
            return f"{self.measure} at low levels{of}"
        return f"{self.measure}{joint}{level}{of}{free}"

    def heading(self, model: Model) -> str:
        unit = self.unit(model)
        return with_unit(self.title(model), "" if unit == "%" else unit)


@dataclass(frozen=True)
class Target:
    question: Question
    low: float
    high: float

    def title(self, model: Model) -> str:
        low, high = format_number(self.low, 6), format_number(self.high, 6)
        limits = (
            f"≥ {low}"
            if self.high == math.inf
            else f"≤ {high}"
            if self.low == -math.inf
            else f"{low} to {high}"
        )
        return f"{self.question.title(model)} {limits}"


def parse_levels(text: str, unit: str, mic: float) -> tuple[float, ...]:
    if text.strip().upper() == MIC:
        return (mic,)
    match = re.fullmatch(r"(?i)\s*(-?[\d.,]+.*?)\s*(?:\bto\b|–|(?<![eE])-)\s*(-?[\d.].*)", text)
    parts = match.groups() if match else (text,)
    levels = tuple(parse_quantity(part, unit) for part in with_unit_of(parts, parts[-1]))
    if len(levels) == 2 and not levels[0] < levels[1]:
        raise EtascopeError("A range must rise.")
    return levels


def read_question(cells: Cells, place: Place, model: Model, output: int) -> Question:
    """From the cells `measure`, `window` and `level` at a place."""
    unit = model.unit(model.outputs[output].name)
    measure = cells.read((*place, "measure"), partial(choose, options=Measure), Measure.AUC, required=True)
    window = cells.read(
        (*place, "window"), partial(parse_window, unit=model.unit("time")), Window(LAST), required=True
    )
    is_mic = cells.project.at((*place, "level")).strip().upper() == MIC
    mic = (
        cells.read(
            ("targets", "mic"),
            limited(partial(parse_quantity, target=unit), "The MIC", above=0),
            1.0,
            required=True,
        )
        if is_mic
        else 1.0
    )
    levels: tuple[float, ...] = cells.read((*place, "level"), partial(parse_levels, unit=unit, mic=mic), ())
    if measure in BY_LEVEL and len(levels) < 1 + (measure in BY_RANGE):
        cells.note(
            (*place, "level"),
            f"{measure} needs " + ("a range, such as 2 to 3." if measure in BY_RANGE else "a level, or MIC."),
        )
    if measure is Measure.DAILY_AUC:
        with cells.checking((*place, "measure")):
            conversion("h", model.unit("time"))
    unbound = cells.read(
        ("targets", "unbound"), limited(_fraction, "The unbound fraction", above=0, most=1), 1.0
    )
    return Question(measure, window, output, levels, unbound, is_mic)


def _fraction(text: str) -> float:
    return parse_percent(text) / 100 if "%" in text else parse_number(text)


def read_targets(cells: Cells, model: Model) -> tuple[Target, ...]:
    names, targets = [output.name for output in model.outputs], []
    for at, row in cells.rows(("targets", "rows")):
        output = names.index(cells.read((*at, "output"), partial(choose, options=names), names[0]))
        question = read_question(cells, at, model, output)
        if (
            question.levels
            and question.measure not in BY_LEVEL
            and (
                question.measure not in LEVELS + AREAS or len(question.levels) > 1 or question.levels[0] <= 0
            )
        ):
            cells.note((*at, "level"), "Leave this empty, and put the limits under At least and At most.")
        parse = (
            parse_percent
            if question.measure in PERCENTS
            else partial(parse_quantity, target=question.unit(model))
        )
        low = cells.read((*at, "low"), parse, -math.inf, required=not row.high.strip())
        targets.append(
            Target(
                question,
                low,
                cells.read((*at, "high"), limited(parse, "The upper limit", above=low), math.inf),
            )
        )
    return tuple(targets)
