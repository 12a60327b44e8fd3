"""What is estimated, in coordinates that have no bounds and in which 1 is a large step.

A coordinate folds back at a bound, so an optimum on the bound is an ordinary minimum. A block of random
effects has a coordinate for each SD, and an angle for each entry of its correlations' Cholesky factor.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from etascope.arrays import Array
from etascope.errors import ModelError
from etascope.language.graph import Kind, symbols
from etascope.language.model import EffectBlock, Model, Parameter
from etascope.language.parameters import ParameterView, Scale, describe_parameters
from etascope.population.uncertainty import estimate_of

_BEND = 0.1  # How far from a bound a coordinate starts to fold.
_LINEAR_BELOW = 1 / 3  # Of a value's usual size. Above that, equal steps are equal ratios.


@dataclass(frozen=True)
class _Axis:
    """One coordinate. With no `unit`, the value is on a log or logit scale already."""

    unit: float | None
    lower: float = -math.inf
    upper: float = math.inf

    def _even(self, value: float) -> float:
        return math.asinh(value / self.unit) if self.unit else value

    @property
    def _fold(self) -> tuple[float, float, float]:
        low, high = self._even(self.lower), self._even(self.upper)
        return low, high, min(_BEND, (high - low) / 4)

    @property
    def ends(self) -> tuple[float, float]:
        low, high, bend = self._fold
        return low - bend, high + bend

    def value(self, x: Array) -> Array:
        (low, high, bend), (start, end) = self._fold, self.ends
        with np.errstate(all="ignore"):
            x = np.where(x < start, 2 * start - x, np.where(x > end, 2 * end - x, x)).clip(start, end)
            even = np.where(x < low + bend, low + (x - start) ** 2 / (4 * bend), x)
            even = np.where(x > high - bend, high - (end - x) ** 2 / (4 * bend), even)
            value: Array = (self.unit * np.sinh(even) if self.unit else even).clip(self.lower, self.upper)
        return np.where(x == start, self.lower, np.where(x == end, self.upper, value))

    def coordinate(self, value: float) -> float:
        (low, high, bend) = self._fold
        (start, end) = self.ends
        even = self._even(value)
        if even < low + bend:
            return start + math.sqrt(4 * bend * max(even - low, 0))
        return end - math.sqrt(4 * bend * max(high - even, 0)) if even > high - bend else even


def _axis(parameter: Parameter, view: ParameterView, size: float) -> _Axis:
    is_sd = view.error_term and view.scale is Scale.LINEAR and parameter.value >= 0
    unit = (size * _LINEAR_BELOW or 1.0) if view.scale is Scale.LINEAR else None
    return _Axis(unit, max(parameter.lower, 0) if is_sd else parameter.lower, parameter.upper)


def covariance_names(block: EffectBlock) -> list[str]:
    return [f"{first}:{second}" for row, second in enumerate(block.names) for first in block.names[:row]]


def _names_in(blocks: Sequence[EffectBlock]) -> list[str]:
    return [name for block in blocks for name in (*block.names, *covariance_names(block))]


def all_names(model: Model) -> list[str]:
    """Parameters; random effects, which stand for their variances; and `first:second` for covariances."""
    return [*model.parameters, *_names_in(model.blocks)]


def _lower_root(correlations: Array) -> Array:
    """Cholesky's factor, of a singular matrix too."""
    values, vectors = np.linalg.eigh(correlations)
    root = np.linalg.qr((vectors * np.sqrt(values.clip(min=0))).T).R.T
    signed: Array = root * np.where(np.diag(root) < 0, -1, 1)
    return signed


class Space:
    """Methods take points as rows. `names` are those that are estimated.

    `sizes` says how large a parameter or a random effect's SD is, where its starting value does not.
    """

    def __init__(self, model: Model, sizes: Mapping[str, float] | None = None) -> None:
        self.model, views = model, describe_parameters(model)
        self._sizes = {name: abs(each.value) for name, each in model.parameters.items()}
        self._sizes |= {name: math.sqrt(model.variance(name)) for name in model.effects} | dict(sizes or {})
        roots = [*model.kinetics, *(n for each in model.outputs for n in (each.prediction, *each.arguments))]
        used = {node.name for node in symbols(roots, Kind.PARAMETER | Kind.EFFECT)}
        self.unused = [name for name in (*model.parameters, *model.effects) if name not in used]
        self._axes = {
            name: _axis(each, views[name], self._sizes[name])
            for name, each in model.parameters.items()
            if name in used and not each.fixed and each.lower < each.upper
        }
        self._blocks = [
            block
            for block in model.blocks
            if not block.fixed and any(block.variances) and used.intersection(block.names)
        ]
        for block in self._blocks:
            if not all(block.variances):
                name = block.names[block.variances.index(0)]
                cause = f"{name} starts with no variance, inside a block. Give it one."
                raise ModelError(cause, block.statements[0])
        self.names = [*self._axes, *_names_in(self._blocks)]
        self._place = {name: index for index, name in enumerate(self.names)}
        ends = [
            self._axes[name].ends if name in self._axes else (0, math.pi if ":" in name else math.inf)
            for name in self.names
        ]
        self.is_error = np.array(
            [name in views and bool(views[name].error_term) for name in self.names], dtype=bool
        )
        # Between these, each set of values has one point.
        self.low, self.high = np.array(ends).reshape(-1, 2).T

    def __len__(self) -> int:
        return len(self.names)

    def start(self) -> Array:
        return self.inside(self.point({name: estimate_of(self.model, name) for name in self.names}), _BEND)

    def inside(self, x: Array, margin: float) -> Array:
        """A search cannot leave a bound that it starts on, because the slope is zero there."""
        margins = np.minimum(margin, (self.high - self.low) / 4)
        return np.asarray(np.clip(x, self.low + margins, self.high - margins))

    def parameters(self, x: Array) -> dict[str, Array]:
        return {
            name: self._axes[name].value(x[:, self._place[name]])
            if name in self._axes
            else np.full(len(x), parameter.value)
            for name, parameter in self.model.parameters.items()
        }

    def _sd_unit(self, effect: str) -> float:
        return self._sizes[effect] * _LINEAR_BELOW

    def factors(self, x: Array) -> list[Array]:
        """For each block of the model and each point: L, where the block's covariance is L L'."""
        return [self._factor(block, x) for block in self.model.blocks]

    def _factor(self, block: EffectBlock, x: Array) -> Array:
        size = len(block.names)
        if block.names[0] not in self._place:
            fixed = np.sqrt(block.variances)[:, None] * _lower_root(np.array(block.correlations))
            return np.broadcast_to(fixed, (len(x), size, size))
        factor = np.zeros((len(x), size, size))
        for row, name in enumerate(block.names):
            left = self._sd_unit(name) * np.sinh(x[:, self._place[name]])
            for column, other in enumerate(block.names[:row]):
                angle = x[:, self._place[f"{other}:{name}"]]
                factor[:, row, column], left = left * np.cos(angle), left * np.sin(angle)
            factor[:, row, row] = left
        return factor

    def values(self, x: Array) -> Array:
        """Parameters on the scale of the text, variances and covariances, in the order of `names`."""
        columns = [axis.value(x[:, place]) for place, axis in enumerate(self._axes.values())]
        for block in self._blocks:
            factor, size = self._factor(block, x), len(block.names)
            matrix = factor @ factor.mT
            columns += [*np.diagonal(matrix, 0, 1, 2).T, *matrix.T[np.tril_indices(size, -1)]]
        return np.array(columns).reshape(len(self), len(x)).T

    def point(self, values: Mapping[str, float]) -> Array:
        x = [axis.coordinate(values[name]) for name, axis in self._axes.items()]
        for block in self._blocks:
            sds = np.sqrt([values[name] for name in block.names])
            below = np.tril_indices(len(block.names), -1)
            correlations, spread = np.eye(len(sds)), np.outer(sds, sds)[below]
            covariances = [values[name] for name in covariance_names(block)]
            correlations[below] = correlations.T[below] = covariances / np.where(spread > 0, spread, 1)
            root = _lower_root(correlations)
            x += [math.asinh(sd / self._sd_unit(name)) for name, sd in zip(block.names, sds, strict=True)]
            x += [
                math.atan2(np.linalg.norm(root[row, column + 1 :]), root[row, column])
                for row, column in zip(*below, strict=True)
            ]
        return np.array(x)

    @property
    def sizes(self) -> dict[str, float]:
        """Of the estimated values whose coordinates depend on one."""
        sizes = {name: axis.unit / _LINEAR_BELOW for name, axis in self._axes.items() if axis.unit}
        return sizes | {name: self._sizes[name] for block in self._blocks for name in block.names}

    def moved(self, x: Array, shift: Array) -> Array:
        """Close to `x + shift`, but on a straight line in the parameters' values where their bounds allow."""
        moved, ahead = x + shift, self.values(x[None])[0] + self.jacobian(x) @ shift
        for index, axis in enumerate(self._axes.values()):
            if shift[index] and axis.lower < ahead[index] < axis.upper:
                moved[index] = axis.coordinate(ahead[index])
        return np.asarray(moved)

    def named(self, x: Array) -> dict[str, float]:
        return dict(zip(self.names, self.values(x[None])[0].tolist(), strict=True))

    def unfolded(self, x: Array) -> Array:
        """The point between `low` and `high` that has the same values."""
        return self.point(self.named(x))

    def idle(self, x: Array) -> Array:
        """The angles that change nothing, because a variance is zero or an earlier angle is on its bound."""
        idle = np.zeros(len(self), dtype=bool)
        for block in self._blocks:
            sds = [x[self._place[name]] for name in block.names]
            for row, name in enumerate(block.names):
                left = sds[row] != 0
                for column, other in enumerate(block.names[:row]):
                    place = self._place[f"{other}:{name}"]
                    idle[place] = not left or sds[column] == 0
                    left = left and 0 < x[place] < math.pi
        return idle

    def jacobian(self, x: Array) -> Array:
        """Values by coordinates."""
        steps = 1e-6 * np.eye(len(x))
        slopes: Array = (self.values(x + steps) - self.values(x - steps)).T / 2e-6
        return slopes

    def bounds(self, name: str) -> tuple[float, float]:
        axis = self._axes.get(name) or _Axis(None, -math.inf if ":" in name else 0)
        return axis.lower, axis.upper
