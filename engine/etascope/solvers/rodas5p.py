"""A Rosenbrock method of order 5(4) for stiff equations, with an interpolant of order 4.

Rodas5P: Steinebach, BIT Numerical Mathematics 2023;63:27.
"""

from collections.abc import Sequence

import numpy as np

from etascope.core.arrays import Array
from etascope.solvers.matrices import add_to_diagonal, invert, times_vector
from etascope.solvers.probe import probe_weights
from etascope.solvers.problem import OdeSystem

_GAMMA = 0.21193756319429014
_NODES = (0.0, 0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664, 1.0, 1.0, 1.0)
_DRIFTS = (_GAMMA, -0.42387512638858027, -0.3384627126235924, 1.8046452872882734, 2.325825639765069, 0, 0, 0)
# fmt: off
_LAST = (-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,
         0.030198172008377946)
_POINTS = (
    (3.0,),
    (2.849394379747939, 0.45842242204463923),
    (-6.954028509809101, 2.489845061869568, -10.358996098473584),
    (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
    _LAST,
    (*_LAST, 1.0),
    (*_LAST, 1.0, 1.0),
)
_COUPLINGS = (
    (-14.155112264123755,),
    (-17.97296035885952, -2.859693295451294),
    (147.12150275711716, -1.41221402718213, 71.68940251302358),
    (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
    (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471),
    (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623,
     -28.087943162872662),
    (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002,
     -54.66780262877968, -9.48861652309627),
)
_BENDS = np.array([
    [0, 25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204, 0.524948541321073,
     1.1241088310450404, 0.4272876194431874, -0.17202221070155493],
    [0, -9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796, 20.176138334709044,
     15.98066361424651, -6.789040303419874, -6.710236069923372],
    [0, 11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643, -52.072871366152654,
     -59.78993625266729, -0.15582684282751913, 4.883087185713722],
])
# fmt: on
# Each stage needs two combinations of y and the earlier stages: where to take the slope, and what to add.
_STAGES = [
    np.array([[1.0, *point], [0.0, *(_GAMMA * each for each in coupling)]])
    for point, coupling in zip(_POINTS, _COUPLINGS, strict=True)
]
_CHANGE = np.array([0.0, *_LAST, 1.0, 1.0, 1.0])
_INTERPOLANT = np.array(
    [np.eye(9)[0], _CHANGE + _BENDS[0], _BENDS[1] - _BENDS[0], _BENDS[2] - _BENDS[1], -_BENDS[2]]
)
_PROBES = {share: probe_weights(_INTERPOLANT, share) for share in (0.2, 0.7)}
_CAUTION = 4  # The embedded estimate overstates the error by more than this.


class Rodas5P:
    def __init__(self, equations: OdeSystem, constants: Sequence[Array], slope: Array) -> None:
        self._equations, self._constants = equations, constants
        self.slope = slope
        self._terms = np.empty((9, *slope.shape))
        self._flat = self._terms.reshape(9, -1)
        self._jacobian = np.zeros((len(slope), *slope.shape))
        self._pair = np.empty((2, *slope.shape))
        self._flat_pair = tuple(self._pair.reshape(2, -1))

    def attempt(self, t: Array, y: Array, h: Array, memory: Array) -> tuple[Array, Array]:
        """The state after a step, and the size of its error."""
        equations, constants, terms = self._equations, self._constants, self._terms
        point, coupled = self._pair
        equations.jacobian(t, y, memory, constants, self._jacobian)
        scaled = _GAMMA * h
        inverse = invert(add_to_diagonal(self._jacobian * -scaled, 1))
        drift = None if equations.autonomous else self._time_slope(t, y, h, memory) * h
        terms[0] = y
        right = self.slope.copy()
        for stage in range(8):
            if stage:
                self._combine(_STAGES[stage - 1])
                equations.slope(
                    t if drift is None else t + _NODES[stage] * h, point, memory, constants, right
                )
            if drift is not None and _DRIFTS[stage]:
                right += _DRIFTS[stage] * drift
            right *= scaled
            if stage:
                right += coupled
            times_vector(inverse, right, out=terms[stage + 1])
        end, error = point + terms[8], np.abs(terms[8]) / _CAUTION
        for share, weights in _PROBES.items():
            self._combine(weights)
            equations.slope(t if drift is None else t + share * h, point, memory, constants, right)
            right *= scaled
            right -= _GAMMA * coupled
            # For a stiff state, this damped defect is the interpolant's error itself.
            np.maximum(error, np.abs(times_vector(inverse, right)), out=error)
        return end, error

    def interpolant(self, state: int, out: Array) -> None:
        """The last attempt as a polynomial in the share of the step: powers by lanes."""
        np.matmul(_INTERPOLANT, self._terms[:, state], out=out)

    def settle(self, rejected: Array, t: Array, y: Array, memory: Array) -> None:
        """Make `slope` the one at `y`, where the last attempt has left the lanes."""
        self._equations.slope(t, y, memory, self._constants, self.slope)

    def _combine(self, weights: Array) -> None:
        # BLAS is faster at two vector products than at one thin matrix product.
        terms = self._flat[: weights.shape[1]]
        np.dot(weights[0], terms, out=self._flat_pair[0])
        np.dot(weights[1], terms, out=self._flat_pair[1])

    def _time_slope(self, t: Array, y: Array, h: Array, memory: Array) -> Array:
        later = t + np.maximum(1e-6 * h, 1e-14 * np.abs(t) + 1e-100)
        slope = np.empty_like(y)
        self._equations.slope(later, y, memory, self._constants, slope)
        difference: Array = (slope - self.slope) / (later - t)
        return difference
