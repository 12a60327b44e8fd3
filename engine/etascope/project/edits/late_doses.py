"""Scenarios for a dose that is late or missed: take it, skip it, or double the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, is_number
from etascope.core.units import is_convertible
from etascope.dosing.regimen import Series, Start
from etascope.language.reading.reader import parse_model
from etascope.project.arm import Arm
from etascope.project.checks import read_study
from etascope.project.document import ChangeRow, Project, RegimenEntry
from etascope.project.edits.regimens import add_regimen, read_rows
from etascope.project.reading.quantities import conversion, parse_list, parse_time
from etascope.project.reading.regimen_rows import SKIP

_STEADY_DOSES = 10  # A steady state is followed for at least so many doses, to show the recovery.


@dataclass(frozen=True)
class Lapses:
    """The doses of a regimen that can be late or missed. Each has another after it."""

    regimen: RegimenEntry  # As planned, without any changes to single doses.
    times: Sequence[float]
    following: Sequence[float]
    usual_delays: str  # A quarter, a half and three quarters of the time to the next dose, in hours.
    usual: int  # The one to offer first: early at steady state, and otherwise once the drug has built up.

    @classmethod
    def of(cls, project: Project, index: int) -> "Lapses":
        regimen = project.regimens[index].having(("changes",), ())
        rows = read_rows(project, regimen)[0].rows
        if len(rows) == 1 and (only := rows[0][1][0]).is_steady and only.interval and only.count < 5:
            place = regimen.doses.index(rows[0][0])
            regimen = regimen.having(("doses", place, "count"), str(_STEADY_DOSES))
            rows = read_rows(project, regimen)[0].rows
        series = [each for _, own in rows for each in own]
        pairs = _pairs(series)
        is_steady = any(each.is_steady for each in series)
        usual = min(1, len(pairs) - 1) if is_steady else len(pairs) // 2
        if not pairs:
            raise EtascopeError("The regimen has no dose with another after it.")
        unit, gap = parse_model(project.model).unit("time"), pairs[usual][1] - pairs[usual][0]
        hours = gap * conversion(unit, "h") if unit and is_convertible(unit, "h") else gap
        delays = ", ".join(format_number(hours * share, 3) for share in (0.25, 0.5, 0.75))
        return cls(regimen, [time for time, _ in pairs], [time for _, time in pairs], delays, usual)


def _pairs(series: Sequence[Series]) -> list[tuple[float, float]]:
    """The times of neighbouring doses, of which neither sets a steady state or resets."""
    given = sorted({time for each in series for time in each.times.tolist()})
    fixed = {each.time for each in series if each.start is not Start.PLAIN}
    return [pair for pair in pairwise(given) if fixed.isdisjoint(pair)]


def can_lapse(arm: Arm) -> bool:
    series = arm.planned.series
    is_steady = len(series) == 1 and series[0].is_steady and series[0].interval > 0
    return is_steady or any(each.count > 2 for each in series) or bool(_pairs(series))


def add_lapses(project: Project, index: int, number: int, late: str, *, skip: bool, double: bool) -> Project:
    """Add a regimen for each delay in `late`, and for the other choices. `number` is among `Lapses.times`."""
    lapses, unit = Lapses.of(project, index), parse_model(project.model).unit("time")
    time, following = lapses.times[number], lapses.following[number]
    # Delays are in hours, whatever the model's unit.
    hour = "h" if unit and is_convertible(unit, "h") else ""
    delays = parse_list(late, lambda text: parse_time(f"{text} {hour}" if is_number(text) else text, unit))
    if (delays <= 0).any():
        raise EtascopeError("A delay must be above 0.")
    planned = format_number(time)
    scenarios = [(ChangeRow(planned=planned, time=format_number(time + each)),) for each in delays.tolist()]
    missed, doubled = (
        ChangeRow(planned=planned, amount=SKIP),
        ChangeRow(planned=format_number(following), amount="×2"),
    )
    chosen: list[tuple[ChangeRow, ...]] = [*scenarios, *[(missed,)] * skip, *[(missed, doubled)] * double]
    if not chosen:
        raise EtascopeError("Choose at least one thing to do about the dose.")
    project = project.having(("regimens", index, "doses"), lapses.regimen.doses)
    count = len(project.regimens)
    for changes in chosen:
        scenario = lapses.regimen.model_copy(update={"name": "", "changes": changes})
        if all(
            each != scenario.model_copy(update={"id": each.id, "name": each.name})
            for each in project.regimens
        ):
            project = add_regimen(project, scenario)
    for place, problem in read_study(project).problems.items():
        if place[0] == "regimens" and int(place[1]) >= count and place[2] == "changes":
            raise EtascopeError(problem.cause)
    return project
