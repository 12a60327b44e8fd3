"""Profiles, bootstraps, posteriors and ratio tests against brute force and closed forms."""

import numpy as np
import pytest
from scipy import optimize, stats

from estimation.studies import INTERCEPT, fit, intercept_deviance, intercepts, rows, sample
from etascope.core.errors import EtascopeError, LimitError
from etascope.fitting import (
    bootstrap,
    by_group,
    contour,
    posterior,
    profile,
    ratio_test,
    summarise,
    uncertainty_of,
)
from etascope.population.draws import uniform

Y = intercepts()
LEVEL = "mu <- 1; sd <- 1", "y <- mu; y ~ add(sd)"
VALUES = np.random.default_rng(1).normal(3, 2, 20)
CHI = stats.chi2.ppf(0.95, 1)


def brute_rise(result, **held):
    others = [name for name in result.values if name not in held]
    found = optimize.minimize(
        lambda x: intercept_deviance(Y, **held, **dict(zip(others, np.exp(x), strict=True))),
        np.log([result.values[name] for name in others]),
    )
    return found.fun + 2 * result.loglik


@pytest.mark.parametrize("extra", ["", "+ 1e-20 * eta^2"], ids=["exact", "FOCEI"])
def test_the_objective_has_risen_by_the_threshold_at_each_profile_limit(extra):
    result = profile(fit(INTERCEPT[0], f"y <- mu + eta {extra}; y ~ add(sd)", rows(Y))).result
    assert [each.name for each in result.profiles] == ["mu", "sd", "eta"]
    for each in result.profiles:
        assert each.lower < result.values[each.name] < each.upper
        for limit in (each.lower, each.upper):
            assert brute_rise(result, **{each.name: limit}) == pytest.approx(CHI, abs=3e-3)


def test_a_contour_holds_the_profile_of_two_values():
    result = contour(fit(*INTERCEPT, rows(Y)), "eta", "mu").result
    grid = result.contour
    for row, column in [(0, 0), (4, 4), (2, 7), (8, 3)]:
        expected = brute_rise(result, eta=grid.first[row], mu=grid.second[column])
        assert grid.rises[row][column] == pytest.approx(expected, abs=1e-3)


def test_a_profile_says_where_the_data_set_no_limit():
    x = np.linspace(0.1, 1, 20)
    data = sample(x / (5 + x) * 50 + np.tile([-1, 1], 10), X=x)
    found = fit("top <- c(0, 20); half <- c(0, 2); sd <- 1", "y <- top * X / (half + X); y ~ add(sd)", data)
    (each,) = profile(found, ["half"]).result.profiles
    assert (each.upper, each.note) == (None, "The data set no upper limit to half.")
    assert 0 < each.lower < found.result.values["half"]


def test_each_bootstrap_refit_is_the_fit_of_its_own_subjects():
    refits = bootstrap(fit(*INTERCEPT, rows(Y)), 8, seed=5).result.bootstrap
    assert len(refits.rows) == 8
    for number, row in enumerate(refits.rows):
        y = Y[(len(Y) * uniform(5, "bootstrap", np.array(number), np.arange(len(Y)))).astype(int)]
        within = y.var(axis=1, ddof=1).mean()
        assert row == pytest.approx((y.mean(), within**0.5, y.mean(axis=1).var() - within / 4), rel=5e-3)


def assert_draws_follow(draws, distribution):
    shares = distribution.cdf(np.quantile(draws, [0.025, 0.25, 0.5, 0.75, 0.975]))
    assert (np.abs(shares - [0.025, 0.25, 0.5, 0.75, 0.975]) < [0.015, 0.04, 0.04, 0.04, 0.015]).all(), shares


@pytest.mark.parametrize("centre", [2, -5])
def test_a_normal_prior_gives_the_conjugate_posterior(centre):
    found = fit("mu <- 1; sd <- fix(2)", LEVEL[1], sample(VALUES))
    draws = posterior(found, {"mu": f"normal({centre}, 0.5)"}).result.posterior
    assert draws.effective > 1000
    assert_draws_follow(draws.column("mu"), stats.norm((4 * centre + 5 * VALUES.mean()) / 9, 1 / 3))


def test_flat_priors_give_students_t_and_an_inverse_gamma():
    draws, squares = posterior(fit(*LEVEL, sample(VALUES))).result.posterior, 20 * VALUES.var()
    assert_draws_follow(draws.column("mu"), stats.t(18, VALUES.mean(), (squares / 18 / 20) ** 0.5))
    assert_draws_follow(draws.column("sd") ** 2, stats.invgamma(9, scale=squares / 2))


def test_the_default_prior_of_a_random_effect_is_flat_in_its_sd():
    found = fit(
        "mu <- fix(3); eta ~ 1; sd <- fix(0.01)", "y <- mu + eta + 1e-20 * eta^2; y ~ add(sd)", sample(VALUES)
    )
    expected = stats.invgamma(9.5, scale=((VALUES - 3) ** 2).sum() / 2)
    assert_draws_follow(posterior(found).result.posterior.column("eta"), expected)


def test_intervals_are_shown_on_the_natural_scale():
    found = fit("lm <- 0; sd <- 1", "y <- exp(lm); y ~ add(sd)", sample(VALUES))
    line, error = summarise(found.result)[0], VALUES.std() / 20**0.5
    assert (line.value, line.error) == pytest.approx((VALUES.mean(), error), rel=2e-3)
    expected = VALUES.mean() * np.exp(np.array([-1.96, 1.96]) * error / VALUES.mean())
    assert line.intervals["covariance"] == pytest.approx(expected, rel=2e-3)
    with pytest.raises(EtascopeError, match="no bootstrap"):
        uncertainty_of(found.result, "bootstrap")


def test_a_variance_is_tested_against_a_mixture_and_a_slope_is_not():
    data = rows(intercepts(sd=0.8))
    plain, mixed = fit(*LEVEL, data).result, fit(*INTERCEPT, data).result
    sloped = fit(LEVEL[0] + "; b <- 0", "y <- mu + b * time; y ~ add(sd)", data).result
    for larger, share in ((mixed, 0.5), (sloped, 1)):
        test = ratio_test(larger, plain)
        assert (test.statistic, test.freedom) == (2 * (larger.loglik - plain.loglik), 1)
        assert test.p_value == pytest.approx(share * stats.chi2.sf(test.statistic, 1))
    with pytest.raises(EtascopeError, match="not nested"):
        ratio_test(mixed, sloped)
    with pytest.raises(EtascopeError, match="different data"):
        ratio_test(mixed, fit(*LEVEL, data[1:]).result)
    with pytest.raises(EtascopeError, match="REML cannot be compared"):
        ratio_test(plain, fit(*INTERCEPT, data, reml=True).result)


def test_a_variance_that_is_estimated_at_zero_is_no_evidence():
    data = rows(Y - Y.mean(axis=1, keepdims=True))
    assert ratio_test(fit(*LEVEL, data).result, fit(*INTERCEPT, data).result).p_value == 1


def test_a_value_that_is_fixed_differently_is_not_nested():
    small = fit("mu <- 1; sd <- fix(9)", LEVEL[1], rows(Y)).result
    large = fit("mu <- 1; eta ~ 1; sd <- fix(1)", INTERCEPT[1], rows(Y)).result
    with pytest.raises(EtascopeError, match="sd is fixed at"):
        ratio_test(small, large)


def test_groups_are_compared_by_their_separate_fits():
    arms = np.tile(["a", "b"], 10)
    groups = by_group(fit(*LEVEL, sample(VALUES, ARM=arms)), "arm").result.groups
    statistic = 20 * np.log(VALUES.var()) - sum(10 * np.log(VALUES[arms == arm].var()) for arm in "ab")
    assert (groups.statistic, groups.p_value) == pytest.approx(
        (statistic, stats.chi2.sf(statistic, 2)), abs=1e-4
    )


def test_a_value_that_no_group_can_estimate_adds_no_freedom():
    found = fit(LEVEL[0] + "; b <- 1", "y <- mu + b * X; y ~ add(sd)", sample(VALUES, X=np.tile([0, 1], 10)))
    assert by_group(found, "X").result.groups.freedom == 1


def test_requests_past_a_limit_are_refused():
    found = fit(*LEVEL, sample(np.append(VALUES, 1), X=np.arange(21)))
    for request, argument in (
        (bootstrap, 10**7),
        (by_group, "X"),
        (lambda f, n: posterior(f, samples=n), 10**7),
    ):
        with pytest.raises(LimitError):
            request(found, argument)
