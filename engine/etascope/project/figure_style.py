"""How the user wants a figure to look. It changes no number. Cells hold text as it was typed."""

from typing import Literal

from etascope.project.part import ProjectPart, Row

LegendPlace = Literal["below", "above", "right", "none"]


class ReferenceLine(Row):
    value: str = ""
    label: str = ""


class AxisStyle(ProjectPart):
    """It holds only for this quantity. The range and the lines follow it into other units."""

    side: Literal["x", "y"]
    title: str
    # These two are read from the entry for the title that the analysis gives,
    unit: str = ""
    scale: Literal["", "linear", "log"] = ""
    # and these from the entry for that title in the chosen unit.
    label: str = ""
    low: str = ""
    high: str = ""
    lines: tuple[ReferenceLine, ...] = ()


class FigureStyle(ProjectPart):
    figure: str  # The name of the figure that it is for.
    titles: tuple[tuple[str, str], ...] = ()  # The quantities on the axes, and the title typed for them.
    axes: tuple[AxisStyle, ...] = ()
    colours: tuple[tuple[str, str], ...] = ()  # A series' name, and its colour as #rrggbb.
    legend: LegendPlace = "below"
    width: str = ""  # Empty: as on the screen.
    height: str = ""
    size_unit: Literal["cm", "in"] = "cm"
    font_size: str = ""  # In points.
    has_dose_marks: bool = True
    has_sample_marks: bool = False  # In print. The sampling times belong to the data set.
    has_sentence: bool = True  # The question and its notes are printed beneath.

    def axis(self, side: Literal["x", "y"], title: str) -> AxisStyle:
        found = (each for each in self.axes if (each.side, each.title) == (side, title))
        return next(found, AxisStyle(side=side, title=title))

    def with_axis(self, axis: AxisStyle) -> "FigureStyle":
        others = [each for each in self.axes if (each.side, each.title) != (axis.side, axis.title)]
        kept = others if axis == AxisStyle(side=axis.side, title=axis.title) else [*others, axis]
        return self.having(("axes",), tuple(sorted(kept, key=lambda each: (each.side, each.title))))

    def with_entry(self, field: Literal["titles", "colours"], name: str, text: str) -> "FigureStyle":
        """Empty text removes the entry."""
        entries = dict(getattr(self, field)) | {name: text}
        return self.having((field,), tuple(sorted(each for each in entries.items() if each[1])))


def style_named(styles: tuple[FigureStyle, ...], figure: str) -> FigureStyle:
    return next((each for each in styles if each.figure == figure), FigureStyle(figure=figure))


def with_style(styles: tuple[FigureStyle, ...], style: FigureStyle) -> tuple[FigureStyle, ...]:
    """A style that changes nothing is not kept."""
    others = [each for each in styles if each.figure != style.figure]
    kept = others if style == FigureStyle(figure=style.figure) else [*others, style]
    return tuple(sorted(kept, key=lambda each: each.figure))
