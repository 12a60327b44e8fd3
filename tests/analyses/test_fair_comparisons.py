"""Regimens and groups are compared on equal terms, and an answer says where they cannot be."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from asking import answer, chosen_measure, question
from etascope import EtascopeError
from etascope.analyses.registry import analysis_named
from etascope.analyses.shared.typed_targets import add_target
from etascope.formats.exports.analysis_file import write_analysis
from etascope.language.reading.reader import parse_model
from etascope.project.document import Project
from etascope.project.edits.spread_covariate import spread_covariate, spread_row
from etascope.project.migrations import migrate
from etascope.project.reading.cuts import parse_cuts
from etascope.project.study import SubjectSample
from support import function

MODEL = function(
    "lCL <- 0\neta.CL ~ 0.09\ns <- 0.1",
    "CL <- exp(lCL + eta.CL) * CRCL / 80\ncp <- central / 10\nd/dt(central) <- -CL * cp\ncp ~ add(s)",
).replace(
    "  ini(",
    '  units <- list(time = "h", dosing = "mg", cp = "mg/L")\n'
    '  covariateRange <- list(CRCL = "20 to 150")\n  ini(',
)
BANDS = {"split": "CRCL", "cuts": "30, 60, 90"}


def project(*intervals, **parts):
    rows = [{"interval": str(each), "count": "20"} if each else {} for each in intervals or [24]]
    regimens = [{"doses": [{"time": "0", "amount": "100", **each}]} for each in rows]
    population = {"covariates": [{"name": "CRCL", "value": "80"}, {"name": "DIAL", "value": "0"}]}
    return Project.model_validate(
        {"model": MODEL, "subjects": 60, "regimens": regimens, "population": population} | parts
    )


@pytest.mark.parametrize(
    ("intervals", "usual"), [((24, 24), "AUC"), ((0, 0), "AUC"), ((24, 12), "Cavg"), ((24, 0), "Cmax")]
)
def test_the_usual_measure_is_one_that_the_regimens_can_be_compared_by(intervals, usual):
    found = answer("exposure", project(*intervals))
    assert found.sentence.startswith(f"{usual} of") and len(found.boxes) == 2 and not found.notes
    assert question("sensitivity", project(*intervals)).measure.metric.name == usual


def test_twice_as_often_is_twice_the_exposure_and_an_area_over_unequal_windows_says_so(tmp_path):
    daily, twice = answer("exposure", project(24, 12)).boxes
    assert twice.summary.median / daily.summary.median == pytest.approx(2, rel=1e-4)
    chosen = add_target(project(24, 12, exposure={"measure": "AUC"}), "AUCtau > 90")
    for name in ("exposure", "attainment"):
        assert "unequal (12 h, 24 h)" in answer(name, chosen).notes[0]
    assert "unequal (8 h, 12 h)" in answer("doses", chosen.having(("finder", "intervals"), "8, 12")).notes[0]
    for name, each in (("usual", project(24, 12)), ("chosen", chosen)):
        write_analysis(each, analysis_named("exposure"), tmp_path / f"{name}.csv")
        assert "windows are unequal" in (tmp_path / f"{name}.csv.record.json").read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "usual.csv"), pd.read_csv(tmp_path / "chosen.csv"))


def test_a_released_project_that_names_no_measure_keeps_the_auc():
    assert migrate({"model": MODEL}, 1)["exposure"]["measure"] == "AUC"


def test_the_finder_marks_those_that_mcnemars_test_cannot_tell_from_the_best():
    doses = [40, 80, 90, 100, 110, 125, 250]
    asked = add_target(project(subjects=150, finder={"doses": str(doses)[1:-1]}), "AUC24 80-125")
    found = answer("doses", asked)
    (best,) = found.best
    areas = chosen_measure(asked, SubjectSample())[:, None] * doses / 100
    is_on = (areas >= 80) & (areas <= 125)
    lost, won = (is_on[:, [best]] & ~is_on).sum(axis=0), (~is_on[:, [best]] & is_on).sum(axis=0)
    tied = set(np.flatnonzero(chi2.sf((lost - won) ** 2 / np.maximum(lost + won, 1), 1) > 0.05)) - {best}
    assert {each.candidate for each in found.rivals} == tied and 0 < len(tied) < 5
    assert sum("≈" in each for each in found.figures[0].panels[0].marks[-1].texts) == len(tied)
    assert "Cannot be told from the best" in found.conclusion and "subjects would settle" in found.conclusion


def test_higher_doses_that_also_reach_the_goal_are_no_rivals():
    assert not answer("doses", add_target(project(finder={"doses": "1, 500, 600"}), "AUC24 > 100")).rivals


@pytest.mark.parametrize("name", ["profiles", "exposure", "attainment", "doses"])
def test_a_split_names_its_empty_bands_until_the_fixed_covariate_is_spread(name):
    fixed = add_target(project(view=BANDS), "AUC24 > 90")
    (note,) = (each for each in answer(name, fixed).notes if "does not vary" in each)
    assert all(each in note for each in ("under Population", "CRCL <30", "CRCL 30 to <60", "CRCL ≥90"))
    spread = spread_covariate(fixed, parse_model(MODEL), "CRCL")
    assert not [each for each in answer(name, spread).notes if "vary" in each or "No subject" in each]


def test_a_covariate_is_spread_over_the_cuts_within_its_valid_range_or_over_its_categories():
    model = parse_model(MODEL)
    rows = [spread_row(each, model, "CRCL") for each in (project(view=BANDS), project())]
    assert [(each.low, each.high) for each in rows] == [("20", "120"), ("20", "150")]
    assert spread_row(project(), model, "DIAL").value == "0: 50; 1: 50;"
    assert spread_row(spread_covariate(project(), model, "CRCL"), model, "CRCL") is None
    assert "CRCL does not vary" in answer("exposure", project(exposure={"against": "CRCL"})).notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "30 60 90",
        "30 to 90 by 30",
        "<30, 30-60, 60-90, >90",
        "≥90; 60 – 89; 30 – 59; < 30",
        "0-30, 30 to <60, 60-90",
    ],
)
def test_cuts_may_be_typed_as_ranges(text):
    assert parse_cuts(text) == (30, 60, 90)


@pytest.mark.parametrize(
    ("text", "cause"), [("<30, 40-60", "gap"), ("<50, 30-60", "overlap"), ("<30, 60", "not a range")]
)
def test_ranges_that_do_not_meet_are_refused(text, cause):
    with pytest.raises(EtascopeError, match=cause):
        parse_cuts(text)


@pytest.mark.parametrize(
    "text", ["q8h, q12h", "q8h q12h", "BID or TID", "8, twice daily", "every 8 h; b.i.d."]
)
def test_the_finder_reads_intervals_as_a_prescription_has_them(text):
    assert question("doses", project(finder={"intervals": text})).intervals == (8, 12)


@pytest.mark.parametrize(
    "text",
    [
        "100% fT>MIC 8 mg/L, fu 0.7",
        "100% fT>MIC 8, fu 0.7",
        "100% fT > MIC of 8 mg/L (fu 0.7)",
        "fT>MIC 8 mg/L 100%, fu 0.7",
        "fT>MIC 100% at MIC 8, fu 0.7",
        "100% fT>MIC at MIC 8, fu 0.7",
        "100% fT>MIC, fu 0.7, at MIC 8",
        "100% fT>MIC, fu 0.7; at MIC 8",
    ],
)
def test_a_target_may_state_its_mic(text):
    (target,) = question("attainment", add_target(project(), text)).targets
    assert (target.low, target.question.levels, target.question.unbound) == (100, (8,), 0.7)
    assert target.question.is_mic


@pytest.mark.parametrize(("text", "cause"), [("at MIC 8", "No target"), ("40% T>MIC 8 at MIC 4", "one MIC")])
def test_an_mic_that_would_go_unused_is_refused(text, cause):
    with pytest.raises(EtascopeError, match=cause):
        add_target(project(), text)
