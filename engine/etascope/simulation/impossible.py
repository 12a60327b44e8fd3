"""Subjects in whom a volume, a flow or an amount is negative. They fail, and are never given a number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from etascope.core.arrays import Array
from etascope.dosing.records import Records
from etascope.expressions.graph import INPUTS, TIME, Bindings, Formula, Kind, Node, symbols
from etascope.language.meaning.roles import Role, roles
from etascope.language.model import Model
from etascope.solvers.problem import LaneFailure, Samples, Segment

_ROUNDING = 1e-12
_SOLVER_NOISE = 1e-5  # As a share of the largest dose or amount.


@dataclass(frozen=True)
class RoleChecks:
    """The volumes, flows and amounts that must not be negative. `moving` ones can change between rows."""

    steady: tuple[Role, ...]
    moving: tuple[Role, ...]
    steady_values: Formula
    moving_values: Formula

    @property
    def inputs(self) -> list[Node]:
        return symbols([role.value for role in (*self.steady, *self.moving)], INPUTS)

    @property
    def states(self) -> list[Node]:
        return symbols([role.value for role in self.moving], Kind.STATE)


@dataclass(frozen=True)
class _Equations:
    """A model as a cache's key. Draws of its parameters are other models with the same equations."""

    model: Model

    def _key(self) -> tuple[object, ...]:
        return self.model.compartments, *self.model.variables.items()

    def __hash__(self) -> int:
        return hash(self._key())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Equations) and self._key() == other._key()


def checks_of(model: Model, records: Records) -> RoleChecks:
    dosed = np.unique(records.compartment[records.events.is_dose]).tolist() if model.compartments else []
    return _checks(_Equations(model), tuple(model.compartment_names[index] for index in dosed))


@lru_cache(maxsize=16)
def _checks(equations: _Equations, dosed: tuple[str, ...]) -> RoleChecks:
    found = roles(equations.model, dosed)
    moving = tuple(role for role in found if role.value.uses(Kind.TIME | Kind.STATE))
    steady = tuple(role for role in found if role not in moving)
    return RoleChecks(steady, moving, *(Formula(role.value for role in each) for each in (steady, moving)))


class NegativeValueMonitor:
    """Follows one batch through the event loop, and reports each lane once."""

    def __init__(self, checks: RoleChecks, states: Sequence[Node], lanes: int, records: Records) -> None:
        self._checks, self._states = checks, states
        self._has_not_failed = np.ones(lanes, dtype=bool)
        self._largest = np.full(lanes, records.events["AMT"].max() if checks.states else 0.0)
        self._checked_inputs: list[Array] | None = None  # Those of the last check of the steady roles.

    def at_start(self, values: Bindings, time: Array, among: Array | bool = True) -> list[LaneFailure]:
        """The lanes whose inputs are impossible from this time on."""
        formula = self._checks.steady_values
        inputs = [values[node] for node in formula.symbols]
        if self._checked_inputs is not None and all(
            a is b for a, b in zip(inputs, self._checked_inputs, strict=True)
        ):
            return []
        self._checked_inputs = inputs if np.all(among) else None
        failures = []
        for role, value in zip(self._checks.steady, formula(values), strict=True):
            failures += self._failures(role, values, (value < -_ROUNDING) & among, time)
        return failures

    def after(self, segment: Segment, values: Bindings, samples: Samples, y: Array) -> list[LaneFailure]:
        """The lanes that became impossible on a segment, at whose end the amounts are `y`."""
        if not self._checks.steady and not self._checks.moving:
            return []
        # A change at the very end of a window does not reach into it.
        is_real = (segment.end > segment.start) | (segment.last > segment.first)
        failures = self.at_start(values, segment.start, is_real)
        if not self._checks.moving:
            return failures
        index = np.arange(segment.first.min(), segment.last.max())
        is_own = (segment.first <= index[:, None]) & (index[:, None] < segment.last)
        recorded = dict(zip(samples.states.tolist(), samples.values[:, index], strict=True))
        failures += self._at_moments(values, samples.times[index], is_own, recorded)
        # On the last segment, the solver may have run past the end.
        is_reached = is_real & (segment.limit == segment.end)
        return failures + self._at_moments(
            values, segment.end[None], is_reached[None], dict(enumerate(y[:, None]))
        )

    def _at_moments(
        self, values: Bindings, times: Array, is_own: Array, amounts: dict[int, Array]
    ) -> list[LaneFailure]:
        """All arrays are moments by lanes."""
        if not is_own.any():
            return []
        states = {self._states[index]: amount for index, amount in amounts.items()}
        for amount in (states[state] for state in self._checks.states):
            self._largest = np.fmax(self._largest, np.where(is_own, amount, 0).max(axis=0))
        values, failures = {**values, **states, TIME: times}, []
        for role, value in zip(self._checks.moving, self._checks.moving_values(values), strict=True):
            noise = _SOLVER_NOISE if role.value.uses(Kind.STATE) else _ROUNDING
            is_negative = is_own & (value < -noise * (self._largest if role.value.is_a(Kind.STATE) else 1))
            first = np.where(is_negative, times, np.inf).min(axis=0)
            failures += self._failures(role, values, first < np.inf, first)
        return failures

    def _failures(self, role: Role, values: Bindings, is_negative: Array, times: Array) -> list[LaneFailure]:
        is_new = is_negative & self._has_not_failed
        if not is_new.any():
            return []
        self._has_not_failed &= ~is_new
        factors = Formula(node for _, node in role.factors)(values)
        at_fault = [
            name
            for (name, _), value in zip(role.factors, factors, strict=True)
            if ((value < 0) & is_new).any()
        ]
        cause = f"{role.title} is negative" + (f" ({', '.join(at_fault)})" if at_fault else "")
        return [LaneFailure(np.flatnonzero(is_new), np.broadcast_to(times, is_new.shape)[is_new], cause)]
