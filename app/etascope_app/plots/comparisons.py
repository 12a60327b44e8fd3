"""Plots that compare regimens: boxes, shares, attainment against the MIC, and exposure against the dose."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from etascope.analyses.attainment.analysis import TargetPlot
from etascope.analyses.dose_finder.analysis import FinderAnswer
from etascope.analyses.exposure.analysis import ExposureAnswer
from etascope.core.numbers import format_number
from etascope.language.unit_labels import with_unit
from etascope_app.plots.canvas import (
    LEAST_ROW,
    Band,
    Chart,
    dots,
    fit,
    name_ticks,
    pen,
    set_title,
    shade,
    swatch,
)
from etascope_app.theme import theme

_STYLES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine)


def share_colours() -> dict[str, QColor]:
    return {
        "below": theme().series(0),
        "within": theme().series(2),
        "above": theme().series(1),
        "unsolved": QColor(theme().colours.muted),
    }


class BoxPlot(Chart):
    def plot_result(self, result: ExposureAnswer) -> None:
        axes, order, split = self.add_axes(), list(result.regimens), len(result.strata) > 1
        set_title(axes, "left", result.heading)
        name_ticks(axes, "bottom", result.strata if split else [""] * len(order))
        set_title(axes, "bottom", result.split)
        width = 0.8 / len(order) if split else 0.6
        shown = [
            *(value for box in result.boxes for value in box.summary.percentiles),
            *(result.shaded or ()),
        ]
        off_top = 2 * max((abs(each) for each in shown if math.isfinite(each)), default=0) + 2
        for box in (box for box in result.boxes if math.isfinite(box.summary.percentiles[0])):
            place = order.index(box.regimen)
            x = box.stratum + (place - (len(order) - 1) / 2) * width if split else place
            # What lies among the subjects who rank highest without a value runs off the top.
            lowest, low, median, high, highest = np.nan_to_num(box.summary.percentiles, nan=off_top)
            line = pen(theme().series(box.regimen), 1.4)
            axes.addItem(
                pg.BarGraphItem(
                    x=[x],
                    width=0.85 * width,
                    y0=[low],
                    y1=[high],
                    pen=line,
                    brush=theme().series(box.regimen, 0.3),
                )
            )
            ends = (
                [x, x, x, x, x - 0.425 * width, x + 0.425 * width],
                [lowest, low, high, highest, median, median],
            )
            axes.addItem(pg.PlotCurveItem(*ends, connect="pairs", pen=pen(theme().series(box.regimen), 2)))
            if box.chosen is not None and math.isfinite(box.chosen):
                axes.addItem(dots("o", 8, x=[x], y=[box.chosen], brush=theme().colours.error))
        fit(
            axes,
            "y",
            shown,
            from_zero=True,
        )
        if result.shaded:
            shade(axes, *result.shaded)
        set_title(axes, "top", "Median, quartiles, 5th and 95th percentile")
        self.add_legend(
            [swatch(theme().series(index, 0.6), name) for index, name in result.regimens.items()], 1
        )


class AttainmentPlot(Chart):
    """Against the level where a target has one, and otherwise the shares below, within and above."""

    def plot_result(self, result: TargetPlot) -> None:
        self.setMinimumHeight(120 if result.curves else max(120, 85 + LEAST_ROW * len(result.bars)))
        if result.curves:
            self._against_level(result)
        elif result.bars:
            self._shares(result)

    def _shares(self, result: TargetPlot) -> None:
        axes, colours = self.add_axes(), share_colours()
        name_ticks(axes, "left", [name for name, _ in result.bars])
        axes.setXRange(0, 100, padding=0)
        set_title(axes, "bottom", "% of subjects")
        left, entries = np.zeros(len(result.bars)), []
        for part, colour in colours.items():
            widths = np.nan_to_num([getattr(each, part) for _, each in result.bars])
            axes.addItem(
                pg.BarGraphItem(
                    x0=left,
                    width=widths,
                    y=np.arange(len(left)),
                    height=0.7,
                    brush=colour,
                    pen=pg.mkPen(None),
                )
            )
            left = left + widths
            entries += [swatch(colour, "No value" if part == "unsolved" else part.capitalize())] * bool(
                widths.any()
            )
        self.add_legend(entries, 1)

    def _against_level(self, result: TargetPlot) -> None:
        axes, x = self.add_axes(), np.log2(result.levels)
        set_title(axes, "left", "Attainment (%)")
        set_title(axes, "bottom", result.level_title)
        stride = math.ceil(len(x) / 7)
        axes.getAxis("bottom").setTicks(
            [
                [
                    (place, format_number(mic, 3))
                    for place, mic in zip(x[::stride], result.levels[::stride], strict=True)
                ]
            ]
        )
        fit(axes, "x", x)
        axes.setYRange(-2, 102, padding=0)
        shade(axes, result.goal, result.goal)
        one_regimen, entries = len({each.regimen for each in result.curves}) == 1, []
        for each in result.curves:
            colour = theme().series(each.stratum if one_regimen and len(result.curves) > 1 else each.regimen)
            style, percent = _STYLES[0 if one_regimen else each.stratum % len(_STYLES)], each.percent
            axes.addItem(
                pg.PlotCurveItem(x, percent, pen=pen(colour, 2, style), antialias=True, connect="finite")
            )
            axes.addItem(dots("o", 6, x=x, y=percent, brush=colour))
            entries.append(swatch(colour, each.label, ("━━", "╍╍", "┅┅", "━╍")[_STYLES.index(style)]))
        self.add_legend(entries, 1)


class DosePlot(Chart):
    """The first target's measure against the dose, for each schedule."""

    stratum = 0

    def plot_result(self, result: FinderAnswer) -> None:
        if not result.candidates:
            return
        axes, entries, values = self.add_axes(), [], list(result.limits)
        set_title(axes, "left", result.heading)
        set_title(axes, "bottom", with_unit("Dose", result.dose_unit))
        schedules = list(dict.fromkeys(each.schedule_text for each in result.candidates))
        for colour, schedule in enumerate(schedules):
            chosen = [index for index, each in enumerate(result.candidates) if each.schedule_text == schedule]
            doses = np.array([result.candidates[index].dose for index in chosen])
            _, low, median, high, _ = np.array(
                [result.summaries[index][self.stratum].percentiles for index in chosen]
            ).T
            band, known = Band(), np.isfinite(median)
            band.setBrush(theme().series(colour, 0.18))
            band.set_data(doses, low, high)
            line = pg.PlotCurveItem(
                doses, median, pen=pen(theme().series(colour), 2), antialias=True, connect="finite"
            )
            for item in (
                band,
                line,
                dots("o", 6, x=doses[known], y=median[known], brush=theme().series(colour)),
            ):
                axes.addItem(item, ignoreBounds=True)
            values += [*low, *median, *high]
            entries.append(swatch(theme().series(colour), schedule, "━━"))
        fit(axes, "x", [each.dose for each in result.candidates])
        fit(axes, "y", values, from_zero=True)
        shade(axes, *result.limits)
        set_title(axes, "top", "Median and quartiles")
        self.add_legend(entries, 1)
