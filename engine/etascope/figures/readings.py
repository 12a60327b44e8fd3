"""What a panel shows at the place of the pointer, in words."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from etascope.core.arrays import Array
from etascope.core.numbers import format_result
from etascope.figures.drawing import Drawing, Mark, Panel, Side
from etascope.figures.geometry import Frame, scaled

NEAR = 7  # Pixels within which the pointer finds a curve or a point.
_MOST = 8
_BOX = ("5th percentile", "Lower quartile", "Median", "Upper quartile", "95th percentile")


@dataclass(frozen=True)
class Reading:
    colour: int
    text: str  # Plain, and perhaps of several lines.


def readings(drawing: Drawing, panel: Panel, frame: Frame, x: float, y: float) -> list[Reading]:
    """At a point in plot coordinates: the nearest point, or else the bars and curves that are there."""
    pointer = _Pointer(panel, frame, x, y, _series_in(drawing, panel))
    marks = [each for each in reversed(panel.marks) if len(each.x) or len(each.y)]
    if points := [found for each in marks for found in pointer.points(each)]:
        return [min(points, key=lambda found: found[0])[1]]
    for read in (pointer.rectangles, pointer.lines, pointer.bands):
        if found := [reading for each in marks for reading in read(each)]:
            return list(dict.fromkeys(found))[:_MOST]
    return []


def _series_in(drawing: Drawing, panel: Panel) -> dict[int, str]:
    """Names for the marks that have none, where the legend leaves no doubt what their colour stands for."""
    keys = [each for line in drawing.legend_lines for each in line if each.colour >= 0]
    elsewhere = set(drawing.named) - {each.name for each in panel.marks}
    colours = [each.colour for each in keys]
    if len(set(colours)) < 2:
        return {}
    return {
        each.colour: each.name
        for each in keys
        if colours.count(each.colour) == 1 and each.name not in elsewhere
    }


def _number(value: float) -> str:
    return format_result(float(value)) if math.isfinite(value) else "no value"


@dataclass(frozen=True)
class _Pointer:
    panel: Panel
    frame: Frame
    x: float
    y: float
    series: Mapping[int, str]

    def _away(self, side: Side, values: Array) -> Array:
        """In pixels, with a sign."""
        (low, high), at, length = (
            (self.frame.x, self.x, self.frame.width)
            if side == "x"
            else (self.frame.y, self.y, self.frame.height)
        )
        return np.asarray((scaled(self.panel, side, values) - at) * length / (high - low))

    def _outside(self, side: Side, first: Array, second: Array) -> Array:
        """Pixels from each range, or 0 inside it."""
        first, second = self._away(side, first), self._away(side, second)
        return np.asarray(np.maximum(np.maximum(np.minimum(first, second), -np.maximum(first, second)), 0))

    def _value(self, side: Side, *values: float) -> str:
        panel = self.panel
        title, names = (panel.x_title, panel.x_names) if side == "x" else (panel.y_title, panel.y_names)
        if side == "y" and not panel.y_numbers:
            return ""
        if names:
            place = sum(values) / len(values)
            text = names[min(max(round(place), 0), len(names) - 1)] if math.isfinite(place) else ""
        else:
            text = " to ".join(map(_number, values))
        return f"{title}: {text}" if title and text else text

    def _said(self, mark: Mark, index: int, *lines: str) -> Reading:
        colour = int(mark.colours[index]) if len(mark.colours) else mark.colour
        if mark.tips:
            return Reading(colour, mark.tips[index])
        subject = f"Subject {mark.subjects[index]}" if len(mark.subjects) and mark.subjects[index] else ""
        parts = (mark.name or self.series.get(colour, ""), subject, *lines)
        return Reading(colour, "\n".join(filter(None, parts)))

    def points(self, mark: Mark) -> Iterator[tuple[float, Reading]]:
        if mark.style.place == "intervals":
            ends = (mark.right, mark.y) if len(mark.right) else (mark.x, mark.top)
            distances = np.hypot(self._outside("x", mark.x, ends[0]), self._outside("y", mark.y, ends[1]))
            for index in _nearest(distances):
                x, y = (
                    (float(a[index]), float(b[index])) for a, b in zip((mark.x, mark.y), ends, strict=True)
                )
                lines = self._value("x", *dict.fromkeys(x)), self._value("y", *dict.fromkeys(y))
                # A point on its own interval wins.
                yield NEAR + distances[index], self._said(mark, index, *lines)
        elif mark.style.place == "data" and (mark.style.shape == "points" or (mark.texts and mark.tips)):
            distances = np.hypot(self._away("x", mark.x), self._away("y", mark.y))
            for index in _nearest(distances):
                lines = self._value("x", mark.x[index]), self._value("y", mark.y[index])
                # Of points in one place, that with a tip says most.
                yield distances[index] - bool(mark.tips), self._said(mark, index, *lines)

    def rectangles(self, mark: Mark) -> Iterator[Reading]:
        if mark.style.place != "rectangles" or mark.kind == "outline":
            return
        low, high = (mark.summary[:1], mark.summary[-1:]) if len(mark.summary) else (mark.y, mark.top)
        inside = (self._outside("x", mark.x, mark.right) == 0) & (self._outside("y", low, high) == 0)
        for index in np.flatnonzero(inside).tolist():
            left, right = mark.x[index], mark.right[index]
            if len(mark.summary):
                named = [f"{name}: {_number(each)}" for name, each in zip(_BOX, mark.summary, strict=True)]
                lines = [self._value("x", (left + right) / 2), self.panel.y_title, *named[::-1]]
            else:
                lines = [
                    self._value("y", *([low[index]] if low[index] else []), high[index]),
                    self._value("x", *([left] if left else []), right),
                ]
            yield self._said(mark, index, *lines)

    def lines(self, mark: Mark) -> Iterator[Reading]:
        if mark.style.shape != "line" or mark.kind == "whiskers":
            return
        if mark.style.place in ("levels", "uprights"):
            side: Side = "y" if mark.style.place == "levels" else "x"
            values = getattr(mark, side)
            for index in _nearest(np.abs(self._away(side, values))):
                yield self._said(mark, index, self._value(side, values[index]))
        elif mark.style.place == "data" and len(mark.x) > 1:
            curves = np.atleast_2d(mark.y)
            x, y = self._away("x", mark.x), self._away("y", curves)
            with np.errstate(all="ignore"):
                across, up = np.diff(x), np.diff(y)
                along = np.clip(-(x[:-1] * across + y[:, :-1] * up) / (across**2 + up**2), 0, 1)
                distances = np.hypot(x[:-1] + along * across, y[:, :-1] + along * up)
            for nearest in _nearest(distances.ravel()):
                curve, start = divmod(nearest, len(across))
                # The values are those of a computed point, never of the stroke between two.
                vertex = start + round(along[curve, start])
                lines = self._value("x", mark.x[vertex]), self._value("y", curves[curve, vertex])
                yield self._said(mark, curve if mark.y.ndim == 2 else vertex, *lines)

    def bands(self, mark: Mark) -> Iterator[Reading]:
        if mark.style.shape != "area" or mark.style.place != "data" or len(mark.x) < 2:
            return
        x = self._away("x", mark.x)
        if not x.min() <= 0 <= x.max():
            return
        if len(x) % 2 == 0 and np.array_equal(mark.top[::2], mark.top[1::2]) and not mark.y.any():
            areas = (mark.x[1::2] - mark.x[::2]) * mark.top[::2]  # Steps that stand on 0 are a histogram.
            index = int(np.searchsorted(x[1::2], 0))
            if areas[index] > 0:
                share = f"{100 * areas[index] / areas.sum():.3g}% of those drawn"
                yield self._said(mark, index, self._value("x", *mark.x[2 * index : 2 * index + 2]), share)
            return
        index = int(np.abs(x).argmin())
        low, high = (np.interp(0, x, self._away("y", each)) for each in (mark.y, mark.top))
        if low <= 0 <= high:
            lines = self._value("x", mark.x[index]), self._value("y", mark.y[index], mark.top[index])
            yield self._said(mark, index, *lines)


def _nearest(distances: Array) -> list[int]:
    """The index of the least distance, if that is near."""
    near = np.flatnonzero(distances < NEAR)
    return [int(near[distances[near].argmin()])] if len(near) else []
