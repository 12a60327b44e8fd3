"""The example projects, against check values that were computed independently."""

import numpy as np
import pytest
from scipy import stats

from asking import chosen_measure, stages
from etascope.analyses.fit.fits import fit_study
from etascope.analyses.registry import check
from etascope.formats.library.bundled import examples, library_models
from etascope.formats.project_file import read_project
from etascope.project.checks import study_of
from etascope.project.document import DoseRow, ExposureEntry, RegimenEntry
from etascope.project.study import SubjectSample


def example(drug):
    return read_project(next(path for name, path in examples().items() if name.startswith(drug)))


def typical(drug, measure, window="Steady state", level="", regimen=0, dose=None, **covariates):
    project = example(drug).having(("exposure",), ExposureEntry(measure=measure, window=window, level=level))
    if dose:
        project = project.having(("regimens",), (RegimenEntry(doses=(DoseRow(time="0", **dose),)),))
    count = max((np.size(value) for value in covariates.values()), default=1)
    return chosen_measure(
        project, SubjectSample(count, typical=True, central=True, values=covariates), regimen
    )


@pytest.mark.parametrize(
    "path", [*examples().values(), *library_models().values()], ids=lambda path: path.name
)
def test_everything_that_ships_opens_and_draws(path):
    project = read_project(path).having(("subjects",), 20)
    assert not check(project).problems
    picture = next(stages("profiles", project))
    assert (
        not picture.failures
        and np.nanmax(picture.curves[0].median if picture.curves[0].count else picture.curves[1].median) > 0
    )


def test_vancomycin():
    assert typical("Vancomycin", "AUC per 24 h", regimen=2, CRCL=[30, 60, 90, 120]) == pytest.approx(
        [1347, 774, 559, 444], abs=0.6
    )


def test_vancomycin_cannot_put_nine_in_ten_on_target():
    project = example("Vancomycin").having(("subjects",), 5000).having(("view", "split"), "")
    fixed = tuple(
        row.model_copy(update={"distribution": "Fixed", "value": "90", "high": ""})
        if row.name == "CRCL"
        else row
        for row in project.population.covariates
    )
    (found,) = stages("doses", project.having(("population", "covariates"), fixed))
    assert max(each[0].within for each in found.shares) == pytest.approx(40.3, abs=2.4)
    assert "90% cannot be reached" in found.conclusion


@pytest.mark.parametrize(
    ("regimen", "cmax", "percents"), [(0, 51.80, [68.4, 50.6, 32.7]), (1, 19.13, [85.9, 67.3, 46.8])]
)
def test_meropenem(regimen, cmax, percents):
    who = {"regimen": regimen, "CRCL": 83, "AGE": 35, "WT": 70}
    assert [typical("Meropenem", measure, **who)[0] for measure in ("Cmax", "AUC")] == pytest.approx(
        [cmax, 68.49], abs=0.006
    )
    assert [typical("Meropenem", "% time above", level=level, **who)[0] for level in "248"] == pytest.approx(
        percents, abs=0.06
    )


def test_levetiracetam():
    assert typical("Levetiracetam", "AUC per 24 h", WT=[10, 25, 50]) == pytest.approx(
        [647, 962, 1298], abs=0.6
    )


def test_nivolumab():
    by_weight, flat = (
        typical("Nivolumab", "Cavg", "Last interval", regimen=index, WT=[50, 80, 120]) for index in (0, 1)
    )
    assert flat / by_weight == pytest.approx([1.6, 1, 0.667], abs=0.001)
    long = {"amount": "240", "route": "IV", "infusion": "1", "interval": "2 weeks", "count": "100"}
    woman = {"WT": 80, "EGFR": 90, "ECOG": 0, "SEX": "female", "RACE": "other"}
    assert typical("Nivolumab", "Cavg", "Last interval", dose=long, **woman) == pytest.approx(102, abs=0.5)


def test_tacrolimus():
    project = example("Tacrolimus")
    study = study_of(
        project.having(("model",), project.model.replace("blood ~", "plasma ~")).having(
            ("exposure",), ExposureEntry(measure="Cavg", window="Steady state")
        )
    )
    who = SubjectSample(1, typical=True, values={"FFM": 60, "CYP3A5": 0, "HCT": 0.33})
    assert chosen_measure(study.project, who) == pytest.approx(0.233, abs=0.0005)
    run = study.run(study.arms[0], np.linspace(0, 12, 2000), who)
    assert np.interp(0.233, np.sort(run["plasma"][0]), np.sort(run["blood"][0])) == pytest.approx(
        8.2, abs=0.05
    )


def test_phenytoin():
    constant = [
        {"amount": str(dose), "route": "IV", "infusion": "1", "interval": "1", "count": "2"}
        for dose in (200, 250, 275, 300)
    ]
    assert [typical("Phenytoin", "Cavg", dose=dose)[0] for dose in constant] == pytest.approx(
        [3.86, 8.03, 13.26, 28.92], abs=0.006
    )


def test_a_third_of_adults_have_no_steady_state_on_300_mg_of_phenytoin():
    study = study_of(example("Phenytoin"))
    unsettled = np.isnan(chosen_measure(study.project, SubjectSample(), 1))
    limits = study.run(study.arms[1], np.zeros(1), SubjectSample())["Vmax"][:, 0]
    assert unsettled.tolist() == (limits <= 300).tolist()
    assert stats.binomtest(unsettled.sum(), len(unsettled), 0.34).pvalue > 0.01


def test_warfarin():
    daily = {"amount": "3", "route": "IV", "interval": "24", "count": "40"}
    inr = typical(
        "Warfarin", "Trough", "Day 40", dose=daily, AGE=55, WT=60, CYP2C9="*1/*1", VKORC1=["AA", "GA"]
    )
    assert inr == pytest.approx([2.41, 1.53], abs=0.006)


def test_theophylline():
    result, _ = fit_study(example("Theophylline"))
    assert (result.subjects, result.observations) == (12, 132)
    assert result.ofv == pytest.approx(116.803, abs=0.1)  # As nlmixr2 5.0.0 finds it.
