"""Text around a plot. Unlike pyqtgraph's own labels, it never makes the plot wider than its window."""

import html
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen
from PySide6.QtWidgets import QGraphicsTextItem, QSizePolicy

from etascope_app.theme import theme

_GAP = 12  # Pixels between the readout and its line.


class Legend(pg.GraphicsWidget):  # type: ignore[misc]
    """Markup that wraps."""

    def __init__(self, align: str = "center") -> None:
        super().__init__()
        self.text, self._align = "", align
        self._item = QGraphicsTextItem(self)
        self._item.setDefaultTextColor(QColor(theme().colours.muted))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._fit_height()

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self._item.setHtml(f'<div align="{self._align}" style="line-height: 115%">{text}</div>')
            self._fit_height()

    def resizeEvent(self, event: Any) -> None:
        self._item.setTextWidth(self.size().width())
        self._fit_height()

    def _fit_height(self) -> None:
        height = self._item.boundingRect().height()
        self.setMinimumHeight(height)
        self.setMaximumHeight(height)


class Title(pg.LabelItem):  # type: ignore[misc]
    """One line, which loses its middle where it is too long."""

    # Qt also asks for sizes while it deletes a plot, when the text is already gone. An error then is fatal.
    _line_height = 0.0

    def updateMin(self) -> None:
        self._line_height = self.itemRect().height()
        self.updateGeometry()

    def sizeHint(self, hint: Qt.SizeHint, constraint: QSizeF) -> QSizeF:
        return QSizeF(-1, -1) if hint == Qt.SizeHint.MaximumSize else QSizeF(0, self._line_height)

    def resizeEvent(self, event: Any) -> None:
        shown = QFontMetrics(self.font()).elidedText(
            html.unescape(self.text), Qt.TextElideMode.ElideMiddle, int(self.size().width()) + 16
        )
        self.item.setHtml(f'<span style="color: {theme().colours.text}">{html.escape(shown)}</span>')
        super().resizeEvent(event)


class Readout(QGraphicsTextItem):
    """The box of values that follows the mouse.

    pyqtgraph's TextItem will not do outside a plot's axes. It changes its bounds without telling the scene,
    whose index then keeps a pointer to it after it is deleted.
    """

    def __init__(self) -> None:
        super().__init__()
        self.setZValue(1000)
        self.hide()

    def show_beside(self, point: QPointF, markup: str, room: QRectF) -> None:
        """To the right of the point, or else to its left, and always inside the room."""
        self.setDefaultTextColor(QColor(theme().colours.text))
        self.setTextWidth(-1)
        self.setHtml(markup)
        if self.boundingRect().width() > room.width():
            self.setTextWidth(room.width())
        size = self.boundingRect().size()
        is_right = point.x() + _GAP + size.width() <= room.right()
        x = point.x() + _GAP if is_right else point.x() - _GAP - size.width()
        self.setPos(max(x, room.left()), max(min(point.y(), room.bottom() - size.height()), room.top()))
        self.show()

    def paint(self, painter: QPainter, option: Any, widget: Any = None) -> None:
        painter.setPen(QPen(QColor(theme().colours.border), 0))
        painter.setBrush(QColor(theme().colours.window))
        painter.drawRect(self.boundingRect().adjusted(0.5, 0.5, -0.5, -0.5))
        super().paint(painter, option, widget)
