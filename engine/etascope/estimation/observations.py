"""The observations that a fit uses, and how likely each is under its output's error line."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError, ModelError, TableError
from etascope.dosing.events import ITEMS, Events, Evid
from etascope.dosing.measured import measured
from etascope.language.model import Family, Model
from etascope.population.columns import Column, numeric

GAUSSIAN = (Family.NORMAL, Family.LOG_NORMAL)
LOG_TWO_PI = math.log(2 * math.pi)


@dataclass(frozen=True, eq=False)
class Observations:
    """`index` arguments choose among these, and may repeat. Other arrays have them along the last axis."""

    families: Sequence[Family]  # By output.
    rows: Array
    output: Array
    values: Array  # The limit, where the value is censored.
    censored: Array  # 1 where the value is only known to be below the limit, -1 above, and otherwise 0.
    limits: Array  # The lower limit of quantification, or NaN.

    def without(self, left_out: Array) -> "Observations":
        arrays = (self.rows, self.output, self.values, self.censored, self.limits)
        return Observations(self.families, *(each[~left_out] for each in arrays))

    def of_family(self, *families: Family) -> Array:
        return np.asarray(np.array([each in families for each in self.families])[self.output])

    @property
    def is_gaussian(self) -> Array:
        """Those for which NONMEM's objective leaves out log 2 pi."""
        return np.asarray(self.of_family(*GAUSSIAN) & (self.censored == 0))

    def on_error_scale(self, index: Array, values: Array) -> Array:
        """The logarithm where the error is log-normal."""
        if Family.LOG_NORMAL not in self.families:
            return values
        with np.errstate(all="ignore"):
            return np.where(self.of_family(Family.LOG_NORMAL)[index], np.log(values), values)

    def log_likelihood(self, index: Array, prediction: Array, arguments: Sequence[Array]) -> Array:
        """NaN where an argument is impossible."""
        result = np.empty(prediction.shape)
        for family in set(self.families):
            here = self.of_family(family)[index] if len(set(self.families)) > 1 else slice(None)
            y, side = self.values[index[here]], self.censored[index[here]]
            with np.errstate(all="ignore"):
                result[..., here] = _log_density(
                    family, y, side, prediction[..., here], *(each[..., here] for each in arguments)
                )
        return result

    def digest(self, events: Events) -> str:
        """Equal where two fits' likelihoods are of the same data."""
        parts = (events.owner[self.rows], events["TIME"][self.rows], self.output, self.values, self.censored)
        return hashlib.blake2b(np.array(parts, dtype=float).tobytes(), digest_size=8).hexdigest()


def _log_density(
    family: Family, y: Array, side: Array, mean: Array, first: Array, second: Array | None = None
) -> Array:
    if family is Family.LIKELIHOOD:
        return first
    if family in GAUSSIAN:
        in_logs = family is Family.LOG_NORMAL
        score = (np.log(y / mean) if in_logs else y - mean) / first
        density: Array = -0.5 * (score**2 + LOG_TWO_PI) - np.log(first * y if in_logs else first)
        if side.any():
            density[..., side != 0] = special.log_ndtr((side * score)[..., side != 0])
        return density
    assert second is not None
    match family:
        case Family.BETA:
            legal = (first > 0) & (second > 0)
            density = (first - 1) * np.log(y) + (second - 1) * np.log1p(-y) - special.betaln(first, second)
        case Family.POISSON:
            legal = (first >= 0) & (second >= 0) & (second <= 1)
            density = np.log1p(-second) + special.xlogy(y, first) - first - special.gammaln(y + 1)
            density = np.where(y == 0, np.logaddexp(np.log(second), density), density)
        case Family.BINOMIAL:
            legal = (y <= first) & (second >= 0) & (second <= 1)
            ways = -np.log1p(first) - special.betaln(first - y + 1, y + 1)
            density = ways + special.xlogy(y, second) + special.xlog1py(first - y, -second)
        case _:  # Weibull.
            legal, hazard = (first > 0) & (second > 0), (y / second) ** first
            density = np.log(first / y) + first * np.log(y / second) - hazard
            density = np.where(side == 0, density, np.where(side < 0, -hazard, np.log(-np.expm1(-hazard))))
    return np.where(legal, density, np.nan)


def _numbers(events: Events, name: str) -> Array:
    """A column that may be absent or have empty cells."""
    heading = events.find(name)
    if heading is None:
        return np.full(len(events), np.nan)
    cells = events[heading]
    if cells.dtype != object:
        return cells
    filled = Column(np.where(cells == "", "0", cells)[:, None], np.arange(len(cells)))
    return np.where(cells == "", np.nan, numeric(heading, filled, events).values[:, 0])


def _censoring(events: Events, given: Array) -> tuple[Array, Array, Array]:
    """Each row's value, which side of it the truth lies on, and its lower limit."""
    data = measured(events)
    flags = _numbers(events, "CENS")
    used = events["MDV"] == 0
    events.refuse(used & ~np.isin(np.nan_to_num(flags), (-1, 0, 1)), "CENS must be 0, 1 or -1.")
    events.refuse(used & ~np.isin(np.nan_to_num(_numbers(events, "BLQ")), (0, 1)), "BLQ must be 0 or 1.")
    events.refuse(used & np.isfinite(_numbers(events, "LIMIT")), "a LIMIT (M2 or M4) cannot be fitted.")
    events.refuse(data.is_below & (flags == -1), "this value is marked as both above and below a limit.")
    stated = _numbers(events, "LLOQ")
    limits = np.where(np.isnan(stated), given, stated)
    # Beside CENS, DV is the limit, as in nlmixr2 and Monolix. Beside BLQ it may be anything.
    in_cell = (data.is_written_below & ~np.isnan(data.values)) | ((flags == 1) & np.isnan(limits))
    limits = np.where(in_cell, data.values, limits)
    below = data.is_below | ((data.values < limits) & (flags != -1))
    events.refuse(
        below & np.isnan(limits),
        "this value is below a limit of quantification that is not stated. Give the limit, "
        "or add a column LLOQ.",
    )
    return np.where(below, limits, data.values), np.select([below, flags == -1], [1, -1], 0), limits


def _with_implied_limits(values: Array, limits: Array, output: Array) -> Array:
    """Where only censored rows state a limit, a measured value had the highest of them that it reaches."""
    limits = limits.copy()
    for index in np.unique(output[~np.isnan(limits)]):
        known = np.unique(limits[(output == index) & ~np.isnan(limits)])
        missing = (output == index) & np.isnan(limits)
        limits[missing] = known[np.maximum(np.searchsorted(known, values[missing], side="right") - 1, 0)]
    return limits


def check_support(events: Events, data: Observations) -> None:
    """Refuse the values that an output's distribution cannot give."""
    output, values, side = np.full(len(events), -1), np.zeros(len(events)), np.zeros(len(events))
    output[data.rows], values[data.rows], side[data.rows] = data.output, data.values, data.censored
    for index, family in enumerate(data.families):
        _check_family(events, family, output == index, values, side)


def _check_family(events: Events, family: Family, here: Array, y: Array, side: Array) -> None:
    if family not in (*GAUSSIAN, Family.WEIBULL):
        events.refuse(here & (side != 0), f"a censored value cannot be fitted with a {family} distribution.")
    events.refuse(here & np.isinf(y), "DV is infinite.")
    if family in (Family.LOG_NORMAL, Family.WEIBULL):
        events.refuse(here & (y <= 0), f"DV must be above 0 for a {family} distribution.")
    elif family is Family.BETA:
        events.refuse(here & ((y <= 0) | (y >= 1)), "DV must lie strictly between 0 and 1 for dbeta().")
    elif family in (Family.POISSON, Family.BINOMIAL):
        events.refuse(
            here & ((y < 0) | (y != np.floor(y))), f"DV must be a count for a {family} distribution."
        )


def read_observations(model: Model, events: Events, output: Array, lloq: Mapping[str, float]) -> Observations:
    """`output` is that of each row, and `lloq` is by the output's name."""
    if "DV" not in events.columns:
        raise TableError(
            "The table has no DV column. Name the column of observations DV, with --column or in the import "
            f"preview. Its columns are {', '.join(events.columns)}."
        )
    if unknown := lloq.keys() - {each.name for each in model.outputs}:
        raise EtascopeError(f"{min(unknown)} is not an output, so it has no limit of quantification.")
    given = np.array([lloq.get(each.name, np.nan) for each in model.outputs])[output]
    if _ignores_flags(model):
        events = replace(events, columns={name: events[name] for name in ITEMS if name in events.columns})
    values, side, limits = _censoring(events, given)
    used = ~np.isnan(values)
    if not used.any():
        raise TableError("The table has no observation: no row has a DV with EVID 0 and MDV 0.")
    for each in model.outputs:
        if each.family is Family.NONE:
            cause = f"A fit needs a residual error. Add one, such as `{each.name} ~ add(add.sd)`."
            raise ModelError(cause, model.equations.statements[-1].span)
    return Observations(
        [each.family for each in model.outputs],
        np.flatnonzero(used),
        output[used],
        values[used],
        side[used],
        _with_implied_limits(values[used], limits[used], output[used]),
    )


def _ignores_flags(model: Model) -> bool:
    """In NONMEM only code censors a value. A column such as LLOQ does nothing by itself."""
    return model.metadata.get("estimation.censoring") == "none"


def counts(model: Model, events: Events, data: Observations, blanks: Array) -> list[str]:
    """Notes on what is used, left out and censored. `blanks` are the rows of zeros that are left out."""
    found = {}
    if len(model.outputs) > 1:
        for index, each in enumerate(model.outputs):
            found[f"Observations of {each.name}"] = np.sum(data.output == index)
    is_sample = events["EVID"] == Evid.OBSERVATION
    found |= {
        "Observation rows with MDV 1 are left out": np.sum(is_sample & (events["MDV"] == 1)),
        "Observation rows without a DV are left out": np.sum(events["MDV"] == 0)
        - len(data.rows)
        - len(blanks),
        "Subjects without an observation are left out": len(events.bounds)
        - 1
        - len(np.unique(events.owner[data.rows])),
        "Values below the limit of quantification count as censored (M3)": np.sum(data.censored > 0),
        "Values with CENS -1 count as above their DV": np.sum(data.censored < 0),
    }
    notes = [f"{what}: {count:,}." for what, count in found.items() if count]
    if len(blanks):
        notes.append(
            f"Samples of 0 before the first dose or after a washout are left out: {len(blanks):,} (the first "
            f"is {events.source} {events.lines[blanks].min()}). The model predicts no drug there, and its "
            "error would shrink to nothing to fit them."
        )
    flags = [name for name in ("LLOQ", "BLQ", "CENS", "LIMIT") if events.find(name)]
    if flags and _ignores_flags(model):
        notes.append(
            f"No value is censored by {' or '.join(flags)}, since the control stream has no code for that. "
            "For M3, give the fit a limit of quantification."
        )
    return notes
