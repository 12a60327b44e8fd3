"""Previews for a dragged value, where solving takes too long to follow the mouse.

The numerical solvers take about as long for a thousand subjects as for one. So a few subjects are solved at
several values at once, and each position of the slider lies between two of those.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from etascope.arrays import Array
from etascope.language.model import Model
from etascope.language.parameters import Scale, describe_parameters
from etascope.progress import Progress
from etascope.project.cache import Cache
from etascope.project.curves import Solved, grid
from etascope.project.regimen_rows import Arm
from etascope.project.study import Study, Who
from etascope.simulation.system import system_of

SUBJECTS = 100

_SPACING = 0.15  # Between knots, in the logarithm of the value or of the SD.
_AROUND = 5  # Knots on either side that are solved together.
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Slide:
    name: str
    position: float  # In knots.
    others: Hashable  # All else in the model that decides a curve.

    def _value(self, model: Model, knot: int) -> float:
        if self.name in model.effects:
            return math.exp(2 * _SPACING * knot)
        is_linear = describe_parameters(model)[self.name].scale is Scale.LINEAR
        return math.exp(_SPACING * knot) if is_linear else _SPACING * knot

    def solved(self, cache: Cache, study: Study, arm: Arm, progress: Progress) -> Solved:
        times, below, count = (
            grid(cache, study, arm),
            math.floor(self.position),
            min(SUBJECTS, study.project.subjects),
        )
        key = (
            "slide",
            self.name,
            self.others,
            study.fingerprint[1:],
            (
                arm.regimen,
                arm.overrides,
                count,
                study.output,
                study.project.view.residual,
                study.start,
                study.end,
            ),
        )
        knots: dict[int, Solved] = cache.get(
            key, dict, lambda kept: 2 * count * len(times) * (len(kept) + 2 * _AROUND)
        )
        if below not in knots or below + 1 not in knots:
            missing = [each for each in range(below - _AROUND + 1, below + _AROUND + 1) if each not in knots]
            times = next((each.times for each in knots.values()), times)
            values = {self.name: np.repeat([self._value(study.model, each) for each in missing], count)}
            run = study.run(
                arm, times, Who(len(missing) * count, period=count, values=values, progress=progress)
            )
            run.problem = replace(run.problem, tolerance=_TOLERANCE)
            whole = Solved.of(study, times, run)
            for index, knot in enumerate(missing):
                own = slice(index * count, (index + 1) * count)
                unsolved = set(map(str, run.ids[own][np.isnan(whole.true[:, own]).any(axis=0)]))
                failures = tuple(each for each in whole.failures if each.subject in unsolved)
                knots[knot] = Solved(times, whole.true[:, own].copy(), whole.banded[:, own].copy(), failures)
        first, second, share = knots[below], knots[below + 1], self.position - below
        true = _between(first.true, second.true, share)
        banded = _between(first.banded, second.banded, share) if study.project.view.residual else true
        return Solved(first.times, true, banded, (*first.failures, *second.failures))


def _between(first: Array, second: Array, share: float) -> Array:
    """Geometric where it can be, which is exact for a curve that scales with the value."""
    with np.errstate(all="ignore"):
        geometric = first * np.exp(share * np.log(second / first))
    return np.where(np.isfinite(geometric) & (second != 0), geometric, first + share * (second - first))


def dragged(cache: Cache, study: Study) -> Slide | None:
    """The one value that differs from the last picture's, if the model needs a numerical solver."""
    model, before = study.model, cache.last_values
    values = {name: each.value for name, each in model.parameters.items()}
    cache.last_values = values = values | {name: model.variance(name) for name in model.effects}
    changed = [name for name in values if values[name] != before.get(name)]
    if len(changed) != 1 or values.keys() != before.keys() or system_of(model, (), ()).is_exact:
        return None
    name, value = changed[0], values[changed[0]]
    view = describe_parameters(model).get(name)
    if view and view.scale is not Scale.LINEAR:
        position = value / _SPACING
    elif value > 0 and (view or not model.effects[name].level):
        position = math.log(value) / (_SPACING if view else 2 * _SPACING)
    else:
        return None
    if not abs(position) < 1000:
        return None
    others = (
        model.compartments,
        model.transits,
        tuple((each.prediction, each.family, each.arguments) for each in model.outputs),
        tuple((each.names, each.level, np.round(each.correlations, 6).tobytes()) for each in model.blocks),
        tuple((other, each) for other, each in values.items() if other != name),
    )
    return Slide(name, position, others)
