"""Summaries of one value for each subject."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from etascope.core.arrays import Array

CONFIDENCE = 95
CONFIDENCE_LIMITS = (50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2)
_Z = NormalDist().inv_cdf(CONFIDENCE_LIMITS[1] / 100)
_PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True)
class Summary:
    count: int
    missing: int  # Subjects without a value.
    percentiles: tuple[float, ...]
    geometric_mean: float  # NaN unless all values are above zero.
    geometric_cv: float  # In percent.

    @property
    def median(self) -> float:
        return self.percentiles[2]


def summarise(values: Array) -> Summary:
    """An infinite value ranks above all others. Percentiles that fall among such values are NaN."""
    known, beyond = np.sort(values[np.isfinite(values)]), np.count_nonzero(values == np.inf)
    places = np.array(_PERCENTILES) / 100 * (len(known) + beyond - 1)
    points = np.interp(places, np.arange(len(known)), known, right=np.nan) if len(known) else np.nan * places
    logs = np.log(known) if len(known) and known[0] > 0 and not beyond else np.array([np.nan])
    spread = logs.var(ddof=1) if len(logs) > 1 else np.nan
    spread = 0.0 if spread < 1e-9 else spread  # The solver's error, among identical subjects.
    return Summary(
        len(values),
        len(values) - len(known),
        tuple(points.tolist()),
        float(np.exp(logs.mean())),
        float(100 * np.sqrt(np.expm1(min(spread, 700)))),
    )


def geometric_ratio(values: Array, reference: Array) -> float:
    """The geometric mean of each subject's own ratio."""
    both = np.isfinite(values) & np.isfinite(reference)
    if not both.any() or min(values[both].min(), reference[both].min()) <= 0:
        return np.nan
    return float(np.exp(np.log(values[both] / reference[both]).mean()))


@dataclass(frozen=True)
class Shares:
    """Percentages of all subjects. `unsolved` holds those who have no value."""

    count: int
    below: float
    within: float
    above: float
    unsolved: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Monte Carlo interval of `within`, by Wilson's method, which holds at none and at all."""
        if not self.count:
            return np.nan, np.nan
        share, weight = self.within / 100, _Z**2 / self.count
        centre, half = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
        low, high = (float(np.clip(100 * (centre + side * half) / (1 + weight), 0, 100)) for side in (-1, 1))
        return low, high


def verdicts(values: Array, low: float, high: float) -> Array:
    """-1 below, 0 within, 1 above, and NaN without a value. The limits count as within."""
    slack = 1e-9 * np.abs(np.nan_to_num(values, posinf=0, neginf=0))
    return np.where(np.isnan(values), np.nan, (values - slack > high) * 1.0 - (values + slack < low))


def combined(each: list[Array]) -> Array:
    """Within only where every target is met. With several, a subject who misses one is on no one side."""
    return each[0] if len(each) == 1 else np.asarray(2 * np.max(np.abs(each), axis=0))


def shares(verdict: Array) -> Shares:
    parts = (verdict == -1, verdict == 0, verdict == 1, np.isnan(verdict))
    return Shares(len(verdict), *(100 * float(part.mean()) if len(verdict) else np.nan for part in parts))
