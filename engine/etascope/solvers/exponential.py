"""exp(A dt) and its integral for every lane, by a Taylor series and repeated squaring.

Unlike an eigen-decomposition, this is as accurate at equal rates as anywhere else.
"""

import numpy as np

from etascope.core.arrays import Array
from etascope.solvers.matrices import add_to_diagonal, product

_DEGREE = 12
_REACH = 0.5  # The series' error at this norm is 2e-14.
# Each squaring of exp(A dt) doubles its rounding error, so earlier ones work on exp(A dt) - I. The last ones
# must not: that form cannot hold the small values of a long washout.
_PLAIN_SQUARINGS = 12
_ALIKE = 8  # If the norms are within this factor, all lanes use the largest and share the series' weights.


class Exponential:
    def __init__(self, matrix: Array) -> None:
        self._norm = np.maximum(np.abs(matrix).sum(axis=0).max(axis=0), 1e-300)
        if self._norm.max() <= _ALIKE * self._norm.mean() < np.inf:
            self._norm = self._norm.max(keepdims=True)
        self._powers = np.empty((_DEGREE, *matrix.shape))
        np.divide(matrix, self._norm, out=self._powers[0])
        for order in range(1, _DEGREE):
            product(self._powers[order - 1], self._powers[0], out=self._powers[order])

    def __call__(self, dt: Array, *, integral: bool) -> tuple[Array, Array | None]:
        """`dt` is steps by lanes. The results are rows by columns by steps by lanes."""
        _, size, _, lanes = self._powers.shape
        reach = dt * self._norm
        if reach.size > 1:
            reach = np.broadcast_to(reach, (len(reach), max(lanes, reach.shape[1])))
        squarings = np.maximum(np.frexp(np.where(reach < np.inf, reach / _REACH, 0))[1], 0)
        # Give most lanes the same number of squarings, so that only the few that need more are picked out.
        most = int(squarings.max())
        squarings = np.maximum(squarings, min(most, int(squarings.mean()) + 3))
        reach = np.ldexp(reach, -squarings)
        parts = [self._series(reach, 0).reshape(size, size, -1)]
        if integral:
            area = add_to_diagonal(self._series(reach, 1).reshape(size, size, -1), 1)
            parts.append(area * np.ldexp(dt, -squarings).ravel())
        for remaining in range(most, _PLAIN_SQUARINGS, -1):
            parts = _doubled(parts, squarings, remaining, less_identity=True)
        add_to_diagonal(parts[0], 1)
        for remaining in range(min(most, _PLAIN_SQUARINGS), 0, -1):
            parts = _doubled(parts, squarings, remaining, less_identity=False)
        shape = (size, size, len(reach), -1)
        return parts[0].reshape(shape), parts[1].reshape(shape) if integral else None

    def _series(self, reach: Array, shift: int) -> Array:
        """The sum over k from 1 of (A dt)^k / (k + shift)!."""
        if reach.size == 1:
            weights = np.cumprod(reach.item() / (np.arange(1, _DEGREE + 1) + shift))
            return np.asarray(np.einsum("k,kijl->ijl", weights, self._powers))
        total = self._powers[-1][:, :, None] * (reach / (_DEGREE + shift))
        for order in range(_DEGREE - 1, 0, -1):
            total += self._powers[order - 1][:, :, None]
            total *= reach / (order + shift)
        result: Array = total
        return result


def _doubled(parts: list[Array], squarings: Array, remaining: int, *, less_identity: bool) -> list[Array]:
    everyone = squarings.min() >= remaining
    lanes = np.empty(0, dtype=np.intp) if everyone else np.flatnonzero(squarings >= remaining)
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
