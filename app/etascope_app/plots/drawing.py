"""Any drawing from the engine, on the screen."""

import html
import math
from collections.abc import Hashable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent

from etascope.figures.drawing import Drawing
from etascope.figures.readings import NEAR, readings
from etascope_app.plots.canvas import LEAST_ROW, Canvas
from etascope_app.plots.captions import Legend, Readout
from etascope_app.plots.marks import colour_of, legend_entry, swatch
from etascope_app.plots.panel import PanelView, axes_of

_SEPARATOR = "&nbsp;&nbsp;&nbsp;&nbsp; "  # A legend breaks only here.


class DrawingPlot(Canvas):
    """Its panels and items stay for as long as the drawings have the same axes, which keeps a drag fast."""

    picked = Signal(int)  # A subject.
    cell_picked = Signal(int, int)  # The column and the row of a heat map.

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.drawing: Drawing | None = None
        self.footnote = ""  # What the page says beside the plot, and an export must say in it.
        self.panels: list[PanelView] = []
        self.legend: Legend | None = None
        self._layout: Hashable = None
        self.readout = Readout()
        self.scene().addItem(self.readout)
        self.setMinimumWidth(240)

    def show_result(self, drawing: Drawing | None, *, dragging: bool = False) -> None:
        self.drawing = drawing
        self.readout.hide()
        if drawing is None:
            self._empty()
            return
        lines = [list(map(legend_entry, line)) for line in drawing.legend_lines]
        if drawing.status:
            lines = lines or [[]]
            lines[-1].append(f"<b>{html.escape(drawing.status)}</b>")
        panels = tuple(each and (axes_of(each), each.width) for each in drawing.panels)
        if (layout := (panels, drawing.across, drawing.ends_in_strip, bool(lines))) != self._layout:
            self._empty()
            self._layout = layout
            self._build(drawing, has_legend=bool(lines))
        self.setAntialiasing(not dragging)
        for view, panel in zip(self.panels, filter(None, drawing.panels), strict=True):
            view.show(panel, dragging=dragging)
        if self.legend:
            self.legend.set_text("<br>".join(map(_SEPARATOR.join, lines)))

    def as_shown(self) -> Drawing | None:
        """The drawing to print."""
        return self.drawing

    def retheme(self) -> None:
        super().retheme()
        self._empty()
        self.show_result(self.drawing)

    def _empty(self) -> None:
        self.readout.hide()
        self.clear()
        self.panels, self.legend, self._layout = [], None, None

    def _build(self, drawing: Drawing, *, has_legend: bool) -> None:
        has_findings = any(each and each.findings for each in drawing.panels)
        step = 2 if has_findings else 1  # A row of findings follows each row of panels.
        grid = self.ci.layout
        for index in range(max(grid.columnCount(), grid.rowCount())):  # Stretches outlast their panels.
            grid.setColumnStretchFactor(index, 0)
            grid.setRowStretchFactor(index, 0)
        for index, panel in enumerate(drawing.panels):
            if panel:
                row, column = divmod(index, drawing.across)
                axes = self.add_axes(step * row, column, grid=panel.y_numbers and not drawing.is_matrix)
                findings = self.add_caption(step * row + 1, column) if panel.findings else None
                self.panels.append(PanelView(axes, panel, findings, is_small=len(drawing.panels) > 2))
                grid.setColumnStretchFactor(column, panel.width)
                grid.setRowStretchFactor(step * row, 2 if drawing.ends_in_strip and not row else 1)
        if has_legend:
            self.legend = self.add_legend(step * drawing.rows, drawing.across)
        self._make_room(drawing)

    def _make_room(self, drawing: Drawing) -> None:
        """Ask for the height that the panels need. The page scrolls if it has less."""
        panels = [view.panel for view in self.panels]
        row = 48 if drawing.is_matrix else drawing.row_height
        if names := max(len(each.y_names) for each in panels):
            row = max(row, (100 if panels[0].title else 65) + LEAST_ROW * names)
        # The medians of categories take two lines.
        if lines := max(len(each.findings) * (2 if each.x_names else 1) for each in panels):
            row += round(1.2 * self.fontMetrics().lineSpacing() * (lines + 1))
        self.setMinimumHeight(drawing.rows * row + (20 if self.legend else 0))

    def under(self, event: QMouseEvent) -> tuple[PanelView, QPointF] | None:
        """The panel under the mouse, and the point in its plot coordinates."""
        point = self.mapToScene(event.position().toPoint())
        for view in self.panels:
            if (box := view.axes.getViewBox()).sceneBoundingRect().contains(point):
                return view, box.mapSceneToView(point)
        return None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (under := self.under(event)):
            view, point = under
            distance, subject = min(view.subjects_by_distance(point), default=(math.inf, 0))
            if distance < NEAR and subject:
                self.picked.emit(subject)
            elif view.panel.has_cells:
                column, row = round(point.x()), round(point.y())
                if 0 <= column < len(view.panel.x_names) and 0 <= row < len(view.panel.y_names):
                    self.cell_picked.emit(column, row)
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(event)
        super().mouseMoveEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.readout.hide()

    def _point_at(self, event: QMouseEvent) -> None:
        """Show the values under the pointer."""
        self.readout.hide()
        if self.drawing and (under := self.under(event)) and under[0].frame.height:
            view, point = under
            lines = [
                f"{swatch(colour_of(each.colour), '●')} {html.escape(each.text).replace(chr(10), '<br>')}"
                for each in readings(view.panel, view.frame, point.x(), point.y(), self.drawing.series)
                if each.text
            ]
            if lines:
                self._read_out(self.mapToScene(event.position().toPoint()), lines)

    def _read_out(self, point: QPointF, lines: list[str]) -> None:
        in_view = self.viewport().visibleRegion().boundingRect() or self.viewport().rect()
        self.readout.show_beside(point, "<br>".join(lines), QRectF(in_view))
