"""The controls of the x axis or the y axis."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from etascope.core.numbers import format_number
from etascope.figures.axis_styles import FigureAxis, read_axis, with_entry
from etascope.figures.drawing import Drawing, Side
from etascope.project.figure_style import FigureStyle, ReferenceLine
from etascope.project.part import Place
from etascope.project.reading.quantities import units_like
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, column, describe, holder, label, row
from etascope_app.widgets.fields import Choice, Field

_CAPTION_WIDTH = 52


def captioned(text: str, *items: QWidget | None) -> QWidget:
    """A line of the dialog."""
    caption = label(text)
    caption.setFixedWidth(_CAPTION_WIDTH)
    return holder(row(caption, *items, spacing=4))


class AxisEditor(QWidget):
    def __init__(self, side: Side, session: Session, restyle: Callable[[str, FigureStyle], None]) -> None:
        super().__init__()
        self._side, self._session, self._restyle = side, session, restyle
        self._name = name = f"{side.upper()} axis"
        self._axes: list[FigureAxis] = []
        self._style = FigureStyle(figure="")
        self._is_profiles = False
        self._which = Choice(
            f"{name} to change", "The panels differ in this axis. Each has its own settings."
        )
        self._which.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._label = Field(f"{name} label", "Kept for this quantity in this unit.")
        self._low, self._high = (
            Field(f"{name} {end}", "A number, with or without a unit. Empty: fit the data.", 7)
            for end in ("from", "to")
        )
        self._unit, self._log = Choice(f"{name} unit", "The unit of this axis."), QCheckBox("Log")
        describe(self._log, f"{name} log scale", "Use a logarithmic scale.")
        self._range = captioned("  From", self._low, label("to"), self._high, self._unit, self._log, STRETCH)
        self._lines: list[tuple[QWidget, Field, Field]] = []
        self._layout = column(self._which, captioned(name, self._label), self._range, spacing=3)
        self.setLayout(self._layout)
        for field, cell in ((self._label, "label"), (self._low, "low"), (self._high, "high")):
            field.entered.connect(partial(self._enter, cell))
        self._unit.chosen.connect(self._choose_unit)
        self._log.clicked.connect(self._choose_scale)

    @property
    def which(self) -> Choice:
        return self._which

    @property
    def _axis(self) -> FigureAxis:
        return self._axes[self._which.currentIndex()]

    def show_axes(
        self, axes: list[FigureAxis], style: FigureStyle, shown: Drawing, *, is_profiles: bool
    ) -> None:
        """The units and the log scale of Profiles are settings of that view, so it is those that change."""
        self._axes = [each for each in axes if each.side == self._side]
        self._style, self._is_profiles = style, is_profiles
        self.setVisible(bool(self._axes))
        if not self._axes:
            return
        self._which.offer([each.title for each in self._axes])
        self._which.setVisible(len(self._axes) > 1)
        axis = self._axis
        entry, problems = axis.entry_in(style), read_axis(axis, style).problems
        self._label.setPlaceholderText(entry.title)
        self._label.show_value(entry.label)
        self._range.setVisible(axis.has_numbers)
        panel = shown.panels[axis.panels[0]]
        assert panel
        limits = panel.limits(self._side)
        for field, cell in ((self._low, "low"), (self._high, "high")):
            field.setPlaceholderText(format_number(getattr(limits, cell), 3))
            field.show_value(getattr(entry, cell), problems.get((cell,), ""))
        units = sorted(units_like(axis.units[0])) if is_profiles else axis.units
        self._unit.show_value(axis.unit_in(style), units)
        self._unit.setVisible(len(units) > 1)
        self._log.setChecked(axis.is_log_in(style))
        self._log.setVisible(not (is_profiles and self._side == "x"))
        self._show_lines((*entry.lines, ReferenceLine()) if axis.has_numbers else (), problems)

    def problems(self) -> Iterator[str]:
        for axis in self._axes:
            yield from (f"{self._name}: {each}" for each in read_axis(axis, self._style).problems.values())

    def _show_lines(self, lines: tuple[ReferenceLine, ...], problems: dict[Place, str]) -> None:
        while len(self._lines) < len(lines):
            self._add_line(len(self._lines))
        for index, (whole, value, text) in enumerate(self._lines):
            line = lines[index] if index < len(lines) else ReferenceLine()
            whole.setVisible(index < len(lines))
            value.show_value(line.value, problems.get(("lines", index, "value"), ""))
            text.show_value(line.label)

    def _add_line(self, index: int) -> None:
        name = f"{self._name} reference line {index + 1}"
        value = Field(name, "Draw a dashed line at this value. Empty the row to remove it.", 7)
        text = Field(f"{name} label", "Written beside the line.")
        text.setPlaceholderText("its label")
        value.entered.connect(partial(self._enter_line, index, "value"))
        text.entered.connect(partial(self._enter_line, index, "label"))
        self._layout.addWidget(whole := captioned("  Line at", value, text))
        self.setTabOrder(self._lines[-1][2] if self._lines else self._log, value)
        self.setTabOrder(value, text)
        self._lines.append((whole, value, text))

    def _enter(self, cell: str, value: object) -> None:
        entry = self._axis.entry_in(self._style).having((cell,), value)
        self._restyle("change an axis", with_entry(self._style, entry))

    def _enter_line(self, index: int, cell: str, text: str) -> None:
        lines = [*self._axis.entry_in(self._style).lines, ReferenceLine()]
        index = min(index, len(lines) - 1)
        lines[index] = lines[index].having((cell,), text)
        self._enter("lines", tuple(each for each in lines if not each.is_blank))

    def _choose(self, cell: str, value: str) -> None:
        entry = self._style.axis(self._side, self._axis.title).having((cell,), value)
        self._restyle(f"change an axis' {cell}", self._style.with_axis(entry))

    def _choose_unit(self, unit: str) -> None:
        if self._is_profiles:
            field = "time_unit" if self._side == "x" else "output_unit"
            self._session.set("change an axis' unit", ("view", field), unit)
        else:
            self._choose("unit", "" if unit == self._axis.units[0] else unit)

    def _choose_scale(self, is_log: bool) -> None:
        if self._is_profiles:
            self._session.set("switch log axis", ("view", "log_axis"), is_log)
        else:
            self._choose("scale", "" if is_log == self._axis.is_log else "log" if is_log else "linear")
