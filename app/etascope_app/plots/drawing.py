"""A drawing from the engine, in the window."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from etascope.core.arrays import Array
from etascope.figures.drawing import INK, Drawing, Mark, Panel
from etascope_app.plots.canvas import Band, Chart, dots, fit, name_ticks, pen, set_title, swatch
from etascope_app.theme import theme

_SIGNS = {
    "points": "●",
    "censored": "▽",
    "line": "━━",
    "dashed": "╍╍",
    "band": "",
    "level": "┈┈",
    "upright": "┊",
}
_STYLES = {"line": Qt.PenStyle.SolidLine, "dashed": Qt.PenStyle.DashLine}


def _colour(mark: Mark) -> QColor:
    colour = QColor(theme().colours.text) if mark.colour == INK else theme().series(mark.colour)
    if mark.kind == "band":
        colour.setAlphaF(0.25)
    elif mark.kind == "points" and len(mark.x) > 2:
        colour.setAlphaF(0.65 if len(mark.x) < 500 else 0.35 if len(mark.x) < 2000 else 0.18)
    elif mark.colour == INK:
        colour.setAlphaF(0.7)
    return colour


def _placed(panel: Panel, side: Literal["x", "y"], values: Array) -> Array:
    """The one place where values become plot coordinates. What no logarithm has goes below the axis."""
    if not (panel.log_x if side == "x" else panel.log_y):
        return values
    return np.asarray(np.log10(np.maximum(values, panel.span(side)[0] / 100)))


def _items(panel: Panel, mark: Mark, size: float) -> list[Any]:
    x, y, colour = _placed(panel, "x", mark.x), _placed(panel, "y", mark.y), _colour(mark)
    if mark.kind == "band":
        band = Band()
        band.setBrush(colour)
        band.set_data(x, y, _placed(panel, "y", mark.top))
        return [band]
    if mark.kind in ("level", "upright"):
        places, angle = (y, 0) if mark.kind == "level" else (x, 90)
        style = pen(colour, 1.2, Qt.PenStyle.DotLine)
        return [pg.InfiniteLine(place, angle, style) for place in places[np.isfinite(places)].tolist()]
    if mark.kind in _STYLES:
        return [
            pg.PlotCurveItem(x, y, pen=pen(colour, 1.8, _STYLES[mark.kind]), connect="finite", antialias=True)
        ]
    known = np.isfinite(x) & np.isfinite(y)
    if mark.kind == "censored":
        return [dots("t", 7, x=x[known], y=y[known], pen=pen(colour), brush=None)]
    return [pg.ScatterPlotItem(x[known], y[known], size=size + 2 * (len(x) < 3), pen=None, brush=colour)]


class DrawingPlot(Chart):
    def plot_result(self, result: Drawing) -> None:
        is_matrix = None in result.panels
        self.setMinimumHeight((48 if is_matrix else 100) * result.rows + 30)
        layout = self.ci.layout
        # Stretches outlast the panels of an earlier drawing.
        for index in range(max(layout.columnCount(), result.across)):
            layout.setColumnStretchFactor(index, int(index < result.across))
        for index in range(max(layout.rowCount(), result.rows)):
            layout.setRowStretchFactor(
                index, 2 if result.ends_in_strip and index == 0 else int(index < result.rows)
            )
        for index, panel in enumerate(result.panels):
            if panel:
                axes = self.add_axes(*divmod(index, result.across), grid=panel.y_numbers and not is_matrix)
                self._fill(axes, panel, 3 if is_matrix else 5, is_small=len(result.panels) > 2)
        if named := result.named:
            entries = [
                swatch(_colour(replace(mark, x=mark.x[:3])), name, _SIGNS[mark.kind])
                for name, mark in named.items()
            ]
            self.add_legend(entries, result.rows, result.across)

    def _fill(self, axes: Any, panel: Panel, size: float, *, is_small: bool) -> None:
        for mark in panel.marks:
            for item in _items(panel, mark, size):
                axes.addItem(item, ignoreBounds=True)
        left, bottom = axes.getAxis("left"), axes.getAxis("bottom")
        left.setLogMode(panel.log_y)
        bottom.setLogMode(panel.log_x)
        if is_small:
            left.least_gap, bottom.least_gap = 20, 38
        for side, title in (("bottom", panel.x_title), ("left", panel.y_title), ("top", panel.title)):
            if title:
                set_title(axes, side, title)
        if not panel.y_numbers:
            left.setStyle(showValues=False, tickLength=0)
            left.setWidth(10)
        if not panel.x_numbers:
            bottom.setStyle(showValues=False)
            bottom.setHeight(4)
        low, high = _placed(panel, "y", np.array(panel.span("y")))
        fit(axes, "y", [low, high], from_zero=low == 0 and not panel.y_numbers)
        if panel.x_names:
            name_ticks(axes, "bottom", panel.x_names)
        else:
            fit(axes, "x", _placed(panel, "x", np.array(panel.span("x"))))
