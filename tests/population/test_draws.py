import numpy as np
import pytest
from scipy import stats

from etascope import ModelError
from etascope.population.correlation import find_conflict
from etascope.population.draws import standard_normal
from support import function, run, samples

TEXT = function("a + b ~ cor(0.25, 0.6, 4)\nc ~ 1\ns <- 2", "y <- a + b + c\ny ~ add(s)")


def test_draws_are_normal_and_independent_across_subjects_names_and_seeds():
    subjects = np.arange(50_000)
    draws = [
        standard_normal(seed, name, subjects + shift)
        for seed, name, shift in [(1, "a", 0), (1, "a", 1), (1, "b", 0), (2, "a", 0)]
    ]
    assert min(stats.kstest(each, "norm").pvalue for each in draws) > 0.001
    assert np.abs(np.corrcoef(draws) - np.eye(4)).max() < 4 / np.sqrt(50_000)


def test_exported_effects_have_the_set_variances_and_correlations():
    frame = run(TEXT, *samples(0), n=20_000).to_frame(keep=["a", "b", "c"])
    np.testing.assert_allclose(frame[["a", "b", "c"]].var(), [0.25, 4, 1], rtol=0.04)
    np.testing.assert_allclose(
        frame[["a", "b", "c"]].corr(), [[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]], atol=0.03
    )


def test_nothing_else_changes_who_subject_17_is():
    def seventeen(text, *rows, n=None):
        frame = run(text, *rows, n=n).to_frame(keep=["a", "c"])
        return frame[(frame.ID == 17) & (frame.TIME == 2)][["a", "c", "DV"]].to_numpy()[0].tolist()

    expected = seventeen(TEXT, *samples(2), n=20)
    assert seventeen(TEXT, *samples(1, 2, 2, 3), n=6000) == expected
    assert seventeen(TEXT.replace("a + b ~", "other ~ 1\na + b ~"), *samples(2), n=20) == expected
    assert seventeen(TEXT, *samples(2, ID=99), *samples(2, ID=17)) == expected


def test_the_seed_decides_the_numbers_and_repeats_differ():
    first, again, other = (run(TEXT, *samples(1, 1), n=5, seed=seed)["DV"] for seed in (7, 7, 8))
    assert (first == again).all() and (first != other).all() and (first[:, 0] != first[:, 1]).all()


@pytest.mark.parametrize(
    ("line", "distribution"),
    [
        ("add(2)", stats.norm(10, 2)),
        ("prop(0.3)", stats.norm(10, 3)),
        ("add(4) + prop(0.3)", stats.norm(10, 5)),
        ("add(4) + prop(0.3) + combined1()", stats.norm(10, 7)),
        ("pow(0.5, 0.5)", stats.norm(10, 0.5 * np.sqrt(10))),
        ("lnorm(0.4)", stats.lognorm(0.4, scale=10)),
        ("dbeta(2, 5)", stats.beta(2, 5)),
        ("dweibull(1.5, 30)", stats.weibull_min(1.5, scale=30)),
    ],
)
def test_observations_follow_the_error_line(line, distribution):
    frame = run(f"y = 10 + 0*t; y ~ {line}", *samples(1, 2, 3, 4), n=5000).to_frame()
    assert stats.kstest(frame.DV, distribution.cdf).pvalue > 0.001


def test_typical_sets_effects_and_residuals_to_zero():
    frame = run(TEXT, *samples(1), n=3, typical=True).to_frame()
    assert not frame[["DV", "IPRED", "PRED"]].to_numpy().any()


def test_singular_matrices_and_zero_variances_are_accepted():
    result = run(function("a + b + c ~ c(1, 2, 4, 0, 0, 0)", "y <- a"), *samples(0), n=50)
    np.testing.assert_allclose(result["b"], 2 * result["a"])
    assert result["a"].std() > 0.5 and not result["c"].any()


def test_an_impossible_matrix_is_refused_by_the_entries_that_clash():
    matrix = [[1, 0.1, 0.9, 0.9], [0.1, 1, 0, 0], [0.9, 0, 1, -0.5], [0.9, 0, -0.5, 1]]
    assert find_conflict("abcd", matrix).pairs == (("a", "c"), ("a", "d"), ("c", "d"))
    with pytest.raises(ModelError, match="line 3: The correlation of a and b is 2"):
        run(function("a + b ~ c(1, 2, 1)", "y <- a"), *samples(0))
