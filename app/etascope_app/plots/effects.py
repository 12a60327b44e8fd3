"""A histogram of each random effect, with the curve that it is drawn from."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from etascope.numbers import format_number
from etascope.project.pipeline import Spread
from etascope_app.plots.canvas import Canvas, nice_ceiling, pen, set_title
from etascope_app.theme import theme

_ACROSS = 3
_ROW_HEIGHT = 92
_STANDARD = np.linspace(-4.5, 4.5, 91)


class EffectsPlot(Canvas):
    def __init__(self) -> None:
        super().__init__("Random effect histograms")
        self.spreads: Sequence[Spread] = ()
        self.bars: list[pg.PlotCurveItem] = []
        self._titles: list[str] | None = None
        self.ci.setContentsMargins(12, 0, 12, 0)
        self.ci.layout.setHorizontalSpacing(22)

    def retheme(self) -> None:
        super().retheme()
        self._titles = None
        self.draw(self.spreads, dragging=False)

    def _build(self) -> None:
        self.clear()
        self.axes, self.bars, self.curves, self._reaches = [], [], [], [0.0] * len(self.spreads)
        across = 2 if len(self.spreads) == 4 else _ACROSS
        self.setMinimumHeight(_ROW_HEIGHT * math.ceil(len(self.spreads) / across))
        if not self.spreads:
            self.addLabel(
                "No random effects yet. Add one under Variability.", color=theme().colours.muted
            ).setMinimumWidth(1)
        for index in range(len(self.spreads)):
            axes = self.add_axes(index // across, index % across, grid=False)
            axes.hideAxis("left")
            axes.getAxis("bottom").least_gap = 36
            self.ci.layout.setColumnStretchFactor(index % across, 1)
            self.bars.append(
                pg.PlotCurveItem(pen=pen(theme().series(0, 0.8)), brush=theme().series(0, 0.35), fillLevel=0)
            )
            self.curves.append(pg.PlotCurveItem(pen=pen(theme().colours.text, 1.3), antialias=True))
            self.axes.append(axes)
            axes.addItem(self.bars[-1])
            axes.addItem(self.curves[-1])

    def draw(self, spreads: Sequence[Spread], *, dragging: bool) -> None:
        self.spreads = spreads
        if [spread.title for spread in spreads] != self._titles:
            self._titles = [spread.title for spread in spreads]
            self._build()
        for index, spread in enumerate(spreads):
            axes, sd = self.axes[index], spread.sd
            set_title(
                axes,
                "top",
                f"η {spread.title}, SD {format_number(sd, 3)}" if len(spreads) < 3 else f"η {spread.title}",
            )
            # The axis holds still during a drag, so that the distribution is seen to widen.
            if not dragging or 2.5 * sd > self._reaches[index]:
                self._reaches[index] = nice_ceiling(3.6 * sd) or 1
                axes.setRange(
                    xRange=(-self._reaches[index], self._reaches[index]), yRange=(0, 0.52), padding=0
                )
            self.bars[index].setData(np.repeat(spread.edges, 2), np.pad(np.repeat(spread.density * sd, 2), 1))
            self.curves[index].setData(_STANDARD * sd, np.exp(-(_STANDARD**2) / 2) / math.sqrt(2 * math.pi))
