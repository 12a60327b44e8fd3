"""One panel on paper: its axes and its marks, in matplotlib's terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, MultipleLocator, NullLocator
from matplotlib.transforms import offset_copy

from etascope.core.arrays import Array
from etascope.core.numbers import format_number
from etascope.figures.drawing import Mark, Panel, Side
from etascope.figures.geometry import Frame, marks_in, path, placed_texts, scaled
from etascope.figures.styles import INK, MUTED, PAPER, SELECTED, SERIES, TARGET, series_colour
from etascope.figures.wrapping import lines_of, names_across, stride_for, wrapped

NAMED = {INK: "#1c2430", MUTED: "#5b6675", TARGET: "#8a6d00", SELECTED: "#b3261e", PAPER: "#ffffff"}
DPI = 96  # Sizes are in pixels of a screen.
_POINTS = 72 / DPI  # To a pixel.
_DOSES_SHARE = 0.09  # Of a panel's height. Rows of dose marks that would take more are small.
_SCREEN_TICK_GAP = 64  # Pixels.
_MARKERS = {"circle": "o", "square": "s", "down": "v", "up": "^", "diamond": "D"}

Room = tuple[float, float]  # The width and the height inside the axes.


def _colour(index: int, opacity: float = 1) -> tuple[float, float, float, float]:
    return to_rgba(NAMED[index] if index < 0 else series_colour(SERIES, index), opacity)


def _font_size() -> float:
    return float(matplotlib.rcParams["font.size"])


def em() -> float:
    """The size of the type, in pixels."""
    return _font_size() / _POINTS


def _size(mark: Mark) -> float:
    """In points. Lines and points grow with the type."""
    return mark.style.size * _font_size() / 12


def text_width(text: str) -> float:
    return float(text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0]) / _POINTS


def fitted(text: str, width: float) -> str:
    """With line breaks, so that it fits so many pixels."""
    text = " ".join(text.split())
    return text if text_width(text) <= width else wrapped(text, width, text_width)


def add_legend(owner: Any, keys: Sequence[Mark], width: float, **placing: Any) -> None:
    """Each name wraps at `width`."""
    handles = [
        Patch(**_area_look(each)) if each.style.shape == "area" else _line(each, np.empty(0), np.empty(0))
        for each in keys
    ]
    owner.legend(handles, [fitted(each.name, width) for each in keys], **placing)


def _area_look(mark: Mark) -> dict[str, Any]:
    style = mark.style
    return {
        "facecolor": "none" if style.is_hatched else _colour(mark.colour, style.opacity),
        "edgecolor": _colour(mark.colour, 0.8) if style.has_outline else "none",
        "hatch": "////" if style.is_hatched else None,
        "linewidth": _size(mark),
        "linestyle": style.dash,
    }


def _line(mark: Mark, x: Array, y: Array) -> Line2D:
    style = mark.style
    colour, size = _colour(mark.colour, style.opacity), _size(mark)
    if style.shape == "line":
        return Line2D(x, y, color=colour, linewidth=size, linestyle=style.dash, solid_capstyle="butt")
    ring = "none" if style.ring is None else _colour(style.ring)
    return Line2D(
        x,
        y,
        linestyle="none",
        marker=_MARKERS[style.symbol],
        markersize=size,
        markerfacecolor="none" if style.is_hollow else colour,
        markeredgecolor=colour if style.is_hollow else ring,
    )


def _values(panel: Panel, x: Array, y: Array) -> tuple[Array, Array]:
    """From plot coordinates. matplotlib takes the logarithms itself."""
    return 10 ** x.clip(-300, 300) if panel.log_x else x, 10 ** y.clip(-300, 300) if panel.log_y else y


def _draw_texts(axes: Any, panel: Panel, mark: Mark, frame: Frame, order: int) -> None:
    lines, points = [each.split("\n") for each in mark.texts], path(panel, mark, frame)
    sizes = np.array([(max(map(text_width, each)), 1.2 * em() * len(each)) for each in lines])
    scale, placed, _ = placed_texts(mark.texts, *points, sizes.reshape(-1, 2), mark.anchor, frame)
    x, y = _values(panel, *points)
    for each in placed:
        axes.annotate(
            mark.texts[each.index],
            (x[each.index], y[each.index]),
            (each.right * _POINTS, each.up * _POINTS),
            textcoords="offset points",
            ha="center",
            va="center",
            color=_colour(mark.colour),
            fontsize=scale * _font_size(),
            zorder=order,
            annotation_clip=False,
        )


def _printed_marks(panel: Panel, frame: Frame) -> Iterator[Mark]:
    """Marks along an edge grow with the type, so their rows move apart to keep clear of each other."""
    growth = em() / 12
    marks = marks_in(panel, replace(frame, width=frame.width / growth))
    rows = sorted({each.y[0] for each in marks if each.style.place == "top" and len(each.y)})
    for mark in marks:
        if (
            mark.kind == "doses"
            and len(rows) * (_size(mark) / _POINTS + growth) > _DOSES_SHARE * frame.height
        ):
            mark = replace(mark, kind="small doses")
        if mark.style.place in ("top", "foot") and len(mark.y):
            row = rows.index(mark.y[0]) if mark.style.place == "top" else 0
            mark = replace(mark, y=np.full(len(mark.y), (row + 0.5) * (_size(mark) / _POINTS + growth)))
        yield mark


def draw_marks(axes: Any, panel: Panel, room: Room) -> None:
    def ends(side: Side) -> tuple[float, float]:
        limits = panel.limits(side)
        low, high = scaled(panel, side, (limits.low, limits.high))
        return low, high

    frame = Frame(ends("x"), ends("y"), room[1], 16_000, room[0], bool(panel.y_names))
    for order, mark in enumerate(_printed_marks(panel, frame), start=2):
        style, (x, y) = mark.style, _values(panel, *path(panel, mark, frame))
        if not len(x):
            continue
        if style.shape == "text":
            _draw_texts(axes, panel, mark, frame, order)
            continue
        if style.shape == "area":
            artist = axes.add_artist(PathPatch(Path(np.column_stack([x, y])), **_area_look(mark)))
        elif len(mark.colours):
            colours = [_colour(each, style.opacity) for each in mark.colours.tolist()]
            artist = axes.scatter(x, y, _size(mark) ** 2, colours, linewidths=0)
        else:
            artist = axes.add_artist(_line(mark, x, y))
        artist.set(zorder=order, in_layout=False, clip_on=style.place not in ("top", "foot"))


def _plain_numbers(span: float) -> FuncFormatter:
    """A tick at 0 may be computed as 1e-17, which is nothing beside the axis' span."""
    return FuncFormatter(lambda value, _: format_number(value if abs(value) > 1e-9 * span else 0, 12))


def draw_axes(axes: Any, panel: Panel, room: Room, *, whole_width: float, has_grid: bool) -> None:
    """With their titles. It may be called again, once the room is known better."""
    x, y = panel.limits("x"), panel.limits("y")
    for axis, limits, is_log, set_scale in (
        (axes.xaxis, x, panel.log_x, axes.set_xscale),
        (axes.yaxis, y, panel.log_y, axes.set_yscale),
    ):
        if is_log:
            set_scale("log")
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if limits.high < 1300 * limits.low else (1,)))
            axis.set_minor_locator(NullLocator())
        else:
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_plain_numbers(0 if is_log else limits.high - limits.low))
    if panel.x_steps:  # The steps of the screen, where the type leaves room for them.
        gap = np.clip(_SCREEN_TICK_GAP, 3.3 * em(), (5.3 if room[0] > 33 * em() else 3.3) * em())
        least = (x.high - x.low) * gap / room[0]
        if step := next((each for each in panel.x_steps if least <= each < 3 * least), 0):
            axes.xaxis.set_major_locator(MultipleLocator(step))
    if panel.x_ticks:
        low, high, *places = scaled(panel, "x", (x.low, x.high, *panel.x_ticks)).tolist()
        numbers = [format_number(each, 3) for each in panel.x_ticks]
        stride = stride_for(numbers, [each * room[0] / (high - low) for each in places], text_width)
        axes.set_xticks(panel.x_ticks, [each * (index % stride == 0) for index, each in enumerate(numbers)])
    if panel.x_names:
        across = names_across(panel.x_names, room[0] / (x.high - x.low), 1.2 * em(), text_width)
        size, turn = across.scale * _font_size(), 90 * across.is_upright
        axes.set_xticks(range(len(across.texts)), across.texts, fontsize=size, rotation=turn)
    if panel.y_names:
        names = [fitted(each, 0.45 * whole_width) for each in panel.y_names]
        scale = np.clip(room[1] / (y.high - y.low) / lines_of(names) / (1.25 * em()), 0.65, 1)
        axes.set_yticks(range(len(names)), names, fontsize=scale * _font_size())
    axes.set_title(fitted(panel.title, room[0] + 6))
    axes.set_xlabel(fitted(panel.x_title, room[0] + 6))
    axes.set_ylabel(fitted(panel.y_title, room[1] + em()))
    axes.set(xlim=(x.low, x.high), ylim=(y.high, y.low) if panel.y_names else (y.low, y.high))
    axes.tick_params(
        labelbottom=panel.x_numbers, labelleft=panel.y_numbers and not panel.shares_y, left=panel.y_numbers
    )
    axes.spines["left"].set_visible(panel.y_numbers)
    axes.xaxis.grid(has_grid and not panel.x_names)
    axes.yaxis.grid(has_grid and not panel.y_names)
    if panel.findings:
        drop = _font_size() * (4 if panel.x_title else 2.5)
        below = offset_copy(axes.transAxes, axes.figure, y=-drop, units="points")
        placing = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
        look = {"fontsize": 0.9 * _font_size(), "handlelength": 0.6, "labelspacing": 0.3}
        add_legend(axes, panel.findings, room[0] - em(), **look, **placing)
