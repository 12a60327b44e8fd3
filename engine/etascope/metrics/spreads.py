"""How a value is distributed in each stratum: a histogram, a smooth curve and percentiles."""

from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array

_MOST_KERNELS = 4000


@dataclass(frozen=True, eq=False)
class Spread:
    """`densities`, `curves` and `marks` have a row for each stratum."""

    title: str
    edges: Array
    densities: Array  # By bin. Each row integrates to 1.
    grid: Array  # Where the curves are evaluated.
    curves: Array
    marks: Array  # Percentiles 2.5, 50 and 97.5. NaN in a stratum without values.
    sd: float | None  # Of the normal distribution that a random effect is drawn from.


def _density(x: Array, centres: Array, sd: float) -> Array:
    """The mean of normal densities around the centres."""
    if not sd or not len(centres):
        return np.zeros_like(x)
    return np.asarray(
        np.exp(-0.5 * ((x[:, None] - centres) / sd) ** 2).mean(axis=1) / (sd * np.sqrt(2 * np.pi))
    )


def _smoothed(x: Array, values: Array, range_95: float) -> Array:
    """A kernel density, with Silverman's bandwidth."""
    centres = values[:_MOST_KERNELS]
    return _density(x, centres, 0.23 * range_95 * max(len(centres), 1) ** -0.2)


def spread(title: str, values: Array, stratum: Array, strata: int, sd: float | None = None) -> Spread:
    """With `sd`, the curves are the theoretical one, and the bins widen with it, so that a drag does not
    shuffle them. Otherwise the bins cover every stratum, however few its subjects."""
    known = np.isfinite(values)
    groups = [values[known & (stratum == index)] for index in range(strata)]
    percentiles = np.array(
        [np.percentile(each, [0.2, 2.5, 50, 97.5, 99.8]) if len(each) else [np.nan] * 5 for each in groups]
    )
    low, high = (np.nanmin(percentiles), np.nanmax(percentiles)) if any(map(len, groups)) else (0.0, 0.0)
    if sd:
        low, high = -4.5 * sd, 4.5 * sd
    if not high - low > 1e-12 * abs(high):
        low, high = low - (abs(low) or 1) / 100, low + (abs(low) or 1) / 100
    edges = np.linspace(low, high, 19 if np.count_nonzero(known) < 300 else 37)
    fractions = np.array([np.histogram(each, edges)[0] / max(len(each), 1) for each in groups])
    grid, marks = np.linspace(low, high, 121), percentiles[:, 1:4]
    curves = [
        _smoothed(grid, each, last - first) if sd is None else _density(grid, np.zeros(1), sd)
        for each, (first, _, last) in zip(groups, marks, strict=True)
    ]
    return Spread(title, edges, fractions / (edges[1] - edges[0]), grid, np.array(curves), marks, sd)
