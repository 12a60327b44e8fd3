"""An explicit Runge-Kutta method of order 5(4) with a free interpolant of order 4.

Tsitouras, Computers & Mathematics with Applications 2011;62:770.
"""

from collections.abc import Sequence

import numpy as np

from etascope.core.arrays import Array
from etascope.solvers.probe import probe_weights
from etascope.solvers.problem import OdeSystem

_NODES = (0.161, 0.327, 0.9, 0.9800255409045097, 1.0, 1.0)
# fmt: off
_STAGES = [np.array([1.0, *row]) for row in (
    (0.161,),
    (-0.008480655492356989, 0.335480655492357),
    (2.8971530571054935, -6.359448489975075, 4.3622954328695815),
    (5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525),
    (5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401, -0.028269050394068383),
    (0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
     2.324710524099774),
)]
_ERROR = np.array([
    -0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995, -0.1447110071732629,
    0.5823571654525552, -0.45808210592918697, 1 / 66,
])
# A row for each power of the share of the step; a column for y and for each stage.
_INTERPOLANT = np.array([
    [1, 0, 0, 0, 0, 0, 0, 0],
    [0, 1, 0, 0, 0, 0, 0, 0],
    [0, -2.763706197274826, 0.13169999999999998, 3.9302962368947516, -12.411077166933676,
     37.50931341651104, -27.896526289197286, 1.5],
    [0, 2.9132554618219126, -0.2234, -5.941033872131505, 30.33818863028232, -88.1789048947664,
     65.09189467479366, -4.0],
    [0, -1.0530884977290216, 0.1017, 2.490627285651253, -16.548102889244902, 47.37952196281928,
     -34.87065786149661, 2.5],
])
# fmt: on
_PROBE = 0.2
_CHECKS = (np.append(0, _ERROR), *probe_weights(_INTERPOLANT, _PROBE))
_DEFECT_WEIGHT = 0.5  # A defect builds up over only part of the step.


class Tsit5:
    def __init__(self, equations: OdeSystem, constants: Sequence[Array], slope: Array) -> None:
        self._equations, self._constants = equations, constants
        self.slope = slope
        self._end_slope = np.empty_like(slope)
        # y, then each stage's slope times the step: every combination of them is one call to BLAS.
        self._terms = np.empty((8, *slope.shape))
        self._flat = self._terms.reshape(8, -1)
        self._point, self._h = np.empty((2, *slope.shape))
        self._stages = [
            (weights, self._flat[:stage], self._terms[stage], node)
            for stage, weights, node in zip(range(2, 7), _STAGES, _NODES, strict=False)
        ]
        self._checks = np.empty((3, *slope.shape))

    def attempt(self, t: Array, y: Array, h: Array, memory: Array) -> tuple[Array, Array]:
        """The state after a step, and the size of its error."""
        terms, flat, constants, slope = self._terms, self._flat, self._constants, self._equations.slope
        timeless = self._equations.autonomous
        point, flat_point, step = self._point, self._point.reshape(-1), self._h
        terms[0], step[...] = y, h  # Arrays of one shape multiply twice as fast.
        np.multiply(self.slope, step, terms[1])
        for weights, earlier, term, node in self._stages:
            weights.dot(earlier, flat_point)
            slope(t if timeless else t + node * h, point, memory, constants, term)
            term *= step
        end = _STAGES[5].dot(flat[:7]).reshape(y.shape)
        slope(t if timeless else t + h, end, memory, constants, self._end_slope)
        np.multiply(self._end_slope, step, terms[7])
        for weights, check in zip(_CHECKS, self._checks.reshape(3, -1), strict=True):
            weights.dot(flat, check)
        error, inside, tangent = self._checks
        defect = np.empty_like(y)
        slope(t if timeless else t + _PROBE * h, inside, memory, constants, defect)
        defect *= step
        defect -= tangent
        defect *= _DEFECT_WEIGHT
        return end, np.maximum(np.abs(error, error), np.abs(defect, defect), out=defect)

    def interpolant(self, state: int, out: Array) -> None:
        """The last attempt as a polynomial in the share of the step: powers by lanes."""
        np.matmul(_INTERPOLANT, self._terms[:, state], out=out)

    def settle(self, rejected: Array, t: Array, y: Array, memory: Array) -> None:
        """Make `slope` the one at `y`, where the last attempt has left the lanes."""
        if len(rejected):
            self._end_slope[:, rejected] = self.slope[:, rejected]
        self.slope, self._end_slope = self._end_slope, self.slope

    def stiffness(self, scale: Array) -> Array:
        """The step times the fastest rate. The rate is estimated from the last two stages."""
        change = np.abs((self._terms[7] - self._terms[6]) / scale).sum(axis=0)
        end = np.dot(_STAGES[5], self._flat[:7]).reshape(scale.shape)
        ratio: Array = change / np.abs((end - self._point) / scale).sum(axis=0)
        return ratio
