import numpy as np
import pytest

from etascope import TableError, UnsolvedWarning
from support import assert_within_peak, dose, predict, run, samples

SATURABLE = "d/dt(a) = -vmax*a/(2.41*36 + a); y = a/36"


def test_saturable_elimination_near_its_limit_matches_the_closed_form():
    rates = np.array([200, 300, 324])
    result = [predict(SATURABLE, dose(amount=0, RATE=rate, SS=1), *samples(0), vmax=325)[0] for rate in rates]
    assert result == pytest.approx(2.41 * rates / (325 - rates), rel=1e-4)


@pytest.mark.parametrize(
    ("text", "values"),
    [(SATURABLE, {"vmax": [325, 290, 300]}), ("d/dt(a) = -k*a; y = a", {"k": [0.1, 0, 0]})],
    ids=["saturable", "linear"],
)
def test_subjects_without_a_steady_state_are_counted_and_given_no_number(text, values):
    result = run(text, dose(amount=300, II=1, SS=1), *samples(0.5), n=3, values=values)
    with pytest.warns(UnsolvedWarning, match="2 of 3 subjects"):
        assert np.isnan(result["y"]).ravel().tolist() == [False, True, True]
    assert all("no steady state" in failure.cause for failure in result.failures)


@pytest.mark.parametrize("extra", ["", " - 1e-17*a^2"], ids=["exact", "ode"])
def test_an_auc_is_left_out_and_goes_on_from_where_it_was(extra):
    text = f"d/dt(a) = -0.1*a{extra}; d/dt(auc) = a; y = auc"
    assert_within_peak(predict(text, dose(II=12, SS=1), *samples(0, 12)), [0, 1000])


@pytest.mark.parametrize(
    "text",
    [
        "d/dt(a) = -0.2*a; free(0) = 5; d/dt(free) = bound - 0.1*a*free; "
        "d/dt(bound) = 0.1*a*free - bound; y = bound",
        "d/dt(a) = -0.2*a; x(0) = 0.001; d/dt(x) = 0.2*x*(1 - x) - 0.002*a*x; y = x",
        "d/dt(a) = -(0.1 + (tad() < 2))*a; y = a",
        "d/dt(a) = -0.1*(1 + exp(-tad()))*a; y = a",
    ],
    ids=["conserved total", "unstable root", "switch after each dose", "time since the dose"],
)
def test_steady_state_is_where_long_dosing_leads(text):
    expected = predict(text, dose(II=12, ADDL=40), *samples(481, 485, 491))
    assert_within_peak(predict(text, dose(II=12, SS=1), *samples(1, 5, 11)), expected)


def test_adding_a_steady_state_does_not_double_a_baseline():
    text = "a(0) = 50; d/dt(a) = 5 - 0.1*a; y = a"
    both = predict(text, dose(II=24, SS=1), dose(12, II=24, SS=2), *samples(13))
    assert both == pytest.approx(50 + 100 * np.exp(-0.1) / (1 - np.exp(-1.2)))


def test_adding_steady_states_of_a_nonlinear_model_comes_with_a_warning():
    assert (
        "only an approximation"
        in run(SATURABLE, dose(II=1, SS=2), *samples(1), values={"vmax": 325}).notes[0]
    )


@pytest.mark.parametrize("rate", ["0.1*exp(-t/100)", "0.1*(1 + tafd())", "0.1 + (t > 5)"])
def test_a_model_that_changes_with_absolute_time_has_none(rate):
    with pytest.raises(TableError, match="row 1: the model changes with absolute time"):
        run(f"d/dt(a) = -({rate})*a; y = a", dose(II=12, SS=1), *samples(1))


def test_a_dosed_compartment_that_only_accumulates_has_none():
    with pytest.raises(TableError, match="no steady state"):
        run("d/dt(a) = -5; y = a", dose(II=12, SS=1), *samples(4))


def test_a_depot_that_empties_long_before_the_next_dose_does_not_keep_anyone_from_settling():
    text = "d/dt(depot) <- -ka * depot\nd/dt(a) <- ka * depot - vm * a / (200 + a)\ny <- a"
    values = {"ka": np.geomspace(0.5, 30, 300), "vm": np.tile([20.0, 25.0, 40.0], 100)}
    steady = run(text, dose(0, 300, II=24, SS=1), *samples(24), n=300, values=values)
    assert not steady.failures
    long = run(text, dose(0, 300, II=24, ADDL=119), *samples(24 * 120), n=300, values=values)
    np.testing.assert_allclose(steady["y"], long["y"], rtol=2e-4)
