"""The items that draw one regimen in one stratum, and the legend that explains them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor

from etascope.analyses.profiles.observed import ANYBODY, NOBODY, Observed
from etascope.analyses.profiles.result import Curves, Profiles
from etascope.core.arrays import Array
from etascope.metrics.statistics import CONFIDENCE
from etascope_app.plots.canvas import SEPARATOR, Band, dots, pen, set_points, swatch
from etascope_app.theme import theme

Scale = Callable[[Array], Array]

_MOST_POINTS = 2400
_MOST_MARKS = 200


def band_opacity(picture: Profiles, crowded: bool) -> float:
    return 0.12 if crowded or len(picture.view.bands) > 3 else 0.2


def _set_many(item: Any, times: Array, curves: Iterable[Array], scale: Scale) -> None:
    """Many curves as one, with breaks: far faster than an item for each."""
    broken = [np.append(scale(each), np.nan) for each in curves]
    set_points(item, np.tile(np.append(times, times[-1]), len(broken)), np.concatenate([[], *broken]))


class _Outline:
    """The points in view. Of several to a pixel, the extremes look the same and paint faster."""

    def __init__(self, times: Array, start: float, end: float) -> None:
        first, last = np.searchsorted(times, (start, end))
        self._shown = slice(max(first - 1, 0), last + 1) if len(times) > _MOST_POINTS else slice(None)
        self._times = times[self._shown]
        self.is_dense = len(self._times) > _MOST_POINTS
        self._bins = np.linspace(0, len(self._times), _MOST_POINTS // 8, endpoint=False).astype(np.intp)

    def band(self, low: Array, high: Array) -> tuple[Array, Array, Array]:
        low, high = low[self._shown], high[self._shown]
        if not self.is_dense:
            return self._times, low, high
        edges = np.repeat(np.append(self._times[self._bins], self._times[-1]), 2)[1:-1]
        low, high = np.fmin.reduceat(low, self._bins), np.fmax.reduceat(high, self._bins)
        return edges, np.repeat(low, 2), np.repeat(high, 2)

    def line(self, values: Array) -> tuple[Array, Array]:
        times, low, high = self.band(values, values)
        return times, np.where(np.arange(len(times)) % 2, high, low) if self.is_dense else low


class DataPoints:
    """The study's observations in one panel."""

    def __init__(self, axes: Any) -> None:
        self.axes = axes
        self.measured, self.below = (
            dots("o", 4.5, brush=_ink(0.6)),
            dots("t", 7, pen=pen(_ink(0.7)), brush=None),
        )
        self._shown: object = None
        for item in (self.measured, self.below):
            axes.addItem(item, ignoreBounds=True)

    def show(self, observed: Observed | None, drawn: list[Curves], scale: Scale) -> None:
        """Those of the panel's strata and regimens, in their regimen's colour where there are several."""
        points = np.empty((4, 0))
        if observed:
            owners = observed.owners(each.arm.index for each in drawn)
            points = np.stack([observed.times, scale(observed.values), observed.is_below, owners])
            points = points[
                :, np.isin(observed.stratum, [-1, *(each.stratum for each in drawn)]) & (owners != NOBODY)
            ]
        if points.tobytes() != self._shown:  # They stay put during a drag, and are slow to set.
            self._shown = points.tobytes()
            colours = {
                owner: _ink(0.6) if owner == ANYBODY else theme().series(int(owner), 0.85)
                for owner in np.unique(points[3]).tolist()
            }
            for item, is_below, style, make in (
                (self.measured, 0, "brush", pg.mkBrush),
                (self.below, 1, "pen", pen),
            ):
                x, y, _, owners = points[:, points[2] == is_below]
                made = {owner: make(colour) for owner, colour in colours.items()}
                set_points(item, x, y, **{style: [made[owner] for owner in owners.tolist()]})


class Traces:
    """They stay, and get new data."""

    def __init__(self, axes: Any, colour: int, picture: Profiles, *, crowded: bool) -> None:
        colours, series = theme().colours, theme().series
        self.axes, self.colour = axes, colour
        self.bands = {width: Band() for width in sorted(picture.view.bands, reverse=True)}
        for band in self.bands.values():
            band.setBrush(series(colour, band_opacity(picture, crowded)))
        self.confidence = [Band() for _ in range(3)]
        for band in self.confidence:
            band.setBrush(QBrush(series(colour, 0.8), Qt.BrushStyle.BDiagPattern))
            band.setPen(pen(series(colour, 0.7), 1, Qt.PenStyle.DotLine))
        self.typical = Band()
        self.typical.setBrush(_ink(0.3))
        self.draw_lines = pg.PlotCurveItem(pen=pen(_ink(0.25)), connect="finite")
        self.individuals = pg.PlotCurveItem(pen=pen(series(colour, 0.5)), connect="finite")
        self.median = pg.PlotCurveItem(pen=pen(series(colour), 2), connect="finite", antialias=True)
        self.chosen = pg.PlotCurveItem(pen=pen(colours.error, 1.6), connect="finite", antialias=True)
        self.joins = pg.PlotCurveItem(pen=pen(colours.error), connect="pairs")
        self.observed = dots("o", 7, brush=series(colour), pen=pen(colours.error, 1.5))
        self.doses = dots("t", 10, brush=series(colour))
        self.data = [
            *self.bands.values(),
            *self.confidence,
            self.typical,
            self.draw_lines,
            self.individuals,
            self.median,
        ]
        for item in (*self.data, self.chosen, self.joins, self.observed, self.doses):
            axes.addItem(item, ignoreBounds=True)

    def show(
        self, curves: Curves, picture: Profiles, scale: Scale, mark_height: float, *, smooth: bool
    ) -> None:
        times, (start, end) = curves.times, self.axes.viewRange()[0]
        outline = _Outline(times, start, end)
        set_points(
            self.median, *outline.line(scale(curves.median)), antialias=smooth and not outline.is_dense
        )
        edges = [
            *(curves.bands[width] for width in self.bands),
            *(*curves.confidence, None, None, None)[:3],
            curves.typical,
        ]
        for band, pair in zip((*self.bands.values(), *self.confidence, self.typical), edges, strict=True):
            band.setVisible(pair is not None)
            if pair:
                band.set_data(*outline.band(*map(scale, pair)))
        _set_many(self.individuals, times, curves.individuals.values(), scale)
        _set_many(self.draw_lines, times, curves.draw_lines, scale)
        _set_many(self.chosen, times, [] if curves.chosen is None else [curves.chosen], scale)
        sampled, predicted, observed = np.empty((3, 0))
        if picture.person and curves.chosen is not None:
            sampled, predicted, observed = (
                each[:300] for each in picture.person.observations[curves.arm.index]
            )
        known = np.isfinite(observed)
        set_points(self.observed, sampled[known], scale(observed[known]))
        set_points(
            self.joins,
            np.repeat(sampled[known], 2),
            scale(np.stack([predicted[known], observed[known]]).T.ravel()),
        )
        marks = curves.dose_times[(start <= curves.dose_times) & (curves.dose_times <= end)]
        marks = marks[:: len(marks) // _MOST_MARKS + 1]
        set_points(self.doses, marks, np.full(len(marks), mark_height))


def _ink(alpha: float) -> QColor:
    colour = QColor(theme().colours.text)
    colour.setAlphaF(alpha)
    return colour


def legend(picture: Profiles, names: dict[int, str], crowded: bool) -> str:
    """`names` says what each colour stands for."""
    view, first = picture.view, picture.curves[0]
    base = theme().series(next(iter(names))) if len(names) == 1 else _ink(1)
    entries = [swatch(base, "Median", "━━")]
    for layers, width in enumerate(sorted(view.bands, reverse=True), start=1):
        colour = QColor(base)
        colour.setAlphaF(1 - (1 - band_opacity(picture, crowded)) ** layers)
        entries.append(swatch(colour, f"{width}% of {'measurements' if view.residual else 'subjects'}"))
    if picture.observed and len(picture.observed.times):
        entries += [swatch(_ink(0.7), "Observed", "●")]
        entries += [swatch(_ink(0.7), "Below the limit", "▽")] * bool(picture.observed.is_below.any())
    entries += [swatch(_ink(0.3), f"{CONFIDENCE}% CI of the typical curve")] * bool(first.typical)
    entries += [swatch(base, f"{CONFIDENCE}% CI of percentiles", "▨")] * bool(picture.draws[1])
    entries += [swatch(_ink(0.5), "Draws", "──")] * bool(first.draw_lines)
    entries += [swatch(QColor(theme().colours.error), f"Subject {view.subject}", "─●─")] * bool(
        picture.person
    )
    entries += [swatch(QColor(theme().colours.target), "Target", "╍╍")] * bool(picture.shaded) + [
        "┈┈&nbsp;LLOQ"
    ] * (picture.limit is not None)
    entries += [swatch(base, "Dose", "▼"), "○&nbsp;Sample"] if len(entries) < 6 else []
    if picture.is_preview:
        entries.append(f"<b>Preview: {picture.subjects:,} of {picture.all_subjects:,} subjects</b>")
    elif picture.draws[0] < picture.draws[1]:
        entries.append(f"<b>{picture.draws[0]:,} of {picture.draws[1]:,} draws</b>")
    named = (
        [swatch(theme().series(colour), name, "━━") for colour, name in names.items()]
        if len(names) > 1
        else []
    )
    return "<br>".join(SEPARATOR.join(line) for line in (named, entries) if line)
