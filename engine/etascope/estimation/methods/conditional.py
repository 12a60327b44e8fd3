"""The likelihood with each subject's effects integrated out around their mode: FOCEI and Laplace.

Effects are standardised, eta = L u, so nothing here breaks as a variance goes to zero. With
h(u) = -log p(y | u) + u'u / 2, a subject adds 2 h + log det H at the mode. For Laplace, H is the Hessian of
h. For FOCEI it is that Hessian's expectation, which gives NONMEM's objective (Wang, J Pharmacokinet
Pharmacodyn 2007;34:575). Without interaction, the residual SD is that of the typical subject.
"""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from etascope.core.arrays import Array
from etascope.estimation.methods.estimator import Estimator, FitProblem
from etascope.estimation.objective import Point, Slope, outer_sums, positive_definite
from etascope.estimation.penalty import penalty, with_penalty
from etascope.estimation.predictor import Cases

_MAX_STEPS = 60
_LONGEST = 2.0  # The longest step, in SDs of the effects.
_CLOSE = 1e-6  # Closer to the mode than this in h, rounding decides which point is lower.


@dataclass
class _LocalTerms:
    """h and its derivatives for each case, at one value of its effects."""

    height: Array  # h
    score: Array  # The gradient of h.
    hessian: Array  # The Hessian of h.
    expected: Array  # H

    def take(self, chosen: Array) -> "_LocalTerms":
        return _LocalTerms(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def put(self, chosen: Array, other: "_LocalTerms") -> None:
        for field in fields(self):
            getattr(self, field.name)[chosen] = getattr(other, field.name)

    @property
    def log_determinant(self) -> Array:
        sign, size = np.linalg.slogdet(self.expected)
        return np.where((sign > 0) & np.isfinite(self.height), size, np.inf)


class ConditionalObjective:
    def __init__(self, problem: FitProblem, *, laplace: bool, interaction: bool) -> None:
        self._space, self._data, self._subjects = problem.space, problem.data, problem.subjects
        self._predictor = predictor = problem.predictor
        self._laplace, self._interaction, self._size = laplace, interaction, predictor.own
        self._nodes = [predictor.run.prediction, *predictor.run.error_arguments]
        exact = predictor.run.problem.system.is_exact
        self._step, self._settled = (1e-3, 1e-13) if exact else (5e-3, 1e-10)
        unit, self._pairs = np.eye(self._size), np.tril_indices(self._size, -1)
        diagonal = unit[self._pairs[0]] + unit[self._pairs[1]]
        # Where h is evaluated: the centre, both ways along each effect, and both ways along each pair.
        self._stencil = self._step * np.concatenate(
            [np.zeros((1, self._size)), unit, -unit, diagonal, -diagonal]
        )

    def _cases(self, x: Array) -> Cases:
        return Cases.crossing(self._subjects, self._space.parameters(x), self._space.factors(x), len(x))

    def at(self, x: Array, near: Point | None = None, slope: Slope | None = None) -> list[Point]:
        cases, shape = self._cases(x), (len(x), len(self._subjects), self._size)
        starts = [np.zeros(shape)]
        if near and self._size:
            starts.append(np.broadcast_to(near.modes, shape))
            if slope and slope.drift is not None:
                starts.append(near.modes + np.einsum("sej,pj->pse", slope.drift, x - near.x))
        with np.errstate(all="ignore"):
            modes = self._lowest(cases, np.reshape(starts, (len(starts), len(cases), self._size)))
            local = self._descend(cases, modes)
            values = (2 * local.height + local.log_determinant).reshape(shape[:2]).sum(axis=1)
            values += penalty(self._space, x)
        parts = zip(x, values, modes.reshape(shape), local.hessian.reshape(*shape, self._size), strict=True)
        return [
            Point(each, float(value) if np.isfinite(value) else np.inf, *rest) for each, value, *rest in parts
        ]

    def best_of(self, point: Point) -> Point:
        """The same point, with any better mode that is found from other starting values."""
        starts = 1.5 * np.concatenate([np.zeros((1, self._size)), np.eye(self._size), -np.eye(self._size)])
        cases = self._cases(np.tile(point.x, (len(starts) + 1, 1)))
        modes = np.concatenate([point.modes, np.repeat(starts, len(self._subjects), axis=0)])
        with np.errstate(all="ignore"):
            heights = self._descend(cases, modes).height.reshape(len(starts) + 1, -1)
        heights[0] -= 1e-4  # The point's own mode wins a tie.
        winners = heights.argmin(axis=0)
        if not winners.any():
            return point
        best = modes.reshape(*heights.shape, self._size)[winners, np.arange(len(winners))]
        return self.at(point.x[None], Point(point.x, point.value, best))[0]

    def slope(self, point: Point, steps: Array) -> Slope:
        """The modes are not searched for again: how they move follows from the score staying zero."""
        free, size, count = np.flatnonzero(steps), self._size, len(self._subjects)
        in_x, in_modes = np.diag(steps)[free], self._step * np.eye(size)
        x = point.x + np.concatenate([in_x, np.zeros((size, len(steps)))])
        shift = np.concatenate([np.zeros((len(free), size)), in_modes])[:, None]
        modes = np.concatenate([point.modes + shift, point.modes - shift])
        widths = 2 * np.append(steps[free], np.full(size, self._step))

        def change(values: Array) -> Array:
            ahead, behind = values.reshape(2, len(x), count, *values.shape[1:])
            return np.asarray(np.moveaxis(ahead - behind, 0, -1) / widths)

        with np.errstate(all="ignore"):
            cases = self._cases(np.concatenate([x, 2 * point.x - x]))
            local = self._local(cases, modes.reshape(len(cases), size), curved=self._laplace)
            assert point.curvature is not None
            drift = np.zeros((count, size, len(steps)))
            drift[..., free] = -np.linalg.solve(
                positive_definite(point.curvature, 1e-2), change(local.score)[..., : len(free)]
            )
            spread = change(local.log_determinant)
            scores = np.einsum("se,sej->sj", spread[:, len(free) :], drift)
            scores[:, free] += (2 * change(local.height) + spread)[:, : len(free)]
            # The spread of the subjects' gradients stands in for the Hessian.
            centred = scores - scores.mean(axis=0)
            curvature = (centred.T @ centred + np.diag((centred**2).sum(axis=0))) / 4
            gradient = scores.sum(axis=0)
            of_data = Slope(gradient, curvature + np.diag(np.abs(gradient)), drift)
            return with_penalty(of_data, self._space, point.x, steps)

    def _lowest(self, cases: Cases, starts: Array) -> Array:
        """Each case's best among several starting values."""
        if len(starts) == 1:
            return np.array(starts[0])
        parts = self._predictor.parts(cases.subjects, len(starts))
        heights = np.hstack([self._heights(cases.take(part), starts[:, part])[0] for part in parts])
        winners = np.where(np.isfinite(heights), heights, np.inf).argmin(axis=0)
        return np.asarray(starts[winners, np.arange(len(cases))])

    def _descend(self, cases: Cases, modes: Array) -> _LocalTerms:
        """Newton's method for every case at once. `modes` is moved in place."""
        local = self._local(cases, modes, curved=True)
        active = np.flatnonzero(np.isfinite(local.height)) if self._size else np.empty(0, dtype=np.intp)
        reach, polished = np.full(len(cases), _LONGEST), np.zeros(len(cases))
        for _ in range(_MAX_STEPS):
            step = self._newton_step(local.take(active))
            gain = -(step * local.score[active]).sum(axis=1)
            going = (gain > self._settled) & (reach[active] > 1e-5) & (polished[active] < 3)
            active, step, gain = active[going], step[going], gain[going]
            if not len(active):
                break
            length = np.linalg.norm(step, axis=1)
            trial = modes[active] + step * np.minimum(1, reach[active] / length)[:, None]
            new = self._local(cases.take(active), trial, curved=True)
            better = new.height < local.height[active] + _CLOSE * (gain < _CLOSE)
            polished[active] += gain < _CLOSE
            reach[active] = np.where(
                better, np.minimum(3 * reach[active], _LONGEST), np.minimum(length, reach[active]) / 4
            )
            modes[active[better]] = trial[better]
            local.put(active[better], new.take(better))
        return local

    def _newton_step(self, local: _LocalTerms) -> Array:
        """Far from the mode the expected Hessian gives safer steps, and near it the true one faster ones."""
        values, vectors = np.linalg.eigh(local.hessian)
        along = np.einsum("cij,ci->cj", vectors, local.score)
        step = -np.einsum("cij,cj->ci", vectors, along / np.maximum(np.abs(values), 1e-2))
        if self._laplace:
            return np.asarray(step)
        safer = -np.linalg.solve(local.expected, local.score[..., None])[..., 0]
        return np.where((safer * local.score).sum(axis=1, keepdims=True) < -1, safer, step)

    def _heights(self, cases: Cases, modes: Array) -> tuple[Array, Array, Array, Array]:
        """h for copies by cases; the mean and SD of the observations; and where each case's begin."""
        owner, index = self._predictor.layout(cases.subjects)
        firsts = np.searchsorted(owner, np.arange(len(cases)))
        if self._interaction:
            prediction, *arguments = self._predictor(self._nodes, cases, modes)
        else:
            with_typical = np.concatenate([np.zeros_like(modes[:1]), modes])
            prediction, *arguments = self._predictor(self._nodes, cases, with_typical)
            prediction = prediction[1:]
            is_sd = self._data.has_residual[index]
            arguments = [np.where(is_sd, each[:1], each[1:]) for each in arguments]
        likelihood = np.add.reduceat(self._data.log_likelihood(index, prediction, arguments), firsts, axis=1)
        heights = (modes**2).sum(axis=2) / 2 - likelihood
        return heights, self._data.on_error_scale(index, prediction), arguments[0], firsts

    def _local(self, cases: Cases, modes: Array, *, curved: bool) -> _LocalTerms:
        """Unless `curved`, the Hessian lacks its mixed terms, which take most of the solves."""
        stencil = self._stencil[:, None] if curved else self._stencil[: 1 + 2 * self._size, None]
        parts = [
            self._differences(*self._heights(cases.take(part), modes[part] + stencil))
            for part in self._predictor.parts(cases.subjects, len(stencil))
        ]
        return _LocalTerms(
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(_LocalTerms))
        )

    def _differences(self, heights: Array, mean: Array, sd: Array, firsts: Array) -> _LocalTerms:
        size, step = self._size, self._step
        ahead, behind = slice(1, 1 + size), slice(1 + size, 1 + 2 * size)
        score = (heights[ahead] - heights[behind]).T / (2 * step)
        hessian = np.zeros((len(firsts), size, size))
        bends = (heights[ahead] + heights[behind] - 2 * heights[0]).T / step**2
        hessian[:, range(size), range(size)] = bends
        if len(heights) > 1 + 2 * size:
            rows, columns = self._pairs
            on_diagonals = heights[1 + 2 * size :].reshape(2, len(rows), -1).sum(axis=0)
            diagonal_bends = (on_diagonals - 2 * heights[0]).T / step**2
            mixed = (diagonal_bends - bends[:, rows] - bends[:, columns]) / 2
            hessian[:, rows, columns] = hessian[:, columns, rows] = mixed
        expected = hessian
        if not self._laplace:
            of_mean, of_sd = ((each[ahead] - each[behind]) / (2 * step * sd[0]) for each in (mean, sd))
            expected = np.eye(size) + outer_sums(of_mean.T, firsts)
            if of_sd.any():
                expected += 2 * outer_sums(of_sd.T, firsts)
        # Beyond this size, rounding has lost the identity, and the determinant means nothing.
        failed = ~np.isfinite(heights).all(axis=0) | ~(np.abs(expected) < 1e14).all(axis=(1, 2))
        hessian[failed] = expected[failed] = np.eye(size)
        return _LocalTerms(np.where(failed, np.inf, heights[0]), score, hessian, expected)


def need_for_normal_errors(problem: FitProblem) -> str:
    """FO and FOCE are formulas in the mean and the SD of normally distributed observations."""
    if problem.data.is_gaussian.all():
        return ""
    return "a normal or log-normal residual error, and no censored value"


def _need_for_no_effects(problem: FitProblem) -> str:
    return "a model without random effects" if problem.space.model.effects else ""


_BIAS = "has a bias of a few percent, which shows with hundreds of subjects."

MAXIMUM_LIKELIHOOD = Estimator(
    "maximum likelihood",
    "For a model without random effects.",
    partial(ConditionalObjective, laplace=True, interaction=True),
    _need_for_no_effects,
    abbreviation="ML",
)
FOCEI = Estimator(
    "FOCEI",
    "First-order conditional estimation with interaction, with NONMEM's objective.",
    partial(ConditionalObjective, laplace=False, interaction=True),
    need_for_normal_errors,
    is_approximation=True,
    known_bias=f"FOCEI also {_BIAS}",
)
FOCE = Estimator(
    "FOCE",
    "First-order conditional estimation, with the residual SD of the typical subject.",
    partial(ConditionalObjective, laplace=False, interaction=False),
    need_for_normal_errors,
    is_approximation=True,
    has_interaction=False,
)
LAPLACE = Estimator(
    "Laplace",
    "The Laplace approximation, for any distribution of the observations and for censored values.",
    partial(ConditionalObjective, laplace=True, interaction=True),
    lambda problem: "",
    is_approximation=True,
    known_bias=f"Laplace also {_BIAS}",
)
LAPLACE_WITHOUT_INTERACTION = Estimator(
    "Laplace without interaction",
    "The Laplace approximation, with the residual SD of the typical subject.",
    partial(ConditionalObjective, laplace=True, interaction=False),
    lambda problem: "",
    is_approximation=True,
    has_interaction=False,
)
