"""From the starting values to the optimum, with a plain account of how well that went."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import Events
from etascope.errors import EtascopeError
from etascope.estimation.conditional import Conditional
from etascope.estimation.likelihood import Likelihood, Task
from etascope.estimation.objective import Objective, Point
from etascope.estimation.results import Estimate, Options, Result, as_rows
from etascope.estimation.ridges import NO_INFORMATION, fall_left, follow_ridges
from etascope.estimation.search import (
    ROUGH,
    TOLERANCE,
    Descent,
    Watch,
    convex,
    descend,
    hessian,
    newton_step,
    slope_at,
    steps_for,
    stride,
)
from etascope.estimation.space import Space, all_names
from etascope.language.model import Model
from etascope.language.reader import parse_model
from etascope.population.effects import Reading
from etascope.population.uncertainty import estimate_of
from etascope.progress import Progress, no_progress

_ROUNDS = 8
_NEAR_BOUND = 0.35
_FELT = 0.5  # A change of the objective that shows a step to matter.
_HIGH_CORRELATION = 0.95


@dataclass(frozen=True, eq=False)
class Fit:
    """A result with the data that it came from."""

    events: Events
    result: Result

    @property
    def task(self) -> Task:
        result, effects = self.result, parse_model(self.result.model).effects
        sizes = tuple(
            (each.name, math.sqrt(size) if each.name in effects else size)
            for each in result.estimates
            if each.error and (size := max(abs(each.value), each.error))
        )
        return Task(result.model, self.events, result.options, sizes)


def fit(
    model: Model,
    events: Events,
    *,
    reml: bool = False,
    laplace: bool = False,
    lloq: float | Mapping[str, float] | None = None,
    levels: Mapping[str, str] | None = None,
    carry: Literal["locf", "nocb"] | None = None,
    progress: Progress = no_progress,
    watch: Callable[[float], None] = lambda ofv: None,
) -> Fit:
    """Fit the model, starting from the values in its text. `watch` gets the objective after each step.

    `lloq` is the limit of quantification, of the first output or by name. `levels` says for a column after
    `|` whether it is an "occasion" or "shared".
    """
    limits = lloq if isinstance(lloq, Mapping) else {} if lloq is None else {model.outputs[0].name: lloq}
    readings = tuple((column, Reading(reading)) for column, reading in (levels or {}).items())
    task = Task(model.text, events, Options(reml, laplace, tuple(limits.items()), readings, carry))
    return Fit(events, estimate(Likelihood(task, progress), watch=watch))


def estimate(
    likelihood: Likelihood, start: Array | None = None, watch: Callable[[float], None] = lambda ofv: None
) -> Result:
    trace = []

    def note(point: Point) -> None:
        trace.append(point.value - likelihood.constant)
        watch(trace[-1])

    (point,) = likelihood.objective().at((likelihood.space.start() if start is None else start)[None])
    if point.value == np.inf:
        raise likelihood.explain_failure(point.x)
    note(point)
    if start is None and likelihood.method in ("FOCEI", "Laplace"):
        point = _with_room_for_error(likelihood, point)
    space, descent, free, tied = _optimise(likelihood, point, note)
    x, values = descent.point.x, space.values(descent.point.x[None])[0]
    warnings = [] if descent.converged else [_NOT_CONVERGED + _JAGGED * descent.is_stuck]
    warnings += [_on_bound(space, name, values) for name in _held(space, x)]
    covariance, trouble = _covariance(space, x, free, tied, descent.curvature)
    errors = np.sqrt(np.diag(covariance))
    known = free & (errors > 0) & descent.converged
    found = {
        name: Estimate(
            name, float(value), float(error) if has_error else None, "estimated" if is_free else "on a bound"
        )
        for name, value, error, has_error, is_free in zip(
            space.names, values, errors, known, free, strict=True
        )
    }
    warnings += [
        f"The variance of {each.name} is well below its standard error. Limits and draws from the covariance "
        "matrix are far too wide for it: use the profile or a bootstrap."
        for each in found.values()
        if each.name in space.model.effects and each.error and each.error > 1.5 * each.value
    ]
    return Result(
        model=likelihood.task.text,
        options=likelihood.task.options,
        data=likelihood.data.digest(likelihood.events),
        method=likelihood.method,
        subjects=len(likelihood.subjects),
        observations=len(likelihood.data.rows),
        loglik=-descent.point.value / 2,
        ofv=descent.point.value - likelihood.constant,
        converged=descent.converged,
        estimates=tuple(
            found.get(name) or Estimate(name, estimate_of(space.model, name), None, "fixed")
            for name in all_names(space.model)
        ),
        covariance=as_rows(covariance[np.ix_(known, known)]),
        modes=as_rows(descent.point.modes[:, : likelihood.predictor.own]),
        trace=tuple(trace),
        warnings=(*warnings, *(trouble if descent.converged else [])),
        notes=likelihood.notes,
        undecided=len(tied) + int((np.diag(descent.curvature)[free] < NO_INFORMATION).sum()),
    )


_NOT_CONVERGED = (
    "The fit did not converge. These values are where the search stopped, not estimates. "
    "Try other starting values or a simpler model."
)
_JAGGED = (
    " The objective jumps here, as it does where a lag time or a duration varies across the time of a sample,"
    " or where two sets of a subject's effects fit equally well."
)


def _with_room_for_error(likelihood: Likelihood, point: Point) -> Point:
    """Under too small a residual error, the search would inflate the variances instead, and lose its way."""
    space, objective = likelihood.space, likelihood.objective()
    while space.is_error.any():
        (wider,) = objective.at(space.inside(point.x + space.is_error, 0.1)[None], point)
        if not wider.value < point.value - 1:
            break
        point = wider
    return point


def _optimise(
    likelihood: Likelihood, point: Point, watch: Watch
) -> tuple[Space, Descent, Array, list[Array]]:
    """Search until the true Hessian agrees that this is a minimum.

    Returns the coordinates in which it ended, that minimum, what is off its bounds, and what is tied.
    """
    everything, curvature, was_stuck = np.ones(len(point.x), dtype=bool), None, False
    for _ in range(_ROUNDS):
        space, objective, tied = likelihood.space, likelihood.objective(), list[Array]()
        descent = descend(objective, point, everything, curvature, watch)
        if descent.is_stuck and isinstance(objective, Conditional) and point.modes.size:
            point, free = stride(objective, objective.best_of(descent.point), watch), everything
            if point.value < descent.point.value - 10 * ROUGH:
                curvature = None
                continue
            if was_stuck:
                break
            was_stuck = True  # The cause may still be the coordinates, or a narrow ridge.
        point, rough = _settled(likelihood, objective, descent), descent.curvature
        free = (space.low < point.x) & (point.x < space.high) & ~space.idle(point.x)
        slope = slope_at(objective, point, steps_for(rough, free))
        exact = hessian(objective, Descent(point, slope, rough, False), free)
        is_finite = np.isfinite(exact).all() and np.isfinite(slope.gradient).all()
        descent = Descent(point, slope, exact, descent.converged and not is_finite)
        if sizes := _better_sizes(space, objective, point, np.diag(exact if is_finite else rough)):
            resized = likelihood.resized(sizes)
            x = resized.space.inside(resized.space.point(space.named(point.x)), 0.1)
            (start,) = resized.objective().at(x[None], replace(point, x=x))
            if start.value < np.inf:
                likelihood, point, curvature = resized, start, None
                continue
        if not is_finite:
            break
        ridges = follow_ridges(space, objective, point, exact, free)
        descent, tied = replace(descent, curvature=ridges.curvature), ridges.tied
        left = fall_left(ridges.curvature, slope.gradient, free)
        lower = _lower_nearby(space, objective, descent, free, ridges.points)
        if lower is None and (left < 10 * TOLERANCE or (curvature is not None and left < ROUGH)):
            return (
                space,
                replace(descent, point=_polished(space, objective, descent, free), converged=True),
                free,
                tied,
            )
        point = lower or point
        curvature = np.where(np.outer(free, free), ridges.curvature, np.diag(np.diag(rough)))
    return space, descent, free, tied


def _polished(space: Space, objective: Objective, descent: Descent, free: Array) -> Point:
    """One step with the true Hessian gives the estimates their last digits."""
    point = descent.point
    step = newton_step(convex(descent.curvature), descent.slope.gradient, free)
    x = point.x + step
    if np.abs(step).max(initial=0) > 0.01 or not ((space.low < x) & (x < space.high))[free].all():
        return point
    return min([point, *objective.at(x[None], point, descent.slope)], key=lambda each: each.value)


def _better_sizes(space: Space, objective: Objective, point: Point, bends: Array) -> dict[str, float]:
    """For the values whose start was so small or so large that their coordinates mislead the search."""
    values, slopes, sizes = space.named(point.x), np.diag(space.jacobian(point.x)), {}
    for name, size in space.sizes.items():
        index, power = space.names.index(name), 2 if name in space.model.effects else 1
        if abs(bends[index]) > 2:
            error = abs(slopes[index]) * math.sqrt(2 / abs(bends[index]))
            if 0 < (needed := max(abs(values[name]), error) ** (1 / power)) < size / 100:
                sizes[name] = needed
            continue
        lower, upper = space.bounds(name)
        for tenfold in range(16):
            step = max(size, abs(values[name]) ** (1 / power)) * 10.0**tenfold
            tried = [values[name] + side * step**power for side in (1, -1)]
            x = [space.point(values | {name: each}) for each in tried if lower < each < upper]
            changes = (
                [abs(each.value - point.value) for each in objective.at(np.array(x), point)] if x else []
            )
            if min(changes, default=np.inf) > _FELT:
                sizes |= {name: step} if tenfold and min(changes, default=0) < np.inf else {}
                break
            if max(changes) > 1000 * _FELT:
                break  # Only one way matters: the value has run off.
    return sizes


def _settled(likelihood: Likelihood, objective: Objective, descent: Descent) -> Point:
    """The point unfolded, and moved onto each nearby bound that is as good."""
    space, reached = likelihood.space, descent.point
    x = space.unfolded(reached.x)
    (point,) = objective.at(x[None], Point(x, np.inf, likelihood.same_effects(reached, x)))
    for index in range(len(x)):
        end = min(space.low[index], space.high[index], key=lambda end: abs(end - x[index]))
        if abs(end - x[index]) < _NEAR_BOUND:
            (trial,) = objective.at(np.where(np.arange(len(x)) == index, end, point.x)[None], point)
            point = trial if trial.value < reached.value + 10 * TOLERANCE else point
    return point if point.value < np.inf else reached


def _lower_nearby(
    space: Space, objective: Objective, descent: Descent, free: Array, visited: list[Point]
) -> Point | None:
    """A search stops on a saddle or a fold too, and a subject's effects may have a better mode."""
    point, trials = descent.point, []
    values, vectors = np.linalg.eigh(descent.curvature)
    if len(values) and values[0] < 0:
        trials += [point.x + length * vectors[:, 0] for length in (-0.5, -0.1, 0.1, 0.5)]
    for index in np.flatnonzero(~free):
        trials.append(np.where(np.arange(len(free)) == index, space.inside(point.x, 0.1), point.x))
    found = visited + (objective.at(np.array(trials), point) if trials else [])
    if isinstance(objective, Conditional) and point.modes.size:
        found.append(objective.best_of(point))
    lowest = min(found, key=lambda each: each.value, default=point)
    return lowest if lowest.value < point.value - ROUGH / 10 else None


def _held(space: Space, x: Array) -> list[str]:
    on_bound = ((x <= space.low) | (x >= space.high)) & ~space.idle(x)
    return [name for name, is_held in zip(space.names, on_bound, strict=True) if is_held]


def _on_bound(space: Space, name: str, values: Array) -> str:
    if ":" in name:
        return f"The correlation of {name.replace(':', ' and ')} is on its bound: the block is singular."
    if name in space.model.effects:
        return f"The variance of {name} is on its bound of 0: the data show no such variability."
    return f"{name} is on its bound of {values[space.names.index(name)]:g}, and has no standard error."


def _covariance(
    space: Space, x: Array, free: Array, tied: list[Array], curvature: Array
) -> tuple[Array, list[str]]:
    """Of the values, from the inverse Hessian. It is zero where there is none, and the list says why."""
    none, names = np.zeros(curvature.shape), np.array(space.names)[free]
    part, opening = curvature[np.ix_(free, free)], "The Hessian is singular, so there are no standard errors."
    if not np.isfinite(part).all():
        return none, ["The model fails close to the estimates, so there are no standard errors."]
    causes = [
        cause.format(", ".join(names[which]))
        for cause, which in (
            ("The data say nothing of {}.", np.diag(part) < NO_INFORMATION),
            (
                "The data cannot tell {} apart.",
                np.isin(np.flatnonzero(free), [index for each in tied for index in each]),
            ),
        )
        if which.any()
    ]
    scale = np.sqrt(np.abs(np.diag(part)))
    if causes or (np.linalg.eigvalsh(part / np.outer(scale, scale)) <= 0).any():
        return none, [" ".join([opening, *causes])]
    jacobian = space.jacobian(x)[:, free]
    covariance = 2 * jacobian @ np.linalg.inv(part) @ jacobian.T
    errors = np.sqrt(np.diag(covariance)[free])
    correlations = np.tril(covariance[np.ix_(free, free)] / np.outer(errors, errors), -1)
    return (covariance + covariance.T) / 2, [
        f"The estimates of {names[second]} and {names[first]} are correlated by "
        f"{correlations[first, second]:.3f}."
        for first, second in np.argwhere(np.abs(correlations) > _HIGH_CORRELATION)
    ]


def require_converged(result: Result, what: str) -> None:
    if not result.converged:
        raise EtascopeError(f"{what} needs a fit that converged.")
    if not result.estimated:
        raise EtascopeError(f"{what} needs something that is estimated, but every value is fixed.")
