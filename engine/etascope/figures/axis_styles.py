"""The axes of a drawing that a user may change: their unit, scale, label, range and reference lines."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from etascope.core.errors import EtascopeError
from etascope.core.numbers import format_number, is_number, parse_number
from etascope.core.units import conversion, is_convertible
from etascope.figures.drawing import Drawing, Limits, Mark, Panel, Side, labels
from etascope.figures.styles import INK
from etascope.language.unit_labels import split_unit
from etascope.project.figure_style import AxisStyle, FigureStyle, ReferenceLine
from etascope.project.part import Place
from etascope.project.reading.quantities import parse_quantity, units_like

_BARE_NUMBER = re.compile(r"(?<![\w.])\d[\d.]*(?![\w%.])")
_LARGEST = 1e100


@dataclass(frozen=True)
class FigureAxis:
    """The axis of all the panels that show one quantity on one side."""

    side: Side
    title: str  # As the analysis gives it.
    panels: tuple[int, ...]
    has_numbers: bool  # Or else categories.
    is_log: bool
    units: tuple[str, ...]  # Those that it can be shown in, with its own first.

    def unit_in(self, style: FigureStyle) -> str:
        wanted = style.axis(self.side, self.title).unit
        return wanted if wanted in self.units else self.units[0]

    def is_log_in(self, style: FigureStyle) -> bool:
        scale = style.axis(self.side, self.title).scale
        return scale == "log" if scale and self.has_numbers else self.is_log

    def entry_in(self, style: FigureStyle) -> AxisStyle:
        """The label, the range and the lines in the unit that it is shown in.

        A range and lines that were set in another unit are converted. A label may name its unit, so is not.
        """
        before, _, after = self.title.rpartition(self.units[0]) if self.units[0] else (self.title, "", "")
        entry = style.axis(self.side, before + self.unit_in(style) + after)
        other = None if _has_numbers(entry) else next(_in_other_units(style, entry), None)
        if other is None:
            return entry

        def converted(text: str) -> str:
            return _in_unit(text, split_unit(other.title)[1], self.unit_in(style))

        lines = tuple(ReferenceLine(value=converted(each.value), label=each.label) for each in other.lines)
        return entry.model_copy(
            update={"low": converted(other.low), "high": converted(other.high), "lines": lines}
        )


def _has_numbers(entry: AxisStyle) -> bool:
    return bool(entry.low or entry.high or entry.lines)


def _in_other_units(style: FigureStyle, entry: AxisStyle) -> Iterator[AxisStyle]:
    """The entries that have a range or lines for the same quantity."""
    quantity, unit = split_unit(entry.title)
    for each in style.axes:
        if each.side == entry.side and each.title != entry.title and _has_numbers(each):
            own_quantity, own_unit = split_unit(each.title)
            if own_quantity == quantity and unit and own_unit and is_convertible(own_unit, unit):
                yield each


def _in_unit(text: str, unit: str, target: str) -> str:
    """A number that would have to be rounded, as 10 days in weeks, is given with its own unit instead."""
    if not is_number(text):
        return text
    value = parse_number(text) * conversion(unit, target)
    short = format_number(value, 8)
    return (
        short
        if is_number(short) and math.isclose(parse_number(short), value, rel_tol=1e-12)
        else f"{text.strip()} {unit}"
    )


def with_entry(style: FigureStyle, entry: AxisStyle) -> FigureStyle:
    """A quantity has one range and one set of lines, which are kept in the unit of the last edit."""
    for other in list(_in_other_units(style, entry)):
        style = style.with_axis(other.model_copy(update={"low": "", "high": "", "lines": ()}))
    return style.with_axis(entry)


def _titles(drawing: Drawing, side: Side) -> Iterator[tuple[int, str]]:
    """A panel without a title has that of its row's first panel, or of one below it, or the only one."""
    own = [(each.x_title if side == "x" else each.y_title) if each else "" for each in drawing.panels]
    distinct, across = set(filter(None, own)), drawing.across
    for index, panel in enumerate(drawing.panels):
        neighbours = own[index::across] if side == "x" else own[index - index % across : index + 1][::-1]
        title = next(filter(None, neighbours), min(distinct) if len(distinct) == 1 else "")
        if panel and title and (side == "x" or panel.y_numbers):
            yield index, title


def figure_axes(drawing: Drawing) -> list[FigureAxis]:
    """Only an axis that says what it shows can be styled."""
    groups: dict[tuple[Side, str], list[int]] = {}
    for side in () if drawing.is_matrix else ("y", "x"):
        for index, title in _titles(drawing, side):
            groups.setdefault((side, title), []).append(index)
    axes = []
    for (side, title), indices in groups.items():
        panels, unit = _members(drawing.panels, indices), split_unit(title)[1]
        has_numbers = not any(each.x_names if side == "x" else each.y_names for each in panels)
        units = units_like(unit) if has_numbers and not any(map(_keeps_its_units, panels)) else [unit]
        axes.append(
            FigureAxis(side, title, tuple(indices), has_numbers, panels[0].is_log(side), tuple(units))
        )
    return axes


def _members(panels: Sequence[Panel | None], indices: Sequence[int]) -> list[Panel]:
    return [panel for index in indices if (panel := panels[index])]


def _keeps_its_units(panel: Panel) -> bool:
    """Numbers in its words could not be converted with it, and a dose is dragged in the analysis' unit."""
    has_words = bool(panel.findings or _BARE_NUMBER.search(panel.title))
    return has_words or any(each.texts or each.kind == "doses" for each in panel.marks)


@dataclass(frozen=True)
class AxisNumbers:
    """What could be read of an axis' entries, and what is wrong with the others."""

    low: float | None
    high: float | None
    lines: tuple[tuple[float, str], ...]
    problems: dict[Place, str]


def read_axis(axis: FigureAxis, style: FigureStyle) -> AxisNumbers:
    entry, problems = axis.entry_in(style), dict[Place, str]()

    def number(*place: str | int) -> float | None:
        if not axis.has_numbers or not (text := entry.at(place)).strip():
            return None
        try:
            value = parse_quantity(text, axis.unit_in(style))
        except EtascopeError as error:
            problems[place] = f"{error} Type a number such as 10, or leave it empty."
            return None
        if axis.is_log_in(style) and value <= 0:
            problems[place] = "A log axis has only numbers above 0. Type one, or leave it empty."
        elif value and not 1 / _LARGEST < abs(value) < _LARGEST:
            problems[place] = f"Type a number between {1 / _LARGEST:g} and {_LARGEST:g} in size."
        return None if place in problems else value

    low, high = number("low"), number("high")
    if low is not None and high is not None and high - low <= 1e-9 * abs(low):
        problems["high",] = f"The axis must end above its start, which is {format_number(low)}."
        low = high = None
    lines = []
    for index, line in enumerate(entry.lines):
        if (value := number("lines", index, "value")) is not None:
            lines.append((value, line.label.strip()))
        elif not line.value.strip() and line.label.strip():
            problems["lines", index, "value"] = "Type the value at which to draw this line."
    return AxisNumbers(low, high, tuple(lines), problems)


def with_axis_styled(drawing: Drawing, axis: FigureAxis, style: FigureStyle) -> Drawing:
    side, entry, numbers = axis.side, axis.entry_in(style), read_axis(axis, style)
    own, is_log = _members(drawing.panels, axis.panels), axis.is_log_in(style)
    if (unit := axis.unit_in(style)) != axis.units[0]:
        own = [_converted(each, side, conversion(axis.units[0], unit)) for each in own]
    if is_log != axis.is_log:
        ticks = {"x_ticks": (), "x_steps": ()} if side == "x" else {}
        own = [_changed(each, {f"log_{side}": is_log, f"{side}_limits": None, **ticks}) for each in own]
    if is_log != axis.is_log or numbers.lines or (numbers.low, numbers.high) != (None, None):
        limits = [each.limits(side) for each in own]
        # A panel without numbers of its own is read against its neighbour's.
        if drawing.shares_axes or any(each.shares_y if side == "y" else not each.x_numbers for each in own):
            whole = min(each.low for each in limits), max(each.high for each in limits)
            limits = [Limits(*whole, limits[0].needed)] * len(own)
        own = [
            _changed(
                panel,
                {
                    f"{side}_limits": _ranged(fitted, numbers, is_log=is_log),
                    "marks": [
                        *panel.marks,
                        *_reference_marks(
                            panel, side, numbers.lines, is_named=panel is own[0] or not drawing.shares_axes
                        ),
                    ],
                },
            )
            for panel, fitted in zip(own, limits, strict=True)
        ]
    panels, field = list(drawing.panels), f"{side}_title"
    for index, panel in zip(axis.panels, own, strict=True):
        panels[index] = _changed(
            panel, {field: getattr(panel, field) and (entry.label.strip() or entry.title)}
        )
    return replace(drawing, panels=panels)


def _changed(panel: Panel, changes: dict[str, Any]) -> Panel:
    return replace(panel, **changes)


def _converted(panel: Panel, side: Side, factor: float) -> Panel:
    def mark_in_unit(mark: Mark) -> Mark:
        if side == "x":
            return replace(mark, x=mark.x * factor, right=mark.right * factor, tips=())
        y = mark.y if mark.style.place in ("top", "foot") else mark.y * factor
        return replace(mark, y=y, top=mark.top * factor, summary=mark.summary * factor, tips=())

    changes: dict[str, Any] = {"marks": [mark_in_unit(each) for each in panel.marks]}
    if stated := panel.x_limits if side == "x" else panel.y_limits:
        changes[f"{side}_limits"] = Limits(stated.low * factor, stated.high * factor)
    if side == "x":
        changes |= {"x_ticks": [each * factor for each in panel.x_ticks], "x_steps": ()}
    return _changed(panel, changes)


def _ranged(fitted: Limits, numbers: AxisNumbers, *, is_log: bool) -> Limits:
    """An end that was not typed makes room for the reference lines, and stays clear of the other end."""
    low, high = fitted.low, fitted.high

    def beyond(value: float, share: float) -> float:
        return float(value * (high / low) ** share if is_log else value + share * (high - low))

    for value, _ in numbers.lines:
        low, high = low if value >= low else beyond(value, -0.04), max(high, beyond(value, 0.06))
    start, end = low if numbers.low is None else numbers.low, high if numbers.high is None else numbers.high
    if end <= start:
        start, end = (beyond(end, -1), end) if numbers.low is None else (start, beyond(start, 1))
    if end - start <= 1e-9 * abs(start):
        return fitted
    return fitted if (start, end) == (fitted.low, fitted.high) else Limits(start, end)


def _reference_marks(
    panel: Panel, side: Side, lines: Sequence[tuple[float, str]], *, is_named: bool
) -> Iterator[Mark]:
    y = panel.limits("y")  # An upright line's label stands high, but beneath the marks of the doses.
    height = y.low**0.12 * y.high**0.88 if panel.log_y else 0.12 * y.low + 0.88 * y.high
    for value, text in lines:
        at, tips = np.array([value]), [f"{text}: {format_number(value)}"] if text else []
        if side == "y":
            yield Mark("limit", np.empty(0), at, INK, tips=tips)
            yield labels([math.inf], at, [text if is_named else ""], anchor="above left")
        else:
            yield Mark("upright median", at, np.empty(0), INK, tips=tips)
            yield labels(at, [height], [text if is_named else ""], anchor="right")
