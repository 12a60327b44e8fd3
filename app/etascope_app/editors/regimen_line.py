"""The field in which a regimen is typed as it would be prescribed."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from etascope import EtascopeError
from etascope.project.document import Project
from etascope.project.edits.regimens import add_regimen, prescription_of, retype_regimen
from etascope_app.session import Session
from etascope_app.widgets.basics import button, column, describe, label, restyle, row

_TIP = (
    "As it would be prescribed: 1 g IV over 1 h q12h for 7 days; 25 mg/kg, then 750 mg BID. "
    "Enter adds it, and Shift+Enter puts it in place of the selected regimen's doses."
)


class RegimenLine(QWidget):
    """What cannot be read stays in the field, with the cause beneath it."""

    def __init__(self, session: Session, selected: Callable[[], int]) -> None:
        super().__init__()
        self._session, self._selected = session, selected
        self.field = QLineEdit(placeholderText="Add a regimen: 500 mg q12h for 7 days")
        describe(self.field, "New regimen", _TIP)
        self._cause = label(role="error", wrap=True)
        self._buttons = (
            button("Add", self._add, tip="Add it as another regimen (Enter)."),
            button(
                "Replace", self._replace, tip="Put it in place of the selected regimen's doses (Shift+Enter)."
            ),
        )
        for each in self._buttons:
            each.setAccessibleName(f"{each.text()} with the typed regimen")
            each.setStyleSheet("padding: 2px 6px")
        self.setLayout(column(row(self.field, *self._buttons, spacing=3), self._cause, spacing=2))
        self.field.textChanged.connect(lambda: self._show_cause(""))
        session.replaced.connect(self.field.clear)
        self._show_cause("")

    def _show_cause(self, cause: str) -> None:
        self._cause.setText(cause)
        self._cause.setVisible(bool(cause))
        restyle(self.field, "wrong", bool(cause))
        for each in self._buttons:
            each.setVisible(bool(self.field.text().strip()))

    def start_from_selected(self) -> None:
        self.field.setText(prescription_of(self._session.project, self._selected()))
        self.field.setFocus()

    def _add(self) -> None:
        self._enter("add a regimen", add_regimen)

    def _replace(self) -> None:
        self._enter("retype a regimen", lambda project, text: retype_regimen(project, self._selected(), text))

    def _enter(self, title: str, change: Callable[[Project, str], Project]) -> None:
        if not self.field.text().strip():
            return
        self.field.setFocus()
        try:
            changed = change(self._session.project, self.field.text())
        except EtascopeError as error:
            self._show_cause(str(error))
        else:
            self.field.clear()
            self._session.edit(title, lambda _: changed)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            (self._replace if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else self._add)()
        elif event.key() == Qt.Key.Key_Escape:
            self.field.clear()
        else:
            super().keyPressEvent(event)
