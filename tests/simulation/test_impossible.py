"""A value is impossible by the part that it plays in the equations, whatever it is called."""

import numpy as np
import pytest
from click.testing import CliRunner

import etascope
from etascope.language.meaning.roles import roles
from etascope.population.uncertainty import StandardErrors, draw_parameters
from etascope_app.cli import main
from support import dose, function, run, samples

pytestmark = pytest.mark.filterwarnings("ignore::etascope.UnsolvedWarning")

ROWS = (dose(), *samples(1, 4, 12, 48))
ONE = "d/dt(A) <- -a / b * A\ny <- A / b"
TWO = "d/dt(A) <- -(a + c) / b * A + c / d * P\nd/dt(P) <- c / b * A - c / d * P\ny <- A / b"
MICRO = "d/dt(A) <- -(a + c) * A + d * P\nd/dt(P) <- c * A - d * P\ny <- A / b"
ORAL = "d/dt(G) <- -c * G\nd/dt(A) <- c * G - a * A\ny <- 1000 * A / b"
SATURABLE = "y0 <- A / b\nd/dt(A) <- -a * y0 / (c + y0)\ny <- y0"
METABOLITE = "d/dt(A) <- -a / b * A\nd/dt(M) <- c * a / b * A - d * M\ny <- M / 5"
TURNOVER = "d/dt(A) <- -a * A\nd/dt(R) <- b * (1 + c * A) - d * R\nR(0) <- 1\ny <- R"
LINEAR = "cl <- a\nv <- b\nq <- c\nvp <- d\ny <- linCmt()"


def model(equations, **values):
    numbers = {"a": 0.3, "b": 3, "c": 0.6, "d": 0.9} | values
    return function("\n".join(f"{name} <- {value}" for name, value in numbers.items()), equations)


@pytest.mark.parametrize(
    ("equations", "name", "role"),
    [
        (ONE, "a", "elimination from A"),
        (ONE, "b", "volume of A"),
        (TWO, "a", "elimination from A"),  # Although the flow to the periphery outweighs it.
        (TWO, "c", "flow from A to P"),
        (TWO, "d", "flow from P to A"),
        (MICRO, "a", "elimination from A"),
        (MICRO, "b", "volume of A"),
        (MICRO, "d", "flow from P to A"),
        (ORAL, "c", "flow from G to A"),
        (ORAL, "b", "volume of A"),
        (SATURABLE, "a", "elimination from A"),
        (SATURABLE, "c", "level of A at half the maximum"),
        (METABOLITE, "c", "flow from A to M"),
        (METABOLITE, "d", "elimination from M"),
        (TURNOVER, "d", "loss from R"),
        (ONE + "\nA(0) <- c", "c", "initial amount in A"),
        ("d/dt(A) <- -a * A\nw <- 1 / b\ny <- A * w", "b", "volume of A"),
        ("y <- 100 / b * exp(-a * t)", "b", "volume in y"),
    ],
)
def test_a_negative_value_fails_only_the_subject_who_has_it(equations, name, role):
    rows = ROWS if "d/dt" in equations else ROWS[1:]
    result = run(model(equations), *rows, n=2, values={name: [0.2, -0.2]})
    alone = run(model(equations), *rows, values={name: 0.2})
    assert np.allclose(result["IPRED"][0], alone["IPRED"][0], rtol=1e-4) and not alone.failures
    assert np.isnan(result["IPRED"][1]).all()
    (failure,) = result.failures
    assert failure.subject == "2" and failure.cause.startswith(f"the {role} is negative (")
    assert name in failure.cause.split("(")[1]


@pytest.mark.parametrize("name", "abcd")
def test_lincmt_is_judged_as_its_equations_are(name):
    assert "is negative" in run(model(LINEAR, **{name: -0.2}), *ROWS).failures[0].cause


@pytest.mark.parametrize(
    ("equations", "cause"),
    [
        ("k <- -0.1\nd/dt(A) <- -k * A\ny <- A / b", "the elimination from A is negative (k)"),
        ("w <- -30\nd/dt(A) <- -a * A\ny <- A / w", "the volume of A is negative (w)"),
        ("k <- -a\nd/dt(A) <- -k * A\ny <- A / b", "the elimination from A is negative (k)"),
        ("k <- a - b\nd/dt(A) <- -k * A\ny <- A / b", "the elimination from A is negative (k)"),
        ("w <- -b\nk <- -a\nd/dt(A) <- -k / w * A\ny <- A / w", "the volume of A is negative (w)"),
    ],
)
def test_a_value_that_is_worked_out_is_judged_too(equations, cause):
    assert [each.cause for each in run(model(equations), *ROWS).failures] == [cause]


@pytest.mark.parametrize(
    "equations",
    [
        "ka <- exp(c)\nd/dt(G) <- -ka * G\nd/dt(A) <- ka * G - a * A\ny <- A / b",
        "cl <- c\nv <- c\nd/dt(A) <- -exp(cl - v) * A\ny <- A / exp(v)",
        "d/dt(A) <- -a * A\ny <- log(A / b) + c",
        "d/dt(A) <- -a * A\ny <- c * A / b",
        "d/dt(A) <- -a * A\ncp <- A / b\ny <- c * cp / (d + cp)",
        "d/dt(A) <- -a * A\ncp <- A / b\ny <- cp / c",
        "d/dt(A) <- -a * A\nd/dt(R) <- c * A / b - d * R\ny <- R",
        "d/dt(A) <- -a * A\nd/dt(R) <- c\ny <- R",
        "d/dt(A) <- -a * A\nd/dt(R) <- d * (c - R)\nR(0) <- c\ny <- R / c",
        "d/dt(A) <- -a * A\nd/dt(T) <- -c * T\nT(0) <- 1\ny <- T",
        "d/dt(A) <- -(a + c) * A\ny <- A / b",
        "d/dt(A) <- -a * A - c * A\ny <- A / b",
        "d/dt(A) <- -a * (1 + c * A / (d + A)) * A\ny <- A / b",
        "d/dt(A) <- a * A - d * A / 10\ny <- log(A)",
        "d/dt(A) <- -a * A\nd/dt(R) <- b - d * R * (1 + c * A / 100)\ny <- R - b / d",
        "d/dt(A) <- -ifelse(t < 10, 10, 0)\ny <- A",
    ],
)
def test_logarithms_slopes_changes_and_growth_may_have_either_sign(equations):
    result = run(model(equations, c=-0.2), *ROWS)
    assert np.isfinite(result["IPRED"]).all() and not result.failures
    assert "negative" not in " ".join(result.notes)


@pytest.mark.parametrize(
    ("equations", "cause", "valid"),
    [
        ("d/dt(A) <- -10\ny <- A / b", "the amount in A is negative", 2),
        ("k <- a * (1 - t / 20)\nd/dt(A) <- -k * A\ny <- A / b", "the elimination from A is negative (k)", 3),
        ("d/dt(A) <- -a * A * (1 - R)\nd/dt(R) <- 0.2\ny <- A / b", "changes the loss from A is negative", 2),
    ],
)
def test_a_value_that_becomes_negative_ends_the_results_from_then_on(equations, cause, valid):
    result = run(model(equations), *ROWS)
    assert np.isfinite(result["IPRED"][0]).tolist() == [index < valid for index in range(4)]
    assert result.failures[0].cause.endswith(cause)


def test_an_overdrawn_compartment_is_found_although_the_next_dose_fills_it():
    result = run(model("d/dt(A) <- -10\ny <- A / b"), dose(), *samples(1), dose(12), *samples(13))
    assert np.isnan(result["IPRED"][0]).tolist() == [False, True]


def test_a_covariate_that_turns_a_volume_negative_later_spares_the_window_before():
    text = model("d/dt(A) <- -a * A\ny <- A / (b + X)")
    rows = (dose(X=0), *samples(1, X=0), {"TIME": 5, "EVID": 2, "X": -4}, *samples(9, X=-4))
    assert np.isnan(run(text, *rows)["IPRED"][0]).tolist() == [False, True]
    assert etascope.exposure(run(text, *rows), 0, 5).auc == pytest.approx(100 / 0.9 * (1 - np.exp(-1.5)))
    assert np.isnan(etascope.exposure(run(text, *rows), 0, 9).auc).all()


def test_a_normal_effect_fails_exactly_the_subjects_whom_it_takes_below_zero():
    text = function("a <- 3\nb <- 30\neta ~ 400", "size <- b + eta\nd/dt(A) <- -a / size * A\ny <- A / size")
    result = run(text, *ROWS, n=500)
    is_negative = result.at_start([result.model.lookup("size")])[0] < 0
    assert 15 < is_negative.sum() == len(result.failures_so_far) == len(result.failures)
    assert (np.isnan(result["IPRED"]).all(axis=1) == is_negative).all()
    assert (np.isnan(etascope.exposure(result, 0, 24).auc) == is_negative).all()


def test_the_command_refuses_a_run_in_which_everyone_is_impossible(tmp_path):
    (tmp_path / "m.R").write_text("cl = 3; size = -30\nd/dt(A) = -cl / size * A\ny = A / size")
    (tmp_path / "d.csv").write_text("ID,TIME,AMT\n1,0,100\n1,2,0\n")
    paths = [str(tmp_path / name) for name in ("m.R", "d.csv", "out.csv")]
    result = CliRunner().invoke(main, ["simulate", paths[0], "--events", paths[1], "-o", paths[2]])
    assert result.exit_code == 1 and "volume of A is negative (size)" in result.output
    assert not (tmp_path / "out.csv").exists()


def test_log_normal_parameters_need_no_check():
    text = function("a <- 1\nb <- 3\neta ~ 1", "cl <- exp(a + eta)\nv <- exp(b)\ny <- linCmt()")
    assert roles(etascope.parse_model(text), ["central"]) == []


def test_uncertainty_keeps_what_has_a_role_above_zero_and_lets_a_slope_cross_it():
    ini = 'size <- 3\nflow <- 1\nwait <- 1\nb <- 0.1\nkm <- 1; label("Slope (mmHg/mg)")'
    equations = "CL <- flow * (1 + b * X)\nd/dt(A) <- -CL / size * A\nalag(A) <- wait\ny <- km * A / size"
    of = etascope.parse_model(function(ini, equations))
    draws = draw_parameters(of, StandardErrors(dict.fromkeys(of.parameters, 3.0)))
    assert {name for name, values in draws.parameters.items() if values.min() < 0} == {"b", "km"}
