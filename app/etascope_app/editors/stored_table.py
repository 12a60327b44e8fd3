"""A table that the user loads or pastes, and that stays in the project."""

from PySide6.QtWidgets import QWidget

from etascope.formats.tables.imports import Use
from etascope.project.document import StoredTable
from etascope.project.part import Place
from etascope.project.reading.quantities import shortened
from etascope_app.editors.table_import import TableImport
from etascope_app.session import Session
from etascope_app.widgets.basics import STRETCH, button, column, label, row
from etascope_app.widgets.fields import ProblemLabel
from etascope_app.widgets.table import ResultTable

_SHOWN_ROWS = 50


class StoredTableEditor(QWidget):
    """Buttons to load, paste or remove a table that is saved in the project, and its first rows."""

    def __init__(self, session: Session, place: Place, name: Use, explanation: str) -> None:
        super().__init__()
        self._session, self._place, self._explanation = session, place, explanation
        self._as_shown = shortened if name in (Use.DRAWS, Use.MATRIX) else str
        ways = TableImport(self, session)
        self._summary, self._preview = label(role="muted", wrap=True), ResultTable(name)
        self._preview.setFixedHeight(130)
        self._remove = button(
            "Remove",
            lambda: session.set(f"remove the {name.lower()}", place, StoredTable()),
            tip="Take the table out of the project.",
        )
        tools = (
            button("Load…", lambda: ways.choose(name), tip="Read it from a file."),
            button("Paste", lambda: ways.paste(name), tip="Take it from cells copied in a spreadsheet."),
            self._remove,
        )
        for tool in tools:
            tool.setAccessibleName(f"{tool.accessibleName()} {name.lower()}")
        heading = row(label(name, "heading"), STRETCH, *tools)
        self.setLayout(
            column(
                heading, self._summary, self._preview, ProblemLabel(session, lambda: [place], say_where=False)
            )
        )
        self._shown: StoredTable | None = None
        session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        table: StoredTable = self._session.project.at(self._place)
        if table is not self._shown:
            self._shown = table
            headings, *rows = [line.split("\t") for line in table.lines[: _SHOWN_ROWS + 1]] or [[]]
            whole = [list(map(self._as_shown, each)) for each in rows if len(each) == len(headings)]
            self._preview.show_cells(headings, whole)
            self._preview.setVisible(bool(rows))
            self._remove.setEnabled(bool(rows))
            self._summary.setText(
                f"{table.source}: {len(table.lines) - 1:,} rows." if rows else self._explanation
            )
