import numpy as np
import pytest

import etascope
from formats.models.nonmem.small_run import BOLUS, predicted


@pytest.mark.parametrize("value", ["TVV", "THETA(2)", "2*TVV/2"])
def test_a_value_that_both_branches_assign_replaces_the_one_before(write, value):
    branches = f"IF (WT.GT.50) THEN\nV={value}\nELSE\nV={value}\nENDIF"
    path = write(PK=f"CL=THETA(1)*EXP(ETA(1))\nTVV=THETA(2)\nV=1\n{branches}\nS1=V")
    np.testing.assert_allclose(predicted(path)[0], BOLUS)


def test_an_item_read_once_by_pk_is_refused_in_error_even_in_the_same_expression(write):
    once = "CALLFL=1\nCL=THETA(1)*EXP(ETA(1))\nV=THETA(2)*(WT/70)\nS1=V"
    np.testing.assert_allclose(predicted(write(PK=once))[0], BOLUS)
    with pytest.raises(etascope.EtascopeError, match="an item that other code uses"):
        predicted(write(PK=once, ERROR="Y=F*(WT/70)*(1+EPS(1))"))
