"""The dosing pane, with real clicks and keys."""

from PySide6.QtCore import QPoint, Qt, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from etascope.project.document import DoseRow, RuleRow, ValueRow
from etascope.project.edits.regimens import add_regimen
from etascope.project.reading.problems import Problem
from etascope.project.regimen_names import regimen_names
from prescribing import USUAL, doses, project
from user import LEFT, drain_events


def pick_in_cell(user, table, row, title, text):
    """A click on the cell's arrow, and one in its list."""
    sheet = user.find(table)
    cell = sheet.visualRect(user.select_cell(table, row, title))
    user.qtbot.mouseClick(sheet.viewport(), LEFT, pos=QPoint(cell.right() - 6, cell.center().y()))
    box = sheet.indexWidget(sheet.currentIndex())
    assert box.view().isVisible() and box.findText(text) >= 0
    box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
    user.qtbot.keyClick(box.view(), Qt.Key.Key_Return)
    user.focus_window()


def test_a_typed_row_copies_the_one_above_and_is_not_lost_to_a_button(user):
    user.start_afresh(project().having(("subjects",), 5))
    user.select_cell("Doses", 1, "Amount")
    user.press("5")
    user.press("0")
    user.click("Add a row")
    later = [DoseRow(**USUAL | {"time": time, "amount": "50"}) for time in ("96", "192")]
    assert list(user.project.regimens[0].doses[1:]) == later


def test_a_list_in_a_cell_closes_without_a_warning(user):
    warnings = []
    earlier = qInstallMessageHandler(lambda kind, context, text: warnings.append(text))
    try:
        user.fill("Doses", 0, Route="IV", Every="BID", Doses="2 days")
        user.select_cell("Doses", 0, "Route")
        user.press(Qt.Key.Key_F2)
        user.qtbot.keyClicks(QApplication.focusWidget(), "Oral")
        user.press(Qt.Key.Key_Return)
        user.select_cell("Doses", 0, "Time")
        drain_events()
    finally:
        qInstallMessageHandler(earlier)
    assert [each for each in warnings if "editor" in each] == []
    assert doses(user.project) == [(time, 500, 0, 0) for time in (0, 12, 24, 36)]


def test_the_pane_is_low_and_keeps_its_height_from_regimen_to_regimen(user):
    user.start_afresh(add_regimen(project(), "2 g then 1 g q12h").having(("subjects",), 5))
    pane = user.window.dosing
    drain_events()
    height = pane.height()
    user.window.session.reveal.emit(Problem(("regimens", 1, "doses", 1, "amount"), "", ""))
    drain_events()
    assert pane.regimens.index == 1 and pane.height() == height <= 135
    assert not pane.sheet.verticalScrollBar().isVisible()


def test_late_doses_bands_rules_and_overrides_need_no_syntax(user):
    user.start_afresh(project().having(("subjects",), 5))
    user.open_tab("Dose bands")
    user.choose("Bands of", "WT")
    assert user.window.session.checked.study.arms[0].regimen.series[0].sizing.covariate == "WT"
    user.choose("Bands of", "nothing")
    user.open_tab("Overrides")
    pick_in_cell(user, "Overrides", 0, "Parameter or covariate", "CL")
    pick_in_cell(user, "Overrides", 0, "Change", "is multiplied by")
    user.fill("Overrides", 0, Value="0.5")
    assert user.project.regimens[0].overrides == (ValueRow(name="CL", value="×0.5"),)
    assert user.window.dosing.tabs.accessibleTabName(6) == "Overrides, in use"
    user.select_cell("Overrides", 0, "Value")
    user.click("Delete rows")

    user.open_tab("Doses")
    user.click("Late or missed dose")
    user.click("Add the regimens")
    user.focus_window()
    late = [f"Dose {hours} h late" for hours in (3, 6, 9)]
    assert regimen_names(user.project) == ("100 mg q12h", *late, "Dose missed", "Dose missed, next doubled")
    user.undo()

    user.open_tab("Rules")
    user.click("Adjust to a range")
    user.click("Write the rules")
    assert "both ends" in QApplication.activeModalWidget().complaint.text()
    user.type("Lower end of the range", "2")
    user.type("Upper end of the range", "3")
    user.focus_window()
    pick_in_cell(user, "Rules", 1, "Then", "Raise by amount")
    user.fill("Rules", 1, By="10")
    assert user.project.regimens[0].rules == (
        RuleRow(visits="12 to 84 by 12", above="3", action="-20%"),
        RuleRow(below="2", action="+10"),
    )
