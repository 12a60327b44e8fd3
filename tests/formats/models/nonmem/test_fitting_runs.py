"""A fit of a control stream has NONMEM's objective. The references are plain dense formulas."""

import numpy as np
import pytest
from scipy import optimize

import etascope
from estimation.studies import assert_is_optimum
from etascope import EtascopeError, fitting
from etascope.analyses.fit.fits import fit_study
from etascope.estimation.space import ParameterSpace
from etascope.formats.project_file import read_project

TIMES = np.array([1.0, 3, 6, 12])
_GENERATOR = np.random.default_rng(4)
Y = (
    10 * np.exp(-0.2 * np.exp(_GENERATOR.normal(0, 0.3, (8, 1))) * TIMES) * _GENERATOR.normal(1, 0.15, (8, 4))
).round(3)
DATA = "".join(
    f"{name},0,100,.,2\n"
    + "".join(f"{name},{time},.,{value},2\n" for time, value in zip(TIMES, own, strict=True))
    for name, own in enumerate(Y, 1)
)
FOCEI = "METHOD=1 INTER"


@pytest.fixture
def fit(write):
    def fit(data=DATA, **changes):
        run = etascope.read_nonmem(write(data, **{"SIGMA": "0.04", "ESTIMATION": FOCEI} | changes))
        return fitting.fit(run.model, run.events).result

    return fit


def deviance(values, method="FOCEI"):
    """For Y=F*(1+EPS(1)), with log 2 pi."""
    omega, total = values["eta.CL"], Y.size * np.log(2 * np.pi)

    def mean(eta):
        return 100 / values["theta.V"] * np.exp(-values["theta.CL"] * np.exp(eta) / values["theta.V"] * TIMES)

    def variance(eta):
        return (values["eps1.sd"] * mean(eta if method in ("FOCEI", "Laplace") else 0)) ** 2

    for y in Y:

        def height(eta, y=y):
            return eta**2 / omega + ((y - mean(eta)) ** 2 / variance(eta) + np.log(variance(eta))).sum()

        eta = 0 if method == "FO" else optimize.minimize_scalar(height, (-0.1, 0.1), tol=1e-12).x
        slope = (mean(eta + 1e-5) - mean(eta - 1e-5)) / 2e-5
        if method in ("FO", "FOCE"):
            covariance, errors = (
                omega * np.outer(slope, slope) + np.diag(variance(0)),
                y - mean(eta) + slope * eta,
            )
            total += np.linalg.slogdet(covariance)[1] + errors @ np.linalg.solve(covariance, errors)
            continue
        information = 1 / omega + (slope**2 / variance(eta) + 2 * (slope / mean(eta)) ** 2).sum()
        if method != "FOCEI":
            information = (height(eta + 1e-3) + height(eta - 1e-3) - 2 * height(eta)) / 2e-6
        total += height(eta) + np.log(omega * information)
    return total


@pytest.mark.parametrize(
    ("estimation", "method"),
    [
        (None, "FOCEI"),
        ("MAXEVAL=999 POSTHOC", "FO"),
        ("METHOD=COND MSFO=inter.msf", "FOCE"),
        ("METH=1 INTERACTION", "FOCEI"),
        ("METHOD=1 INTER\n$EST LAPLACE", "Laplace"),
        ("METHOD=1 LAPLACIAN", "Laplace without interaction"),
        ("METHOD=1\n$EST METHOD=IMP EONLY=1", "FOCE"),
        ("METHOD=SAEM", "FOCEI"),
    ],
)
def test_the_method_is_that_of_the_last_step_that_estimates(fit, estimation, method):
    result = fit(ESTIMATION=estimation)
    assert result.method == method
    assert_is_optimum(result, lambda values: deviance(values, method))
    assert np.std(result.modes) > 0.5


@pytest.mark.parametrize("option", ["METHOD=1 CENTERING", "METHOD=HYBRID ZERO=1", "METHOD=0 INTER"])
def test_a_method_that_is_not_matched_stops_the_fit_but_not_a_simulation(write, option):
    run = etascope.read_nonmem(write(DATA, ESTIMATION=option))
    assert etascope.simulate(run.model, run.events, typical=True)["PRED"][0] == pytest.approx(
        10 * np.exp(-0.2 * TIMES)
    )
    with pytest.raises(EtascopeError, match=r"line 13: .* cannot be fitted"):
        fitting.fit(run.model, run.events)


@pytest.mark.parametrize(
    "code", ["Y=F*EXP(EPS(1))", "Y=EXP(LOG(F)+ERR(1))", "E=EXP(EPS(1))\nIPRED=F\nY=E*IPRED"]
)
def test_an_exponential_error_is_fitted_as_a_proportional_one(fit, code):
    assert_is_optimum(fit(ERROR=code), deviance)


def test_an_exponential_error_takes_a_negative_observation(fit):
    data = DATA + "8,13,.,-0.01,2\n"
    assert fit(data, ERROR="Y=F*EXP(EPS(1))").ofv == pytest.approx(fit(data).ofv)


@pytest.mark.parametrize(("item", "value"), [("LLOQ", 2), ("BLQ", 1), ("CENS", 1), ("LIMIT", 2)])
def test_a_column_alone_censors_nothing(fit, item, value):
    result = fit(DATA.replace(",2\n", f",{value}\n"), INPUT=f"ID TIME AMT DV {item}")
    assert_is_optimum(result, deviance)
    assert any(f"No value is censored by {item}" in note for note in result.notes)


def test_a_limit_that_the_user_gives_still_censors(write):
    run = etascope.read_nonmem(write(DATA, ESTIMATION=FOCEI))
    assert f"(M3): {(Y < 1).sum()}." in " ".join(fitting.fit(run.model, run.events, lloq=1).result.notes)


def test_an_empty_dv_is_an_observation_of_zero(fit):
    additive = {"ERROR": "Y=F+EPS(1)"}
    assert fit(DATA + "8,20,.,.,2\n", **additive).ofv == pytest.approx(
        fit(DATA + "8,20,.,0,2\n", **additive).ofv
    )


def test_same_blocks_and_band_zeros_are_not_estimated(write):
    code = "CL=THETA(1)*EXP(ETA(1)+ETA(4)+ETA(5))\nV=THETA(2)*EXP(ETA(2))\nS1=V*EXP(ETA(3)+ETA(6))"
    omega = "BLOCK(3) .1 .01 .1 0 .01 .1\n$OMEGA BLOCK(1) .1\n$OMEGA BLOCK(1) SAME(2)"
    model = etascope.read_model(write(PK=code, OMEGA=omega))
    a, b, c, d, *_ = model.effects
    assert [name for name in ParameterSpace(model).names if name.startswith("eta")] == [
        a,
        b,
        c,
        f"{a}:{b}",
        f"{b}:{c}",
        d,
    ]


def with_priors(values):
    distance, covariance = (
        np.array([values["theta.CL"] - 3, values["theta.V"] - 12]),
        [[0.01, 0.005], [0.005, 0.25]],
    )
    total = (
        deviance(values) + distance @ np.linalg.solve(covariance, distance) + np.linalg.slogdet(covariance)[1]
    )
    for variance, mode, freedom in ((values["eta.CL"], 0.2, 10), (values["eps1.sd"] ** 2, 0.05, 4)):
        total += freedom * (mode / variance + np.log(variance)) - (freedom + 2) * np.log(freedom * mode)
    return total


NAMED = (
    "NWPRI\n$THETAP (3 FIX) (12 FIX)\n$THETAPV BLOCK(2) .01 .005 .25 FIX\n"
    "$OMEGAP .2 FIX\n$OMEGAPD 10 FIX\n$SIGMAP .05 FIX\n$SIGMAPD 4 FIX"
)
BY_PLACE = (
    "NWPRI NTHETA=2, NETA=1, NEPS=1, NTHP=2 NETP=1 NEPP=1\n$THETA 3 FIX 12 FIX 10 FIX 4 FIX\n"
    "$OMEGA BLOCK(2) .01 .005 .25 FIX\n$OMEGA .2 FIX\n$SIGMA .05 FIX"
)


@pytest.mark.parametrize("prior", [NAMED, BY_PLACE], ids=["named", "by place"])
def test_a_prior_is_part_of_the_objective(fit, prior):
    result = fit(PRIOR=prior)
    assert list(result.values) == ["theta.CL", "theta.V", "eps1.sd", "eta.CL"]
    assert_is_optimum(result, with_priors)


@pytest.mark.parametrize(
    "changes",
    [
        {"PRIOR": NAMED, "ESTIMATION": f"{FOCEI} NOPRIOR=1"},
        {"PRIOR": NAMED.replace("NWPRI", "NWPRI (SIMULATION)")},
    ],
)
def test_a_prior_that_the_run_does_not_estimate_with_is_not_used(fit, changes):
    assert_is_optimum(fit(**changes), deviance)


@pytest.mark.parametrize("prior", ["TNPRI", "NWPRI", NAMED.replace("NWPRI", "NWPRI NPEXP=2")])
def test_a_prior_that_is_not_matched_stops_the_fit(fit, prior):
    with pytest.raises(EtascopeError, match=r"line 14: .*(PRIOR|NWPRI)"):
        fit(PRIOR=prior)


def test_a_project_fits_as_its_control_stream_does(write):
    code = "CL=THETA(1)*EXP(ETA(1))*(1+.05*TIME)\nV=THETA(2)\nS1=V"
    path = write(DATA, PK=code, ERROR="Y=F*EXP(EPS(1))", SIGMA=".04", ESTIMATION="METHOD=1", PRIOR=NAMED)
    run = etascope.read_nonmem(path)
    assert fit_study(read_project(path))[0].ofv == pytest.approx(
        fitting.fit(run.model, run.events).result.ofv
    )
