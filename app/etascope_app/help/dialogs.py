"""What the Help menu opens."""

from collections.abc import Mapping
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDialog, QHeaderView, QMessageBox, QWidget

from etascope_app.widgets.actions import keys_of, title_of
from etascope_app.widgets.basics import STRETCH, button, column, row
from etascope_app.widgets.table import ResultTable

_IN_CONTROLS = (
    ("Next or previous control", "Tab, Shift+Tab"),
    ("Move a slider", "Arrows, Page Up, Page Down"),
    ("Take back what is being typed", "Esc"),
    ("Edit a cell", "Enter, F2"),
    ("Cut, copy or paste cells", "Ctrl+X, Ctrl+C, Ctrl+V"),
    ("Clear cells, or delete selected rows", "Del"),
)


def show_manual(window: QWidget, topic: str) -> None:
    # Imported here, because its Markdown parser loads slowly.
    from etascope_app.help.viewer import ManualViewer

    viewer = window.findChild(ManualViewer) or ManualViewer(window)
    viewer.show()
    viewer.raise_()
    viewer.activateWindow()
    viewer.reader.go_to(topic)


def show_shortcuts(window: QWidget, actions: Mapping[str, QAction]) -> None:
    dialog, table = QDialog(window), ResultTable("Shortcuts")
    dialog.setWindowTitle("Keyboard shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    rows = [(title_of(each), keys_of(each)) for each in actions.values() if keys_of(each)]
    table.show_cells(("Command", "Keys"), [*rows, *_IN_CONTROLS])
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    dialog.setLayout(column(table, row(STRETCH, button("Close", dialog.close)), margin=12))
    dialog.resize(560, min(window.height(), 900) - 40)
    dialog.open()


def show_about(window: QWidget) -> None:
    text = "For research and teaching, not for dosing a patient.\nMIT licence."
    QMessageBox.about(window, "About Etascope", f"Etascope {version('etascope')}\n\n{text}")
