"""NONMEM's event rows as rows of the dosing table."""

import re

import numpy as np

from etascope.core.errors import EtascopeError
from etascope.core.numbers import is_number, parse_number
from etascope.dosing.events import as_text
from etascope.dosing.nonmem import nonmem_items
from etascope.dosing.records import read_records
from etascope.dosing.regimen import Regimen, Sizing, Start, design
from etascope.dosing.rows import SERIES
from etascope.language.model import Model
from etascope.project.reading.dose_rows import MODELLED
from etascope.project.reading.routes import routes

_HEADINGS = ("Time", "Amount", "Route", "Infusion", "Every", "Doses", "Start")
_ITEMS = ("AMT", "EVID", "CMT", "RATE", "DUR", "II", "ADDL", "SS")
_MODELLED = {str(code): name for name, code in MODELLED.items()}
_STEADY = {"1": Start.STEADY, "2": Start.ADD_STEADY}
_RESETS = ("3", "4")
# Headings that describe a dose, but are not standard NONMEM data items.
_DOSE_DETAIL = re.compile(
    r"(TIME|AMT|CMT|RATE|DUR|II|ADDL|SS)\W.*|"
    r"DAT[E123]|DAY|TINF|DURATION|INFUSION|TAU|INTERVAL|ROUTE|.*UNITS?|AMTU"
)


def from_nonmem(grid: list[list[str]], model: Model) -> list[list[str]]:
    """Convert pasted event records to dosing rows, without observations. Any other grid is unchanged."""
    headings = [cell.upper() for cell in grid[0]]
    if "AMT" not in headings or not {"EVID", "ADDL", "RATE", "SS"}.intersection(headings):
        return grid
    for heading in filter(_DOSE_DETAIL.fullmatch, headings):
        raise EtascopeError(
            f"The column {heading} would be left out. Use File > Paste a table, which reads it."
        )
    records = [dict(zip(headings, line, strict=False)) for line in grid[1:] if any(line)]
    records = [each for each in records if each.get("C") != "C" and not each[headings[0]].startswith("#")]
    if len({_item(each.get("ID", "")) for each in records}) > 1:
        raise EtascopeError("These rows are of several subjects. Paste those of one.")
    rows = [list(_HEADINGS)]
    for record in records:
        items = {name: _item(record.get(name, "")) for name in _ITEMS}
        time = record.get("TIME", "")
        if items["AMT"] and "EVID" in headings and items["EVID"] not in ("1", "4"):
            raise EtascopeError(
                f"The row at time {time} has an AMT, but its EVID is not that of a plain dose."
            )
        if items["AMT"] or items["SS"] or items["EVID"] in _RESETS:
            rows.append(_dose_row(time, items, model))
    _check_clock(records)
    return rows


def _check_clock(records: list[dict[str, str]]) -> None:
    """Refuse records whose time restarts at a reset: in one regimen, the periods' doses would overlap."""
    latest = -np.inf
    for record in records:
        if is_number(record.get("TIME", "")):
            time, is_reset = parse_number(record["TIME"]), _item(record.get("EVID", "")) in _RESETS
            if is_reset and time < latest:
                raise EtascopeError("The clock starts again at a reset. Paste one period at a time.")
            latest = max(latest, time)


def _item(cell: str) -> str:
    """A data item in one spelling: "1.0" becomes "1", and "0" or "." becomes empty."""
    text = as_text(parse_number(cell)) if is_number(cell) else cell
    return "" if text in (".", "0") else text


def _dose_row(time: str, items: dict[str, str], model: Model) -> list[str]:
    rate, steady = items["RATE"], items["SS"]
    if steady and steady not in _STEADY:
        raise EtascopeError(f"SS is {steady} at time {time}. It can be 0, 1 or 2.")
    per_time = f"{rate} {model.unit('dosing')}/{model.unit('time') or 'time'}" if rate else ""
    by_number = {str(index + 1): name for name, index in routes(model).items()}
    return [
        time,
        items["AMT"],
        by_number.get(items["CMT"], items["CMT"]),
        items["DUR"] or _MODELLED.get(rate, per_time),
        items["II"],
        as_text(parse_number(items["ADDL"] or "0") + 1) if items["II"] or items["ADDL"] else "",
        str(_STEADY.get(steady, Start.RESET if items["EVID"] in _RESETS else "")),
    ]


def as_nonmem(regimen: Regimen, model: Model) -> tuple[list[str], list[list[str]]]:
    """A regimen as NONMEM headings and rows. An amount that is scaled, rounded or capped reads "varies"."""
    events = design(regimen.series, np.empty(0))
    is_sized = [regimen.series[int(index)].sizing != Sizing() for index in events[SERIES]]
    columns = {
        name: [
            "varies" if sized and name in ("AMT", "RATE") and value > 0 else as_text(float(value)) or "."
            for value, sized in zip(values, is_sized, strict=True)
        ]
        for name, values in nonmem_items(model, read_records(model, events)).items()
        if name not in ("MDV", "DVID")
    }
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
