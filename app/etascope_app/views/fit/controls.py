"""The controls that a page asks for."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QToolButton, QWidget

from etascope.analyses.fit.context import Control
from etascope_app.widgets.basics import STRETCH, chip, column, holder, label, row
from etascope_app.widgets.fields import Choice, Field

_ACROSS = 4


class Controls(QWidget):
    """The widgets are rebuilt only when a page has other controls, so that the focus is not lost."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.chosen: dict[str, str] = {}
        self.shown: dict[str, str] = {}  # With the page's own choices where the user has made none.
        self._shape: object = None
        self._widgets: list[QWidget] = []
        self._content = QWidget()
        self._layout = row(self._content)
        self.setLayout(self._layout)

    def show_controls(self, controls: Sequence[Control]) -> None:
        self.shown = {each.name: each.value for each in controls}
        controls = [each for each in controls if len(each.options) != 1]
        if (shape := [(each.kind, each.name) for each in controls]) != self._shape:
            self._shape, self._widgets, layout = shape, [self._build(each) for each in controls], column()
            parts = [
                row(widget) if control.kind == "switch" else row(label(control.name), widget)
                for control, widget in zip(controls, self._widgets, strict=True)
            ]
            for first in range(0, len(parts), _ACROSS):
                layout.addLayout(row(*parts[first : first + _ACROSS], STRETCH, spacing=10))
            old, self._content = self._content, holder(layout)
            self._layout.replaceWidget(old, self._content)
            old.hide()
            old.deleteLater()
        for control, widget in zip(controls, self._widgets, strict=True):
            if isinstance(widget, Choice):
                widget.show_value(control.value, control.options)
            elif isinstance(widget, Field):
                widget.show_value(control.value)
            elif isinstance(widget, QToolButton):
                widget.setChecked(bool(control.value))
        self.setVisible(bool(controls))

    def _build(self, control: Control) -> QWidget:
        name, choose = control.name, partial(self._choose, control.name)
        if control.kind == "switch":
            return chip(name, f"{name} switch", control.tip, lambda is_on: choose("on" if is_on else ""))
        if control.kind == "choice":
            choice = Choice(name, control.tip)
            choice.chosen.connect(choose)
            return choice
        field = Field(name, control.tip, 5)
        field.setPlaceholderText("auto")
        field.entered.connect(choose)
        return field

    def _choose(self, name: str, value: str) -> None:
        self.chosen[name] = self.shown[name] = value
        self.changed.emit()
