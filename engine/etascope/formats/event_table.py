"""What the columns of a table of doses and observations mean."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import BY_CLOCK, ITEMS, NUMERIC_ITEMS, Events, build_events, categorise
from etascope.errors import TableError, suggest
from etascope.formats.clock_times import DATE, DATE_ITEMS, DAY_FIRST, elapsed_hours, has_clock_times
from etascope.formats.files import PathLike
from etascope.formats.table_files import frame_as_text, read_sheets
from etascope.formats.table_units import in_model_units
from etascope.formats.tables import Table, find_header, heading_of, parse_table
from etascope.language.model import Model

if TYPE_CHECKING:
    import pandas as pd

ROLES = (*ITEMS, *DATE_ITEMS)

_SYNONYMS = {"AMOUNT": "AMT", "TINF": "DUR", "DAT1": DAY_FIRST, "DAT2": DATE}
_SUBJECTS = {"SUBJ", "SUBJECT", "SUBJID", "USUBJID", "SUBJECTID", "SUBJECT_ID", "PATIENT"}
_TIMES = {"TIME", "DATETIME", *DATE_ITEMS[1:]}


def read_events(
    source: "PathLike | pd.DataFrame",
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    model: Model | None = None,
) -> Events:
    """Read a table of doses and observations from a file or a data frame.

    `columns` renames some, such as {"Hours": "TIME"}; an empty name leaves one out.
    Given a `model`, units that the table states are converted to the model's, with a warning that says so.
    """
    events = _read(source, {heading_of(old): new for old, new in (columns or {}).items()}, sheet)
    if model:
        events, notes = in_model_units(events, model)
        for note in notes:
            warnings.warn(note, stacklevel=2)
    return events


def _read(source: "PathLike | pd.DataFrame", renamed: Mapping[str, str], sheet: str | None) -> Events:
    # In any letter case, so that a slip in a name is pointed out once the header is found.
    times = _TIMES | {old.upper() for old, new in renamed.items() if new.upper() in _TIMES}

    def is_header(names: Sequence[str]) -> bool:
        return any(name.upper() in times for name in names)

    if not isinstance(source, (str, Path)) and hasattr(source, "to_csv"):
        table = parse_table("\n" + frame_as_text(source), "Data frame", is_header)  # type: ignore[arg-type]
        return events_of(replace(table, lines=table.lines - 2, source="Data frame, row"), renamed)
    sheets, name = read_sheets(source), Path(source).name
    if sheet is None:
        fitting = [each for each, text in sheets.items() if find_header(text, is_header)] or [*sheets][:1]
        if len(fitting) > 1:
            raise TableError(f"{name} has events on several sheets: {', '.join(fitting)}. Choose one.")
        sheet = fitting[0]
    if sheet not in sheets:
        known = "It is not a workbook." if "" in sheets else f"It has {', '.join(sheets)}."
        raise TableError(f"{name} has no sheet named {sheet}. {known}")
    return events_of(parse_table(sheets[sheet], name, is_header), renamed)


def roles_of(table: Table, renamed: Mapping[str, str]) -> dict[str, str]:
    """For each column: its item, or its name as a covariate, or nothing."""
    headings = list(table.columns)
    for heading in renamed:
        if heading not in headings:
            raise TableError(f"The table has no column named {heading}.{suggest(heading, headings)}")
    roles = {}
    for heading in headings:
        name = renamed.get(heading, heading)
        item = _SYNONYMS.get(name.upper(), name.upper())
        roles[heading] = item if item in ROLES else name
    has_dates = any(role in DATE_ITEMS for role in roles.values())
    times = [table.columns[heading] for heading, role in roles.items() if role == "TIME"]
    if not has_dates and any(map(has_clock_times, times)):
        roles |= {heading: DATE for heading, role in roles.items() if role.upper() == "DAY"}
    if "ID" not in roles.values():
        subjects = [each for each in headings if each.upper() in _SUBJECTS and each not in renamed]
        if subjects:  # Only USUBJID is sure to differ between studies.
            roles[next((each for each in subjects if each.upper() == "USUBJID"), subjects[0])] = "ID"
    if "TIME" not in roles.values():
        roles |= {heading: "TIME" for heading, role in roles.items() if role.upper() == "DATETIME"}
    return roles


def events_of(table: Table, renamed: Mapping[str, str]) -> Events:
    headings: dict[str, str] = {}
    for heading, role in roles_of(table, renamed).items():
        if role and headings.setdefault(role, heading) != heading:
            raise TableError(f"The table has two columns for {role}: {headings[role]} and {heading}.")
    if "ID" in headings:
        _refuse_spreadsheet_errors(table, headings["ID"])
    hours = _clock_hours(table, headings) if len(table.lines) else None
    columns = {
        role: table.numbers(heading) if role in NUMERIC_ITEMS else table.columns[heading]
        for role, heading in headings.items()
        if hours is None or role not in ("TIME", *DATE_ITEMS)
    }
    events = build_events(columns if hours is None else columns | {"TIME": hours}, table.lines, table.source)
    units = {role: table.units[heading] for role, heading in headings.items() if heading in table.units}
    return replace(events, units=units if hours is None else units | {"TIME": BY_CLOCK})


def _refuse_spreadsheet_errors(table: Table, heading: str) -> None:
    labels, codes = categorise(table.columns[heading])
    for code, label in enumerate(labels):
        if re.fullmatch(r"#[A-Z][A-Z/0]+[!?]", label):
            line = table.lines[codes == code][0]
            raise TableError(f"{table.source} {line}, column {heading}: {label} is a spreadsheet's error.")


def _clock_hours(table: Table, headings: Mapping[str, str]) -> Array | None:
    """Nothing, where TIME holds elapsed time already."""

    def where(rows: Array) -> str:
        return f"{table.source} {table.lines[rows][0]}"

    order, *others = [item for item in DATE_ITEMS if item in headings] or [DATE]
    date = table.columns[headings[order]] if order in headings else None
    time = table.columns[headings["TIME"]] if "TIME" in headings else date
    if time is None:
        return None
    subjects = (
        categorise(table.columns[headings["ID"]])[1] if "ID" in headings else np.zeros_like(table.lines)
    )
    if has_clock_times(time):
        if others:
            raise TableError(
                f"The table has two columns of dates: {headings[order]} and {headings[others[0]]}."
            )
        return elapsed_hours(time, date, order, subjects, where)
    if date is not None and time.dtype != object and not (time > 24).any():
        new_day = (date[1:] != date[:-1]) & (np.diff(subjects) == 0)
        # Elapsed time rises, and starts near zero.
        first = time[np.unique(subjects, return_index=True)[1]][subjects][1:]
        if (again := np.append(False, new_day & ((np.diff(time) <= 0) | (first > 1)))).any():
            raise TableError(
                f"{where(again)}: the date changes, and TIME could be the time of day. If it is, "
                "write it like 08:30; if it is elapsed time, leave the dates out."
            )
    return None
