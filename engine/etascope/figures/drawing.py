"""A figure as plain values. The window draws it on the screen, and `printing` draws it for paper."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from etascope.core.arrays import Array
from etascope.figures.styles import INK, STYLES, TARGET, Kind, Style

Side = Literal["x", "y"]

_NOTHING = np.empty(0)  # One array for all marks, because a worker takes time to send each.
_LARGEST = 1e300  # An axis ignores values beyond it, whose differences would overflow.


@dataclass(frozen=True, eq=False)
class Mark:
    """A line, a band, some points or some bars. `STYLES` says which arrays each kind reads.

    NaN breaks a line. An infinite value runs off the panel.
    """

    kind: Kind
    x: Array
    y: Array  # A line may have a row for each of many curves.
    colour: int = 0  # A series' number, or one of the named colours of `styles`.
    name: str = ""  # For the legend.
    top: Array = field(default_factory=lambda: _NOTHING)
    _: KW_ONLY
    right: Array = field(default_factory=lambda: _NOTHING)
    opacity: float | None = None  # In place of its kind's.
    colours: Array = field(default_factory=lambda: _NOTHING)  # Each point's, in place of `colour`.
    subjects: Array = field(
        default_factory=lambda: _NOTHING
    )  # Whom a click on each point or curve selects; or 0.

    @cached_property
    def style(self) -> Style:
        style, count = STYLES[self.kind], len(self.x)
        if self.opacity is not None:
            return replace(style, opacity=self.opacity)
        if self.kind == "points" and count:  # The more there are, the fainter.
            if count < 3:
                return replace(style, size=7, opacity=1)
            return replace(style, opacity=0.65 if count < 500 else 0.35 if count < 2000 else 0.18)
        return replace(style, opacity=0.7) if self.colour == INK and style.opacity == 1 else style


def key(kind: Kind, colour: int, name: str, opacity: float | None = None) -> Mark:
    """An entry of a legend."""
    return Mark(kind, _NOTHING, _NOTHING, colour, name, opacity=opacity)


def levels(*values: float, name: str = "") -> Mark:
    return Mark("level", _NOTHING, np.array(values), INK, name)


def uprights(*values: float, colour: int = INK, name: str = "") -> Mark:
    return Mark("upright", np.array(values), _NOTHING, colour, name)


def histogram(values: Array, name: str = "") -> Mark:
    density, edges = np.histogram(values, int(np.clip(np.sqrt(len(values)), 5, 50)), density=True)
    return Mark("band", np.repeat(edges, 2)[1:-1], np.zeros(2 * len(density)), 0, name, np.repeat(density, 2))


def bars(starts: Array, ends: Array, colour: int, name: str, thickness: float = 0.7) -> Mark:
    """One horizontal bar for each of a panel's `y_names`."""
    rows = np.arange(len(starts))
    return Mark("bars", starts, rows - thickness / 2, colour, name, rows + thickness / 2, right=ends)


def box(x: float, width: float, percentiles: Sequence[float] | Array, colour: int) -> list[Mark]:
    """From five percentiles: the ends of the whiskers, the quartiles and the median, in rising order."""
    lowest, low, median, high, highest = percentiles
    left, right, gap = x - width / 2, x + width / 2, np.nan
    lines = [x, x, gap, x, x, gap, left, right], [lowest, low, gap, high, highest, gap, median, median]
    return [
        Mark("box", np.array([left]), np.array([low]), colour, top=np.array([high]), right=np.array([right])),
        Mark("line", np.array(lines[0]), np.array(lines[1]), colour),
    ]


def target(low: float, high: float) -> list[Mark]:
    """A dashed line at each limit, and shading between two of them."""
    lines = Mark("limit", _NOTHING, np.array([each for each in {low, high} if math.isfinite(each)]), TARGET)
    if low < high and math.isfinite(high - low):
        return [Mark("level range", _NOTHING, np.array([low, high]), TARGET), lines]
    return [lines]


def nice_ceiling(value: float) -> float:
    """The next round number at or above a positive value; otherwise 0."""
    if not 0 < value < math.inf:
        return 0.0
    power = 10.0 ** math.floor(math.log10(value))
    return next(
        step * power for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12) if step * power >= value
    )


@dataclass(frozen=True)
class Limits:
    """The values at the ends of an axis."""

    low: float
    high: float
    # During a drag the axis holds still for as long as these values are on it. With None, it follows.
    needed: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Panel:
    marks: Sequence[Mark]  # Later ones lie on top.
    x_title: str = ""
    y_title: str = ""
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    x_names: Sequence[str] = ()  # Categories at 0, 1, 2 and so on.
    x_numbers: bool = True
    y_numbers: bool = True
    _: KW_ONLY
    y_names: Sequence[str] = ()  # Categories at 0, 1, 2 and so on, from the top down.
    x_limits: Limits | None = None  # Without limits, an axis fits the marks.
    y_limits: Limits | None = None
    from_zero: bool = False  # A fitted y axis starts at 0, unless a value is negative.
    x_ticks: Sequence[float] = ()  # Where the numbers stand, if not at the usual places.
    x_steps: tuple[float, ...] = ()  # Steps to prefer between the numbers, such as 6, 12 and 24 hours.
    shares_y: bool = False  # It has the y axis of the panel to its left, and shows no numbers on it.
    findings: Sequence[Mark] = ()  # Keys, each on a line under the panel.
    width: int = 1  # Relative to the other columns.

    def is_log(self, side: Side) -> bool:
        return self.log_x if side == "x" else self.log_y

    def span(self, side: Side) -> tuple[float, float]:
        """The range of the marks. On a log axis it ends near the lowest point, within six decades."""
        is_log = self.is_log(side)
        parts = (
            part.ravel()
            for mark in self.marks
            if side == "x" or mark.style.place not in ("top", "foot")
            for part in ((mark.x, mark.right) if side == "x" else (mark.y, mark.top))
        )
        values = np.concatenate([[], *parts])
        values = values[(np.abs(values) < _LARGEST) & ((values > 0) | (not is_log))]
        if not len(values):
            return 1, 10
        if is_log:
            points = np.concatenate(
                [[], *(getattr(each, side) for each in self.marks if each.kind in ("points", "censored"))]
            )
            lowest = points[points > 0].min() / 2 if (points > 0).any() else 0
            return float(max(values.min(), lowest, values.max() / 1e6)), float(values.max())
        return float(values.min()), float(values.max())

    def limits(self, side: Side) -> Limits:
        if stated := self.x_limits if side == "x" else self.y_limits:
            return stated
        if names := self.x_names if side == "x" else self.y_names:
            return Limits(-0.6, len(names) - 0.4)
        low, high = self.span(side)
        if self.is_log(side):
            factor = (high / low) ** 0.05 if high > low else 2
            return Limits(low / factor, high * factor)
        margin = 0.05 * (high - low) or 0.05 * abs(high) or 1
        from_zero = side == "y" and low >= 0 and (self.from_zero or (low == 0 and not self.y_numbers))
        return Limits(0 if from_zero else low - margin, high + margin)


@dataclass(frozen=True, eq=False)
class Drawing:
    panels: Sequence[Panel | None]  # Row by row. None leaves a gap.
    across: int
    ends_in_strip: bool = False  # The last row is half as tall as the first.
    _: KW_ONLY
    title: str = ""  # What tells it from the other figures of its answer.
    caption: str = ""  # How to read it. It is printed under the figure.
    legend: Sequence[Sequence[Mark]] | None = None  # Lines of keys. By default, the marks that have a name.
    status: str = ""  # Says that it is not finished.
    row_height: int = 100  # The fewest pixels in which a row of panels can be read.

    @classmethod
    def of(cls, panels: Sequence[Panel], most: int, **details: Any) -> "Drawing":
        """In rows of equal length, with at most so many panels in each."""
        rows = math.ceil(len(panels) / most)
        return cls(panels, math.ceil(len(panels) / rows), **details)

    @property
    def rows(self) -> int:
        return math.ceil(len(self.panels) / self.across)

    @property
    def is_matrix(self) -> bool:
        return None in self.panels

    @property
    def named(self) -> dict[str, Mark]:
        return {mark.name: mark for panel in self.panels if panel for mark in panel.marks if mark.name}

    @property
    def legend_lines(self) -> list[Sequence[Mark]]:
        named = [key(each.kind, each.colour, name, each.opacity) for name, each in self.named.items()]
        return [line for line in ([named] if self.legend is None else self.legend) if line]
