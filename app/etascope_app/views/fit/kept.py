"""The list of kept fits, and what can be done with the chosen one."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QInputDialog, QTableView, QWidget

from etascope.analyses.answer import TextTable
from etascope.analyses.fit.fits import adopted, renamed, without_fit
from etascope.estimation.adoption import Source, sources
from etascope.project.document import KeptFit
from etascope_app.session import Session
from etascope_app.views.fit.terms import TERMS
from etascope_app.widgets.basics import IconButton, button, column, holder, label, row
from etascope_app.widgets.fields import Choice
from etascope_app.widgets.table import ResultTable

_ROWS = 4
_CERTAIN = "no uncertainty"


class KeptFits(QWidget):
    chosen = Signal()
    announced = Signal(str)

    def __init__(self, session: Session, export: Callable[[KeptFit], None]) -> None:
        super().__init__()
        self._session, self._index, self._is_filling = session, -1, False
        self.table, self.verdict = ResultTable("Fits", TERMS), label(role="muted", wrap=True)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.selectionModel().currentRowChanged.connect(lambda now, _: self._click(now.row()))
        self.table.doubleClicked.connect(self._rename)
        for key, act in (("F2", self._rename), ("Del", self._remove)):
            QShortcut(QKeySequence(key), self.table, act).setContext(Qt.ShortcutContext.WidgetShortcut)
        self._reference = Choice("Test against", "The fit with which the others are compared.")
        self._reference.chosen.connect(self.chosen)
        self._against = holder(row(label("Test against"), self._reference))
        self._source = Choice(
            "Uncertainty to use", "Which uncertainty goes into the simulation with the estimates."
        )
        self._use = button(
            "Use in simulation",
            self._adopt,
            tip="Put this fit's model, estimates and uncertainty into the live simulation.",
        )
        self.use = holder(row(self._use, label("with"), self._source))
        tools = row(
            IconButton("pencil-simple", "Rename the fit", self._rename),
            IconButton("trash", "Remove the fit", self._remove),
            IconButton("copy", "Copy the list of fits", self.table.copy_all),
            IconButton("export", "Export the fit's files…", lambda: export(self.kept) if self.kept else None),
            spacing=2,
        )
        below = row(self.verdict, self._against, tools)
        below.setStretch(0, 1)
        self.setLayout(column(self.table, below, spacing=3))
        session.replaced.connect(self._forget)

    @property
    def kept(self) -> KeptFit | None:
        fits = self._session.project.fitting.fits
        return fits[min(self._index, len(fits) - 1)] if fits else None

    @property
    def reference(self) -> KeptFit:
        return self._session.project.fitting.fits[self._reference.currentIndex()]

    def choose_newest(self) -> None:
        self._index = len(self._session.project.fitting.fits) - 1
        self.chosen.emit()

    def refresh(self) -> None:
        names = [each.name for each in self._session.project.fitting.fits]
        # A fit that is renamed stays the reference.
        place = self._reference.currentIndex() if len(names) == self._reference.count() else None
        self._reference.offer(names)
        if place is not None:
            self._reference.setCurrentIndex(place)
        self._against.setVisible(len(names) > 1)
        if kept := self.kept:
            self._source.offer([*sources(kept.result), _CERTAIN])
            self.use.setEnabled(kept.result.converged)
        self.use.setVisible(bool(names))

    def show_fits(self, cells: TextTable, verdict: str) -> None:
        table, fits = self.table, self._session.project.fitting.fits
        self._is_filling = True
        table.show_cells(cells.headings, cells.rows)
        if self.kept:
            table.selectRow(fits.index(self.kept))
        self._is_filling = False
        rows = min(len(cells.rows), _ROWS) * table.verticalHeader().defaultSectionSize()
        table.setFixedHeight(table.horizontalHeader().sizeHint().height() + rows + 12)
        self.verdict.setText(verdict or "Choose another row to see that fit, and its test." * (len(fits) > 1))

    def _forget(self) -> None:
        self._index = -1
        self._source.clear()
        self._reference.clear()
        self.table.show_cells((), ())

    def _click(self, index: int) -> None:
        if not self._is_filling and index >= 0:
            self._index = index
            self.chosen.emit()

    def _rename(self) -> None:
        if kept := self.kept:
            index = self._session.project.fitting.fits.index(kept)
            name, is_accepted = QInputDialog.getText(self, "Rename the fit", "Name", text=kept.name)
            if is_accepted:
                self._session.edit("rename a fit", lambda project: renamed(project, index, name))

    def _remove(self) -> None:
        if kept := self.kept:
            self._session.edit(
                f"remove {kept.name}", lambda project: without_fit(project, project.fitting.fits.index(kept))
            )

    def _adopt(self) -> None:
        if kept := self.kept:
            text = self._source.currentText()
            source: Source | None = next((each for each in sources(kept.result) if each == text), None)
            before = self._session.project
            self._session.edit(f"use {kept.name}", lambda project: adopted(project, kept, source))
            if self._session.project != before:
                self.announced.emit(
                    f"The simulation now uses {kept.name}, with {'its ' * bool(source)}{text}."
                )
