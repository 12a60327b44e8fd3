import numpy as np
import pytest

from asking import dataset_of
from etascope import EtascopeError
from etascope.project.checks import study_of
from etascope.project.document import DoseRow
from etascope.project.edits.dose_bands import band_by
from etascope.project.edits.dose_rows import next_dose_row
from etascope.project.edits.dose_rules import (
    ACTIONS,
    RangeEntry,
    adjust_to_range,
    split_action,
    with_choice,
    with_size,
)
from etascope.project.edits.late_doses import Lapses, add_lapses
from etascope.project.edits.regimens import add_regimen, retype_regimen
from etascope.project.regimen_names import regimen_names
from etascope.project.study import SubjectSample
from prescribing import USUAL, doses, project


def given(of, subjects=1, **options):
    (frame,) = dataset_of(of.having(("sampling",), "200"), SubjectSample(subjects, **options)).frames()
    return frame.query("EVID == 1")


def test_a_new_row_carries_on_from_the_one_above():
    assert next_dose_row(project(), 0) == DoseRow(**USUAL | {"time": "96"})
    assert next_dose_row(project(time="day"), 0, DoseRow(route="Oral")).infusion == ""
    inside = next_dose_row(project(), 0, DoseRow(time="day 2"))
    assert inside == DoseRow(time="day 2", amount="100", route="IV", infusion="1")
    assert next_dose_row(project({"time": "0", "amount": "1"}, time="day"), 0).time == "1"
    cycled = retype_regimen(project(), 0, "1 mg on days 1-5 of a 21-day cycle, 2 cycles")
    assert next_dose_row(cycled, 0).time == "1008"


def test_two_rows_that_dose_at_one_time_are_noted():
    def notes(time):
        return list(
            study_of(project(USUAL, USUAL | {"time": time}).having(("regimens", 0, "name"), "A")).validity()
        )

    assert notes("24") == ["Two rows of “A” have a dose at 24 h. Both doses are given."] and not notes("96")


def test_bands_start_from_the_present_dose_and_leave_the_load_alone():
    of = band_by(retype_regimen(project(), 0, "1 g, then 2 mg/kg q12h"), 0, "WT")
    regimen = of.regimens[0]
    assert [row.amount for row in regimen.doses] == ["1 g", "Bands"]
    starts, amounts = np.array([(row.start, row.amount) for row in regimen.bands], dtype=float).T
    assert starts.tolist() == [0, 30, 50, 80]
    np.testing.assert_allclose(amounts, [2 * 20, 2 * 40, 2 * 65, 2 * 90], rtol=0.07)
    rows = given(of, 30).query("TIME == 12")
    np.testing.assert_array_equal(rows.AMT, amounts[np.digitize(rows.WT, starts) - 1])


def test_bands_of_another_covariate_keep_a_dose_per_kg():
    of = band_by(retype_regimen(project(), 0, "2 mg/kg q12h"), 0, "SEX")
    assert [row.amount for row in of.regimens[0].bands] == ["2 mg/kg"]
    rows = given(of, 10)
    np.testing.assert_allclose(rows.AMT, 2 * rows.WT)


def test_bands_may_be_per_kg_below_a_weight_and_flat_above_it():
    def banded(flat):
        bands = [{"start": "", "amount": "15 mg/kg"}, {"start": "40", "amount": flat}]
        return project(USUAL | {"amount": "Bands", "cap": "550"}, band_covariate="WT", bands=bands)

    rows = given(banded("0.5 g"), 30)
    np.testing.assert_allclose(rows.AMT, np.where(rows.WT < 40, np.minimum(15 * rows.WT, 550), 500))
    with pytest.raises(EtascopeError, match="“12 mg/kg” or “12 mg”"):
        study_of(banded("12"))


@pytest.mark.parametrize(("infusion", "words"), [("30", "over 30 h"), ("4 mg/h", "at 4 mg/h"), ("11", "")])
def test_an_infusion_that_outlasts_its_interval_is_noted_and_named(infusion, words):
    study = study_of(project(USUAL | {"infusion": infusion}))
    assert study.arms[0].name == f"100 mg q12h {words}".strip()
    assert any("overlap" in each for each in study.validity()) == bool(words)


def test_bands_of_a_category_list_them_all_and_can_be_taken_away():
    genes = {"name": "GENE", "distribution": "Categorical", "value": "AA 80, GA 19.99, GG 0.01"}
    of = project()
    of = type(of).model_validate(of.model_dump() | {"population": {"covariates": [genes]}})
    banded = band_by(of, 0, "GENE")
    assert [(row.start, row.amount) for row in banded.regimens[0].bands] == [
        (each, "100") for each in ("AA", "GA", "GG")
    ]
    assert band_by(banded, 0, "") == of


@pytest.mark.parametrize(("unit", "hour"), [("h", 1), ("day", 1 / 24)])
def test_a_late_dose_gives_a_regimen_for_each_choice(unit, hour):
    of = project({"time": "0", "amount": "3", "interval": "q12h", "start": "Steady state"}, time=unit)
    lapses = Lapses.of(of, 0)
    for _ in range(2):  # Asking again adds nothing.
        of = add_lapses(of, 0, lapses.usual, lapses.usual_delays, skip=True, double=True)
    around = [[(time / hour, amount) for time, amount, *_ in doses(of, arm)[2:4]] for arm in range(6)]
    expected = [[(24 + late, 3), (36, 3)] for late in (0, 3, 6, 9)] + [[(36, 3), (48, 3)], [(36, 6), (48, 3)]]
    np.testing.assert_allclose(around, expected)
    assert regimen_names(of)[3:] == ("Dose 9 h late", "Dose missed", "Dose missed, next doubled")
    assert regimen_names(add_regimen(of, "4 mg bid"))[3] == "3 mg q12h, dose 9 h late"


@pytest.mark.parametrize("choice", ACTIONS)
def test_each_action_is_read_back_as_it_was_chosen(choice):
    size = "" if choice in ("Hold", "Keep") else "10"
    action = with_size(with_choice("+33%", choice), size) if size else with_choice("+33%", choice)
    assert split_action(action) == (choice, size)
    (rule,) = study_of(project(rules=[{"visits": "24", "action": action}])).arms[0].regimen.rules
    doses_after = {"raise by %": 55, "lower by %": 45, "raise by amount": 60, "lower by amount": 40}
    doses_after |= {"set to": 10, "multiply by": 500, "hold": 50, "keep": 50}
    assert rule.factor * 50 + rule.shift == pytest.approx(
        doses_after[choice.lower().removeprefix("hold, then ")]
    )
    assert rule.hold == choice.startswith("Hold")


def test_a_percentage_never_becomes_an_amount():
    assert with_choice("+25%", "Raise by amount") == "+" and with_choice("+25%", "Lower by %") == "-25%"
    assert with_size("+5", "10%") == "+10%" and with_size("-10%", "1 mg") == "-1 mg"


def test_rules_for_a_range_step_towards_it():
    def amounts(low, high, step):
        of = adjust_to_range(project(), [0], RangeEntry("days 2, 3", "cp", low, high, step))
        return given(of, typical=True).AMT.unique().tolist()

    # The trough on 100 mg is near 1.1 mg/L.
    assert amounts("5", "9", "50") == [100, 150, 225]
    assert amounts("0.01", "0.1", "10 mg") == [100, 90, 80]
    assert amounts("0.5", "2", "50") == [100]
    with pytest.raises(EtascopeError, match="upper end must be above 3"):
        amounts("3", "2", "50")
