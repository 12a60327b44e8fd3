"""Every row of a data set is legal for NM-TRAN, and means what the row that it came from meant."""

import numpy as np
import pandas as pd
import pytest

import etascope
from etascope.simulation.dataset import frames
from support import dose, samples, table

DRUG = "d/dt(a) = -0.1*a\nf(a) = 0.8\nrate(a) = 7\ndur(a) = 3\ny = a"
# It starts away from its own steady state, which a placebo at steady state must reach.
HORMONE = "d/dt(a) = 5 - 0.1*a\na(0) = 10\nrate(a) = 7\ndur(a) = 3\ny = a"
ROWS = [
    {"AMT": 0},
    {"AMT": 0, "II": 2, "ADDL": 3},
    {"AMT": 0, "RATE": 5},
    {"AMT": 0, "RATE": -1},
    {"AMT": 0, "RATE": -2},
    {"AMT": 0, "DUR": 2},
    {"AMT": 0, "EVID": 4},
    {"AMT": 0, "II": 12, "SS": 1, "ADDL": 2},
    {"AMT": 0, "II": 12, "SS": 2},
    {"AMT": 0, "II": 12, "SS": 1, "EVID": 4, "RATE": -2},
    {"AMT": 0, "RATE": 5, "SS": 1},
    {"II": 12, "ADDL": 0},
    {"II": 12, "SS": 1},
    {"II": 2, "ADDL": 1, "DUR": 1},
]


def written(text, *rows):
    return pd.concat(frames(etascope.simulate(etascope.parse_model(text), table(*rows)), in_time_order=True))


def assert_legal(data):
    """The rules of NONMEM's help for AMT, RATE, II, ADDL and SS."""
    is_dose = data.EVID.isin([1, 4])
    assert (data.loc[~is_dose, ["AMT", "RATE", "II", "ADDL", "SS"]] == 0).all(axis=None)
    single, steady = data[is_dose & (data.SS == 0)], data[data.SS > 0]
    assert (single.AMT > 0).all() and ((single.II > 0) == (single.ADDL > 0)).all()
    assert ((steady.AMT > 0) == (steady.II > 0)).all()
    constant = steady[steady.AMT == 0]
    assert (constant.ADDL == 0).all() and (constant.RATE != -2).all()


@pytest.mark.parametrize("text", [DRUG, HORMONE])
@pytest.mark.parametrize("before", [[], [dose(0, II=4, ADDL=5)]])
@pytest.mark.parametrize("items", ROWS, ids=str)
def test_a_row_is_legal_and_reads_back_to_the_same_predictions(text, before, items):
    data = written(text, *before, dose(5) | items, *samples(5, 6, 20))
    assert_legal(data)
    again = etascope.simulate(etascope.parse_model(text), etascope.read_events(data))
    np.testing.assert_allclose(again["IPRED"][0], data.IPRED[data.EVID == 0], atol=1e-8)


def test_a_placebo_at_steady_state_is_no_dose_where_it_changes_nothing():
    assert written(DRUG, dose(0, 0, II=12, SS=1), *samples(1)).EVID.tolist() == [2, 0]


def test_a_dose_of_zero_still_switches_its_compartment_on():
    data = written(HORMONE, {"TIME": 0, "EVID": 2, "CMT": -1}, dose(5, 0), *samples(15))
    assert data.EVID.tolist() == [2, 2, 0] and data.CMT.tolist()[:2] == [-1, 1]
    assert data.IPRED.iloc[-1] == pytest.approx(50 * (1 - np.exp(-1)))
