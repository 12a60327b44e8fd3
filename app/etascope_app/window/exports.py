"""Exporting, with its dialogs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from etascope.analyses.answer import Analysis
from etascope.analyses.dataset.analysis import DATASET
from etascope.analyses.exposure.analysis import EXPOSURE
from etascope.analyses.profiles.analysis import PROFILES
from etascope.analyses.variability.analysis import VARIABILITY
from etascope.formats.exports.record import Record, recorded
from etascope.formats.source_files import check_output
from etascope_app.plots.drawing import DrawingPlot
from etascope_app.session import Session
from etascope_app.views.dataset import DatasetPage
from etascope_app.widgets.actions import Command
from etascope_app.widgets.basics import add_item
from etascope_app.widgets.dialogs import ask_path, attempt, show_error
from etascope_app.widgets.fields import bring_forward, commit_typing
from etascope_app.window.documents import Documents
from etascope_app.workers import export_jobs as jobs
from etascope_app.workers.export_jobs import NONMEM, TABLES, ExportOutcome, TableFormat
from etascope_app.workers.live_answer import LiveAnswer
from etascope_app.workers.service import Job
from etascope_app.workers.worker import Worker

_PLOTS = (
    TableFormat("PNG image", ".png"),
    TableFormat("SVG drawing", ".svg"),
    TableFormat("PDF drawing", ".pdf"),
)
_REFUSED = "Nothing was exported"


def printed(plot: DrawingPlot, suffix: str) -> bytes:
    """A file's content: the plot at its size and zoom, over its footnote."""
    from etascope.figures.printing import as_bytes  # It loads matplotlib.

    drawing, size = plot.as_shown(), plot.viewport().size()
    assert drawing
    return as_bytes(drawing, suffix, (size.width(), size.height()), plot.footnote)


class Exports(QObject):
    announced = Signal(str)

    def __init__(
        self, window: QWidget, session: Session, documents: Documents, current_view: Callable[[], QWidget]
    ) -> None:
        super().__init__(window)
        self._window, self._session, self._documents = window, session, documents
        self._current_view = current_view
        self.worker = Worker(self, yields=True)
        self.worker.result.connect(self._exported)
        self.worker.failed.connect(lambda error: show_error(window, _REFUSED, str(error)))
        self._feeds: dict[QWidget, LiveAnswer] = {}

    def commands(self) -> list[Command]:
        return [
            Command("export_data", "Export the &data set…", self.preview_or_export, "Ctrl+E"),
            Command("export_plot", "Export the &plot…", self.export_plot, "Ctrl+Shift+E"),
            Command("copy_plot", "&Copy the plot", self.copy_plot, "Ctrl+Shift+C"),
            Command("export_parameters", "Export &individual parameters…", self.export_parameters),
            Command("export_measures", "Export each subject's e&xposure…", self.export_measures),
            Command("export_bands", "Export the &bands…", self.export_bands),
            Command("export_model", "Export the &model for rxode2…", self.export_model),
            Command("export_report", "Export a &report…", self.export_report, "Ctrl+Shift+R"),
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

    def export_dataset(self, form: TableFormat = NONMEM) -> None:
        self._export(
            partial(jobs.export_dataset, for_nonmem=form == NONMEM), "the data set", "", [form], DATASET
        )

    def export_parameters(self) -> None:
        self.export_table(VARIABILITY, "individual parameters")

    def export_measures(self) -> None:
        self.export_table(EXPOSURE, "each subject's exposure")

    def export_bands(self) -> None:
        self.export_table(PROFILES, "the bands")

    def export_table(self, analysis: Analysis[Any, Any], what: str) -> None:
        job = partial(jobs.export_analysis, name=analysis.name)
        self._export(job, what, analysis.export_name or analysis.name, TABLES, analysis)

    def export_model(self) -> None:
        self._export(jobs.export_model, "the model", "for rxode2", [TableFormat("R script", ".R")])

    def export_report(self) -> None:
        job = partial(jobs.export_report, title=self._documents.title)
        self._export(job, "a report", "report", [TableFormat("Web page", ".html")])

    def _ask(self, what: str, ending: str, forms: Sequence[TableFormat]) -> Path | None:
        filters = ";;".join(f"{form.title} (*{form.suffix})" for form in forms)
        name = f"{self._documents.title} {ending}".strip() + forms[0].suffix
        path = ask_path(self._window, f"Export {what}", filters, name)
        if path and attempt(self._window, _REFUSED, partial(check_output, path, *self._documents.sources)):
            return path
        return None

    def _export(
        self,
        job: Job,
        what: str,
        ending: str,
        forms: Sequence[TableFormat],
        analysis: Analysis[Any, Any] | None = None,
    ) -> None:
        commit_typing()
        if problems := self._session.checked.blocking(analysis):
            show_error(self._window, _REFUSED, f"Put this right first. {problems[0]}")
        elif self.worker.is_busy:
            show_error(self._window, _REFUSED, "Another export is running. Wait for it, or cancel it.")
        elif path := self._ask(what, ending, forms):
            self.worker.submit(job, self._session.project, path)

    def _exported(self, outcome: ExportOutcome) -> None:
        self.announced.emit(outcome.written)
        if cautions := [each for each in outcome.cautions if each]:
            show_error(self._window, "Exported, with notes", "\n\n".join([outcome.written, *cautions]))

    def offer_plots(self, panel: QWidget, feed: LiveAnswer) -> None:
        """Let a panel's plots be copied and exported, whenever `feed` is up to date."""
        self._feeds[panel] = feed
        for plot in panel.findChildren(DrawingPlot):
            plot.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            plot.customContextMenuRequested.connect(partial(self._offer, plot))

    def _offer(self, plot: DrawingPlot, point: QPoint) -> None:
        if QApplication.activePopupWidget():  # A dose's own menu.
            return
        menu = QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        add_item(menu, "Copy this plot", partial(self.copy_plot, plot))
        add_item(menu, "Export this plot…", partial(self.export_plot, plot))
        menu.popup(plot.mapToGlobal(point))

    def _finished_plot(self, plot: DrawingPlot | None) -> DrawingPlot | None:
        """This plot, or the one in view, if it shows the project as it is now."""
        commit_typing()
        shown = (each for each in self._current_view().findChildren(DrawingPlot) if each.isVisible())
        plot = plot or next(shown, None)
        panel = next((each for each in self._feeds if plot and each.isAncestorOf(plot)), self._current_view())
        feed = self._feeds[panel]
        if feed.problems:
            show_error(self._window, _REFUSED, f"The plot is out of date. {feed.problems[0]}")
        elif not feed.is_current:
            show_error(self._window, _REFUSED, "The plot is not finished yet.")
        elif plot is None or plot.drawing is None:
            show_error(
                self._window,
                _REFUSED,
                "No plot is in view. A table, such as a heat map, is copied or exported by its own buttons.",
            )
        else:
            return plot
        return None

    def copy_plot(self, plot: DrawingPlot | None = None) -> None:
        if plot := self._finished_plot(plot):
            QApplication.clipboard().setImage(QImage.fromData(printed(plot, ".png")))
            self.announced.emit("Copied the plot.")

    def export_plot(self, plot: DrawingPlot | None = None) -> None:
        def write(plot: DrawingPlot, path: Path) -> None:
            with recorded(path, Record.of(plot.accessibleName(), self._session.project)) as draft:
                draft.write_bytes(printed(plot, path.suffix))
            self.announced.emit(f"Wrote {path.name}.")

        if (plot := self._finished_plot(plot)) and (path := self._ask("the plot", "", _PLOTS)):
            attempt(self._window, _REFUSED, partial(write, plot, path))
