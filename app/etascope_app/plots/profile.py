"""The population's curves against time."""

import html
import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent

from etascope.analyses.profiles.result import Curves, Profiles
from etascope.core.arrays import Array
from etascope.core.numbers import format_number
from etascope.language.unit_labels import with_unit
from etascope_app.plots.canvas import Canvas, dots, nice_ceiling, pen, set_points, set_title, shade
from etascope_app.plots.captions import Readout
from etascope_app.plots.profile_items import DataPoints, Traces, legend
from etascope_app.theme import theme

_DECADES = 5  # The most that a logarithmic axis shows.
_STRIDES = {"h": (3, 6, 12, 24, 48, 168, 336, 672, 1344), "d": (7, 14, 28, 56), "m": (15, 30, 60, 120, 240)}
_NEAR = 7  # Pixels within which a click finds a curve or a mark.
_ACROSS = 4
_REACH = 3  # How many times the curves' range the axis grows to, for confidence bands.


def _arrangement(picture: Profiles) -> list[tuple[str, int, str]]:
    """For each set of curves: its panel's title, its colour, and what that colour stands for."""
    many_arms, split = len({each.arm for each in picture.curves}) > 1, len(picture.strata) > 1
    places = []
    for each in picture.curves:
        stratum = f"{picture.strata[each.stratum]} (n = {each.count:,})" if split else ""
        if split and (many_arms or picture.view.panels):
            places.append((stratum, each.arm.index, each.arm.name))
        elif split:
            places.append(("", each.stratum, stratum))
        else:
            places.append(
                (each.arm.name * (many_arms and picture.view.panels), each.arm.index, each.arm.name)
            )
    return places


class ProfilePlot(Canvas):
    picked = Signal(int)  # A subject.
    dose_grabbed = Signal()
    dose_moved = Signal(int, float, float)  # The regimen, and the times from and to, in the model's unit.
    dose_dropped = Signal()
    dose_menu = Signal(int, float)

    def __init__(self) -> None:
        super().__init__("Concentration plot")
        self.setMinimumHeight(160)
        self.picture: Profiles | None = None
        self.limits = (0.0, 1.0)
        self.is_stale = False
        self.readout = Readout()
        self.scene().addItem(self.readout)
        self._shape: object = None
        self._span: object = None
        self._cursor: tuple[Any, float] | None = None
        self._held: tuple[Traces, Curves, float] | None = None
        self._levels: object = None
        self._level_items: list[tuple[Any, Any]] = []

    def retheme(self) -> None:
        super().retheme()
        self._shape = None
        self.draw(self.picture, dragging=False)

    def _build(self, picture: Profiles, places: list[tuple[str, int, str]]) -> None:
        colours, titles = theme().colours, list(dict.fromkeys(title for title, _, _ in places))
        rows = math.ceil(len(titles) / _ACROSS)
        across = math.ceil(len(titles) / rows)
        self.panels = [self.add_axes(index // across, index % across) for index in range(len(titles))]
        self._samples = []
        for index, axes in enumerate(self.panels):
            axes.setMouseEnabled(x=True, y=False)
            axes.getViewBox().sigRangeChangedManually.connect(self._follow_zoom)
            axes.setXLink(self.panels[0] if index else None)
            axes.getAxis("left").setLogMode(picture.view.log_axis)
            axes.getAxis("bottom").strides = _STRIDES.get(picture.time_unit[:1].lower(), ())
            axes.getAxis("bottom").least_gap = 44 * (across > 1)
            self.ci.layout.setColumnStretchFactor(index % across, 1)
            if index // across == rows - 1:
                set_title(axes, "bottom", with_unit("Time", picture.time_unit))
            if index % across:
                axes.getAxis("left").setStyle(showValues=False)
                axes.getAxis("left").setWidth(12)
            else:
                name = "Concentration" if picture.output.lower() in ("cp", "cc") else picture.output
                set_title(axes, "left", with_unit(name, picture.output_unit))
            self._samples.append(dots("o", 6, pen=pen(colours.muted), brush=QColor(colours.surface)))
            axes.addItem(self._samples[-1], ignoreBounds=True)
        self._crowded = len(places) > len(titles)
        self.traces = [
            Traces(self.panels[titles.index(title)], colour, picture, crowded=self._crowded)
            for title, colour, _ in places
        ]
        self.points = [DataPoints(axes) for axes in self.panels]
        self._line = pg.InfiniteLine(pen=pen(colours.muted, style=Qt.PenStyle.DashLine))
        self._mark = pg.TextItem("Out of date", color=colours.error, anchor=(0.5, -0.6))
        self.panels[0].addItem(self._mark, ignoreBounds=True)
        self.legend = self.add_legend([], rows, across)
        self._span, self._levels, self._level_items, self._cursor = None, None, [], None

    def draw(self, picture: Profiles | None, *, dragging: bool) -> None:
        self.picture = picture
        if picture is None:
            self._drop_items()
            return
        self.footnote = " ".join([picture.sentence, *picture.notes])
        view, places = picture.view, _arrangement(picture)
        titles = list(dict.fromkeys(title for title, _, _ in places))
        layout = [(titles.index(title), colour) for title, colour, _ in places]
        shape = (layout, view.bands, view.log_axis, picture.output, picture.output_unit, picture.time_unit)
        fresh = shape != self._shape
        if fresh:
            self._drop_items()
            self._shape = shape
            self._build(picture, places)
        self._fit(picture, hold=dragging and not fresh)
        self.setAntialiasing(not dragging)
        low, high = self.limits
        pixel = (high - low) * math.ceil(len(titles) / _ACROSS) / max(self.height() - 110, 60)
        for index, (traces, curves) in enumerate(zip(self.traces, picture.curves, strict=True)):
            above = len(
                {
                    each.arm
                    for each, other in zip(picture.curves[:index], self.traces, strict=False)
                    if other.axes is traces.axes
                }
                - {curves.arm}
            )
            traces.show(
                curves,
                picture,
                self._scaled,
                high - (6 + 7 * above) * pixel,
                smooth=not dragging,
            )
        for axes, title, samples in zip(self.panels, titles, self._samples, strict=True):
            set_points(
                samples,
                picture.sampling[:200],
                np.full(len(picture.sampling[:200]), low + 0.014 * (high - low)),
            )
            if title:
                set_title(axes, "top", title)
        for points in self.points:
            points.show(picture.observed, [each for _, each in self._drawn_in(points.axes)], self._scaled)
        self._draw_levels(picture)
        self.legend.set_text(legend(picture, {colour: name for _, colour, name in places}, self._crowded))
        self._show_stale()
        self._show_readout()

    def _follow_zoom(self) -> None:
        self.draw(self.picture, dragging=False)

    def _drop_items(self) -> None:
        self.readout.hide()
        self.clear()
        self._shape = None

    def _draw_levels(self, picture: Profiles) -> None:
        levels = [tuple(self._scaled(np.array(pair)).tolist()) for pair in picture.shaded], picture.limit
        if levels == self._levels:
            return
        self._levels = levels
        for axes, item in self._level_items:
            axes.removeItem(item)
        self._level_items = [
            (axes, item) for axes in self.panels for pair in levels[0] for item in shade(axes, *pair)
        ]
        for axes in self.panels if picture.limit is not None else []:
            line = pg.InfiniteLine(
                float(self._scaled(np.array(picture.limit))),
                0,
                pen(theme().colours.muted, 1, Qt.PenStyle.DotLine),
            )
            axes.addItem(line, ignoreBounds=True)
            self._level_items.append((axes, line))

    def _scaled(self, values: Array) -> Array:
        """The one place where values become plot coordinates. Far outside the plot they are cut off."""
        if self.picture and self.picture.view.log_axis:
            values = np.log10(np.maximum(values, 1e-300))
        low, high = self.limits
        scaled: Array = np.clip(values, low - 3 * (high - low), high + 3 * (high - low))
        return scaled

    def _fit(self, picture: Profiles, *, hold: bool) -> None:
        """During a drag the range only grows, in large steps: the curves move and the axes do not."""
        parts: list[Any] = [np.ravel(picture.shaded), picture.observed.values if picture.observed else []]
        for each in picture.curves:
            parts += [
                each.median,
                *each.individuals.values(),
                *sum(each.bands.values(), ()),
                *(each.typical or ()),
            ]
            parts += (
                []
                if each.chosen is None or not picture.person
                else [each.chosen, picture.person.observations[each.arm.index][2]]
            )
        values = np.concatenate(parts)
        values = values[np.abs(values) < 1e300]
        # A few wild draws must not flatten the curves.
        drawn = np.concatenate(
            [[], *(edge for each in picture.curves for band in each.confidence for edge in band)]
        )
        low, high = values.min(initial=0), values.max(initial=0)
        values = np.append(values, np.clip(drawn[np.isfinite(drawn)], _REACH * low, _REACH * high))
        if picture.view.log_axis:
            values = values[values > 0]
            needed = (
                (math.log10(np.quantile(values, 0.01)), math.log10(values.max()))
                if len(values)
                else (0.0, 1.0)
            )
            high = math.ceil((needed[1] + 0.12) * 3) / 3
            low = min(max(math.floor(needed[0]), math.ceil(high) - _DECADES), high - 1)
        else:
            needed = values.min(initial=0), values.max(initial=0)
            high = nice_ceiling(needed[1] * (1.3 if hold else 1.08))
            low = -nice_ceiling(-needed[0])
            high = high if high > low else low + 1
        if not hold:
            self.limits = low, high
        elif needed[1] > self.limits[1] or (needed[0] < self.limits[0] and not picture.view.log_axis):
            self.limits = min(low, self.limits[0]), max(high, self.limits[1])
        span = float(picture.curves[0].times[0]), float(picture.curves[0].times[-1])
        margin = 0.008 * (span[1] - span[0])
        for axes in self.panels:
            if tuple(axes.viewRange()[1]) != self.limits:  # Setting it makes the axes lay out their ticks.
                axes.setYRange(*self.limits, padding=0)
            if span != self._span and not hold:
                axes.setLimits(xMin=span[0] - margin, xMax=span[1] + margin, minXRange=margin / 100)
        if span != self._span and not hold:
            self._span = span
            self.panels[0].setXRange(span[0] - margin, span[1] + margin, padding=0)

    def set_stale(self, stale: bool) -> None:
        if stale != self.is_stale:
            self.is_stale = stale
            self._show_stale()

    def _show_stale(self) -> None:
        stale = self.is_stale
        if self.picture:
            for item in (item for traces in self.traces for item in traces.data):
                item.setOpacity(0.35 if stale else 1)
            self._mark.setVisible(stale)
            self._mark.setPos(float(np.mean(self.panels[0].viewRange()[0])), self.limits[1])

    def _under(self, event: QMouseEvent) -> tuple[Any, QPointF] | None:
        """The panel under the mouse, and the point in it."""
        point = self.mapToScene(event.position().toPoint())
        boxes = ((axes, axes.getViewBox()) for axes in (self.panels if self.picture else []))
        return next(
            (
                (axes, box.mapSceneToView(point))
                for axes, box in boxes
                if box.sceneBoundingRect().contains(point)
            ),
            None,
        )

    def _drawn_in(self, axes: Any) -> list[tuple[Traces, Curves]]:
        assert self.picture
        return [pair for pair in zip(self.traces, self.picture.curves, strict=True) if pair[0].axes is axes]

    def _dose_at(self, axes: Any, point: QPointF) -> tuple[Traces, Curves, float] | None:
        width, height = axes.getViewBox().viewPixelSize()
        found = [
            (math.hypot((x - point.x()) / width, (y - point.y()) / height), index, x)
            for index, (traces, _) in enumerate(self._drawn_in(axes))
            for x, y in zip(*traces.doses.getData(), strict=True)
        ]
        distance, index, time = min(found, default=(math.inf, 0, 0))
        return (*self._drawn_in(axes)[index], float(time)) if distance < _NEAR and not self.is_stale else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        under = self._under(event)
        dose = under and self._dose_at(*under)
        if dose and self.picture and event.button() == Qt.MouseButton.RightButton:
            self.dose_menu.emit(dose[1].arm.index, dose[2] / self.picture.time_factor)
        elif dose:
            self._held = dose
            self.dose_grabbed.emit()
        else:
            if under:
                self._pick(*under)
            super().mousePressEvent(event)

    def _pick(self, axes: Any, point: QPointF) -> None:
        found = [
            (abs(float(np.interp(point.x(), curves.times, self._scaled(values))) - point.y()), subject)
            for _, curves in self._drawn_in(axes)
            for subject, values in curves.individuals.items()
        ]
        distance, subject = min((each for each in found if not math.isnan(each[0])), default=(math.inf, 0))
        if distance < _NEAR * axes.getViewBox().viewPixelSize()[1]:
            self.picked.emit(subject)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held and self.picture:
            traces, curves, time = self._held
            box, factor = traces.axes.getViewBox(), self.picture.time_factor
            x = box.mapSceneToView(self.mapToScene(event.position().toPoint())).x() / factor
            pixel = box.viewPixelSize()[0] / factor
            step = next(
                (each for each in (0.01, 0.05, 0.25, 0.5, 1, 2, 6, 12, 24) if each > pixel),
                nice_ceiling(pixel),
            )
            self.dose_moved.emit(
                curves.arm.index, time / factor, max(round(x / step) * step, min(time / factor, 0))
            )
            return
        under = self._under(event)
        self.setCursor(
            Qt.CursorShape.SizeHorCursor if under and self._dose_at(*under) else Qt.CursorShape.ArrowCursor
        )
        self._cursor = (under[0], under[1].x()) if under else None
        self._show_readout()
        super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._held:
            self._held = None
            self.dose_dropped.emit()
        else:
            super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._span = None
        self.draw(self.picture, dragging=False)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hide_readout()

    def hide_readout(self) -> None:
        self._cursor = None
        self._show_readout()

    def _show_readout(self) -> None:
        if self.picture is None:
            return
        for item in (self._line, self.readout):
            item.setVisible(self._cursor is not None)
        if self._cursor is None:
            return
        axes, pointed = self._cursor
        drawn, box = self._drawn_in(axes), axes.getViewBox()
        time = float(drawn[0][1].times[np.abs(drawn[0][1].times - pointed).argmin()])
        lines = [f"<b>{format_number(time, 5)} {html.escape(self.picture.time_unit)}</b>"]
        if self.picture.is_preview:
            lines[0] += f" (the first {self.picture.subjects:,} subjects)"
        for traces, curves in drawn:
            values = _values_at(curves, time, html.escape(self.picture.output_unit))
            mark = f'<span style="color: {theme().series(traces.colour).name()}">●</span> '
            lines += values if len(drawn) == 1 else [mark + "; ".join(values)]
        point = box.mapViewToScene(QPointF(time, self.limits[1])) + QPointF(0, 26)
        self.readout.show_beside(point, "<br>".join(lines), on_the_left=point.x() > self.width() / 2)
        if self._line.getViewBox() is not box:
            box.addItem(self._line, ignoreBounds=True)
        self._line.setPos(time)


def _values_at(curves: Curves, time: float, unit: str) -> list[str]:
    def at(values: Array) -> str:
        return format_number(float(np.interp(time, curves.times, values)), 4)

    solved = int(np.interp(time, curves.times, curves.solved))
    return [
        f"Median {at(curves.median)} {unit}",
        *(f"{width}%: {at(low)} to {at(high)}" for width, (low, high) in curves.bands.items()),
        *([f"{solved:,} of {curves.count:,} solved"] if solved < curves.count else []),
    ]
