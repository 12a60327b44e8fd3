"""Regimens as lines, assumed covariates, and what kind of file the user brings."""

import pytest

from etascope.analyses.registry import check
from etascope.formats.library.bundled import example_questions, examples, library_models
from etascope.formats.library.starting_points import (
    LineError,
    lines_to_compare,
    regimen_lines,
    with_assumed_covariates,
    with_regimen_lines,
)
from etascope.formats.own_files import FileKind, kind_of
from etascope.formats.project_file import read_project
from etascope.project.edits.model import project_for


@pytest.mark.parametrize("title", examples())
def test_lines_that_are_not_typed_over_change_nothing(title):
    project = read_project(examples()[title])
    assert with_regimen_lines(project, regimen_lines(project)) == project and example_questions()[title]


def test_typed_lines_replace_the_regimens_in_their_order():
    project = read_project(library_models()["Meropenem"])
    own, larger = lines_to_compare(project)
    arms = check(with_regimen_lines(project, ["2 g q12h", "", own, larger])).study.arms
    doses = [(arm.regimen.series[0].amount, arm.regimen.series[0].interval) for arm in arms]
    assert doses == [(2000, 12), (1000, 8), (1500, 8)]
    with pytest.raises(LineError, match="Line 2"):
        with_regimen_lines(project, [own, "a lot"])


def test_covariates_are_assumed_where_the_text_suggests_a_value_and_the_note_lists_them():
    text = "cl <- 3 * (WT / 62)^0.75 * 0.8^SEX\nv <- 30 * MYSTERY\nd/dt(central) <- -cl / v * central"
    project, note = with_assumed_covariates(project_for(text))
    assert {row.name: row.value for row in project.population.covariates} == {
        "WT": "62",
        "SEX": "0",
        "MYSTERY": "",
    }
    assert "WT = 62, SEX = 0" in note


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.txt", "d/dt(a) <- -a", FileKind.MODEL),
        ("a.txt", "ID TIME AMT DV\n1 0 5 .\n1 1 . 2", FileKind.STUDY),
        ("a.csv", "Parameter,Estimate\nCL (L/h),5\nV (L),40", FileKind.PARAMETERS),
        ("a.csv", "WT,AGE\n70,40\n60,30", FileKind.OTHER_TABLE),
    ],
)
def test_a_file_is_known_by_what_it_holds(tmp_path, name, text, kind):
    (tmp_path / name).write_text(text)
    assert kind_of(tmp_path / name) is kind
