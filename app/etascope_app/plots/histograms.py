"""Histograms with a curve: of random effects, residuals, parameters or covariates."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from etascope.analysis.statistics import Spread
from etascope.arrays import Array
from etascope.numbers import format_number
from etascope_app.plots.canvas import Canvas, dots, nice_ceiling, pen, set_points, set_title, swatch
from etascope_app.theme import theme


class _Histogram:
    def __init__(self, axes: Any, strata: int, *, detailed: bool) -> None:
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
        self.curve = pg.PlotCurveItem(pen=pen(theme().colours.text, 1.3), antialias=True)
        styles = (Qt.PenStyle.DotLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine) if detailed else ()
        self.marks = [pg.InfiniteLine(pen=pen(theme().colours.muted, 1, style)) for style in styles]
        self.chosen = dots("t1", 11, brush=theme().colours.error)
        for item in (*self.bars, self.curve, *self.marks, self.chosen):
            axes.addItem(item, ignoreBounds=True)

    def shows(self, spread: Spread, chosen: Array) -> bool:
        return all(map(np.array_equal, self._shown, (spread.edges, spread.densities, chosen)))

    def show(self, spread: Spread, chosen: Array, *, dragging: bool) -> None:
        self._shown = spread.edges, spread.densities, chosen
        x, y = spread.curve
        top = 1.3 * y.max() if spread.sd else max(1.1 * spread.densities.max(), 1.1 * y.max()) or 1
        if spread.sd is None:
            self.axes.setRange(xRange=(spread.edges[0], spread.edges[-1]), yRange=(0, 1), padding=0)
        elif not dragging or 2.5 * spread.sd > self.reach:
            # The axis holds still during a drag, so that the distribution is seen to widen.
            self.reach = nice_ceiling(3.6 * spread.sd) or 1
            self.axes.setRange(xRange=(-self.reach, self.reach), yRange=(0, 1), padding=0)
        for bars, density in zip(self.bars, spread.densities, strict=True):
            bars.setData(np.repeat(spread.edges, 2), np.pad(np.repeat(density / top, 2), 1))
        self.curve.setData(x, y / top, antialias=not dragging)
        for line, mark in zip(self.marks, spread.marks, strict=False):
            line.setPos(mark)
        set_points(self.chosen, chosen[:100], np.full(len(chosen[:100]), 0.05))


class Histograms(Canvas):
    """`detailed` adds the median and the 95% range, as lines and in the title."""

    def __init__(self, name: str, across: int, *, detailed: bool) -> None:
        super().__init__(name)
        self._across, self._detailed = across, detailed
        self.plots: list[_Histogram] = []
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
        self.setMinimumHeight((140 if self._detailed else 80) * rows)
        self.plots = [
            _Histogram(
                self.add_axes(index // across, index % across, grid=False),
                len(each.densities),
                detailed=self._detailed,
            )
            for index, each in enumerate(spreads)
        ]
        for index in range(across):
            self.ci.layout.setColumnStretchFactor(index, 1)
        if self._detailed and spreads:
            entries = [swatch(theme().series(index, 0.6), name) for index, name in enumerate(legend)]
            self.add_legend(
                [*entries, "Curve: theory for random effects, else smoothed", "Lines: median and 95% range"],
                rows,
                across,
            )

    def draw(
        self, spreads: Sequence[Spread], chosen: Sequence[Array], legend: Sequence[str], *, dragging: bool
    ) -> None:
        self._shown = spreads, chosen, legend
        shape = [(each.title, len(each.densities)) for each in spreads], list(legend)
        if shape != self._shape:
            self._shape = shape
            self._build(spreads, legend)
        elif dragging and all(map(_Histogram.shows, self.plots, spreads, chosen)):
            return  # Most sliders leave the random effects as they are.
        self.setAntialiasing(not dragging)
        for plot, spread, own in zip(self.plots, spreads, chosen, strict=True):
            low, median, high = (format_number(each, 3 if spread.sd is None else 2) for each in spread.marks)
            more = (
                f": {median} ({low} to {high})"
                if self._detailed
                else f", SD {format_number(spread.sd or 0, 3)}" * (len(spreads) < 3)
            )
            set_title(plot.axes, "top", spread.title + more)
            plot.show(spread, own, dragging=dragging)
