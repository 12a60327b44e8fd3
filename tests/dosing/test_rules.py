import numpy as np
import pytest

from etascope import LimitError, TableError
from support import assert_within_peak, dose, predict, run, samples, table

DECAY = "d/dt(a) = -K*a; y = a"
TWO_OUTPUTS = "d/dt(a) = -a; d/dt(b) = 0; b(0) = 7; cp = a + 1; cp ~ add(1) | plasma; b ~ add(1)"


@pytest.mark.parametrize(("carry", "exposures"), [("locf", [0.2, 1.1]), ("nocb", [0.6, 2.1])])
def test_a_covariate_holds_forward_or_backward(carry, exposures):
    result = run(DECAY, dose(K=0.1), *samples(2, K=0.3), *samples(5, K=0.5), carry=carry)
    assert result["y"][0] == pytest.approx(100 * np.exp(-np.array(exposures)))
    assert result["K"][0].tolist() == [0.3, 0.5] and result.solver == "exact"


def test_an_empty_covariate_cell_is_carried_and_never_read_as_zero():
    assert predict(DECAY, dose(), *samples(1, K=0.1), *samples(2)) == pytest.approx(
        100 * np.exp([-0.1, -0.2])
    )
    with pytest.raises(TableError, match="ID 2 has no value for K"):
        run(DECAY, *samples(1, ID=1, K=0.1), *samples(1, ID=2))


@pytest.mark.parametrize(("carry", "expected"), [("locf", [0, 100, 150]), ("nocb", [0, 50, 75])])
def test_a_lag_is_kept_from_the_row_and_f_is_the_one_in_force_at_entry(carry, expected):
    rows = [
        dose(II=10, ADDL=1, L=2, B=1),
        *samples(1, L=5, B=1),
        *samples(3, L=5, B=0.5),
        *samples(12.5, L=5, B=0.25),
    ]
    assert run("d/dt(a) = 0; alag(a) = L; f(a) = B; y = a", *rows, carry=carry)["y"][0].tolist() == expected


def test_a_dose_at_its_rows_time_takes_that_rows_f():
    rows = [*samples(0, B=1), dose(0, B=0.5), *samples(0, B=0.1)]
    for carry in ("locf", "nocb"):
        assert run("d/dt(a) = 0; f(a) = B; y = a", *rows, carry=carry)["y"][0].tolist() == [0, 50]


def test_dur_keeps_the_length_whatever_f_is():
    assert predict("d/dt(a) = 0; f(a) = 0.5; y = a", dose(DUR=4), *samples(2, 4, 6)) == pytest.approx(
        [25, 50, 50]
    )


@pytest.mark.parametrize("extra", ["", " - 1e-17*a^2"], ids=["exact", "ode"])
def test_a_negative_cmt_empties_a_compartment_until_it_is_switched_on(extra):
    text = f"d/dt(a) = -0.1*a{extra}; d/dt(urine) = 0.1*a; y = urine"
    off, on = {"TIME": 2, "EVID": 2, "CMT": -2}, {"TIME": 4, "EVID": 2, "CMT": 2}
    expected = 100 * np.array([1 - np.exp(-0.2), 0, np.exp(-0.4) - np.exp(-0.6)])
    assert_within_peak(predict(text, dose(), *samples(2), off, *samples(3), on, *samples(6)), expected)
    assert predict(text, dose(), off, dose(3, 5, CMT=2), *samples(3)) == pytest.approx(5)


def test_a_reset_restores_the_initial_values():
    assert predict(
        "a(0) = 7; d/dt(a) = 1; y = a", *samples(2), {"TIME": 5, "EVID": 3}, *samples(6)
    ) == pytest.approx([9, 8])


def test_output_times_are_the_requested_ones_bit_for_bit():
    times = [0.1 + 0.2, 1 / 3, np.pi]
    result = run(DECAY, dose(), *samples(*times), values={"K": 1})
    assert result.times.tolist() == result.to_frame().TIME[1:].tolist() == times


def test_a_compartment_may_be_named_and_evid_left_out():
    rows = [{"TIME": 0, "AMT": 5, "CMT": "B"}, {"TIME": 1, "CMT": "b"}]
    assert predict("d/dt(a) = 0; d/dt(b) = 0; y = b", *rows).tolist() == [5]


@pytest.mark.parametrize(
    ("item", "first", "second"),
    [("DVID", 1, 2), ("CMT", "cp", "b"), ("CMT", 3, 2), ("CMT", "a", "b"), ("DVID", "plasma", "b")],
)
def test_cmt_or_dvid_chooses_among_outputs(item, first, second):
    assert predict(TWO_OUTPUTS, *samples(0, **{item: second}), *samples(0, **{item: first})).tolist() == [
        7,
        1,
    ]


def test_rows_out_of_order_are_solved_in_time_order_and_written_in_the_tables():
    frame = run(DECAY, *samples(2, 1), dose(), values={"K": 1}).to_frame()
    assert frame.TIME.tolist() == [2, 1, 0]
    assert frame.IPRED.tolist() == pytest.approx(100 * np.exp([-2, -1, 0]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (dose(1, -5), "AMT cannot be negative"),
        (dose(1, None), "no AMT"),
        (dose(1, EVID=0), "has an AMT"),
        (dose(1, EVID=9), "EVID must be"),
        (dose(1, ADDL=2), "needs an interval"),
        (dose(1, ADDL=1.5, II=1), "whole number"),
        (dose(1, SS=1), "SS needs"),
        (dose(1, RATE=-3), "-1 or -2"),
        (dose(1, RATE=5, DUR=1), "not both"),
        (dose(1, RATE=-1), r"needs rate\(a\)"),
        (dose(1, CMT=2), "no compartment 2"),
        (dose(1, CMT=-1), "needs EVID 2"),
        (samples(1, CMT="gut")[0], "does not choose"),
        (dose(None), "TIME is missing"),
    ],
)
def test_a_wrong_row_is_refused_by_its_number(row, cause):
    with pytest.raises(TableError, match=f"row 2: .*{cause}"):
        run(DECAY, *samples(0), row, values={"K": 1})


def test_doubtful_orders_are_refused():
    with pytest.raises(TableError, match="row 3: ID 1 comes back"):
        table(*(row for subject in (1, 2, 1) for row in samples(0, ID=subject)))
    with pytest.raises(TableError, match="row 3: TIME goes back"):
        table(dose(EVID=4), *samples(2, 1))


def test_doses_after_the_last_row_cost_nothing_and_too_many_are_refused():
    assert predict(DECAY, dose(II=1, ADDL=10**12), *samples(2), K=0).tolist() == [300]
    with pytest.raises(LimitError, match="limit is 100,000"):
        predict(DECAY, dose(II=1, ADDL=10**12), *samples(1e9), K=0)
