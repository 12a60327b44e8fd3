"""Any drawing as PNG, SVG or PDF, in light colours, for the report and for exports. It needs no screen."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from etascope.core.errors import EtascopeError
from etascope.figures.drawing import Drawing, Mark, key
from etascope.figures.printed_panels import (
    DPI,
    NAMED,
    Room,
    add_legend,
    draw_axes,
    draw_marks,
    em,
    fitted,
    text_width,
)
from etascope.figures.styles import INK, MUTED
from etascope.figures.wrapping import lines_of, width_of

_METADATA: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
# matplotlib's own font has no Chinese, Japanese or Korean. These are the systems' fonts that do.
_OTHER_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")

_SHARPNESS = 4  # A PNG's pixels to each pixel of a screen,
_MOST_PIXELS = 60e6  # unless it would have more than these.
_FONT_SIZE = 9  # In points.
# In units of the size of the type:
_LINE = 1.5  # the height of a line of text,
_KEY_WIDTH = 3.7  # the width of a legend's sign, with the gaps around it,
_NARROWEST = 6  # and the least width of a panel with its axes.
_LEGEND_TYPE, _NOTE_TYPE = 0.75, 0.625  # Of large type, so that the panels have most of a slide.
_FULL_EM = 20  # Pixels. With type of this size, a page has as many panels across as a screen.
_MARGIN = 6
_REPORT_WIDTH = 816
_SETTINGS: Any = {
    "text.parse_math": False,  # A name with $ in it stays text.
    "text.color": NAMED[INK],
    "axes.titlesize": "medium",
    "axes.labelcolor": NAMED[INK],
    "axes.edgecolor": "#aab2bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8ebf0",
    "xtick.color": NAMED[MUTED],
    "ytick.color": NAMED[MUTED],
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelcolor": NAMED[MUTED],
    "hatch.linewidth": 0.6,
    "svg.fonttype": "none",
    "svg.hashsalt": "etascope",
    "pdf.fonttype": 42,
}


def as_bytes(
    drawing: Drawing,
    suffix: str,
    size: tuple[int, int] | None = None,
    footnote: str = "",
    sharpness: float = _SHARPNESS,
) -> bytes:
    """The content of a file. `size` is in pixels of a screen, and the drawing's own page comes before it.

    The footnote adds to the height. A figure that could not be read at its size is made larger.
    """
    if (suffix := suffix.lower()) not in _METADATA:
        raise EtascopeError("The name must end in .png, .svg or .pdf.")
    installed = set(fontManager.get_font_names())
    fonts = ["DejaVu Sans", *(each for each in _OTHER_FONTS if each in installed), "sans-serif"]
    page, (width, height) = drawing.page, size or (_REPORT_WIDTH, 0)
    with matplotlib.rc_context(_SETTINGS | {"font.family": fonts, "font.size": page.font_size or _FONT_SIZE}):
        drawing = drawing if page.has_sample_marks else drawing.without("samples")
        footnote = footnote if page.has_footnote else ""
        figure, file = _figure(drawing, page.width or width, page.height or height, footnote), io.BytesIO()
        dpi = min(sharpness * DPI, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
        figure.savefig(file, format=suffix[1:], dpi=dpi, metadata=_METADATA[suffix])
    return file.getvalue()


def _least_height(drawing: Drawing, width: float, *, is_usual: bool) -> float:
    """Of all the panels. Where no height is asked for, the usual one is more generous."""
    panels = [each for each in drawing.panels if each]
    row = 200 if any(each.y_numbers for each in panels) and not drawing.is_matrix else 130
    room = 0.45 * width / drawing.across
    names = max(
        len(each.y_names) * lines_of([fitted(name, room) for name in each.y_names]) for each in panels
    )
    findings = _LINE * em() * max(len(each.findings) for each in panels)
    if is_usual:
        least = max(row, drawing.row_height, (1.3 * names + 4) * em())
        return drawing.rows * (least + findings) + 3 * row // 4 - 18
    return (
        drawing.rows * (em() * max(5.5 if drawing.is_matrix else 9, 0.85 * names + 3) + findings) + 2 * em()
    )


def _flowed(lines: Sequence[Sequence[Mark]], width: float) -> list[list[Mark]]:
    """A legend in as few lines as fit. Where it takes no more of them, its own lines are kept."""

    def flow(lines: Sequence[Sequence[Mark]]) -> list[list[Mark]]:
        flowed: list[list[Mark]] = []
        for line in lines:
            room = -1.0
            for mark in line:
                needed = text_width(" ".join(mark.name.split())) + _KEY_WIDTH * em()
                if needed > room:
                    flowed.append([])
                    room = width
                flowed[-1].append(mark)
                room -= needed
        return flowed

    return min(flow(lines), flow([[each for line in lines for each in line]]), key=len)


def _figure(drawing: Drawing, width: float, height: float, footnote: str) -> Figure:
    place, line, sign = drawing.legend_place, _LINE * em(), _KEY_WIDTH * em()
    font = drawing.page.font_size or _FONT_SIZE
    of_keys, of_note = (max(each, min(_FONT_SIZE / font, 1)) for each in (_LEGEND_TYPE, _NOTE_TYPE))
    keys = [] if place == "none" else drawing.legend_lines
    keys += [[key("words", INK, drawing.status)]] if drawing.status else []
    beside = [each for own in keys for each in own] if place == "right" else []
    side_names = [fitted(each.name, max(0.3 * width - sign, 5 * em())) for each in beside]
    side = width_of(side_names, text_width) + sign if beside else 0
    # A page does not scroll, so more panels stand side by side on it than on a screen.
    drawing = drawing.arranged((width - side) * (_FULL_EM / em() if drawing.page.width else 1))
    width = max(width, side + drawing.across * em() * (4 if drawing.is_matrix else _NARROWEST))
    inner = width - 2 * _MARGIN
    heading, footnote = fitted(drawing.heading, inner / 1.35), fitted(footnote, inner / of_note)
    legend = [] if beside else _flowed(keys, inner / of_keys)
    key_width = inner / of_keys - sign
    depths = [of_keys * line * lines_of([fitted(each.name, key_width) for each in own]) for own in legend]
    heading_height = 1.1 * line * len(heading.splitlines())
    note_height = of_note * line * len(footnote.splitlines())
    above = 3 + heading_height + (sum(depths) if place == "above" else 0)
    below = 3 + (0 if place == "above" else sum(depths))
    least = _least_height(drawing, width - side, is_usual=not height)
    panels = max(height - above - below, least, line * sum(lines_of([each]) for each in side_names))
    height = above + panels + below + note_height
    figure = Figure(figsize=(width / DPI, height / DPI), dpi=DPI)
    _draw_panels(figure, drawing, (0, below + note_height, width - side, panels))
    if heading:
        figure.text(0.5, 1 - 4 / height, heading, ha="center", va="top", weight="bold", size=0.825 * em())
    if beside:
        corner = (width - side + _MARGIN) / width, 1 - (above + _MARGIN) / height
        add_legend(figure, beside, side - sign + 1, loc="upper left", bbox_to_anchor=corner, labelspacing=0.4)
    top = height - heading_height - 5 if place == "above" else below + note_height - 2
    for own, depth in zip(legend, depths, strict=True):
        placing = {"loc": "upper center", "bbox_to_anchor": (0.5, top / height), "ncols": len(own)}
        add_legend(figure, own, key_width, fontsize=of_keys * font, markerscale=of_keys, **placing)
        top -= depth
    look: dict[str, Any] = {"color": NAMED[MUTED], "linespacing": 1.4, "size": of_note * font}
    figure.text(_MARGIN / width, note_height / height, footnote, va="top", **look)
    return figure


def _draw_panels(figure: Any, drawing: Drawing, area: tuple[float, float, float, float]) -> None:
    """`area` is the left, the foot, the width and the height of their room, in pixels."""
    whole = (figure.bbox.width, figure.bbox.height) * 2
    figure.set_layout_engine("constrained", rect=[part / of for part, of in zip(area, whole, strict=True)])
    widths = [
        max((each.width for each in drawing.panels[column :: drawing.across] if each), default=1)
        for column in range(drawing.across)
    ]
    heights = [2 if drawing.ends_in_strip and not row else 1 for row in range(drawing.rows)]
    grid = figure.add_gridspec(drawing.rows, drawing.across, height_ratios=heights, width_ratios=widths)
    placed = [
        (figure.add_subplot(grid[divmod(index, drawing.across)]), panel)
        for index, panel in enumerate(drawing.panels)
        if panel
    ]

    def room(axes: Any) -> Room:
        return max(axes.bbox.width, 3 * em()), max(axes.bbox.height, 3 * em())

    # Texts are wrapped to the room, which they change. So the first layout only measures it.
    for _ in range(2):
        for axes, panel in placed:
            has_grid, share = panel.y_numbers and not drawing.is_matrix, area[2] * panel.width / sum(widths)
            draw_axes(axes, panel, room(axes), whole_width=share, has_grid=has_grid)
        figure.get_layout_engine().execute(figure)
    figure.set_layout_engine("none")
    for axes, panel in placed:
        draw_marks(axes, panel, room(axes))
