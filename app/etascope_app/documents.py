"""Opening, saving and exporting, with their dialogs."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMessageBox, QWidget

from etascope import EtascopeError
from etascope.formats.files import replacing
from etascope.formats.library import examples, first_example
from etascope.formats.project_file import SUFFIX, is_project, read_project, save_project
from etascope_app.state.jobs import export_dataset, export_measures
from etascope_app.state.service import Job
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.widgets.dialogs import ask_path, message_box, show_error
from etascope_app.widgets.fields import commit_typing

_Button = QMessageBox.StandardButton


def titled_examples() -> dict[str, Path]:
    """Their names come from file names, which are in lower case."""
    return {
        re.sub(r"\b(mic|inr)\b", lambda match: match[0].upper(), name): path
        for name, path in examples().items()
    }


class Documents(QObject):
    renamed = Signal()
    announced = Signal(str)

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self.path: Path | None = None  # Of the project file; a model file is never written over.
        self.title = "Example"
        self.exporter = Worker(self)
        self.exporter.result.connect(self._exported)
        self.exporter.failed.connect(lambda error: show_error(window, "Nothing was exported", str(error)))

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
        if not self._session.has_unsaved_work:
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
        if path := ask_path(
            self._window, "Open", f"Projects and models (*{SUFFIX} *.R *.r *.txt);;All files (*)"
        ):
            self.open(path)

    def open(self, path: Path, shipped_as: str = "") -> None:
        """What comes with Etascope opens under a title, and is never saved over."""

        def read() -> None:
            read_project(path)  # A damaged file is reported before any question is asked.
            if self.may_discard():
                self._session.open(read_project(path))
                self._name(path if is_project(path) and not shipped_as else None, shipped_as or path.stem)

        self._attempt("The file cannot be opened", read)

    def save(self) -> bool:
        return self._save_to(self.path) if self.path else self.save_as()

    def save_as(self) -> bool:
        path = ask_path(
            self._window, "Save the project", f"Etascope project (*{SUFFIX})", self.title + SUFFIX
        )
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
        self._export(export_dataset, "the data set", self.title)

    def export_measures(self) -> None:
        self._export(export_measures, "each subject's exposure", f"{self.title} exposure", "exposure")

    def _export(self, job: Job, what: str, name: str, *needs: str) -> None:
        commit_typing()
        if problems := self._session.checked.blocking(*needs):
            show_error(self._window, "Nothing was exported", f"Put this right first. {problems[0]}")
        elif self.exporter.is_busy:
            show_error(
                self._window, "Nothing was exported", "Another export is running. Wait for it, or cancel it."
            )
        elif path := ask_path(self._window, f"Export {what}", "CSV (*.csv)", f"{name}.csv"):
            self.exporter.submit(job, self._session.project, path)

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

        if chosen := ask_path(self._window, "Export the plot", "PNG image (*.png)", f"{self.title}.png"):
            self._attempt("Nothing was exported", lambda: write(chosen))
