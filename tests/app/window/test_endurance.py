"""Thousands of random edits through the widgets."""

import gc
import random

import numpy as np
import pandas  # noqa: F401  The window loads it on first use, which would pass for growth.
import pytest
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QMessageBox, QTabBar, QWidget

import memory
from etascope.formats.library import examples
from etascope.project.cache import Cache
from etascope.project.pipeline import pictures
from etascope_app.widgets.fields import Field
from etascope_app.widgets.sheet import Sheet
from etascope_app.widgets.slider import ValueSlider
from user import LEFT

# Each round comes twice. A process keeps the memory of its largest job, so only a repeat can show a leak.
SEEDS = (1, 2, 1, 2)
ACTIONS_PER_MODEL = 60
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
    def __init__(self, user):
        super().__init__()
        self.user, self.window, self.chance = user, user.window, random.Random()
        self.log, self.bugs = [], []
        self._doorman = QTimer(self, interval=5)
        self._doorman.timeout.connect(self._dismiss)
        self._doorman.start()

    def _dismiss(self):
        for box in self.window.findChildren(QMessageBox):
            if box.isVisible():
                self.bugs += [box.detailedText()] * ("Traceback" in box.detailedText())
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

    def undo(self):
        self.window.profiles.setFocus()
        self.user.undo()

    def redo(self):
        self.user.redo()

    def act(self):
        actions = {self.drag: 4, self.type: 3, self.choose: 2, self.click: 3, self.fill: 2}
        actions |= {self.switch_view: 4, self.undo: 3, self.redo: 1}
        # Most time is spent in a project that can be simulated.
        is_mending = self.window.session.checked.study is None and self.chance.random() < 0.6
        (self.undo if is_mending else self.chance.choices([*actions], [*actions.values()])[0])()
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if popup := QApplication.activePopupWidget():
            popup.close()
        self._dismiss()
        self.user.focus_window()
        assert not self.bugs, self.log[-8:]

    def open(self, example):
        self.user.menu("E&xamples", example)
        self.user.type("Subjects", "40")


def assert_the_plot_equals_a_fresh_computation(user):
    window, live = user.window, user.window.live
    window.views.setCurrentWidget(window.profiles)
    while True:
        user.wait(
            lambda: (
                live.problems
                or (
                    live.result
                    and live.result.project == user.project
                    and not live.result.is_preview
                    and live.result.curves
                )
            )
        )
        if not live.problems:
            break
        window.session.history.undo()
    plot, fresh = (
        window.profiles.plot,
        next(each for each in pictures(Cache(), user.project, for_screen=True) if not each.is_preview),
    )
    for traces, curves in zip(plot.traces, fresh.curves, strict=True):
        x, y = traces.median.getData()
        if len(curves.times) > 2400:  # Only their outline is drawn.
            assert y.max() == pytest.approx(np.nanmax(plot._scaled(curves.median)), rel=3e-7)
            continue
        np.testing.assert_array_equal(x, curves.times)
        np.testing.assert_allclose(y, plot._scaled(curves.median), rtol=3e-7, atol=1e-12)


def footprint(user, path):
    """Widgets, Python's objects, and the megabytes of the window and of its workers."""
    user.start_afresh()
    user.picture()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    sizes = []
    for worker in (user.window.live.worker, user.window.exposure.feed.worker):
        for _ in range(6):  # A worker keeps the results of its last few jobs.
            worker.submit(memory.report, path)
            user.wait(lambda worker=worker: not worker.is_busy)
        sizes.append(float(path.read_text()))
    return len(user.window.findChildren(QWidget)), len(gc.get_objects()), memory.megabytes(), max(sizes)


def test_random_work_leaves_no_fault_no_growth_and_a_true_plot(lone_user, tmp_path):
    user = lone_user
    user.start_afresh()
    monkey, footprints = Monkey(user), []
    for seed in SEEDS:
        monkey.chance.seed(seed)
        for example in examples():
            monkey.open(example)
            for _ in range(ACTIONS_PER_MODEL):
                monkey.act()
            assert_the_plot_equals_a_fresh_computation(user)
        footprints.append(footprint(user, tmp_path / "size"))
    monkey.deleteLater()
    # Pages are built, and libraries loaded, when they are first needed.
    widgets, objects, window, worker = np.subtract(footprints[-1], footprints[1])
    assert widgets < 60 and objects < 15_000 and window < 25 and worker < 60, footprints
