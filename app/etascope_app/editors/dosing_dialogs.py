"""Short forms that write several rows or regimens at once: a late dose, and rules for a range."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QHBoxLayout, QLineEdit, QWidget

from etascope import EtascopeError
from etascope.core.numbers import format_number
from etascope.project.document import Project
from etascope.project.edits.dose_rules import RangeEntry, adjust_to_range, suggested_range
from etascope.project.edits.late_doses import Lapses, add_lapses
from etascope.project.regimen_names import regimen_names
from etascope_app.editors.dosing_columns import DAYS_TIP
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, button, column, describe, label, row
from etascope_app.widgets.fields import Choice

_MOST_LISTED_DOSES = 400


def _field(name: str, text: str, tip: str, digits: int = 7) -> QLineEdit:
    field = QLineEdit(text)
    describe(field, name, tip)
    field.setFixedWidth(digits * field.fontMetrics().horizontalAdvance("0") + 16)
    return field


def _tick(text: str, name: str) -> QCheckBox:
    box = QCheckBox(text)
    describe(box, name)
    box.setChecked(True)
    return box


def _line(*parts: QWidget | str) -> QHBoxLayout:
    return row(*(label(each) if isinstance(each, str) else each for each in parts), STRETCH)


class _Form(QDialog):
    """It stays open, with what was typed and the cause, until the edit can be made."""

    def __init__(self, parent: QWidget, session: Session, title: str) -> None:
        super().__init__(parent)
        self._session = session
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.form, self.complaint = QFormLayout(), label(role="error", wrap=True)
        self.complaint.hide()

    def finish(self, remark: str, verb: str, edit: Callable[[Project], Project]) -> None:
        confirm = button(verb, lambda: self._apply(verb, edit), primary=True)
        buttons = row(STRETCH, button("Cancel", self.reject), confirm)
        said = label(remark, "muted", wrap=True)
        self.setLayout(column(self.form, said, self.complaint, buttons, margin=14, spacing=10))
        confirm.setDefault(True)

    def _apply(self, verb: str, edit: Callable[[Project], Project]) -> None:
        try:
            edited = edit(self._session.project)
        except EtascopeError as error:
            self.complaint.setText(str(error))
            self.complaint.show()
            self.adjustSize()
            return
        self.accept()
        self._session.edit(verb.lower(), lambda _: edited)


class LateDoseForm(_Form):
    def __init__(self, parent: QWidget, session: Session, index: int) -> None:
        super().__init__(parent, session, "What if a dose is late or missed")
        lapses, unit = Lapses.of(session.project, index), session.unit("time")
        first = max(lapses.usual - _MOST_LISTED_DOSES // 2, 0)
        listed = [
            f"{format_number(time, 6)} {unit}".strip() for time in lapses.times[first:][:_MOST_LISTED_DOSES]
        ]
        dose = Choice("Late dose", "The time at which the dose is due.", listed)
        dose.setCurrentIndex(lapses.usual - first)
        take, late = (
            _tick("Take it", "Take it late"),
            _field("Hours late", lapses.usual_delays, "Each is a regimen.", 14),
        )
        take.toggled.connect(late.setEnabled)
        skip, double = _tick("Skip it", "Skip it"), _tick("Skip it, and double the next", "Double the next")
        if lapses.regimen.rules:  # They set the size of each dose.
            double.setChecked(False)
            double.setEnabled(False)
        self.form.addRow("Regimen", label(regimen_names(session.project)[index]))
        self.form.addRow("The dose due at", _line(dose))
        self.form.addRow(
            "What is done", column(_line(take, late, "h late" if unit else "late"), skip, double)
        )
        self.finish(
            "Each choice becomes a regimen, in the same subjects.",
            "Add the regimens",
            lambda project: add_lapses(
                project,
                index,
                first + dose.currentIndex(),
                late.text() if take.isChecked() else "",
                skip=skip.isChecked(),
                double=double.isChecked(),
            ),
        )


class RangeForm(_Form):
    def __init__(self, parent: QWidget, session: Session, index: int) -> None:
        super().__init__(parent, session, "Adjust to a range")
        usual, count = suggested_range(session.project, index), len(session.project.regimens)
        visits = _field(
            "Visits", usual.visits, f"“96, 168”, “168 to 840 by 168” or “days 4, 8, 15”. {DAYS_TIP}", 30
        )
        output = Choice("Measured output", "It is measured with its residual error.", session.output_names())
        low = _field("Lower end of the range", usual.low, "Below this, the dose is raised.")
        high = _field("Upper end of the range", usual.high, "Above this, the dose is lowered.")
        step = _field("Step", usual.step, "A share of the dose, or an amount with its unit: 25 mg.")
        hold = _field(
            "Hold above", "", "No dose until the next visit, and a lower one then. Empty for never."
        )
        hold.setPlaceholderText("never")
        units = [label(session.unit(usual.output)) for _ in range(2)]
        for unit in units:
            output.chosen.connect(lambda name, unit=unit: unit.setText(session.unit(name)))
        everywhere = _tick("In every regimen", "In every regimen")
        self.form.addRow("At the visits", _line(visits, session.unit("time")))
        self.form.addRow("Keep", _line(output, "between", low, "and", high, units[0]))
        self.form.addRow("In steps of", _line(step, "% of the dose, or type an amount with its unit"))
        self.form.addRow("Hold above", _line(hold, units[1]))
        if count > 1:
            self.form.addRow("", everywhere)
        self.finish(
            "These replace any rules that there are. You can edit them afterwards.",
            "Write the rules",
            lambda project: adjust_to_range(
                project,
                range(count) if everywhere.isChecked() else [index],
                RangeEntry(
                    visits.text(), output.currentText(), low.text(), high.text(), step.text(), hold.text()
                ),
            ),
        )
