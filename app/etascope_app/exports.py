"""Exporting, with its dialogs."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from etascope import EtascopeError
from etascope.formats.files import replacing
from etascope_app.actions import Command
from etascope_app.documents import Documents
from etascope_app.panels.dataset import DatasetPage
from etascope_app.panels.profiles import ProfilesPanel
from etascope_app.panels.view import View
from etascope_app.state.jobs import export_dataset, export_measures
from etascope_app.state.service import Job
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.widgets.dialogs import ask_path, attempt, show_error
from etascope_app.widgets.fields import bring_forward, commit_typing


class Exports(QObject):
    announced = Signal(str)

    def __init__(
        self, window: QWidget, session: Session, documents: Documents, current_view: Callable[[], QWidget]
    ) -> None:
        super().__init__(window)
        self._window, self._session, self._documents, self._current_view = (
            window,
            session,
            documents,
            current_view,
        )
        self.worker = Worker(self)
        self.worker.result.connect(self._exported)
        self.worker.failed.connect(lambda error: show_error(window, "Nothing was exported", str(error)))

    def commands(self) -> list[Command]:
        return [
            Command("export_data", "Export the &data set…", self.preview_or_export, "Ctrl+E"),
            Command("export_plot", "Export the &plot…", self.export_plot, "Ctrl+Shift+E"),
        ]

    def preview_or_export(self) -> None:
        """The first time, show the preview. From the preview, go on to the file."""
        page = self._window.findChild(DatasetPage)
        assert page
        if page.isVisible():
            self.export_dataset()
        else:
            commit_typing()
            bring_forward(page)

    def export_plot(self) -> None:
        commit_typing()
        view = self._current_view()
        assert isinstance(view, (View, ProfilesPanel))
        if view.feed.problems:
            show_error(
                self._window, "Nothing was exported", f"The plot is out of date. {view.feed.problems[0]}"
            )
        elif not view.feed.is_current:
            show_error(self._window, "Nothing was exported", "The plot is not finished yet.")
        elif canvas := view.canvas():
            self.export_image(canvas.image())
        else:
            show_error(self._window, "Nothing was exported", "No plot is in view.")

    def export_dataset(self) -> None:
        self._export(export_dataset, "the data set", self._documents.title)

    def export_measures(self) -> None:
        self._export(
            export_measures, "each subject's exposure", f"{self._documents.title} exposure", "exposure"
        )

    def _export(self, job: Job, what: str, name: str, *needs: str) -> None:
        commit_typing()
        if problems := self._session.checked.blocking(*needs):
            show_error(self._window, "Nothing was exported", f"Put this right first. {problems[0]}")
        elif self.worker.is_busy:
            show_error(
                self._window, "Nothing was exported", "Another export is running. Wait for it, or cancel it."
            )
        elif path := ask_path(self._window, f"Export {what}", "CSV (*.csv)", f"{name}.csv"):
            self.worker.submit(job, self._session.project, path)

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

        if chosen := ask_path(
            self._window, "Export the plot", "PNG image (*.png)", f"{self._documents.title}.png"
        ):
            attempt(self._window, "Nothing was exported", lambda: write(chosen))
