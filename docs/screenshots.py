"""Makes the manual's pictures. Run it under a display of at least 1366 x 768."""

import tempfile
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from etascope.language.structures import Structure
from etascope.language.variability_edits import add_effect, set_correlation
from etascope.project import edits
from etascope.project.document import DoseRow
from etascope_app.state.worker import Worker
from etascope_app.theme import theme
from etascope_app.window import MainWindow


def shoot(window, name, mode, feed=None):
    theme().choose(mode)
    while not (window.live.is_current and (feed or window.live).is_current):
        QApplication.processEvents()
    QTest.qWait(300)
    window.grab().save(str(Path(__file__).parent / "images" / f"{name}.png"))


def repeated_doses(project):
    project = edits.set_structure(project, Structure(compartments=2))
    for change in (
        partial(add_effect, parameter="lCL"),
        partial(add_effect, parameter="lka"),
        partial(set_correlation, first="eta.V", second="eta.CL", value=0.4),
    ):
        project = edits.edit_model(project, change)
    loading = DoseRow(time="0", amount="500", route="IV", infusion="2")
    doses = loading, DoseRow(time="24", amount="200", route="Oral", interval="24", count="4")
    return project.having(("regimens", 0, "doses"), doses).having(("sampling",), "1, 2, 4, 12 to 168 by 12")


def main():
    application = QApplication([])
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    with tempfile.TemporaryDirectory() as settings:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings)
        window = MainWindow(Worker())
        window.resize(1366, 768)
        window.show()
        window.session.open(repeated_doses(window.session.project))
        shoot(window, "window-light", "Light")
        shoot(window, "window-dark", "Dark")
        window.close()
    application.quit()


if __name__ == "__main__":
    main()
