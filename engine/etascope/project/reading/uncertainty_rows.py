"""The meaning of the uncertainty page."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.language.meaning.parameters import Scale, describe_parameters
from etascope.language.model import Model
from etascope.population.uncertainty import (
    MAX_DRAWS,
    Covariance,
    Draws,
    DrawTable,
    StandardErrors,
    Uncertainty,
    draw_parameters,
    estimate_of,
)
from etascope.project.document import StoredTable
from etascope.project.part import Place
from etascope.project.reading.dose_rows import whole_number
from etascope.project.reading.population_rows import table_columns
from etascope.project.reading.problems import CellReader, limited
from etascope.project.reading.quantities import parse_percent, parse_quantity

_HERE: Place = ("uncertainty",)
_COUNTERS = {"row", "draw", "run", "sample", "iteration", "replicate", "id", "ofv", "obj", "chain"}


def read_uncertainty(cells: CellReader, model: Model) -> Draws | None:
    settings = cells.project.uncertainty
    if settings.method == "None":
        return None
    count = int(
        cells.read(
            (*_HERE, "draws"), limited(whole_number, "The number of draws", least=2, most=MAX_DRAWS), 200.0
        )
    )
    field = {"Standard errors": "errors", "Covariance matrix": "matrix", "Table of draws": "table"}[
        settings.method
    ]
    with cells.checking((*_HERE, field)):
        uncertainty: Uncertainty
        if field == "errors":
            known = [
                (at, row.name)
                for at, row in cells.rows((*_HERE, field))
                if row.name in model.parameters or row.name in model.effects
            ]
            errors = {
                name: cells.read((*at, "value"), partial(_standard_error, model, name), 0.0)
                for at, name in known
            }
            uncertainty = StandardErrors({name: error for name, error in errors.items() if error})
            is_empty = not uncertainty.errors
        elif not (is_empty := not getattr(settings, field).lines):
            uncertainty = _covariance(settings.matrix) if field == "matrix" else _draws(settings.table, model)
        if not is_empty:
            draws = draw_parameters(model, uncertainty, count, cells.project.seed)
            source = "" if field == "errors" else getattr(settings, field).source
            return replace(draws, method=f"{draws.method} Source: {source}." if source else draws.method)
    return None


def _standard_error(model: Model, name: str, text: str) -> float:
    """Convert a standard error from the natural scale to the text's, by the delta method. % means an RSE."""
    view = describe_parameters(model).get(name)
    value = view.value if view else model.variance(name)
    relative = text.strip().endswith("%")
    parse = parse_percent if relative else partial(parse_quantity, target=view.unit if view else "")
    error = limited(parse, "A standard error", least=0)(text) * (abs(value) / 100 if relative else 1)
    if view is None or view.scale is Scale.LINEAR:
        return error / (100 if view and view.error_term == "prop" and not relative else 1)
    return error / value / (1 - value if view.scale is Scale.LOGIT else 1)


def _numbers(table: StoredTable, names: list[str]) -> Array:
    columns = table_columns(table)
    for name in names:
        if columns[name].dtype == object:
            raise EtascopeError(f"The column {name} has a cell that is empty or not a number.")
    return np.array([columns[name] for name in names])


def _covariance(table: StoredTable) -> Covariance:
    """Read a covariance matrix. Its first column may name the rows, and one triangle is enough."""
    columns = table_columns(table)
    names = list(columns)
    order = list(range(len(table.lines) - 1))
    if len(names) == len(table.lines):
        labels = [str(label) for label in columns[names.pop(0)]]
        if sorted(labels) != sorted(names):
            raise EtascopeError("The rows and the columns have different names.")
        order = [labels.index(name) for name in names]
    try:
        matrix = np.array(
            [[float(cell) if cell != "" else np.nan for cell in columns[name][order]] for name in names]
        )
    except ValueError:
        raise EtascopeError("A cell of the matrix is not a number.") from None
    return Covariance(
        names, np.where(np.isnan(matrix), matrix.T, matrix) if len(names) == len(order) else matrix
    )


def _draws(table: StoredTable, model: Model) -> DrawTable:
    names = [name for name in table_columns(table) if name.casefold() not in _COUNTERS]
    columns = dict(zip(names, _numbers(table, names), strict=True))
    centres = dict(zip(table.lines[0].split("\t"), table.centres, strict=False))
    return DrawTable({name: _recentred(model, name, each, centres) for name, each in columns.items()})


def _recentred(model: Model, name: str, draws: Array, centres: dict[str, float]) -> Array:
    """Shift or scale a fit's draws when their estimate is edited, as draws from a covariance matrix would."""

    def ratio(of: str) -> float:
        return estimate_of(model, of) / centres[of] if centres.get(of) else 1.0

    if name not in centres:
        return draws
    if ":" in name:
        return draws * math.sqrt(math.prod(map(ratio, name.split(":"))))
    view, change = describe_parameters(model).get(name), estimate_of(model, name) - centres[name]
    is_positive = view is None or (view.scale is Scale.LINEAR and draws.min() >= 0 and ratio(name) > 0)
    moved = draws * ratio(name) if is_positive else draws + change
    return moved.clip(model.parameters[name].lower, model.parameters[name].upper) if view else moved
