"""The values of a model's parameters, random effects and covariates, for every subject and row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from etascope.core.arrays import Array, pick, take_lanes
from etascope.expressions.graph import Node


@dataclass(frozen=True, eq=False)
class Stepwise:
    """A value that can change from row to row: `values[level[row], subject]`."""

    values: Array
    level: Array
    backward: bool = False  # Between two rows the later one's value holds (nocb), not the earlier one's.


@dataclass(frozen=True, eq=False)
class Inputs:
    fixed: Mapping[Node, Array]  # One value, or one for each subject.
    stepwise: Mapping[Node, Stepwise]

    def of(self, subjects: Array) -> "Inputs":
        return Inputs(
            {node: take_lanes(value, subjects) for node, value in self.fixed.items()},
            {
                node: replace(step, values=take_lanes(step.values, subjects))
                for node, step in self.stepwise.items()
            },
        )

    def at(self, rows: Array, following: Array | None = None) -> dict[Node, Array]:
        """The values on `rows`; or, given the rows that follow them, the values between the two."""
        values = dict(self.fixed)
        for node, step in self.stepwise.items():
            values[node] = pick(
                step.values, step.level[following if step.backward and following is not None else rows]
            )
        return values

    def having(self, node: Node, step: Stepwise) -> "Inputs":
        return Inputs(self.fixed, {**self.stepwise, node: step})

    def only(self, needed: Iterable[Node]) -> "Inputs":
        names = set(needed)
        return Inputs(
            {node: value for node, value in self.fixed.items() if node in names},
            {node: step for node, step in self.stepwise.items() if node in names},
        )

    def changes(self, episodes: Array) -> Array:
        """The rows after which some value in force differs from the one before."""
        changed = np.zeros(episodes[-1], dtype=bool)
        for step in self.stepwise.values():
            differs = np.diff(step.level, prepend=0) != 0
            differs[episodes[:-1]] = False
            changed |= np.roll(differs, -1) if step.backward else differs
        return np.flatnonzero(changed)
