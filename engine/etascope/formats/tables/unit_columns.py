"""Columns such as DVU and DOSEU, which state the unit of another column row by row."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import TableError
from etascope.core.units import conversion, is_convertible, is_known_unit, is_same_unit
from etascope.dosing.doubts import Doubt, Matters, column_option, table_error
from etascope.dosing.events import Events, categorise, is_filled
from etascope.dosing.table_units import is_concentration, scaled
from etascope.formats.tables.column_roles import DOSE_NAMES, ROLES, plain_name
from etascope.formats.tables.missing_codes import as_numbers

_UNIT_NAME = re.compile(r"(?P<before>.+?)(U|UN|UNITS?|UOM)|UNITS?(OF)?(?P<after>.+)")
# Names of a column with the dose's unit on dose rows and the sample's on others.
_SHARED = {"UNIT", "UNITS", "UOM", "EVENTU"}
# By the stem of a unit column's name: the item, and the column that CDISC or habit pairs it with.
_STEMS = {
    **{name: ("AMT", name) for name in DOSE_NAMES},
    **{name: ("DV", name) for name in ("CONC", "CONCENTRATION", "OBS", "RESULT", "LIDV", "AVAL", "PCORRES")},
    "EXDOS": ("AMT", "EXDOSE"),
    "PCSTRES": ("DV", "PCSTRESN"),
    **dict.fromkeys(("FRLT", "RRLT", "AFRLT"), ("TIME", "AFRLT")),
}
_UNITLESS = ("ID", "EVID", "MDV", "CMT", "DVID", "ADDL", "SS")


class UnitColumn(NamedTuple):
    name: str
    of: str  # The column whose unit it states.
    cells: Array


def with_unit_columns(events: Events) -> Events:
    """Convert each column to one unit, recorded in `units`. DV may keep several, since outputs differ."""
    found = list(_unit_columns(events))
    for each in found:
        events = _applied(events, each)
    # Drop the unit columns, which would still show the old unit after a conversion.
    spent = {each.name for each in found} - {events.dv_unit_column}
    return replace(
        events, columns={name: cells for name, cells in events.columns.items() if name not in spent}
    )


def unit_column_names(columns: Mapping[str, Array], headings: Mapping[str, str]) -> dict[str, str]:
    """Maps each text column that is named like a unit column, such as WTU, to the column that it is for."""
    owners = {plain_name(heading): name for name, heading in headings.items()} | {
        plain_name(name): name for name in columns
    }
    return {
        name: owners[stem]
        for name, cells in columns.items()
        if cells.dtype == object and (stem := _stem(name)) in owners and owners[stem] in columns
    }


def in_one_unit(values: Array, column: UnitColumn, rows: Array) -> tuple[Array, str]:
    """The values on these rows in the first unit that they state. Raises if a row's cannot be converted."""
    labels, codes = categorise(column.cells)
    used = [labels[code] for code in np.unique(codes[rows]).tolist()]
    stated = list(filter(None, used))
    if not stated:
        return values, ""
    for unit in stated:
        if not is_convertible(unit, stated[0]):
            raise TableError(
                f"{column.name} has {column.of} in both {stated[0]} and {unit}. Convert the table."
            )
    factors = np.array([conversion(label, stated[0]) if label in stated else 1.0 for label in labels])
    if "" in used and (factors != 1).any():
        raise TableError(
            f"{column.name} has several units of {column.of}, and some empty cells. Fill them in."
        )
    return scaled(values, np.where(rows, factors[codes], 1.0)), stated[0]


def _stem(name: str) -> str:
    found = _UNIT_NAME.fullmatch(re.sub(r"[\W_]", "", name).upper())
    return (found["before"] or found["after"]) if found and name not in ROLES else ""


def _unit_columns(events: Events) -> Iterator[UnitColumn]:
    direct = unit_column_names(events.columns, events.headings)
    by_plain_name = {plain_name(name): name for name in events.columns}
    for name, cells in events.columns.items():
        stem, of = _stem(name), direct.get(name)
        if plain_name(name) in _SHARED and cells.dtype == object:
            yield from _shared(events, name)
            continue
        if of and of not in _UNITLESS:
            yield UnitColumn(name, of, cells)
        item, partner = _STEMS.get(stem, (stem, ""))
        if item == of or item not in ("TIME", "AMT", "DV") or item not in events.columns:
            continue
        if cells.dtype != object and is_filled(cells).any():
            raise table_error(
                f"{name} gives the unit of {item} as a number. Write the unit, or leave the column out with "
                f"{column_option(name)}."
            )
        # DOSEU is the unit of AMT too, unless a column DOSE holds other numbers, such as a dose per kg.
        if cells.dtype == object and (
            partner not in by_plain_name or _agree(events, item, by_plain_name[partner])
        ):
            yield UnitColumn(name, item, cells)


def _agree(events: Events, item: str, other: str) -> bool:
    ours, theirs = as_numbers(events[item]), as_numbers(events[other])
    rows = is_filled(ours) & is_filled(theirs)
    return bool(np.allclose(ours[rows], theirs[rows], rtol=1e-3, atol=0))


def _shared(events: Events, name: str) -> Iterator[UnitColumn]:
    """Split one column with the units of both doses and samples.

    A column of wards, such as ICU, is ignored.
    """
    cells = events[name]
    labels, codes = categorise(cells)
    if not any(len(label) > 1 and is_known_unit(label) for label in labels) and "h" not in labels:
        return
    if all(is_convertible(label, "h") for label in labels if label):
        yield UnitColumn(name, "TIME", cells)
        return
    on_doses = events.is_dose & ~np.array([is_concentration(label) for label in labels])[codes]
    yield UnitColumn(name, "AMT", np.where(on_doses, cells, ""))
    if "DV" in events.columns:
        yield UnitColumn(name, "DV", np.where(np.isin(codes, codes[on_doses]), "", cells))


def _applied(events: Events, column: UnitColumn) -> Events:
    name, of = column.name, column.of
    rows = events.is_sample if of == "DV" else is_filled(events[of])
    if of == "RATE":  # A negative one is a code.
        rows = events[of] > 0
    labels, codes = categorise(column.cells)
    stated = list(filter(None, (labels[code] for code in np.unique(codes[rows]).tolist())))
    if not stated:
        return events
    before = events.units.get(of)
    try:
        if before and not all(is_same_unit(unit, before) for unit in stated):
            raise TableError(
                f"{of} is stated to be in {before}, but {name} says {', '.join(stated)}. Correct the table, "
                f"or leave the column out with {column_option(name)}."
            )
        if of == "DV" and len(stated) > 1 and not before:
            return replace(events.having(**{name: column.cells}), dv_unit_column=name)
        values, unit = in_one_unit(events[of], column, rows)
    except TableError as error:
        if of in ROLES:
            raise table_error(str(error)) from None
        return events.doubting(Doubt(of, str(error), Matters.FOR_A_COVARIATE))
    return replace(events.having(**{of: values}), units={**events.units, of: unit})
