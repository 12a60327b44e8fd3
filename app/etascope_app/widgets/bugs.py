"""The dialog for an error that Etascope did not expect."""

import platform
import sys
import threading
import time
import traceback
from importlib.metadata import version
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal, qVersion
from PySide6.QtWidgets import QApplication, QMessageBox, QWidget

from etascope_app.widgets.dialogs import message_box

_MOST_KEPT = 10
# How long a dismissed error is not shown again. An error in painting would reopen the dialog at once.
_QUIET_SECONDS = 30


class Bugs(QObject):
    """Shows uncaught exceptions in one dialog. Those that occur while it is open are added to its details."""

    found = Signal(str)  # A traceback. Any thread may emit it.
    announced = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._box: QMessageBox | None = None
        self._details: list[str] = []
        self._dismissed: dict[str, float] = {}
        self.found.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def catch_all(self) -> None:
        sys.excepthook = self._catch
        threading.excepthook = lambda info: self._catch(info.exc_type, info.exc_value, info.exc_traceback)

    def _catch(
        self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.found.emit("".join(traceback.format_exception(kind, error, trace)))

    def _show(self, details: str) -> None:
        if time.monotonic() < self._dismissed.get(details, 0):
            self.announced.emit("The same unexpected error came again. Your work can still be saved.")
        elif details not in self._details and len(self._details) < _MOST_KEPT:
            self._details.append(details)
            self._box = self._box or self._make_box()
            setting = (
                f"Etascope {version('etascope')}, Python {platform.python_version()}, "
                f"Qt {qVersion()}, {platform.platform()}"
            )
            self._box.setDetailedText("\n\n".join([setting, *self._details]))
            self._box.show()

    def _make_box(self) -> QMessageBox:
        box = message_box(
            self._window,
            "Unexpected error",
            "Something went wrong inside Etascope. Your work is still open, and can be saved.",
        )
        box.setEscapeButton(box.addButton(QMessageBox.StandardButton.Close))
        copy = box.addButton("Copy the details", QMessageBox.ButtonRole.ActionRole)
        copy.clicked.disconnect()  # By default, every button closes the dialog.
        copy.clicked.connect(lambda: QApplication.clipboard().setText(box.detailedText()))
        box.finished.connect(self._dismiss)
        return box

    def _dismiss(self) -> None:
        now = time.monotonic()
        recent = {details: until for details, until in self._dismissed.items() if until > now}
        self._dismissed = recent | dict.fromkeys(self._details, now + _QUIET_SECONDS)
        self._box, self._details = None, []


def report_bug(source: QObject, details: str) -> None:
    """Show a traceback in the error dialog of the window that contains `source`."""
    while parent := source.parent():
        source = parent
    bugs = source.findChild(Bugs)
    assert bugs
    bugs.found.emit(details)
