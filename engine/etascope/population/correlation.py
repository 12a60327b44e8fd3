"""Correlation matrices: whether one is possible, and draws that follow it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from etascope.core.arrays import Array
from etascope.core.errors import ModelError
from etascope.language.model import Model

_ROUNDING = 1e-8


@dataclass(frozen=True)
class Conflict:
    """Correlations that cannot all hold."""

    pairs: tuple[tuple[str, str], ...]
    cause: str


def _is_possible(matrix: Array, members: Sequence[int]) -> bool:
    part = matrix[np.ix_(members, members)]
    return bool(np.isfinite(part).all() and np.linalg.eigvalsh(part).min(initial=0) > -_ROUNDING)


def find_conflict(names: Sequence[str], correlations: Sequence[Sequence[float]] | Array) -> Conflict | None:
    """A smallest set of entries that makes the matrix impossible. A singular matrix is possible."""
    matrix, members = np.asarray(correlations), list(range(len(names)))
    if _is_possible(matrix, members):
        return None
    for row, column in combinations(members, 2):
        if not abs(matrix[row, column]) <= 1 + _ROUNDING:
            pair = f"{names[row]} and {names[column]}"
            cause = f"The correlation of {pair} is {matrix[row, column]:.3g}; it must lie between -1 and 1."
            if np.isinf(matrix[row, column]):
                cause = f"{pair} have a covariance, but one of them has no variance."
            return Conflict(((names[row], names[column]),), cause)
    for member in list(members):
        others = [other for other in members if other != member]
        if not _is_possible(matrix, others):
            members = others
    pairs = list(combinations(members, 2))
    listed = ", ".join(f"{names[row]}–{names[column]} {matrix[row, column]:.3g}" for row, column in pairs)
    return Conflict(
        tuple((names[row], names[column]) for row, column in pairs),
        f"These correlations cannot all hold at once: {listed}. Change one of them.",
    )


def check_correlations(model: Model) -> None:
    for block in model.blocks:
        if len(block.names) > 1 and (conflict := find_conflict(block.names, block.correlations)):
            raise ModelError(conflict.cause, block.statements[0].to(block.statements[-1]))


def correlate(independent: Sequence[Array], correlations: Sequence[Sequence[float]] | Array) -> list[Array]:
    """Standard normal draws, mixed so that they have these correlations.

    The symmetric root exists for singular matrices, does not depend on the order of the effects, and moves
    smoothly while a correlation is dragged.
    """
    matrix = np.asarray(correlations)
    linked = np.flatnonzero(np.count_nonzero(matrix, axis=0) > 1).tolist()
    mixed = list(independent)
    if linked:
        values, vectors = np.linalg.eigh(matrix[np.ix_(linked, linked)])
        root = vectors * np.sqrt(np.where(values > _ROUNDING, values, 0)) @ vectors.T
        for index, weights in zip(linked, root, strict=True):
            mixed[index] = np.asarray(
                sum(weight * independent[other] for weight, other in zip(weights, linked, strict=True))
            )
    return mixed
