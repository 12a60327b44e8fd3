"""Uses the window at random, with the mouse and the keyboard, for the endurance test and the soak run."""

import random
from collections import deque

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QSize, Qt, QTimer
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QMessageBox, QSplitterHandle, QTabBar

from etascope_app.plots.canvas import Canvas
from etascope_app.plots.profile import ProfilePlot
from etascope_app.widgets.fields import Field
from etascope_app.widgets.sheet import Sheet
from etascope_app.widgets.slider import ValueSlider
from user import CONTROL, LEFT

PLAUSIBLE = ["0.5", "1", "2", "3", "5", "12", "24", "40", "70"]
AWKWARD = ["", "0", "-1", "1e-9", "abc", "1,5", "50%", "2 to 3", "1 g", "2 d", "<b>", "WT", "Cmax", "nan"]
# These open the system's dialogs, or start work that takes seconds.
AVOIDED = (
    "…",
    "Export",
    "Import",
    "Fit",
    "Cancel",
    "Copy",
    "Save",
    "Open",
    "New",
    "Library",
    "Example",
    "Manual",
    "library",
)


class Monkey(QObject):
    def __init__(self, user, *, changes_preferences=False):
        """Preferences, such as the theme and the sizes of panes, outlast the window."""
        super().__init__(user.window)
        self.weights = {self.drag: 8, self.type: 6, self.choose: 4, self.click: 6, self.fill: 4}
        self.weights |= {self.switch_view: 8, self.switch_view_by_key: 2, self.undo: 6, self.redo: 2}
        self.weights |= {self.hover: 4, self.drag_in_plot: 2, self.zoom: 1, self.split: 1, self.panels: 1}
        if changes_preferences:
            self.weights |= {self.resize: 1, self.move_divider: 1, self.switch_theme: 0.2}
        self.user, self.window, self.chance = user, user.window, random.Random()
        self.log, self.bugs = deque(maxlen=24), []
        self.window.bugs.found.connect(self.bugs.append)
        self._dialog_closer = QTimer(self, interval=5)
        self._dialog_closer.timeout.connect(self._dismiss)
        self._dialog_closer.start()

    def _dismiss(self):
        for box in self.window.findChildren(QMessageBox):
            if box.isVisible():
                discard = box.button(QMessageBox.StandardButton.Discard)
                discard.click() if discard else box.close()
        if dialog := QApplication.activeModalWidget():
            dialog.close()

    def _any(self, kind, allowed=lambda widget: True):
        found = [
            each
            for each in self.window.findChildren(kind)
            if each.isVisible() and each.isEnabled() and each.window() is self.window and allowed(each)
        ]
        widget = self.chance.choice(found) if found else None
        self.log.append((kind.__name__, widget and widget.accessibleName()))
        return widget

    def _text(self):
        self.log.append(self.chance.choice(PLAUSIBLE if self.chance.random() < 0.8 else AWKWARD))
        return self.log[-1]

    def drag(self):
        if slider := self._any(ValueSlider):
            start = slider.value() / slider.maximum()
            for _ in self.user.drag(
                slider, *np.clip(start + np.arange(4) * self.chance.uniform(-0.04, 0.04), 0, 1)
            ):
                QApplication.processEvents()

    def type(self):
        if field := self._any(Field):
            self.user.type(field, self._text())

    def choose(self):
        if box := self._any(QComboBox, QComboBox.count):
            self.user.choose(box, box.itemText(self.chance.randrange(box.count())))

    def click(self):
        def is_harmless(button):
            name = button.accessibleName() or button.text()
            return name and not any(word in name for word in AVOIDED) and not getattr(button, "menu", bool)()

        if button := self._any(QAbstractButton, is_harmless):
            self.user.click(button)

    def fill(self):
        if sheet := self._any(Sheet):
            shown = [each.title for at, each in enumerate(sheet.columns) if not sheet.isColumnHidden(at)]
            row = self.chance.randrange(sheet.model().rowCount())
            self.user.fill(sheet, row, **{self.chance.choice(shown): self._text()})

    def switch_view(self):
        bar = self._any(QTabBar, QTabBar.count)
        self.user.qtbot.mouseClick(bar, LEFT, pos=bar.tabRect(self.chance.randrange(bar.count())).center())

    def switch_view_by_key(self):
        """Half the time to the profiles, as people do."""
        self._go_to_page(self.chance.choice([1, self.chance.randint(1, self.window.views.count())]), CONTROL)

    def _go_to_page(self, number, modifier):
        self.window.views.tabBar().setFocus()
        self.user.press(Qt.Key(Qt.Key.Key_0 + number), modifier)
        QApplication.processEvents()

    def _point_in(self, widget):
        return QPoint(self.chance.randrange(widget.width()), self.chance.randrange(widget.height()))

    def hover(self):
        if canvas := self._any(Canvas):
            for _ in range(4):
                self.user.move_mouse(canvas.viewport(), self._point_in(canvas))
                QApplication.processEvents()

    def _pull(self, widget, points):
        self.user.qtbot.mousePress(widget, LEFT, pos=points[0])
        for point in points[1:]:
            self.user.qtbot.mouseMove(widget, point)
            QApplication.processEvents()
        self.user.qtbot.mouseRelease(widget, LEFT, pos=points[-1])

    def drag_in_plot(self):
        """Pans, moves a dose, or with no movement selects a subject."""
        if canvas := self._any(Canvas):
            points = [self._point_in(canvas) for _ in range(self.chance.choice([1, 4]))]
            if isinstance(canvas, ProfilePlot) and canvas.profiles and self.chance.random() < 0.5:
                marks = self.chance.choice(self.chance.choice(canvas.panels).named("Dose"))
                for x, y in list(zip(marks.x, marks.y, strict=True))[-1:]:
                    points[0] = canvas.mapFromScene(marks.item.mapToScene(QPointF(x, y)))
            self._pull(canvas.viewport(), points)

    def zoom(self):
        if canvas := self._any(Canvas):
            self.user.turn_wheel(canvas.viewport(), self._point_in(canvas), self.chance.choice([-3, 2, 6]))

    def split(self):
        if box := self._any(QComboBox, lambda box: box.accessibleName() == "Split by" and box.count()):
            self.user.choose(box, box.itemText(self.chance.randrange(box.count())))

    def panels(self):
        self._go_to_page(1, CONTROL)
        if switch := self._any(QAbstractButton, lambda button: button.accessibleName() == "Panels switch"):
            self.user.click(switch)

    def resize(self):
        room = self.window.screen().size()
        smaller = QSize(self.chance.randint(900, room.width()), self.chance.randint(560, room.height()))
        self.window.resize(self.chance.choice([room, smaller]))

    def move_divider(self):
        if handle := self._any(QSplitterHandle):
            middle = handle.rect().center()
            self._pull(handle, [middle, middle + QPoint(1, 1) * self.chance.randint(-80, 80)])

    def switch_theme(self):
        self.user.menu("&View", self.chance.choice(["Light theme", "Dark theme"]))

    def undo(self):
        self.window.profiles.setFocus()
        self.user.undo()

    def redo(self):
        self.user.redo()

    def act(self):
        # Most time is spent in a project that can be simulated.
        is_mending = self.window.session.checked.study is None and self.chance.random() < 0.6
        action = (
            self.undo if is_mending else self.chance.choices([*self.weights], [*self.weights.values()])[0]
        )
        self.log.append(action.__name__)
        action()
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if popup := QApplication.activePopupWidget():
            popup.close()
        self._dismiss()
        self.user.focus_window()
        assert not self.bugs, "\n".join([*self.bugs, f"After {list(self.log)}"])

    def open(self, example):
        self.log.append(example)
        self.user.menu("E&xamples", example)
        # A narrow window folds this field away.
        if field := self._any(Field, lambda field: field.accessibleName() == "Subjects"):
            self.user.type(field, "40")
