"""Distributions of covariates. Each has a quantile function, which turns uniform draws into values.

Limits truncate a distribution, as drawing again would.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.expressions.operations import OPERATIONS
from etascope.language.meaning.parameters import variance_from_cv


@dataclass(frozen=True)
class Fixed:
    value: float | str

    def quantile(self, share: Array) -> Array:
        return np.array([self.value], dtype=object if isinstance(self.value, str) else float)


@dataclass(frozen=True)
class Normal:
    mean: float
    sd: float
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if self.sd < 0:
            raise EtascopeError("A spread cannot be negative.")
        if not self.low < self.high:
            raise EtascopeError("The lower limit must be below the upper one.")
        if max(self.low - self.mean, self.mean - self.high) > 6 * self.sd:
            raise EtascopeError("The limits leave out practically the whole distribution.")

    def quantile(self, share: Array) -> Array:
        if not self.sd:
            return np.array([self.mean])
        first, last = (OPERATIONS["pnorm"]((limit - self.mean) / self.sd) for limit in (self.low, self.high))
        return np.asarray(self.mean + self.sd * OPERATIONS["qnorm"](first + share * (last - first)))


@dataclass(frozen=True)
class LogNormal:
    of_logarithm: Normal

    @classmethod
    def from_median(
        cls, median: float, cv_percent: float, low: float = 0, high: float = math.inf
    ) -> "LogNormal":
        if median <= 0 or high <= 0:
            raise EtascopeError("A log-normal covariate lies above 0.")
        sd = math.copysign(math.sqrt(variance_from_cv(cv_percent)), cv_percent)
        return cls(Normal(math.log(median), sd, math.log(low) if low > 0 else -math.inf, math.log(high)))

    @classmethod
    def from_mean(cls, mean: float, sd: float, low: float = 0, high: float = math.inf) -> "LogNormal":
        """The mean and the SD are those before any truncation."""
        cv = sd / mean if mean > 0 else 0
        return cls.from_median(mean / math.hypot(1, cv), 100 * cv, low, high)

    def quantile(self, share: Array) -> Array:
        return np.exp(self.of_logarithm.quantile(share))


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float

    def __post_init__(self) -> None:
        if not -math.inf < self.low < self.high < math.inf:
            raise EtascopeError("A uniform covariate needs a lower limit, and an upper one above it.")

    def quantile(self, share: Array) -> Array:
        return self.low + (self.high - self.low) * share


@dataclass(frozen=True)
class Categorical:
    """Shares are scaled to sum to one."""

    shares: Mapping[str, float]

    def __post_init__(self) -> None:
        if min(self.shares.values(), default=0) < 0 or not sum(self.shares.values()) > 0:
            raise EtascopeError("Shares cannot be negative, and one must be above 0.")

    @property
    def commonest(self) -> str:
        return max(self.shares, key=self.shares.__getitem__)

    def quantile(self, share: Array) -> Array:
        edges = np.cumsum(list(self.shares.values()))
        return np.array(list(self.shares), dtype=object)[
            np.searchsorted(edges[:-1] / edges[-1], share, side="right")
        ]


@dataclass(frozen=True)
class Groups:
    """Subjects are dealt in turn to groups 1 to `count`, such as sites."""

    count: int
