"""Any drawing as PNG, SVG or PDF, in light colours, for the report and for exports. It needs no screen."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, MultipleLocator, NullLocator
from matplotlib.transforms import offset_copy

from etascope.core.arrays import Array
from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number
from etascope.figures.drawing import Drawing, Mark, Panel, Side, key
from etascope.figures.geometry import Frame, path, placed_texts, scaled
from etascope.figures.styles import INK, MUTED, PAPER, SELECTED, TARGET

_SERIES = ("#0072b2", "#d55e00", "#009e73", "#b8609a", "#b98000", "#3d9bd1", "#555555")
_NAMED = {INK: "#1c2430", MUTED: "#5b6675", TARGET: "#8a6d00", SELECTED: "#b3261e", PAPER: "#ffffff"}
_MARKERS = {"circle": "o", "square": "s", "down": "v", "up": "^"}
_METADATA: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
# matplotlib's own font has no Chinese, Japanese or Korean. These are the systems' fonts that do.
_OTHER_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")

_DPI = 96  # Sizes are in pixels of a screen.
_POINTS = 72 / _DPI  # To a pixel.
_SHARPNESS = 4  # A PNG's pixels to each of them,
_MOST_PIXELS = 60e6  # unless it would have more than these.
_LINE = 18  # The height of a line of text.
_KEY_WIDTH = 46  # Of a legend's sign, with the gaps around it.
_REPORT_WIDTH = 816
_SETTINGS: Any = {
    "text.parse_math": False,  # A name with $ in it stays text.
    "text.color": _NAMED[INK],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.labelcolor": _NAMED[INK],
    "axes.edgecolor": "#aab2bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebf0",
    "xtick.color": _NAMED[MUTED],
    "ytick.color": _NAMED[MUTED],
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelcolor": _NAMED[MUTED],
    "hatch.linewidth": 0.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "etascope",
    "pdf.fonttype": 42,
}


def as_bytes(drawing: Drawing, suffix: str, size: tuple[int, int] | None = None, footnote: str = "") -> bytes:
    """The content of a file. `size` is in pixels of a screen, and the footnote adds to its height."""
    if (suffix := suffix.lower()) not in _METADATA:
        raise EtascopeError("The name must end in .png, .svg or .pdf.")
    installed = set(fontManager.get_font_names())
    fonts = ["DejaVu Sans", *(each for each in _OTHER_FONTS if each in installed), "sans-serif"]
    with matplotlib.rc_context(_SETTINGS | {"font.family": fonts}):
        figure, file = _figure(drawing, size or _usual_size(drawing), footnote), io.BytesIO()
        dpi = min(_SHARPNESS * _DPI, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
        figure.savefig(file, format=suffix[1:], dpi=dpi, metadata=_METADATA[suffix])
    return file.getvalue()


def _usual_size(drawing: Drawing) -> tuple[int, int]:
    panels = [each for each in drawing.panels if each]
    row = 200 if any(each.y_numbers for each in panels) and not drawing.is_matrix else 130
    findings = _LINE * max(len(each.findings) for each in panels)
    return _REPORT_WIDTH, drawing.rows * (max(row, drawing.row_height) + findings) + 3 * row // 4


def _colour(index: int, opacity: float = 1) -> tuple[float, float, float, float]:
    return to_rgba(_NAMED[index] if index < 0 else _SERIES[index % len(_SERIES)], opacity)


def _text_width(text: str) -> float:
    return float(text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0]) / _POINTS


def _wrapped(text: str, width: float) -> str:
    """With line breaks, so that it fits so many pixels."""
    text = " ".join(text.split())
    if (whole := _text_width(text)) <= width:
        return text
    return textwrap.fill(text, max(int(0.94 * len(text) * width / whole), 8))


def _flowed(lines: Sequence[Sequence[Mark]], width: float) -> list[list[Mark]]:
    """A legend's lines, broken where they would be too wide."""
    flowed: list[list[Mark]] = []
    for line in lines:
        room = -1.0
        for mark in line:
            needed = _text_width(" ".join(mark.name.split())) + _KEY_WIDTH
            if needed > room:
                flowed.append([])
                room = width
            flowed[-1].append(mark)
            room -= needed
    return flowed


def _figure(drawing: Drawing, size: tuple[int, int], footnote: str) -> Figure:
    width, height = size
    status = [[key("words", INK, drawing.status)]] if drawing.status else []
    legend, footnote = _flowed([*drawing.legend_lines, *status], width - 16), _wrapped(footnote, width - 16)
    note_height = _LINE * len(footnote.splitlines())
    below = note_height + _LINE * len(legend) + 4
    # On the screen the legend has a line of the given height. Further lines must not squeeze the panels.
    panels_height = max(height - _LINE, drawing.rows * (70 if drawing.is_matrix else 110) + 30)
    height = panels_height + below
    figure = Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI, layout="constrained")
    area = 0, below / height, 1, (panels_height - 4) / height
    figure.set_layout_engine("constrained", rect=area)
    grid = figure.add_gridspec(
        drawing.rows,
        drawing.across,
        height_ratios=[2 if drawing.ends_in_strip and not row else 1 for row in range(drawing.rows)],
        width_ratios=[
            max((each.width for each in drawing.panels[column :: drawing.across] if each), default=1)
            for column in range(drawing.across)
        ],
    )
    room = width / drawing.across - 24, panels_height / drawing.rows - 40
    for index, panel in enumerate(drawing.panels):
        if panel:
            axes = figure.add_subplot(grid[divmod(index, drawing.across)])
            _draw_panel(axes, panel, room)
            _draw_axes(axes, panel, room, has_grid=panel.y_numbers and not drawing.is_matrix)
    for number, line in enumerate(legend):
        top = (below - _LINE * number - 3) / height
        _add_legend(figure, line, width, loc="upper center", bbox_to_anchor=(0.5, top), ncols=len(line))
    figure.text(8 / width, note_height / height, footnote, va="top", color=_NAMED[MUTED], linespacing=1.4)
    return figure


def _add_legend(owner: Any, keys: Sequence[Mark], width: float, **placing: Any) -> None:
    handles = [
        Patch(**_area_look(each)) if each.style.shape == "area" else _line(each, np.empty(0), np.empty(0))
        for each in keys
    ]
    owner.legend(handles, [_wrapped(each.name, width - _KEY_WIDTH) for each in keys], **placing)


def _area_look(mark: Mark) -> dict[str, Any]:
    style = mark.style
    return {
        "facecolor": "none" if style.is_hatched else _colour(mark.colour, style.opacity),
        "edgecolor": _colour(mark.colour, 0.8) if style.has_outline else "none",
        "hatch": "////" if style.is_hatched else None,
        "linewidth": style.size * _POINTS,
        "linestyle": style.dash,
    }


def _line(mark: Mark, x: Array, y: Array) -> Line2D:
    style = mark.style
    colour, size = _colour(mark.colour, style.opacity), style.size * _POINTS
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


def _draw_texts(axes: Any, mark: Mark, x: Array, y: Array, frame: Frame, order: int) -> None:
    size = matplotlib.rcParams["font.size"]
    lines = [each.split("\n") for each in mark.texts]
    sizes = np.array([(max(map(_text_width, each)), 1.2 * size / _POINTS * len(each)) for each in lines])
    scale, placed, _ = placed_texts(mark.texts, x, y, sizes.reshape(-1, 2), mark.anchor, frame)
    for each in placed:
        axes.annotate(
            mark.texts[each.index],
            (mark.x[each.index], mark.y[each.index]),
            (each.right * _POINTS, each.up * _POINTS),
            textcoords="offset points",
            ha="center",
            va="center",
            color=_colour(mark.colour),
            fontsize=scale * size,
            zorder=order,
            in_layout=False,
            annotation_clip=False,
        )


def _draw_panel(axes: Any, panel: Panel, room: tuple[float, float]) -> None:
    def ends(side: Side) -> tuple[float, float]:
        limits = panel.limits(side)
        low, high = scaled(panel, side, (limits.low, limits.high))
        return low, high

    frame = Frame(ends("x"), ends("y"), room[1], 16_000, room[0], bool(panel.y_names))
    for order, mark in enumerate(panel.marks, start=2):
        style, (x, y) = mark.style, path(panel, mark, frame)
        if style.shape == "text":
            _draw_texts(axes, mark, x, y, frame, order)
            continue
        x, y = 10 ** x.clip(-300, 300) if panel.log_x else x, 10 ** y.clip(-300, 300) if panel.log_y else y
        if not len(x):
            continue
        if style.shape == "area":
            artist = axes.add_artist(PathPatch(Path(np.column_stack([x, y])), **_area_look(mark)))
        elif len(mark.colours):
            colours = [_colour(each, style.opacity) for each in mark.colours.tolist()]
            artist = axes.scatter(x, y, (style.size * _POINTS) ** 2, colours, linewidths=0)
        else:
            artist = axes.add_artist(_line(mark, x, y))
        artist.set(zorder=order, in_layout=False)
    axes.set_title(_wrapped(panel.title, room[0]))
    if panel.findings:
        below = offset_copy(axes.transAxes, axes.figure, y=-36 if panel.x_title else -22, units="points")
        placing = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
        # The type is smaller and the signs are shorter, so more fits than in the figure's legend.
        width = 1.25 * (room[0] - (50 if panel.y_numbers else 0))
        _add_legend(axes, panel.findings, width, fontsize=8, handlelength=0.6, labelspacing=0.3, **placing)


def _plain_numbers(span: float) -> FuncFormatter:
    """A tick at 0 may be computed as 1e-17, which is nothing beside the axis' span."""
    return FuncFormatter(lambda value, _: format_number(value if abs(value) > 1e-9 * span else 0, 12))


def _draw_axes(axes: Any, panel: Panel, room: tuple[float, float], *, has_grid: bool) -> None:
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
    least = (x.high - x.low) * (64 if room[0] > 400 else 40) / room[0]
    if step := next((each for each in panel.x_steps if least <= each < 3 * least), 0):
        axes.xaxis.set_major_locator(MultipleLocator(step))
    if panel.x_ticks:
        axes.set_xticks(panel.x_ticks, [format_number(each, 3) for each in panel.x_ticks])
    if panel.x_names:
        names = [_wrapped(each, room[0] / len(panel.x_names)) for each in panel.x_names]
        axes.set_xticks(range(len(names)), names)
    if panel.y_names:
        crowded = min(9.0, max(6.0, 0.6 * room[1] / len(panel.y_names)))
        names = [_wrapped(each, 0.6 * room[0]) for each in panel.y_names]
        axes.set_yticks(range(len(names)), names, fontsize=crowded)
    axes.set_xlabel(_wrapped(panel.x_title, room[0]))
    axes.set_ylabel(_wrapped(panel.y_title, room[1] + 30))
    axes.set(xlim=(x.low, x.high), ylim=(y.high, y.low) if panel.y_names else (y.low, y.high))
    axes.tick_params(
        labelbottom=panel.x_numbers, labelleft=panel.y_numbers and not panel.shares_y, left=panel.y_numbers
    )
    axes.spines["left"].set_visible(panel.y_numbers)
    axes.xaxis.grid(has_grid and not panel.x_names)
    axes.yaxis.grid(has_grid and not panel.y_names)
