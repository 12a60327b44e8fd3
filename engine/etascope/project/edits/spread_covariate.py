"""Letting a fixed covariate vary, so that subjects can be split by it or plotted against it."""

import math
from collections.abc import Sequence
from contextlib import suppress

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, is_number, parse_number
from etascope.language.model import Model
from etascope.population.defaults import covariate_defaults
from etascope.project.document import CovariateRow, Project
from etascope.project.edits.covariates import set_distribution, with_rows
from etascope.project.reading.categories import category_cells
from etascope.project.reading.covariate_units import is_in_table, row_named, units_of
from etascope.project.reading.cuts import parse_cuts
from etascope.project.reading.population_rows import (
    CATEGORICAL,
    FIXED,
    UNIFORM,
    distribution_of,
    possible_distributions,
)


def _fixed_row(project: Project, model: Model, name: str) -> CovariateRow | None:
    if not name or is_in_table(project, name):
        return None
    if row := row_named(project, name):
        return row if distribution_of(row) == FIXED else None
    if (default := covariate_defaults(model).get(name)) is None:
        return None
    return CovariateRow(name=name, value=default if isinstance(default, str) else format_number(default))


def _ends(value: float, cuts: Sequence[float], valid: tuple[float, float]) -> tuple[float, float]:
    """Beyond the outer cuts, so that the first range and the last have subjects too."""
    if cuts:
        width = (cuts[-1] - cuts[0]) / (len(cuts) - 1) if len(cuts) > 1 else abs(cuts[0]) / 2 or 1
        low, high = max(cuts[0] - width, cuts[0] / 2 if cuts[0] > 0 else -math.inf), cuts[-1] + width
    elif math.isfinite(valid[1] - valid[0]):
        return valid
    else:
        low, high = value - abs(value) / 2, value + abs(value) / 2
    return max(low, valid[0]), min(high, valid[1])


def spread_row(project: Project, model: Model, name: str) -> CovariateRow | None:
    """The row by which a fixed covariate would vary. None if it is not fixed, or nothing says how."""
    if not (row := _fixed_row(project, model, name)):
        return None
    units, valid = units_of(project, model, name), model.ranges.get(name, (-math.inf, math.inf))
    is_switch = (
        row.value.strip() in ("0", "1") and not units.simulated and model.ranges.get(name) in (None, (0, 1))
    )
    is_compared = name in model.covariates and model.covariates[name].categories
    if (
        is_switch
        or is_compared
        or not is_number(row.value)
        or UNIFORM not in possible_distributions(row, model)
    ):
        alone = project.having(("population", "covariates"), (row,))
        (spread,) = set_distribution(alone, model, 0, CATEGORICAL).population.covariates
        return spread if len(category_cells(spread.value)) > 1 else None
    with suppress(EtascopeError):  # Wrong cuts and units are marked where they were typed.
        cuts = (
            sorted({*parse_cuts(project.view.cuts)})
            if project.view.split == name and project.view.cuts.strip()
            else []
        )
        factor = units.factor(name)
        low, high = _ends(parse_number(row.value) * factor, cuts, valid)
        if low < high:
            ends = {"low": format_number(low / factor, 6), "high": format_number(high / factor, 6)}
            return CovariateRow(name=row.name, distribution=UNIFORM, unit=row.unit, **ends)
    return None


def spread_words(row: CovariateRow) -> str:
    if row.distribution == UNIFORM:
        return f"Spread {row.name} from {row.low} to {row.high} {row.unit}".strip()
    return f"Spread {row.name} over its {len(category_cells(row.value))} categories"


def spread_covariate(project: Project, model: Model, name: str) -> Project:
    row = spread_row(project, model, name)
    return with_rows(project, [row]) if row else project
