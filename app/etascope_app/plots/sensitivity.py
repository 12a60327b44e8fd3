"""The tornado plot of parameters, beside the forest plot of covariates."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg

from etascope.analyses.sensitivity.analysis import Sensitivity
from etascope.metrics.statistics import CONFIDENCE
from etascope_app.plots.canvas import LEAST_ROW, Chart, dots, fit, name_ticks, pen, set_title, swatch
from etascope_app.theme import theme


class SensitivityPlot(Chart):
    def plot_result(self, result: Sensitivity) -> None:
        self.setMinimumHeight(130 + LEAST_ROW * max(len(result.parameters), len(result.covariates)))
        tornado = self._axes(0, "Parameters", [each.label for each in result.parameters], result)
        ratios = np.array([each.ratios for each in result.parameters]).reshape(-1, 2)
        for side in (0, 1):
            ends = np.nan_to_num(ratios[:, side], nan=1)
            bars = pg.BarGraphItem(
                x0=np.minimum(ends, 1),
                x1=np.maximum(ends, 1),
                y=np.arange(len(ends)),
                height=0.7 - 0.2 * side,
                brush=theme().series(side),
                pen=pg.mkPen(None),
            )
            tornado.addItem(bars)
        fit(tornado, "x", [0.95, 1.05, *ratios.ravel()])
        entries = [
            swatch(theme().series(side), f"Parameter {sign}{result.change:g}%")
            for side, sign in enumerate("−+")
        ]
        if result.covariates:
            self._forest(result)
            entries.append(
                "Covariates: 5th and 95th percentile, or category"
                + f", with {CONFIDENCE}% CI" * bool(result.covariates[0].interval)
            )
        self.add_legend(entries, 1, 1 + bool(result.covariates))

    def _axes(self, column: int, title: str, names: list[str], result: Sensitivity) -> Any:
        axes = self.add_axes(0, column)
        set_title(axes, "top", title)
        set_title(axes, "bottom", "Ratio to the typical subject")
        name_ticks(axes, "left", names)
        axes.addItem(pg.InfiniteLine(1, pen=pen(theme().colours.text)))
        self.ci.layout.setColumnStretchFactor(column, 1 + column)
        return axes

    def _forest(self, result: Sensitivity) -> None:
        axes = self._axes(
            1, "Covariates", [f"{each.label}: {each.ratios[0]:.2f}" for each in result.covariates], result
        )
        values = [0.75, 1.3]
        for row, each in enumerate(result.covariates):
            if math.isfinite(each.ratios[0]):
                axes.addItem(
                    pg.PlotCurveItem(
                        list(each.interval or each.ratios * 2), [row, row], pen=pen(theme().series(0), 2)
                    )
                )
                axes.addItem(dots("s", 8, x=[each.ratios[0]], y=[row], brush=theme().series(0)))
                values += [*each.ratios, *(each.interval or ())]
        band = pg.LinearRegionItem(
            (0.8, 1.25), brush=theme().series(2, 0.1), pen=pg.mkPen(None), movable=False
        )
        band.setZValue(-10)
        axes.addItem(band)
        fit(axes, "x", values)
