"""A small histogram of a random effect's draws, under the normal curve that they come from."""

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from etascope.core.arrays import Array
from etascope.core.numbers import format_number
from etascope.metrics.spreads import Spread
from etascope_app.theme import theme
from etascope_app.widgets.basics import as_tip, describe

_USUAL_REACH = 2.0  # On the log scale: from a seventh of the typical value to seven times it.
_LEAST_BAR = 2.5  # Pixels.
_MOST_POINTERS = 30


class EffectHistogram(QWidget):
    """The axis holds still while the variance is dragged, so that the distribution is seen to widen."""

    def __init__(self, name: str, *, is_relative: bool) -> None:
        """Effects on a log or logit scale are `is_relative`, and share one axis while they fit it."""
        super().__init__()
        describe(self, name)
        self.spread: Spread | None = None
        self.selected: Array = np.empty(0)
        self.is_stale = False
        self.reach = _USUAL_REACH if is_relative else 0.0
        self._is_relative = is_relative
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setMinimumSize(60, 22)

    def sizeHint(self) -> QSize:
        return QSize(90, 22)

    def show_draws(self, spread: Spread | None, selected: Array, *, is_stale: bool, is_held: bool) -> None:
        self.spread, self.selected, self.is_stale = spread, selected, is_stale
        sd = spread.sd if spread else None
        if sd and not (is_held and self.reach):
            if self._is_relative:
                self.reach = _USUAL_REACH if sd < 0.65 * _USUAL_REACH else 3 * sd
            elif not self.reach / 30 < sd < self.reach / 1.5:
                self.reach = 5 * sd
        reach = format_number(self.reach, 2)
        tip = f"The subjects' draws, from −{reach} to {reach}, and the normal curve that they come from."
        self.setToolTip(as_tip(f"Out of date. {tip}" if is_stale else tip))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, base, middle = theme().colours, self.height() - 1.5, self.width() / 2
        with QPainter(self) as painter:
            painter.setPen(QColor(colours.border))
            painter.drawLine(QPointF(0, base), QPointF(self.width(), base))
            if self.spread is None:
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(0.3 if self.is_stale else 1)
            spread, scale = self.spread, middle / (self.reach or 1)
            if not spread.sd:
                painter.setPen(QPen(theme().series(0), 2))
                painter.drawLine(QPointF(middle, base), QPointF(middle, 2))
                return
            # Bins are joined until each is wide enough to see.
            width = (spread.edges[1] - spread.edges[0]) * scale
            joined = next((count for count in (1, 2, 3) if count * width >= _LEAST_BAR), 6)
            edges, bars = spread.edges[::joined], spread.densities[0].reshape(-1, joined).mean(axis=1)
            rise = (base - 1) / max(1.1 * spread.curves.max(), bars.max())

            def outline(x: Array, y: Array) -> QPolygonF:
                return QPolygonF(
                    list(map(QPointF, (middle + x * scale).tolist(), (base - y * rise).tolist()))
                )

            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme().series(0, 0.55))
            painter.drawPolygon(outline(np.repeat(edges, 2), np.pad(np.repeat(bars, 2), 1)))
            painter.setPen(QPen(QColor(colours.text), 0.8))
            painter.drawPolyline(outline(spread.grid[::2], spread.curves[0][::2]))
            painter.setPen(QPen(theme().series(1), 2))
            for x in np.clip(middle + self.selected[:_MOST_POINTERS] * scale, 1, self.width() - 1).tolist():
                painter.drawLine(QPointF(x, base), QPointF(x, base / 3))
