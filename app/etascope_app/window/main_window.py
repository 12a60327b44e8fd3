"""The main window, which makes the panels and joins them to the session and the workers."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QResizeEvent
from PySide6.QtWidgets import QMainWindow

from etascope import EtascopeError
from etascope.analyses.profiles.analysis import PROFILES
from etascope.formats.library.bundled import first_example
from etascope.formats.tables.files import SUFFIXES
from etascope_app.editors.covariates import LevelSection, MissingSection
from etascope_app.editors.dosing import DosingPanel
from etascope_app.editors.model_text import ModelTextPanel
from etascope_app.editors.parameters import ParameterSection, ResidualSection
from etascope_app.editors.population import population_page
from etascope_app.editors.structure import StructureSection
from etascope_app.editors.table_import import TableImport
from etascope_app.editors.uncertainty import UncertaintyPage
from etascope_app.editors.units import UnitSection
from etascope_app.editors.variability import VariabilitySection
from etascope_app.preferences import recall, remember
from etascope_app.session import Session
from etascope_app.theme import theme
from etascope_app.views.effects import EffectsPanel
from etascope_app.views.profiles import ProfilesPanel
from etascope_app.views.registry import VIEWS
from etascope_app.views.services import ViewServices
from etascope_app.widgets.basics import STRETCH, as_caption, column, label, scrolling
from etascope_app.widgets.bugs import Bugs
from etascope_app.widgets.dialogs import show_error
from etascope_app.widgets.focus import move_focus
from etascope_app.window.bars import StatusBar, example_links, toolbar
from etascope_app.window.documents import Documents
from etascope_app.window.exports import Exports
from etascope_app.window.menus import add_menus
from etascope_app.window.workspace import Tab, Workspace
from etascope_app.workers import answer_jobs
from etascope_app.workers.fitter import Fitter
from etascope_app.workers.live_answer import LiveAnswer
from etascope_app.workers.worker import Worker

_USUAL_SIZE = QSize(1366, 768)
_TITLE_BAR = QSize(0, 32)


class MainWindow(QMainWindow):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        theme()
        self.session = Session(first_example(), self)
        self.live = LiveAnswer(
            self.session, worker, PROFILES, answer_jobs.draw, is_live=True, has_curves=True
        )
        self.documents = Documents(self, self.session)
        self.exports = Exports(self, self.session, self.documents, lambda: self.views.currentWidget())
        self.tables = TableImport(self, self.session)
        self.bugs = Bugs(self)
        self.setAcceptDrops(True)
        self._background = Worker(self)
        self.fitter = Fitter(self.session)
        self.fitter.worker.failed.connect(lambda error: show_error(self, "The fit stopped", str(error)))
        self._workers = (worker, self._background, self.exports.worker, self.fitter.worker)
        workspace = self._make_panels()
        self.side, self.views = workspace.side, workspace.views
        self.setCentralWidget(workspace)
        self.commands = add_menus(self, self.session, self.documents, self.tables, self.exports, workspace)
        self._examples = example_links(self.commands)
        self.menuBar().setCornerWidget(self._examples)
        self.addToolBar(toolbar(self.session, self.commands, self.exports))
        self.status = StatusBar(self.live, self.exports, self.fitter)
        self.simulating = self.status.simulating
        self.setStatusBar(self.status)
        self._follow_history()
        self._report_trouble()
        self.session.changed.connect(self._show_about)
        self.session.changed.emit()
        self._restore_geometry()
        self.profiles.plot.setFocus()

    def _make_panels(self) -> Workspace:
        session, exports = self.session, self.exports
        self._about = label(wrap=True)
        sections = (
            MissingSection,
            StructureSection,
            ParameterSection,
            VariabilitySection,
            LevelSection,
            ResidualSection,
            UnitSection,
        )
        controls = scrolling(
            column(self._about, *(section(session) for section in sections), STRETCH, margin=12, spacing=14)
        )
        self.pages: dict[str, Any] = {}  # Those of the views, by title.
        services = ViewServices(
            session,
            self.live,
            self._background,
            self.fitter,
            exports.worker,
            exports.export_table,
            exports.export_dataset,
            self.pages.__getitem__,
        )
        self.pages.update({view.title: view.make(services) for view in VIEWS})
        self.profiles: ProfilesPanel = self.pages["Profiles"]
        self.effects, self.dosing = EffectsPanel(self.live), DosingPanel(session)
        side = {
            "Model": Tab(controls),
            "Population": Tab(population_page(session)),
            "Uncertainty": Tab(UncertaintyPage(session)),
            "Model text": Tab(ModelTextPanel(self.live)),
        }
        views = {view.title: Tab(self.pages[view.title], view.topic, view.is_tall) for view in VIEWS}
        for page in self.pages.values():
            exports.offer_plots(page, page.feed)
        exports.offer_plots(self.effects, self.live)
        return Workspace(self, side, views, self.dosing, self.effects)

    def _show_about(self) -> None:
        self._about.setText(self.session.project.about)
        self._about.setVisible(bool(self.session.project.about))

    def _report_trouble(self) -> None:
        for source in (self.documents, self.exports, self.pages["Fit"].fits, self.bugs):
            source.announced.connect(self.status.announce)
        self.session.refused.connect(partial(show_error, self, "That cannot be done"))
        for worker in self._workers:
            worker.bug.connect(self.bugs.found)
        # What a view still shows is then marked as out of date.
        stopped = EtascopeError("An unexpected error stopped the computation.")
        for worker in (self.live.worker, self._background):
            worker.bug.connect(lambda _, worker=worker: worker.failed.emit(stopped))

    def _restore_geometry(self) -> None:
        """Qt brings a window that was left on another screen onto this one, or refuses."""
        if not self.restoreGeometry(QByteArray.fromHex(recall("layout/window", bytes, b""))):
            self.resize(_USUAL_SIZE.boundedTo(self.screen().availableSize() - _TITLE_BAR))

    def _follow_history(self) -> None:
        history = self.session.history

        def refresh() -> None:
            self.setWindowTitle(f"{self.documents.title}[*] – Etascope")
            if self.isWindowModified() != self.session.has_unsaved_work:
                self.setWindowModified(self.session.has_unsaved_work)
            for name, possible, what in (
                ("undo", history.canUndo(), history.undoText()),
                ("redo", history.canRedo(), history.redoText()),
            ):
                self.commands[name].setEnabled(possible)
                self.commands[name].setText(f"&{name.capitalize()} {as_caption(what)}".strip())

        for signal in (history.indexChanged, history.cleanChanged, self.documents.renamed):
            signal.connect(refresh)
        refresh()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def resizeEvent(self, event: QResizeEvent) -> None:
        bar = self.menuBar()
        menus = sum(bar.fontMetrics().horizontalAdvance(each.iconText()) + 28 for each in bar.actions())
        self._examples.setVisible(menus + self._examples.sizeHint().width() <= self.width())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if len(urls) == 1 and urls[0].isLocalFile():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        path = Path(event.mimeData().urls()[0].toLocalFile())
        act = self.tables.load if path.suffix.lower() in SUFFIXES else self.documents.open
        # Later, or the program that the file comes from would wait for our dialogs.
        QTimer.singleShot(0, self, lambda: act(path))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.exports.worker.is_busy:
            show_error(self, "An export is running", "Wait for it, or cancel it in the status bar.")
            event.ignore()
        elif self.documents.may_discard():
            remember("layout/window", self.saveGeometry().toHex().toStdString())
            for worker in self._workers:
                worker.stop()
            self.session.history.blockSignals(True)
        else:
            event.ignore()
