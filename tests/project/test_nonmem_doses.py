import pytest

from etascope import EtascopeError
from etascope.formats.library import first_example
from etascope.language.reader import parse_model
from etascope.project.nonmem_doses import from_nonmem


def dose_rows(*lines):
    return from_nonmem([line.split() for line in lines], parse_model(first_example().model))[1:]


@pytest.mark.parametrize("decimals", ["", ".0", ",00"])
def test_codes_mean_the_same_with_decimals(decimals):
    lines = ("0 100 1 1 0 12 2 1", "6 0 0 2 0 0 0 0", "48 50 4 2 -2 0 0 0")
    written = (" ".join([time, *(cell + decimals for cell in rest)]) for time, *rest in map(str.split, lines))
    assert dose_rows("TIME AMT EVID CMT RATE II ADDL SS", *written) == [
        ["0", "100", "Oral", "", "12", "3", "Steady state"],
        ["48", "50", "IV", "Modelled duration", "", "", "Reset"],
    ]


def test_further_doses_without_an_interval_are_not_dropped():
    assert dose_rows("TIME AMT ADDL", "0 100 4") == [["0", "100", "", "", "", "5", ""]]


def test_an_unknown_steady_state_code_is_refused():
    with pytest.raises(EtascopeError, match="SS is 3 at time 0"):
        dose_rows("TIME AMT II SS", "0 100 12 3")
