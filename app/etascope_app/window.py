"""The main window: where each panel sits, and what each command does."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMessageBox, QSizePolicy, QSplitter, QTabWidget, QToolBar, QWidget

from etascope.formats.library import examples, first_example, library_models
from etascope.formats.table_files import SUFFIXES
from etascope.project.document import MAX_SUBJECTS
from etascope.project.picture import Picture
from etascope.project.pipeline import pictures
from etascope.project.population_rows import covariate_names
from etascope_app.actions import Command, install
from etascope_app.documents import Documents
from etascope_app.exports import Exports
from etascope_app.panels.covariates import LevelSection, MissingSection
from etascope_app.panels.dataset import DatasetPage
from etascope_app.panels.dosing import DosingPanel
from etascope_app.panels.effects import EffectsPanel
from etascope_app.panels.exposure import ExposurePage, SensitivityPage
from etascope_app.panels.finder import FinderPage
from etascope_app.panels.fit.view import FitView
from etascope_app.panels.gallery import GalleryView
from etascope_app.panels.library import Library, add_to_own_models
from etascope_app.panels.model_text import ModelTextPanel
from etascope_app.panels.parameters import ParameterSection, ResidualSection
from etascope_app.panels.population import population_page
from etascope_app.panels.profiles import ProfilesPanel
from etascope_app.panels.structure import StructureSection
from etascope_app.panels.table_import import TableImport
from etascope_app.panels.targets import TargetsPage
from etascope_app.panels.uncertainty import UncertaintyPage
from etascope_app.panels.units import UnitSection
from etascope_app.panels.variability import VariabilitySection
from etascope_app.state.feed import Feed
from etascope_app.state.fitter import Fitter
from etascope_app.state.session import Session
from etascope_app.state.worker import Worker
from etascope_app.theme import MODES, theme
from etascope_app.widgets.banner import Activity
from etascope_app.widgets.basics import STRETCH, button, card, column, holder, label, row, scrolling
from etascope_app.widgets.dialogs import show_bug, show_error
from etascope_app.widgets.fields import CellChoice, CellField, Count, bring_forward

_SIDE_WIDTHS = (380, 520, 380, 500)
_MESSAGE_MS = 10_000
_Keys = QKeySequence.StandardKey


def _splitter(orientation: Qt.Orientation, panes: dict[QWidget, int], growing: int) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=8)
    for pane in panes:
        splitter.addWidget(pane)
    splitter.setStretchFactor(growing, 1)
    splitter.setSizes(list(panes.values()))
    return splitter


def _tabs(name: str, pages: dict[str, QWidget]) -> QTabWidget:
    tabs = QTabWidget()
    tabs.setAccessibleName(name)
    for title, page in pages.items():
        tabs.addTab(page, title)
        page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    tabs.setMinimumSize(300, 260)
    return tabs


class MainWindow(QMainWindow):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        theme()
        self.session = Session(first_example(), self)
        self.live = Feed(self.session, worker, pictures)
        self.documents = Documents(self, self.session)
        self.exports = Exports(self, self.session, self.documents, lambda: self.views.currentWidget())
        self._tables = TableImport(self, self.session)
        self.setAcceptDrops(True)
        self._background = Worker(self)
        self.fitter = Fitter(self.session)
        self.fitter.worker.failed.connect(lambda error: show_error(self, "The fit stopped", str(error)))
        self._workers = (worker, self._background, self.exports.worker, self.fitter.worker)
        self._lay_out()
        self.commands = install(self, self._menus())
        self._add_toolbar()
        self._add_status_bar()
        self._follow_history()
        for each in self._workers:
            each.bug.connect(partial(show_bug, self))
        self.session.refused.connect(partial(show_error, self, "That cannot be done"))
        self.session.changed.emit()
        self.resize(
            QSize(1366, 768).boundedTo(self.screen().availableSize() - QSize(0, 32))
        )  # Less the title bar.
        self.profiles.plot.setFocus()

    def _lay_out(self) -> None:
        session, worker, exports = self.session, self._background, self.exports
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
        self.profiles, self.effects, self.dosing = (
            ProfilesPanel(self.live, worker),
            EffectsPanel(self.live),
            DosingPanel(session),
        )
        self.gallery, self.exposure = (
            GalleryView(session, worker),
            ExposurePage(session, worker, exports.export_measures),
        )
        self.targets, self.finder = TargetsPage(session, worker), FinderPage(session, worker)
        self.fit = FitView(session, worker, self.fitter, exports.worker)
        self.sensitivity, self.dataset = (
            SensitivityPage(session, worker),
            DatasetPage(session, worker, exports.export_dataset, self.fit.fit_simulated),
        )
        side = {
            "Model": controls,
            "Population": population_page(session),
            "Uncertainty": UncertaintyPage(session),
            "Model text": ModelTextPanel(self.live),
        }
        views = {
            "Profiles": self.profiles,
            "Variability": self.gallery,
            "Exposure": self.exposure,
            "Targets": self.targets,
            "Dose finder": self.finder,
            "Sensitivity": self.sensitivity,
            "Fit": self.fit,
            "Data set": self.dataset,
        }
        self.side, self.views = _tabs("Model panels", side), _tabs("Views", views)
        bottom = _splitter(Qt.Orientation.Horizontal, {card(self.dosing): 610, card(self.effects): 340}, 1)
        self.views.currentChanged.connect(
            lambda: bottom.setVisible(self.views.currentWidget() is not self.fit)
        )
        right = _splitter(Qt.Orientation.Vertical, {card(self.views): 424, bottom: 232}, 0)
        self._columns = _splitter(
            Qt.Orientation.Horizontal, {card(self.side): _SIDE_WIDTHS[0], right: 960}, 1
        )
        layout = column(self._columns)
        layout.setContentsMargins(8, 8, 8, 0)
        self.setCentralWidget(holder(layout))
        self._side_widths, self._side_tab = list(_SIDE_WIDTHS), 0
        self.side.currentChanged.connect(self._fit_side)
        session.changed.connect(self._show_about)

    def _show_about(self) -> None:
        self._about.setText(self.session.project.about)
        self._about.setVisible(bool(self.session.project.about))

    def _fit_side(self, index: int) -> None:
        """Each page of the side panel keeps its own width."""
        left, right = self._columns.sizes()
        self._side_widths[self._side_tab], self._side_tab = left, index
        width = self._side_widths[index]
        self._columns.setSizes([width, left + right - width])

    def _menus(self) -> dict[str, list[Command | None]]:
        documents, history = self.documents, self.session.history
        pages = [tabs.widget(index) for tabs in (self.side, self.views) for index in range(tabs.count())]
        titles = [tabs.tabText(index) for tabs in (self.side, self.views) for index in range(tabs.count())]
        library = self, self.session, documents
        return {
            "&File": [
                Command("new", "&New from the example", documents.new, _Keys.New, "file"),
                Command("open", "&Open…", documents.choose_and_open, _Keys.Open, "folder-open"),
                Command("save", "&Save", documents.save, _Keys.Save, "floppy-disk"),
                Command("save_as", "Save &as…", documents.save_as, "Ctrl+Shift+S"),
                None,
                Command("import", "&Import a table…", self._tables.choose, "Ctrl+I"),
                Command("paste_table", "Paste a &table…", self._tables.paste, "Ctrl+Shift+V"),
                None,
                *self.exports.commands(),
                None,
                Command("quit", "&Quit", self.close, "Ctrl+Q"),
            ],
            "&Edit": [
                Command("undo", "&Undo", history.undo, _Keys.Undo, "arrow-u-up-left"),
                Command("redo", "&Redo", history.redo, "Ctrl+Shift+Z Ctrl+Y", "arrow-u-up-right"),
            ],
            "&Library": [
                Command(
                    "library", "&Browse the library…", lambda: Library(*library).open(), "Ctrl+L", "books"
                ),
                Command("add_model", "&Add to my models…", partial(add_to_own_models, *library)),
                None,
                *(
                    Command(name, name, partial(documents.open, path, name))
                    for name, path in library_models().items()
                ),
            ],
            "E&xamples": [
                Command(name, name, partial(documents.open, path, name)) for name, path in examples().items()
            ],
            "&View": [
                *(
                    Command(
                        title, title, partial(bring_forward, page), f"Ctrl+{number}" if number < 10 else ""
                    )
                    for number, (title, page) in enumerate(zip(titles, pages, strict=True), start=1)
                    if page
                ),
                None,
                *(Command(mode, f"{mode} theme", partial(theme().choose, mode)) for mode in MODES),
            ],
            "&Help": [Command("about", "&About Etascope", self._show_version)],
        }

    def _add_toolbar(self) -> None:
        themes = QActionGroup(self)
        for mode in MODES:
            themes.addAction(self.commands[mode]).setCheckable(True)
            self.commands[mode].setChecked(mode == theme().mode)
        bar = QToolBar("Toolbar", movable=False, iconSize=QSize(18, 18))
        bar.toggleViewAction().setVisible(False)
        bar.addActions([self.commands[name] for name in ("new", "library", "open", "save")])
        bar.addSeparator()
        bar.addActions([self.commands[name] for name in ("undo", "redo")])
        session = self.session
        subjects = Count(
            session, ("subjects",), "Subjects", f"How many subjects to simulate, up to {MAX_SUBJECTS:,}."
        )
        seed = Count(session, ("seed",), "Seed", "The same seed gives the same subjects.")
        split = CellChoice(
            session,
            ("view", "split"),
            "Split by",
            "Split every view and table by a covariate.",
            lambda: covariate_names(session.project, session.model),
            "Nothing",
            clears=("view", "cuts"),
        )
        cuts = CellField(
            session,
            ("view", "cuts"),
            "Split at",
            "Where ranges meet, such as 50, 80. Empty: by category, or into thirds.",
            12,
            "auto",
        )
        self._cuts = holder(row(label("at"), cuts), compact=True)
        session.changed.connect(lambda: self._cuts.setVisible(split.currentIndex() > 0))
        exports = (
            button("Export plot…", self.exports.export_plot),
            button("Export data…", self.exports.preview_or_export, primary=True),
        )
        rest = holder(
            row(
                STRETCH,
                label("Split by"),
                split,
                self._cuts,
                label("  Subjects"),
                subjects,
                label("  Seed"),
                seed,
                label("  "),
                *exports,
            )
        )
        rest.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(rest)
        self.addToolBar(bar)

    def _add_status_bar(self) -> None:
        self.status = label(role="muted")
        self.status.setContentsMargins(8, 0, 0, 0)
        bar = self.statusBar()
        bar.setSizeGripEnabled(False)
        bar.addWidget(self.status)
        self.simulating = Activity(self.live.worker, "Simulating", self.live.cancel)
        bar.addPermanentWidget(self.simulating)
        bar.addPermanentWidget(Activity(self.exports.worker, "Exporting", self.exports.worker.cancel))
        bar.addPermanentWidget(Activity(self.fitter.worker, "Fitting", self.fitter.cancel))
        for source in (self.documents, self.exports, self.fit.fits):
            source.announced.connect(lambda text: bar.showMessage(f"  {text}", _MESSAGE_MS))
        self.live.arrived.connect(self._show_status)
        self._show_status()

    def _show_status(self) -> None:
        picture: Picture | None = self.live.result
        text = (
            f"{picture.subjects:,} subjects, {picture.solver} solver, {picture.seconds * 1000:,.0f} ms"
            if picture
            else ""
        )
        self.status.setText(text)

    def _follow_history(self) -> None:
        history = self.session.history

        def refresh() -> None:
            self.setWindowTitle(f"{self.documents.title}[*] – Etascope")
            self.setWindowModified(self.session.has_unsaved_work)
            for name, possible, what in (
                ("undo", history.canUndo(), history.undoText()),
                ("redo", history.canRedo(), history.redoText()),
            ):
                self.commands[name].setEnabled(possible)
                self.commands[name].setText(f"&{name.capitalize()} {what.replace('&', '&&')}".strip())

        for signal in (history.indexChanged, history.cleanChanged, self.documents.renamed):
            signal.connect(refresh)
        refresh()

    def _show_version(self) -> None:
        text = (
            f"Etascope {version('etascope')}\n\nFor research and teaching, "
            "not for dosing a patient.\nMIT licence."
        )
        QMessageBox.about(self, "About Etascope", text)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        urls = event.mimeData().urls()
        if len(urls) == 1 and urls[0].isLocalFile():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        path = Path(event.mimeData().urls()[0].toLocalFile())
        act = self._tables.load if path.suffix.lower() in SUFFIXES else self.documents.open
        # Later, or the program that the file comes from would wait for our dialogs.
        QTimer.singleShot(0, self, lambda: act(path))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.exports.worker.is_busy:
            show_error(self, "An export is running", "Wait for it, or cancel it in the status bar.")
            event.ignore()
        elif self.documents.may_discard():
            for worker in self._workers:
                worker.stop()
            self.session.history.blockSignals(True)
        else:
            event.ignore()
