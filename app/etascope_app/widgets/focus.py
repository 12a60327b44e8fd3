"""The order in which Tab visits controls.

Qt's own is the order in which they were made, and many are made again whenever the model changes shape.
"""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QGridLayout, QLayout, QWidget


def _laid_out(layout: QLayout) -> Iterator[QWidget]:
    places = list(range(layout.count()))
    if isinstance(layout, QGridLayout):
        places.sort(key=layout.getItemPosition)  # type: ignore[arg-type]
    for item in filter(None, map(layout.itemAt, places)):
        if inner := item.layout():
            yield from _laid_out(inner)
        elif widget := item.widget():
            yield widget


def _reading_order(widget: QWidget) -> Iterator[QWidget]:
    yield widget
    layout = widget.layout()
    placed = list(_laid_out(layout)) if layout else []
    others = [each for each in widget.children() if isinstance(each, QWidget) and each not in placed]
    for child in (*placed, *sorted(others, key=lambda each: (each.y(), each.x()))):
        if child.isVisible() and not child.isWindow():
            yield from _reading_order(child)


def _is_stop(widget: QWidget) -> bool:
    takes_tab = widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value
    return bool(takes_tab) and widget.isEnabled() and not widget.focusProxy()


def tab_stops(within: QWidget) -> list[QWidget]:
    return list(filter(_is_stop, _reading_order(within)))


def move_focus(window: QWidget, forward: bool) -> bool:
    widgets = list(_reading_order(window))[:: 1 if forward else -1]
    focused = QApplication.focusWidget()
    start = widgets.index(focused) + 1 if focused in widgets else 0
    target = next(filter(_is_stop, (*widgets[start:], *widgets[:start])), None)
    if target:
        target.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
    return target is not None
