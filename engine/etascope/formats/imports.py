"""Putting a table into a project."""

from collections.abc import Mapping
from enum import StrEnum

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import ITEMS, Events
from etascope.dosing.measured import measured
from etascope.errors import EtascopeError, TableError
from etascope.formats.event_table import events_of, roles_of
from etascope.formats.table_units import in_model_units
from etascope.formats.tables import Table, kept_lines
from etascope.language.model import Model
from etascope.language.reader import parse_model
from etascope.project import document
from etascope.project.document import Project
from etascope.project.study_data import MAX_DATA_CELLS, with_covariate_table, with_regimen_of
from etascope.simulation.notes import table_notes


class Use(StrEnum):
    DATA = "Study data"
    REGIMEN = "A regimen"
    COVARIATES = "Covariate table"
    DRAWS = "Table of draws"
    MATRIX = "Covariance matrix"

    @property
    def has_events(self) -> bool:
        return self in (Use.DATA, Use.REGIMEN)


def likely_use(table: Table, model: Model | None) -> Use:
    roles = set(roles_of(table, {}).values())
    many = any(name.upper() == "ID" and (values != values[0]).any() for name, values in table.columns.items())
    if roles & {"TIME", "AMT", "DV"}:
        return Use.REGIMEN if "AMT" in roles and "DV" not in roles and not many else Use.DATA
    if not model or not roles & {*model.parameters, *model.effects}:
        return Use.COVARIATES
    return Use.MATRIX if len(table.lines) <= len(table.columns) else Use.DRAWS


def imported(
    project: Project, table: Table, source: str, use: Use, renamed: Mapping[str, str]
) -> tuple[Project, str]:
    """The project with the table in it, and a sentence on what was found."""
    if use.has_events:
        return _with_events(project, events_of(table, renamed), source, use)
    columns: dict[str, Array] = {}
    for heading, values in table.columns.items():
        name = renamed.get(heading, heading)
        if name and columns.setdefault(name, values) is not values:
            raise TableError(f"The table has two columns for {name}.")
    if not columns:
        raise TableError("Every column is left out.")
    kept = document.Table(source=source, lines=kept_lines(columns, source))
    summary = f"{len(table.lines):,} rows of {', '.join(columns)}."
    if use is Use.COVARIATES:
        return with_covariate_table(project, kept), summary
    field = "table" if use is Use.DRAWS else "matrix"
    return project.having(("uncertainty", field), kept).having(("uncertainty", "method"), use.value), summary


def _with_events(project: Project, events: Events, source: str, use: Use) -> tuple[Project, str]:
    model = parse_model(project.model)
    events, conversions = in_model_units(events, model, with_dv=use is Use.DATA)
    subjects = len(events.bounds) - 1
    doses = int((events.is_dose + events["ADDL"]).sum())
    names = dict.fromkeys([*(item for item in ITEMS if item in events.columns), *events.columns])
    columns = {name: events[name] for name in names if not _is_blank(name, events[name])}
    kept = project.having(
        ("data",), document.Table(source=source, lines=kept_lines(columns, source, MAX_DATA_CELLS))
    )
    remarks = [*conversions, *table_notes(model, events)]
    if use is Use.REGIMEN:
        if subjects > 1:
            raise EtascopeError(
                f"A regimen is one subject's doses, and here are {subjects:,}. "
                "Use the table as study data, and take a subject's doses from there."
            )
        with_regimen = with_regimen_of(kept, model, 0).having(("data",), project.data)
        return with_regimen, " ".join([f"Doses: {doses:,}.", *remarks])
    data = measured(events)
    count = np.count_nonzero(np.isfinite(data.values) | data.is_below)
    below = np.count_nonzero(data.is_below)
    counts = {"Subjects": subjects, "Doses": doses, "Observations": count}
    counts |= {"Below the limit of quantification": below} if below else {}
    hint = ["No column is read as DV."] * ("DV" not in events.columns)
    return kept, " ".join([*(f"{what}: {number:,}." for what, number in counts.items()), *hint, *remarks])


def _is_blank(name: str, values: Array) -> bool:
    """An item that the table did not have, and that was only filled in."""
    if name == "CMT":
        return values.dtype != object and bool(np.isnan(values).all())
    return name in ("MDV", "RATE", "DUR", "II", "ADDL", "SS") and not values.any()
