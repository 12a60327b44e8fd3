"""From the starting values to the optimum, with a plain account of how well that went."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from etascope.arrays import Array
from etascope.dosing.events import Events
from etascope.errors import EtascopeError
from etascope.estimation.conditional import Conditional
from etascope.estimation.likelihood import Likelihood, Task
from etascope.estimation.objective import Objective, Point
from etascope.estimation.results import Estimate, Options, Result, as_rows
from etascope.estimation.search import ROUGH, TOLERANCE, Descent, Watch, convex, descend, hessian, newton_step
from etascope.estimation.space import Space, all_names
from etascope.language.model import Model
from etascope.population.effects import Reading
from etascope.population.uncertainty import estimate_of
from etascope.progress import Progress, no_progress

_ROUNDS = 6
_NEAR_BOUND = 0.35
_SINGULAR = 1e-5  # An eigenvalue of the Hessian, scaled to a diagonal of ones.
_NO_INFORMATION = 1e-4  # A curvature at which the standard error is over a hundred large steps.
_HIGH_CORRELATION = 0.95


@dataclass(frozen=True, eq=False)
class Fit:
    """A result with the data that it came from."""

    events: Events
    result: Result

    @property
    def task(self) -> Task:
        return Task(self.result.model, self.events, self.result.options)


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
    space, objective, trace = likelihood.space, likelihood.objective(), []

    def note(point: Point) -> None:
        trace.append(point.value - likelihood.constant)
        watch(trace[-1])

    (point,) = objective.at((space.start() if start is None else start)[None])
    if point.value == np.inf:
        raise likelihood.explain_failure(point.x)
    note(point)
    descent, free, curvature = _optimise(likelihood, objective, point, note)
    x, values = descent.point.x, space.values(descent.point.x[None])[0]
    warnings = [] if descent.converged else [_NOT_CONVERGED]
    warnings += [_on_bound(space, name, values) for name in _held(space, x)]
    covariance, trouble = _covariance(space, x, free, curvature)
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
    )


_NOT_CONVERGED = (
    "The fit did not converge. These values are where the search stopped, not estimates. "
    "Try other starting values or a simpler model."
)


def _optimise(
    likelihood: Likelihood, objective: Objective, point: Point, watch: Watch
) -> tuple[Descent, Array, Array]:
    """Search until the true Hessian agrees that this is a minimum. Returns it, and what is off its bounds."""
    space = likelihood.space
    everything, curvature = np.ones(len(space), dtype=bool), None
    for _ in range(_ROUNDS):
        descent = descend(objective, point, everything, curvature, watch)
        point = _settled(likelihood, objective, descent)
        free = (space.low < point.x) & (point.x < space.high) & ~space.idle(point.x)
        descent = Descent(point, objective.slope(point, 1e-4 * free), descent.curvature, descent.converged)
        exact = hessian(objective, descent, free)
        if not np.isfinite(exact).all() or not np.isfinite(descent.slope.gradient).all():
            return descent, free, exact
        gradient = descent.slope.gradient
        left = -newton_step(convex(exact), gradient, free) @ gradient / 2
        lower = _lower_nearby(space, objective, descent, exact, free)
        if lower is None and (left < 10 * TOLERANCE or (curvature is not None and left < ROUGH)):
            return Descent(point, descent.slope, exact, True), free, exact
        point, curvature = (
            lower or point,
            np.where(np.outer(free, free), exact, np.diag(np.diag(descent.curvature))),
        )
    return Descent(point, descent.slope, exact, False), free, exact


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
    space: Space, objective: Objective, descent: Descent, exact: Array, free: Array
) -> Point | None:
    """A search stops on a saddle or a fold too, and a subject's effects may have a better mode."""
    point, trials = descent.point, []
    values, vectors = np.linalg.eigh(exact)
    if len(values) and values[0] < 0:
        trials += [point.x + length * vectors[:, 0] for length in (-0.5, -0.1, 0.1, 0.5)]
    for index in np.flatnonzero(~free):
        trials.append(np.where(np.arange(len(free)) == index, space.inside(point.x, 0.1), point.x))
    found = objective.at(np.array(trials), point) if trials else []
    if isinstance(objective, Conditional) and (size := point.modes.shape[1]):
        found.append(
            objective.best_of(
                point, np.concatenate([np.zeros((1, size)), *(1.5 * side * np.eye(size) for side in (1, -1))])
            )
        )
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


def _covariance(space: Space, x: Array, free: Array, curvature: Array) -> tuple[Array, list[str]]:
    """Of the values, from the inverse Hessian. It is zero where there is none, and the list says why."""
    none, names = np.zeros(curvature.shape), np.array(space.names)[free]
    part, opening = curvature[np.ix_(free, free)], "The Hessian is singular, so there are no standard errors."
    if not np.isfinite(part).all():
        return none, ["The model fails close to the estimates, so there are no standard errors."]
    if (flat := np.diag(part) < _NO_INFORMATION).any():
        return none, [f"{opening} The data say nothing of {', '.join(names[flat])}."]
    scale = np.sqrt(np.diag(part))
    values, vectors = np.linalg.eigh(part / np.outer(scale, scale))
    if (values < _SINGULAR).any():
        tied = (vectors[:, values < _SINGULAR] ** 2).sum(axis=1) > 0.02
        return none, [f"{opening} The data cannot tell {', '.join(names[tied])} apart."]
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
