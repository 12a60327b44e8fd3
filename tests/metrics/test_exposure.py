"""Exposure against closed forms and fine solves, from tables with two sampling times."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

from etascope import EtascopeError, exposure
from support import dose, run, samples

ORAL = "d/dt(depot) = -ka*depot; d/dt(central) = ka*depot - k*central; alag(depot) = lag; y = central"
BOLUS = "d/dt(a) = -k*a; y = a"


@given(st.floats(0.5, 40), st.floats(0.01, 0.4), st.sampled_from([1, 150]))
def test_an_oral_dose_matches_its_closed_form(ka, k, subjects):
    lags = np.linspace(0.3, 2, subjects)
    peak_time = np.log(ka / k) / (ka - k)

    def curve(age):
        return 100 * ka / (ka - k) * (np.exp(-k * age) - np.exp(-ka * age))

    level = 0.9 * curve(peak_time)
    result = exposure(
        run(ORAL, dose(), *samples(1, 48), n=subjects, values={"ka": ka, "k": k, "lag": lags}),
        0,
        48,
        above=[level],
    )
    rise, fall = (
        brentq(lambda age: curve(age) - level, *ends) for ends in ((0, peak_time), (peak_time, 500))
    )
    np.testing.assert_allclose(result.cmax, curve(peak_time), rtol=1e-4)
    np.testing.assert_allclose(result.tmax, lags + peak_time, rtol=1e-3)
    np.testing.assert_allclose(result.trough, curve(48 - lags), rtol=1e-8)
    np.testing.assert_allclose(
        result.auc, (100 - 100 * np.exp(-ka * (48 - lags)) - curve(48 - lags)) / k, rtol=1e-5
    )
    np.testing.assert_allclose(result.time_above[level], fall - rise, rtol=1e-3)
    np.testing.assert_allclose(result.last_above[level], lags + fall, rtol=1e-3)


def test_a_window_holds_the_dose_at_its_start_and_not_the_one_at_its_end():
    result = exposure(run(BOLUS, dose(II=12, ADDL=5), *samples(1, 70), values={"k": 0.1}), 12, 24)
    peak = 100 * (1 + np.exp(-1.2))
    assert (result.cmax, result.tmax, result.cmin, result.trough) == pytest.approx(
        (peak, 0, peak * np.exp(-1.2), peak * np.exp(-1.2))
    )
    assert result.cavg == pytest.approx(peak * (1 - np.exp(-1.2)) / 1.2)


def test_a_nonlinear_model_matches_a_very_fine_solve():
    text = (
        "d/dt(a) = -3*a; d/dt(c) = 3*a - vm*c/(2 + c); r(0) = 1; "
        "d/dt(r) = 0.8*(1 + 5*c^3/(27000 + c^3) - r); y = r"
    )
    result = exposure(
        run(text, dose(II=24, ADDL=1), *samples(0.1, 60), n=2, values={"vm": [6, 20]}), 10, 55, above=[2]
    )
    for subject, vm in enumerate([6, 20]):

        def slopes(_, y, vm=vm):
            return (
                -3 * y[0],
                3 * y[0] - vm * y[1] / (2 + y[1]),
                0.8 * (1 + 5 * y[1] ** 3 / (27000 + y[1] ** 3) - y[2]),
            )

        first = solve_ivp(slopes, (0, 24), [100, 0, 1], "LSODA", dense_output=True, rtol=1e-11, atol=1e-12)
        second = solve_ivp(
            slopes, (24, 55), first.y[:, -1] + [100, 0, 0], "LSODA", dense_output=True, rtol=1e-11, atol=1e-12
        )
        times = np.linspace(10, 55, 225_001)
        fine = np.concatenate([first.sol(times[times < 24])[2], second.sol(times[times >= 24])[2]])
        expected = (
            fine.max(),
            times[fine.argmax()] - 10,
            fine.min(),
            np.trapezoid(fine, times),
            45 * np.mean(fine > 2),
        )
        actual = [
            each[subject]
            for each in (result.cmax, result.tmax, result.cmin, result.auc, result.time_above[2])
        ]
        assert actual == pytest.approx(expected, rel=1e-3)


def test_a_kink_inside_a_leg_is_refined_until_it_is_found():
    text = "d/dt(a) = 1 - 30*(t > 17.3 && t < 17.6); a(0) = 1; y = a"
    result = exposure(run(text, *samples(1, 24)), 10, 24)
    assert (result.cmax, result.cmin) == pytest.approx((18.3, 9.6), rel=1e-3)


def test_a_window_may_span_a_reset_and_a_change_of_covariate():
    rows = dose(V=1), {"TIME": 2, "EVID": 2, "V": 2}, dose(5, 400, EVID=4), *samples(10)
    result = exposure(run("d/dt(a) = 0; y = a/V", *rows), 1, 10)
    assert (result.auc, result.cmax, result.tmax, result.cmin, result.trough) == pytest.approx(
        (100 + 150 + 1000, 200, 4, 50, 200)
    )


def test_subjects_with_their_own_rows_and_one_who_fails():
    rows = [
        row | {"ID": index, "k": k}
        for index, k in enumerate([0.1, 0.2])
        for row in (dose(index), *samples(10))
    ]
    result = run(BOLUS, *rows, dose(ID=5, k=-1e5), *samples(10, ID=5))
    areas = exposure(result, 0, 10).auc
    assert areas[:2] == pytest.approx([1000 * (1 - np.exp(-1)), 500 * (1 - np.exp(-1.8))])
    assert np.isnan(areas[2]) and [each.subject for each in result.failures_so_far] == ["5"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ((dose(), *samples(5)), "before the window ends"),
        ((dose(), *samples(20), dose(EVID=4), *samples(20)), "clock starts again"),
    ],
)
def test_a_window_that_the_table_does_not_define_is_refused(rows, cause):
    with pytest.raises(EtascopeError, match=cause):
        exposure(run(BOLUS, *rows, values={"k": 1}), 0, 10)
