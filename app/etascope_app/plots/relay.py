"""Painting with lines of a true width.

The plots use cosmetic pens, which are so many device pixels wide at any scale. They would be hairlines in an
enlarged image, and in SVG they need a feature that word processors lack.
"""

from typing import Any

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPaintDevice, QPaintEngine, QPainter, QPainterPath, QPolygonF, QTextItem
from PySide6.QtWidgets import QWidget

from etascope_app.plots.canvas import pixel_ratio


class Relay(QPaintDevice):
    """Measures like a widget, and passes what is painted on it to another painter."""

    def __init__(self, like: QWidget, target: QPainter) -> None:
        super().__init__()
        self._like, self._engine = like, _Engine(target)

    def paintEngine(self) -> QPaintEngine:
        return self._engine

    def metric(self, metric: QPaintDevice.PaintDeviceMetric) -> int:
        kinds, like = QPaintDevice.PaintDeviceMetric, self._like
        return {
            kinds.PdmWidth: like.width(),
            kinds.PdmHeight: like.height(),
            kinds.PdmDpiX: like.logicalDpiX(),
            kinds.PdmDpiY: like.logicalDpiY(),
            kinds.PdmPhysicalDpiX: like.logicalDpiX(),
            kinds.PdmPhysicalDpiY: like.logicalDpiY(),
            kinds.PdmDepth: 32,
            kinds.PdmDevicePixelRatioScaled: int(QPaintDevice.devicePixelRatioFScale()),
        }.get(metric, 1)


class _Engine(QPaintEngine):
    def __init__(self, target: QPainter) -> None:
        super().__init__(QPaintEngine.PaintEngineFeature.AllFeatures)
        self._target = target

    def begin(self, device: QPaintDevice) -> bool:
        return True

    def end(self) -> bool:
        return True

    def type(self) -> QPaintEngine.Type:
        return QPaintEngine.Type.User

    def updateState(self, state: Any) -> None:
        """The painter is asked when something is drawn."""

    def _prepared(self) -> tuple[QPainter, QPainter]:
        source, target = self.painter(), self._target
        target.resetTransform()
        target.setOpacity(source.opacity())
        if source.hasClipping():
            target.setClipRect(source.transform().mapRect(source.clipBoundingRect()))
        else:
            target.setClipping(False)
        return source, target

    def _draw(self, path: QPainterPath, *, filled: bool) -> None:
        if path.isEmpty():  # In a PDF it would be a fault.
            return
        source, target = self._prepared()
        pen = source.pen()
        pen.setCosmetic(False)
        pen.setWidthF(max(pen.widthF() / pixel_ratio(), 1))
        target.setPen(pen)
        target.setBrush(source.brush() if filled else Qt.BrushStyle.NoBrush)
        target.drawPath(source.transform().map(path))

    def drawPath(self, path: QPainterPath) -> None:
        self._draw(path, filled=True)

    def drawPolygon(self, points: Any, mode: QPaintEngine.PolygonDrawMode) -> None:
        path, filled = QPainterPath(), mode != QPaintEngine.PolygonDrawMode.PolylineMode
        path.addPolygon(QPolygonF([QPointF(point) for point in points]))
        if filled:
            path.closeSubpath()
        self._draw(path, filled=filled)

    def drawTextItem(self, point: Any, item: QTextItem) -> None:
        source, target = self._prepared()
        target.setTransform(source.transform())
        target.setPen(source.pen().color())
        target.setFont(item.font())
        target.drawText(point, item.text())

    def drawPixmap(self, area: Any, pixmap: Any, part: Any) -> None:
        source, target = self._prepared()
        target.setTransform(source.transform())
        target.drawPixmap(area, pixmap, part)
