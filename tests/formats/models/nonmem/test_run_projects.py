"""A run's first picture: which doses are drawn, and whose points."""

import numpy as np
import pytest

from asking import stages
from etascope.formats.project_file import read_project
from formats.models.nonmem.small_run import BOLUS

INPUT = "ID TIME AMT DV RATE II ADDL EVID"


def picture_of(project):
    return list(stages("profiles", project.having(("subjects",), 20)))[-1]


def subject(number, amount):
    return f"{number},0,{amount},.,70\n{number},1,.,{number},70\n"


def test_the_commonest_doses_are_drawn_with_the_points_of_those_who_got_them(write):
    project = read_project(write("".join(map(subject, range(1, 7), [50, 100, 100, 0, 0, 0]))))
    assert [[dose.amount for dose in each.doses] for each in project.regimens] == [["100"], ["50"], []]
    assert [each.hidden for each in project.regimens] == [False, True, True]
    picture = picture_of(project)
    assert picture.observed.values.tolist() == [2, 3]
    assert picture.notes == ("Observed: 2 of 6 subjects, those given this regimen.",)
    assert picture_of(project.having(("regimens", 1, "hidden"), False)).observed.values.tolist() == [1, 2, 3]


def test_over_doses_that_nobody_got_all_points_are_drawn_and_the_plot_says_so(write):
    project = read_project(write(subject(1, 100) + subject(2, 100)))
    assert not picture_of(project).notes
    picture = picture_of(project.having(("regimens", 0, "doses", 0, "amount"), "70"))
    assert picture.observed.values.tolist() == [1, 2]
    assert "None was given this regimen" in picture.notes[0]


def test_doses_are_the_same_however_they_are_written_and_up_to_the_last_sample(write):
    data = (
        "1,0,100,.,50,12,1,1\n1,13,.,1\n"
        "2,0,100,.,50,.,.,1\n2,12,100,.,50,.,.,1\n2,13,.,2\n"
        "3,0,100,.,50,.,.,1\n3,5,.,3\n"
        "4,0,100,.,50,.,.,1\n4,13,.,4\n5,0,100,.,25,12,1,1\n5,13,.,5\n"
    )
    project = read_project(write(data, INPUT=INPUT))
    assert picture_of(project).observed.values.tolist() == [1, 2, 3]
    as_length = project.having(("regimens", 0, "doses", 0, "infusion"), "4")
    assert picture_of(as_length).observed.values.tolist() == [5]


def test_points_after_the_clock_starts_again_are_not_drawn_over_the_first_dose(write):
    picture = picture_of(
        read_project(write("1,0,100,.,.,.,.,1\n1,4,.,1\n1,0,500,.,.,.,.,4\n1,4,.,2\n", INPUT=INPUT))
    )
    assert picture.observed.values.tolist() == [1]
    assert "until their clock starts again" in picture.notes[0]


def test_a_flag_of_the_kind_of_observation_gives_an_output_for_each(write):
    code = "IF(TYPE.EQ.0) Y=F+EPS(1)\nIF(TYPE.EQ.5) Y=100*F/(F+3)+EPS(2)"
    data = "1,0,100,.,9\n1,1,.,70,5\n1,1,.,8,0\n"
    project = read_project(write(data, INPUT="ID TIME AMT DV TYPE", ERROR=code, OMEGA="0 FIX"))
    for name, point, value in (("conc.central", 8, BOLUS[0]), ("Y.5", 70, 100 * BOLUS[0] / (BOLUS[0] + 3))):
        picture = picture_of(project.having(("view", "output"), name))
        assert picture.observed.values.tolist() == [point]
        assert np.interp(1, picture.curves[0].times, picture.curves[0].median) == pytest.approx(value)


def test_pred_code_has_an_output_for_each_dvid(write):
    code = "Y=TIME+EPS(1)\nIF(DVID.EQ.2) Y=THETA(2)+ETA(1)+EPS(2)"
    records = {"INPUT": "ID TIME DV DVID", "SUBROUTINES": None, "PK": None, "ERROR": None, "PRED": code}
    project = read_project(write("1,1,3,1\n1,1,9,2\n", **records))
    assert picture_of(project).observed.values.tolist() == [3]
    assert picture_of(project.having(("view", "output"), "Y.2")).observed.values.tolist() == [9]
