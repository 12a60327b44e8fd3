"""The search for a steady state must not change a total that the equations conserve."""

import numpy as np
import pytest

from support import dose, run, samples

RECEPTORS = """
d/dt(drug) <- -10 * drug / (50 + drug) - kon * drug * free + bound
d/dt(free) <- bound - kon * drug * free
d/dt(bound) <- kon * drug * free - bound
free(0) <- 20
y <- drug
"""


@pytest.mark.parametrize("amount", [20, 100, 115, 119])
@pytest.mark.parametrize("kon", [0.001, 0.1, 3])
def test_free_and_bound_receptors_keep_their_total(amount, kon):
    solved = run(RECEPTORS, dose(0, amount, II=12, SS=1), *samples(6), values={"kon": kon})
    np.testing.assert_allclose(solved["free"] + solved["bound"], 20, rtol=1e-4)
