"""Paints a compartment diagram that the engine has laid out."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from etascope.figures.diagram import Area, CompartmentBox, Diagram, DiagramLine, Stroke
from etascope_app.theme import theme
from etascope_app.widgets.basics import as_tip

_MOST_TIP_LINES = 30


def _point(point: complex) -> QPointF:
    return QPointF(point.real, point.imag)


def _rectangle(area: Area) -> QRectF:
    return QRectF(_point(area.centre - area.size / 2), _point(area.centre + area.size / 2))


def _colour(stroke: Stroke) -> QColor:
    colours = theme().colours
    by_stroke = {Stroke.FLOW: colours.text, Stroke.DOSE: colours.accent, Stroke.INFLUENCE: colours.series[1]}
    return QColor(by_stroke.get(stroke, colours.muted))


class DiagramView(QWidget):
    """It shrinks to its width, and is as tall as that needs."""

    def __init__(self, name: str, largest: float = 1.0) -> None:
        super().__init__()
        self.diagram: Diagram | None = None
        self._largest = largest
        self.setAccessibleName(name)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        theme().changed.connect(self.update)

    def show_diagram(self, diagram: Diagram | None) -> None:
        if diagram is self.diagram:
            return
        self.diagram = diagram
        lines = diagram.description.splitlines() if diagram else []
        self.setAccessibleDescription(" ".join(lines))
        self.setToolTip(
            as_tip("\n".join(lines[:_MOST_TIP_LINES] + (["…"] if len(lines) > _MOST_TIP_LINES else [])))
        )
        self.updateGeometry()
        self.update()

    def _scale(self, width: int) -> float:
        return min(self._largest, width / self.diagram.bounds.size.real) if self.diagram else 1.0

    def heightForWidth(self, width: int) -> int:
        return round(self.diagram.bounds.size.imag * self._scale(width)) if self.diagram else 0

    def sizeHint(self) -> QSize:
        return QSize(self.width(), self.heightForWidth(self.width()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.diagram:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.width() / 2, self.height() / 2)
            painter.scale(self._scale(self.width()), self._scale(self.width()))
            painter.translate(-_point(self.diagram.bounds.centre))
            for line in self.diagram.lines:
                self._paint_line(painter, line)
            for box in self.diagram.boxes:
                self._paint_box(painter, box)
            for label in self.diagram.labels:
                area = _rectangle(label.area).adjusted(-4, -2, 4, 2)
                self._write(painter, area, label.text, _colour(label.stroke), 11)

    def _paint_line(self, painter: QPainter, line: DiagramLine) -> None:
        colour = _colour(line.stroke)
        dashes = {Stroke.INFLUENCE: Qt.PenStyle.DashLine, Stroke.READING: Qt.PenStyle.DotLine}
        painter.setPen(
            QPen(
                colour,
                2.2 if line.stroke is Stroke.DOSE else 1.3,
                dashes.get(line.stroke, Qt.PenStyle.SolidLine),
            )
        )
        painter.drawPolyline([_point(each) for each in line.points[: None if line.stroke in dashes else -1]])
        tip, back = line.points[-1], line.points[-3] - line.points[-1]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        if line.stroke is Stroke.INFLUENCE:
            painter.drawEllipse(_point(tip), 3.2, 3.2)
        elif line.stroke is not Stroke.READING:
            painter.drawPolygon([_point(tip + back / abs(back) * each) for each in (-1, 8 + 4j, 8 - 4j)])

    def _paint_box(self, painter: QPainter, box: CompartmentBox) -> None:
        colours, area = theme().colours, _rectangle(box.area)
        painter.setPen(QPen(QColor(colours.accent if box.is_compartment else colours.muted), 1.2))
        painter.setBrush(QColor(colours.selection if box.is_compartment else colours.surface))
        radius = 5 if box.is_compartment else 18
        painter.drawRoundedRect(area, radius, radius)
        inner = QRectF(area.left() + 3, area.center().y() - 9, area.width() - 6, 18)
        others = [name for name in box.outputs if name != box.name]
        is_output = box.name in box.outputs or not box.is_compartment
        self._write(
            painter,
            inner.translated(0, (-7 if others else 0)),
            box.name,
            QColor(colours.text),
            13,
            bold=is_output,
        )
        self._write(painter, inner.translated(0, 8), ", ".join(others), QColor(colours.text), 11, bold=True)

    def _write(
        self, painter: QPainter, area: QRectF, text: str, colour: QColor, size: int, *, bold: bool = False
    ) -> None:
        """Long names get smaller letters, and then lose their middle."""
        font = QFont(self.font())
        font.setBold(bold)
        for pixels in range(size, 8, -1):
            font.setPixelSize(pixels)
            painter.setFont(font)
            if painter.fontMetrics().horizontalAdvance(text) <= area.width():
                break
        painter.setPen(colour)
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(area.width()) + 1)
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, shown)
