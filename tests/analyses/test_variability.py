"""The Variability page answers for each stratum."""

import numpy as np
import pytest
from scipy import stats

from asking import answer
from etascope.analyses.variability.analysis import AGAINST, COVARIATES, EFFECTS, PAIRS, PARAMETERS
from etascope.metrics.spreads import spread
from etascope.project.checks import study_of
from etascope.project.document import Project, StoredTable
from etascope.project.study import SubjectSample
from support import function

MODEL = function(
    "lCL <- 0\ntV <- 10\neta.CL + eta.V ~ c(0.04, 0.1, 1)\ns <- 0.1",
    'CL <- exp(lCL + eta.CL) * ifelse(SEX == "female", 10, 1) * (WT / 70)^ifelse(SEX == "female", -2, 2)\n'
    "V <- tV + eta.V\ncp <- central / V\nd/dt(central) <- -CL * cp\ncp ~ add(s)",
)
SEX = {"name": "SEX", "distribution": "Categorical", "value": "male 70, female 30"}
WEIGHT = {"name": "WT", "distribution": "Uniform", "low": "40", "high": "100"}


def project(model=MODEL, covariates=(SEX, WEIGHT), **more):
    fields = {
        "model": model,
        "subjects": 4000,
        "population": {"covariates": list(covariates)},
        "regimens": [{"name": "Once", "doses": [{"time": "0", "amount": "100"}]}],
        "sampling": "1, 2",
        "view": {"split": "SEX"},
    }
    return Project.model_validate(fields | more)


def shown(project, subject):
    return answer("variability", project, topic=subject)


def subjects_by_sex(project):
    study = study_of(project)
    frame = study.sampled(study.reference, SubjectSample()).to_frame(["CL", "SEX", "WT", "eta.CL", "eta.V"])
    return [group for _, group in frame.groupby("ID").first().groupby("SEX", observed=True)]


def test_each_stratum_has_its_own_median_range_and_curve():
    fixed = {"name": "WT", "distribution": "Fixed", "value": "70"}
    found = shown(project(covariates=(SEX, fixed)), PARAMETERS)
    clearance = found.spreads[0]
    assert found.legend == ("SEX female", "SEX male")
    for index, typical in enumerate((10, 1)):
        truth = stats.lognorm(0.2, scale=typical)
        assert clearance.marks[index] == pytest.approx(truth.ppf([0.025, 0.5, 0.975]), rel=0.04)
        assert clearance.grid[clearance.curves[index].argmax()] == pytest.approx(typical, rel=0.12)


def test_correlations_are_of_each_stratum_alone():
    groups = subjects_by_sex(project())
    (pair,) = shown(project(), PAIRS).scatters
    assert pair.by_stratum == tuple(
        f"r: set 0.50, sampled {each['eta.CL'].corr(each['eta.V']):.2f}" for each in groups
    )
    trends = {(each.y_title, each.x_title): each for each in shown(project(), AGAINST).scatters}
    falling, rising = (each.CL.rank().corr(each.WT.rank()) for each in groups)
    assert falling < -0.8 < 0.8 < rising
    assert trends["CL", "WT (kg)"].by_stratum == (f"rank r {falling:.2f}", f"rank r {rising:.2f}")
    assert trends["CL", "SEX"].by_stratum[0] == f"median female {groups[0].CL.median():.3g}"


def test_the_page_says_whom_it_shows_and_gives_the_categories_of_each_stratum():
    women, men = subjects_by_sex(project())
    assert shown(project(), EFFECTS).sentence == (
        f"4,000 simulated subjects on “Once”, by SEX: female (n = {len(women):,}), male (n = {len(men):,})."
    )
    light = [np.count_nonzero(each.WT < 50) for each in (women, men)]
    remark = shown(project(view={"split": "WT", "cuts": "50"}), COVARIATES).sentence
    assert f"female {light[0] / sum(light):.1%}" in remark.split("SEX in WT ≥50")[0]


@pytest.mark.parametrize("subject", [EFFECTS, PARAMETERS, COVARIATES, PAIRS, AGAINST])
def test_notes_on_impossible_values_and_on_the_valid_range_are_carried(subject):
    model = MODEL.replace("tV <- 10", "tV <- 1").replace(
        "ini(", "covariateRange <- list(WT = '50 to 120')\nini("
    )
    notice = " ".join(shown(project(model, subjects=200), subject).notes)
    assert "is negative (V)" in notice and "WT is outside" in notice


@pytest.mark.parametrize("subject", [EFFECTS, PARAMETERS, COVARIATES, PAIRS, AGAINST])
def test_an_empty_stratum_has_no_numbers(subject):
    found = shown(project(subjects=50, view={"split": "WT", "cuts": "500"}), subject)
    assert "≥500 (n = 0)" in found.sentence and (found.spreads or found.scatters)
    assert all(np.isnan(each.marks[1]).all() and np.isfinite(each.marks[0]).all() for each in found.spreads)
    assert all(each.by_stratum[1].endswith(("undefined", "no values")) for each in found.scatters)


def test_a_rare_stratum_is_within_the_bins_and_among_the_points():
    values, stratum = np.append(np.linspace(0, 1, 5000), [50, 50, 50]), np.repeat([0, 1], [5000, 3])
    rare = spread("x", values, stratum, 2)
    assert rare.densities[1] @ np.diff(rare.edges) == pytest.approx(1)
    few = project(view={"split": "WT", "cuts": "41"})
    light = sum(np.count_nonzero(each.WT < 41) for each in subjects_by_sex(few))
    assert np.count_nonzero(shown(few, PAIRS).scatters[0].colours == 0) == light


def test_a_stratum_has_the_draws_of_its_own_sites():
    model = MODEL.replace("s <- 0.1", "s <- 0.1\neta.site ~ 1 | SITE").replace("tV + ", "tV + eta.site + ")
    sites = {"name": "SITE", "distribution": "Groups", "value": "3"}
    split = project(model, (SEX, WEIGHT, sites), subjects=30, view={"split": "SITE"})
    study = study_of(split)
    frame = study.sampled(study.reference, SubjectSample()).to_frame(["SITE", "eta.site"])
    (found,) = [each for each in shown(split, EFFECTS).spreads if "SITE" in each.title]
    assert found.marks[:, 1] == pytest.approx(frame.groupby("SITE")["eta.site"].first().to_numpy())


@pytest.mark.parametrize("sampling", ["", "1, 2"])
def test_the_length_of_the_plot_changes_nothing(sampling):
    model = MODEL.replace("add(s)", "prop(s)")
    short, long = (
        shown(project(model, subjects=100, sampling=sampling, view={"until": until}), EFFECTS).spreads
        for until in ("3", "300")
    )
    np.testing.assert_array_equal([each.marks for each in short], [each.marks for each in long])


def test_a_column_that_nothing_uses_is_not_shown():
    ward = StoredTable(source="ward.csv", lines=("NAME\tRECORD\tWT", "Ann\t4711\t60", "Bo\t4712\t80"))
    found = shown(project(covariates=[SEX], subjects=20).having(("population", "table"), ward), COVARIATES)
    assert [each.title for each in found.spreads] == ["WT"] and "Ann" not in found.sentence


def test_tied_values_share_their_rank():
    bands = {"name": "WT", "distribution": "Categorical", "value": "50 30, 70 40, 90 30"}
    tied = project(covariates=[SEX, bands], subjects=40)
    (trend,) = [
        each for each in shown(tied, AGAINST).scatters if (each.y_title, each.x_title) == ("CL", "WT")
    ]
    assert trend.by_stratum == tuple(
        f"rank r {stats.spearmanr(each.CL, each.WT).statistic:.2f}" for each in subjects_by_sex(tied)
    )
