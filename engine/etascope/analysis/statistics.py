"""Summaries of one value for each subject."""

from dataclasses import dataclass

import numpy as np

from etascope.arrays import Array

CONFIDENCE = 95
CONFIDENCE_LIMITS = (50 - CONFIDENCE / 2, 50 + CONFIDENCE / 2)
_MOST_KERNELS = 4000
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


def summarise(values: Array, beyond: Array | None = None) -> Summary:
    """Those in `beyond` have no value because it is above all others. Percentiles among them are NaN."""
    known = values[np.isfinite(values)]
    points = tuple(np.percentile(known, _PERCENTILES).tolist()) if len(known) else (np.nan,) * 5
    logs = np.log(known) if len(known) and known.min() > 0 else np.array([np.nan])
    if beyond is not None and (count := np.count_nonzero(beyond & ~np.isfinite(values))) and len(known):
        places = np.array(_PERCENTILES) / 100 * (len(known) + count - 1)
        points = tuple(np.interp(places, np.arange(len(known)), np.sort(known), right=np.nan).tolist())
        logs = np.array([np.nan])
    spread = logs.var(ddof=1) if len(logs) > 1 else np.nan
    spread = 0.0 if spread < 1e-16 else spread  # Rounding, among identical subjects.
    return Summary(
        len(values),
        len(values) - len(known),
        points,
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
    """Percentages of all subjects, which sum to 100. `unsolved` holds those who have no value."""

    count: int
    below: float
    within: float
    above: float
    unsolved: float

    @property
    def error(self) -> float:
        """The Monte Carlo standard error of `within`."""
        return float(np.sqrt(self.within * (100 - self.within) / self.count)) if self.count else np.nan


def verdicts(values: Array, low: float, high: float) -> Array:
    """-1 below, 0 within, 1 above, and NaN without a value. The limits count as within."""
    slack = 1e-9 * np.abs(values)
    return np.where(np.isnan(values), np.nan, (values - slack > high) * 1.0 - (values + slack < low))


def combined(each: list[Array]) -> Array:
    """Within only where every target is met. Above any limit counts as above."""
    worst = np.max(each, axis=0)
    return np.asarray(np.where(worst == 0, np.min(each, axis=0), worst))


def shares(verdict: Array) -> Shares:
    parts = (verdict < 0, verdict == 0, verdict > 0, np.isnan(verdict))
    return Shares(len(verdict), *(100 * float(part.mean()) if len(verdict) else np.nan for part in parts))


@dataclass(frozen=True, eq=False)
class Spread:
    """A histogram, with a curve over it."""

    title: str
    edges: Array
    densities: Array  # Strata by bins. Each integrates to 1.
    curve: tuple[Array, Array]
    marks: tuple[float, float, float]  # Percentiles 2.5, 50 and 97.5.
    sd: float | None  # Of the normal distribution that a random effect is drawn from.


def _density(x: Array, centres: Array, sd: float) -> Array:
    """The mean of normal densities around the centres."""
    if not sd or not len(centres):
        return np.zeros_like(x)
    return np.asarray(
        np.exp(-0.5 * ((x[:, None] - centres) / sd) ** 2).mean(axis=1) / (sd * np.sqrt(2 * np.pi))
    )


def spread(title: str, values: Array, stratum: Array, strata: int, sd: float | None = None) -> Spread:
    """With `sd`, the curve is the theoretical one, and the bins widen with it, so that a drag does not
    shuffle them. Otherwise the curve is a kernel density."""
    known = np.isfinite(values)
    values, stratum = values[known], stratum[known]
    low, first, median, last, high = (
        np.percentile(values, [0.2, 2.5, 50, 97.5, 99.8]) if len(values) else np.zeros(5)
    )
    if sd is not None:
        low, high = -4.5 * sd, 4.5 * sd
    if not high - low > 1e-12 * abs(high):
        low, high = median - (abs(median) or 1) / 100, median + (abs(median) or 1) / 100
    edges = np.linspace(low, high, 19 if len(values) < 300 else 37)
    groups = (values[stratum == index] for index in range(strata))
    fractions = np.array([np.histogram(each, edges)[0] / max(len(each), 1) for each in groups])
    densities = fractions / (edges[1] - edges[0])
    x = np.linspace(low, high, 121)
    if sd is not None:
        y = _density(x, np.zeros(1), sd)
    else:
        centres = values[:_MOST_KERNELS]
        y = _density(x, centres, 0.23 * (last - first) * max(len(centres), 1) ** -0.2)  # Silverman's rule.
    return Spread(title, edges, densities, (x, y), (first, median, last), sd)
