"""Blocks of random effects that are partly held, or repeated, against the marginal normal density."""

import numpy as np
import pytest
from scipy import stats

import etascope
from estimation.studies import assert_is_optimum, fit, omega_of, rows
from etascope import EtascopeError, fitting
from etascope.estimation.space import ParameterSpace
from etascope.language.edits.variability import remove_effect, set_variance
from etascope.population.uncertainty import draw_parameters
from support import function

TIME = np.linspace(-1, 1, 6)
BASIS = np.array([TIME**0, TIME, TIME**2]).T
TRUE = np.array([[1, 0.3, 0.2], [0.3, 0.8, 0.25], [0.2, 0.25, 0.9]])
Y = 5 + np.random.default_rng(2).multivariate_normal(
    np.zeros(6), BASIS @ TRUE @ BASIS.T + 0.04 * np.eye(6), 60
)
CURVE = "y <- mu + a + b * time + c * time^2 {}; y ~ add(sd)"
METHODS = pytest.mark.parametrize("extra", ["", "+ 1e-20 * a^2"], ids=["exact", "FOCEI"])


def fitted(blocks, extra=""):
    return fit(f"mu <- 4; sd <- 0.3; {blocks}", CURVE.format(extra), rows(Y, TIME))


def deviance(values):
    covariance = BASIS @ omega_of(values, "abc") @ BASIS.T + values["sd"] ** 2 * np.eye(6)
    return -2 * stats.multivariate_normal(np.full(6, values["mu"]), covariance).logpdf(Y).sum()


@METHODS
@pytest.mark.parametrize(
    ("blocks", "held"),
    [
        ("a + b + c ~ c(fix(0.7), 0.1, 1, 0.1, 0.1, 1)", {"a": 0.7}),
        ("a + b + c ~ c(1, 0.1, 1, fix(0), 0.1, 1)", {"a:c": 0}),
        ("a + b + c ~ c(1, 0.1, 1, 0.1, fix(0.15), 1)", {"b:c": 0.15}),
        ("a ~ 1; b ~ fix(0.2, 0.6); c ~ c(0.1, 0.1, 1)", {"a:b": 0.2, "b": 0.6}),
        ("a + b + c ~ c(1, 0, 1, 0.1, 0, 1)", {"a:b": 0, "b:c": 0}),
        ("a + b + c ~ c(1, 0.1, 1, 0, 0.1, 1)", {}),
    ],
)
def test_only_what_is_held_stays(blocks, held, extra):
    result = fitted(blocks, extra).result
    assert_is_optimum(result, deviance)
    assert {
        name: value for name, value in result.values.items() if name not in result.estimated
    } == pytest.approx(held)
    model = fitting.fitted_model(result)
    assert ParameterSpace(model).names == result.estimated
    assert model.correlation("b", "c") * (model.variance("b") * model.variance("c")) ** 0.5 == pytest.approx(
        result.values["b:c"], rel=1e-5
    )


def test_in_cor_it_is_the_correlation_that_is_held():
    result = fitted("a + b ~ cor(2, fix(0.5), 2); c ~ 1").result

    def with_covariance(values):
        return values | {"a:b": 0.5 * (values["a"] * values["b"]) ** 0.5}

    assert_is_optimum(result, lambda values: deviance(with_covariance(values)))
    assert result.values == pytest.approx(with_covariance(result.values))
    assert fitting.fitted_model(result).correlation("a", "b") == 0.5


@METHODS
def test_repeated_blocks_have_one_estimate(extra):
    found = fitted("a ~ 2; b ~ same(a); c ~ same(b)", extra)
    result = found.result
    assert result.estimated == ["mu", "sd", "a"]
    assert_is_optimum(result, lambda values: deviance(values | dict.fromkeys("bc", values["a"])))
    assert result.values["c"] == result.values["a"]
    model = fitting.fitted_model(result)
    assert model.variance("c") == pytest.approx(result.values["a"], rel=1e-5)
    drawn = draw_parameters(model, fitting.uncertainty_of(result)).model(3)
    assert drawn.variance("c") == drawn.variance("a") != model.variance("a")


def test_repeated_blocks_are_nested_in_free_ones():
    same, free = fitted("a ~ 2; b ~ same(a); c ~ same(a)").result, fitted("a ~ 2; b ~ 2; c ~ 2").result
    assert fitting.ratio_test(same, free).freedom == 2


def test_a_posterior_keeps_to_what_is_held():
    found = fitted("a + b + c ~ c(fix(1), 0.1, 1, fix(0), 0.1, 1)")
    sample = fitting.posterior(found, samples=600).result.posterior
    assert sample.names == ("mu", "sd", "b", "c", "a:b", "b:c")
    assert sample.column("a:b").std() == pytest.approx(found.result.errors["a:b"], rel=0.3)


REPEATED = etascope.parse_model(
    function("a + b ~ c(1, fix(0.5), 4); c + d ~ same(a, b)", "y <- a + b + c + d")
)


@pytest.mark.parametrize("variance", [0, 9])
@pytest.mark.parametrize("effect", ["a", "c"])
def test_an_edit_of_either_block_changes_both(effect, variance):
    model = etascope.parse_model(set_variance(REPEATED, effect, variance))
    assert model.variance("a") == model.variance("c") == variance
    assert model.same_as == REPEATED.same_as
    assert model.effects["a"].held == (False, True, False)


def test_a_repeated_block_gets_draws_of_its_own_and_follows_a_variance_that_is_set():
    events = etascope.read_events(rows(np.zeros((1, 1))))
    run = etascope.simulate(REPEATED, events, n=20_000, values={"a": 9})
    a, c = run["a"][:, 0], run["c"][:, 0]
    assert np.cov(a, c) == pytest.approx(9 * np.eye(2), abs=0.3)


def test_an_edit_cannot_silently_undo_a_tie():
    with pytest.raises(EtascopeError, match="same"):
        remove_effect(REPEATED, "a")


@pytest.mark.parametrize(
    "ini", ["b ~ same(a); a ~ 1", "a + c ~ c(1, 0.1, 1); b ~ same(a)", "a <- 1; b ~ same(a)"]
)
def test_same_needs_a_whole_block_above_it(ini):
    with pytest.raises(EtascopeError, match="same"):
        etascope.parse_model(function(ini, "y <- a + b"))
