"""Histograms with a curve: of random effects, residuals, parameters or covariates."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from etascope.core.arrays import Array
from etascope.core.numbers import format_number
from etascope.metrics.spreads import Spread
from etascope_app.plots.canvas import Canvas, dots, nice_ceiling, pen, set_points, set_title, stratum_lines
from etascope_app.plots.captions import Legend
from etascope_app.theme import theme

_MEDIAN = 1  # Its place among the marks of a spread.


class _Histogram:
    def __init__(self, axes: Any, spread: Spread, *, detailed: bool) -> None:
        strata = len(spread.densities)
        self.axes, self.reach = axes, 0.0
        self._shown = (np.empty(0),) * 3
        axes.hideAxis("left")
        axes.getAxis("bottom").least_gap = 44 if detailed else 34
        self.bars = [
            pg.PlotCurveItem(
                pen=pen(theme().series(index, 0.9)), brush=theme().series(index, 0.35 / strata), fillLevel=0
            )
            for index in range(strata)
        ]
        is_split, colours = strata > 1, theme().colours
        # A random effect's theoretical curve is the same in every stratum.
        inks = map(theme().series, range(strata)) if is_split and spread.sd is None else [colours.text]
        self.curves = [pg.PlotCurveItem(pen=pen(ink, 1.3), antialias=True) for ink in inks]
        # Each line's stratum and percentile. The ranges of several strata would be a thicket.
        self.marks: dict[tuple[int, int], Any] = {}
        for index in range(strata if detailed else 0):
            colour = theme().series(index) if is_split else colours.muted
            for place in [_MEDIAN] if is_split else range(3):
                style = Qt.PenStyle.DashLine if place == _MEDIAN else Qt.PenStyle.DotLine
                self.marks[index, place] = pg.InfiniteLine(pen=pen(colour, 1, style))
        self.chosen = dots("t1", 11, brush=theme().colours.error)
        for item in (*self.bars, *self.curves, *self.marks.values(), self.chosen):
            axes.addItem(item, ignoreBounds=True)

    def shows(self, spread: Spread, chosen: Array) -> bool:
        return all(map(np.array_equal, self._shown, (spread.edges, spread.densities, chosen)))

    def show(self, spread: Spread, chosen: Array, *, dragging: bool) -> None:
        self._shown = spread.edges, spread.densities, chosen
        peak = spread.curves.max()
        top = 1.3 * peak if spread.sd else 1.1 * max(spread.densities.max(), peak) or 1
        if spread.sd is None:
            self.axes.setRange(xRange=(spread.edges[0], spread.edges[-1]), yRange=(0, 1), padding=0)
        elif not dragging or 2.5 * spread.sd > self.reach:
            # The axis holds still during a drag, so that the distribution is seen to widen.
            self.reach = nice_ceiling(3.6 * spread.sd) or 1
            self.axes.setRange(xRange=(-self.reach, self.reach), yRange=(0, 1), padding=0)
        for bars, density in zip(self.bars, spread.densities, strict=True):
            bars.setData(np.repeat(spread.edges, 2), np.pad(np.repeat(density / top, 2), 1))
        for curve, y in zip(self.curves, spread.curves, strict=False):
            curve.setData(spread.grid, y / top, antialias=not dragging)
        for place, line in self.marks.items():
            line.setVisible(bool(np.isfinite(spread.marks[place])))
            line.setPos(float(np.nan_to_num(spread.marks[place])))
        set_points(self.chosen, chosen[:100], np.full(len(chosen[:100]), 0.05))


class Histograms(Canvas):
    """`detailed` adds the median and the 95% range, as lines and in words, for each stratum."""

    def __init__(self, name: str, across: int, *, detailed: bool) -> None:
        super().__init__(name)
        self._across, self._detailed = across, detailed
        self.plots: list[_Histogram] = []
        self.captions: list[Legend] = []
        self._shape: object = None
        self._shown: tuple[Sequence[Spread], Sequence[Array], Sequence[str]] = ((), (), ())
        self.ci.setContentsMargins(14, 0, 14, 0)
        self.ci.layout.setHorizontalSpacing(24)

    def retheme(self) -> None:
        super().retheme()
        self._shape = None
        self.draw(*self._shown, dragging=False)

    def _build(self, spreads: Sequence[Spread], legend: Sequence[str]) -> None:
        self.clear()
        rows = math.ceil(len(spreads) / self._across)
        across = math.ceil(len(spreads) / max(rows, 1))
        is_split = bool(legend)
        step = 2 if is_split else 1  # A row of captions follows each row of plots.
        self.setMinimumHeight(rows * ((150 if self._detailed else 80) + self.caption_height(len(legend))))
        self.plots, self.captions = [], []
        for index, each in enumerate(spreads):
            row, column = step * (index // across), index % across
            self.plots.append(
                _Histogram(self.add_axes(row, column, grid=False), each, detailed=self._detailed)
            )
            if is_split:
                self.captions.append(self.add_caption(row + 1, column))
        for index in range(across):
            self.ci.layout.setColumnStretchFactor(index, 1)
        if self._detailed and spreads:
            lines = (
                "Lines: medians. Numbers: median and 95% range" if is_split else "Lines: median and 95% range"
            )
            self.add_legend(["Curve: theory for random effects, else smoothed", lines], step * rows, across)

    def draw(
        self, spreads: Sequence[Spread], chosen: Sequence[Array], legend: Sequence[str], *, dragging: bool
    ) -> None:
        self._shown = spreads, chosen, legend
        shape = [(each.title, len(each.densities)) for each in spreads], len(legend)
        if shape != self._shape:
            self._shape = shape
            self._build(spreads, legend)
        elif dragging and not self.captions and all(map(_Histogram.shows, self.plots, spreads, chosen)):
            return  # Most sliders leave the random effects as they are.
        self.setAntialiasing(not dragging)
        for index, (plot, spread, own) in enumerate(zip(self.plots, spreads, chosen, strict=True)):
            title = spread.title
            if self.captions:
                self.captions[index].set_text(stratum_lines(legend, _summaries(spread)))
            elif self._detailed:
                title += f": {_summaries(spread)[0]}"
            elif len(spreads) < 3:
                title += f", SD {format_number(spread.sd or 0, 3)}"
            set_title(plot.axes, "top", title)
            plot.show(spread, own, dragging=dragging)


def _summaries(spread: Spread) -> list[str]:
    """The median and the 95% range in each stratum."""

    def summary(marks: Array) -> str:
        low, median, high = (format_number(each, 3 if spread.sd is None else 2) for each in marks)
        return f"{median} ({low} to {high})"

    return [summary(marks) if np.isfinite(marks).all() else "no values" for marks in spread.marks]
