"""A drawing in the user's style. The screen, copies, exports and the report all go through `styled`."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from etascope.core.errors import EtascopeError
from etascope.figures.axis_styles import figure_axes, with_axis_styled
from etascope.figures.drawing import Drawing, Mark, Page, Panel, key
from etascope.figures.styles import INK, own_colour
from etascope.language.unit_labels import split_unit
from etascope.project.figure_style import FigureStyle, style_named
from etascope.project.reading.quantities import split_quantity

PIXELS = {"cm": 96 / 2.54, "mm": 9.6 / 2.54, "in": 96.0, "inch": 96.0, "inches": 96.0}  # To each unit.
_LENGTHS = {"cm": (4, 100), "in": (1.5, 40)}
_FONT_SIZES = 5, 36


@dataclass(frozen=True)
class Preset:
    name: str
    width: float  # In cm.
    height: float
    font_size: float


PRESETS = (
    Preset("Journal column", 8.5, 7, 7),
    Preset("Full page width", 17.5, 11, 9),
    Preset("Half a slide", 16, 14, 14),
    Preset("Slide", 32, 15, 16),
)


def figure_name(analysis: str, drawing: Drawing) -> str:
    return f"{analysis}: {drawing.title}" if drawing.title else analysis


def quantities(drawing: Drawing) -> str:
    """What the axes show, whatever their units. A title is kept for these."""
    # Where the axes have no titles, the panels' own titles say it, apart from their numbers.
    titles = (re.sub(r"[-−\d.,]+", "", each.title) for each in drawing.panels if each)
    return "; ".join([split_unit(each.title)[0] for each in figure_axes(drawing)] or titles)


def styled(drawing: Drawing, analysis: str, styles: tuple[FigureStyle, ...]) -> Drawing:
    """With the style that is kept for this figure of the analysis. A wrong entry is left out of it."""
    style, plain = style_named(styles, figure_name(analysis, drawing)), drawing
    if style not in styles:
        return drawing
    for axis in figure_axes(plain):
        drawing = with_axis_styled(drawing, axis, style)
    if _hidden_points(drawing) > _hidden_points(plain):
        remark = key("words", INK, "Values of 0 or less are not on the log axis")
        drawing = replace(drawing, legend=[*drawing.legend_lines, [remark]])
    if not style.has_dose_marks:
        drawing = drawing.without("doses")
    size: dict[str, float | None] = {}
    for field in ("width", "height", "font_size"):
        with suppress(EtascopeError):
            size[field] = read_size(style, field)
    return replace(
        _recoloured(drawing, style),
        heading=dict(style.titles).get(quantities(plain), "").strip(),
        legend_place=style.legend,
        page=Page(
            size.get("width"),
            size.get("height"),
            size.get("font_size"),
            style.has_sentence,
            style.has_sample_marks,
        ),
    )


def read_size(style: FigureStyle, field: str) -> float | None:
    """The width or the height in pixels at 96 to the inch, or the font size in points. None if empty."""
    text, is_font = getattr(style, field), field == "font_size"
    if not text.strip():
        return None
    own, factors = ("pt", {"pt": 1.0}) if is_font else (style.size_unit, PIXELS)
    least, most = _FONT_SIZES if is_font else _LENGTHS[own]
    with suppress(EtascopeError):
        number, unit = split_quantity(text)
        value = number * factors.get(unit.lower() or own, 0)
        if 0.9 * least * factors[own] <= value <= 1.02 * most * factors[own]:  # The ends differ by unit.
            return value
    raise EtascopeError(f"“{text.strip()}” will not do. Type a size from {least} to {most} {own}.")


def _hidden_points(drawing: Drawing) -> int:
    return sum(
        int(np.count_nonzero((panel.log_x & (mark.x <= 0)) | (panel.log_y & (mark.y <= 0))))
        for panel in filter(None, drawing.panels)
        for mark in panel.marks
        if mark.style.shape == "points" and mark.style.place == "data"
    )


def series_name(name: str) -> str:
    """Without its number of subjects, which changes with the seed."""
    return re.sub(r" \(n = [\d,]+\)$", "", name)


def _recoloured(drawing: Drawing, style: FigureStyle) -> Drawing:
    chosen = {name: text for name, text in style.colours if re.fullmatch("#[0-9a-fA-F]{6}", text)}
    new = {
        colour: own_colour(chosen[series_name(name)])
        for colour, name in (drawing.series.items() if chosen else ())
        if series_name(name) in chosen
    }
    if not new:
        return drawing

    def mark(old: Mark) -> Mark:
        colours = np.array([new.get(each, each) for each in old.colours.tolist()])
        return replace(old, colour=new.get(old.colour, old.colour), colours=colours)

    def panel(old: Panel) -> Panel:
        return replace(old, marks=list(map(mark, old.marks)), findings=list(map(mark, old.findings)))

    panels = [each and panel(each) for each in drawing.panels]
    return replace(drawing, panels=panels, legend=[list(map(mark, line)) for line in drawing.legend_lines])
