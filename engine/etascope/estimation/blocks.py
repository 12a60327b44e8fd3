"""The coordinates of one block of random effects.

There is one for each SD, and an angle for each entry of the correlations' Cholesky factor. What is held has
none: its entry of the factor follows from the others.
"""

import math
from collections.abc import Mapping

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import ModelError
from etascope.language.model import EffectBlock, covariance_names


def _lower_root(correlations: Array) -> Array:
    """Cholesky's factor, of a singular matrix too."""
    values, vectors = np.linalg.eigh(correlations)
    root = np.linalg.qr((vectors * np.sqrt(values.clip(min=0))).T).R.T
    signed: Array = root * np.where(np.diag(root) < 0, -1, 1)
    return signed


def _quotient(top: Array | float, bottom: Array) -> Array:
    """Zero over anything is zero, so a covariance held at 0 lets a variance go to 0."""
    return np.where(top == 0, 0.0, top / bottom)


def _held_entries(block: EffectBlock) -> Array:
    """What fixed() encloses; and, as in nlmixr2, the zeros that cut the block into independent ones."""
    held = np.array([[block.is_held(first, second) for second in block.names] for first in block.names])
    if "chol" in block.forms and held.any() and not held.all():
        raise ModelError(
            "In a chol() block, fixed() must enclose all the values or none.", block.statements[0]
        )
    varies = np.array(block.variances) > 0
    linked = np.linalg.matrix_power(np.array(block.correlations) != 0, len(held))
    held |= ~linked | ~(varies[:, None] | varies)
    for name, has_variance, row in zip(block.names, varies, held, strict=True):
        if not has_variance and not row.all():
            raise ModelError(
                f"{name} starts with no variance, inside a block. Give it one.", block.statements[0]
            )
    return held


class BlockAxes:
    """`names` are the variances and covariances that are estimated, and `x` has a column for each."""

    def __init__(self, block: EffectBlock, units: Mapping[str, float], *, is_used: bool) -> None:
        """`units` says where each SD's coordinate turns from linear to logarithmic."""
        self.block, self._units, size = block, units, len(block.names)
        self.cells = {name: (row, row) for row, name in enumerate(block.names)}
        self.cells |= zip(
            covariance_names(block.names), zip(*np.tril_indices(size, -1), strict=True), strict=True
        )
        held = _held_entries(block) if is_used else np.ones((size, size), dtype=bool)
        self.names = [name for name, cell in self.cells.items() if not held[cell]]
        self._place = {self.cells[name]: index for index, name in enumerate(self.names)}
        self._sds, self._correlations = np.sqrt(block.variances), np.array(block.correlations)

    def factor(self, x: Array) -> Array:
        """For each point: L, where the covariance is L L'. It is NaN where the held entries cannot be met."""
        size = len(self._sds)
        if not self.names:
            return np.broadcast_to(self._sds[:, None] * _lower_root(self._correlations), (len(x), size, size))
        sds, root = np.tile(self._sds, (len(x), 1)), np.zeros((len(x), size, size))
        with np.errstate(all="ignore"):
            for row, name in enumerate(self.block.names):
                if (row, row) in self._place:
                    sds[:, row] = self._units[name] * np.sinh(x[:, self._place[row, row]])
                left = np.ones(len(x))
                for column in range(row):
                    if (row, column) in self._place:
                        angle = x[:, self._place[row, column]]
                        root[:, row, column], left = left * np.cos(angle), left * np.sin(angle)
                    else:
                        missing = self._held_correlation(row, column, sds) - (
                            root[:, row] * root[:, column]
                        ).sum(axis=1)
                        root[:, row, column] = entry = _quotient(missing, root[:, column, column])
                        left = np.copysign(np.sqrt(left**2 - entry**2), left)
                root[:, row, row] = left
            return np.asarray(sds[:, :, None] * root)

    def _held_correlation(self, row: int, column: int, sds: Array) -> Array:
        """fixed() holds what it encloses: a correlation in cor(), and otherwise a covariance."""
        written, spread = self._correlations[row, column], sds[:, row] * sds[:, column]
        if "cor" in self.block.forms:
            return np.asarray(np.where(spread < 0, -written, written))
        return _quotient(written * self._sds[row] * self._sds[column], spread)

    def values(self, x: Array) -> dict[str, Array]:
        """Every variance and covariance, held or not."""
        factor = self.factor(x)
        with np.errstate(all="ignore"):
            matrix = factor @ factor.mT
        return {name: matrix[:, row, column] for name, (row, column) in self.cells.items()}

    def moving(self) -> list[str]:
        """The covariances that are not estimated, but follow the variances: their correlation is held."""
        if "cor" not in self.block.forms or not self.names:
            return []
        return [
            name
            for name, cell in self.cells.items()
            if cell not in self._place and cell[0] != cell[1] and self._correlations[cell]
        ]

    def point(self, values: Mapping[str, float]) -> list[float]:
        """The coordinates of the estimated values."""
        if not self.names:
            return []
        sds = np.array(
            [
                math.sqrt(values[name]) if name in self.names else sd
                for name, sd in zip(self.block.names, self._sds, strict=True)
            ]
        )
        correlations = np.eye(len(sds))
        for name, (row, column) in self.cells.items():
            if row != column and (spread := sds[row] * sds[column]) > 0:
                is_free = name in self.names
                correlations[row, column] = correlations[column, row] = (
                    values[name] / spread if is_free else self._held_correlation(row, column, sds[None])[0]
                )
        root = _lower_root(correlations)
        return [
            math.asinh(sds[row] / self._units[name])
            if row == column
            else math.atan2(np.linalg.norm(root[row, column + 1 :]), root[row, column])
            for name in self.names
            for row, column in [self.cells[name]]
        ]

    def idle(self, x: Array) -> Array:
        """The angles that change nothing, because a variance is zero or an earlier angle is on its bound."""
        idle = np.zeros(len(x), dtype=bool)
        is_zero = {row for (row, column), place in self._place.items() if row == column and x[place] == 0}
        spent = set(is_zero)
        for (row, column), place in self._place.items():
            if row != column:
                idle[place] = row in spent or column in is_zero
                if not 0 < x[place] < math.pi:
                    spent.add(row)
        return idle
