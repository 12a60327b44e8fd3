"""The library: a searchable gallery of models, with a preview."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QSize, QStandardPaths, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QInputDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from etascope.formats.library.catalogue import (
    OWN,
    LibraryEntry,
    add_own_model,
    make_folder,
    own_models,
    search,
    shipped,
)
from etascope_app.session import Session
from etascope_app.theme import theme
from etascope_app.widgets.basics import STRETCH, button, card, column, describe, row
from etascope_app.widgets.dialogs import attempt
from etascope_app.widgets.fields import commit_typing
from etascope_app.window.documents import Documents
from etascope_app.window.library_preview import LibraryPreview

_ENTRY = Qt.ItemDataRole.UserRole
_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def own_folder() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppDataLocation)) / "models"


def add_to_own_models(parent: QWidget, session: Session, documents: Documents) -> str:
    """Ask for a name and save the open model in the library. Returns the name, or "" if it was not saved."""
    commit_typing()
    title, agreed = QInputDialog.getText(parent, "Add to my models", "Name", text=documents.title)
    if agreed and attempt(
        parent, "The model was not added", lambda: add_own_model(own_folder(), title, session.project)
    ):
        documents.announced.emit(f"Added “{title.strip()}” to my models.")
        return title.strip()
    return ""


class LibraryDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, documents: Documents) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model library")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._documents = session, documents
        self.query = QLineEdit(
            placeholderText="Search: TMDD, indirect response, oral…", clearButtonEnabled=True
        )
        describe(self.query, "Search the library", "Searches names, kinds, descriptions and synonyms.")
        self.list, self.preview = QListWidget(), LibraryPreview()
        describe(self.list, "Models")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for widget in (self.query, self.list):
            widget.setFixedWidth(300)
        self._open = button("Open", self._open_current, primary=True)
        others = (
            self._button(
                "Add the open model…", self._add, "Keep it under My models, with its population and doses."
            ),
            self._button(
                "Show my folder",
                self._show_folder,
                "Model files and projects in it are listed under My models.",
            ),
        )
        close = self._button("Close", self.reject)
        self.setLayout(
            column(
                row(column(self.query, self.list), card(self.preview), spacing=10),
                row(*others, STRETCH, close, self._open),
                margin=12,
                spacing=10,
            )
        )
        self._open.setDefault(True)
        self.query.textChanged.connect(self._fill)
        self.query.installEventFilter(self)
        self.list.currentItemChanged.connect(self._show_current)
        self.list.itemDoubleClicked.connect(self._open_item)
        self._read_entries()
        self.resize(QSize(1060, 680).boundedTo(parent.size()))
        self.query.setFocus()

    @staticmethod
    def _button(text: str, act: Callable[[], object], tip: str = "") -> QWidget:
        widget = button(text, act, tip=tip)
        widget.setAutoDefault(False)
        return widget

    @property
    def current(self) -> LibraryEntry | None:
        item = self.list.currentItem()
        return item.data(_ENTRY) if item else None

    def _read_entries(self) -> None:
        self._entries = [*own_models(own_folder()), *shipped()]
        self._fill()

    def _fill(self) -> None:
        self.list.clear()
        found = search(self._entries, self.query.text())
        bold = self.list.font()
        bold.setBold(True)
        for kind in dict.fromkeys(each.kind for each in found):
            heading = QListWidgetItem(kind, self.list)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            heading.setFont(bold)
            heading.setBackground(theme().series(0, 0.1))
            for entry in (each for each in found if each.kind == kind):
                item = QListWidgetItem(f"   {entry.title}", self.list)
                item.setData(_ENTRY, entry)
                item.setSizeHint(QSize(0, self.fontMetrics().height() + 6))
        if found:
            self.list.setCurrentRow(1)
        else:
            self._show_current()

    def _show_current(self) -> None:
        self._open.setEnabled(self.current is not None)
        self.preview.show_entry(self.current)

    def _open_item(self, item: QListWidgetItem) -> None:
        if item.data(_ENTRY):
            self._open_current()

    def _open_current(self) -> None:
        if entry := self.current:
            self.accept()
            self._documents.open_copy(entry.load, entry.title)

    def _add(self) -> None:
        if title := add_to_own_models(self, self._session, self._documents):
            self.query.setText(f"{OWN} {title}")
            self._read_entries()

    def _show_folder(self) -> None:
        if attempt(self, "The folder cannot be shown", lambda: make_folder(own_folder())):
            QDesktopServices.openUrl(QUrl.fromLocalFile(own_folder()))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The arrow keys move through the list while the search keeps the focus."""
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in _LIST_KEYS
        ):
            QApplication.sendEvent(self.list, event)
            return True
        return False
