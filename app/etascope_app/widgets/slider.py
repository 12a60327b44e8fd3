"""A slider for a real number. A whole drag is one undo step."""

import math
from dataclasses import dataclass

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSlider, QSlider, QStyle

from etascope.core.numbers import format_number
from etascope_app.session import Session
from etascope_app.widgets.basics import describe

_STEPS = 1000
_HANDLE = 14


@dataclass(frozen=True)
class SliderRange:
    """The values that a slider spans, with conversions to and from its position between 0 and 1."""

    low: float
    high: float
    logarithmic: bool = False

    def value(self, share: float) -> float:
        if self.logarithmic:
            return float(self.low * (self.high / self.low) ** share)
        return self.low + (self.high - self.low) * share

    def share(self, value: float) -> float:
        if not self.low < self.high or not math.isfinite(self.high - self.low):
            return 0.5
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


class ValueSlider(QSlider):
    moved = Signal(str)

    def __init__(self, session: Session, name: str, tip: str = "") -> None:
        super().__init__(Qt.Orientation.Horizontal)
        describe(self, f"{name} slider", f"{tip} Drag it, or use the arrow keys.".strip())
        self._range: SliderRange | None = None
        self.setRange(0, _STEPS)
        self.setSingleStep(10)
        self.setPageStep(100)
        self.setMinimumWidth(56)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.sliderPressed.connect(session.begin_drag)
        self.sliderReleased.connect(session.end_drag)
        self.actionTriggered.connect(self._report)

    def show_value(self, value: float, around: SliderRange) -> None:
        """Move the handle. The range is kept until the value nears one of its ends, and is then `around`."""
        if self.isSliderDown():
            return
        if self._range is None or not 0.01 < self._range.share(value) < 0.99:
            self._range = around
        self.setValue(round(_STEPS * self._range.share(value)))

    def _report(self) -> None:
        if span := self._range:
            value = float(format_number(span.value(self.sliderPosition() / _STEPS), 3))
            self.moved.emit(format_number(min(max(value, span.low), span.high)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        # A click beside the handle moves the handle there and starts a drag.
        room, x = self.width() - _HANDLE, round(event.position().x() - _HANDLE / 2)
        handle = QStyle.sliderPositionFromValue(0, _STEPS, self.value(), room)
        if event.button() == Qt.MouseButton.LeftButton and abs(x - handle) > _HANDLE / 2 - 1:
            self.setValue(QStyle.sliderValueFromPosition(0, _STEPS, x, room))
            super().mousePressEvent(event)
            self.triggerAction(QAbstractSlider.SliderAction.SliderMove)
        else:
            super().mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past must not change the model.
