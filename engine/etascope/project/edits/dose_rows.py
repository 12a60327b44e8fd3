"""New rows of the dosing table. Each copies the row above, and carries on where that one ends."""

from contextlib import suppress

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.core.units import is_convertible
from etascope.language.reading.reader import parse_model
from etascope.project.document import DoseRow, Project
from etascope.project.edits.precedent import Precedent
from etascope.project.edits.regimens import read_rows
from etascope.project.reading.calendar import Calendar
from etascope.project.reading.quantities import conversion
from etascope.project.reading.routes import offered_routes

_ONE_DOSE = {"interval": "", "count": "", "cycle": "", "cycles": ""}


def next_dose_row(project: Project, index: int, typed: DoseRow | None = None) -> DoseRow:
    """The row to append to a regimen. The cells that are already `typed` into it stay."""
    cells = {field: text for field, text in typed or () if text}
    above = [row for row in project.regimens[index].doses if row.amount.strip()]
    try:
        model, earlier = parse_model(project.model), read_rows(project, project.regimens[index])[0]
    except EtascopeError:
        return DoseRow(**cells)
    if not above:
        first = {"time": "0", "route": next(iter(offered_routes(model)), "")}
        return DoseRow(**(first | ({} if cells else {"amount": "100"}) | cells))
    unit = model.unit("time")
    time = _next_time(earlier, unit)
    copied = {"time": "" if time is None else format_number(time), "start": ""}
    if above[-1].interval.strip() and not above[-1].count.strip():
        copied["count"] = "1"  # Only a steady state can do without it.
    with suppress(EtascopeError):
        calendar = Calendar.of([*(row.time for row in above), cells.get("time", "")], unit)
        # A series that began among the earlier doses would be given on top of them.
        if time is not None and "time" in cells and calendar.time(cells["time"]) < time:
            copied |= _ONE_DOSE
    if "route" in cells and cells["route"].casefold() != above[-1].route.casefold():
        copied["infusion"] = ""
    return above[-1].model_copy(update=copied | cells)


def _next_time(earlier: Precedent, unit: str) -> float | None:
    """When the next dose is due: after the last interval, or the last gap between doses, or a day."""
    times = sorted({each.last for _, series in earlier.rows for each in series})
    if not times:
        return None
    if earlier.end > times[-1]:
        return earlier.end
    if len(times) > 1:
        return 2 * times[-1] - times[-2]
    return times[-1] + (conversion("day", unit) if unit and is_convertible("day", unit) else 24)
