"""Fields that show a value of the project and report what the user enters."""

import re
from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QSpinBox,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from etascope.project.document import Place
from etascope.project.problems import Problem
from etascope_app.state.session import Session
from etascope_app.widgets.basics import as_tip, describe, restyle


def is_undo_key(event: QEvent) -> bool:
    """Whether Qt is asking a widget if it wants Undo or Redo for itself."""
    keys = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
    return (
        event.type() == QEvent.Type.ShortcutOverride
        and isinstance(event, QKeyEvent)
        and any(map(event.matches, keys))
    )


def commit_typing() -> None:
    """Enter what is still being typed, as leaving the field would."""
    if (focused := QApplication.focusWidget()) and isinstance(
        focused, (QLineEdit, QAbstractSpinBox, QComboBox)
    ):
        focused.clearFocus()


class Field(QLineEdit):
    entered = Signal(str)
    escaped = Signal()

    def __init__(self, name: str, tip: str = "", width: int = 0) -> None:
        super().__init__()
        self._tip = tip
        self._shown = ""
        describe(self, name, tip)
        if width:
            self.setFixedWidth(width * self.fontMetrics().horizontalAdvance("0") + 16)
            self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.editingFinished.connect(self._finish)

    def show_value(self, text: str, cause: str = "") -> None:
        """`cause` says what is wrong with it. Typing that is under way is left alone."""
        if text != self.text() and not (self.isModified() and text == self._shown):
            self.setText(text)
            self.setCursorPosition(0)
        self._shown = text
        restyle(self, "wrong", bool(cause))
        self.setToolTip(as_tip(cause or self._tip))

    def _finish(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.entered.emit(self.text())

    def event(self, event: QEvent) -> bool:
        if is_undo_key(event) and not self.isModified():
            return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.setText(self._shown)
            self.escaped.emit()
        elif event.matches(QKeySequence.StandardKey.Paste):
            # A row or a column from a spreadsheet becomes a list.
            cells = re.split(r"[\t\r\n]+", QApplication.clipboard().text().strip())
            self.insert("; ".join(cells))
        else:
            super().keyPressEvent(event)


class CellField(Field):
    """A field for one text cell of the project."""

    def __init__(
        self,
        session: Session,
        place: Place | Callable[[], Place],
        name: str,
        tip: str = "",
        width: int = 0,
        hint: str = "",
    ) -> None:
        super().__init__(name, tip, width)
        self._session, self._place = session, place if callable(place) else lambda: place
        self.setPlaceholderText(hint)
        self.entered.connect(lambda text: session.set(f"change {name.lower()}", self._place(), text))
        session.changed.connect(self.refresh)
        session.reveal.connect(self._reveal)
        self.refresh()

    def refresh(self) -> None:
        problem = self._session.checked.problems.get(self._place())
        self.show_value(self._session.project.at(self._place()), problem.cause if problem else "")

    def _reveal(self, problem: Problem) -> None:
        if problem.place == self._place():
            bring_forward(self)


class Choice(QComboBox):
    chosen = Signal(str)

    def __init__(self, name: str, tip: str = "", options: Iterable[str] = ()) -> None:
        super().__init__()
        describe(self, name, tip)
        self.addItems(list(options))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.textActivated.connect(self.chosen)

    def show_value(self, value: str, options: Sequence[str] | None = None) -> None:
        if options is not None and list(options) != [self.itemText(index) for index in range(self.count())]:
            self.clear()
            self.addItems(list(options))
        self.setCurrentIndex(self.findText(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past must not change the model.


class Count(QSpinBox):
    """A whole number of the project."""

    def __init__(self, session: Session, place: Place, name: str, tip: str, least: int, most: int) -> None:
        super().__init__()
        self._session, self._place = session, place
        describe(self, name, tip)
        self.setRange(least, most)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setFixedWidth(7 * self.fontMetrics().horizontalAdvance("0") + 16)
        self._refresh()
        self.valueChanged.connect(lambda value: session.set(f"change {name.lower()}", place, value))
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        if self.value() != self._session.project.at(self._place):
            self.setValue(self._session.project.at(self._place))

    def event(self, event: QEvent) -> bool:
        return not is_undo_key(event) and super().event(event)


class Complaint(QLabel):
    """The first problem within some places of the project. It takes no room while there is none."""

    def __init__(
        self, session: Session, places: Callable[[], Iterable[Place]], *, say_where: bool = True
    ) -> None:
        super().__init__()
        self._session, self._places, self._say_where = session, places, say_where
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", "error")
        self.setWordWrap(True)
        self.hide()
        session.changed.connect(self.refresh)

    def refresh(self) -> None:
        problems = self._session.problems_in(*self._places())
        self.setText("" if not problems else str(problems[0]) if self._say_where else problems[0].cause)
        self.setVisible(bool(problems))


def bring_forward(widget: QWidget) -> None:
    """Open every tab that hides a widget, scroll to it, and give it the focus."""
    inner: QWidget | None = widget
    while inner and (outer := inner.parentWidget()):
        if isinstance(outer, QStackedWidget):
            tabs = outer.parentWidget()
            (tabs if isinstance(tabs, QTabWidget) else outer).setCurrentWidget(inner)
        if isinstance(outer, QScrollArea):
            outer.ensureWidgetVisible(widget)
        inner = outer
    widget.setFocus()
