"""The question above a result: one sentence, whose parts are the controls that change it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QSizePolicy, QWidget

from etascope_app.session import Session

_CLINGS = tuple(".,;:)%")  # No space comes before a word that starts with one of these.
_CARET = 18  # Pixels for the arrow of a list or a menu.
_WIDEST_FIELD = 320


@dataclass(frozen=True)
class Only:
    """Parts that are in the sentence only while a condition holds."""

    when: Callable[[], object]
    parts: Sequence["Part"]


# Words, a function that gives words, or a control: a list, a field or a button.
Part = str | Callable[[], str] | QWidget | Only


def _controls(parts: Sequence[Part]) -> Iterator[QWidget]:
    for part in parts:
        if isinstance(part, Only):
            yield from _controls(part.parts)
        elif isinstance(part, QWidget):
            yield part


def _pieces(parts: Sequence[Part]) -> Iterator[str | QWidget]:
    """The words and controls that apply now. A list that leaves no choice is plain words."""
    for part in parts:
        if isinstance(part, Only):
            yield from _pieces(part.parts if part.when() else ())
        elif isinstance(part, QComboBox) and part.count() < 2:
            yield from part.currentText().split()
        elif isinstance(part, QWidget):
            yield part
        else:
            yield from (part if isinstance(part, str) else part()).split()


def _words_of(piece: str | QWidget) -> str:
    match piece:
        case str():
            return piece
        case QComboBox():
            return piece.currentText()
        case QLineEdit():
            return piece.text() or piece.placeholderText()
        case QAbstractButton():
            return piece.text()
    return ""


class Sentence(QWidget):
    """It wraps like text. It paints its words and places its controls itself, as Qt has no flowing layout."""

    def __init__(self, session: Session, *parts: Part) -> None:
        super().__init__()
        self.setAccessibleName("Question")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._session, self._parts = session, parts
        self._controls = list(_controls(parts))
        self._placed_words: list[tuple[QRect, str]] = []
        self._arranged: object = None
        for control in self._controls:
            control.setParent(self)
            if _words_of(control) or not isinstance(control, QAbstractButton):
                control.setProperty("role", "part")
            if isinstance(control, QLineEdit):
                control.setAlignment(Qt.AlignmentFlag.AlignCenter)
                control.textEdited.connect(self.refresh)
            elif isinstance(control, QComboBox):
                control.activated.connect(self.refresh)
        session.changed.connect(self.refresh)
        session.drag_ended.connect(self.refresh)

    def text(self) -> str:
        words = filter(None, map(_words_of, _pieces(self._parts)))
        return "".join(each if each.startswith(_CLINGS) else f" {each}" for each in words).strip()

    def _width_of(self, piece: str | QWidget) -> int:
        words = _words_of(piece)
        width = self.fontMetrics().horizontalAdvance(words)
        if isinstance(piece, str):
            return width
        if isinstance(piece, QLineEdit):
            return min(max(width, 16) + 14, _WIDEST_FIELD)
        return width + 8 + _CARET if words else _CARET

    def refresh(self, *_: object) -> None:
        if not self.isVisible():
            return
        pieces = list(_pieces(self._parts))
        widths = [min(self._width_of(piece), self.width()) for piece in pieces]
        arranged = pieces, widths, self.width(), self._session.is_dragging
        self.setAccessibleDescription(self.text())
        if arranged != self._arranged:
            self._arranged = arranged
            self._arrange(pieces, widths)

    def _arrange(self, pieces: Sequence[str | QWidget], widths: Sequence[int]) -> None:
        space, line = self.fontMetrics().horizontalAdvance(" "), self.fontMetrics().height() + 9
        x, y, self._placed_words = 0, 0, []
        for piece, width in zip(pieces, widths, strict=True):
            words = _words_of(piece)
            clings = words.startswith(_CLINGS) if isinstance(piece, str) else not words
            if x and not clings:
                # The margin leaves room for a comma or an arrow that clings to this piece.
                x, y = (x + space, y) if x + space + width + _CARET <= self.width() else (0, y + line)
            if isinstance(piece, str):
                self._placed_words.append((QRect(x, y, width + 2, line), piece))
            else:
                piece.setFixedSize(width, line - 2)
                piece.move(x, y + 1)
            x += width
        for control in self._controls:
            control.setVisible(control in pieces)
        # During a drag it only grows: a line that came and went would make the plot jump.
        self.setFixedHeight(max(y + line, self.height() if self._session.is_dragging else 0))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for area, word in self._placed_words:
                painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, word)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
