"""Variables that rxode2 would keep from an earlier row, because no branch assigns them any longer."""

import numpy as np

from etascope.expressions.graph import INPUTS, TIME, Formula, Node, ordered

_TRIALS = 4000


def can_lapse(assigned: Node, *, inputs_change: bool = False) -> bool:
    """Whether one subject can meet this condition at some time, and no longer at a later one.

    Parameters and covariates are the same at both times, unless `inputs_change`.
    Separate `if`s often cover every case between them. Trying the values at and between the numbers in
    their tests shows that without any algebra.
    """
    if not assigned.uses(~INPUTS):
        # A run decides this exactly, from its subjects' own values.
        return inputs_change and assigned.uses(INPUTS)
    formula, generator = Formula([assigned]), np.random.default_rng(0)
    numbers = np.unique([0, *(node.value for node in ordered([assigned]) if np.isfinite(node.value))])
    values = np.concatenate([numbers, (numbers[1:] + numbers[:-1]) / 2, [2 * numbers[-1] + 1]])
    moments = {}
    for each in formula.symbols:
        tried = generator.choice(values, (1 if each.uses(INPUTS) and not inputs_change else 2, _TRIALS))
        moments[each] = np.sort(tried, axis=0) if each is TIME else tried
    earlier, later = formula(moments)[0] != 0
    return bool((earlier & ~later).any())
