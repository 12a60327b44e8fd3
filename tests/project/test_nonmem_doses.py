import pytest

from asking import answer
from etascope import EtascopeError
from etascope.formats.library.bundled import first_example, library_models
from etascope.formats.project_file import read_project
from etascope.language.reading.reader import parse_model
from etascope.project.checks import study_of
from etascope.project.document import RegimenEntry, TargetRow
from etascope.project.edits.nonmem_doses import as_nonmem, from_nonmem


def dose_rows(*lines):
    return from_nonmem([line.split() for line in lines], parse_model(first_example().model))[1:]


@pytest.mark.parametrize("decimals", ["", ".0", ",00"])
def test_codes_mean_the_same_with_decimals(decimals):
    lines = ("0 100 1 1 0 12 2 1", "6 0 0 2 0 0 0 0", "48 50 4 2 -2 0 0 0")
    written = (" ".join([time, *(cell + decimals for cell in rest)]) for time, *rest in map(str.split, lines))
    assert dose_rows("TIME AMT EVID CMT RATE II ADDL SS", *written) == [
        ["0", "100", "Oral", "", "12", "3", "Steady state"],
        ["48", "50", "IV", "Modelled duration", "", "", "Reset"],
    ]


def test_further_doses_without_an_interval_are_not_dropped():
    assert dose_rows("TIME AMT ADDL", "0 100 4") == [["0", "100", "", "", "", "5", ""]]


def test_an_unknown_steady_state_code_is_refused():
    with pytest.raises(EtascopeError, match="SS is 3 at time 0"):
        dose_rows("TIME AMT II SS", "0 100 12 3")


def test_a_dose_by_weight_does_not_show_its_factor_as_the_amount():
    doses = [
        {"time": "0", "amount": "25 mg/kg", "route": "IV"},
        {"time": "12", "amount": "1000", "route": "IV"},
    ]
    project = read_project(library_models()["Vancomycin"])
    study = study_of(project.having(("regimens",), (RegimenEntry.model_validate({"doses": doses}),)))
    headings, rows = as_nonmem(study.reference.regimen, study.model)
    assert [row[headings.index("AMT")] for row in rows] == ["varies", "1000"]


def test_leaving_the_valid_range_is_said_above_every_result():
    project = read_project(library_models()["Vancomycin"]).having(("subjects",), 5)
    project = project.having(("population", "covariates", 1, "value"), "300")
    project = project.having(("targets", "rows"), (TargetRow(measure="Cmax", window="First dose", low="1"),))
    for name in ("exposure", "attainment", "sensitivity", "doses"):
        assert "WT of 300 is outside" in " ".join(
            answer(name, project.having(("finder", "doses"), "500")).notes
        )
