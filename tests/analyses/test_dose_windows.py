"""Windows that follow the doses: around a late or missed one, and at a stated time after one."""

import numpy as np
import pytest

from asking import answer, question
from etascope import EtascopeError
from etascope.analyses.shared.choices import usual_windows
from etascope.analyses.shared.questions import EXPOSURE_PLACE
from etascope.analyses.shared.suggestions import suggested_targets, typical_value, with_measure
from etascope.analyses.shared.typed_targets import add_target
from etascope.metrics.measures import CAVG, CMIN, CONCENTRATION
from etascope.project.checks import study_of
from etascope.project.document import Project
from etascope.project.edits.late_doses import add_lapses
from support import function

MODEL = function(
    "lCL <- 0\neta.CL ~ 0.04\ns <- 0.1",
    "CL <- exp(lCL + eta.CL) * WT / 70\ncp <- central / 10\nd/dt(central) <- -CL * cp\ncp ~ add(s)",
).replace("  ini(", '  units <- list(time = "h", dosing = "mg", cp = "mg/L")\n  ini(')
DOSES = {"time": "0", "amount": "100", "infusion": "1", "interval": "12", "count": "20"}


def project(*regimens, **parts):
    covariates = [{"name": "WT", "distribution": "Fixed", "value": "70"}]
    regimens = [{"id": at + 1, **each} for at, each in enumerate(regimens or [{"doses": [DOSES]}])]
    parts = {"regimens": regimens, "population": {"covariates": covariates}} | parts
    return Project.model_validate({"model": MODEL, "subjects": 40, **parts})


def lapsed(number=10, of=None):
    return add_lapses(of or project(), 0, number, "6", skip=True, double=True)


def level(after, doses=np.inf, interval=12, infusion=1, dose=100):
    """So long after the start of the last of some infusions, once it has ended."""
    accumulation = (1 - np.exp(-0.1 * interval * doses)) / (1 - np.exp(-0.1 * interval))
    return dose / infusion * (1 - np.exp(-0.1 * infusion)) * np.exp(-0.1 * (after - infusion)) * accumulation


def asked(of):
    return question("attainment", of).targets[-1].question


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("peak 30 min after end of infusion 8-12", level(1.5)),
        ("peak 30 min after the end of the 2nd infusion 8-12", level(1.5, 2)),
        ("level at the end of infusion 3 < 30", level(1, 3)),
        ("C1h > 8", level(1)),
        ("C2 800-1200", level(2)),
        ("C2 after the first dose 8 to 12", level(2, 1)),
        ("C0 1-2", level(12)),
        ("level 12 h after the dose 0.6-0.8", level(12)),
        ("4 h post-dose 6 to 8 at steady state", level(4)),
        ("30 h after the last dose < 1", level(30, 20)),
        ("trough before 3rd dose < 2", level(12, 2)),
        ("level before dose 2 < 2", level(12, 1)),
        ("peak after the third dose > 8", level(1, 3)),
    ],
)
def test_a_level_at_a_time_after_a_dose_is_that_of_the_closed_form(text, expected):
    of = add_target(project(), text)
    assert typical_value(study_of(of), asked(of)) == pytest.approx(expected, rel=1e-5)
    assert answer("attainment", of).rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("C13 > 1", "the next dose comes first"),
        ("2 h after dose 21 > 1", "has no dose 21"),
        ("trough before the first dose < 1", "No interval comes before"),
        ("AUC 2 h after the dose > 1", "needs a window"),
        ("C2 on day 3 > 1", "Name one dose"),
        ("trough in 3rd cycle < 1", "3rd cycle"),
    ],
)
def test_a_time_that_a_regimen_does_not_have_is_refused(text, cause):
    with pytest.raises(EtascopeError, match=cause):
        add_target(project(), text)


def test_the_finder_follows_the_time_through_each_interval_and_infusion():
    of = project(finder={"doses": "100, 200", "intervals": "8, 24", "infusions": "0.5, 2"})
    of = of.having(("model",), MODEL.replace("0.04", "1e-14"))
    found = answer("doses", add_target(of, "peak 30 min after end of infusion 8-12"))
    expected = [
        level(each.infusion + 0.5, np.inf, each.interval, each.infusion, each.dose)
        for each in found.candidates
    ]
    assert len(expected) == 8
    assert [each[0][0].median for each in found.summaries] == pytest.approx(expected, rel=1e-5)


def test_choosing_a_concentration_brings_a_time_and_leaving_it_a_window():
    of = with_measure(project(), EXPOSURE_PLACE, CONCENTRATION)
    assert "0.5 h after the end of the infusion at steady state" in answer("exposure", of).sentence
    assert with_measure(of, EXPOSURE_PLACE, CAVG).exposure.window == "Steady state"


@pytest.mark.parametrize("text", ["Cmin > 2.5", "trough > 2.5", "cp > 2.5", ""])
def test_a_target_is_about_the_late_and_missed_doses(text):
    of = lapsed()
    of = add_target(of, text or suggested_targets(study_of(of), 0)[0])
    own, found = asked(of), answer("attainment", of)
    assert own.metric is CMIN and own.window.start == 120 and 150 < own.window.end < 200
    on_time, late, missed, _ = (each.within for each in found.on_target.values())
    assert on_time > late > missed and not any("holds none" in each for each in found.notes)
    assert usual_windows(study_of(of), 0, CMIN)[0] == of.targets.rows[0].window


def test_exposure_turns_to_the_lowest_value_around_the_dose_unless_a_question_was_chosen():
    of = lapsed(of=project().having(("model",), MODEL.replace("0.04", "1e-14")))
    medians = [each.summary.median for each in answer("exposure", of).boxes]
    assert medians == pytest.approx([level(each, 10) for each in (12, 18, 24, 24)], rel=1e-4)
    own = lapsed(of=project(exposure={"measure": "AUC"}))
    assert own.exposure.window == "Last interval"
    assert any(
        "holds none of the doses in which 3 regimens" in each for each in answer("exposure", own).notes
    )


@pytest.mark.parametrize(
    "text", ["Cmin > 1 at steady state", "Cmin > 1 on day 2", "trough > 1 from 120 to 200 h"]
)
def test_a_window_that_misses_the_changed_doses_says_so(text):
    assert any("holds none" in each for each in answer("attainment", add_target(lapsed(), text)).notes)


def test_so_does_one_that_misses_a_loading_dose_but_not_one_that_holds_other_doses():
    loaded = {"doses": [{"time": "0", "amount": "300"}, DOSES | {"time": "12", "count": "19"}]}
    for other, is_said in ((loaded, True), ({"doses": [DOSES | {"amount": "200"}]}, False)):
        notes = answer("exposure", project({"doses": [DOSES]}, other)).notes
        assert any("holds none" in each for each in notes) == is_said


def test_no_lowest_value_starts_at_the_empty_body():
    for of in (lapsed(0), project({"doses": [DOSES], "missed": "10"})):
        assert asked(add_target(of, "Cmin > 1")).window.start >= 24
    with pytest.raises(EtascopeError, match="0 before the dose"):
        add_target(project({"doses": [{"time": "0", "amount": "100", "infusion": "1"}]}), "cp > 1")
