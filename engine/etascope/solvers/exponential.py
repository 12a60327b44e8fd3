"""exp(A dt) and its integral for every lane, by a Taylor series and repeated squaring.

Unlike an eigen-decomposition, this is as accurate at equal rates as anywhere else.
"""

import numpy as np

from etascope.arrays import Array
from etascope.solvers.matrices import add_to_diagonal, product

_DEGREE = 12
_REACH = 0.5  # The series' error at this norm is 2e-14.
# Each squaring of exp(A dt) doubles its rounding error, so earlier ones work on exp(A dt) - I. The last ones
# must not: that form cannot hold the small values of a long washout.
_PLAIN_SQUARINGS = 12


class Exponential:
    def __init__(self, matrix: Array) -> None:
        self._norm = np.maximum(np.abs(matrix).sum(axis=0).max(axis=0), 1e-300)
        unit = matrix / self._norm
        self._powers = [unit]
        for _ in range(_DEGREE - 1):
            self._powers.append(product(self._powers[-1], unit))

    def __call__(self, dt: Array, *, integral: bool) -> tuple[Array, Array | None]:
        """`dt` is steps by lanes. The results are rows by columns by steps by lanes."""
        reach = dt * self._norm
        squarings = np.frexp(np.nan_to_num(reach / _REACH, posinf=0))[1].clip(min=0)
        # Most lanes take the same number, and so need no sorting out. The hard ones take more.
        common = min(squarings.max(), int(squarings.mean()) + 3)
        squarings = np.maximum(squarings, common)
        reach = np.ldexp(reach, -squarings)
        size = len(self._powers[0])
        parts = [self._series(reach, 0).reshape(size, size, -1)]
        if integral:
            area = add_to_diagonal(self._series(reach, 1).reshape(size, size, -1), 1)
            parts.append(area * np.ldexp(dt, -squarings).ravel())
        for remaining in range(squarings.max(), _PLAIN_SQUARINGS, -1):
            parts = _doubled(parts, squarings, remaining, less_identity=True)
        add_to_diagonal(parts[0], 1)
        for remaining in range(min(squarings.max(), _PLAIN_SQUARINGS), 0, -1):
            parts = _doubled(parts, squarings, remaining, less_identity=False)
        shape = (size, size, *reach.shape)
        return parts[0].reshape(shape), parts[1].reshape(shape) if integral else None

    def _series(self, reach: Array, shift: int) -> Array:
        """The sum over k from 1 of (A dt)^k / (k + shift)!."""
        total = self._powers[-1][:, :, None] * (reach / (_DEGREE + shift))
        for order in range(_DEGREE - 1, 0, -1):
            total += self._powers[order - 1][:, :, None]
            total *= reach / (order + shift)
        result: Array = total
        return result


def _doubled(parts: list[Array], squarings: Array, remaining: int, *, less_identity: bool) -> list[Array]:
    everyone = squarings.min() >= remaining
    lanes = np.flatnonzero(squarings >= remaining)
    old = parts if everyone else [part.take(lanes, axis=-1) for part in parts]
    new = [product(old[0], part) for part in old]
    for index, part in enumerate(old):
        if less_identity:
            new[index] += 2 * part
        elif index:
            new[index] += part
    if everyone:
        return new
    for part, changed in zip(parts, new, strict=True):
        part[..., lanes] = changed
    return parts
