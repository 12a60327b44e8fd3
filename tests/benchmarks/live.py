"""Drags a slider in the real window, and times each edit until its result is painted.

Usage: xvfb-run -a -s "-screen 0 1366x768x24" python tests/benchmarks/live.py [PEER.R]

`Rscript PEER.R WORKLOAD SUBJECTS` must print rxode2's seconds. Exits with 1 if a target is missed.
"""

# ruff: noqa: I001
import etascope_app.cli  # noqa: F401  First, as in the program, since it sets numpy's threads.

import gc
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget
from workloads import peer_seconds, project_of

from etascope.formats.library.bundled import examples
from etascope.formats.project_file import read_project
from etascope_app.widgets.histogram import EffectHistogram
from etascope_app.workers.export_jobs import export_dataset
from etascope_app.workers.worker import Worker
from etascope_app.window.main_window import MainWindow

MOVES, ROUNDS, PAUSE = 30, 3, 0.02
DRAGS = (("linear", "v"), ("linear", "v variability"), ("saturable", "v"), ("stiff", "v"))
LAUNCH = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from etascope_app.cli import main

def watched(application, run=QApplication.exec):
    (window,) = [each for each in application.topLevelWidgets() if hasattr(each, "live")]
    def painted():
        window.repaint()
        application.sync()
        print(flush=True)
        window.close()
    assert window.is_at_start
    def when_shown():
        painted() if window.windowHandle().isExposed() else QTimer.singleShot(1, when_shown)
    QTimer.singleShot(0, when_shown)
    return run()

QApplication.exec = watched
main([])
"""


class Watcher(QObject):
    """Notes what the plots last painted, and the longest time that the event loop was held up."""

    def __init__(self, window):
        super().__init__(window)
        self._live, self._judged = window.live, window.panels.regimens.feed
        self._bands, self._etas = window.profiles.plot.viewport(), []
        self._painted, self.stalls, self._beat = {}, [], time.perf_counter()
        self._projects = {}
        self._bands.installEventFilter(self)
        timer = QTimer(self, interval=10, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(self._note_beat)
        timer.start()

    def _note_beat(self):
        self.stalls.append(time.perf_counter() - self._beat)
        self._beat = time.perf_counter()

    def watch_histograms(self):
        """They are made anew for each project. Those that are scrolled out of view are never painted."""
        found = self.parent().findChildren(EffectHistogram)
        self._etas = [each for each in found if not each.visibleRegion().isEmpty()]
        assert self._etas
        for each in self._etas:
            self._painted[each] = each.spread
            each.installEventFilter(self)

    def restart(self):
        self.stalls, self._beat = [], time.perf_counter()

    def eventFilter(self, widget, event):
        if event.type() == QEvent.Type.Paint:
            self._painted[widget] = self._live.result if widget is self._bands else widget.spread
            self._projects[widget] = self._live.project
        return False

    def shows(self, project, *, whole):
        """Whether bands and etas are painted; and if `whole`, those of all subjects with their attainment."""
        bands, etas = self._painted[self._bands], [self._painted[each] for each in self._etas]
        if self._projects[self._bands].model != project.model:
            return False
        if not {(each.title, each.sd) for each in etas} <= {(each.title, each.sd) for each in bands.spreads}:
            return False
        return not whole or (not bands.is_preview and self._judged.project.model == project.model)


def wait(condition):
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.sync()  # Whatever is still to be painted, and the X server's share of the work.


def pause(seconds):
    end = time.perf_counter() + seconds
    wait(lambda: time.perf_counter() > end)


def named(window, name):
    return next(
        each for each in window.findChildren(QWidget) if each.accessibleName() == name and each.isVisible()
    )


def drag(window, watcher, title, *, whole):
    """The seconds of each edit, and of the last one until its whole result."""
    slider, session, seconds = named(window, f"{title} slider"), window.session, []
    start = QPoint(7 + (slider.width() - 14) * slider.value() // slider.maximum(), slider.height() // 2)
    QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=start)
    for move in range(1, MOVES + 1):
        pause(PAUSE)
        before, began = session.project, time.perf_counter()
        QTest.mouseMove(slider, start + QPoint(move, 0))
        if session.project != before:
            wait(partial(watcher.shows, session.project, whole=whole))
            seconds.append(time.perf_counter() - began)
    wait(partial(watcher.shows, session.project, whole=True))
    full = time.perf_counter() - began
    QTest.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=start + QPoint(MOVES, 0))
    pause(0.2)
    return seconds, full


def opened(window, watcher, project):
    window.session.open(project)
    wait(lambda: window.live.is_current and window.panels.regimens.feed.is_current)
    pause(0.3)
    watcher.watch_histograms()
    watcher.restart()


def launch_seconds(folder):
    """With compiled bytecode, as any start after the first has."""
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    settings |= dict.fromkeys(["PYTHONPYCACHEPREFIX", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], folder)
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", LAUNCH], stdout=subprocess.PIPE, env=settings) as process:
        process.stdout.readline()
        return time.perf_counter() - began


def edits(window, watcher, peer):
    print("| Workload | Slider | Median edit | Slowest | Whole result | Longest stall |\n|" + "---|" * 6)
    medians, theirs = [], []
    for workload, title in DRAGS:
        seconds, fulls, stall = [], [], 0
        for number in range(ROUNDS):
            theirs.append(peer_seconds(peer, "linear", 1000))  # In turns, because a machine's speed drifts.
            opened(window, watcher, project_of(workload).having(("seed",), number))  # Nothing is cached.
            times, full = drag(window, watcher, title, whole=workload == "linear")
            seconds, fulls, stall = [*seconds, *times], [*fulls, full], max(stall, *watcher.stalls)
        medians.append(np.median(seconds))
        cells = (medians[-1], max(seconds), np.median(fulls), stall)
        print(
            f"| {workload} | {title} | {' | '.join(f'{each * 1e3:,.0f} ms' for each in cells)} |", flush=True
        )
    print(f"\nrxode2, one regimen of the linear workload: {np.median(theirs) * 1e3:.0f} ms")
    return max(medians) > np.median(theirs) / 4


def sizes(window, watcher):
    print(
        "\n| Linear, one regimen | Median edit | Whole result | Longest stall | Memory of all processes |\n|"
        + "---|" * 5
    )
    for name, project in (
        ("100,000 subjects", project_of("linear", 1, 100_000)),
        ("A year, twice daily", project_of("linear", 1).having(("regimens", 0, "doses", 0, "count"), "730")),
    ):
        opened(window, watcher, project)
        seconds, full = drag(window, watcher, "v", whole=False)
        memory = sum(each.memory_info().rss for each in (psutil.Process(), *psutil.Process().children()))
        cells = " | ".join(
            f"{each * 1e3:,.0f} ms" for each in (np.median(seconds), full, max(watcher.stalls))
        )
        print(f"| {name} | {cells} | {memory / 1e6:,.0f} MB |", flush=True)


def stalls(window, watcher, folder):
    (theophylline,) = [path for name, path in examples().items() if "heophylline" in name]
    opened(window, watcher, read_project(theophylline).having(("fitting", "fits"), ()))
    window.views.setCurrentWidget(window.pages["Fit"])
    pause(0.3)
    watcher.restart()
    QTest.mouseClick(named(window, "Fit the model"), Qt.MouseButton.LeftButton)
    wait(lambda: not window.fitter.worker.is_busy)
    pause(1.5)
    print(f"Longest stall during a fit: {max(watcher.stalls) * 1e3:.0f} ms")
    window.views.setCurrentWidget(window.profiles)
    project = project_of("linear").having(("sampling",), "0 to 168 by 0.5")
    opened(window, watcher, project)
    window.exports.worker.submit(partial(export_dataset, for_nonmem=True), project, folder / "data.csv")
    seconds, _ = drag(window, watcher, "v", whole=True)
    assert window.exports.worker.is_busy
    wait(lambda: not window.exports.worker.is_busy)
    print(
        f"During an export: longest stall {max(watcher.stalls) * 1e3:.0f} ms, "
        f"median edit {np.median(seconds) * 1e3:.0f} ms"
    )


def main(peer):
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        launches = [launch_seconds(folder) for _ in range(6)]
        print(f"From launch to the painted start page: {np.median(launches[1:]):.2f} s\n")
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        window = MainWindow(Worker())
        window.show()
        gc.freeze()  # As at the program's start.
        watcher = Watcher(window)
        missed = edits(window, watcher, peer)
        sizes(window, watcher)
        stalls(window, watcher, Path(folder))
        window.session.history.setClean()
        window.close()
        window.deleteLater()
        application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else None))
