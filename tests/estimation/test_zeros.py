"""Samples of 0, and other data on which a likelihood has no optimum."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from estimation.studies import fit, oral, rows
from etascope import EtascopeError
from etascope.fitting import diagnose

TIMES = np.array([0.5, 1, 2, 4, 8, 12, 24])
INI = "lcl <- log(3); lv <- log(30); lka <- log(1.2); eta ~ 0.09; a <- c(0, 0.05); p <- c(0, 0.15)"
KINETICS = "cl <- exp(lcl + eta); v <- exp(lv); ka <- exp(lka); cp <- linCmt(); "
COMBINED = "cp ~ add(a) + prop(p)"


def study(lag=0.0):
    generator = np.random.default_rng(3)
    true = oral(TIMES - lag, 3 * np.exp(generator.normal(0, 0.3, (6, 1))), 30, 1.2)
    return rows(true * np.exp(generator.normal(0, 0.1, true.shape)), TIMES, [{"AMT": 100}])


def with_rows(frame, *added):
    extra = [pd.DataFrame({"ID": range(1, 7)} | each) for each in added]
    return pd.concat([frame, *extra]).sort_values(["ID", "TIME"], kind="stable")


def zero(time):
    return {"TIME": time, "DV": 0.0, "EVID": 0}


@cache
def clean(error):
    return fit(INI, KINETICS + error, study()).result


@pytest.mark.parametrize("error", [COMBINED, "cp ~ prop(p)", "cp ~ lnorm(p)", "cp ~ pow(p, 0.8)"])
@pytest.mark.parametrize(
    "added",
    [[zero(-0.5)], [zero(0)], [{"TIME": 336, "AMT": 100, "EVID": 1}, zero(336)]],
    ids=["earlier", "below the dose", "after a washout"],
)
def test_zeros_before_a_dose_change_nothing_and_are_counted(error, added):
    found = fit(INI, KINETICS + error, with_rows(study(), *added)).result
    assert found.converged
    assert found.ofv == pytest.approx(clean(error).ofv, abs=1e-4)
    assert found.values == pytest.approx(clean(error).values, rel=1e-3, abs=1e-5)
    assert any("Samples of 0" in note and "left out: 6 " in note for note in found.notes)


def test_under_an_additive_error_zeros_are_observations():
    assert fit(INI, KINETICS + "cp ~ add(a)", with_rows(study(), zero(0))).result.observations == 48


def test_zeros_count_where_other_blank_samples_show_the_additive_error():
    noisy = zero(0) | {"DV": [0, 0.03, 0, 0.05, 0, 0]}
    assert fit(INI, KINETICS + COMBINED, with_rows(study(), noisy)).result.observations == 48


def test_zeros_within_a_fixed_lag_are_left_out():
    found = fit(INI, KINETICS + "alag(depot) <- 0.7; " + COMBINED, study(lag=0.7)).result
    assert found.converged
    assert found.observations == 36


def test_a_measured_value_where_a_proportional_error_allows_none_is_refused_by_its_row():
    with pytest.raises(EtascopeError, match=r"row \d+: .*the prediction is 0"):
        fit(INI, KINETICS + "cp ~ prop(p)", with_rows(study(), zero(0) | {"DV": [0, 0.03, 0, 0, 0, 0]}))


def test_zeros_that_leave_no_optimum_are_named_and_a_limit_mends_them():
    ini, model = INI + "; lag <- c(0, 0.65)", KINETICS + "alag(depot) <- lag; " + COMBINED
    found = fit(ini, model, study(lag=0.7))
    assert not found.result.converged
    assert "samples of 0 (6 of them" in found.result.warnings[0]
    assert np.isfinite(diagnose(found).residuals.ipred).all()
    censored = fit(ini, model, study(lag=0.7), lloq=0.01).result
    assert censored.converged
    assert censored.values["lag"] == pytest.approx(0.7, abs=0.07)


def test_nothing_but_zeros_is_refused():
    with pytest.raises(EtascopeError, match="Every observation is 0"):
        fit(INI, KINETICS + COMBINED, rows(np.zeros((3, len(TIMES))), TIMES, [{"AMT": 100}]))
