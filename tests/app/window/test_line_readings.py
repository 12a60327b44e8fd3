"""The dialog that starts a comparison says how it reads each line."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication


def test_each_line_shows_its_doses_or_its_fault(user):
    user.menu("&File", "Start pa&ge")
    user.click("Compare regimens")
    dialog = QApplication.activeModalWidget()
    user.wait(dialog.isActiveWindow)
    dialog.regimens.setFocus()
    dialog.regimens.selectAll()
    user.paste("2 g bolus, then 1 g bolus at week 2\nplenty\n1 g daily for 6 months")
    user.click("Compare")
    sound, first, second = (dialog.readings.item(at).text() for at in range(dialog.readings.count()))
    assert sound == "Line 1: 2 g at 0; 1 g at 14 days (2 doses)"
    assert "not understood" in first and "24 weeks" in second
    assert dialog.verdict.text().startswith("Lines 2, 3") and len(dialog.regimens.extraSelections()) == 2
    user.press(Qt.Key.Key_Escape)
    user.press(Qt.Key.Key_Escape)
