"""Scatter plots. A click on a point selects its subject."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from etascope.analyses.variability.analysis import Scatter
from etascope_app.plots.canvas import Chart, dots, fit, name_ticks, pen, set_title, stratum_lines, swatch
from etascope_app.theme import theme

_ACROSS = 3


@dataclass(frozen=True)
class Scatters:
    plots: Sequence[Scatter]
    legend: dict[int, str]
    chosen: int


class ScatterPlots(Chart):
    picked = Signal(int)

    def plot_result(self, result: Scatters) -> None:
        rows = math.ceil(len(result.plots) / _ACROSS)
        across = math.ceil(len(result.plots) / max(rows, 1))
        # The medians of categories take two lines.
        lines = max(
            (len(plot.by_stratum) * (2 if plot.categories else 1) for plot in result.plots), default=0
        )
        step = 2 if lines else 1  # A row of captions follows each row of plots.
        self.setMinimumHeight(rows * self.caption_height(lines) + (190 * rows if rows > 1 else 120))
        self.points: list[Any] = []
        for index, plot in enumerate(result.plots):
            row, column = step * (index // across), index % across
            self._add(self.add_axes(row, column), plot, result.chosen)
            self.ci.layout.setColumnStretchFactor(column, 1)
            if plot.by_stratum:
                strata = list(result.legend.values())
                self.add_caption(row + 1, column).set_text(stratum_lines(strata, plot.by_stratum))
        if len(result.legend) > 1 and result.plots and not lines:
            self.add_legend(
                [swatch(theme().series(index), name, "●") for index, name in result.legend.items()],
                rows,
                across,
            )

    def _add(self, axes: Any, plot: Scatter, chosen: int) -> None:
        set_title(axes, "bottom", plot.x_title)
        set_title(axes, "left", plot.y_title)
        if plot.remark:
            set_title(axes, "top", plot.remark)
        known = np.isfinite(plot.x) & np.isfinite(plot.y)
        # Shuffled, the same way each time, so that no colour lies on top of the others.
        order = np.random.default_rng(0).permutation(np.flatnonzero(known))
        brushes = {
            colour: pg.mkBrush(theme().series(colour, 0.5)) for colour in np.unique(plot.colours).tolist()
        }
        points = pg.ScatterPlotItem(size=5, pen=None)
        if len(order):
            points.setData(
                plot.x[order],
                plot.y[order],
                data=plot.subjects[order],
                brush=[brushes[colour] for colour in plot.colours[order].tolist()],
            )
        points.sigClicked.connect(self._pick)
        axes.addItem(points)
        self.points.append(points)
        own = known & (plot.subjects == chosen) & (chosen > 0)
        axes.addItem(
            dots(
                "o",
                11,
                x=plot.x[own],
                y=plot.y[own],
                brush=theme().colours.error,
                pen=pen(theme().colours.surface, 2),
            )
        )
        fit(axes, "y", plot.y)
        if plot.categories:
            name_ticks(axes, "bottom", plot.categories)
        else:
            fit(axes, "x", plot.x)

    def _pick(self, item: Any, points: Sequence[Any]) -> None:
        if len(points) and points[0].data():
            self.picked.emit(int(points[0].data()))
