"""Opening, saving and exporting, with their dialogs."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from etascope import EtascopeError
from etascope.formats.files import replacing
from etascope.formats.project_file import SUFFIX, first_example, is_project, read_project, save_project
from etascope_app.state.jobs import export_dataset
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.widgets.fields import commit_typing
from etascope_app.widgets.messages import message_box, show_error

_Button = QMessageBox.StandardButton


class Documents(QObject):
    renamed = Signal()
    announced = Signal(str)

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self.path: Path | None = None  # Of the project file; a model file is never written over.
        self.title = "Example"
        self._folder = Path.cwd()
        self.exporter = Worker(self)
        self.exporter.result.connect(self._exported)
        self.exporter.failed.connect(lambda error: show_error(window, "Nothing was exported", str(error)))

    def ask_path(self, title: str, filters: str, suggestion: str = "") -> Path | None:
        """A file to open; or, given a name to suggest, one to write."""
        dialog = QFileDialog(self._window, title, str(self._folder), filters)
        dialog.setFileMode(QFileDialog.FileMode.AnyFile if suggestion else QFileDialog.FileMode.ExistingFile)
        if suggestion:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setDefaultSuffix(Path(suggestion).suffix[1:])
            dialog.selectFile(suggestion)
        path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
        dialog.deleteLater()
        self._folder = path.parent if path else self._folder
        return path

    def _attempt(self, title: str, act: Callable[[], None]) -> bool:
        try:
            act()
        except EtascopeError as error:
            show_error(self._window, title, str(error))
            return False
        return True

    def may_discard(self) -> bool:
        """Ask about unsaved work."""
        commit_typing()
        if self._session.history.isClean():
            return True
        box = message_box(self._window, "Unsaved changes", f"Save the changes to “{self.title}”?")
        box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
        answer = box.exec()
        return answer == _Button.Discard or (answer == _Button.Save and self.save())

    def _name(self, path: Path | None, title: str) -> None:
        self.path, self.title = path, title
        self.renamed.emit()

    def new(self) -> None:
        if self.may_discard():
            self._session.open(first_example())
            self._name(None, "Example")

    def choose_and_open(self) -> None:
        if path := self.ask_path("Open", f"Projects and models (*{SUFFIX} *.R *.r *.txt);;All files (*)"):
            self.open(path)

    def open(self, path: Path) -> None:
        def read() -> None:
            read_project(path)  # A damaged file is reported before any question is asked.
            if self.may_discard():
                self._session.open(read_project(path))
                self._folder = path.parent
                self._name(path if is_project(path) else None, path.stem)

        self._attempt("The file cannot be opened", read)

    def save(self) -> bool:
        return self._save_to(self.path) if self.path else self.save_as()

    def save_as(self) -> bool:
        path = self.ask_path("Save the project", f"Etascope project (*{SUFFIX})", self.title + SUFFIX)
        if path and not is_project(path):
            path = path.with_name(path.name + SUFFIX)
            if path.exists():
                show_error(
                    self._window,
                    "The project was not saved",
                    f"{path.name} exists. Choose it by its full name to replace it.",
                )
                return False
        return path is not None and self._save_to(path)

    def _save_to(self, path: Path) -> bool:
        commit_typing()
        if not self._attempt("The project was not saved", lambda: save_project(self._session.project, path)):
            return False
        self._session.history.setClean()
        self._name(path, path.stem)
        self.announced.emit(f"Saved {path.name}.")
        return True

    def export_dataset(self) -> None:
        commit_typing()
        if problems := self._session.checked.problems:
            show_error(
                self._window, "Nothing was exported", f"Put this right first. {next(iter(problems.values()))}"
            )
        elif self.exporter.is_busy:
            show_error(
                self._window, "Nothing was exported", "Another export is running. Wait for it, or cancel it."
            )
        elif path := self.ask_path("Export the data set", "CSV for NONMEM (*.csv)", f"{self.title}.csv"):
            self.exporter.submit(export_dataset, self._session.project, path)

    def _exported(self, outcome: tuple[str, str]) -> None:
        written, warning = outcome
        self.announced.emit(written)
        if warning:
            show_error(
                self._window,
                "Some subjects have no result",
                f"{written} Missing values are marked.\n\n{warning}",
            )

    def export_image(self, image: QImage) -> None:
        def write(path: Path) -> None:
            with replacing(path) as draft:
                if not image.save(str(draft)):
                    raise EtascopeError(f"{path.name} cannot be written. Does its name end in .png?")
            self.announced.emit(f"Wrote {path.name}.")

        if chosen := self.ask_path("Export the plot", "PNG image (*.png)", f"{self.title}.png"):
            self._attempt("Nothing was exported", lambda: write(chosen))
