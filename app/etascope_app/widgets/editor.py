"""The editor for model text, with line numbers, highlighting and marks on errors."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import (
    QColor,
    QFontDatabase,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
    QTextOption,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from etascope.core.errors import Span
from etascope_app.theme import theme
from etascope_app.widgets.fields import is_undo_key

_TOKENS = re.compile(
    r"""(?P<comment>\#.*)|(?P<string>"[^"]*"?|'[^']*'?)|(?P<keyword>\b(?:function|ini|model|if|else)\b|d/dt|~)"""
    r"|(?P<call>[A-Za-z][\w.]*(?=\s*\())|[A-Za-z][\w.]*|(?P<number>\d*\.?\d+(?:[eE][-+]?\d+)?)"
)


def _utf16_length(text: str) -> int:
    """The length of the text as Qt counts it, in UTF-16 code units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _shared_start(first: str, second: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        colours = theme().colours
        by_kind = dict(
            zip(("call", "number", "string", "keyword"), colours.series, strict=False), comment=colours.muted
        )
        for token in _TOKENS.finditer(text[:2000]):
            if token.lastgroup:
                self.setFormat(
                    _utf16_length(text[: token.start()]),
                    _utf16_length(token[0]),
                    QColor(by_kind[token.lastgroup]),
                )


class _Gutter(QWidget):
    def __init__(self, editor: "CodeEditor") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        editor, colours = self._editor, theme().colours
        with QPainter(self) as painter:
            painter.setFont(editor.font())
            block = editor.firstVisibleBlock()
            while block.isValid():
                top = round(editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top())
                if top > event.rect().bottom():
                    break
                number = block.blockNumber() + 1
                painter.setPen(QColor(colours.error if number in editor.marked_lines else colours.muted))
                painter.drawText(
                    QRect(0, top, self.width() - 6, editor.fontMetrics().height()),
                    Qt.AlignmentFlag.AlignRight,
                    str(number),
                )
                block = block.next()


class CodeEditor(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__()
        self.marked_lines: set[int] = set()
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF())
        self.setFont(font)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setUndoRedoEnabled(False)  # Typing is undone through the session's history.
        self.setTabChangesFocus(True)
        self._highlighter = _Highlighter(self.document())
        self._gutter = _Gutter(self)
        self.setViewportMargins(4 * self.fontMetrics().horizontalAdvance("0") + 4, 0, 0, 0)
        self.updateRequest.connect(lambda: self._gutter.update())
        theme().changed.connect(self._highlighter.rehighlight)

    @property
    def text(self) -> str:
        # toPlainText() would turn non-breaking spaces into plain ones.
        return self.document().toRawText().replace("\u2029", "\n")

    def show_text(self, text: str) -> None:
        """Replace only what differs, so that the cursor and the scroll position stay."""
        old = self.text
        if text == old:
            return
        head = _shared_start(old, text)
        tail = _shared_start(old[head:][::-1], text[head:][::-1])
        cursor = self._cursor(Span(head, len(old) - tail, 0))
        cursor.insertText(text[head : len(text) - tail])
        if not old:
            self.moveCursor(QTextCursor.MoveOperation.Start)
        elif self.hasFocus():
            self.setTextCursor(cursor)

    def _cursor(self, span: Span) -> QTextCursor:
        cursor, text = QTextCursor(self.document()), self.text
        cursor.setPosition(_utf16_length(text[: span.start]))
        cursor.setPosition(_utf16_length(text[: span.end]), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def go_to(self, span: Span) -> None:
        self.setTextCursor(self._cursor(Span(span.start, span.start, span.line)))

    def mark(self, spans: Sequence[Span]) -> None:
        colours, selections = theme().colours, []
        line, wave = QTextCharFormat(), QTextCharFormat()
        line.setBackground(QColor(colours.error_surface))
        line.setProperty(QTextFormat.Property.FullWidthSelection, True)
        wave.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        wave.setUnderlineColor(QColor(colours.error))
        for span in spans:
            for style, end in ((line, span.start), (wave, span.end)):
                selection = QTextEdit.ExtraSelection()
                selection.format, selection.cursor = style, self._cursor(Span(span.start, end, span.line))
                selections.append(selection)
        self.marked_lines = {span.line for span in spans}
        self.setExtraSelections(selections)

    def event(self, event: QEvent) -> bool:
        return not is_undo_key(event) and super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            line = self.textCursor().block().text()[: self.textCursor().positionInBlock()]
            self.insertPlainText("\n" + line[: len(line) - len(line.lstrip())])
            self.ensureCursorVisible()
        # Tab indents the line, so Shift+Tab is the key that leaves the editor.
        elif event.key() == Qt.Key.Key_Backtab:
            QWidget.focusNextPrevChild(self, False)
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        area = self.contentsRect()
        self._gutter.setGeometry(area.left(), area.top(), self.viewportMargins().left(), area.height())
