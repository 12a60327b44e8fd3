"""Larger arrangements around tables."""

from PySide6.QtWidgets import QApplication, QVBoxLayout, QWidget

from etascope import EtascopeError
from etascope.formats.files import read_text
from etascope.formats.tables import as_lines
from etascope.project.document import Place, Table
from etascope_app.state.session import Session
from etascope_app.widgets.basics import STRETCH, button, column, label, row
from etascope_app.widgets.dialogs import ask_path
from etascope_app.widgets.fields import Complaint
from etascope_app.widgets.sheet import Sheet
from etascope_app.widgets.table import ResultTable

_MOST_BYTES = 20_000_000
_SHOWN_ROWS = 50


def titled_sheet(title: str, sheet: Sheet, rows: int, *below: QWidget) -> QVBoxLayout:
    """A sheet under a heading and its buttons, with room for some rows and for its first problem."""
    sheet.setFixedHeight((rows + 1) * sheet.verticalHeader().defaultSectionSize() + 6)
    heading = row(label(title, "heading"), STRETCH, *sheet.buttons(), spacing=2)
    return column(heading, sheet, Complaint(sheet.session, lambda: [sheet.place()]), *below, spacing=3)


class KeptTable(QWidget):
    """A table that the user loads or pastes, and that stays in the project."""

    def __init__(self, session: Session, place: Place, name: str, explanation: str) -> None:
        super().__init__()
        self._session, self._place, self._name, self._explanation = session, place, name, explanation
        self._summary, self._preview = label(role="muted", wrap=True), ResultTable(name)
        self._preview.setFixedHeight(130)
        self._remove = button("Remove", lambda: session.set(f"remove the {name.lower()}", place, Table()))
        tools = (
            button("Load…", self._load),
            button("Paste", lambda: self._keep(QApplication.clipboard().text(), "The clipboard")),
            self._remove,
        )
        for tool in tools:
            tool.setAccessibleName(f"{tool.accessibleName()} {name.lower()}")
        heading = row(label(name, "heading"), STRETCH, *tools)
        self.setLayout(
            column(
                heading, self._summary, self._preview, Complaint(session, lambda: [place], say_where=False)
            )
        )
        self._shown: Table | None = None
        session.changed.connect(self._refresh)

    def _load(self) -> None:
        if path := ask_path(
            self, f"Load the {self._name.lower()}", "Tables (*.csv *.tsv *.txt);;All files (*)"
        ):
            try:
                self._keep(read_text(path, _MOST_BYTES), path.name)
            except EtascopeError as error:
                self._session.refused.emit(str(error))

    def _keep(self, text: str, source: str) -> None:
        self._session.edit(
            f"load the {self._name.lower()}",
            lambda project: project.having(self._place, Table(source=source, lines=as_lines(text, source))),
        )

    def _refresh(self) -> None:
        table: Table = self._session.project.at(self._place)
        if table is not self._shown:
            self._shown = table
            headings, *rows = [line.split("\t") for line in table.lines[: _SHOWN_ROWS + 1]] or [[]]
            self._preview.show_cells(headings, [each for each in rows if len(each) == len(headings)])
            self._preview.setVisible(bool(rows))
            self._remove.setEnabled(bool(rows))
            self._summary.setText(
                f"{table.source}: {len(table.lines) - 1:,} rows." if rows else self._explanation
            )
