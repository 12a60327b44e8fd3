"""The set structure, recovered from exported data."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import etascope
from etascope import ByDose, ByTime, Groups, Normal, Population
from etascope.formats.exports.dataset_file import write_dataset
from etascope.simulation.dataset import Dataset
from support import dose, function, run, samples

CROSSED = function(
    "mu <- 800\neffect <- 80\nsubject.intercept + subject.slope ~ cor(sd(100, 0.2, 40))\n"
    "item.intercept ~ sd(80) | ITEM\nadd.sd <- 200",
    "y <- mu + subject.intercept + item.intercept + (effect + subject.slope) * COND\ny ~ add(add.sd)",
)
LEVELS = function(
    "eta ~ 1\nkappa ~ 0.25 | OCC\nsite ~ 4 | SITE\ns <- 0.1",
    "d/dt(a) <- 0\ny <- WT / 10 + eta + kappa + site\ny ~ add(s)",
)


def exported(result, tmp_path, **options):
    write_dataset(Dataset(result, **options), tmp_path / "out.csv")
    return pd.read_csv(tmp_path / "out.csv", na_values=".")


def test_subjects_crossed_with_items_are_recovered_from_dv_alone(tmp_path):
    subjects, items = 500, 400
    rows = [{"TIME": item, "ITEM": item, "COND": (item % 2) - 0.5} for item in range(items)]
    frame = exported(run(CROSSED, *rows, n=subjects), tmp_path)
    y, condition = frame.DV.to_numpy().reshape(subjects, items), frame.COND[:items].to_numpy()
    by_item = y.mean(axis=0)
    design = np.stack([np.ones(items), condition], axis=1)
    fixed, item_squares = np.linalg.lstsq(design, by_item)[:2]
    own, squares = np.linalg.lstsq(design, (y - by_item).T)[:2]
    residual = squares.sum() / ((subjects - 1) * (items - 2))
    between = np.cov(own) - residual * np.linalg.inv(design.T @ design)
    intercept_sd, slope_sd = np.sqrt(np.diag(between))
    # Each margin is about 3.5 Monte Carlo standard errors.
    assert fixed[0] == pytest.approx(800, abs=21) and fixed[1] == pytest.approx(80, abs=29)
    assert np.sqrt(residual) == pytest.approx(200, abs=1.2)
    assert np.sqrt(item_squares[0] / (items - 2) - residual / subjects) == pytest.approx(80, abs=10)
    assert intercept_sd == pytest.approx(100, abs=11) and slope_sd == pytest.approx(40, abs=5.5)
    assert between[0, 1] / (intercept_sd * slope_sd) == pytest.approx(0.2, abs=0.17)


def test_occasions_are_a_subjects_own_and_sites_are_shared(tmp_path):
    population = Population({"SITE": Groups(600), "WT": Normal(70, 10)}, occasions={"OCC": ByDose()})
    result = run(LEVELS, dose(II=10, ADDL=2), *samples(1, 2, 11, 21), n=3000, population=population)
    frame = exported(result, tmp_path, keep=["kappa", "site"]).query("EVID == 0")
    assert frame.OCC[:4].tolist() == [1, 1, 2, 3] and "OCC is an occasion" in result.notes[0]
    assert (frame.groupby(["ID", "OCC"]).kappa.nunique() == 1).all() and frame.kappa.nunique() == 9000
    assert (frame.groupby("SITE").site.nunique() == 1).all()
    assert frame.kappa.var() == pytest.approx(0.25, rel=0.06) and frame.site.var() == pytest.approx(
        4, rel=0.2
    )


@pytest.mark.parametrize(
    ("column", "levels", "draws"),
    [("Visit", {}, 4), ("BATCH", {}, 2), ("OCC", {"OCC": "shared"}, 2), ("BATCH", {"BATCH": "occasion"}, 4)],
)
def test_the_columns_name_decides_the_reading_unless_it_is_chosen(column, levels, draws):
    rows = [{"ID": subject, "TIME": time, column: time} for subject in (1, 2) for time in (1, 2)]
    result = run(function(f"k ~ 1 | {column}", "y <- k"), *rows, population=Population(levels=levels))
    assert len(np.unique(result["y"])) == draws


def test_a_kappa_belongs_to_the_subject_and_the_occasion_whatever_the_table():
    text = function("k ~ 1 | OCC", "y <- k")
    as_design = run(text, *samples(1, OCC=1), *samples(2, OCC=2), n=20)["y"][16, 1]
    in_table = run(text, *samples(5, ID=3, OCC=7), *samples(9, ID=17, OCC=2))["y"][1, 0]
    assert as_design == in_table


@pytest.mark.parametrize("carry", ["locf", "nocb"])
def test_occasions_by_time_step_forward_and_reach_lags_and_f(carry):
    text = function("k ~ 0.04 | OCC", "d/dt(a) <- 0\nf(a) <- exp(k)\nalag(a) <- exp(k)\ny <- a\nz <- tlast()")
    population = Population(occasions={"OCC": ByTime(every=10)})
    result = run(text, dose(II=10, ADDL=1), *samples(5, 15), n=4, population=population, carry=carry)
    np.testing.assert_allclose(result["y"], 100 * np.cumsum(np.exp(result["k"]), axis=1))
    np.testing.assert_allclose(result["z"], np.array([0, 10]) + np.exp(result["k"]))


def test_the_decomposition_sums_to_dv_and_names_each_part(tmp_path):
    population = Population({"SITE": Groups(3), "WT": Normal(70, 10)}, occasions={"OCC": ByTime([5])})
    result = run(LEVELS, *samples(1, 6), n=6, population=population)
    frame = exported(result, tmp_path, keep=["eta", "kappa", "site"], decompose=True).query("EVID == 0")
    expected = {
        "TYPICAL": 7,
        "BY_COVARIATES": frame.WT / 10 - 7,
        "BY_SITE": frame.site,
        "BY_SUBJECT": frame.eta,
        "BY_OCC": frame.kappa,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(frame[name], values, atol=1e-12)
    np.testing.assert_allclose(frame[[*expected, "BY_RESIDUAL"]].sum(axis=1), frame.DV)


@pytest.mark.parametrize(
    ("line", "mean", "variance"),
    [
        ("dpois(3)", 3, 3),
        ("dzipois(4, 0.25)", 3, 6),
        ("dbinom(10, 0.3)", 3, 2.1),
        ("dbeta(3, 7)", 0.3, stats.beta(3, 7).var()),
    ],
)
def test_counts_and_shares_have_their_moments(line, mean, variance):
    frame = run(f"x = t; y ~ {line}", *samples(1, 2), n=10_000).to_frame()
    assert frame.IPRED[0] == pytest.approx(mean)
    assert (frame.DV.mean(), frame.DV.var()) == pytest.approx((mean, variance), rel=0.04)


def test_a_limit_of_quantification_flags_rows_and_cuts_nothing():
    frame = run("y = 1 + 0*t; y ~ add(2)", *samples(1), n=500, lloq=0.5).to_frame()
    assert frame.BLQ.tolist() == frame.CENS.tolist() == (frame.DV < 0.5).tolist() and frame.DV.min() < -2


def test_an_effect_whose_level_has_no_values_is_refused():
    with pytest.raises(etascope.ModelError, match="nothing gives SITE a value"):
        run(function("k ~ 1 | SITE", "y <- k"), *samples(1))
