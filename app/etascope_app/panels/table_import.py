"""The preview of a table that is brought in: what it is for, and how each column is understood."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QComboBox, QDialog, QTableWidget, QTableWidgetItem, QWidget

from etascope import EtascopeError
from etascope.dosing.events import as_text
from etascope.formats.event_table import ROLES, roles_of
from etascope.formats.imports import Use, imported, likely_use
from etascope.formats.table_files import SUFFIXES, read_sheets
from etascope.formats.tables import Table, any_table
from etascope.project.document import Project
from etascope_app.state.session import Session
from etascope_app.widgets.basics import STRETCH, button, column, describe, label, row
from etascope_app.widgets.dialogs import ask_path, attempt

_SHOWN_ROWS = 100
_LEAVE_OUT = "Leave out"
_FAILED = "The table cannot be read"


class TableImport:
    """The ways in: a dialog, a dropped file and the clipboard."""

    def __init__(self, window: QWidget, session: Session) -> None:
        self._window, self._session = window, session

    def choose(self, use: Use | None = None) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in SUFFIXES)
        if path := ask_path(self._window, "Import a table", f"Tables ({patterns});;All files (*)"):
            self.load(path, use)

    def load(self, path: Path, use: Use | None = None) -> None:
        attempt(self._window, _FAILED, lambda: self._preview(read_sheets(path), path.name, use))

    def paste(self, use: Use | None = None) -> None:
        text = QApplication.clipboard().text().replace("\r\n", "\n").replace("\r", "\n")
        attempt(self._window, _FAILED, lambda: self._preview({"": text}, "The clipboard", use))

    def _preview(self, sheets: Mapping[str, str], source: str, use: Use | None) -> None:
        ImportDialog(self._window, self._session, sheets, source, use).open()


class ImportDialog(QDialog):
    def __init__(
        self, parent: QWidget, session: Session, sheets: Mapping[str, str], source: str, use: Use | None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import {source}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._sheets, self._source, self._asked_use = session, sheets, source, use
        self._table: Table | None = None
        self._result: Project | None = None
        self._renamed: dict[str, str] = {}
        self._use, self._sheet, self._cells = QComboBox(), QComboBox(), QTableWidget()
        self.verdict, self._accept = label(wrap=True), button("Import", self._keep, primary=True)
        describe(self._use, "Use as", "What the table is for.")
        describe(self._sheet, "Sheet", "The workbook's sheet to read.")
        describe(self._cells, "Table preview")
        self._use.addItems(list(Use))
        self._sheet.addItems(list(sheets))
        self._cells.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self._accept.setDefault(True)
        which = [label("  Sheet"), self._sheet] if len(sheets) > 1 else []
        self.setLayout(
            column(
                row(label("Use as"), self._use, *which, STRETCH),
                self._cells,
                self.verdict,
                row(STRETCH, button("Cancel", self.reject), self._accept),
                margin=12,
                spacing=10,
            )
        )
        self.resize(900, 520)
        self._use.activated.connect(self._show_roles)
        self._sheet.activated.connect(self._read_sheet)
        self._read_sheet()

    def _read_sheet(self) -> None:
        self._table, self._renamed = None, {}
        self._cells.setRowCount(0)
        self._cells.setColumnCount(0)
        try:
            self._table = table = any_table(self._sheets[self._sheet.currentText()], self._source)
        except EtascopeError as error:
            self._say(str(error), None)
            return
        lines = table.lines[:_SHOWN_ROWS].tolist()
        self._cells.setRowCount(len(lines) + 1)
        self._cells.setColumnCount(len(table.columns))
        self._cells.setHorizontalHeaderLabels(list(table.columns))
        self._cells.setVerticalHeaderLabels(["Read as", *map(str, lines)])
        for place, values in enumerate(table.columns.values()):
            for index, value in enumerate(values[:_SHOWN_ROWS].tolist(), start=1):
                self._cells.setItem(index, place, QTableWidgetItem(as_text(value)))
        self._use.setCurrentText(self._asked_use or likely_use(table, self._session.model))
        self._show_roles()

    def _show_roles(self) -> None:
        if self._table is None:
            return
        model, use, headings = self._session.model, Use(self._use.currentText()), list(self._table.columns)
        names = [*ROLES] * use.has_events
        if model:
            names += (
                model.covariates
                if use.has_events or use is Use.COVARIATES
                else [*model.parameters, *model.effects]
            )
        roles = (
            roles_of(self._table, self._renamed)
            if use.has_events
            else dict(zip(headings, headings, strict=True)) | self._renamed
        )
        for place, heading in enumerate(headings):
            choice = QComboBox()
            describe(choice, f"Read {heading} as")
            own = [heading] * (heading.upper() not in names)
            choice.addItems(list(dict.fromkeys([roles[heading] or _LEAVE_OUT, *own, *names, _LEAVE_OUT])))
            choice.textActivated.connect(lambda text, heading=heading: self._rename(heading, text))
            self._cells.setCellWidget(0, place, choice)
        self._cells.resizeRowToContents(0)
        self._judge()

    def _rename(self, heading: str, text: str) -> None:
        self._renamed[heading] = "" if text == _LEAVE_OUT else text
        self._judge()

    def _judge(self) -> None:
        assert self._table is not None
        try:
            use = Use(self._use.currentText())
            project, summary = imported(self._session.project, self._table, self._source, use, self._renamed)
            self._say(summary, project)
        except EtascopeError as error:
            self._say(str(error), None)

    def _say(self, text: str, result: Project | None) -> None:
        self._result = result
        self.verdict.setText(text)
        self.verdict.setProperty("role", "" if result else "error")
        self.verdict.style().polish(self.verdict)
        self._accept.setEnabled(result is not None)

    def _keep(self) -> None:
        if result := self._result:
            self._session.edit("import a table", lambda _: result)
            self.accept()
