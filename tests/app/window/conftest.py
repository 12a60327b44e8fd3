import multiprocessing
from contextlib import contextmanager

import pytest
from PySide6.QtCore import QEvent, QSettings

from etascope_app.window.main_window import MainWindow
from etascope_app.workers.worker import Worker
from user import User


@contextmanager
def opened_window(qapp, tmp_path_factory):
    others = set(multiprocessing.active_children())
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(
        QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path_factory.mktemp("settings"))
    )
    window = MainWindow(Worker())
    window.resize(1366, 768)
    window.show()
    yield window
    window.session.history.setClean()
    assert window.close()
    assert set(multiprocessing.active_children()) <= others
    # Left to Python's exit, these are destroyed in an order that can crash.
    qapp.clipboard().clear()
    window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture(scope="session")
def shared_window(qapp, tmp_path_factory):
    """Starting the workers takes seconds, so the tests share one window."""
    with opened_window(qapp, tmp_path_factory) as window:
        yield window


@pytest.fixture
def lone_user(qtbot, qapp, tmp_path_factory):
    """With a window of their own, which they may leave in any state."""
    with opened_window(qapp, tmp_path_factory) as window:
        yield User(qtbot, window)


@pytest.fixture
def user(qtbot, shared_window):
    user = User(qtbot, shared_window)
    user.start_afresh()
    yield user
    assert not user.messages(), "A message was left unread"
