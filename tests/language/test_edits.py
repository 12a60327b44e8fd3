import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import solve_ivp

from etascope import EtascopeError, parse_model
from etascope.language.builder.menus import new_model, restructure, structure_of
from etascope.language.builder.structures import Elimination, Structure
from etascope.language.edits.residuals import residual_of, set_residual
from etascope.language.edits.variability import (
    add_effect,
    remove_effect,
    set_correlation,
    set_distribution,
    set_variance,
)
from etascope.language.meaning.parameters import (
    Distribution,
    cv_from_variance,
    describe_effects,
    describe_parameters,
    set_parameter,
    variance_from_cv,
)
from etascope.language.unit_labels import split_unit
from etascope.observation.registry import ERROR_FORMS
from support import assert_within_peak, dose, function, run, samples

TEXT = function(
    """    lka <- 0.5
    lcl <- log( 2 )  # Clearance (L/h)
    tv <- c(0, 40, 100); label("Volume (V, L)")
    lf <- logit(0.5)
    q <- 8
    allo <- 0.75
    eta.cl + eta.v ~ c(0.09,  # first row
                       0.03, 0.04)""",
    """    ka <- exp(lka)
    cl <- exp(lcl + eta.cl) * (WT / 70)^allo
    v <- tv * exp(eta.v)
    bio <- expit(lf)
    k <- q / v
    y <- ka + cl + k + bio""",
)
MODEL = parse_model(TEXT)

structures = st.builds(
    Structure, st.integers(1, 3), st.booleans(), st.booleans(), st.booleans(), st.sampled_from(Elimination)
).map(lambda each: each if each.oral else replace(each, lag=False, bioavailability=False))


def values_of(text, name, n=4000):
    return run(text, *samples(0, WT=70), n=n)[name].ravel()


def test_parameters_are_shown_on_their_natural_scale_with_their_units():
    shown = [(view.title, round(view.value, 4), view.unit) for view in describe_parameters(MODEL).values()]
    assert shown == [
        ("ka", 1.6487, ""),
        ("cl", 2, "L/h"),
        ("v", 40, "L"),
        ("bio", 0.5, ""),
        ("q", 8, ""),
        ("allo", 0.75, ""),
    ]


@pytest.mark.parametrize(
    ("label", "unit"),
    [
        ("Rate (1/h)", "1/h"),
        ("Absorption rate (Ka)", ""),
        ("Vmax (mg/L/d)", "mg/L/d"),
        ("Volume (V)", ""),
        ("CL [mL/(min*kg)]", "mL/(min*kg)"),
    ],
)
def test_only_a_unit_is_taken_for_one(label, unit):
    assert split_unit(label)[1] == unit


@pytest.mark.parametrize(
    ("name", "value", "old", "new"),
    [
        ("lcl", 3.5, "log( 2 )", "log( 3.5 )"),
        ("lka", 2, "<- 0.5", "<- log(2)"),
        ("tv", 55, "0, 40,", "0, 55,"),
        ("lf", 0.9, "(0.5)", "(0.9)"),
    ],
)
def test_setting_a_parameter_rewrites_one_number(name, value, old, new):
    assert set_parameter(MODEL, name, value) == TEXT.replace(old, new)


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("lcl", 0, "above 0"), ("lf", 1.2, "between"), ("tv", 101, "bounds")]
)
def test_impossible_values_are_refused(name, value, cause):
    with pytest.raises(EtascopeError, match=cause):
        set_parameter(MODEL, name, value)


@given(st.floats(1e-4, 4))
def test_cv_is_that_of_the_log_normal_distribution(variance):
    distribution = stats.lognorm(math.sqrt(variance))
    assert cv_from_variance(variance) == pytest.approx(100 * distribution.std() / distribution.mean())
    assert variance_from_cv(cv_from_variance(variance)) == pytest.approx(variance)


def test_a_new_variance_keeps_the_correlation_and_the_comments_even_through_zero():
    assert set_variance(MODEL, "eta.cl", 0.36) == TEXT.replace("0.09", "0.36").replace("0.03", "0.06")
    back = parse_model(set_variance(parse_model(set_variance(MODEL, "eta.cl", 0)), "eta.cl", 0.09))
    assert back.correlation("eta.cl", "eta.v") == pytest.approx(0.5)
    assert "first row" in back.text


def test_a_correlation_joins_two_blocks_and_removing_an_effect_leaves_the_rest():
    model = parse_model(set_correlation(parse_model(add_effect(MODEL, "lka")), "eta.ka", "eta.v", -0.2))
    assert (model.correlation("eta.v", "eta.ka"), model.correlation("eta.cl", "eta.v")) == pytest.approx(
        (-0.2, 0.5)
    )
    model = parse_model(remove_effect(model, "eta.cl"))
    assert (list(model.effects), model.correlation("eta.v", "eta.ka")) == (["eta.v", "eta.ka"], -0.2)
    assert "exp(lcl) *" in model.text


@pytest.mark.parametrize(
    ("parameter", "variable", "median"), [("lka", "ka", math.exp(0.5)), ("q", "q", 8), ("allo", "allo", 0.75)]
)
def test_any_parameter_can_be_made_log_normal(parameter, variable, median):
    logs = np.log(values_of(add_effect(MODEL, parameter), variable) / median)
    assert stats.kstest(logs / 0.3, "norm").pvalue > 0.01


@pytest.mark.parametrize("first", [Distribution.LOG_NORMAL, Distribution.NORMAL, Distribution.LOGIT_NORMAL])
@pytest.mark.parametrize(
    ("second", "transform"),
    [
        (Distribution.LOG_NORMAL, np.log),
        (Distribution.NORMAL, np.asarray),
        (Distribution.LOGIT_NORMAL, lambda p: np.log(p / (1 - p))),
    ],
)
@pytest.mark.parametrize(("parameter", "variable", "median"), [("lf", "bio", 0.5), ("allo", "allo", 0.75)])
def test_the_distribution_can_be_changed_and_the_effect_removed(
    parameter, variable, median, first, second, transform
):
    effect = f"eta.{variable}"
    model = parse_model(set_distribution(parse_model(add_effect(MODEL, parameter, first)), effect, second))
    assert describe_effects(model)[effect].distribution is second
    spread = transform(values_of(model.text, variable, 20)) - transform(median)
    np.testing.assert_allclose(spread, values_of(model.text, effect, 20), atol=1e-12)
    assert values_of(remove_effect(model, effect), variable, 2) == pytest.approx(median)


@pytest.mark.parametrize(("scale", "inverse"), [("log", "exp"), ("logit", "expit")])
def test_an_effect_is_added_on_the_scale_of_a_parameter_that_is_used_twice(scale, inverse):
    model = parse_model(function(f"p <- {scale}(0.2)", f"x <- {inverse}(p)\ny <- {inverse}(p)"))
    text = add_effect(model, "p")
    (effect,) = parse_model(text).effects
    eta = values_of(text, effect, 20)
    expected = 0.2 * np.exp(eta) if scale == "log" else 1 / (1 + 4 * np.exp(-eta))
    np.testing.assert_allclose([values_of(text, name, 20) for name in "xy"], [expected, expected])


def test_a_new_effect_leaves_a_compartment_as_the_output():
    text = add_effect(parse_model("k = 0.1\nd/dt(a) = -k*a"), "k")
    result = run(text, dose(), *samples(5), n=20)
    np.testing.assert_allclose(result["IPRED"], 100 * np.exp(-0.5 * np.exp(result["eta.k"])))


def test_bare_equations_gain_an_ini_block_when_they_need_one():
    text = add_effect(parse_model("k = 0.1 # per hour\nd/dt(a) = -k*a\ny = a"), "k")
    model = parse_model(set_residual(parse_model(text), 0, ERROR_FORMS["Additive"]))
    assert (list(model.parameters), list(model.effects), "per hour" in model.text) == (
        ["tvk", "add.sd"],
        ["eta.k"],
        True,
    )


@pytest.mark.parametrize("form", ERROR_FORMS.values(), ids=ERROR_FORMS)
def test_every_residual_form_is_written_and_recognised(form):
    model = parse_model(set_residual(parse_model(new_model(Structure())), 0, form))
    assert (residual_of(model.outputs[0]), model.outputs[0].name) == (form, "cp")
    assert all(view.variable or view.output for view in describe_parameters(model).values())


@given(structures, structures)
def test_changing_the_structure_keeps_values_effects_and_comments(first, second):
    text = set_parameter(parse_model(new_model(first)), "lV", 12).replace("cp ~", "# mine\n    cp ~")
    model = parse_model(restructure(parse_model(text), second))
    assert structure_of(model) == second
    assert [view.title for view in describe_parameters(model).values()][:-1] == second.variables()
    assert (describe_parameters(model)["lV"].value, model.variance("eta.V")) == pytest.approx((12, 0.25))
    assert "# mine" in model.text and not model.covariates


@given(structures)
def test_each_structure_solves_its_textbook_equations(structure):
    cl, vmax = (
        0.135 * (structure.elimination != Elimination.SATURABLE),
        7 * (structure.elimination != Elimination.LINEAR),
    )
    q, q2 = 1.0 * (structure.compartments > 1), 0.2 * (structure.compartments > 2)

    def slopes(_, y):
        c = y[1] / 8
        flows = q * (c - y[2] / 10), q2 * (c - y[3] / 20)
        return -1.39 * y[0], 1.39 * y[0] - cl * c - vmax * c / (10 + c) - sum(flows), *flows

    times, amount = np.array([1.0, 3, 12, 48]), 400 if structure.bioavailability else 500
    start = [amount, 0, 0, 0] if structure.oral else [0, amount, 0, 0]
    expected = (
        solve_ivp(slopes, (0, 48), start, t_eval=times - 0.5 * structure.lag, rtol=1e-10, atol=1e-10).y[1] / 8
    )
    assert_within_peak(
        run(new_model(structure), dose(amount=500), *samples(*times), typical=True)["cp"][0], expected
    )
