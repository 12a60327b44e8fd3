"""Message boxes. They do not block, and show text as text."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget


def message_box(parent: QWidget, title: str, text: str) -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def show_error(parent: QWidget, title: str, text: str) -> None:
    message_box(parent, title, text).open()


def show_bug(parent: QWidget, details: str) -> None:
    if parent.findChild(QMessageBox, "bug"):
        return
    box = message_box(
        parent,
        "Unexpected error",
        "Something went wrong inside Etascope. Your work is still open, and can be saved.",
    )
    box.setObjectName("bug")
    box.setDetailedText(details)
    box.open()
