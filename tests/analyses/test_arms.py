"""Every analysis takes arms, which may differ in their people and in what changes for them."""

from dataclasses import replace

import pandas as pd
import pytest

from etascope import Fixed, Population, Step, Uniform
from etascope.analyses.answer import Work
from etascope.analyses.dataset.parts import study_dataset
from etascope.analyses.registry import ANALYSES, analysis_named, asked_of
from etascope.analyses.shared.split import Split
from etascope.project.document import Project
from etascope.project.study import SubjectSample
from support import function

PROJECT = Project.model_validate(
    {
        "model": function(
            "tCL <- 2\ns <- 0.1",
            "CL <- tCL * WT / 70\ncp <- central / 10\nd/dt(central) <- -CL * cp\ncp ~ prop(s)",
        ),
        "subjects": 40,
        "sampling": "1",
        "regimens": [{"name": "Adults", "doses": [{"time": 0, "amount": 100, "interval": 24, "count": 20}]}],
        "population": {"covariates": [{"name": "WT", "value": "70"}]},
        "targets": {"rows": [{"measure": "AUC", "window": "Last interval", "low": "80"}]},
        "finder": {"doses": "50, 100, 200"},
        "view": {"until": "1"},
    }
)


def asked(name, children=None, **changes):
    """Adults; children of half their weight; and adults whose weight falls to a quarter on the fifth day."""
    study, question = asked_of(PROJECT, analysis_named(name))
    (adults,) = study.arms
    population = Population(covariates={"WT": children or Fixed(35)})
    arms = (
        adults,
        replace(adults, index=1, id=2, name="Children", population=population),
        replace(adults, index=2, id=3, name="Changed", changes=(Step("WT", 96, 17.5),)),
    )
    return replace(study, arms=arms), replace(question, **changes)


def answered(name, work=None, **changes):
    return analysis_named(name).whole_answer(*asked(name, **changes), work)


def test_exposure_and_its_export_are_of_each_arms_own_subjects():
    table = answered("exposure").tables[0].to_frame().query("Measure == 'AUC'")
    assert table.Median.tolist() == [50, 100, 200] and table["Ratio to Adults"].tolist() == [1, 2, 4]
    parts = analysis_named("exposure").exported(*asked("exposure"), Work(), lambda frame: frame).parts
    assert pd.concat(parts).groupby("REGIMEN", sort=False).AUC.mean().tolist() == pytest.approx(
        [50, 100, 200]
    )


def test_a_shared_cache_keeps_the_arms_apart():
    work = Work()
    for weight, within in ((35, 100), (70, 0), (35, 100)):
        found = answered("attainment", work, children=Fixed(weight)).on_target
        assert [each.within for each in found.values()] == [0, within, 100]


def test_strata_are_common_to_the_arms_and_hold_each_arms_own_subjects():
    table = answered("attainment", children=Uniform(10, 40), split=Split("WT", (50,))).tables[0].to_frame()
    assert table.pivot(index="WT (kg)", columns="Regimen", values="Subjects").loc["<50"].to_dict() == {
        "Adults": 0,
        "Changed": 0,
        "Children": 40,
    }


def test_profiles_variability_and_the_data_set():
    adults, children, _ = (each.median[-1] / 10 for each in answered("profiles").curves)
    assert adults == pytest.approx(children**2)
    assert answered("variability", topic="Covariates", arm=1).spreads[0].marks[0, 1] == 35
    frame = pd.concat(study_dataset(*asked("dataset"), SubjectSample()).frames())
    assert frame.groupby("REGIMEN", sort=False).WT.first().tolist() == [70, 35, 70]


def test_the_finder_and_sensitivity_are_of_the_reference_arm():
    for name in ("doses", "sensitivity"):
        study, question = asked(name)
        found = analysis_named(name).whole_answer(replace(study, arms=study.arms[1:]), question)
        if name == "doses":
            assert found.candidates[found.best[0]].dose == 100
        else:
            assert found.strata[0].typical == pytest.approx(100)


@pytest.mark.parametrize("name", [each.name for each in ANALYSES])
def test_every_answer_states_its_question_and_reads_no_view_setting_from_the_study(name):
    study, question = asked_of(PROJECT, analysis := analysis_named(name))
    bare = Project(model=PROJECT.model, subjects=40, population=PROJECT.population)
    first, second = (analysis.whole_answer(each, question) for each in (study, replace(study, project=bare)))
    assert first.sentence.endswith(".") and (first.sentence, first.tables) == (second.sentence, second.tables)
