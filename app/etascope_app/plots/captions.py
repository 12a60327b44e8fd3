"""Text around a plot. Unlike pyqtgraph's own labels, it never makes the plot wider than its window."""

import html
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetrics
from PySide6.QtWidgets import QGraphicsTextItem, QSizePolicy

from etascope_app.theme import theme


class Legend(pg.GraphicsWidget):  # type: ignore[misc]
    """Centred markup that wraps."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.text = ""
        self._item = QGraphicsTextItem(self)
        self._item.setDefaultTextColor(QColor(theme().colours.muted))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.set_text(text)

    def set_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self._item.setHtml(f'<div align="center" style="line-height: 115%">{text}</div>')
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

    def updateMin(self) -> None:
        self.updateGeometry()

    def sizeHint(self, hint: Qt.SizeHint, constraint: QSizeF) -> QSizeF:
        return QSizeF(-1, -1) if hint == Qt.SizeHint.MaximumSize else QSizeF(0, self.itemRect().height())

    def resizeEvent(self, event: Any) -> None:
        shown = QFontMetrics(self.font()).elidedText(
            html.unescape(self.text), Qt.TextElideMode.ElideMiddle, int(self.size().width()) + 16
        )
        self.item.setHtml(f'<span style="color: {theme().colours.text}">{html.escape(shown)}</span>')
        super().resizeEvent(event)
