"""FOCEI against a plain implementation on closed-form predictions, and against nlmixr2."""

import json
import math

import numpy as np
import pytest
from scipy import special

from estimation.studies import THEOPHYLLINE, TIMES, Oracle, assert_is_optimum, fit, oral, rows, stored

DOSE = [{"AMT": 100}]
TRUTH = {"tcl": 3, "tv": 30, "ka": 1.5, "e.cl": 0.1, "e.v": 0.08, "a": 0.08, "b": 0.1}
INI = "tcl <- c(0, 5); tv <- c(0, 20); e.cl ~ 0.2; e.v ~ 0.2\n"
MODEL = "cl <- tcl * exp(e.cl); v <- tv * exp(e.v)\n"
EFFECTS = ["e.cl", "e.v"]


def individual(p, eta):
    return p["tcl"] * np.exp(eta[0]), p["tv"] * np.exp(eta[1])


def bolus(p, eta, time=TIMES):
    cl, v = individual(p, eta)
    return 100 / v * np.exp(-cl / v * time)


def proportional(effects, predict):
    return Oracle(effects, lambda p, eta, i: (f := predict(p, eta, i), p["b"] * f))


@pytest.mark.parametrize(
    ("ini", "line", "spread"),
    [
        ("b <- 0.3", "prop(b)", lambda p, f: p["b"] * f),
        ("a <- 0.3; b <- 0.3", "add(a) + prop(b)", lambda p, f: np.hypot(p["a"], p["b"] * f)),
    ],
    ids=["proportional", "combined"],
)
def test_an_error_that_grows_with_the_prediction_interacts_with_the_effects(ini, line, spread):
    oracle = Oracle(EFFECTS, lambda p, eta, i: (f := bolus(p, eta), spread(p, f)))
    data = rows(oracle.simulate(TRUTH, 12), TIMES, DOSE)
    result = fit(INI + ini, MODEL + f"cp <- linCmt(); cp ~ {line}", data).result
    assert result.method == "FOCEI"
    assert result.ofv == pytest.approx(-2 * result.loglik - oracle.y.size * math.log(2 * math.pi))
    assert_is_optimum(result, oracle)


def test_log_normal_error_gives_the_likelihood_of_the_values_and_not_of_their_logarithms():
    oracle = Oracle(EFFECTS, lambda p, eta, i: (np.log(bolus(p, eta)), p["b"]))
    logs = oracle.simulate(TRUTH, 12)
    found = fit(INI + "b <- 0.3", MODEL + "cp <- linCmt(); cp ~ lnorm(b)", rows(np.exp(logs), TIMES, DOSE))
    assert_is_optimum(found.result, oracle, shift=2 * logs.sum())


def test_a_block_of_three_is_estimated_whole():
    oracle = proportional(
        [*EFFECTS, "e.ka"], lambda p, eta, i: oral(TIMES, *individual(p, eta), p["tka"] * np.exp(eta[2]))
    )
    truth = TRUTH | {"tka": 1.5, "e.ka": 0.2, "e.cl:e.v": 0.05, "e.v:e.ka": -0.04, "b": 0.05}
    found = fit(
        "tcl <- 5; tv <- 20; tka <- 1; b <- 0.2; e.cl + e.v + e.ka ~ c(0.2, 0.01, 0.2, 0, 0, 0.2)",
        MODEL + "ka <- tka * exp(e.ka); cp <- linCmt(); cp ~ prop(b)",
        rows(oracle.simulate(truth, 10), TIMES, DOSE),
    )
    assert_is_optimum(found.result, oracle)


def test_two_outputs_share_the_effects_of_a_block():
    def moments(p, eta, i):
        f = bolus(p, eta)
        means, sds = [f, 10 * f / (p["c50"] + f)], [p["b"] * f, np.full(len(f), p["a"])]
        return np.ravel(means, order="F"), np.ravel(sds, order="F")

    oracle = Oracle(EFFECTS, moments)
    y = oracle.simulate(TRUTH | {"c50": 1, "a": 0.5, "e.cl:e.v": 0.04}, 10)
    found = fit(
        "tcl <- 5; tv <- 20; c50 <- 2; a <- 1; b <- 0.2; e.cl + e.v ~ c(0.2, 0.01, 0.2)",
        MODEL + "cp <- linCmt(); effect <- 10 * cp / (c50 + cp); cp ~ prop(b); effect ~ add(a)",
        rows(y, TIMES.repeat(2), DOSE, DVID=np.tile([1, 2], len(TIMES))),
    )
    assert_is_optimum(found.result, oracle)


def test_each_occasion_has_an_effect_of_its_own():
    times = TIMES[1::2]
    oracle = proportional(
        [*EFFECTS, "kappa", "kappa"],
        lambda p, eta, i: np.concatenate([bolus(p, [eta[0] + each, eta[1]], times) for each in eta[2:]]),
    )
    data = rows(
        oracle.simulate(TRUTH | {"kappa": 0.05}, 10),
        np.append(times, times + 100),
        [{"AMT": 100, "OCC": 1}, {"AMT": 100, "TIME": 100, "EVID": 4, "OCC": 2}],
        OCC=np.repeat([1, 2], 4),
    )
    model = "cl <- tcl * exp(e.cl + kappa); v <- tv * exp(e.v); cp <- linCmt(); cp ~ prop(b)"
    assert_is_optimum(fit(INI + "kappa ~ 0.1 | OCC; b <- 0.2", model, data).result, oracle)


def test_a_lag_time_may_vary_between_subjects():
    times = TIMES + 0.75
    oracle = proportional(
        [*EFFECTS, "e.lag"],
        lambda p, eta, i: oral(times - p["tlag"] * np.exp(eta[2]), *individual(p, eta), p["ka"]),
    )
    found = fit(
        INI + "ka <- fix(1.5); tlag <- c(0, 0.3); e.lag ~ 0.1; b <- 0.2",
        MODEL + "d/dt(gut) <- -ka * gut; d/dt(x) <- ka * gut - cl / v * x; alag(gut) <- tlag * exp(e.lag)\n"
        "cp <- x / v; cp ~ prop(b)",
        rows(oracle.simulate(TRUTH | {"tlag": 0.5, "e.lag": 0.1, "b": 0.05}, 10), times, DOSE),
    )
    assert_is_optimum(found.result, oracle)


def test_an_infusion_at_steady_state_may_last_differently_in_each_subject():
    times = np.array([0.2, 0.4, 0.6, 5, 7, 9, 11.5])

    def predict(p, eta, i):
        (cl, v), length = individual(p, eta), p["tdur"] * np.exp(eta[2])
        since = times + 12 * np.arange(100)[:, None]
        during = np.minimum(since, length)
        return (100 / length / cl * -np.expm1(-cl / v * during) * np.exp(-cl / v * (since - during))).sum(0)

    oracle = proportional([*EFFECTS, "e.dur"], predict)
    y = oracle.simulate(TRUTH | {"tdur": 1.6, "e.dur": 0.1, "b": 0.03}, 10)
    found = fit(
        INI + "tdur <- c(0, 2); e.dur ~ 0.1; b <- 0.2",
        MODEL + "d/dt(x) <- -cl / v * x; dur(x) <- tdur * exp(e.dur); cp <- x / v; cp ~ prop(b)",
        rows(y, times, [{"AMT": 100, "RATE": -2, "SS": 1, "II": 12}]),
    )
    assert_is_optimum(found.result, oracle)


@pytest.mark.parametrize("carry", ["locf", "nocb"])
def test_a_covariate_may_change_between_rows(carry):
    renal = np.random.default_rng(2).uniform(0.4, 1.6, (10, len(TIMES)))

    def predict(p, eta, i):
        cl, v = individual(p, eta)
        held = renal[i] if carry == "nocb" else np.append(1, renal[i, :-1])
        return 100 / v * np.exp(-np.cumsum(cl * held ** p["power"] / v * np.diff(TIMES, prepend=0)))

    oracle = proportional(EFFECTS, predict)
    data = rows(oracle.simulate(TRUTH | {"power": 0.8}, 10), TIMES, [{"AMT": 100, "RF": 1}], RF=renal)
    model = "cl <- tcl * RF^power * exp(e.cl); v <- tv * exp(e.v); cp <- linCmt(); cp ~ prop(b)"
    assert_is_optimum(fit(INI + "power <- 0; b <- 0.2", model, data, carry=carry).result, oracle)


def test_saturable_elimination_has_the_standard_errors_of_its_closed_form():
    def predict(p, eta, i):
        (vm, v), km = individual(p, eta), p["km"]
        return km * special.wrightomega(np.log(100 / v / km) + (100 - vm * TIMES) / v / km)

    oracle = proportional(EFFECTS, predict)
    found = fit(
        INI + "km <- c(0, 2); b <- 0.2",
        MODEL + "cp <- x / v; d/dt(x) <- -cl * cp / (km + cp); cp ~ prop(b)",
        rows(oracle.simulate(TRUTH | {"tcl": 8, "km": 1}, 10), TIMES, DOSE),
    )
    assert_is_optimum(found.result, oracle, within=0.01)


def test_a_turnover_model_has_the_standard_errors_of_its_integral():
    times, (nodes, weights) = 2 * TIMES, np.polynomial.legendre.leggauss(40)

    def predict(p, eta, i):
        past = times * (nodes[:, None] + 1) / 2
        level = 100 / 30 * np.exp(-0.2 * past)
        lost = weights @ (level / (p["c50"] * np.exp(eta[1]) + level) * np.exp(-p["k"] * (times - past)))
        return p["base"] * np.exp(eta[0]) * (1 - p["k"] * lost * times / 2)

    oracle = proportional(["e.base", "e.c50"], predict)
    y = oracle.simulate({"base": 50, "c50": 1, "k": 0.4, "e.base": 0.05, "e.c50": 0.3, "b": 0.05}, 10)
    found = fit(
        "base <- c(0, 30); c50 <- c(0, 2); k <- c(0, 0.2); e.base ~ 0.1; e.c50 ~ 0.1; b <- 0.2",
        "d/dt(x) <- -0.2 * x; cp <- x / 30; r0 <- base * exp(e.base); r(0) <- r0\n"
        "d/dt(r) <- k * r0 * (1 - cp / (c50 * exp(e.c50) + cp)) - k * r; y <- r; y ~ prop(b)",
        rows(y, times, DOSE),
    )
    assert_is_optimum(found.result, oracle, within=0.01)


def test_a_residual_error_that_starts_far_too_small_does_not_lead_the_search_astray():
    generator = np.random.default_rng(1)
    cl, v, ka = np.exp(0.3 * generator.standard_normal((3, 10, 1)))
    data = rows(oral(TIMES, 3 * cl, 30 * v, 1.5 * ka) * generator.normal(1, 0.15, (10, 8)), TIMES, DOSE)
    model = MODEL + "ka <- tka * exp(e.ka); cp <- linCmt(); cp ~ prop(b)"
    far, near = (fit(INI + f"tka <- 1; e.ka ~ 0.1; b <- {b}", model, data).result for b in (0.002, 0.15))
    assert far.converged
    assert far.ofv == pytest.approx(near.ofv, abs=1e-3)


def test_theophylline_agrees_with_nlmixr2():
    result, expected = stored("theophylline").result, json.loads((THEOPHYLLINE / "expected.json").read_text())
    assert result.ofv == pytest.approx(expected["ofv"], abs=0.01)
    assert result.values == pytest.approx(expected["estimates"], rel=0.02)
    assert not result.warnings


EQUATIONS = "d/dt(depot) <- -ka * depot; d/dt(central) <- ka * depot - cl / v * central{}; cp <- central / v"


@pytest.mark.parametrize(
    ("factor", "kinetics"),
    [
        (3, "cp <- linCmt()"),
        (1 / 3, "cp <- linCmt()"),
        (1, EQUATIONS.format("")),
        (1, EQUATIONS.format(" - 1e-14 * central^2")),
    ],
    ids=["too high", "too low", "equations", "adaptive solver"],
)
def test_theophylline_has_one_optimum_however_it_is_started_or_written(factor, kinetics):
    up, best = math.log(factor), stored("theophylline").result
    result = fit(
        f"lka <- {0.45 + up}; lcl <- {1 + up}; lv <- {3.45 + up}; add.sd <- c(0, {0.7 * factor})\n"
        f"eta.ka ~ {0.6 * factor}; eta.cl ~ {0.3 * factor}; eta.v ~ {0.1 * factor}",
        f"ka <- exp(lka + eta.ka); cl <- exp(lcl + eta.cl); v <- exp(lv + eta.v)\n"
        f"{kinetics}; cp ~ add(add.sd)",
        THEOPHYLLINE / "data.csv",
    ).result
    assert result.ofv == pytest.approx(best.ofv, abs=2e-3)
    assert result.values == pytest.approx(best.values, rel=5e-3)
    assert result.errors == pytest.approx(best.errors, rel=0.01)
