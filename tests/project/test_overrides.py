"""An override holds throughout, and says what the named value is."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from etascope import EtascopeError
from etascope.project.checks import study_of
from etascope.project.document import Project
from etascope.project.reading.overrides import describe_override
from etascope.project.study import SubjectSample
from support import function

INI = "lCL <- log(4)\ntCL <- 4\nlF <- logit(0.5)\nb <- 0.75\nV <- 40\neta ~ 0.09"
WEIGHT = {"name": "WT", "distribution": "Uniform", "low": 10, "high": 120}
TIMES = np.array([1.0, 30.0])


def study(equations, overrides, ini=INI, covariates=(WEIGHT,), steps=(), table=(), **parts):
    regimen = {
        "doses": [{"time": 0, "amount": 100}],
        "overrides": [{"name": name, "value": value} for name, value in overrides],
    }
    population = {
        "covariates": covariates,
        "steps": [{"name": name, "time": 10, "value": value} for name, value in steps],
        "table": {"lines": table},
    }
    model = function(ini, f"{equations}\nd/dt(A) <- -CL / V * A\ncp <- A / V")
    return study_of(Project(model=model, regimens=[regimen], population=population, subjects=20, **parts))


def run_of(of, **who):
    return of.run(of.reference, TIMES, SubjectSample(**who))


WAYS = [
    "CL <- exp(lCL + eta) * (WT / 70)^b",
    "CL <- tCL * WT / 70 * exp(eta)",
    "CL <- exp(lCL + b * log(WT / 70) + eta)",
    "CL <- (tCL + b * WT) * exp(eta)",
    "TVCL <- tCL * (WT / 70)^b\nCL <- TVCL * exp(eta)",
    "TVCL <- exp(lCL)\nCL <- TVCL * (WT / 70)^b * exp(eta)",
    "MU_1 <- lCL + b * log(WT / 70)\nCL <- exp(MU_1 + eta)",
    "CL <- tCL * exp(eta)\nif (WT > 50) CL <- CL * b",
    "if (WT > 50) {\nCL <- tCL * exp(eta)\n} else {\nCL <- b * exp(eta)\n}",
    "CL <- exp(lCL + eta) * exp(-b * t / 100)",
    "CL <- tCL * (WT > 500) * exp(eta)",
]


@pytest.mark.parametrize("equations", WAYS)
def test_a_value_is_the_typical_one_with_no_covariate_effect_on_top(equations):
    run = run_of(study(equations, [("CL", "2")], steps=[("WT", "×2")]))
    clearance = 2 * np.exp(run["eta"])
    assert run["CL"] == pytest.approx(clearance)
    assert run["cp"] == pytest.approx(2.5 * np.exp(-clearance / 40 * TIMES), rel=1e-4)


@pytest.mark.parametrize("equations", WAYS)
def test_a_factor_multiplies_the_whole_parameter(equations):
    plain, halved = (run_of(study(equations, rows))["CL"] for rows in ([], [("CL", "×0.5")]))
    assert halved == pytest.approx(plain / 2)


@pytest.mark.parametrize(
    ("equations", "value", "expected"),
    [
        ("CL <- tCL + b * WT + eta", "2", lambda eta: 2 + eta),
        ("CL <- tCL * WT * (1 + eta)", "2", lambda eta: 2 * (1 + eta)),
        ("CL <- expit(lF + b * log(WT) + eta)", "0.9", lambda eta: expit(logit(0.9) + eta)),
        ("x <- exp(lF + b + eta)\nCL <- x / (1 + x)", "90e-2", lambda eta: expit(logit(0.9) + eta)),
        ("CL <- expit(lF + eta)", "1", lambda eta: 1 + 0 * eta),
        ("CL <- exp(lCL + eta)", "0", lambda eta: 0 * eta),
    ],
)
def test_random_effects_keep_their_scale(equations, value, expected):
    run = run_of(study(equations, [("CL", value)]))
    assert run["CL"] == pytest.approx(expected(run["eta"]))


@pytest.mark.parametrize(
    ("unit", "equations", "value", "expected"),
    [
        ("mL/min", "CL <- exp(lCL) * (WT / 70)^b * 0.06", "100", 6),
        ("L/h", "CL <- exp(lCL) * WT / 70", "100 mL/min", 6),
        ("L/h/kg", "CL <- exp(lCL) * WT", "0.1", 3),
    ],
)
def test_a_value_is_in_the_unit_that_the_parameter_states(unit, equations, value, expected):
    ini = INI.replace("log(4)", f'log(4); label("Clearance ({unit})")')
    of = study(equations, [("CL", value)], ini, covariates=[{"name": "WT", "value": 30}])
    assert run_of(of)["CL"] == pytest.approx(expected)


@pytest.mark.parametrize("order", [1, -1])
def test_overrides_build_on_each_other_in_any_order_and_spare_other_names_for_the_same_value(order):
    equations = "TVCL <- tCL * WT / 70\nCL <- TVCL\nQ <- TVCL\nf(A) <- Q / Q"
    run = run_of(study(equations, [("CL", "×3"), ("TVCL", "2")][::order]))
    assert (run["CL"], run["Q"]) == (pytest.approx(6), pytest.approx(2))


@pytest.mark.parametrize("step", ["100", "×3"])
@pytest.mark.parametrize("source", [{}, {"covariates": [], "table": ["WT", "20", "50"]}])
def test_a_covariates_override_holds_through_its_changes(step, source):
    def weights(*overrides):
        return run_of(study("CL <- tCL * WT / 70", overrides, steps=[("WT", step)], **source))["WT"]

    assert (weights()[:, 1] != weights()[:, 0]).all()
    assert weights(("WT", "35")) == pytest.approx(35)
    assert weights(("WT", "×0.5")) == pytest.approx(weights() / 2)


@pytest.mark.parametrize(
    ("override", "expected"),
    [(("BSA", "1"), [1, 1]), (("BSA", "×2"), [4, 8]), (("WT", "20"), [1, 1]), (("HT", "45"), [1, 2])],
)
def test_what_is_derived_follows_an_override_unless_it_has_its_own(override, expected):
    rows = [{"name": "WT", "value": 80}, {"name": "HT", "value": 180}, {"name": "BSA", "distribution": "BSA"}]
    of = study("CL <- tCL * BSA", [override], covariates=rows, steps=[("WT", "320")])
    assert run_of(of)["BSA"][0] == pytest.approx(expected)


def test_a_value_holds_in_every_uncertainty_draw_and_a_factor_follows_the_draw():
    errors = {
        "method": "Standard errors",
        "errors": [{"name": name, "value": "20%"} for name in ("lCL", "b")],
    }

    def drawn(*overrides):
        of = study(WAYS[0], overrides, uncertainty=errors)
        return np.array([run_of(of, draw=draw, typical=True)["CL"] for draw in range(3)])

    assert drawn(("CL", "2")) == pytest.approx(2)
    assert drawn(("CL", "×2")) == pytest.approx(2 * drawn()) and drawn()[:, 0, 0].std() > 0.01


def test_a_callers_own_values_do_not_bring_back_a_covariate_effect_or_a_change():
    of = study(WAYS[0], [("CL", "2"), ("WT", "50")], steps=[("WT", "100")])
    run = run_of(of, count=2, typical=True, values={"WT": [20, 30], "b": [1, 2], "lCL": [0, 1]})
    assert run["CL"] == pytest.approx(2) and run["WT"].tolist() == [[20, 20], [30, 30]]
    assert run_of(of, values={"WT": 20})["WT"] == pytest.approx(50)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [([("CL", "2"), ("CL", "×2")], "overridden above"), ([("WT", "heavy")], "not a number")],
)
def test_an_override_that_cannot_be_meant_is_refused(overrides, cause):
    with pytest.raises(EtascopeError, match=cause):
        study(WAYS[0], overrides)


@pytest.mark.parametrize(
    ("equations", "override", "sentence"),
    [
        (WAYS[0], ("CL", "2"), "The typical CL is 2 throughout. It no longer depends on WT."),
        (WAYS[5], ("TVCL", "2"), "The typical TVCL is 2 throughout. The equations then combine it with WT."),
        (WAYS[0], ("WT", "30"), "Everyone's WT is 30 throughout, with no change over time."),
    ],
)
def test_each_override_says_what_it_means(equations, override, sentence):
    of = study(equations, [override], steps=[("WT", "100")])
    assert (
        describe_override(
            of.model, replace(of.reference.population, steps=of.reference.changes), of.reference.overrides[0]
        )
        == sentence
    )
