"""The population's curves against time."""

import html
import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor

from etascope.arrays import Array
from etascope.numbers import format_number
from etascope.project.pipeline import Curves, Picture
from etascope_app.plots.canvas import Band, Canvas, nice_ceiling, pen, set_title, with_unit
from etascope_app.theme import theme

_DECADES = 5  # The most that a logarithmic axis shows.
_STRIDES = {"h": (3, 6, 12, 24, 48, 168, 336, 672, 1344), "d": (7, 14, 28, 56), "m": (15, 30, 60, 120, 240)}


class _Traces:
    """One regimen's items. They stay, and get new data."""

    def __init__(self, axes: Any, index: int, widths: tuple[int, ...]) -> None:
        self.bands = {width: Band() for width in sorted(widths, reverse=True)}
        for band in self.bands.values():
            band.setBrush(theme().series(index, 0.2 if len(widths) < 4 else 0.13))
        self.individuals = pg.PlotCurveItem(pen=pen(theme().series(index, 0.5)), connect="finite")
        self.median = pg.PlotCurveItem(pen=pen(theme().series(index), 2), connect="finite")
        self.doses = pg.ScatterPlotItem(symbol="t", size=10, pen=None, brush=theme().series(index))
        for item in (*self.bands.values(), self.individuals, self.median, self.doses):
            axes.addItem(item, ignoreBounds=True)


class ProfilePlot(Canvas):
    def __init__(self) -> None:
        super().__init__("Concentration plot")
        self.setMinimumHeight(160)
        self.picture: Picture | None = None
        self.limits = (0.0, 1.0)
        self.is_stale = False
        self._shape: object = None
        self._span: object = None
        self._cursor_time: float | None = None
        self.scene().sigMouseMoved.connect(self._follow)
        self.scene().sigMouseClicked.connect(self._clicked)

    def retheme(self) -> None:
        super().retheme()
        self._shape = None
        self.draw(self.picture, dragging=False)

    def _build(self, picture: Picture) -> None:
        colours, view = theme().colours, picture.project.view
        self.clear()
        self.axes = axes = self.add_axes()
        axes.setMouseEnabled(x=True, y=False)
        axes.getAxis("left").setLogMode(view.log_axis)
        axes.getAxis("bottom").strides = _STRIDES.get(picture.time_unit[:1].lower(), ())
        set_title(axes, "bottom", with_unit("Time", picture.time_unit))
        set_title(
            axes,
            "left",
            with_unit(
                "Concentration" if picture.output.lower() in ("cp", "cc") else picture.output,
                picture.output_unit,
            ),
        )
        self.traces = [_Traces(axes, index, view.bands) for index in range(len(picture.curves))]
        self._samples = pg.ScatterPlotItem(
            symbol="o", size=6, pen=pen(colours.muted), brush=QColor(colours.surface)
        )
        self._line = pg.InfiniteLine(pen=pen(colours.muted, style=Qt.PenStyle.DashLine))
        self.readout = pg.TextItem(
            color=colours.text, fill=QColor(colours.window), border=pen(colours.border)
        )
        self._mark = pg.TextItem(color=colours.error, anchor=(0.5, 0))
        for item in (self._samples, self._line, self.readout, self._mark):
            axes.addItem(item, ignoreBounds=True)
        self.legend = self.addLabel("", row=1, col=0, justify="center")
        self._span = None

    def draw(self, picture: Picture | None, *, dragging: bool) -> None:
        self.picture = picture
        if picture is None:
            self.clear()
            self._shape = None
            return
        view = picture.project.view
        shape = (
            len(picture.curves),
            view.bands,
            view.log_axis,
            picture.output,
            picture.output_unit,
            picture.time_unit,
        )
        fresh = shape != self._shape
        if fresh:
            self._shape = shape
            self._build(picture)
        self._fit(picture, hold=dragging and not fresh)
        self.setAntialiasing(not dragging)
        low, high = self.limits
        for traces, curves in zip(self.traces, picture.curves, strict=True):
            traces.median.setData(curves.times, self._scaled(curves.median), antialias=True)
            for width, band in traces.bands.items():
                band.set_data(curves.times, *map(self._scaled, curves.bands[width]))
            broken = np.pad(self._scaled(curves.individuals), ((0, 0), (0, 1)), constant_values=np.nan)
            times = np.tile(np.append(curves.times, curves.times[-1]), len(broken))
            traces.individuals.setData(times, broken.ravel(), antialias=not dragging)
            traces.doses.setData(
                curves.dose_times[:2000], np.full(len(curves.dose_times[:2000]), high - 0.018 * (high - low))
            )
        shown = picture.sampling[:500]
        self._samples.setData(shown, np.full(len(shown), low + 0.014 * (high - low)))
        self._describe(picture)
        self.set_stale(self.is_stale)
        self._show_readout()

    def _scaled(self, values: Array) -> Array:
        """The one place where values become plot coordinates. Far outside the plot they are cut off."""
        if self.picture and self.picture.project.view.log_axis:
            values = np.log10(np.maximum(values, 1e-300))
        low, high = self.limits
        scaled: Array = np.clip(values, low - 3 * (high - low), high + 3 * (high - low))
        return scaled

    def _fit(self, picture: Picture, *, hold: bool) -> None:
        """During a drag the range only grows, in large steps: the curves move and the axes do not."""
        parts = [
            np.concatenate([each.median, each.individuals.ravel(), *sum(each.bands.values(), ())])
            for each in picture.curves
        ]
        values = np.concatenate(parts)
        values = values[np.abs(values) < 1e300]
        if picture.project.view.log_axis:
            values = values[values > 0]
            top = math.log10(values.max()) if len(values) else 1.0
            bottom = math.log10(np.quantile(values, 0.01)) if len(values) else 0.0
            needed = bottom, top
            high = math.ceil((top + 0.12) * 3) / 3
            low = min(max(math.floor(bottom), math.ceil(high) - _DECADES), high - 1)
        else:
            needed = values.min(initial=0), values.max(initial=0)
            low, high = -nice_ceiling(-needed[0]), nice_ceiling(needed[1] * (1.3 if hold else 1.06))
            high = high if high > low else low + 1
        if not hold:
            self.limits = low, high
        elif needed[1] > self.limits[1] or (needed[0] < self.limits[0] and not picture.project.view.log_axis):
            self.limits = min(low, self.limits[0]), max(high, self.limits[1])
        self.axes.setYRange(*self.limits, padding=0)
        span = float(picture.curves[0].times[0]), float(picture.curves[0].times[-1])
        if span != self._span:
            self._span = span
            margin = 0.008 * (span[1] - span[0])
            self.axes.setLimits(xMin=span[0] - margin, xMax=span[1] + margin, minXRange=margin / 100)
            self.axes.setXRange(span[0] - margin, span[1] + margin, padding=0)

    def _describe(self, picture: Picture) -> None:
        view, colours, series = picture.project.view, theme().colours, theme().series(0)
        of = "measurements" if view.residual else "subjects"
        entries = [f'<span style="color: {series.name()}">━━</span> Median']
        for layers, width in enumerate(sorted(view.bands, reverse=True), start=1):
            alpha = 1 - (0.8 if len(view.bands) < 4 else 0.87) ** layers
            swatch = f"rgba({series.red()}, {series.green()}, {series.blue()}, {alpha:.2f})"
            entries.append(
                f'<span style="background-color: {swatch}">&nbsp;&nbsp;&nbsp;&nbsp;</span> {width}% of {of}'
            )
        entries += [f'<span style="color: {series.name()}">▼</span> Dose', "○ Sample"]
        if not picture.is_complete:
            entries.append(f"<b>Preview: {picture.subjects:,} of {picture.project.subjects:,} subjects</b>")
        text = "&nbsp; &nbsp; &nbsp;".join(entries)
        if text != self.legend.text:
            self.legend.setText(text, color=colours.muted)
            self.legend.setMinimumWidth(1)

    def set_stale(self, stale: bool) -> None:
        self.is_stale = stale
        if self.picture:
            for traces in self.traces:
                for item in (*traces.bands.values(), traces.median, traces.individuals):
                    item.setOpacity(0.35 if stale else 1)
            self._mark.setVisible(stale)
            if stale:
                self._mark.setText("Out of date")
                self._mark.setPos(float(np.mean(self.axes.viewRange()[0])), self.limits[1])

    def _follow(self, point: QPointF) -> None:
        if self.picture:
            box = self.axes.getViewBox()
            self._cursor_time = (
                box.mapSceneToView(point).x() if box.sceneBoundingRect().contains(point) else None
            )
            self._show_readout()

    def _clicked(self, event: Any) -> None:
        if event.double():
            self._span = None
            self.draw(self.picture, dragging=False)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hide_readout()

    def hide_readout(self) -> None:
        self._cursor_time = None
        self._show_readout()

    def _show_readout(self) -> None:
        if self.picture is None:
            return
        for item in (self._line, self.readout):
            item.setVisible(self._cursor_time is not None)
        if self._cursor_time is None:
            return
        times = self.picture.curves[0].times
        time = float(times[np.abs(times - self._cursor_time).argmin()])
        lines = [f"<b>{format_number(time, 5)} {html.escape(self.picture.time_unit)}</b>"]
        for curves in self.picture.curves:
            lines += _values_at(curves, time, html.escape(self.picture.output_unit))
        self.readout.setHtml(f'<div style="color: {theme().colours.text}">{"<br>".join(lines)}</div>')
        self.readout.setAnchor((1.05 if time > np.mean(self.axes.viewRange()[0]) else -0.05, -0.25))
        self.readout.setPos(time, self.limits[1])
        self._line.setPos(time)


def _values_at(curves: Curves, time: float, unit: str) -> list[str]:
    def at(values: Array) -> str:
        return format_number(float(np.interp(time, curves.times, values)), 4)

    return [
        f"Median {at(curves.median)} {unit}",
        *(f"{width}%: {at(low)} to {at(high)}" for width, (low, high) in curves.bands.items()),
    ]
