"""What is pasted into a table is what the table then says."""

import pytest
from PySide6.QtCore import Qt

from etascope.analyses.shared.typed_targets import add_target
from etascope.formats.library.bundled import first_example
from etascope.project.document import CovariateRow, DoseRow, MicRow, ValueRow

SERIES = DoseRow(time="0", amount="100", route="IV", interval="12", count="6", cycle="96", cycles="2")
LATER = DoseRow(time="300", amount="7")


def with_doses(user, *rows):
    user.start_afresh(first_example().having(("regimens", 0, "doses"), rows))


def doses(user):
    series = user.window.session.checked.study.reference.regimen.series
    return [(time, each.amount) for each in series for time in each.times.tolist()]


@pytest.mark.parametrize(
    "text",
    [
        "0\t50\n12\t50\n24\t25\n",
        "Time\tAmount\n0\t50\n12\t50\n24\t25\n",
        "\nDose\tTime\n50\t0\n\n50\t12\n25\t24\n",
        "TIME\tAMT\tEVID\n0\t50\t1\n1\t.\t0\n12\t50\t1\n24\t25\t1\n",
        "C\tTIME\tAMT\tEVID\n.\t0\t50\t1\nC\t6\t50\t1\n.\t12\t50\t1\n.\t24\t25\t1\n",
    ],
)
def test_pasted_doses_keep_nothing_of_the_row_that_they_replace(user, text):
    with_doses(user, SERIES)
    user.select_cell("Doses", 0, "Time")
    user.paste(text)
    assert doses(user) == [(0, 50), (12, 50), (24, 25)]
    user.undo()
    assert user.project.regimens[0].doses == (SERIES,)


@pytest.mark.parametrize(("text", "rest"), [("0\t50", [(300, 7)]), ("Time\tAmount\n0\t50", [])])
def test_only_a_table_with_headings_replaces_the_rows_below_it(user, text, rest):
    with_doses(user, SERIES, LATER)
    user.select_cell("Doses", 0, "Time")
    user.paste(text)
    assert doses(user) == [(0, 50), *rest]


def test_a_column_of_cells_changes_only_those_and_an_empty_one_keeps_its_place(user):
    with_doses(user, SERIES, LATER, LATER)
    user.select_cell("Doses", 0, "Infusion")
    user.paste("1\n\n2\n")
    expected = (SERIES.having(("infusion",), "1"), LATER, LATER.having(("infusion",), "2"))
    assert user.project.regimens[0].doses == expected


def test_cycles_are_added_to_the_doses_that_are_there(user):
    with_doses(user, SERIES)
    user.open_tab("Cycles, rounding")
    user.select_cell("Cycles and rounding", 0, "Time")
    user.paste("0\t100\t96\t3")
    assert user.project.regimens[0].doses == (SERIES.having(("cycles",), "3"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Time\tDose\tAmount\n0\t5\t6\n", "both mean Amount"),
        ("TIME\tAMT\tEVID\tTINF\n0\t5\t1\t2\n", "TINF would be left out"),
        ("TIME\tAMT\tEVID\tRATE (mg/min)\n0\t5\t1\t2\n", "would be left out"),
        ("TIME\tAMT\tEVID\n0\t5\t1\n1\t5\t0\n", "EVID is not that of a plain dose"),
        ("TIME\tAMT\tEVID\n0\t5\t1\n24\t0\t0\n0\t5\t4\n", "clock starts again"),
        ("TIME\tAMT\tEVID\n1\t0\t0\n", "None of the rows"),
    ],
)
def test_doses_that_would_be_misread_are_not_pasted(user, text, cause):
    before = user.project
    user.select_cell("Doses", 0, "Time")
    user.paste(text)
    assert cause in user.messages()[0] and user.project == before


def test_with_no_cell_selected_doses_are_not_added_to_the_old_ones(user):
    before, sheet = user.project, user.find("Doses")
    sheet.setFocus()
    sheet.clearSelection()
    user.paste("0\t50\n12\t50\n")
    assert "Select the first row" in user.messages()[0] and user.project == before


def test_a_pasted_covariate_does_not_inherit_the_limits_of_the_old_one(user):
    old = CovariateRow(name="WT", distribution="Normal", value="70", spread="15", low="50", high="120")
    user.start_afresh(first_example().having(("population", "covariates"), (old,)))
    user.open_tab("Population")
    user.click("Name of WT")
    user.paste("WT\tNormal\t20\t4")
    assert user.project.population.covariates == (
        CovariateRow(name="WT", distribution="Normal", value="20", spread="4"),
    )


def test_a_pasted_distribution_of_mics_is_not_mixed_with_the_old_one(user):
    old = tuple(MicRow(mic=mic, isolates="10") for mic in "1248")
    user.start_afresh(add_target(first_example(), "40% fT>MIC, fu 1").having(("targets", "mics"), old))
    user.open_tab("Targets")
    if not user.find("MIC distribution switch").isChecked():
        user.click("MIC distribution switch")
    user.select_cell("MIC distribution", 0, "MIC")
    user.paste("MIC\tIsolates\n2\t5\n4\t1\n")
    assert user.project.targets.mics == (MicRow(mic="2", isolates="5"), MicRow(mic="4", isolates="1"))


def test_pasted_overrides_say_what_they_mean(user):
    user.open_tab("Overrides")
    user.select_cell("Overrides", 0, "Parameter or covariate")
    user.paste("CL\t2 L/h")
    assert user.project.regimens[0].overrides == (ValueRow(name="CL", value="2 L/h"),)
    meaning = user.find("Overrides").model().index(0, 3).data(Qt.ItemDataRole.AccessibleTextRole)
    assert meaning == "The typical CL is 2 L/h throughout."
