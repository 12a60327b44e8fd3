"""The surface that plots are drawn on, and its themed axes."""

import html
import math
from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QGuiApplication
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from etascope.core.numbers import format_number
from etascope_app.plots.captions import Legend, Title
from etascope_app.theme import theme

LEAST_ROW = 12  # Pixels for each name down an axis, in the smallest type.
_AXIS_WIDTH = 58
_NARROW = 0.8  # Decades. A shorter log axis may hold fewer than two of 1, 2 and 5, so it gets even steps.


def pen(colour: QColor | str, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> Any:
    """Thin lines stay one device pixel wide, which is far faster to draw."""
    return pg.mkPen(colour, width=width * pixel_ratio() if width > 1 else width, style=style)


def pixel_ratio() -> float:
    return QGuiApplication.primaryScreen().devicePixelRatio()


class Axis(pg.AxisItem):  # type: ignore[misc]
    """Plain numbers on a logarithmic axis, and multiples of 6 or 7 on an axis of hours or days."""

    strides: tuple[float, ...] = ()
    least_gap = 0  # Pixels between ticks, where the usual gap is too wide.
    names: Sequence[str] = ()
    _grid_length = 0.0

    def setRange(self, low: float, high: float) -> None:
        super().setRange(low, high)
        if self.orientation == "left" and self.fixedWidth and self.style["showValues"] and not self.names:
            # Long numbers would run into the title.
            measure = QFontMetrics(self.font()).horizontalAdvance
            widths = [
                measure(text)
                for spacing, values in self.tickValues(low, high, 250)
                for text in self.tickStrings(values, 1, spacing)
            ]
            if (width := max(_AXIS_WIDTH, max(widths, default=0) + 32)) != self.fixedWidth:
                self.setWidth(width)

    def resizeEvent(self, event: Any = None) -> None:
        super().resizeEvent(event)
        if self.names and self.orientation == "left":
            # Crowded names get smaller type.
            font, row = self.font(), self.size().height() / (len(self.names) + 0.2)
            if row < QFontMetrics(font).height() - 1:
                font.setPixelSize(int(max(row, LEAST_ROW)) - 2)
            self.setTickFont(font)

    def linkToView(self, view: Any) -> None:
        super().linkToView(view)
        view.sigResized.connect(self._span_view)

    def _span_view(self, view: Any) -> None:
        self.prepareGeometryChange()
        self._grid_length = view.width() if self.orientation == "left" else view.height()

    def setGrid(self, grid: int | bool) -> None:
        self.prepareGeometryChange()  # pyqtgraph calls it only afterwards, when the old bounds are lost.
        super().setGrid(grid)

    def boundingRect(self) -> QRectF:
        """With the grid, and room for the labels at both ends.

        pyqtgraph's own bounds follow the plot's size without telling the scene, which can crash Qt.
        """
        bounds: QRectF = self.rect().adjusted(-20, -9, 20, 9)
        if self.orientation == "left":
            return (
                bounds.adjusted(0, 0, self._grid_length, 0) if self.grid else bounds.adjusted(0, -15, 0, 15)
            )
        return bounds.adjusted(0, -self._grid_length, 0, 0) if self.grid else bounds.adjusted(-15, 0, 15, 0)

    def logTickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if abs(self.range[1] - self.range[0]) < _NARROW:
            return [format_number(10.0**value, 10) for value in values]
        sparse = abs(self.range[1] - self.range[0]) > 3.1
        texts = [format_number(10.0**value, 3) for value in values]
        return [text if text.lstrip("0.")[:1] in ("1" if sparse else "125") else "" for text in texts]

    def logTickValues(self, low: float, high: float, size: float, _: Any) -> list[tuple[float, list[float]]]:
        if high - low < _NARROW:
            ticks = [
                math.log10(count * step)
                for step, _ in self.tickSpacing(10**low, 10**high, size)
                for count in range(max(math.ceil(10**low / step), 1), math.floor(10**high / step) + 1)
            ]
            return [(1.0, ticks)]
        stride = max(1, math.ceil((high - low) * 24 / size))
        decades = range(math.floor(low), math.ceil(high) + 1)
        minor = (
            [decade + math.log10(each) for decade in decades for each in (2, 5)] if high - low <= 3.1 else []
        )
        return [(1.0, [each for each in [*decades[::stride], *minor] if low - 1e-9 <= each <= high + 1e-9])]

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        least = (
            abs(high - low) * (self.least_gap or (64 if self.orientation == "bottom" else 38)) / max(size, 1)
        )
        if not 0 < least < math.inf:
            return []
        power = 10.0 ** math.floor(math.log10(least))
        usual = next(step * power for step in (1, 2, 5, 10, 20) if step * power >= least)
        return [(next((stride for stride in self.strides if least <= stride < 3 * least), usual), 0)]


class Canvas(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        # Qt's index of items helps where many stay in place. Ours are few, and move with every edit.
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.scene().sigItemRemoved.connect(self._end_drag_of)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.ci.setContentsMargins(4, 8, 14, 0)
        self.setAntialiasing(True)
        self.setBackground(theme().colours.surface)
        theme().changed.connect(self.retheme)

    def retheme(self) -> None:
        self.setBackground(theme().colours.surface)

    def _end_drag_of(self, removed: QGraphicsItem) -> None:
        """A result can replace a plot in the middle of a drag. pyqtgraph would go on dragging the old one."""
        scene = self.scene()
        scene.lastHoverEvent = None
        if scene.dragItem is not None and removed.isAncestorOf(scene.dragItem):
            scene.dragItem = None

    def add_axes(self, row: int = 0, column: int = 0, *, grid: bool = True) -> Any:
        """An empty plot that neither moves nor rescales by itself."""
        axes = self.addPlot(
            row=row, col=column, axisItems={side: Axis(side) for side in ("left", "bottom")}, enableMenu=False
        )
        axes.layout.removeItem(axes.titleLabel)
        self.scene().removeItem(axes.titleLabel)
        axes.titleLabel = Title("", parent=axes)
        axes.layout.addItem(axes.titleLabel, 0, 1)
        axes.setTitle(None)
        axes.hideButtons()
        axes.setMouseEnabled(x=False, y=False)
        axes.disableAutoRange()
        for side in ("left", "bottom"):
            axis = axes.getAxis(side)
            axis.setPen(pen(theme().colours.border))
            axis.setTickPen(pen(theme().colours.border))
            axis.setTextPen(theme().colours.muted)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickLength=4, hideOverlappingLabels=False)
            axis.setGrid(130 if grid else False)
            axis.setZValue(-1000)
        axes.getAxis("left").setWidth(_AXIS_WIDTH)
        return axes

    def add_legend(self, row: int, columns: int = 1) -> Legend:
        legend = Legend()
        self.addItem(legend, row=row, col=0, colspan=columns)
        return legend

    def add_caption(self, row: int, column: int) -> Legend:
        """For the lines under one plot."""
        caption = Legend(align="left")
        self.addItem(caption, row=row, col=column)
        return caption


def set_title(axes: Any, side: str, text: str) -> None:
    """Label an axis, or with "top" the plot. Users' text stays text."""
    safe = html.escape(text)
    if side == "top":
        if axes.titleLabel.text != safe:
            axes.setTitle(safe)
    elif axes.getAxis(side).labelText != safe:
        axes.setLabel(side, safe, color=theme().colours.text)


def name_ticks(axes: Any, side: str, names: Sequence[str]) -> None:
    """Categories at 0, 1, 2 and so on. On the left they read downward."""
    axis = axes.getAxis(side)
    axis.names = names
    axis.setTicks([list(enumerate(names))])
    axis.setGrid(False)
    if side == "left":
        axis.setWidth(
            min(max((QFontMetrics(axes.font()).horizontalAdvance(name) for name in names), default=0), 260)
            + 14
        )
        axes.invertY(True)
