"""The objective function, minus twice the log-likelihood, as the search sees it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from etascope.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Point:
    """The objective at one set of population values."""

    x: Array  # The values, in the coordinates of a `ParameterSpace`.
    value: float  # Minus twice the log-likelihood. Infinite where the model has none.
    modes: Array  # Subjects by standardised effects, the most probable given the data.
    curvature: Array | None = None  # The Hessian of each subject's effects at their mode.


@dataclass(frozen=True, eq=False)
class Slope:
    """The derivatives of the objective at a point."""

    gradient: Array
    curvature: Array  # A rough Hessian, good enough for a first step.
    drift: Array | None = None  # How the modes move: subjects by effects by coordinates.


class Objective(Protocol):
    def at(self, x: Array, near: Point | None = None, slope: Slope | None = None) -> list[Point]:
        """The points for the rows of `x`. The search for the modes may start from those of a `near` point."""

    def slope(self, point: Point, steps: Array) -> Slope:
        """By central differences with these steps. A coordinate whose step is zero is skipped."""


def slope_from_values(objective: Objective, point: Point, steps: Array) -> Slope:
    """For an objective whose values need no inner search, and so are smooth and cheap."""
    free = np.flatnonzero(steps)
    ahead, behind = (
        np.array([each.value for each in objective.at(point.x + side * np.diag(steps)[free])])
        for side in (1, -1)
    )
    gradient, bends = np.zeros((2, len(steps)))
    with np.errstate(all="ignore"):
        gradient[free] = (ahead - behind) / (2 * steps[free])
        bends[free] = (ahead + behind - 2 * point.value) / steps[free] ** 2
    return Slope(gradient, np.diag(np.abs(bends) + np.abs(gradient)))


def positive_definite(matrices: Array, least: float) -> Array:
    """Symmetric matrices with each eigenvalue replaced by its absolute value, and at least `least`."""
    values, vectors = np.linalg.eigh(matrices)
    result: Array = (vectors * np.maximum(np.abs(values), least)[..., None, :]) @ vectors.mT
    return result


def outer_sums(rows: Array, firsts: Array) -> Array:
    """The sum of each row's outer product with itself, over the groups of rows that start at `firsts`."""
    size = rows.shape[1]
    sums = np.empty((len(firsts), size, size))
    for column in range(size):
        sums[:, column] = np.add.reduceat(rows * rows[:, column, None], firsts)
    return sums
