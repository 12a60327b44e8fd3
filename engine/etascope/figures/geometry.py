"""Where a mark lies in its panel. Every kind becomes a line, an area or points, for either renderer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from etascope.core.arrays import Array
from etascope.figures.drawing import Mark, Panel, Side
from etascope.figures.styles import Anchor

_MOST_EDGE_MARKS = 200
_DOSE_GAP, _DOSE_ROWS = 24, 3  # Doses that are fewer pixels apart, or in more rows, are small.
_CAP = 3  # Pixels to either side of an error bar.
_SMALLEST_TEXT = 0.75  # Of the usual size.
_ANCHORS: dict[Anchor, tuple[int, int]] = {
    "centre": (0, 0),
    "above": (0, 1),
    "below": (0, -1),
    "left": (-1, 0),
    "right": (1, 0),
    "above left": (-1, 1),
}


def scaled(panel: Panel, side: Side, values: Array | tuple[float, ...]) -> Array:
    """The one place where values become plot coordinates. On a log axis, 0 and less lie far below."""
    return np.asarray(np.log10(np.maximum(values, 1e-300)) if panel.is_log(side) else values, dtype=float)


@dataclass(frozen=True)
class Frame:
    """The part of a panel that is in view, in plot coordinates."""

    x: tuple[float, float]
    y: tuple[float, float]
    height: float  # In pixels.
    most_points: int = 2400  # A longer curve is drawn as its outline.
    width: float = 600
    is_downward: bool = False  # Its y axis.

    def is_dense(self, x: Array) -> bool:
        is_long = len(x) > self.most_points
        return bool(is_long and np.count_nonzero((self.x[0] <= x) & (x <= self.x[1])) > self.most_points)


def _cut_off(values: Array, ends: tuple[float, float]) -> Array:
    """Painters are slow, or wrong, with points that lie very far outside."""
    reach = 3 * (ends[1] - ends[0])
    return np.asarray(np.clip(values, ends[0] - reach, ends[1] + reach))


def _outline(x: Array, low: Array, high: Array, frame: Frame) -> tuple[Array, Array, Array, bool]:
    """A long series' points in view. Of several to a pixel, the extremes look the same and paint faster."""
    if len(x) <= frame.most_points or not (np.diff(x) >= 0).all():
        return x, low, high, False
    first, last = np.searchsorted(x, frame.x)
    x, low, high = (each[max(first - 1, 0) : last + 1] for each in (x, low, high))
    if not frame.is_dense(x):
        return x, low, high, False
    bins = np.linspace(0, len(x), frame.most_points // 8, endpoint=False).astype(np.intp)
    edges = np.repeat(np.append(x[bins], x[-1]), 2)[1:-1]
    return edges, np.repeat(np.fmin.reduceat(low, bins), 2), np.repeat(np.fmax.reduceat(high, bins), 2), True


def _broken(*vertices: Array | float) -> Array:
    """Many shapes as one path with NaN between them, which paints far faster than a path for each."""
    return np.column_stack(np.broadcast_arrays(*vertices, np.nan)).ravel()[:-1]


def _rectangles(left: Array, right: Array, low: Array, high: Array) -> tuple[Array, Array]:
    return _broken(left, right, right, left, left), _broken(low, low, high, high, low)


def _capped(start: Array, end: Array, at: Array, cap: Array) -> tuple[Array, Array]:
    """Error bars, as coordinates along them and across them."""
    at = np.where(np.isnan(start + end), np.nan, at)
    return _broken(start, start, start, end, end, end), _broken(
        at - cap, at + cap, at, at, at - cap, at + cap
    )


def _series(mark: Mark, x: Array, y: Array, top: Array, frame: Frame) -> tuple[Array, Array]:
    if mark.style.shape == "points":
        return x, y
    if mark.style.shape == "area":
        x, low, high, _ = _outline(x, y, top, frame)
        known = np.isfinite(low) & np.isfinite(high)
        x, low, high = x[known], low[known], high[known]
        return np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]])
    if y.ndim == 2:
        return np.tile(np.append(x, np.nan), len(y)), np.column_stack([y, np.full(len(y), np.nan)]).ravel()
    x, low, high, is_outline = _outline(x, y, y, frame)
    return x, np.where(np.arange(len(x)) % 2, high, low) if is_outline else low


def marks_in(panel: Panel, frame: Frame) -> Sequence[Mark]:
    """The panel's marks as they are drawn at this size."""
    doses = [each for each in panel.marks if each.kind == "doses" and len(each.x)]
    in_view = [each.x[(frame.x[0] <= each.x) & (each.x <= frame.x[1])] for each in doses]
    gaps = [np.ptp(each) / (len(each) - 1) for each in in_view if len(each) > 3]
    is_close = min(gaps, default=np.inf) * max(frame.width, 1) < _DOSE_GAP * (frame.x[1] - frame.x[0])
    if is_close or len({each.y[0] for each in doses}) > _DOSE_ROWS:
        return [replace(each, kind="small doses") if each.kind == "doses" else each for each in panel.marks]
    return panel.marks


def path(panel: Panel, mark: Mark, frame: Frame) -> tuple[Array, Array]:
    """The points of a mark, or the vertices of its lines or areas, in plot coordinates."""
    style, x = mark.style, scaled(panel, "x", mark.x)
    if style.shape == "text":  # An infinite place is the panel's edge.
        y = scaled(panel, "y", mark.y)
        return np.where(np.isinf(x), x.clip(*frame.x), x), np.where(np.isinf(y), y.clip(*frame.y), y)
    x = _cut_off(x, frame.x) if panel.log_x else x
    y, top = (_cut_off(scaled(panel, "y", each), frame.y) for each in (mark.y, mark.top))
    (left, right), (low, high) = np.array(frame.x)[:, None], np.array(frame.y)[:, None]
    match style.place:
        case "data":
            return _series(mark, x, y, top, frame)
        case "rectangles":
            return _rectangles(x, scaled(panel, "x", mark.right), y, top)
        case "intervals" if len(mark.right):
            end, cap = (
                _cut_off(scaled(panel, "x", mark.right), frame.x),
                _CAP * (high - low) / max(frame.height, 40),
            )
            return _capped(_cut_off(x, frame.x), end, y, cap)
        case "intervals":
            return _capped(y, top, x, _CAP * (right - left) / max(frame.width, 40))[::-1]
        case "levels" if style.shape == "area":
            return _rectangles(left, right, y[:1], y[1:])
        case "levels":
            return _broken(left.repeat(len(y)), right), _broken(y, y)
        case "uprights" if style.shape == "area":
            return _rectangles(x[:1], x[1:], low, high)
        case "uprights":
            return _broken(x, x), _broken(low.repeat(len(x)), high)
        case "top" | "foot":
            shown = np.flatnonzero((left <= x) & (x <= right))
            shown = shown[:: len(shown) // _MOST_EDGE_MARKS + 1]
            inset = mark.y[shown] * (high - low) / max(frame.height, 40)
            return x[shown], high - inset if style.place == "top" else low + inset


@dataclass(frozen=True)
class PlacedText:
    index: int
    right: float  # Pixels from its point to its middle.
    up: float


def placed_texts(
    texts: Sequence[str], x: Array, y: Array, sizes: Array, anchor: Anchor, frame: Frame
) -> tuple[float, list[PlacedText], list[str]]:
    """How far to shrink texts of these widths and heights, where each stands, and which have no room."""
    room = np.array([frame.width, frame.height])
    shares = np.column_stack([(x - frame.x[0]) / np.ptp(frame.x), (y - frame.y[0]) / np.ptp(frame.y)])
    if frame.is_downward:
        shares[:, 1] = 1 - shares[:, 1]
    shown = np.flatnonzero(
        (np.abs(shares - 0.5) < 0.5001).all(axis=1) & np.array(list(map(bool, texts)), bool)
    )
    points, sizes = shares[shown] * room, sizes[shown] + (4, 0)
    gaps = (np.abs(points[:, None] - points) / ((sizes[:, None] + sizes) / 2)).max(axis=2)
    np.fill_diagonal(gaps, np.inf)
    scale = float(np.clip(gaps.min(initial=1), _SMALLEST_TEXT, 1))
    half = scale * sizes / 2
    middles = np.clip(points + np.array(_ANCHORS[anchor]) * (half + 2), half, room - half)
    kept: list[int] = []
    for index in range(len(shown)):
        if (gaps[index, kept] >= scale).all():
            kept.append(index)
    placed = [PlacedText(int(shown[each]), *(middles[each] - points[each]).tolist()) for each in kept]
    return scale, placed, [texts[each] for each in np.delete(shown, kept).tolist()]
